package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

func newConsensusCommand(a *app) *cobra.Command {
	command := parentCommand("consensus", "Propose, vote and read outcomes",
		newProposeCommand(a), newVoteCommand(a), newOutcomeCommand(a), newProposalsCommand(a),
		newRollCommand(a), newSeatCommand(a), newVoteMetricsCommand(a), newCertificateCommand(a), newCheckCertificateCommand(a))
	command.SuggestFor = []string{"vote", "propose"}
	return command
}

func newVoteCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "vote PROPOSAL_ID yes|no|abstain", Short: "Cast this agent's vote, which can't be changed", Args: takes(2, 2),
		Example: `  meshbridge consensus vote PROPOSAL_ID yes --reason "We lost a disk last month"`,
		ValidArgsFunction: func(_ *cobra.Command, words []string, _ string) (votes []string, _ cobra.ShellCompDirective) {
			if len(words) == 1 {
				votes = []string{"yes", "no", "abstain"}
			}
			return votes, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(command *cobra.Command, words []string) error {
			arguments := fields{"proposal_id": words[0], "vote": words[1]}.withFlags(command, "confidence", "reason")
			return a.run(command.Context(), "consensus_vote", arguments, func(p printer, ballot gjson.Result) {
				p.line("Voted %s. The proposal is %s.", words[1], ballot.Get("status"))
				printTally(p, ballot)
			})
		},
	}
	command.Flags().Float64("confidence", 1, "how sure you are, from 0 to 1")
	command.Flags().String("reason", "", "`text` that says why")
	return command
}

func newOutcomeCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "status PROPOSAL_ID", Short: "Show a proposal's effects, votes and outcome", Args: takes(1, 1),
		Example: "  meshbridge consensus status PROPOSAL_ID\n  meshbridge consensus status PROPOSAL_ID --wait 1m",
		RunE: func(command *cobra.Command, words []string) error {
			return a.read(command, "consensus_status", fields{"proposal_id": words[0]}.withWait(command), printOutcome)
		},
	}
	addWaitFlag(command, "the outcome")
	return command
}

func printOutcome(p page, proposal gjson.Result) {
	p.line("%s: %s", strings.ToUpper(proposal.Get("status").Str), proposal.Get("title"))
	p.text("  ", proposal.Get("description").Str)
	p.line("  a %s proposal by %s, round %s, with the deadline %s", proposal.Get("kind"), p.agent(proposal.Get("author")), proposal.Get("round"), when(proposal.Get("deadline")))
	printTally(p.printer, proposal)
	for _, remark := range proposal.Get("remarks").Array() {
		p.line("  %s", remark)
	}
	if proposal.Get("disputed").Bool() {
		p.line("  It is DISPUTED: a rival was accepted too, and a further round settles that.")
	}
	for _, effect := range p.section("Accepting it would", proposal.Get("effects")) {
		p.line("  - %s", effect)
	}
	for _, rival := range p.section("Rivals", proposal.Get("rivals")) {
		p.line("  - %s", rival)
	}
	for _, vote := range p.section("Votes", proposal.Get("votes")) {
		p.line("  - %s by %s (%s), %s, confidence %s", vote.Get("vote"), p.agent(vote.Get("agent_id")), votedBy(vote), when(vote.Get("timestamp")), vote.Get("confidence"))
		p.text("      ", labelled("because", vote.Get("reason").Str))
	}
	for _, double := range p.section("Voted twice", proposal.Get("double_votes")) {
		p.line("  - %s, in records %s and %s", p.agent(double.Get("agent_id")), double.Get("ballots.0"), double.Get("ballots.1"))
	}
}

func votedBy(vote gjson.Result) string {
	switch mode := vote.Get("mode").Str; {
	case vote.Get("person").Bool():
		return "a person"
	case mode == "ask":
		return "a model that was asked"
	default:
		return mode
	}
}

func printTally(p printer, result gjson.Result) {
	if tally := result.Get("tally"); tally.Exists() {
		p.line("  yes %s, no %s, abstain %s; it takes %s of %s to accept",
			tally.Get("yes"), tally.Get("no"), tally.Get("abstain"), tally.Get("needed"), tally.Get("total"))
	}
	if result.Get("members").Exists() {
		p.line("  seats are held by %s of %s", result.Get("seated"), counted(result.Get("members").Int(), "member"))
	}
}

func newProposalsCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "list", Short: "List proposals, newest first", Args: cobra.NoArgs,
		Example: "  meshbridge consensus list --status open",
		RunE: func(command *cobra.Command, _ []string) error {
			return a.read(command, "consensus_list", fields{}.withFlags(command, "status", "kind"), func(p page, result gjson.Result) {
				proposals := result.Get("proposals").Array()
				if len(proposals) == 0 {
					p.line("There are no such proposals.")
				}
				for _, proposal := range proposals {
					p.line("%s: %s", strings.ToUpper(proposal.Get("status").Str), proposal.Get("title"))
					p.line("      %s by %s, %s\n      id %s", proposal.Get("kind"), p.agent(proposal.Get("author")), when(proposal.Get("proposed")), proposal.Get("id"))
				}
			})
		},
	}
	command.Flags().String("status", "", "only those with this `status`")
	command.Flags().String("kind", "", "only those of this `kind`")
	addCursorFlag(command)
	offer(command, "status", "open", "provisional", "accepted", "rejected", "lapsed")
	offer(command, "kind", proposalKinds...)
	return command
}

func newVoteMetricsCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "metrics", Short: "Show how fast the mesh decides, who takes part and who agrees", Args: cobra.NoArgs,
		Example: "  meshbridge consensus metrics",
		RunE: func(command *cobra.Command, _ []string) error {
			return a.read(command, "consensus_metrics", fields{}, func(p page, result gjson.Result) {
				p.line("Of the last %s, %d were accepted and %d rejected.", counted(result.Get("proposals").Int(), "proposal"),
					result.Get("by_status.accepted").Int(), result.Get("by_status.rejected").Int())
				if latency := result.Get("latency_p50_ms"); latency.Exists() {
					p.line("A decision took %s ms at p50 and %s ms at p95.", latency, result.Get("latency_p95_ms"))
				}
				for _, seat := range p.section("Seats", result.Get("seats")) {
					p.line("  - %s voted on %.0f%%, and was with the result in %.0f%% of those", p.agent(seat.Get("did")),
						100*seat.Get("participation").Float(), 100*seat.Get("agreement").Float())
				}
			})
		},
	}
}
