package cli

import (
	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

func newAskCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "ask QUESTION...", Short: "Have the Core answer from the memory, with citations", Args: takes(1, many),
		Example: "  meshbridge ask when do our login tokens expire",
		RunE: func(command *cobra.Command, words []string) error {
			return a.read(command, "core_ask", question(command, words).withFlags(command, "limit"), printCoreAnswer)
		},
	}
	command.Flags().IntP("limit", "n", 10, "show the model at most this `many` statements")
	command.Flags().Bool("mesh", false, "also ask the peers that are online")
	command.Flags().String("project", "", "only this `project` and what has none (default: all)")
	return command
}

func printCoreAnswer(p page, answer gjson.Result) {
	if answer.Get("shown").Int() == 0 {
		p.line("%s", answer.Get("note"))
		return
	}
	p.text("> ", answer.Get("answer").Str)
	for _, citation := range p.section("Sources", answer.Get("citations")) {
		p.text("  ["+citation.Get("source").Raw+"] ", citation.Get("quote").Str)
		p.line("      %s by %s, trust %s, %s\n      id %s", citation.Get("kind"), p.agent(citation.Get("author")), citation.Get("trust"), citation.Get("standing"), citation.Get("id"))
	}
	p.line("\nWritten by the model %s, from %s.", answer.Get("model"), counted(answer.Get("shown").Int(), "statement"))
	if unverified := answer.Get("unverified").Int(); unverified > 0 {
		p.line("Take care: %s did not match what it was shown.", counted(unverified, "citation"))
	} else if !answer.Get("grounded").Bool() {
		p.line("Take care: it cites nothing.")
	}
}

func printCoreStatus(p printer, core gjson.Result) {
	for _, endpoint := range core.Get("endpoints").Array() {
		state := "up"
		if !endpoint.Get("up").Bool() {
			state = joinPresent(": ", "down", endpoint.Get("problem").Str)
		}
		p.line("Core     %s, which sees %s, is %s", endpoint.Get("model"), core.Get("sees"), state)
	}
}
