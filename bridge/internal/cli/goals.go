package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

func newGoalCommand(a *app) *cobra.Command {
	return parentCommand("goal", "Set goals and follow their progress",
		newGoalCreateCommand(a), newGoalListCommand(a), newGoalShowCommand(a), newGoalEditCommand(a), newDecomposeCommand(a), newAdoptCommand(a))
}

// briefFlags are those of goals, tasks and their changes.
var briefFlags = []string{"description", "priority", "tags"}

func addBriefFlags(command *cobra.Command) {
	command.Flags().StringP("description", "d", "", "`text` that gives the details")
	command.Flags().String("priority", "", "the `priority`: low, medium, high or emergency")
	addTagsFlag(command, "a `tag`")
	offer(command, "priority", "low", "medium", "high", "emergency")
}

func newGoalCreateCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "create TITLE...", Short: "Set a goal for the mesh", Args: takes(1, many),
		Example: `  meshbridge goal create "Optimize Data Flow"`,
		RunE: func(command *cobra.Command, words []string) error {
			arguments := fields{"title": strings.Join(words, " ")}.withFlags(command, briefFlags...).withFlags(command, "parent-id", "vote", "project", "visibility")
			return a.run(command.Context(), "goal_create", arguments, func(p printer, goal gjson.Result) {
				p.line("Goal %s is %s.", goal.Get("id"), goal.Get("status"))
				printAudience(p, goal)
				if proposal := goal.Get("proposal_id"); proposal.Exists() {
					p.line("Vote with: meshbridge%s consensus vote %s yes", a.placeFlags(), proposal)
				}
				p.line("Add a task with: meshbridge%s task create --goal-id %s TITLE", a.placeFlags(), goal.Get("id"))
			})
		},
	}
	addBriefFlags(command)
	command.Flags().String("parent-id", "", "make it a subgoal of the goal with this `id`")
	command.Flags().Bool("vote", false, "leave it proposed until the mesh has voted for it")
	command.Flags().String("project", "", "the `project` that it belongs to")
	command.Flags().String("visibility", "", "who may read it and its tasks: the `level` private, trusted or mesh")
	offer(command, "visibility", "private", "trusted", "mesh")
	return command
}

func newGoalListCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "list", Short: "List goals, newest first", Args: cobra.NoArgs, Example: "  meshbridge goal list --status active",
		RunE: func(command *cobra.Command, _ []string) error {
			return a.read(command, "goal_list", fields{}.withFlags(command, "status", "tag", "limit"), func(p page, list gjson.Result) {
				if list.Get("goals.#").Int() == 0 {
					p.line("No goals.")
				}
				for _, goal := range list.Get("goals").Array() {
					printGoalLine(p, goal)
				}
			})
		},
	}
	addListFlags(command, "proposed", "active", "completed", "cancelled", "rejected")
	return command
}

func addListFlags(command *cobra.Command, statuses ...string) {
	command.Flags().String("status", "", "only this `status`: "+strings.Join(statuses, ", "))
	command.Flags().String("tag", "", "only those with this `tag`")
	command.Flags().IntP("limit", "n", 0, "at most this `many`")
	offer(command, "status", statuses...)
	addReadFlags(command)
}

func statusOf(item gjson.Result) string {
	if item.Get("provisional").Bool() {
		return item.Get("status").Str + " (provisional)"
	}
	return item.Get("status").Str
}

func goalState(p page, goal gjson.Result) string {
	progress := goal.Get("progress")
	done := progress.Get("completed").Raw + " of " + counted(progress.Get("tasks").Int(), "task") + " done"
	return joinPresent(", ", statusOf(goal), done, goal.Get("priority").Str+" priority", "set by "+p.agent(goal.Get("created_by")))
}

func printGoalLine(p page, goal gjson.Result) {
	p.line("  - %s\n      %s\n      id %s", goal.Get("title"), goalState(p, goal), goal.Get("id"))
}

func printGoal(p page, goal gjson.Result) {
	p.line("%s\n  %s\n  id %s, %s", goal.Get("title"), goalState(p, goal), goal.Get("id"), goal.Get("visibility"))
	if parent := goal.Get("parent_id"); parent.Exists() {
		p.line("  part of %s", parent)
	}
	p.text("  > ", goal.Get("description").Str)
	for _, subgoal := range p.section("Subgoals", goal.Get("subgoals")) {
		printGoalLine(p, subgoal)
	}
	for _, task := range p.section("Tasks", goal.Get("tasks")) {
		printTaskLine(p, task)
	}
}

func newGoalShowCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "show GOAL_ID", Short: "Show a goal with its subgoals and tasks", Args: takes(1, 1), Example: "  meshbridge goal show GOAL_ID",
		RunE: func(command *cobra.Command, words []string) error {
			return a.read(command, "goal_get", fields{"goal_id": words[0]}, printGoal)
		},
	}
}

// change runs a write whose result names agents.
func (a *app) change(command *cobra.Command, operation string, arguments fields, render func(page, gjson.Result)) error {
	self, err := a.self(command.Context())
	if err != nil {
		return err
	}
	return a.run(command.Context(), operation, arguments, func(p printer, result gjson.Result) { render(page{p, self}, result) })
}

func newGoalEditCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "edit GOAL_ID", Short: "Reword, reprioritise, close or reopen a goal", Args: takes(1, 1),
		Example: "  meshbridge goal edit GOAL_ID --priority emergency",
		RunE: func(command *cobra.Command, words []string) error {
			return a.change(command, "goal_edit", fields{"goal_id": words[0]}.withFlags(command, briefFlags...).withFlags(command, "title", "status"), printGoal)
		},
	}
	addBriefFlags(command)
	command.Flags().String("title", "", "a new `title`")
	command.Flags().String("status", "", "the `status` active, completed or cancelled")
	offer(command, "status", "active", "completed", "cancelled")
	return command
}

func newDecomposeCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "decompose GOAL_ID", Short: "Have the Core break a goal into tasks", Args: takes(1, 1),
		Example: "  meshbridge goal decompose GOAL_ID --dry-run",
		RunE: func(command *cobra.Command, words []string) error {
			return a.read(command, "goal_decompose", fields{"goal_id": words[0]}.withFlags(command, "max-tasks", "dry-run"), func(p page, plan gjson.Result) {
				for i, task := range plan.Get("tasks").Array() {
					p.line("%d. %s", i+1, task.Get("title"))
					p.text("   ", task.Get("description").Str)
					p.text("   ", joinPresent("; ", labelled("after", strings.Join(texts(task.Get("after")), ", ")), labelled("id", task.Get("id").Str)))
				}
				if count := counted(plan.Get("tasks.#").Int(), "task"); plan.Get("dry_run").Bool() {
					p.line("The model %s suggests %s. Nothing was stored.", plan.Get("model"), count)
				} else {
					p.line("Added %s, drafted by the model %s.", count, plan.Get("model"))
				}
			})
		},
	}
	command.Flags().Int("max-tasks", 8, "at most this `many` tasks")
	command.Flags().Bool("dry-run", false, "only show the plan")
	return command
}

func newAdoptCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "adopt IMPORTED_ID", Short: "Make an imported goal and its tasks your own, to be worked on", Args: takes(1, 1),
		Example: "  meshbridge goal adopt goal-7 --visibility mesh",
		RunE: func(command *cobra.Command, words []string) error {
			return a.run(command.Context(), "goal_adopt", fields{"goal_id": words[0]}.withFlags(command, "visibility"), func(p printer, goal gjson.Result) {
				p.line("Adopted as goal %s, with %s.", goal.Get("id"), counted(goal.Get("tasks").Int(), "task"))
				printAudience(p, goal)
			})
		},
	}
	command.Flags().String("visibility", "", "the `level` private, trusted or mesh (default: that of the import)")
	offer(command, "visibility", "private", "trusted", "mesh")
	return command
}
