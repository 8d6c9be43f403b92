package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// mostWords is where counting a command's arguments stops.
const mostWords = 3

func listCommand(command *cobra.Command) {
	subject := "command " + strings.ReplaceAll(command.CommandPath(), " ", ".")
	word := "word"
	for _, word = range command.ValidArgs {
		fact("%s takes the word %s", subject, word)
	}
	for count := range mostWords + 1 {
		if command.ValidateArgs(slices.Repeat([]string{word}, count)) == nil {
			fact("%s takes %d arguments", subject, count)
		}
	}
	for _, alias := range command.Aliases {
		fact("%s alias %s", subject, alias)
	}
	command.InitDefaultVersionFlag()
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		path := subject + ".--" + flag.Name
		fact("%s %s", path, flag.Value.Type())
		need(path, flag.Annotations[cobra.BashCompOneRequiredFlag] != nil)
		if flag.Shorthand != "" {
			fact("%s short -%s", path, flag.Shorthand)
		}
		if command.PersistentFlags().Lookup(flag.Name) != nil {
			fact("%s inherited", path)
		}
	})
	for _, child := range command.Commands() {
		listCommand(child)
	}
}
