package cogsync

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/store"
)

// mostErrands is how many parcels one push may carry.
const mostErrands = 64

type pushRequest struct {
	Pack []byte `json:"pack"`
	// Errands take the pack's records in order.
	Errands few[errand] `json:"errands,omitempty"`
}

// An errand says where some of a pack's records go next.
type errand struct {
	Count int `json:"n"`
	// To is who relies on the receiver for them.
	To roster `json:"to,omitempty"`
	// Seek is the members that nobody has reached so far.
	Seek roster `json:"seek,omitempty"`
	// Gather asks the receiver to send them to everyone.
	Gather bool `json:"gather,omitzero"`
}

func (e errand) idle() bool { return len(e.To)+len(e.Seek) == 0 && !e.Gather }

type pushReply struct {
	ledger.Receipt
	// Unreached is those of the errands' To that the receiver has no link with.
	Unreached roster `json:"unreached,omitempty"`
}

// relayed is an errand that this node has taken on.
type relayed struct {
	ids    []store.ID
	to     []*Link
	seek   roster
	gather bool
}

// deliver empties the outbox, one push at a time, so that a slow peer gets fewer and larger ones.
func (l *Link) deliver(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-l.posted:
		}
		for parcels, errands := l.nextParcels(); len(parcels) > 0; parcels, errands = l.nextParcels() {
			if err := l.pushParcels(ctx, parcels, errands); err != nil {
				return err
			}
		}
	}
}

// nextParcels returns as many as fit in a pack, each with its errand.
func (l *Link) nextParcels() (parcels []*parcel, errands []errand) {
	r, size := &l.engine.routes, 0
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range l.outbox.waiting {
		if size += p.size; len(parcels) == mostErrands || (len(parcels) > 0 && size > packTarget) {
			break
		}
		next := errand{Gather: p.gather}
		if !p.gather {
			next.Seek = p.seek
			for _, other := range p.share {
				next.To = next.To.with(other.name)
			}
		}
		parcels, errands, l.outbox.sent = append(parcels, p), append(errands, next), time.Now()
	}
	return parcels, errands
}

func (l *Link) pushParcels(ctx context.Context, parcels []*parcel, errands []errand) error {
	defer time.AfterFunc(relayPatience, l.bypass).Stop()
	var records []*store.Record
	err := l.with(ctx, func(tx *ledger.Tx) error {
		for i, p := range parcels {
			for _, place := range p.places {
				if !l.scope.holds[place] {
					continue
				}
				if r := tx.Raw().At(uint64(place) + 1); l.scope.has(r) {
					records = append(records, r)
					errands[i].Count++
				}
			}
		}
		return nil
	})
	var reply pushReply
	if err == nil && len(records) > 0 {
		reply, err = l.push(ctx, records, errands)
	}
	if err == nil {
		l.answered(parcels, errands, reply)
	}
	return err
}

// bypass stops relying on a peer that is slow to answer.
func (l *Link) bypass() {
	r := &l.engine.routes
	r.mu.Lock()
	defer r.mu.Unlock()
	if l.outbox.late() {
		for _, p := range l.outbox.waiting {
			r.recall(p, nil)
		}
	}
}

// answered takes parcels out of the outbox, and finds other ways to those that the peer won't serve.
func (l *Link) answered(parcels []*parcel, errands []errand, reply pushReply) {
	r, o, unreached := &l.engine.routes, &l.outbox, reply.Unreached.names()
	if reply.Refused > 0 {
		l.doubt()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	o.waiting, o.sent = slices.Delete(o.waiting, 0, len(parcels)), time.Time{}
	for i, p := range parcels {
		o.records, p.taken = o.records-len(p.places), time.Now()
		if reply.Refused+reply.Invalid > 0 || errands[i].Count < len(p.places) {
			r.recall(p, nil)
		} else {
			r.recall(p, unreached)
		}
	}
	o.entrusted = recent(append(o.entrusted, parcels...))
}

func (l *Link) push(ctx context.Context, records []*store.Record, errands []errand) (reply pushReply, err error) {
	request := pushRequest{Pack: Pack(records)}
	if slices.ContainsFunc(errands, func(e errand) bool { return !e.idle() }) {
		request.Errands = errands
	}
	l.engine.options.Disclosed(l.peer.DID, records)
	if err = l.peer.Call(ctx, MethodPush, request, &reply); reply.Cause != "" {
		l.changeState(func(s *State) { s.Problem = fmt.Sprintf("the peer says: %.200s", reply.Cause) })
	}
	return reply, err
}

// Send pushes records at once, whatever the scope, for the peer to pass on, as when this node has just left the mesh.
func (l *Link) Send(ctx context.Context, records ...*store.Record) error {
	_, err := l.push(ctx, records, []errand{{Count: len(records), Gather: true}})
	return err
}

// AnswerPush handles MethodPush.
func (l *Link) AnswerPush(ctx context.Context, request pushRequest) (reply pushReply, err error) {
	raws, err := Unpack(request.Pack)
	if err != nil {
		return reply, err
	}
	if reply.Receipt, err = l.engine.receive(ctx, l.peer.DID, raws, true); err != nil {
		return reply, err
	}
	var requests []relayed
	for _, e := range request.Errands[:min(len(request.Errands), mostErrands)] {
		count := min(max(e.Count, 0), len(raws))
		if reply.Stored == 0 {
			e.Seek = nil // or a record would be sought along every path that there is
		}
		if taken := l.takeOn(e, raws[:count], &reply.Unreached); len(taken.to) > 0 || taken.gather {
			requests = append(requests, taken)
		}
		raws = raws[count:]
	}
	if len(requests) > 0 {
		l.engine.routes.ask(requests)
	}
	return reply, nil
}

// takeOn works out which links an errand leads to, and adds to unreached the names that none does.
func (l *Link) takeOn(e errand, raws [][]byte, unreached *roster) (taken relayed) {
	if e.idle() {
		return taken
	}
	to, seek := e.To.names(), e.Seek.names()
	for _, other := range l.engine.routes.all() {
		if other != l && (to[other.name] || seek[other.name]) {
			taken.to = append(taken.to, other)
		}
	}
	for _, other := range taken.to {
		delete(to, other.name)
		delete(seek, other.name)
	}
	for missed := range to {
		*unreached = unreached.with(missed)
	}
	for missed := range seek {
		taken.seek = taken.seek.with(missed)
	}
	for _, raw := range raws {
		if id, err := store.PeekID(raw); err == nil {
			taken.ids = append(taken.ids, id)
		}
	}
	taken.gather = e.Gather
	return taken
}
