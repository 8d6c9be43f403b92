package a2a

import (
	"context"
	"crypto"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

// A Remote is an agent that a node may call. Only URL is required.
type Remote struct {
	// URL is the agent's address, below which its card is, or the card's own if it ends in ".json".
	URL string
	// AlsoAt lists other places, as host:port, to which the card may send calls.
	AlsoAt []string
	// Token is sent as a bearer token, or in the header that the card names for an API key.
	Token string
	// Binding is JSONRPC, HTTP+JSON or GRPC. Empty means the card's first of its newest version.
	Binding string
	// DID or Key, if set, is who must have signed the card.
	DID string
	Key crypto.PublicKey
}

// NewConnector lets a node call the named agents, with a2a_send or by delegating a task
// to "a2a:NAME". It goes in hmp.Options.Connectors, and contacts none until it is called.
func NewConnector(remotes map[string]Remote) hmp.Connector {
	return wiring.Ports{A2A: newClient(remotes)}
}

func newClient(remotes map[string]Remote) client {
	c := client{}
	for name, remote := range remotes {
		c[name] = newAgent(name, remote)
	}
	return c
}

type client map[string]*agent

func (c client) Agents() []string { return slices.Sorted(maps.Keys(c)) }

func (c client) Card(ctx context.Context, name string) (card wiring.A2ACard, err error) {
	err = c.use(ctx, name, func(found *discovery, _ link) error {
		card = found.card
		return nil
	})
	return card, err
}

func (c client) Send(ctx context.Context, name string, message wiring.A2AMessage, wait time.Duration, seen func(wiring.A2ATask)) (wiring.A2ATask, error) {
	sent := &a2a.Message{ID: message.ID, Role: a2a.MessageRoleUser, TaskID: a2a.TaskID(message.TaskID), ContextID: message.ContextID}
	if message.Text != "" {
		sent.Parts = append(sent.Parts, a2a.NewTextPart(message.Text))
	}
	if message.Data != nil {
		sent.Parts = append(sent.Parts, a2a.NewDataPart(message.Data))
	}
	unanswered := false
	task, err := c.pursue(ctx, name, wait, seen, func(ctx context.Context, p *pursuit) error {
		defer func() { unanswered = errors.Is(context.Cause(ctx), errNoAnswer) }()
		return p.send(ctx, sent)
	})
	if err != nil && unanswered && message.TaskID != "" {
		// The work may have outlasted the wait. A task that still asks may never have got the answer.
		if now, failure := c.Follow(ctx, name, message.TaskID, 0, seen); failure == nil && !strings.HasSuffix(now.State, "-required") {
			return now, nil
		}
	}
	return task, err
}

func (c client) Follow(ctx context.Context, name, taskID string, wait time.Duration, seen func(wiring.A2ATask)) (wiring.A2ATask, error) {
	return c.pursue(ctx, name, wait, seen, func(ctx context.Context, p *pursuit) error { return p.get(ctx, a2a.TaskID(taskID)) })
}

func (c client) Cancel(ctx context.Context, name, taskID string) (wiring.A2ATask, error) {
	return c.pursue(ctx, name, 0, func(wiring.A2ATask) {}, func(ctx context.Context, p *pursuit) error {
		return p.take(p.link.CancelTask(ctx, &a2a.CancelTaskRequest{ID: a2a.TaskID(taskID)}))
	})
}

func (c client) pursue(ctx context.Context, name string, wait time.Duration, seen func(wiring.A2ATask), begin func(context.Context, *pursuit) error) (task wiring.A2ATask, err error) {
	err = c.use(ctx, name, func(found *discovery, link link) (err error) {
		p := &pursuit{link: link, seen: seen, wait: wait, patience: c[name].patience}
		if found.card.Streaming {
			p.streams = link.(streamer)
		}
		task, err = p.run(ctx, begin)
		return err
	})
	return task, err
}

// use runs work over a link to an agent.
func (c client) use(ctx context.Context, name string, work func(*discovery, link) error) (err error) {
	a := c[name]
	if a == nil {
		return &hmp.Error{Kind: hmp.KindNotFound, Field: "agent", Message: fmt.Sprintf(
			"agent: no A2A agent is called %.80q; a2a.agents in config.yaml names %s", name, strings.Join(c.Agents(), ", "))}
	}
	defer func() {
		// The library trusts a reply to have no nulls in it.
		if recover() != nil {
			err = a2a.ErrInvalidAgentResponse
		}
		if err != nil {
			a.found.Store(nil) // it may have moved
			err = a.explain(err)
		}
	}()
	found, err := a.discover(ctx)
	if err != nil {
		return err
	}
	link, err := a.connect(ctx, found)
	if err != nil {
		return err
	}
	defer func() { _ = link.Destroy() }() // the answer is in by then
	return work(found, link)
}

var errUntrusted = errors.New("its card is refused")

// explain gives a failure its kind. The agent's own words are quoted.
func (a *agent) explain(err error) *hmp.Error {
	failure := &hmp.Error{Kind: hmp.KindUnavailable, Message: fmt.Sprintf("A2A agent %s: %.600s", a.name, err)}
	if _, said := errors.AsType[*a2a.Error](err); said {
		failure.Message = fmt.Sprintf("A2A agent %s answered %.600q", a.name, err.Error())
	}
	is := func(kinds ...error) bool {
		return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
	}
	switch {
	case is(a2a.ErrUnauthenticated, a2a.ErrUnauthorized):
		failure.Kind, failure.Message = hmp.KindForbidden, fmt.Sprintf("A2A agent %s refused this node's credentials; check a2a.agents.%[1]s.token in config.yaml", a.name)
	case is(errUntrusted):
		failure.Kind = hmp.KindForbidden
	case is(a2a.ErrTaskNotFound):
		failure.Kind, failure.Field = hmp.KindNotFound, "task_id"
	case is(a2a.ErrInvalidParams, a2a.ErrUnsupportedContentType):
		failure.Kind = hmp.KindInvalid
	case is(a2a.ErrTaskNotCancelable, a2a.ErrUnsupportedOperation):
		failure.Kind = hmp.KindConflict
	}
	return failure
}
