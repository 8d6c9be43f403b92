package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

func newSearchCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "search QUESTION...", Short: "Find facts, concepts, diary entries and decisions, best first", Args: takes(1, many),
		SuggestFor: []string{"find", "query"},
		Example: `  meshbridge search when do our login tokens expire
  meshbridge search redis --kind fact --project payroll --limit 3
  meshbridge search --mesh who knows about the north ridge`,
		RunE: func(command *cobra.Command, words []string) error {
			arguments := question(command, words).withFlags(command, "limit", "kind", "tag", "author", "from", "to", "min-trust", "as-of")
			return a.read(command, "iqp_query", arguments, printResults)
		},
	}
	flags := command.Flags()
	flags.IntP("limit", "n", 10, "the most results to show")
	flags.Bool("mesh", false, "also ask the peers that are online")
	flags.String("kind", "", "only this `kind`: concept, fact, relation, diary or decision")
	flags.String("tag", "", "only what has this `tag`")
	flags.String("author", "", "only what this `agent` said: a DID, or me")
	flags.Float64("min-trust", 0, "only authors that you trust this much, from 0 to 1")
	addMomentFlag(command, "as-of", ago, "search as things stood at this `time`")
	addPeriodFlags(command)
	addReadFlags(command)
	offer(command, "kind", "concept", "fact", "relation", "diary", "decision")
	return command
}

func question(command *cobra.Command, words []string) fields {
	arguments := fields{"query": strings.Join(words, " ")}
	if isSet(command, "mesh") {
		arguments["scope"] = "mesh"
	}
	return arguments
}

func addPeriodFlags(command *cobra.Command) {
	addMomentFlag(command, "from", ago, "only from this `time` on")
	addMomentFlag(command, "to", ago, "only up to this `time`")
}

func printResults(p page, result gjson.Result) {
	hits := result.Get("results").Array()
	if why := result.Get("suggestion").Str; len(hits) == 0 && strings.HasPrefix(why, "The filters") {
		p.line("Nothing was found. %s", why) // its other advice names arguments, not flags
	} else if len(hits) == 0 {
		p.line("Nothing was found. Try fewer or other words, or fewer filters.")
	}
	for i, hit := range hits {
		p.line("%d. %s", i+1, joinPresent(" ", title(hit), "("+joinPresent(", ", hit.Get("kind").Str, labelled("speaker", hit.Get("speaker").Str))+")"))
		text := hit.Get("text").Str
		if text == "" {
			text = hit.Get("name").Str
		}
		p.statement(text, hit)
		if via := hit.Get("via"); via.Exists() {
			p.line("      via %s; this node does not hold it", via)
		}
	}
	if concept := result.Get("history_of"); concept.Exists() {
		p.line("A retracted fact matches. To see when it last held: meshbridge history %s --contains WORD", concept)
	}
	if peers := result.Get("peers"); peers.Exists() {
		printCanvass(p.printer, peers)
	}
}

func printCanvass(p printer, peers gjson.Result) {
	p.line("\n%s answered, and %d had nothing that this node lacks.", counted(peers.Get("answered").Int(), "peer"), peers.Get("in_sync").Int())
	if silent := peers.Get("silent").Array(); len(silent) > 0 {
		p.line("The results are partial. These peers were silent:")
		for _, did := range silent {
			p.line("  %s", did)
		}
	}
}
