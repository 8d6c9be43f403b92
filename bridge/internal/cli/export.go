package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/meshbridge/meshbridge/bridge/internal/transfer"
	"github.com/meshbridge/meshbridge/hmp"
)

type exportFlags struct {
	format, output, project string
	force                   bool
	decisions               decisionExportFlags
}

// exportFormats write a whole file each, and return how many items it holds.
var exportFormats = map[string]func(*app, context.Context, io.Writer, exportFlags) (int, error){
	"hmp":      (*app).exportGraph,
	"memory":   (*app).exportGraph,
	"markdown": (*app).exportGraph,
	"graphml":  (*app).exportGraph,
}

var formatsByEnding = map[string]string{".md": "markdown", ".graphml": "graphml", ".jsonl": "memory"}

func newExportCommand(a *app) *cobra.Command {
	var flags exportFlags
	formats := slices.Concat(slices.Sorted(maps.Keys(exportFormats)), slices.Sorted(maps.Keys(decisionFormats)))
	command := &cobra.Command{
		Use:   "export [FILE]",
		Short: "Write the memory out as HMP JSON, memory.jsonl, Markdown, GraphML or CSTP decisions",
		Long:  "Write out what stands today, private records included. The history and signatures are not exported.",
		Example: "  meshbridge export memory.hmp.json\n  meshbridge export --format markdown --project shop\n" +
			"  meshbridge export --format bundle --tag architecture --from 2026-02-01 -o bundle.json",
		Args: takes(0, 1),
		RunE: func(command *cobra.Command, words []string) error {
			if len(words) == 1 && command.Flag("output").Changed {
				return invalid("name the file once: as FILE, or with --output")
			} else if len(words) == 1 {
				flags.output = words[0]
			}
			if !command.Flag("format").Changed {
				flags.format = cmp.Or(formatsByEnding[strings.ToLower(filepath.Ext(flags.output))], "hmp")
			}
			if decisionFormats[flags.format] != "" {
				return a.exportDecisions(command.Context(), flags)
			}
			if flags.decisions.given() {
				return invalid("--tag, --from, --to, --no-deliberation and --no-guardrails need --format bundle or cstp-folder")
			}
			if exportFormats[flags.format] == nil {
				return invalid("--format: must be one of %s, not %.40q", strings.Join(formats, ", "), flags.format)
			}
			return a.export(command.Context(), flags)
		},
	}
	command.Flags().StringVar(&flags.format, "format", "", "one of "+strings.Join(formats, ", ")+" (default: by the ending .md, .graphml or .jsonl, else hmp)")
	command.Flags().StringVarP(&flags.output, "output", "o", "-", "the `file` to make; - is standard output")
	command.Flags().StringVar(&flags.project, "project", "", "only this project, and what has none")
	command.Flags().BoolVar(&flags.force, "force", false, "replace the file if it exists")
	flags.decisions.declare(command)
	offer(command, "format", formats...)
	return command
}

func (a *app) export(ctx context.Context, flags exportFlags) error {
	items := 0
	write := func(out io.Writer) (err error) {
		items, err = exportFormats[flags.format](a, ctx, out, flags)
		return err
	}
	if flags.output == "-" && isTerminal(a.stdout) {
		return write(terminalText{a.stdout})
	} else if flags.output == "-" {
		return write(a.stdout)
	}
	ctx, stop := untilSignal(ctx) // so that the unfinished file is removed
	defer stop()
	if err := transfer.WriteFile(flags.output, flags.force, write); errors.Is(err, fs.ErrExist) {
		return nameTaken(flags.output)
	} else if err != nil {
		return err
	}
	return a.printValue(fields{"file": flags.output, "format": flags.format, "items": items}, func(p printer) {
		p.line("Wrote %s to %s.", counted(int64(items), "item"), flags.output)
	})
}

func nameTaken(path string) error {
	return &hmp.Error{Kind: hmp.KindConflict, Message: path + " exists; give another name, or --force to replace it"}
}

func (a *app) exportGraph(ctx context.Context, out io.Writer, flags exportFlags) (int, error) {
	service, err := a.service()
	if err != nil {
		return 0, err
	}
	options := transfer.ExportOptions{Format: flags.format, Project: flags.project}
	if flags.output != "-" {
		line := progressLine{out: a.stderr}
		defer line.clear()
		options.Progress = a.counter(&line, "items written")
	}
	return transfer.Export(ctx, service, hmp.Owner(), out, options)
}

// terminalText spells out whatever in a file would command a terminal.
type terminalText struct{ out io.Writer }

func (t terminalText) Write(text []byte) (int, error) {
	lines := strings.Split(string(text), "\n")
	for i, line := range lines {
		lines[i] = safe(line)
	}
	_, err := io.WriteString(t.out, strings.Join(lines, "\n"))
	return len(text), err
}
