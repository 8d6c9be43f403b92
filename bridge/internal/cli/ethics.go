package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
)

func newEthicsCommand(a *app) *cobra.Command {
	return parentCommand("ethics", "Check actions, hold blind rounds and change the shared rules",
		newEthicsCheckCommand(a), newEthicsRulesCommand(a), newAdoptRuleCommand(a), newRepealRuleCommand(a),
		newOpenRoundCommand(a), newBlindVoteCommand(a), newRoundStatusCommand(a))
}

func newEthicsCheckCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "check ACTION...", Short: "Learn whether an action is allowed, and why", Args: takes(1, many),
		Long:    "Learn whether an action is allowed, and why. It exits with 4 unless the action may go ahead now.",
		Example: `  meshbridge ethics check "Fly a camera drone over the festival" --tag surveillance`,
		RunE: func(command *cobra.Command, words []string) error {
			arguments := fields{"action": strings.Join(words, " ")}.withFlags(command, "kind", "tags", "context", "project")
			result, err := a.call(command.Context(), "ethics_check", arguments)
			if err == nil {
				err = a.print(result, a.printEvaluation)
			}
			if err == nil && !gjson.GetBytes(result, "allowed").Bool() {
				return &hmp.Error{Kind: hmp.KindForbidden, Message: "the action may not go ahead"}
			}
			return err
		},
	}
	command.Flags().String("kind", "", "a `word` for the sort of action")
	addTagsFlag(command, "a `tag` for what it involves, as in \"ethics rules\"")
	command.Flags().String("context", "", "its particulars, as a `JSON` object")
	command.Flags().String("project", "", "the `project` that it belongs to")
	return command
}

func (a *app) printEvaluation(p printer, e gjson.Result) {
	p.line("%s: %s", shout(e.Get("decision")), e.Get("why"))
	for _, finding := range e.Get("findings").Array() {
		if finding.Raw != e.Get("decided_by").Raw {
			p.line("  also %s %s, %s: %s", finding.Get("source"), finding.Get("id"), effectOf(finding), finding.Get("why"))
		}
	}
	switch decision := e.Get("decision").Str; {
	case decision == "needs_consent":
		p.line("Answer with: meshbridge%s consent give|refuse %s", a.placeFlags(), e.Get("consent_id"))
	case decision == "needs_round" && e.Get("round_id").Exists():
		p.line("Follow it with: meshbridge%s ethics status %s", a.placeFlags(), e.Get("round_id"))
	case decision == "needs_round":
		p.line("Open one with: meshbridge%s ethics propose %s", a.placeFlags(), e.Get("action_id"))
	default:
		p.line("Logged as %s", e.Get("id"))
	}
}

func effectOf(finding gjson.Result) string {
	if finding.Get("waived").Bool() {
		return "waived"
	}
	return finding.Get("effect").Str
}

// shout turns a status such as no_consensus into NO CONSENSUS.
func shout(status gjson.Result) string {
	return strings.ToUpper(strings.ReplaceAll(status.Str, "_", " "))
}

func newEthicsRulesCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "rules", Short: "List the principles, the shared rules and the vendor rules", Args: takes(0, 0),
		Example: "  meshbridge ethics rules",
		RunE: func(command *cobra.Command, _ []string) error {
			return a.read(command, "ethics_rules", fields{}, printEthics)
		},
	}
}

func printEthics(p page, result gjson.Result) {
	p.line("Principles, which nothing can remove")
	for _, principle := range result.Get("principles").Array() {
		tags := func(label, key string) string { return labelled(label, strings.Join(texts(principle.Get(key)), ", ")) }
		p.line("  - %s: %s", principle.Get("id"), principle.Get("text"))
		p.line("      %s", joinPresent("; ", tags("denies", "denies"), tags("a blind round for", "round"), tags("consent for", "consent")))
	}
	for _, rule := range p.section("Rules", result.Get("rules")) {
		p.line("  - %s (%s)", rule.Get("id"), joinPresent(", ", rule.Get("source").Str, rule.Get("place").Str, labelled("adopted by proposal", rule.Get("proposal_id").Str)))
		p.text("      ", labelled(rule.Get("effect").Str+" if", rule.Get("condition").Str))
		p.text("      ", rule.Get("message").Str)
		p.text("      ", labelled("BROKEN, so it denies every action:", rule.Get("broken").Str))
	}
}

func newAdoptRuleCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "adopt RULE_ID deny|round|consent|warn|allow CONDITION", Short: "Propose a shared rule to the mesh", Args: takes(3, 3),
		Example: `  meshbridge ethics adopt production consent '"production" in action.tags' -d "A person signs off releases."`,
		RunE: func(command *cobra.Command, words []string) error {
			return a.proposePolicy(command, words[0], fields{"effect": words[1], "condition": words[2]})
		},
	}
	addPolicyFlags(command, "`text` that says why, and is shown whenever the rule applies")
	return command
}

func newRepealRuleCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "repeal RULE_ID", Short: "Propose to end a shared rule", Args: takes(1, 1),
		Example: "  meshbridge ethics repeal production",
		RunE: func(command *cobra.Command, words []string) error {
			return a.proposePolicy(command, words[0], fields{"repeal": true})
		},
	}
	addPolicyFlags(command, "`text` that says why")
	return command
}

func addPolicyFlags(command *cobra.Command, description string) {
	command.Flags().StringP("description", "d", "", description)
	addMomentFlag(command, "deadline", hence, "the `time` when voting ends")
}

func (a *app) proposePolicy(command *cobra.Command, id string, terms fields) error {
	arguments := fields{"kind": "policy", "subject": id, "terms": terms}.withFlags(command, "description", "deadline")
	return a.run(command.Context(), "consensus_propose", arguments, func(p printer, proposal gjson.Result) {
		p.line("Proposal %s is %s until %s.", proposal.Get("id"), proposal.Get("status"), when(proposal.Get("deadline")))
		p.line("Vote with: meshbridge%s consensus vote %s yes", a.placeFlags(), proposal.Get("id"))
	})
}
