package cli

import (
	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

func newOpenRoundCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "propose ACTION_ID", Short: "Put a checked action to a blind round", Args: takes(1, 1),
		Long:    "Put an action to the seats' secret vote. The whole mesh sees the action, and the teller sees each ballot.\n\"ethics check\" gives the id.",
		Example: `  meshbridge ethics propose ACTION_ID --teller DID --reason "Last year's crowd was dangerous"`,
		RunE: func(command *cobra.Command, words []string) error {
			arguments := fields{"action_id": words[0]}.withFlags(command, "reason", "deadline", "teller")
			return a.run(command.Context(), "ethics_propose", arguments, func(p printer, round gjson.Result) {
				p.line("Blind round %s is %s until %s, to %s.", round.Get("id"), round.Get("status"), when(round.Get("deadline")), counted(round.Get("seated").Int(), "seat"))
				printAudience(p, round)
				printCautions(p, round)
				p.line("Vote with: meshbridge%s ethics vote %s yes|no|abstain", a.placeFlags(), round.Get("id"))
			})
		},
	}
	command.Flags().String("reason", "", "`text` that makes your case to the voters")
	addMomentFlag(command, "deadline", hence, "the latest `time` at which it closes, if not in a day")
	command.Flags().String("teller", "", "the `agent` that collects the ballots, and so sees them (default: this one)")
	return command
}

func newBlindVoteCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "vote ROUND_ID yes|no|abstain", Short: "Cast this agent's secret ballot, which can't be changed", Args: takes(2, 2),
		Example: "  meshbridge ethics vote ROUND_ID no --principle user_sovereignty",
		RunE: func(command *cobra.Command, words []string) error {
			arguments := fields{"round_id": words[0], "vote": words[1]}.withFlags(command, "principle")
			return a.run(command.Context(), "ethics_vote", arguments, func(p printer, ballot gjson.Result) {
				if ballot.Get("your_ballot").Str == "delivered" {
					p.line("Voted. This agent is the teller, so the ballot stays here.")
				} else {
					p.line("Voted. The ballot goes only to the teller, %s, as soon as both agents are running.", ballot.Get("teller"))
				}
			})
		},
	}
	command.Flags().String("principle", "", "the `name` of the principle that you vote on, published without yours")
	return command
}

func newRoundStatusCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "status ROUND_ID", Short: "Show a blind round's totals and outcome", Args: takes(1, 1),
		Example: "  meshbridge ethics status ROUND_ID --wait 1m",
		RunE: func(command *cobra.Command, words []string) error {
			return a.read(command, "ethics_status", fields{"round_id": words[0]}.withWait(command), printRound)
		},
	}
	addWaitFlag(command, "the outcome")
	return command
}

func printRound(p page, round gjson.Result) {
	p.text(shout(round.Get("status"))+": ", round.Get("action").Str)
	printParticulars(p.printer, round)
	p.text("  ", labelled("because", round.Get("reason").Str))
	p.line("  asked by %s and told by %s, with the deadline %s", p.agent(round.Get("author")), p.agent(round.Get("teller")), when(round.Get("deadline")))
	p.line("  it takes %s of %s to decide; the mesh has %s", round.Get("needed"), counted(round.Get("seated").Int(), "seat"), counted(round.Get("members").Int(), "member"))
	p.text("  ", labelled("your ballot:", round.Get("your_ballot").Str))
	if tally := round.Get("tally"); tally.Exists() {
		p.line("  yes %s, no %s, abstain %s; countersigned by %s", tally.Get("yes"), tally.Get("no"), tally.Get("abstain"), tally.Get("countersigned"))
		for _, ground := range tally.Get("grounds").Array() {
			p.line("  %s voted %s on the ground of %s", ground.Get("ballots"), ground.Get("vote"), ground.Get("principle"))
		}
	}
	printCautions(p.printer, round)
}

func printCautions(p printer, round gjson.Result) {
	for _, caution := range round.Get("cautions").Array() {
		p.line("  ! %s", caution)
	}
}
