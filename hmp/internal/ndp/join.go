package ndp

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/meshbridge/meshbridge/hmp/internal/consensus"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/hmp/internal/privacy"
	"github.com/meshbridge/meshbridge/hmp/internal/trust"
	"github.com/meshbridge/meshbridge/store"
)

type joinInput struct {
	Code   string   `json:"code" jsonschema:"minLength=1,maxLength=4096"`
	Trust  *float64 `json:"trust,omitempty" jsonschema:"minimum=0,maximum=1" jsonschema_description:"Your rating of the inviter; default 0.7, or 1 for a device."`
	Share  bool     `json:"share,omitempty" jsonschema_description:"Also share what this agent published in its earlier mesh."`
	DryRun bool     `json:"dry_run,omitempty" jsonschema_description:"Only say whose mesh it is. The code stays unused."`
}

type joinResult struct {
	Joined      bool     `json:"joined"`
	Mesh        store.ID `json:"mesh"`
	Inviter     string   `json:"inviter"`
	InviterName string   `json:"inviter_name" jsonschema_description:"What it calls itself, which proves nothing."`
	Members     int      `json:"members" jsonschema_description:"Before this one."`
	Device      bool     `json:"device" jsonschema_description:"The two share everything, private records too."`
	Leaves      int      `json:"leaves" jsonschema_description:"How many members of its present mesh the home parts from."`
	Shared      int      `json:"shared" jsonschema_description:"How many earlier statements were shared."`
	InSync      bool     `json:"in_sync" jsonschema_description:"If false, the first sync goes on in the background."`
}

func (m *Mesh) join(call *op.Call, in joinInput) (result joinResult, err error) {
	c, err := parseCode(in.Code)
	if err != nil {
		return result, err
	}
	if c.device && !call.Caller.Reads(store.Private) {
		return result, fault.At(fault.Forbidden, "code", "a device sees private records, which this caller does not")
	}
	s, err := m.callInviter(call.Context, c)
	if err != nil {
		return result, err
	}
	defer s.end(errHungUp)
	request := joinRequest{Secret: c.secret}
	var o offer
	if err := s.call(call.Context, methodPreview, request, &o); err != nil {
		return result, fault.At(fault.Conflict, "code", "the inviter was reached, but %v", err)
	}
	if o.Device != c.device || o.FirstRoll.Check(nil) != nil {
		return result, fault.Field("code", "does not match what the inviter offers; ask for a new one")
	}
	result = joinResult{Mesh: o.FirstRoll.ID(), Inviter: s.did, InviterName: fmt.Sprintf("%.64s", o.Name), Members: o.Members, Device: c.device}
	if err := m.view(func(tx *ledger.Tx) error { request.Departures = result.foresee(tx); return nil }); err != nil || in.DryRun {
		return result, err
	}
	if err := m.enter(call.Context, s, request, o.FirstRoll, trustFor(in.Trust, c.device), c); err != nil {
		return result, err
	}
	result.Joined = true
	if in.Share {
		err = call.Update(func(tx *ledger.Tx) (err error) {
			result.Shared, err = privacy.CarryOver(tx)
			return err
		})
	}
	result.InSync = m.awaitSync(call.Context, s.did)
	return result, err
}

// foresee counts whom the home would leave, and returns this agent's departures from the mesh that it would join.
func (r *joinResult) foresee(tx *ledger.Tx) (departures []store.ID) {
	if society := trust.Of(tx); r.Mesh != tx.Mesh() {
		r.Leaves = len(slices.DeleteFunc(society.Members(), func(did string) bool { return society.SameHome(tx.Self(), did) }))
	}
	for departure := range tx.Find(trust.Departures.All()) {
		if departure.Author == tx.Self() && departure.Mesh == r.Mesh {
			departures = append(departures, departure.ID)
		}
	}
	return departures
}

// callInviter listens no more widely than before: a call needs no open port, and may come to nothing.
func (m *Mesh) callInviter(ctx context.Context, c code) (*session, error) {
	via, err := m.openUp(func(*exposure) error { return nil })
	if err != nil {
		return nil, err
	}
	if c.node.ID == via.host.ID() {
		return nil, fault.Field("code", "is this agent's own; use it on the other machine")
	}
	if err := via.connect(ctx, c.node); err != nil {
		return nil, fault.New(fault.Conflict, "the inviter is %v. Check that it is running, and that no firewall is in the way; invite --host names another address", err)
	}
	s, err := m.open(ctx, via, c.node.ID, true)
	if err != nil {
		return nil, fault.New(fault.Conflict, "the inviter was reached, but %v", err)
	}
	return s, nil
}

// enter uses up the code and moves the home. If it is cut short, the same code works again for this agent.
func (m *Mesh) enter(ctx context.Context, s *session, request joinRequest, first consensus.Roll, rating float64, c code) error {
	var admitted offer
	if err := s.call(ctx, methodJoin, request, &admitted); err != nil {
		return fault.At(fault.Conflict, "code", "the inviter was reached, but %v", err)
	}
	m.tending.Lock()
	defer m.tending.Unlock()
	if _, err := m.moveHome(charter{FirstRoll: first, Credentials: admitted.Credentials}); err != nil {
		return err
	}
	// Again, for a home that was in this mesh already and so did not move.
	if err := m.takeCredentials(m.ledger.DID(), admitted.Credentials); err != nil {
		return err
	}
	m.dialSoon(s.remote)
	if err := m.update(func(tx *ledger.Tx) error { return acquaint(tx, s.did, rating, c.device) }); err != nil {
		return err
	}
	e, err := m.loadExposure()
	if err != nil {
		return err
	}
	e.Open = e.Open || slices.ContainsFunc(c.node.Addrs, func(address multiaddr.Multiaddr) bool { return !manet.IsIPLoopback(address) })
	return m.expose(e)
}

// awaitSync gives a small mesh time to arrive, so that the next command sees it.
func (m *Mesh) awaitSync(ctx context.Context, did string) bool {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	for ctx.Err() == nil {
		if s := m.sessionWith(did); s != nil {
			if state, err := s.link().Check(ctx); err == nil && state.InSync {
				return true
			}
		}
		time.Sleep(20 * time.Millisecond)
	}
	return false
}

type leaveResult struct {
	Left store.ID `json:"left"`
	Mesh store.ID `json:"mesh" jsonschema_description:"The home's new mesh."`
	Told int      `json:"told" jsonschema_description:"How many members were online to hear of it. If none was, they see this agent as offline until it is expelled."`
}

func (m *Mesh) leave(_ *op.Call, _ struct{}) (result leaveResult, err error) {
	m.tending.Lock()
	defer m.tending.Unlock()
	if society := m.society(); society.Member(m.ledger.DID()) && !society.Outsiders() {
		return result, fault.New(fault.Conflict, "this mesh has no members beyond this home, so there is nobody to leave")
	}
	if _, result.Left, err = m.readCharter(); err != nil {
		return result, err
	}
	first := consensus.FirstRoll(m.ledger.DID())
	result.Mesh = first.ID()
	if result.Told, err = m.moveHome(charter{FirstRoll: first}); err != nil || m.currentStation() == nil {
		return result, err
	}
	return result, m.expose(exposure{Port: m.currentStation().exposure.Port})
}
