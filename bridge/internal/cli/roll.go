package cli

import (
	"strconv"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

func newRollCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "roll", Short: "Show who holds seats, and the weights that ratings suggest", Args: cobra.NoArgs,
		Example: "  meshbridge consensus roll",
		RunE: func(command *cobra.Command, _ []string) error {
			return a.read(command, "consensus_roll", fields{}, func(p page, roll gjson.Result) {
				p.line("Roll %s: seats are held by %s of %s, and it takes %s of %s to decide.",
					roll.Get("number"), roll.Get("seated"), counted(roll.Get("members").Int(), "member"), roll.Get("needed"), roll.Get("total"))
				p.line("This agent's way of voting is %s.\n", roll.Get("mode"))
				p.table(func(rows printer) {
					rows.line("WEIGHT\tSUGGESTED\tAGENT")
					for _, agent := range roll.Get("agents").Array() {
						rows.line("%s\t%s\t%s", agent.Get("weight"), agent.Get("suggested"), claimant(p.agent(agent.Get("did")), agent.Get("name").Str))
					}
				})
			})
		},
	}
}

func newSeatCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "seat AGENT [WEIGHT]", Short: "Propose a seat, a new weight, or with 0 no seat, for a member", Args: takes(1, 2),
		Long:    "Propose a change of the roll. The present seats vote on it. With no weight, the one that their ratings suggest is proposed.",
		Example: "  meshbridge consensus seat me\n  meshbridge consensus seat did:hmp:Qm... 0",
		RunE: func(command *cobra.Command, words []string) error {
			arguments := fields{"kind": "seats", "subject": words[0]}
			if len(words) == 2 {
				weight, err := strconv.Atoi(words[1])
				if err != nil {
					return invalid("%.40q is not a weight; give a whole number, such as 100", words[1])
				}
				arguments = fields{"kind": "seats", "terms": fields{words[0]: weight}}
			}
			return a.propose(command, arguments)
		},
	}
	addWaitFlag(command, "the outcome")
	return command
}

func newRefoundCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "refound", Short: "Start a new mesh in place of one whose seats can no longer decide", Args: cobra.NoArgs,
		Example: "  meshbridge refound",
		RunE: func(command *cobra.Command, _ []string) error {
			err := a.confirm(command, func(p printer) {
				p.line("Every agent of this home moves to a new mesh, in which this agent holds the only seat, and this agent's statements are shared there.")
				p.line("Nothing is lost, but other machines need a new invitation, and the old mesh's shared rules and open proposals stay behind.")
			})
			if err != nil {
				return err
			}
			return a.run(command.Context(), "mesh_refound", fields{}, func(p printer, result gjson.Result) {
				p.line("Founded mesh %s, and shared %s with it.", result.Get("mesh"), counted(result.Get("shared").Int(), "statement"))
			})
		},
	}
	addYesFlag(command)
	return command
}
