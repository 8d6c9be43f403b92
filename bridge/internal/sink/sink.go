// Package sink sends the node's events out, to webhooks and brokers: in order,
// at least once, and from a cursor that outlasts a restart.
package sink

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/bridge/internal/outside"
	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

// Webhook is the kind of sink that is not a broker.
const Webhook = "webhook"

// A Sink is one entry of the config. docs/sinks.md describes each field.
type Sink struct {
	Name, Description string
	// Agent confines it to one agent of the home.
	Agent string
	// Sees is the most private level that it gets.
	Sees hmp.Visibility
	// FromStart sends a new sink all that has ever happened.
	FromStart bool
	Filter    Filter

	Kind string
	outside.Endpoint
	Secret    outside.Text
	Topic     string
	JetStream bool
}

// A Filter is that of events_read.
type Filter struct {
	Kinds   []string `json:"kinds,omitempty"`
	Changes []string `json:"changes,omitempty"`
	Project string   `json:"project,omitempty"`
	Tag     string   `json:"tag,omitempty"`
	Concept string   `json:"concept,omitempty"`
	Author  string   `json:"author,omitempty"`
}

// Options configure a Set. All are required.
type Options struct {
	// Home is where relative paths start.
	Home, Version string
	Logger        *slog.Logger
}

// A Set is an agent's sinks at work.
type Set []*pump

// Open fixes each new sink's place in the stream, so that it gets whatever is written from now on.
func Open(ctx context.Context, node *hmp.Node, sinks []Sink, options Options) (set Set, err error) {
	for _, s := range sinks {
		p := &pump{Sink: s, node: node, version: options.Version, secrets: &outside.Secrets{Home: options.Home}}
		if p.journal, err = outside.OpenJournal(ctx, node, "sink", s.Name, options.Logger); err != nil {
			return nil, err
		}
		if p.cursor = p.journal.Progress().Cursor; p.cursor == "" {
			if err := p.begin(ctx); err != nil {
				return nil, err
			}
		}
		set = append(set, p)
	}
	return set, nil
}

// Serve delivers until ctx ends. Each sink goes at its own pace, and none holds up a writer.
func (set Set) Serve(ctx context.Context) {
	var running sync.WaitGroup
	for _, p := range set {
		running.Go(func() { p.run(ctx) })
	}
	running.Wait()
}

// List describes the sinks.
func (set Set) List(ctx context.Context) (statuses []wiring.AutomationStatus, err error) {
	for _, p := range set {
		status, err := p.journal.Describe(ctx, wiring.AutomationStatus{Name: p.Name, Description: p.Description, Kind: p.Kind, When: "on each event", Level: p.Sees})
		if err != nil {
			return nil, err
		}
		statuses = append(statuses, status)
	}
	return statuses, nil
}

// A pump moves events to one sink.
type pump struct {
	Sink
	node    *hmp.Node
	version string
	secrets *outside.Secrets
	journal *outside.Journal

	// cursor is ahead of the journal's only by events that the sink does not get.
	cursor string
	outlet outlet // nil until there is something to send, and after a failure
}

// An event is its JSON, with the cursor that identifies it.
type event struct {
	cursor string
	body   []byte
}

func (p *pump) begin(ctx context.Context) (err error) {
	if p.cursor = "start"; !p.FromStart {
		if _, p.cursor, err = p.read(ctx, "now", 0); err != nil {
			return err
		}
	}
	p.journal.Update(ctx, func(progress *outside.Progress) { progress.Cursor = p.cursor })
	return nil
}

func (p *pump) read(ctx context.Context, cursor string, waitSeconds int) (events []event, next string, err error) {
	const pageBytes = 1 << 20
	arguments, err := json.Marshal(struct {
		Filter
		Cursor   string `json:"cursor"`
		Wait     int    `json:"wait_seconds"`
		MaxBytes int    `json:"max_bytes"`
	}{p.Filter, cursor, waitSeconds, pageBytes})
	if err != nil {
		return nil, "", err
	}
	page, err := p.node.Call(ctx, hmp.Request{
		Operation: "events_read", Arguments: arguments, Caller: hmp.Caller{Name: "sink:" + p.Name, Role: hmp.RoleRead, Sees: p.Sees},
	})
	for _, each := range gjson.GetBytes(page, "events").Array() {
		events = append(events, event{each.Get("cursor").Str, []byte(each.Raw)})
	}
	return events, gjson.GetBytes(page, "next_cursor").Str, err
}

func (p *pump) run(ctx context.Context) {
	defer p.hangUp()
	var backoff outside.Backoff
	for ctx.Err() == nil {
		before := p.cursor
		err := p.step(ctx)
		if p.cursor != before {
			backoff = outside.Backoff{}
		}
		if err != nil {
			p.hangUp()
			backoff.Wait(ctx)
		}
	}
}

// step delivers one page. What fails is not held but read again, so text that is erased meanwhile is never sent.
func (p *pump) step(ctx context.Context) error {
	const longestWait = 300
	ctx = p.journal.Quoting(ctx)
	events, next, err := p.read(ctx, p.cursor, longestWait)
	sent := 0
	switch {
	case err != nil && hmp.AsError(err).Field == "cursor":
		p.cursor, err = "start", outside.Fail("its place is not in this store, so it is sent every event again")
	case err != nil:
		err = outside.Because("the events could not be read", err)
	case len(events) == 0:
		p.cursor = next
		return nil
	default:
		sent, err = p.deliver(ctx, events)
	}
	if sent > 0 {
		p.cursor = events[sent-1].cursor
	}
	p.journal.Update(ctx, func(progress *outside.Progress) {
		if progress.Cursor = p.cursor; sent > 0 {
			progress.Ran(nil)
		}
		if err != nil && ctx.Err() == nil {
			progress.Ran(p.secrets.Explain(err))
		}
	})
	return cmp.Or(err, ctx.Err())
}

func (p *pump) deliver(ctx context.Context, events []event) (sent int, err error) {
	if p.outlet != nil && p.outlet.lost() {
		p.hangUp()
	}
	if p.outlet == nil {
		if p.outlet, err = p.connect(ctx); err != nil {
			return 0, err
		}
	}
	return p.outlet.send(ctx, events)
}

func (p *pump) hangUp() {
	if p.outlet != nil {
		p.outlet.Close()
		p.outlet = nil
	}
}
