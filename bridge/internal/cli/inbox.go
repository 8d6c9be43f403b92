package cli

import (
	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

// answers are the commands that stand for the operations which inbox items name.
var answers = map[string]string{
	"ethics_vote":       "ethics vote %s yes|no|abstain",
	"consensus_vote":    "consensus vote %s yes|no|abstain",
	"consensus_propose": "consensus propose --kind dispute --subject %s --keep STATEMENT_ID",
	"consensus_status":  "consensus status %s",
	"consent_give":      "consent give|refuse %s",
	"task_claim":        "task claim %s",
	"task_update":       "task done %s",
	"task_get":          "task show %s",
}

func newInboxCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "inbox", Short: "List the ballots, tasks, disputes and consents that await this agent", Args: cobra.NoArgs,
		Example: "  meshbridge inbox\n  meshbridge inbox --kind ballot --wait 1m",
		RunE: func(command *cobra.Command, _ []string) error {
			arguments := fields{}.withWait(command).withFlags(command, "kind")
			return a.read(command, "inbox", arguments, func(p page, result gjson.Result) {
				if result.Get("count").Int() == 0 {
					p.line("Nothing awaits this agent.")
				}
				for _, item := range result.Get("items").Array() {
					a.printInboxItem(p, item)
				}
			})
		},
	}
	command.Flags().String("kind", "", "only this `kind`: ballot, task, dispute or consent")
	addWaitFlag(command, "an item, if there is none")
	offer(command, "kind", "ballot", "task", "dispute", "consent")
	return command
}

func (a *app) printInboxItem(p page, item gjson.Result) {
	p.text(safe(item.Get("kind").Str)+": ", item.Get("title").Str)
	p.text("      ", item.Get("detail").Str)
	due := ""
	if item.Get("due").Exists() {
		due = ", due " + when(item.Get("due"))
	}
	p.line("      from %s (trust %.2f), %s%s", p.agent(item.Get("from")), item.Get("trust").Float(), when(item.Get("since")), due)
	answer, known := answers[item.Get("action").Str]
	if !known {
		answer = "explain %s"
	}
	p.line("      meshbridge%s "+answer, a.placeFlags(), item.Get("id"))
}
