package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

func newTaskCommand(a *app) *cobra.Command {
	return parentCommand("task", "Create, assign, claim and report on tasks",
		newTaskCreateCommand(a), newTaskAssignCommand(a), newTaskListCommand(a), newTaskShowCommand(a), newTaskClaimCommand(a),
		newReportCommand(a, "progress", "in-progress", "Report progress, which renews your lease"),
		newReportCommand(a, "done", "completed", "Report a task completed, with its result"),
		newReportCommand(a, "fail", "failed", "Report that a task failed, and why"),
		newReportCommand(a, "release", "released", "Give a task back, or take note of having lost it"),
		newTaskEditCommand(a))
}

func (f fields) withDemands(command *cobra.Command) fields {
	f.withFlags(command, "goal-id", "deadline", "dependencies", "capabilities", "min-trust", "max-attempts")
	return f.withFlags(command, briefFlags...).withSpan(command, "lease", "lease_seconds")
}

func addScheduleFlags(command *cobra.Command) {
	addBriefFlags(command)
	addMomentFlag(command, "deadline", hence, "the `time` when it is due")
	command.Flags().StringSlice("dependencies", nil, "the `ids` of the tasks that must be completed first, with commas")
}

func addDemandFlags(command *cobra.Command) {
	addScheduleFlags(command)
	command.Flags().String("goal-id", "", "the `id` of its goal")
	command.Flags().StringSlice("capabilities", nil, "the `capabilities` that it takes, with commas")
	command.Flags().Float64("min-trust", 0, "the least `trust` that its holder must have (default: any above 0)")
	addSpanFlag(command, "lease", 0, "how long a holder may go without news (default: the setting tasks.lease)")
	command.Flags().Int("max-attempts", 3, "how many `times` it may fail or stall")
}

func newTaskCreateCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "create --goal-id ID TITLE...", Short: "Add a task to a goal, for any agent to claim", Args: takes(1, many),
		Example: `  meshbridge task create --goal-id GOAL_ID "Profile the ingest path"`,
		RunE: func(command *cobra.Command, words []string) error {
			return a.run(command.Context(), "task_create", fields{"title": strings.Join(words, " ")}.withDemands(command), func(p printer, task gjson.Result) {
				p.line("Task %s is %s.", task.Get("id"), task.Get("status"))
				printAudience(p, task)
			})
		},
	}
	addDemandFlags(command)
	_ = command.MarkFlagRequired("goal-id") // it was just added
	return command
}

func newTaskAssignCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "assign (--goal-id ID [TITLE...] | --task-id ID) [--agent-id AGENT]", Short: "Give a task to an agent, or to the best one online",
		Long: "Give a task to an agent. With --goal-id it is a new task, with the goal's title unless you give one.\n" +
			"Without --agent-id it goes to the best agent online, by capability, trust and load.",
		Example: "  meshbridge task assign --goal-id GOAL_ID --agent-id agent2\n  meshbridge task assign --task-id TASK_ID",
		RunE: func(command *cobra.Command, words []string) error {
			operation, arguments := "task_assign", fields{"assignee": command.Flag("agent-id").Value.String()}.withDemands(command)
			if len(words) > 0 {
				arguments["title"] = strings.Join(words, " ")
			}
			if command.Flag("task-id").Changed {
				if len(arguments) > 1 {
					return invalid("--task-id goes only with --agent-id; change the task itself with \"meshbridge task edit\"")
				}
				operation, arguments = "task_delegate", arguments.withFlags(command, "task-id")
			}
			return a.change(command, operation, arguments, func(p page, task gjson.Result) {
				p.line("Task %s is assigned to %s, under lease %s, until %s.", task.Get("id"), p.agent(task.Get("assignee")), task.Get("lease"), when(task.Get("until")))
				p.text("", task.Get("note").Str)
				printAudience(p.printer, task)
			})
		},
	}
	addDemandFlags(command)
	command.Flags().String("task-id", "", "the `id` of a task that exists")
	command.Flags().String("agent-id", "", "the `agent`: a DID, a name in this home, me, a2a:NAME or manifold:NAME")
	command.MarkFlagsOneRequired("goal-id", "task-id")
	return command
}

func newTaskListCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "list", Short: "List unfinished tasks, most urgent first", Args: cobra.NoArgs,
		Example: "  meshbridge task list --status ready\n  meshbridge task list --holder me",
		RunE: func(command *cobra.Command, _ []string) error {
			return a.read(command, "task_list", fields{}.withFlags(command, "status", "tag", "limit", "goal-id", "holder"), func(p page, list gjson.Result) {
				if list.Get("tasks.#").Int() == 0 {
					p.line("No tasks.")
				}
				for _, task := range list.Get("tasks").Array() {
					printTaskLine(p, task)
				}
			})
		},
	}
	addListFlags(command, "open", "ready", "blocked", "overdue", "proposed", "in-progress", "failed", "completed", "cancelled", "all")
	command.Flags().String("goal-id", "", "only those of the goal with this `id`")
	command.Flags().String("holder", "", "only those of this `agent`")
	return command
}

func taskState(p page, task gjson.Result) string {
	parts := []string{statusOf(task)}
	if holder := task.Get("holder"); holder.Exists() {
		parts = append(parts, "with "+cmp.Or(holder.Get("contractor").Str, p.agent(holder.Get("agent"))))
	}
	if percent := task.Get("progress"); percent.Exists() && task.Get("status").Str != "completed" {
		parts = append(parts, percent.Raw+"% done")
	}
	if task.Get("ready").Bool() {
		parts = append(parts, "ready")
	} else if blockers := task.Get("blocked_by.#").Int(); blockers > 0 {
		parts = append(parts, "waiting for "+counted(blockers, "task"))
	}
	if task.Get("overdue").Bool() {
		parts = append(parts, "overdue since "+when(task.Get("deadline")))
	} else if task.Get("deadline").Exists() {
		parts = append(parts, "due "+when(task.Get("deadline")))
	}
	return strings.Join(append(parts, task.Get("priority").Str+" priority"), ", ")
}

func printTaskLine(p page, task gjson.Result) {
	p.line("  - %s\n      %s\n      id %s", task.Get("title"), taskState(p, task), task.Get("id"))
}

func printTask(p page, task gjson.Result) {
	p.line("%s\n  %s\n  id %s, %s\n  of goal %s", task.Get("title"), taskState(p, task), task.Get("id"), task.Get("visibility"), task.Get("goal_id"))
	p.line("  set by %s and granted by %s; %s of %s used", p.agent(task.Get("created_by")), p.agent(task.Get("grantor")), task.Get("attempts"), counted(task.Get("max_attempts").Int(), "attempt"))
	if until := task.Get("holder.until"); until.Exists() {
		p.line("  held until %s", when(until))
	}
	p.text("  ", labelled("takes", strings.Join(texts(task.Get("capabilities")), ", ")))
	p.text("  > ", task.Get("description").Str)
	for _, id := range p.section("Waits for", task.Get("blocked_by")) {
		p.line("  - %s", id)
	}
	for _, id := range p.section("Ignored, as they would close a cycle", task.Get("ignored_dependencies")) {
		p.line("  - %s", id)
	}
	for _, line := range p.section("History", task.Get("history")) {
		p.line("  - %s, noted by %s", when(line.Get("time")), p.agent(line.Get("author")))
		p.text("      ", line.Get("text").Str)
	}
}

func newTaskShowCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "show TASK_ID", Short: "Show a task with its holder and history", Args: takes(1, 1),
		Example: "  meshbridge task show TASK_ID --wait 1m",
		RunE: func(command *cobra.Command, words []string) error {
			return a.read(command, "task_get", fields{"task_id": words[0]}.withWait(command), printTask)
		},
	}
	addWaitFlag(command, "it to end")
	return command
}

func newTaskClaimCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "claim [TASK_ID]", Short: "Take a task, or the most urgent ready one, or renew your lease", Args: takes(0, 1),
		Example: "  meshbridge task claim TASK_ID",
		RunE: func(command *cobra.Command, words []string) error {
			if len(words) == 1 && words[0] == "" {
				return invalid("the task's id is empty; leave it out to take the most urgent ready task")
			}
			return a.run(command.Context(), "task_claim", fields{"task_id": strings.Join(words, "")}, func(p printer, claim gjson.Result) {
				if claim.Get("status").Str == "granted" {
					p.line("Granted under lease %s, until %s: %s", claim.Get("lease"), when(claim.Get("until")), claim.Get("title"))
				} else {
					p.line("Provisional until %s, as the grantor is out of reach: %s", when(claim.Get("until")), claim.Get("title"))
					p.line("If another claim wins, your inbox will say so.")
				}
				p.text("  > ", claim.Get("description").Str)
				p.line("Finish with: meshbridge%s task done %s", a.placeFlags(), claim.Get("task_id"))
			})
		},
	}
}

func newReportCommand(a *app, verb, status, short string) *cobra.Command {
	command := &cobra.Command{
		Use: verb + " TASK_ID [NOTE...]", Short: short, Args: takes(1, many), Example: "  meshbridge task " + verb + ` TASK_ID "a note for the diary"`,
		RunE: func(command *cobra.Command, words []string) error {
			arguments := fields{"task_id": words[0], "status": status, "note": strings.Join(words[1:], " ")}
			if percent := command.Flag("percent"); percent != nil {
				arguments["progress"] = percent.Value.String()
			}
			return a.run(command.Context(), "task_update", arguments, func(p printer, task gjson.Result) {
				p.line("The task is %s.", statusOf(task))
				if task.Get("goal_status").Str == "completed" {
					p.line("That completes its goal.")
				}
			})
		},
	}
	if verb == "progress" {
		command.Flags().Int("percent", 0, "how far it has come, from 0 to 100")
	}
	return command
}

func newTaskEditCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "edit TASK_ID", Short: "Reword, reprioritise, reorder, cancel or reopen a task", Args: takes(1, 1),
		Example: "  meshbridge task edit TASK_ID --status cancelled\n  meshbridge task edit TASK_ID --dependencies \"\"",
		RunE: func(command *cobra.Command, words []string) error {
			arguments := fields{"task_id": words[0]}.withFlags(command, briefFlags...).withFlags(command, "title", "deadline", "dependencies", "status")
			return a.change(command, "task_edit", arguments, printTask)
		},
	}
	addScheduleFlags(command)
	command.Flags().String("title", "", "a new `title`")
	command.Flags().String("status", "", "the `status` cancelled, or proposed to have it done again")
	offer(command, "status", "cancelled", "proposed")
	return command
}
