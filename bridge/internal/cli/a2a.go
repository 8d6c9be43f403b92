package cli

import (
	"context"
	"encoding/json"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/a2a"
	"github.com/meshbridge/meshbridge/bridge/internal/config"
	"github.com/meshbridge/meshbridge/hmp"
)

// openA2A starts the A2A server. Its door closes it as the daemon leaves, which ends its streams.
func (a *app) openA2A(node *hmp.Node, settings config.Config, url string, logger *slog.Logger) (*a2a.Server, door, error) {
	server, err := a2a.NewServer(node, a2a.Options{
		Name: a.publicName(), BaseURL: url, Version: version(), Logger: logger,
		PushAllow: settings.A2A.PushAllow, KeepTasks: settings.A2A.KeepTasks, MaxMessageBytes: settings.HTTP.MaxBodyMB << 20,
	})
	return server, func(ctx context.Context) error {
		<-ctx.Done()
		server.Close()
		return nil
	}, err
}

func newA2ACommand(a *app) *cobra.Command {
	return parentCommand("a2a", "Call other A2A agents", newA2AAgentsCommand(a), newA2ASendCommand(a), newA2ATaskCommand(a), newA2ACancelCommand(a))
}

// wholeReply is the largest size that an operation allows.
const wholeReply = 4_000_000

func newA2AAgentsCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "agents [AGENT]", Short: "List the agents under a2a.agents in config.yaml, or one agent's skills", Args: takes(0, 1),
		Example: "  meshbridge a2a agents\n  meshbridge a2a agents translator",
		RunE: func(command *cobra.Command, words []string) error {
			return a.run(command.Context(), "a2a_agents", fields{"agent": strings.Join(words, ""), "max_bytes": wholeReply}, printA2AAgents)
		},
	}
}

func printA2AAgents(p printer, result gjson.Result) {
	for _, agent := range result.Get("agents").Array() {
		if problem := agent.Get("error"); problem.Exists() {
			p.line("%s: can't be used. %s", agent.Get("agent"), problem)
			continue
		}
		p.line("%s: %s (A2A %s over %s; signature: %s)", agent.Get("agent"), agent.Get("title"), agent.Get("protocol"), agent.Get("binding"), agent.Get("signature"))
		p.text("  ", agent.Get("description").Str)
		for _, skill := range agent.Get("skills").Array() {
			p.line("  - %s: %s", skill.Get("id"), skill.Get("description"))
		}
	}
}

func newA2ASendCommand(a *app) *cobra.Command {
	var data, task, thread string
	var wait *time.Duration
	command := &cobra.Command{
		Use: "send AGENT [TEXT...]", Short: "Send an agent work, and wait for the result", Args: takes(1, many),
		Example: `  meshbridge a2a send translator "Put this into French: the ridge is dry"
  meshbridge a2a send translator --task-id TASK_ID formal
  meshbridge a2a send office --data '{"operation": "mesh_status"}'`,
		RunE: func(command *cobra.Command, words []string) error {
			arguments := fields{"agent": words[0], "text": strings.Join(words[1:], " "), "task_id": task, "context_id": thread}
			if data != "" {
				if !gjson.Valid(data) || !gjson.Parse(data).IsObject() {
					return invalid(`--data: must be a JSON object, such as '{"operation": "mesh_status"}'`)
				}
				arguments["data"] = json.RawMessage(data)
			}
			return a.runA2ATask(command, "a2a_send", arguments, wait)
		},
	}
	command.Flags().StringVar(&data, "data", "", "a `JSON` object to send as a data part")
	command.Flags().StringVar(&task, "task-id", "", "the `id` of a task that needs input")
	command.Flags().StringVar(&thread, "context-id", "", "the context `id` of an earlier task to go on from")
	wait = addSpanFlag(command, "wait", 5*time.Minute, "how long to wait, up to 1h; the task goes on afterwards")
	return command
}

func newA2ATaskCommand(a *app) *cobra.Command {
	var wait *time.Duration
	command := &cobra.Command{
		Use: "task AGENT TASK_ID", Short: "Show or wait for an agent's task", Args: takes(2, 2),
		Example: "  meshbridge a2a task translator TASK_ID --wait 10m",
		RunE: func(command *cobra.Command, words []string) error {
			return a.runA2ATask(command, "a2a_task", fields{"agent": words[0], "task_id": words[1]}, wait)
		},
	}
	wait = addSpanFlag(command, "wait", 0, "how long to wait for it to end, up to 1h")
	return command
}

func newA2ACancelCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "cancel AGENT TASK_ID", Short: "Ask an agent to stop a task", Args: takes(2, 2),
		Example: "  meshbridge a2a cancel translator TASK_ID",
		RunE: func(command *cobra.Command, words []string) error {
			return a.runA2ATask(command, "a2a_cancel", fields{"agent": words[0], "task_id": words[1]}, nil)
		},
	}
}

// runA2ATask prints a remote task, and fails if that did.
func (a *app) runA2ATask(command *cobra.Command, operation string, arguments fields, wait *time.Duration) error {
	if arguments["max_bytes"] = wholeReply; wait != nil {
		if *wait < 0 || *wait > time.Hour {
			return invalid("--wait: must be from 0s to 1h")
		}
		arguments["wait_seconds"] = int(wait.Seconds())
	}
	var state string
	result, err := a.call(command.Context(), operation, arguments)
	if err == nil {
		state, err = gjson.GetBytes(result, "state").Str, a.print(result, printA2ATask)
	}
	if err == nil && (state == "failed" || state == "rejected") {
		return &hmp.Error{Kind: hmp.KindInternal, Message: "the agent's task is " + state}
	}
	return err
}

func printA2ATask(p printer, task gjson.Result) {
	if state := strings.ToUpper(task.Get("state").Str); task.Get("task_id").Exists() {
		p.line("%s: task %s, in context %s", state, task.Get("task_id"), task.Get("context_id"))
	} else {
		p.line("%s", state)
	}
	p.text("  ", task.Get("message").Str)
	p.text("  ", task.Get("text").Str)
	for _, data := range task.Get("data").Array() {
		p.line("  data: %s", data.Raw)
	}
	for _, file := range task.Get("files").Array() {
		p.line("  file: %s", file)
	}
}
