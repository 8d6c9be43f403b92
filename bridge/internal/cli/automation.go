package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/bridge/internal/automation"
	"github.com/meshbridge/meshbridge/bridge/internal/config"
	"github.com/meshbridge/meshbridge/bridge/internal/outside"
	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

func newAutomationCommand(a *app) *cobra.Command {
	return parentCommand("automation", "List and run the automations of the config",
		newAutomationListCommand(a), newAutomationRunCommand(a), newAutomationMapCommand(a))
}

func newAutomationListCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "Show the automations and event sinks, with the last run and last error of each", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.run(command.Context(), "automation_list", fields{"max_bytes": pageBytes}, func(p printer, result gjson.Result) {
				if printStatuses(p, "AUTOMATION\tSOURCE", result.Get("automations").Array()); result.Get("automations.#").Int() == 0 {
					p.line(`There are no automations. Add one to %s, or run "meshbridge setup wifi".`, config.Path(a.agent.Home))
				}
				if sinks := result.Get("sinks").Array(); len(sinks) > 0 {
					p.line("")
					printStatuses(p, "SINK\tTO", sinks)
				}
			})
		},
	}
}

func printStatuses(p printer, heading string, statuses []gjson.Result) {
	p.table(func(p printer) {
		for i, s := range statuses {
			if i == 0 {
				p.line(heading + "\tWHEN\tLEVEL\tSTATE\tLAST RUN\tLAST SUCCESS")
			}
			state := s.Get("state").Str
			if s.Get("dry_run").Bool() {
				state += ", dry run"
			}
			state = joinPresent(", ", state, labelled("dropped", s.Get("dropped").Raw))
			p.line("%s\t%s\t%s\t%s\t%s\t%s\t%s", s.Get("name"), s.Get("kind"), s.Get("when"), s.Get("visibility"), state, when(s.Get("last_run")), when(s.Get("last_success")))
		}
	})
	for _, s := range statuses {
		if failure := s.Get("last_error"); failure.Exists() {
			p.line("Last error of %s, %s: %s", s.Get("name"), when(failure.Get("time")), joinPresent(": ", failure.Get("problem").Str, failure.Get("detail").Str))
		}
	}
}

func newAutomationRunCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "run NAME", Short: "Read an automation's source now, and publish what has changed", Args: takes(1, 1),
		Example: "  meshbridge automation run wifi --dry-run",
		RunE: func(command *cobra.Command, words []string) error {
			if strings.TrimSpace(words[0]) == "" {
				return invalid(`the name is blank; "meshbridge automation list" gives the names`)
			}
			return a.run(command.Context(), "automation_run", fields{"name": words[0], "dry_run": isSet(command, "dry-run")}, printRun)
		},
	}
	command.Flags().Bool("dry-run", false, "read the source and show the changes, but write nothing")
	return command
}

func printRun(p printer, run gjson.Result) {
	counts := run.Get("counts")
	p.line("%s: %d added, %d retracted, %d unchanged.", title(run.Get("concept")), counts.Get("added").Int(), counts.Get("retracted").Int(), counts.Get("unchanged").Int())
	for _, list := range [][2]string{{"added", "  + "}, {"retracted", "  - "}} {
		texts := run.Get(list[0]).Array()
		for _, text := range texts {
			p.text(list[1], text.Str)
		}
		if more := counts.Get(list[0]).Int() - int64(len(texts)); more > 0 {
			p.line("%sand %d more", list[1], more)
		}
	}
	p.text("  diary: ", run.Get("diary").Str)
	printLeftOut(p, counts.Get("left_out").Int())
	switch {
	case run.Get("dry_run").Bool():
		p.line("This was a dry run; nothing was written.")
	case run.Get("changed").Bool():
		printAudience(p, run)
	}
}

func printLeftOut(p printer, items int64) {
	if items > 0 {
		p.line(`The filter under "where" left out %s.`, counted(items, "item"))
	}
}

func newAutomationMapCommand(a *app) *cobra.Command {
	var topic, file string
	command := &cobra.Command{
		Use: "map NAME FILE", Short: "Show what an automation would make of a saved reading; - is standard input", Args: takes(2, 2),
		Long:    "Show what an automation would make of a saved reading. It touches neither the source nor the daemon.",
		Example: "  meshbridge automation map router examples/router/clients.json --config examples/router/config.yaml",
		RunE: func(_ *cobra.Command, words []string) error {
			found, err := a.findAutomation(file, words[0])
			if err != nil {
				return err
			}
			content, err := a.readSample(words[1], found.MaxSize)
			if err != nil {
				return err
			}
			reading, err := found.Publish.Apply(content, topic)
			if err != nil {
				return invalid("%v", err)
			}
			return a.printReading(reading)
		},
	}
	command.Flags().StringVar(&topic, "topic", "", "the `topic` or subject on which it would have arrived")
	command.Flags().StringVar(&file, "config", "", "read this `file` instead of the home's config.yaml")
	return command
}

func (a *app) findAutomation(file, name string) (automation.Automation, error) {
	settings, err := config.Load(cmp.Or(file, config.Path(a.agent.Home)))
	if err != nil {
		return automation.Automation{}, err
	}
	at := slices.IndexFunc(settings.Automations, func(each automation.Automation) bool { return strings.EqualFold(each.Name, name) })
	if at < 0 {
		return automation.Automation{}, &hmp.Error{Kind: hmp.KindNotFound, Message: fmt.Sprintf("the config has no automation %.80q", name)}
	}
	return settings.Automations[at], nil
}

func (a *app) readSample(path string, limit int64) ([]byte, error) {
	if path == "-" {
		return outside.ReadAll(a.stdin, limit)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return outside.ReadAll(file, limit)
}

func (a *app) printReading(r wiring.Reading) error {
	shown := fields{"concept": r.Concept, "key": r.Key, "project": r.Project, "description": r.Description, "facts": append([]string{}, r.Facts...), "diary": r.Diary, "left_out": r.LeftOut}
	return a.printValue(shown, func(p printer) {
		p.line("%s", joinPresent(", ", r.Concept, labelled("key", r.Key), labelled("project", r.Project)))
		p.text("  ", r.Description)
		for _, fact := range r.Facts {
			p.text("  - ", fact)
		}
		p.text("  diary: ", r.Diary)
		printLeftOut(p, int64(r.LeftOut))
	})
}
