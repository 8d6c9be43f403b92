package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/tidwall/gjson"
)

// pageBytes is the reply size for a person, who has more room than a model.
const pageBytes = 1_000_000

// withFlags adds each of the named flags that was given, as the argument of the
// same name with underscores. The catalogue does all the checking.
func (f fields) withFlags(command *cobra.Command, names ...string) fields {
	for _, name := range names {
		flag := command.Flag(name)
		if flag == nil || !flag.Changed {
			continue
		}
		argument := strings.ReplaceAll(name, "-", "_")
		if list, isList := flag.Value.(pflag.SliceValue); isList {
			f[argument] = list.GetSlice()
		} else {
			f[argument] = flag.Value.String()
		}
	}
	return f
}

func addWriteFlags(command *cobra.Command) {
	command.Flags().String("project", "", "the `project` that it belongs to")
	command.Flags().String("visibility", "", "who may read it: the `level` private, trusted, mesh or public")
	addTagsFlag(command, "a `tag`")
	offer(command, "visibility", levels...)
}

func addReadFlags(command *cobra.Command) {
	command.Flags().String("project", "", "only this `project` and what has none (default: all)")
	addCursorFlag(command)
}

func addCursorFlag(command *cobra.Command) {
	command.Flags().String("cursor", "", "go on from the `place` where the last page ended")
}

// A page is a printer that knows whose node it is, so that it can say "you".
type page struct {
	printer
	self string
}

// read is run for an operation that lists statements.
func (a *app) read(command *cobra.Command, operation string, arguments fields, render func(page, gjson.Result)) error {
	self, err := a.self(command.Context())
	if err != nil {
		return err
	}
	arguments["max_bytes"] = pageBytes
	return a.run(command.Context(), operation, arguments.withFlags(command, "project", "cursor"), func(p printer, result gjson.Result) {
		render(page{p, self}, result)
		if cursor := result.Get("next_cursor"); cursor.Exists() {
			p.line("\nThere is more: repeat the command with --cursor=%s", cursor)
		}
	})
}

// self returns the agent's DID.
func (a *app) self(ctx context.Context) (string, error) {
	status, err := a.call(ctx, "mesh_status", fields{"brief": true})
	return gjson.GetBytes(status, "did").Str, err
}

func (p page) agent(did gjson.Result) string {
	if did.Str == p.self {
		return "you"
	}
	return did.Str
}

// statement prints what was said, then who said it, and its id.
func (p page) statement(text string, said gjson.Result) {
	p.text("  - ", text)
	p.line("      %s", p.attribution(said))
	p.line("      id %s", said.Get("id"))
}

func (p page) attribution(said gjson.Result) string {
	who := "by " + p.agent(said.Get("author"))
	if caller := said.Get("caller").Str; caller != "" && caller != "owner" {
		who += " through " + caller
	}
	if said.Get("author").Str != p.self {
		who += fmt.Sprintf(" (trust %.2f)", said.Get("trust").Float())
	}
	authors := []string{who}
	for _, other := range said.Get("also_by").Array() {
		authors = append(authors, p.agent(other))
	}
	parts := []string{strings.Join(authors, " and "), when(said.Get("recorded")), said.Get("visibility").Str}
	if standing := said.Get("standing").Str; standing != "current" {
		parts = append(parts, strings.ToUpper(standing))
	}
	return joinPresent(", ", parts...)
}

func joinPresent(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// labelled gives a value with its label, or nothing if the value is empty.
func labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + " " + value
}

// title names a concept, with its project if it has one.
func title(concept gjson.Result) string {
	return joinPresent(" ", concept.Get("name").Str, labelled("in", concept.Get("project").Str))
}

func printAudience(p printer, written gjson.Result) {
	p.line("  %s: readable by %s", written.Get("visibility"), written.Get("audience"))
}

func counted(count int64, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprint(count, " ", noun)
}

// when shows a time to the minute, in the local zone.
func when(moment gjson.Result) string {
	if !moment.Exists() {
		return "-"
	}
	return moment.Time().Local().Format("2006-01-02 15:04")
}
