package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
)

func newRetractCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "retract ID|CONCEPT", Short: "Withdraw a statement or a whole concept, keeping its history", Args: takes(1, 1),
		SuggestFor: []string{"forget", "delete", "remove", "rm"},
		Long:       "Withdraw a fact, relation, diary entry or whole concept, keeping its history.\n\"show\", \"search\" and \"diary show\" give the ids.",
		Example:    `  meshbridge retract FACT_ID --reason "no longer true"`,
		RunE: a.byIDOrName(func(command *cobra.Command, id string) error {
			return a.run(command.Context(), "record_retract", fields{"id": id}.withFlags(command, "reason"), func(p printer, result gjson.Result) {
				p.line("Retracted %s.", counted(result.Get("retracted").Int(), "record"))
				if disputed := result.Get("disputed").Int(); disputed > 0 {
					p.line("Disputed %s of other authors; readers will see your objection.", counted(disputed, "record"))
				}
				printRemaining(p, result)
			})
		}),
	}
	command.Flags().String("reason", "", "`text` for the history that says why")
	addLookupFlag(command)
	return command
}

func newEraseCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "erase ID|CONCEPT", Short: "Destroy a statement or a whole concept for good, history included", Args: takes(1, 1),
		SuggestFor: []string{"forget", "delete", "remove", "rm"},
		Long:       "Destroy a fact, relation, diary entry or whole concept for good, history and disk included.\nIt shows what would go, and asks first.",
		Example:    "  meshbridge erase FACT_ID\n  meshbridge erase FACT_ID --yes",
		RunE: a.byIDOrName(func(command *cobra.Command, id string) error {
			arguments := fields{"id": id}
			if !isSet(command, "yes") {
				if err := a.askBefore(command.Context(), "record_erase", arguments); err != nil {
					return err
				}
			}
			return a.run(command.Context(), "record_erase", arguments, func(p printer, result gjson.Result) {
				p.line("Erased %s.", counted(result.Get("erased").Int(), "record"))
				printRemaining(p, result)
			})
		}),
	}
	addYesFlag(command)
	addLookupFlag(command)
	return command
}

func addLookupFlag(command *cobra.Command) {
	command.Flags().String("project", "", "the `project` in which to look for a name")
}

// byIDOrName runs a command on its argument, and if nothing has that id, on the concept of that name.
func (a *app) byIDOrName(run func(command *cobra.Command, id string) error) func(*cobra.Command, []string) error {
	notFound := func(err error) bool { return err != nil && hmp.AsError(err).Kind == hmp.KindNotFound }
	return func(command *cobra.Command, words []string) error {
		unknown := run(command, words[0])
		if !notFound(unknown) {
			return unknown
		}
		concept, err := a.call(command.Context(), "concept_history", fields{"concept": words[0]}.withFlags(command, "project"))
		if notFound(err) {
			return unknown
		} else if err != nil {
			return err
		}
		return run(command, gjson.GetBytes(concept, "id").Str)
	}
}

func printRemaining(p printer, result gjson.Result) {
	if remaining := result.Get("remaining").Int(); remaining > 0 {
		p.line("Left %s of other authors alone.", counted(remaining, "record"))
	}
}

// askBefore returns nil if the user agrees to an operation that needs a person.
// Calling it as no person changes nothing, and brings back what it would do.
func (a *app) askBefore(ctx context.Context, operation string, arguments fields) error {
	service, err := a.service()
	if err != nil {
		return err
	}
	request := hmp.Request{Operation: operation, Caller: hmp.Owner()}
	request.Caller.Person = false
	if request.Arguments, err = json.Marshal(arguments); err != nil {
		return err
	}
	_, err = service.Call(ctx, request)
	question, asks := errors.AsType[*hmp.Error](err)
	if !asks || question.Kind != hmp.KindNeedsPerson {
		return err
	}
	fmt.Fprintln(a.stderr, safeLines(question.Effect))
	return a.ask()
}

func addYesFlag(command *cobra.Command) { command.Flags().BoolP("yes", "y", false, "do not ask") }

func isSet(command *cobra.Command, flag string) bool {
	return command.Flag(flag).Value.String() == "true"
}

// confirm shows what is about to happen, and returns nil if the user agrees or gave --yes.
func (a *app) confirm(command *cobra.Command, describe func(printer)) error {
	if isSet(command, "yes") {
		return nil
	}
	describe(printer{a.stderr})
	return a.ask()
}

func (a *app) ask() error {
	fmt.Fprint(a.stderr, "Go ahead? [y/N] ")
	answer, err := bufio.NewReader(a.stdin).ReadString('\n')
	if err != nil {
		fmt.Fprintln(a.stderr)
	}
	if !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
		return &hmp.Error{Kind: hmp.KindNeedsPerson, Message: "nothing was changed; answer y, or pass --yes"}
	}
	return nil
}
