package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

func newShareCommand(a *app) *cobra.Command {
	var level string
	command := &cobra.Command{
		Use: "share [ID | CONCEPT] --to LEVEL", Short: "Change who sees your statement, concept, tag or project", Args: takes(0, 1),
		Long: "Change who sees your own statement, concept, tag or project. It shows what would change, and asks first.\n" +
			"Narrowing erases the wider copies on other nodes, but can't undo what was read.",
		Example: `  meshbridge share Login --to mesh
  meshbridge share --tag payroll --to trusted --dry-run
  meshbridge share --project github.com/acme/shop --to private`,
		RunE: func(command *cobra.Command, words []string) error {
			arguments, err := subject(command, words)
			if err != nil {
				return err
			}
			arguments["visibility"] = level
			return a.changeLevels(command, "record_share", arguments, "")
		},
	}
	command.Flags().StringVar(&level, "to", "", "the new `level`: private, trusted, mesh or public")
	cobra.CheckErr(command.MarkFlagRequired("to"))
	offer(command, "to", levels...)
	addSubjectFlags(command)
	addChangeFlags(command)
	return command
}

func addSubjectFlags(command *cobra.Command) {
	command.Flags().String("tag", "", "all that has this `tag`, and all about concepts that have it")
	command.Flags().String("project", "", "alone, this whole `project`; otherwise where to look")
}

// subject reads which statements are meant.
func subject(command *cobra.Command, words []string) (fields, error) {
	arguments := fields{}.withFlags(command, "tag", "project")
	if len(words) > 0 {
		arguments["id"] = words[0]
	}
	if len(arguments) == 0 {
		return nil, invalid("say what is meant: an id, a concept, --tag or --project")
	}
	return arguments, nil
}

func addChangeFlags(command *cobra.Command) {
	command.Flags().Bool("dry-run", false, "only show what would change")
	addYesFlag(command)
}

// changeLevels rehearses an operation that changes who sees what, asks, and runs it. done heads its report.
func (a *app) changeLevels(command *cobra.Command, operation string, arguments fields, done string) error {
	arguments["dry_run"] = true
	if isSet(command, "dry-run") {
		return a.run(command.Context(), operation, arguments, printChange)
	}
	if !isSet(command, "yes") {
		rehearsal, err := a.call(command.Context(), operation, arguments)
		if err != nil {
			return err
		}
		if change := gjson.ParseBytes(rehearsal); changed(change) > 0 {
			if err := a.confirm(command, func(p printer) { printChange(p, change) }); err != nil {
				return err
			}
		}
	}
	arguments["dry_run"] = false
	return a.run(command.Context(), operation, arguments, func(p printer, change gjson.Result) {
		p.text("", done)
		printChange(p, change)
	})
}

func changed(change gjson.Result) int64 {
	return change.Get("widened").Int() + change.Get("narrowed").Int()
}

func printChange(p printer, change gjson.Result) {
	widened, narrowed := counted(change.Get("widened").Int(), "statement"), change.Get("narrowed").Int()
	switch {
	case changed(change) == 0:
		p.line("No statement changes its level.")
	case change.Get("dry_run").Bool():
		p.line("This would widen %s and narrow %d, to %s: readable by %s.", widened, narrowed, change.Get("visibility"), change.Get("audience"))
		for _, statement := range change.Get("sample").Array() {
			p.line("  - %s", statement)
		}
		if more := changed(change) - change.Get("sample.#").Int(); more > 0 {
			p.line("  and %d more", more)
		}
	default:
		p.line("Widened %s and narrowed %d.", widened, narrowed)
		printAudience(p, change)
	}
	if held := change.Get("held_back").Int(); held > 0 {
		p.line("Held back: %s with a less visible concept at the other end.", counted(held, "relation"))
	}
}

func newAccessCommand(a *app) *cobra.Command {
	return parentCommand("access", "Ask members to share something, and answer their requests",
		newAccessRequestCommand(a), newAccessListCommand(a), newGrantCommand(a), newDenyCommand(a))
}

func newAccessRequestCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "request AGENT [CONCEPT]", Short: "Ask a member to share a concept, tag or project", Args: takes(1, 2),
		Long:    "Ask a member to share a concept, tag or project. The whole mesh can see the request.\n" + agentHelp,
		Example: "  meshbridge access request DID Salaries --reason \"for the audit\"\n  meshbridge access request DID --tag payroll",
		RunE: func(command *cobra.Command, words []string) error {
			arguments, err := subject(command, words[1:])
			if err != nil {
				return err
			}
			arguments["owner"] = words[0]
			return a.run(command.Context(), "access_request", arguments.withFlags(command, "reason"), func(p printer, request gjson.Result) {
				p.line("Request %s is %s.", request.Get("id"), request.Get("status"))
				printAudience(p, request)
			})
		},
	}
	command.Flags().String("reason", "", "`text` that says why")
	addSubjectFlags(command)
	return command
}

func newAccessListCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "list", Short: "List the requests to and by this agent, newest first", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.read(command, "access_list", fields{}, printRequests)
		},
	}
	addCursorFlag(command)
	return command
}

func printRequests(p page, result gjson.Result) {
	requests := result.Get("requests").Array()
	if len(requests) == 0 {
		p.line("There are no requests.")
	}
	for _, request := range requests {
		asker, wants := p.agent(request.Get("from")), ""
		if request.Get("from").Str != p.self {
			asker += fmt.Sprintf(" (trust %.2f)", request.Get("trust").Float())
		}
		for kind, name := range request.Get("wants").ForEach {
			wants = joinPresent(", ", wants, fmt.Sprintf("%s %q", subjectNouns[kind.Str], name.Str))
		}
		p.line("%s: %s asked %s for %s", request.Get("status"), asker, p.agent(request.Get("owner")), wants)
		p.text("    ", labelled("because", request.Get("reason").Str))
		p.text("    ", labelled("answered", request.Get("answer").Str))
		p.line("    %s, id %s", when(request.Get("time")), request.Get("id"))
	}
}

var subjectNouns = map[string]string{"id": "the concept", "tag": "the tag", "project": "the project"}

func newGrantCommand(a *app) *cobra.Command {
	var level string
	command := &cobra.Command{
		Use: "grant REQUEST_ID", Short: "Share what a request asks for", Args: takes(1, 1),
		Long:    "Share what a request asks for, with everyone at that level. It shows what would change, and asks first.",
		Example: "  meshbridge access grant REQUEST_ID\n  meshbridge access grant REQUEST_ID --to mesh",
		RunE: func(command *cobra.Command, words []string) error {
			return a.changeLevels(command, "access_answer", fields{"request_id": words[0], "grant": true, "visibility": level}.withFlags(command, "reason"), "Granted.")
		},
	}
	command.Flags().StringVar(&level, "to", "", "the `level`: trusted (the default; the asker must be rated 0.9 or more), mesh or public")
	command.Flags().String("reason", "", "`text` for the asker, which the mesh can see")
	offer(command, "to", levels[1:]...)
	addChangeFlags(command)
	return command
}

func newDenyCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "deny REQUEST_ID", Short: "Refuse a request, without saying whether there was anything to share", Args: takes(1, 1),
		Example: `  meshbridge access deny REQUEST_ID --reason "ask finance"`,
		RunE: func(command *cobra.Command, words []string) error {
			return a.run(command.Context(), "access_answer", fields{"request_id": words[0], "grant": false}.withFlags(command, "reason"), func(p printer, _ gjson.Result) {
				p.line("Denied.")
			})
		},
	}
	command.Flags().String("reason", "", "`text` for the asker, which the mesh can see")
	return command
}
