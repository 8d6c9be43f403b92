package cli

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

func newAuditCommand(a *app) *cobra.Command {
	var caller string
	var failed bool
	var limit int
	command := &cobra.Command{
		Use: "audit", Short: "List who called what, and what was refused, newest first", Args: cobra.NoArgs,
		Example: "  meshbridge audit --failed\n  meshbridge audit --caller token:ci --from 2026-03-01",
		RunE: func(command *cobra.Command, _ []string) error {
			arguments := fields{"caller": caller, "from": command.Flag("from").Value.String(), "failed": failed, "limit": limit, "max_bytes": 4_000_000}
			return a.run(command.Context(), "audit_read", arguments, printAudit)
		},
	}
	command.Flags().StringVar(&caller, "caller", "", "only this `caller`, such as token:ci")
	addMomentFlag(command, "from", ago, "only from this `time` on")
	command.Flags().BoolVar(&failed, "failed", false, "only refusals and errors")
	command.Flags().IntVarP(&limit, "limit", "n", 50, "the most entries to show")
	return command
}

func printAudit(p printer, result gjson.Result) {
	entries := result.Get("entries").Array()
	if len(entries) == 0 {
		p.line("The trail has no such entries.")
		return
	}
	p.table(func(p printer) {
		p.line("TIME\tCALLER\tFROM\tACTION\tOUTCOME\tCOUNT")
		for _, e := range entries {
			p.line("%s\t%s\t%s\t%s\t%s\t%d", e.Get("time").Time().Local().Format(time.DateTime), cmp.Or(e.Get("caller").Str, "-"), cmp.Or(e.Get("address").Str, "-"),
				joinPresent(" ", e.Get("action").Str, e.Get("subject").Str), e.Get("outcome"), e.Get("count").Int())
		}
	})
	if result.Get("next_cursor").Exists() {
		p.line("There are older entries; raise --limit to see them.")
	}
}
