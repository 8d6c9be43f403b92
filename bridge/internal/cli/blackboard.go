package cli

import (
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

func newBlackboardCommand(a *app) *cobra.Command {
	return parentCommand("blackboard", "Post to and read Hardcore blackboards",
		newBoardPostCommand(a), newBoardReadCommand(a), newBoardKeepCommand(a), newBoardEraseCommand(a))
}

func boardFlag(command *cobra.Command) *string {
	return command.Flags().String("board", "", "the `name` of one of blackboard.remotes (default the node's own)")
}

func newBoardPostCommand(a *app) *cobra.Command {
	var to []uint
	arguments := fields{}
	command := &cobra.Command{
		Use: "post TEXT", Short: "Add a post, or reply to one; - reads standard input", Args: takes(1, 1),
		Example: `  meshbridge blackboard post "scan 12 is ready" --tag scan --keep
  meshbridge blackboard post "no lesions found" --reply-to 0`,
		RunE: func(command *cobra.Command, words []string) error {
			if words[0] == "-" {
				text, err := readText(a.stdin)
				if err != nil {
					return fmt.Errorf("read standard input: %w", err)
				}
				words[0] = string(text)
			}
			operation := "blackboard_post"
			if arguments["text"] = words[0]; len(to) > 0 {
				operation, arguments["to"] = "blackboard_reply", to
			}
			return a.run(command.Context(), operation, arguments, func(p printer, result gjson.Result) {
				p.line("Post %d on %s, for %s.", result.Get("index").Int(), result.Get("board"), result.Get("audience"))
				if entry := result.Get("entry"); entry.Exists() {
					printKeptPost(p, entry)
				}
			})
		},
	}
	flags := command.Flags()
	arguments["board"] = boardFlag(command)
	arguments["tags"] = flags.StringArray("tag", nil, "a `tag` for listeners; repeat it for several")
	arguments["keep"] = flags.Bool("keep", false, "also keep it as a diary entry")
	flags.UintSliceVar(&to, "reply-to", nil, "the `index` of a post that it answers")
	return command
}

func printKeptPost(p printer, entry gjson.Result) {
	p.line("In the diary as %s, for %s.", entry.Get("id"), entry.Get("audience"))
}

func newBoardReadCommand(a *app) *cobra.Command {
	var follow bool
	arguments := fields{"limit": 1000, "max_bytes": 256_000}
	command := &cobra.Command{
		Use: "read", Short: "Print posts in order, or listen for new ones", Args: cobra.NoArgs,
		Example: "  meshbridge blackboard read --from -10\n  meshbridge blackboard read --tag scan --follow",
		RunE: func(command *cobra.Command, _ []string) error {
			if follow {
				arguments["wait_seconds"] = time.Minute.Seconds()
			}
			for {
				page, err := a.call(command.Context(), "blackboard_read", arguments)
				if err == nil {
					err = a.print(page, printPosts)
				}
				next := gjson.GetBytes(page, "next").Int()
				if err != nil || (!follow && next >= gjson.GetBytes(page, "length").Int()) {
					return err
				}
				arguments["from"] = next
			}
		},
	}
	flags := command.Flags()
	arguments["board"] = boardFlag(command)
	arguments["from"] = flags.Int64("from", 0, "the first `index`; -10 is ten from the end")
	arguments["tags"] = flags.StringArray("tag", nil, "only posts with this `tag`; repeat it for those with several")
	flags.BoolVar(&follow, "follow", false, "keep listening")
	return command
}

func printPosts(p printer, page gjson.Result) {
	for _, post := range page.Get("posts").Array() {
		heading := post.Get("source").Str
		if replyingTo := post.Get("replying_to"); replyingTo.Exists() {
			heading += ", replying to " + abridged(replyingTo)
		}
		if tags := abridged(post.Get("tags")); tags != "" {
			heading += "  [" + tags + "]"
		}
		p.line("%d  %s  %s", post.Get("index").Int(), when(post.Get("time")), heading)
		if p.text("   ", post.Get("text").Str); post.Get("data_base64").Exists() {
			p.line("   (binary data)")
		} else if post.Get("clipped").Bool() {
			p.line("   (the rest is on the board)")
		}
	}
}

func newBoardKeepCommand(a *app) *cobra.Command {
	arguments := fields{}
	command := &cobra.Command{
		Use: "keep INDEX", Short: "Keep a post as a diary entry", Args: takes(1, 1),
		RunE: func(command *cobra.Command, words []string) (err error) {
			if arguments["index"], err = strconv.ParseUint(words[0], 10, 32); err != nil {
				return invalid("%.40q is not a post's index; give a whole number, from 0", words[0])
			}
			return a.run(command.Context(), "blackboard_keep", arguments, printKeptPost)
		},
	}
	arguments["board"] = boardFlag(command)
	arguments["visibility"] = command.Flags().String("visibility", "", "the entry's `level` (default private)")
	offer(command, "visibility", levels...)
	return command
}

func newBoardEraseCommand(a *app) *cobra.Command {
	var objects []string
	command := &cobra.Command{
		Use: "erase [INDEX...]", Short: "Destroy posts on the node's own board, with their objects",
		Example: "  meshbridge blackboard erase 12 13",
		RunE: func(command *cobra.Command, words []string) (err error) {
			indexes := make([]uint64, len(words))
			for i, word := range words {
				if indexes[i], err = strconv.ParseUint(word, 10, 32); err != nil {
					return invalid("%.40q is not a post's index; give a whole number, from 0", word)
				}
			}
			if len(indexes)+len(objects) == 0 {
				return invalid("give the indexes of posts, or --object")
			}
			err = a.confirm(command, func(p printer) {
				p.line("This destroys %d post(s), with their payloads, and %d other object(s), for good.", len(indexes), len(objects))
			})
			if err != nil {
				return err
			}
			return a.run(command.Context(), "blackboard_erase", fields{"indexes": indexes, "objects": append([]string{}, objects...)}, printBoardErasure)
		},
	}
	command.Flags().StringArrayVar(&objects, "object", nil, "the `id` of an object that no post links to; repeat it for several")
	addYesFlag(command)
	return command
}

func printBoardErasure(p printer, result gjson.Result) {
	p.line("Erased %d post(s). Whoever has read them keeps its copy.", result.Get("erased").Int())
	if sharers := result.Get("shared_with"); len(sharers.Array()) > 0 {
		p.line("A payload stays, because these posts have the same: %s", abridged(sharers))
	}
	for _, id := range result.Get("entries").Array() {
		p.line("The diary keeps a copy: meshbridge erase %s", id)
	}
}
