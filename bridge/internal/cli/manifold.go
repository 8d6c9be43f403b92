package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

func newManifoldCommand(a *app) *cobra.Command {
	var capability string
	agents := newHubListCommand(a, "agents", "List the agents that the hubs know", fields{"capability": &capability}, func(p printer, agent gjson.Result) {
		p.line("%s@%s\t%s", agent.Get("name"), agent.Get("hub"), abridged(agent.Get("capabilities")))
	})
	agents.Flags().StringVar(&capability, "capability", "", "only those with this `capability`")
	return parentCommand("manifold", "Reach agents through Manifold hubs",
		newManifoldStatusCommand(a), newManifoldAddressCommand(a), agents,
		newHubListCommand(a, "capabilities", "List what the hubs' agents can do", fields{}, func(p printer, offer gjson.Result) {
			p.line("%s\t%s", offer.Get("capability"), abridged(offer.Get("agents")))
		}),
		newHubListCommand(a, "peers", "List the hubs that ours are federated with", fields{}, func(p printer, peer gjson.Result) {
			p.line("%s\t%s\t%d agents\tlinked to %s", peer.Get("hub"), peer.Get("address"), peer.Get("agents").Int(), peer.Get("of"))
		}),
		newManifoldSendCommand(a), newEscalateCommand(a))
}

// abridged joins the first few of a list.
func abridged(list gjson.Result) string {
	const most = 6
	var words []string
	items := list.Array()
	for _, item := range items[:min(len(items), most)] {
		words = append(words, item.String())
	}
	if len(items) > most {
		words = append(words, fmt.Sprintf("and %d more", len(items)-most))
	}
	return strings.Join(words, ", ")
}

func newManifoldStatusCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "Show this agent's name and address, and each hub's link", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.run(command.Context(), "manifold_status", nil, func(p printer, status gjson.Result) {
				p.line("Agent %s signs as %s, and counts the votes of %d validators.", status.Get("name"), status.Get("address"), status.Get("validators.#").Int())
				for _, hub := range status.Get("hubs").Array() {
					switch {
					case hub.Get("connected").Bool():
						p.line("  %s: connected to %s", hub.Get("label"), hub.Get("name"))
					case hub.Get("problem").Exists():
						p.line("  %s: not connected: %s", hub.Get("label"), hub.Get("problem"))
					default:
						p.line("  %s: connecting", hub.Get("label"))
					}
				}
				if status.Get("hubs.#").Int() == 0 {
					p.line("It has no hub. Name one with: meshbridge serve --manifold ws://127.0.0.1:8768")
				}
			})
		},
	}
}

func newManifoldAddressCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "address", Short: "Print the Ethereum address that signs this agent's tasks and results", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.run(command.Context(), "manifold_status", nil, func(p printer, status gjson.Result) { p.line("%s", status.Get("address")) })
		},
	}
}

func newHubListCommand(a *app, subject, short string, arguments fields, row func(printer, gjson.Result)) *cobra.Command {
	command := &cobra.Command{
		Use: subject, Short: short, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.run(command.Context(), "manifold_"+subject, arguments, func(p printer, result gjson.Result) {
				p.table(func(p printer) {
					for _, item := range result.Get(subject).Array() {
						row(p, item)
					}
				})
				if result.Get("count").Int() == 0 {
					p.line("There are none.")
				}
				for _, problem := range result.Get("problems").Array() {
					a.note("%s", problem)
				}
			})
		},
	}
	arguments["hub"], arguments["max_bytes"] = command.Flags().String("hub", "", "only the hub with this `label` or name"), largestReply
	return command
}

// largestReply is the most that max_bytes may be.
const largestReply = 4_000_000

// jsonObject checks an argument before it is embedded in a call.
func jsonObject(name, text string) (json.RawMessage, error) {
	if !json.Valid([]byte(text)) || !gjson.Parse(text).IsObject() {
		return nil, invalid(`%s must be a JSON object in quotes, such as '{"value": 5}'`, name)
	}
	return json.RawMessage(text), nil
}

func newManifoldSendCommand(a *app) *cobra.Command {
	var timeout *time.Duration
	arguments := fields{"max_bytes": largestReply}
	command := &cobra.Command{
		Use: "send TARGET COMMAND [ARGS]", Short: "Send a signed task to an agent, and print its output", Args: takes(2, 3),
		Example: `  meshbridge manifold send memory@lab iqp_query '{"query": "fire risk"}'
  meshbridge manifold send any status --capability aegis-vote`,
		RunE: func(command *cobra.Command, words []string) (err error) {
			arguments["target"], arguments["command"], arguments["timeout_ms"] = words[0], words[1], timeout.Milliseconds()
			if len(words) > 2 {
				if arguments["args"], err = jsonObject("ARGS", words[2]); err != nil {
					return err
				}
			}
			result, err := a.call(command.Context(), "manifold_send", arguments)
			if err != nil {
				return err
			}
			return a.printTaskResult(result)
		},
	}
	flags := command.Flags()
	arguments["hub"] = flags.String("hub", "", "go through the hub with this `label` or name")
	arguments["capability"] = flags.String("capability", "", "with the target \"any\", pick an agent that has this `capability`")
	arguments["signer"] = flags.String("signer", "", "take only an answer that is signed by this `address`")
	arguments["attempts"] = flags.Int("attempts", 4, "how many `times` to send it, at most")
	timeout = addSpanFlag(command, "timeout", 30*time.Second, "how long to wait for each attempt")
	return command
}

func (a *app) printTaskResult(encoded json.RawMessage) (err error) {
	result := gjson.ParseBytes(encoded)
	succeeded := result.Get("status").Str == "success"
	switch output := result.Get("output"); {
	case a.json:
		err = writeJSON(a.stdout, encoded)
	case succeeded && output.Exists():
		err = writeJSON(a.stdout, []byte(output.Raw))
	case succeeded:
		printer{a.stdout}.text("", result.Get("text").Str)
	}
	if !succeeded {
		return fmt.Errorf("%s: %s: %s", result.Get("target"), result.Get("status"), result.Get("error"))
	}
	if signer := result.Get("signer").Str; signer != "" && !a.json {
		a.note("Signed by %s.", signer)
	} else if !a.json {
		a.note("The answer is not signed: anyone on the hub could have given it.")
	}
	return err
}

func newEscalateCommand(a *app) *cobra.Command {
	var timeout *time.Duration
	var threshold int
	arguments := fields{}
	command := &cobra.Command{
		Use: "escalate TITLE SUBJECT --capability NAME", Short: "Ask validators whether to block something, and record the outcome", Args: takes(2, 2),
		Example: `  meshbridge manifold escalate "Large transfer" '{"value_eth": 900}' --capability aegis-vote`,
		RunE: func(command *cobra.Command, words []string) (err error) {
			if arguments["subject"], err = jsonObject("SUBJECT", words[1]); err != nil {
				return err
			}
			if arguments["title"], arguments["timeout_ms"] = words[0], timeout.Milliseconds(); command.Flag("threshold").Changed {
				arguments["threshold"] = threshold
			}
			return a.run(command.Context(), "escalation_raise", arguments, printEscalation)
		},
	}
	flags := command.Flags()
	arguments["capability"] = flags.String("capability", "", "the `capability` that the validators advertise")
	arguments["hub"] = flags.String("hub", "", "only the hub with this `label` or name")
	arguments["visibility"] = flags.String("visibility", "", "the `level` of the record (default mesh)")
	flags.IntVar(&threshold, "threshold", 0, "how many `votes` block it (default over half of the listed validators)")
	timeout = addSpanFlag(command, "timeout", 5*time.Second, "how long to wait for votes")
	cobra.CheckErr(command.MarkFlagRequired("capability"))
	offer(command, "visibility", levels...)
	return command
}

func printEscalation(p printer, result gjson.Result) {
	p.line("Outcome: %s. It takes %d of %d validators to block.", result.Get("outcome"), result.Get("threshold").Int(), result.Get("validators").Int())
	p.table(func(p printer) {
		for _, vote := range result.Get("votes").Array() {
			p.line("  %s\t%s\tby %s\t%s", vote.Get("vote"), vote.Get("agent"), vote.Get("via"), vote.Get("reason"))
		}
	})
	for _, why := range result.Get("uncounted").Array() {
		p.line("  no vote from %s", why)
	}
	p.line("Recorded as %s, for %s.", result.Get("id"), result.Get("audience"))
}
