package cogsync

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/consensus"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/internal/sleep"
	"github.com/meshbridge/meshbridge/store"
)

// maxPushed is the most new records worth pushing. The peer pulls a longer backlog at its own pace.
const maxPushed = 2048

// crowd is how many neighbours make it worth sparing messages. Every seat sending
// its ballot to every other would cost the square of that, so ballots then go by
// way of the proposer. If it fails to pass them on, the next heartbeat does.
const crowd = 5

type pushRequest struct {
	Pack []byte `json:"pack"`
	// Covered is who else is being sent these, so that in a well-connected mesh nobody passes them on.
	Covered coverage `json:"covered"`
}

// offer pushes the new records that the peer can't be expected to get otherwise.
// It reports whether the two may still differ.
func (l *Link) offer(ctx context.Context) (unsure bool, err error) {
	var pack filling
	var covered *coverage
	neighbours, toPassOn := l.peer.Neighbours(), false
	crowded := len(neighbours) >= crowd
	err = l.with(ctx, func(tx *ledger.Tx) error {
		x, basis := &l.engine.index, offerBasis{l.scope.society, l.scope.erasures}
		from, backlog := l.pushed, l.pushed < 0 || len(x.items)-l.pushed > maxPushed
		unsure = backlog || basis.society != l.lastOffer.society || (l.scope.selective() && from < len(x.items))
		l.pushed, l.lastOffer = len(x.items), basis
		for place := from; !backlog && place < len(x.items); place++ {
			if !l.scope.holds[place] {
				continue
			}
			it := &x.items[place]
			heard := l.engine.coverageOf(it.id)
			switch {
			case heard != nil && slices.Contains(*heard, shortName(l.peer.DID)):
			case heard == nil && x.classes[it.class].Author != tx.Self():
				// It was pulled, so the peer may well have it. In a crowd, asking everyone would set off more pulls.
				unsure = unsure || !crowded || !slices.Contains(neighbours, x.classes[it.class].Author)
			default:
				r := tx.Raw().At(uint64(place) + 1)
				if !l.scope.has(r) {
					continue
				}
				if via := consensus.Collector(tx, r); crowded && heard == nil && slices.Contains(neighbours, via) {
					if via != l.peer.DID {
						continue
					}
					toPassOn = true
				}
				if !pack.add(r) {
					unsure, backlog = true, true
				}
				covered = cmp.Or(covered, heard)
			}
		}
		return nil
	})
	if err != nil || len(pack.records) == 0 {
		return unsure, err
	}
	if toPassOn {
		covered, neighbours = nil, nil
	}
	receipt, err := l.push(ctx, pack.records, covered, neighbours)
	isProposal := func(r *store.Record) bool { return r.Kind == consensus.Proposals.Name() }
	if crowded && err == nil && (covered != nil || slices.ContainsFunc(pack.records, isProposal)) {
		// While records are being passed on, or ballots are due, a short rest lets the next push take several.
		sleep.For(ctx, min(time.Duration(len(neighbours))*6*time.Millisecond, 150*time.Millisecond))
	}
	return unsure || receipt.Refused > 0, err
}

func (l *Link) push(ctx context.Context, records []*store.Record, heard *coverage, alsoSent []string) (receipt ledger.Receipt, err error) {
	request := pushRequest{Pack: Pack(records)}
	if heard != nil {
		request.Covered = slices.Clone(*heard)
	}
	for _, did := range alsoSent {
		request.Covered = append(request.Covered, shortName(did))
	}
	slices.Sort(request.Covered)
	request.Covered = slices.Compact(request.Covered)
	l.engine.options.Disclosed(l.peer.DID, records)
	if err = l.peer.Call(ctx, MethodPush, request, &receipt); receipt.Cause != "" {
		l.changeState(func(s *State) { s.Problem = fmt.Sprintf("the peer says: %.200s", receipt.Cause) })
	}
	return receipt, err
}

// Send pushes records at once, whatever the scope, as when this node has just left the mesh.
func (l *Link) Send(ctx context.Context, records ...*store.Record) error {
	_, err := l.push(ctx, records, nil, l.peer.Neighbours())
	return err
}

// AnswerPush handles MethodPush.
func (l *Link) AnswerPush(ctx context.Context, request pushRequest) (ledger.Receipt, error) {
	const mostCovered = 1024
	raws, err := Unpack(request.Pack)
	if err != nil {
		return ledger.Receipt{}, err
	}
	covered := append(slices.Clone(request.Covered[:min(len(request.Covered), mostCovered)]), shortName(l.peer.DID))
	return l.engine.receive(ctx, l.peer.DID, raws, &covered)
}
