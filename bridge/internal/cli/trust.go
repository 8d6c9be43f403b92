package cli

import (
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

func newTrustCommand(a *app) *cobra.Command {
	quarantine := newRestrictCommand(a, "quarantine", "quarantined", "Stop dealing with an agent for a while, and rank its statements last")
	addSpanFlag(quarantine, "expires", 24*time.Hour, "how long it lasts")
	return parentCommand("trust", "Rate, examine, quarantine and block other agents",
		newRateCommand(a), newExplainCommand(a), quarantine,
		newRestrictCommand(a, "block", "blocked", "Stop dealing with an agent, and hide its statements"),
		newRestrictCommand(a, "clear", "clear", "End a quarantine or a block"),
	)
}

func newRateCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "rate AGENT TRUST", Short: "Say how far you trust an agent, from 0 to 1", Args: takes(2, 2),
		Long: "Say how far you trust an agent, from 0 to 1. The mesh sees the rating. At 0.9 or more the agent\n" +
			"gets your trusted records and may correct your statements.\n" + agentHelp,
		Example: "  meshbridge trust rate DID 0.9",
		RunE: func(command *cobra.Command, words []string) error {
			return a.run(command.Context(), "trust_rate", fields{"agent": words[0], "trust": words[1]}, printCard)
		},
	}
}

func newRestrictCommand(a *app, verb, state, short string) *cobra.Command {
	command := &cobra.Command{
		Use: verb + " AGENT", Short: short, Args: takes(1, 1),
		Long:    short + ". This is private, and binds only you.\n" + agentHelp,
		Example: "  meshbridge trust " + verb + " DID",
		RunE: func(command *cobra.Command, words []string) error {
			arguments := fields{"agent": words[0], "restriction": state}.withFlags(command, "reason").withSpan(command, "expires", "expires_in_seconds")
			return a.run(command.Context(), "trust_restrict", arguments, printCard)
		},
	}
	command.Flags().String("reason", "", "`text` that says why")
	return command
}

func newExplainCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "explain AGENT", Short: "Show why an agent has the trust it has", Args: takes(1, 1),
		Long:    "Show the ratings, conduct and gates behind your trust in an agent.\n" + agentHelp,
		Example: "  meshbridge trust explain DID",
		RunE: func(command *cobra.Command, words []string) error {
			self, err := a.self(command.Context())
			if err != nil {
				return err
			}
			return a.run(command.Context(), "trust_explain", fields{"agent": words[0]}, func(p printer, result gjson.Result) {
				printExplanation(page{p, self}, result)
			})
		},
	}
}

var trustBases = map[string]string{
	"self":   "it is this agent",
	"device": "it is your linked device",
	"rating": "your own rating",
	"path":   "the product of these ratings",
	"none":   "no path of ratings leads to it",
}

func printExplanation(p page, result gjson.Result) {
	printCard(p.printer, result)
	p.line("Basis       %s", trustBases[result.Get("basis").Str])
	for _, hop := range result.Get("path").Array() {
		p.line("            %s rated %s %s", p.agent(hop.Get("from")), p.agent(hop.Get("to")), hop.Get("rating"))
	}
	p.line("Conduct     %s", joinPresent("; ", result.Get("conduct").String(), labelled("flagged for", strings.Join(texts(result.Get("flags")), ", "))))
	gates, yesOrNo := result.Get("gates"), map[bool]string{true: "yes", false: "no"}
	p.line("Gates       sensitive votes (0.7): %s; ethical proposals (0.8): %s; trusted records (rated 0.9 by you): %s",
		yesOrNo[gates.Get("sensitive_votes").Bool()], yesOrNo[gates.Get("ethical_proposals").Bool()], yesOrNo[gates.Get("trusted_records").Bool()])
	reputation := result.Get("reputation")
	p.line("Reputation  participation %s, ethical compliance %s, %s",
		reputation.Get("participation_rate"), reputation.Get("ethical_compliance"), counted(reputation.Get("contribution_index").Int(), "contribution"))
	for _, change := range reputation.Get("history").Array() {
		p.line("            %s  %+.2f  %s", when(change.Get("timestamp")), change.Get("change").Float(), change.Get("event"))
	}
}
