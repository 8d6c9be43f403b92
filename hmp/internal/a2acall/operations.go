// Package a2acall holds the operations that call other people's A2A agents. The
// protocol itself is behind wiring.A2AClient.
package a2acall

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/meshbridge/meshbridge/hmp/internal/access"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/hmp/internal/reply"
	"github.com/meshbridge/meshbridge/internal/wiring"
	"github.com/meshbridge/meshbridge/store"
)

const (
	defaultWait  = 30 * time.Second
	cardPatience = 10 * time.Second
)

// Operations returns the rows of the catalogue that call A2A agents. client may be nil.
func Operations(client wiring.A2AClient) []op.Operation {
	return []op.Operation{
		op.Direct(op.Spec{
			Name: "a2a_agents", Title: "List A2A agents", Toolset: op.Agents, ReadOnly: true, Idempotent: true, OpenWorld: true,
			Description: "List the configured A2A agents as their cards describe them. Name one to see its skills.",
		}, with(client, agents)),
		op.Direct(op.Spec{
			Name: "a2a_send", Title: "Send work to an A2A agent", Toolset: op.Agents, OpenWorld: true,
			Description: "Send text or data to a configured A2A agent and wait for its result. What you send leaves this mesh.",
		}, with(client, send)),
		op.Direct(op.Spec{
			Name: "a2a_task", Title: "Read an A2A agent's task", Toolset: op.Agents, Role: access.Write, ReadOnly: true, Idempotent: true, OpenWorld: true,
			Description: "Read or wait for a task that a2a_send left unfinished.",
		}, with(client, follow)),
		op.Direct(op.Spec{
			Name: "a2a_cancel", Title: "Cancel an A2A agent's task", Toolset: op.Agents, Destructive: true, Idempotent: true, OpenWorld: true,
			Description: "Ask an A2A agent to stop a task.",
		}, with(client, cancel)),
	}
}

// with keeps out callers that see only what is public, since a call uses the owner's credentials.
func with[In, Out any](client wiring.A2AClient, handle func(wiring.A2AClient, *op.Call, In) (Out, error)) func(*op.Call, In) (Out, error) {
	return func(call *op.Call, in In) (none Out, _ error) {
		if !call.Caller.Reads(store.Mesh) {
			return none, fault.New(fault.Forbidden, "calling A2A agents needs a caller that sees the mesh level")
		}
		if client == nil {
			return none, fault.New(fault.Unavailable, "no A2A agent is configured; add one under a2a.agents in config.yaml")
		}
		return handle(client, call, in)
	}
}

type agentsInput struct {
	Agent string `json:"agent,omitempty"`
	reply.Size
}

type agentResult struct {
	Agent string `json:"agent"`
	Error string `json:"error,omitempty" jsonschema_description:"Why its card could not be used."`
	wiring.A2ACard
}

type agentsResult struct {
	Agents []agentResult `json:"agents"`
	reply.More
}

func agents(client wiring.A2AClient, call *op.Call, in agentsInput) (result agentsResult, _ error) {
	ctx, stop := context.WithTimeout(call.Context, cardPatience)
	defer stop()
	names := client.Agents()
	if in.Agent != "" {
		names = []string{in.Agent}
	}
	cards, failures := make([]wiring.A2ACard, len(names)), make([]error, len(names))
	var asking sync.WaitGroup
	for i, name := range names {
		asking.Go(func() { cards[i], failures[i] = client.Card(ctx, name) })
	}
	asking.Wait()
	if in.Agent != "" && failures[0] != nil {
		return result, failures[0]
	}
	budget := in.Budget()
	for i, card := range cards {
		found := agentResult{Agent: names[i], A2ACard: card}
		found.Title, found.Description, found.Skills = budget.ClipTo(card.Title, 200), budget.Clip(card.Description), nil
		if failures[i] != nil {
			found.Error = budget.Clip(failures[i].Error())
		}
		if !budget.Offer(found) {
			break
		}
		for _, skill := range card.Skills {
			if in.Agent != "" && budget.Offer(skill) {
				found.Skills = append(found.Skills, skill)
			}
		}
		result.Agents = append(result.Agents, found)
	}
	result.More = budget.More("")
	return result, nil
}

type sendInput struct {
	Agent       string         `json:"agent" jsonschema_description:"A name from a2a_agents."`
	Text        string         `json:"text,omitempty"`
	Data        map[string]any `json:"data,omitempty"`
	TaskID      string         `json:"task_id,omitempty" jsonschema_description:"To answer a task that needs input."`
	ContextID   string         `json:"context_id,omitempty" jsonschema_description:"To go on from an earlier task."`
	WaitSeconds *int           `json:"wait_seconds,omitempty" jsonschema:"minimum=0,maximum=3600" jsonschema_description:"Default 30. After that the task is returned unfinished."`
	reply.Size
}

type taskResult struct {
	Agent string `json:"agent"`
	wiring.A2ATask
	reply.More
}

func send(client wiring.A2AClient, call *op.Call, in sendInput) (taskResult, error) {
	if strings.TrimSpace(in.Text) == "" && in.Data == nil {
		return taskResult{}, fault.Field("text", "is empty; give text, data or both")
	}
	wait := defaultWait
	if in.WaitSeconds != nil {
		wait = time.Duration(*in.WaitSeconds) * time.Second
	}
	message := wiring.A2AMessage{Text: in.Text, Data: in.Data, TaskID: in.TaskID, ContextID: in.ContextID}
	// A key that is used again for other words must not fetch the first answer.
	message.ID = messageID(call.OutsideKey(""), fmt.Sprintf("%#v", message))
	task, err := client.Send(call.Context, in.Agent, message, wait, reporter(call))
	return present(in.Agent, task, in.Size), err
}

// messageID lets an agent know a message that is sent again, and tells it nothing else.
func messageID(sender, key string) string {
	return uuid.NewHash(sha256.New(), uuid.Nil, fmt.Appendf(nil, "%q %q", sender, key), 8).String()
}

type taskInput struct {
	Agent  string `json:"agent"`
	TaskID string `json:"task_id" jsonschema:"minLength=1"`
	reply.Size
}

type followInput struct {
	taskInput
	WaitSeconds int `json:"wait_seconds,omitempty" jsonschema:"minimum=0,maximum=3600" jsonschema_description:"How long to wait for it to end or need input."`
}

func follow(client wiring.A2AClient, call *op.Call, in followInput) (taskResult, error) {
	task, err := client.Follow(call.Context, in.Agent, in.TaskID, time.Duration(in.WaitSeconds)*time.Second, reporter(call))
	return present(in.Agent, task, in.Size), err
}

func cancel(client wiring.A2AClient, call *op.Call, in taskInput) (taskResult, error) {
	task, err := client.Cancel(call.Context, in.Agent, in.TaskID)
	return present(in.Agent, task, in.Size), err
}

// reporter passes a running task's changes on as progress.
func reporter(call *op.Call) func(wiring.A2ATask) {
	changes := 0
	return func(task wiring.A2ATask) {
		if changes++; task.Running() {
			call.Report(op.Progress{Done: changes, Message: strings.TrimSuffix(fmt.Sprintf("%s: %.200s", task.State, task.Message), ": ")})
		}
	}
}

func present(agent string, task wiring.A2ATask, size reply.Size) taskResult {
	budget, result := size.Budget(), taskResult{Agent: agent, A2ATask: task}
	result.Message, result.Text = budget.Clip(task.Message), budget.ClipTo(task.Text, size.Bytes()/2)
	result.Files, result.Data = reply.Prefix(budget, task.Files), nil
	budget.Spend(result)
	for _, data := range task.Data {
		if budget.Offer(data) {
			result.Data = append(result.Data, data)
		}
	}
	result.More = budget.More("")
	return result
}
