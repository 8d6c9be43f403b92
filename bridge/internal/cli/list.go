package cli

import (
	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

func newListCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "list", Short: "List the concepts, newest first", Args: takes(0, 0), SuggestFor: []string{"ls", "concepts"},
		Example: "  meshbridge list\n  meshbridge list --contains login --project shop",
		RunE: func(command *cobra.Command, _ []string) error {
			return a.read(command, "concept_list", fields{}.withFlags(command, "contains", "tag", "order", "limit"), printConcepts)
		},
	}
	flags := command.Flags()
	flags.String("contains", "", "only names that hold this `text`")
	flags.String("tag", "", "only those with this `tag`")
	flags.String("order", "newest", "`which` come first: newest or oldest")
	flags.IntP("limit", "n", 100, "the most concepts to show")
	addReadFlags(command)
	offer(command, "order", "newest", "oldest")
	return command
}

func printConcepts(p page, result gjson.Result) {
	concepts := result.Get("concepts").Array()
	if len(concepts) == 0 {
		p.line("There are no such concepts.")
	}
	for _, concept := range concepts {
		p.line("%s (%s)", title(concept), concept.Get("visibility"))
		p.text("  > ", concept.Get("description").Str)
	}
}
