package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

var entryTypes = []string{"observation", "hypothesis", "reflection", "event", "conflict", "goal_proposal", "task_assignment", "consensus_vote"}

func newDiaryCommand(a *app) *cobra.Command {
	return parentCommand("diary", "Write in the diary, or read it", newDiaryWriteCommand(a), newDiaryShowCommand(a))
}

func addEntryFlags(command *cobra.Command) {
	command.Flags().String("entry-type", "", "the entry's `type`: "+strings.Join(entryTypes, ", "))
	command.Flags().String("thread", "", "the `name` of the conversation or piece of work")
	command.Flags().String("speaker", "", "the `name` of whoever said it")
	offer(command, "entry-type", entryTypes...)
}

func newDiaryWriteCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "write TEXT... | -", Short: "Add an entry, which is private unless you say otherwise", Args: takes(1, many),
		Example: `  meshbridge diary write "The outage began after the cache was flushed" --linked-concepts Cache
  meshbridge diary write - --entry-type reflection < notes.txt`,
		RunE: func(command *cobra.Command, words []string) error {
			content := strings.Join(words, " ")
			if content == "-" {
				text, err := readText(a.stdin)
				if err != nil {
					return fmt.Errorf("read standard input: %w", err)
				}
				content = strings.TrimRight(string(text), "\r\n")
			}
			arguments := fields{"content": content}.withFlags(command, "entry-type", "thread", "speaker", "timestamp", "linked-concepts", "tags", "project", "visibility")
			return a.run(command.Context(), "diary_write", arguments, func(p printer, entry gjson.Result) {
				p.line("Wrote entry %s.", entry.Get("id"))
				printAudience(p, entry)
				p.text("  ", entry.Get("note").Str)
			})
		},
	}
	addMomentFlag(command, "timestamp", ago, "the `time` when it happened, if not now")
	command.Flags().StringSlice("linked-concepts", nil, "the `concepts` that it is about, with commas")
	addEntryFlags(command)
	addWriteFlags(command)
	return command
}

func newDiaryShowCommand(a *app) *cobra.Command {
	var author string
	command := &cobra.Command{
		Use: "show", Short: "List entries, newest first", Args: cobra.NoArgs,
		Example: `  meshbridge diary show --limit 5
  meshbridge diary show --agent-id did:hmp:Qm... --from 2026-01-01`,
		RunE: func(command *cobra.Command, _ []string) error {
			arguments := fields{"author": author, "limit": command.Flag("limit").Value.String()}
			arguments.withFlags(command, "entry-type", "thread", "speaker", "concept", "tag", "from", "to", "order", "archived")
			return a.read(command, "diary_read", arguments, printEntries)
		},
	}
	flags := command.Flags()
	flags.StringVar(&author, "agent-id", "", "only this `agent`'s entries: a DID, the name of an agent of this home, or me")
	flags.IntP("limit", "n", 20, "the most entries to show")
	flags.String("concept", "", "only entries linked to this `concept`")
	flags.String("tag", "", "only entries with this `tag`")
	flags.String("order", "newest", "`which` come first: newest or oldest")
	flags.Bool("archived", false, "include archived entries")
	addEntryFlags(command)
	addPeriodFlags(command)
	addReadFlags(command)
	offer(command, "order", "newest", "oldest")
	return command
}

func printEntries(p page, result gjson.Result) {
	entries := result.Get("entries").Array()
	if len(entries) == 0 {
		p.line("There are no such entries.")
	}
	for _, entry := range entries {
		p.line("%s %s", when(entry.Get("timestamp")), joinPresent(", ",
			entry.Get("entry_type").Str,
			labelled("speaker", entry.Get("speaker").Str),
			labelled("thread", entry.Get("thread").Str),
			labelled("about", strings.Join(texts(entry.Get("linked_concepts.#.name")), " and ")),
			labelled("in", entry.Get("project").Str)))
		p.statement(entry.Get("content").Str, entry)
	}
}
