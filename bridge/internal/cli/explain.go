package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

func newExplainIDCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "explain ID|NAME...", Short: "Show the evidence, authors and votes behind something", Args: takes(1, many),
		Long:    "Show the evidence, authors and votes behind a concept, fact, decision, proposal, ballot,\nblind round, ethics check, consent, goal or task.",
		Example: "  meshbridge explain Fire Risk\n  meshbridge explain PROPOSAL_ID",
		RunE: func(command *cobra.Command, words []string) error {
			return a.read(command, "explain", fields{"id": strings.Join(words, " ")}, printSteps)
		},
	}
	addLookupFlag(command)
	return command
}

func printSteps(p page, result gjson.Result) {
	p.line("%s\n", result.Get("summary"))
	for _, step := range result.Get("steps").Array() {
		indent := strings.Repeat("    ", int(step.Get("depth").Int()))
		p.line("%s- %s", indent, step.Get("says"))
		p.text(indent+"  > ", step.Get("quote").Str)
		if step.Get("time").Exists() {
			p.line("%s  %s", indent, joinPresent(", ", when(step.Get("time")), labelled("id", step.Get("id").Str)))
		}
	}
	if result.Get("truncated").Bool() {
		p.line("\nThere is more than fits here.")
	}
}

func newReflectCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "reflect", Short: "Compare outcomes with what this agent expected, and write it in the diary", Args: takes(0, 0),
		Example: "  meshbridge reflect\n  meshbridge reflect --dry-run",
		RunE: func(command *cobra.Command, _ []string) error {
			return a.run(command.Context(), "reflect", fields{}.withFlags(command, "dry-run"), func(p printer, result gjson.Result) {
				p.line("%s", result.Get("summary"))
				for _, finding := range result.Get("surprises").Array() {
					p.line("  - %s", finding.Get("says"))
					p.text("    > ", finding.Get("title").Str)
					p.line("    id %s", finding.Get("id"))
				}
				p.text("", labelled("Written in the diary as", result.Get("id").Str))
			})
		},
	}
	command.Flags().Bool("dry-run", false, "write nothing")
	return command
}
