package cli

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/internal/sleep"
)

func newSyncCommand(a *app) *cobra.Command {
	var folder string
	command := &cobra.Command{
		Use: "sync --folder DIR", Short: "Sync with other members through a shared folder", Args: cobra.NoArgs,
		Long: "Exchange encrypted packs of records through a folder that other members sync too, such as a\n" +
			"network drive or a memory stick. Members that are online together sync without this.",
		Example: "  meshbridge sync --folder ~/Shared/mesh\n  meshbridge sync --folder ~/Shared/mesh --watch",
		RunE: func(command *cobra.Command, _ []string) error {
			if folder == "" {
				return invalid("--folder needs a folder")
			}
			path, err := filepath.Abs(folder)
			if err != nil {
				return err
			}
			arguments := fields{"folder": path}
			if err := a.run(command.Context(), "sync_folder", arguments, printExchange); err != nil || !isSet(command, "watch") {
				return err
			}
			return a.watchFolder(command.Context(), arguments)
		},
	}
	command.Flags().StringVar(&folder, "folder", "", "the shared `folder`, which must exist")
	command.Flags().Bool("watch", false, "sync again every mesh.folder_interval, until interrupted")
	cobra.CheckErr(command.MarkFlagRequired("folder"))
	cobra.CheckErr(command.MarkFlagDirname("folder"))
	return command
}

// watchFolder reports only news. It outlasts a failure, since a drive that has gone may come back.
func (a *app) watchFolder(ctx context.Context, arguments fields) error {
	settings, err := a.config()
	if err != nil {
		return err
	}
	ctx, stop := untilSignal(ctx)
	defer stop()
	for previous := ""; ; {
		if !sleep.For(ctx, cmp.Or(settings.Mesh.FolderInterval, 10*time.Second)) {
			return nil
		}
		report, err := a.call(ctx, "sync_folder", arguments)
		if err != nil {
			if ctx.Err() == nil && err.Error() != previous {
				a.note("meshbridge: %s; still trying", err)
			}
			previous = err.Error()
			continue
		}
		exchange := gjson.ParseBytes(report)
		trouble := strings.Join(texts(exchange.Get("unreadable")), "\n")
		if moved := exchange.Get("received").Int() + exchange.Get("sent").Int(); moved > 0 || trouble != previous {
			if err := a.print(report, printExchange); err != nil {
				return err
			}
		}
		previous = trouble
	}
}

func printExchange(p printer, report gjson.Result) {
	p.line("Received %s and sent %d.", counted(report.Get("received").Int(), "record"), report.Get("sent").Int())
	if removed := report.Get("packs_removed").Int(); removed > 0 {
		p.line("Removed %s that held erased records.", counted(removed, "pack"))
	}
	if refused := report.Get("refused").Int(); refused > 0 {
		p.line("Refused %s, such as those of an agent not known to be a member.", counted(refused, "record"))
	}
	for _, pack := range report.Get("unreadable").Array() {
		p.line("Damaged or still being copied, and left for next time: %s", pack)
	}
}

func newDriftCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "drift", Short: "List where this node's view departs from the mesh's", Args: cobra.NoArgs,
		Example: "  meshbridge drift",
		RunE: func(command *cobra.Command, _ []string) error {
			return a.run(command.Context(), "mesh_drift", fields{"max_bytes": pageBytes}, printDrift)
		},
	}
}

func printDrift(p printer, result gjson.Result) {
	if result.Get("count").Int() == 0 {
		p.line("This node's view does not depart from the mesh's.")
	}
	for _, departure := range result.Get("drift").Array() {
		p.line("%s", joinPresent(": ", strings.ReplaceAll(departure.Get("kind").Str, "_", " "), departure.Get("name").Str))
		p.text("    mesh  ", departure.Get("mesh").Str)
		p.text("    here  ", departure.Get("here").Str)
		p.line("    id    %s", departure.Get("id"))
	}
	printOmission(p, result)
}
