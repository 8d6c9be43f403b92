package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
)

func newVerifyCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "verify", Short: "Check every signature and index, and name what is wrong", Args: takes(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			result, err := a.call(command.Context(), "store_verify", fields{})
			if err == nil {
				err = a.print(result, printVerdict)
			}
			faults := gjson.GetBytes(result, "faults").Int()
			if err == nil && strings.Contains(gjson.GetBytes(result, "problems.0").Str, "blackboard") { // the store's come first
				return fmt.Errorf("the blackboard has %d fault(s)", faults)
			} else if err == nil && faults > 0 {
				return fmt.Errorf("the store has %d fault(s); run \"meshbridge%s repair\"", faults, a.placeFlags())
			}
			return err
		},
	}
}

func printVerdict(p printer, report gjson.Result) {
	for _, problem := range report.Get("problems").Array() {
		p.line("%s", problem)
	}
	if report.Get("sound").Bool() {
		p.line("Sound: %d records, %d index entries, and %d records in the text index.", report.Get("records").Int(), report.Get("index_entries").Int(), report.Get("documents").Int())
		if posts := report.Get("posts").Int(); posts > 0 {
			p.line("So is the blackboard, with %d post(s).", posts)
		}
	}
	if awaited := report.Get("awaited").Int(); awaited > 0 {
		p.line("%d record(s) that a repair set aside have not come back from a peer.", awaited)
	}
}

func newRepairCommand(a *app) *cobra.Command {
	var wait *time.Duration
	source := presentSecret()
	command := &cobra.Command{
		Use:   "repair",
		Short: "Rebuild the store from all that is sound, and refill it from peers",
		Long:  "Stop the daemon, rebuild the store and its indexes from all that is sound, and set the rest aside.\nWhat was lost comes back as the agent syncs, if a peer holds it.",
		Args:  takes(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			if _, err := a.needSecret(source); err != nil {
				return err
			}
			return a.repair(command.Context(), *wait)
		},
	}
	wait = addSpanFlag(command, "wait", 15*time.Second, "how long to wait for a peer to refill the store")
	source.declare(command, movedKeyUsage)
	return command
}

func (a *app) repair(ctx context.Context, wait time.Duration) error {
	var salvage hmp.Salvage
	err := a.agent.WhileStopped(ctx, func() (err error) {
		salvage, err = hmp.Repair(ctx, a.place())
		return err
	})
	harmed := salvage.Lost+len(salvage.Unreadable) > 0
	if err == nil && harmed {
		err = a.awaitRefill(ctx, wait)
	}
	if err != nil {
		return err
	}
	report, err := a.call(ctx, "store_verify", fields{})
	if err != nil {
		return err
	}
	return a.printValue(fields{"salvage": salvage, "now": report}, func(p printer) {
		for _, unreadable := range salvage.Unreadable {
			p.line("Unreadable: %s", unreadable)
		}
		p.line("Rebuilt the store: kept %d records, and set %d aside.", salvage.Kept, salvage.Lost)
		if len(salvage.Unreadable) > 0 {
			p.line("More may have gone with the unreadable parts. What no peer holds comes back only from a backup.")
		}
		if harmed && salvage.Erasing {
			p.line("The old files are deleted, since they held text that was being erased.")
		} else if harmed {
			p.line("The old files are in %s/store/damaged until the next erasure.", a.agent.Dir)
		}
		printVerdict(p, gjson.ParseBytes(report))
	})
}

// awaitRefill returns once the agent is in sync with some peer, or has none, or the wait is over.
func (a *app) awaitRefill(ctx context.Context, wait time.Duration) error {
	for deadline := time.Now().Add(wait); ; time.Sleep(200 * time.Millisecond) {
		status, err := a.call(ctx, "mesh_status", fields{})
		peers := gjson.GetBytes(status, "peers")
		if err != nil || len(peers.Array()) == 0 || peers.Get("#(in_sync==true)").Exists() || time.Now().After(deadline) {
			return err
		}
	}
}
