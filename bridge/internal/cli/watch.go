package cli

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

// usualKinds are not all that there can be, since a peer may run a later release.
var usualKinds = []string{"concept", "fact", "relation", "diary", "decision", "outcome", "goal", "task", "proposal", "vote"}

func newWatchCommand(a *app) *cobra.Command {
	var from, project, tag, concept, author string
	var kinds, changes []string
	var count int
	command := &cobra.Command{
		Use:   "watch",
		Short: "Print each change as it happens, here or on a peer",
		Long:  "Print each change as it happens, here or on a peer, until interrupted.\nWith --json, each line is an event, whose cursor can be given to --from later.",
		Example: `  meshbridge watch
  meshbridge watch --kind fact,relation --concept Login
  meshbridge watch --from start --count 20 --json`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if count < 0 {
				return invalid("--count: must be 1 or more, or 0 for no limit")
			}
			for _, kind := range kinds {
				if !slices.Contains(usualKinds, strings.ToLower(kind)) {
					a.note("%q may never match: the usual kinds are %s.", kind, strings.Join(usualKinds, ", "))
				}
			}
			ctx, stop := untilSignal(command.Context())
			defer stop()
			filter := fields{"cursor": from, "kinds": kinds, "changes": changes, "project": project, "tag": tag, "concept": concept, "author": author}
			if err := a.watch(ctx, filter, count); ctx.Err() == nil {
				return err
			}
			return nil
		},
	}
	flags := command.Flags()
	flags.StringVar(&from, "from", "now", "`where` to begin: now, start, or an event's cursor")
	flags.StringSliceVar(&kinds, "kind", nil, "only these `kinds`, such as "+strings.Join(usualKinds, ", "))
	flags.StringSliceVar(&changes, "change", nil, "only these `changes`: added, replaced, retracted, archived, disputed, restored or erased")
	flags.StringVar(&project, "project", "", "only this `project`, and what has none")
	flags.StringVar(&tag, "tag", "", "only what has this `tag`")
	flags.StringVar(&concept, "concept", "", "only what concerns this concept, by `name` or id")
	flags.StringVar(&author, "author", "", "only what the agent with this `DID` said or changed")
	flags.IntVar(&count, "count", 0, "stop after this `many` events")
	offer(command, "kind", usualKinds...)
	return command
}

// watch first asks without waiting, so that it has a fixed cursor to resume from if the daemon is replaced.
func (a *app) watch(ctx context.Context, arguments fields, count int) error {
	const batch = 1000
	status, err := a.call(ctx, "mesh_status", fields{"brief": true})
	if err != nil {
		return err
	}
	out, self := bufio.NewWriter(a.stdout), gjson.GetBytes(status, "did").Str
	arguments["max_bytes"] = 1 << 20
	for shown := 0; count == 0 || shown < count; {
		if arguments["limit"] = batch; count > 0 {
			arguments["limit"] = min(batch, count-shown)
		}
		result, err := a.call(ctx, "events_read", arguments)
		if err != nil {
			return err
		}
		if arguments["wait_seconds"] == nil && isTerminal(a.stderr) {
			a.note("Watching for changes. Ctrl-C stops.")
		}
		for _, event := range gjson.GetBytes(result, "events").Array() {
			if shown++; a.json {
				err = cmp.Or(err, writeJSON(out, []byte(event.Raw)))
			} else {
				printEvent(out, event, self)
			}
		}
		if err := cmp.Or(err, out.Flush()); err != nil {
			return err
		}
		arguments["cursor"], arguments["wait_seconds"] = gjson.GetBytes(result, "next_cursor").Str, 300
	}
	return nil
}

// printEvent puts who and what on the first line, which no stored text can imitate.
func printEvent(out io.Writer, event gjson.Result, self string) {
	p, by := printer{out}, event.Get("caller").Str
	if author := event.Get("author").Str; author != self {
		by = author
	}
	name, text := event.Get("name").Str, event.Get("text").Str
	if event.Get("change").Str == "erased" {
		text = event.Get("id").Str
	} else if !strings.Contains(text, name) {
		text = joinPresent(": ", name, text)
	}
	p.line("%s  %s  (%s, by %s)", event.Get("recorded").Time().Local().Format(time.DateTime),
		joinPresent(" ", event.Get("change").Str, event.Get("kind").Str), joinPresent(", ", event.Get("visibility").Str, event.Get("project").Str), by)
	p.text("    ", text)
}
