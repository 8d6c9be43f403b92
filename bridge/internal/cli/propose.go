package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

var proposalKinds = []string{"concept", "question", "hypothesis", "dispute", "goal", "grantor", "seats", "policy", "governance", "erase"}

func newProposeCommand(a *app) *cobra.Command {
	var facts, relations []string
	command := &cobra.Command{
		Use: "propose [TITLE...]", Short: "Put a concept, or something else, to the mesh's vote",
		Example: `  meshbridge consensus propose "Data Redundancy Risk"
  meshbridge consensus propose "Fire Risk" -d "Dry brush in heat" --relation "related-to=High Temperature" --wait 10s
  meshbridge consensus propose --kind dispute --subject FACT_ID --keep OTHER_FACT_ID`,
		RunE: func(command *cobra.Command, words []string) (err error) {
			arguments := fields{"title": strings.Join(words, " "), "facts": facts}
			if arguments["relations"], err = parseRelations(relations); err != nil {
				return err
			}
			if keep := command.Flag("keep"); keep.Changed {
				arguments["terms"] = fields{"keep": keep.Value.String()}
			}
			arguments.withFlags(command, "description", "kind", "subject", "terms", "again", "threshold", "count", "deadline", "project")
			return a.propose(command, arguments.withSpan(command, "emergency-after", "emergency_seconds"))
		},
	}
	flags := command.Flags()
	flags.StringP("description", "d", "", "`text` that gives the details; for a concept, its definition")
	flags.String("kind", "concept", "the `kind`: "+strings.Join(proposalKinds, ", "))
	flags.String("subject", "", "the `id` of the statement, goal or task that it is about, or a hypothesis's concept")
	flags.StringArrayVar(&facts, "fact", nil, "a `fact` of the concept; repeat it for more")
	flags.StringArrayVar(&relations, "relation", nil, "a relation, as `TYPE=TARGET`; repeat it for more")
	flags.String("keep", "", "in a dispute, the `id` of the statement that should stand")
	flags.String("terms", "", "the kind's own terms, as a `JSON` object")
	flags.String("again", "", "put the proposal with this `id` to a further round against its rivals")
	flags.String("threshold", "", "the `share` that it needs: two_thirds, three_quarters or unanimous")
	flags.String("count", "weight", "`what` is counted: weight, or seats for one vote each")
	addMomentFlag(command, "deadline", hence, "the `time` when voting ends, if not in a week")
	addSpanFlag(command, "emergency-after", 0, "how long a majority waits before it is provisional; 0 for never (default 10m)")
	flags.String("project", "", "the `project` that it belongs to")
	addWaitFlag(command, "the outcome")
	command.MarkFlagsMutuallyExclusive("keep", "terms")
	offer(command, "kind", proposalKinds...)
	offer(command, "threshold", "two_thirds", "three_quarters", "unanimous")
	offer(command, "count", "weight", "seats")
	return command
}

func (a *app) propose(command *cobra.Command, arguments fields) error {
	return a.run(command.Context(), "consensus_propose", arguments.withWait(command), func(p printer, proposal gjson.Result) {
		id, status := proposal.Get("id"), proposal.Get("status").Str
		p.line("Proposal %s is %s.", id, status)
		printTally(p, proposal)
		printAudience(p, proposal)
		if status == "open" {
			p.line("Follow it with: meshbridge%s consensus status %s", a.placeFlags(), id)
			p.line("Vote with: meshbridge%s consensus vote %s yes", a.placeFlags(), id)
		}
	})
}
