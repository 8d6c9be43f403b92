package cli

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/meshbridge/meshbridge/bridge/internal/transfer"
	"github.com/meshbridge/meshbridge/hmp"
)

// importFlags are what every format is imported with.
type importFlags struct {
	project, visibility string
	dryRun              bool
	decisions           decisionImportFlags
}

// An importSource is a file, a folder or standard input.
type importSource struct {
	path     string // "-" for standard input
	isFolder bool
	// start is the first bytes, as they are on disk. content still holds them.
	start   []byte
	content io.Reader
}

// An importFormat is one kind of thing that import reads.
type importFormat struct {
	recognises func(importSource) bool
	read       func(*app, context.Context, importSource, importFlags) error
}

// importFormats are tried in order. The last takes any file, and says what is wrong with each line.
var importFormats = []importFormat{
	{holdsDecisions, (*app).importDecisions},
	{isYAMLFile, func(_ *app, _ context.Context, source importSource, _ importFlags) error {
		return invalid("%s is one YAML file; CSTP's decisions are imported by naming the folder that holds them", source.path)
	}},
	{func(source importSource) bool { return !source.isFolder }, (*app).importRecords},
}

// isYAMLFile spares the user a problem for every line. JSON is read whatever the file's name.
func isYAMLFile(source importSource) bool {
	firstLine, _, _ := bytes.Cut(bytes.TrimSpace(source.start), []byte("\n"))
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(source.path))) && !bytes.ContainsAny(firstLine, "{[")
}

func newImportCommand(a *app) *cobra.Command {
	var flags importFlags
	command := &cobra.Command{
		Use:   "import FILE",
		Short: "Read memory.jsonl, HMP objects or CSTP decisions into the memory",
		Long: "Read the reference memory server's file, or HMP objects as JSON or JSON Lines; - is standard input.\n" +
			"The format is told from the content. Good lines are kept, bad ones are reported, and it is safe to repeat.\n" +
			"A CSTP bundle, or a CSTP server's folder of YAML decisions, is imported whole or not at all.",
		Example: "  meshbridge import memory.jsonl\n  meshbridge import concepts.json --project shop --visibility mesh --dry-run\n" +
			"  meshbridge import bundle.json --trust 0.85\n  meshbridge import ./decisions --own",
		Args: takes(1, 1),
		RunE: func(command *cobra.Command, words []string) error {
			return a.importPath(command.Context(), words[0], flags)
		},
	}
	command.Flags().StringVar(&flags.visibility, "visibility", "", "who may read it: private (the default), trusted, mesh or public")
	command.Flags().StringVar(&flags.project, "project", "", "the project of records that name none")
	command.Flags().BoolVar(&flags.dryRun, "dry-run", false, "check the file and count, but store nothing")
	flags.decisions.declare(command)
	offer(command, "visibility", levels...)
	return command
}

// importPath imports a file or folder in whichever format it has, and prints the outcome.
func (a *app) importPath(ctx context.Context, path string, flags importFlags) error {
	source := importSource{path: path, content: a.stdin}
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return invalid("%v", err)
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		source.content, source.isFolder = file, info.IsDir()
	}
	if !source.isFolder {
		buffered := bufio.NewReaderSize(source.content, 64<<10)
		source.start, _ = buffered.Peek(buffered.Size()) // reading meets any error again
		source.content = buffered
	}
	for _, format := range importFormats {
		if format.recognises(source) {
			return format.read(a, ctx, source, flags)
		}
	}
	return invalid("%s is a folder; name a file in it", path)
}

// A recordsOutcome is what import prints for memory.jsonl and HMP objects.
type recordsOutcome struct {
	transfer.Report
	DryRun   bool              `json:"dry_run"`
	Problems []transfer.Remark `json:"problems"`
}

func (a *app) importRecords(ctx context.Context, source importSource, flags importFlags) error {
	if flags.decisions != (decisionImportFlags{}) {
		return invalid("%s is not a CSTP bundle or folder, so --own, --trust, --conflict, --signed-by and --enforce-guardrails don't apply", source.path)
	}
	service, err := a.service()
	if err != nil {
		return err
	}
	outcome := recordsOutcome{DryRun: flags.dryRun, Problems: []transfer.Remark{}}
	line := progressLine{out: a.stderr}
	outcome.Report, err = transfer.Import(ctx, service, hmp.Owner(), source.content, transfer.ImportOptions{
		Project: flags.project, Visibility: flags.visibility, DryRun: flags.dryRun, Progress: a.counter(&line, "records read"),
		Problem: func(problem transfer.Remark) {
			if line.clear(); a.json {
				outcome.Problems = append(outcome.Problems, problem)
			} else {
				a.note("line %d: %s", problem.Line, problem.Message)
			}
		},
	})
	if line.clear(); err != nil {
		if outcome.Signed > 0 {
			return fmt.Errorf("%w\nPart of the file was imported; it is safe to import it again", err)
		}
		return err
	}
	if err := a.printValue(outcome, outcome.describe); err != nil || outcome.Bad == 0 {
		return err
	}
	return fmt.Errorf("the file has %s, listed by line; correct it and import it again", counted(int64(outcome.Bad), "problem"))
}

// counter returns what shows a rising count on a terminal, or nil if there is none.
func (a *app) counter(line *progressLine, what string) func(int) {
	if !isTerminal(a.stderr) {
		return nil
	}
	return func(done int) { line.show(hmp.Progress{Done: done, Message: what}) }
}

func (o recordsOutcome) describe(p printer) {
	for _, note := range o.Notes {
		if note.Repeats > 0 {
			p.line("Note, line %d and %d more: %s", note.Line, note.Repeats, note.Message)
		} else {
			p.line("Note, line %d: %s", note.Line, note.Message)
		}
	}
	p.table(func(p printer) {
		for _, kind := range []string{"concepts", "facts", "relations", "diary_entries", "other_objects"} {
			if count := o.Counts[kind]; count != (transfer.Count{}) {
				p.line("%s\t%d added\t%d merged\t%d skipped", strings.ReplaceAll(kind, "_", " "), count.Added, count.Merged, count.Skipped)
			}
		}
	})
	switch {
	case o.Count == transfer.Count{}:
		p.line("Found nothing to import.")
	case o.DryRun:
		p.line("Dry run: nothing was stored.")
	case o.Signed == 0:
		p.line("Nothing was new.")
	default:
		p.line("Imported as %s: %s can read it.", o.Visibility, o.Audience)
	}
}
