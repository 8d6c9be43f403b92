package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/testhub"
	"github.com/meshbridge/meshbridge/internal/wiring"
	"github.com/meshbridge/meshbridge/manifold"
)

// beat is how often the kept mesh's other agents do something.
const beat = 5 * time.Second

// Keep sets up a forest's three agents in a temporary home, and keeps them busy
// while show runs. show gets the ranger, whose votes and consents wait for a person.
func Keep(ctx context.Context, version string, show func(ranger hmp.Service) error) (err error) {
	s := &stage{ctx: ctx, out: io.Discard, version: version}
	defer func() { err = errors.Join(err, s.strike()) }()
	f, err := s.plantForest()
	if ctx.Err() != nil {
		return nil // an interruption is how it ends
	}
	if err != nil {
		return fmt.Errorf("the demo could not start: %w", err)
	}
	s.inBackground(f.stayBusy)
	return show(f.ranger.node)
}

// A forest is the kept mesh. After a call has failed, it makes no more.
type forest struct {
	*stage
	ranger, scout, dispatch *actor
	err                     error
}

func (s *stage) plantForest() (f *forest, err error) {
	if s.dir, err = os.MkdirTemp("", "meshbridge-demo"); err != nil {
		return nil, err
	}
	s.afterwards(func() error { return os.RemoveAll(s.dir) })
	weather, err := s.weatherAutomation()
	if err != nil {
		return nil, err
	}
	if s.hub, err = testhub.Start(); err != nil {
		return nil, err
	}
	s.afterwards(s.hub.Close)
	onHub, err := manifold.New(manifold.Options{Name: "ranger", Hubs: []manifold.Hub{{URL: s.hub.WebSocketURL(), Role: hmp.RoleRead, Sees: hmp.Public}}})
	if err != nil {
		return nil, err
	}
	f = &forest{stage: s}
	f.ranger = f.open(hmp.Options{Name: "ranger", Voting: hmp.Voting{Mode: "ask", Seat: true}, Connectors: []hmp.Connector{wiring.Ports{Automations: weather}, onHub.Connector()}})
	f.scout = f.open(hmp.Options{Name: "scout", Voting: hmp.Voting{Mode: "rules", Seat: true}})
	f.dispatch = f.open(hmp.Options{Name: "dispatch", Voting: hmp.Voting{Mode: "rules", Seat: true}})
	for _, a := range []*actor{f.ranger, f.scout, f.dispatch} {
		f.until(a, "consensus_roll", fields{}, want{"seated": "3"})
	}
	for _, fill := range []func(){f.knowledge, f.dispute, f.work, f.votes, f.decisions, f.consent} {
		fill()
	}
	if f.err != nil {
		return nil, f.err
	}
	if err := weather.Attach(s.ctx, f.ranger.node); err != nil {
		return nil, err
	}
	s.inBackground(func(ctx context.Context) error { weather.Serve(ctx); return nil })
	s.inBackground(func(ctx context.Context) error { return onHub.Run(ctx, f.ranger.node) })
	return f, nil
}

func (f *forest) open(options hmp.Options) *actor {
	a := &actor{name: options.Name}
	options.Home, options.Network = filepath.Join(f.dir, "forest"), &hmp.Network{}
	if f.err == nil {
		if a.node, f.err = hmp.Open(options); f.err == nil {
			f.afterwards(a.node.Close)
		}
	}
	return a
}

// modelDoor calls a node as a host's model does: locally, and with no person behind it.
func (s *stage) modelDoor(a *actor) door {
	return s.doorFor(a, hmp.Caller{Name: "assistant", Role: hmp.RoleVote, Sees: hmp.Private, Local: true})
}

// do calls as an agent's model, and returns the result's id.
func (f *forest) do(a *actor, operation string, arguments fields) string {
	return f.get(a, operation, arguments).Get("id").Str
}

func (f *forest) get(a *actor, operation string, arguments fields) (result gjson.Result) {
	if f.err == nil {
		result, f.err = f.modelDoor(a).call(operation, arguments, nil)
	}
	return result
}

func (f *forest) until(a *actor, operation string, arguments fields, wanted want) {
	if f.err == nil {
		ctx, cancel := context.WithTimeout(f.ctx, patience)
		defer cancel()
		_, f.err = (&stage{ctx: ctx}).await(f.modelDoor(a), operation, arguments, wanted)
	}
}

// stayBusy has the scout patrol, and dispatch back whatever the person proposes.
// The person may erase or expel anything meanwhile, so a refusal is no fault.
func (f *forest) stayBusy(ctx context.Context) error {
	scout, dispatch := f.modelDoor(f.scout), f.modelDoor(f.dispatch)
	for round, ticks := 0, time.Tick(beat); ; round++ {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
		stop := patrol[round%len(patrol)]
		_, _ = scout.send("diary_write", fields{
			"content": stop.report, "entry_type": "event", "linked_concepts": []string{stop.place}, "thread": "patrol", "visibility": "mesh",
		})
		inbox, _ := dispatch.call("inbox", fields{"kind": "ballot"}, nil)
		for _, item := range inbox.Get("items").Array() {
			if item.Get("from").Str == f.ranger.node.DID() {
				_, _ = dispatch.send("consensus_vote", fields{"proposal_id": item.Get("id").Str, "vote": "yes", "reason": "The ranger has the last word."})
			}
		}
	}
}
