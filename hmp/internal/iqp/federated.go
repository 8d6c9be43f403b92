package iqp

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/ndp"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/hmp/internal/trust"
	"github.com/meshbridge/meshbridge/store"
)

const (
	defaultDeadline = 3 * time.Second
	// mostAsked bounds a query's fan-out; the rest count as silent.
	mostAsked = 16
	// mostSilentNamed keeps the list of a large mesh's absentees short.
	mostSilentNamed = 10
)

// A canvass says who was asked a mesh query.
type canvass struct {
	Answered int      `json:"answered" jsonschema_description:"Peers whose answers are merged in."`
	Cached   int      `json:"cached" jsonschema_description:"How many of those answers were still good from before."`
	InSync   int      `json:"in_sync" jsonschema_description:"Peers not asked, since this node holds all that they could tell it."`
	Silent   []string `json:"silent" jsonschema_description:"Peers that were offline, late or refused; the first ten."`
}

// A hearing is one mesh query's answers.
type hearing struct {
	mu sync.Mutex
	canvass
	claims map[string][]remoteClaim // by peer
}

func (f *Federation) query(call *op.Call, in queryInput) (result queryResult, err error) {
	var heard *hearing
	// A caller below the mesh level may not learn who the peers are, let alone borrow this node's standing with them.
	if in.Scope == "mesh" && call.Caller.Reads(store.Mesh) {
		if heard, err = f.canvass(call, in); err != nil {
			return result, err
		}
	}
	err = call.View(func(tx *ledger.Tx) (err error) {
		result, err = query(tx, in, heard)
		return err
	})
	if heard != nil {
		result.Peers, result.Partial = &heard.canvass, result.Partial || len(heard.Silent) > 0
	}
	return result, err
}

func (f *Federation) canvass(call *op.Call, in queryInput) (*hearing, error) {
	h, peers := &hearing{claims: map[string][]remoteClaim{}}, f.mesh.Peers()
	var q question
	var dids []string
	err := call.View(func(tx *ledger.Tx) error {
		s, err := newSieve(tx, in.filters, in.Project)
		q = question{
			Query: in.Query, Limit: cmp.Or(in.Limit, defaultLimit), Project: s.scope.String(), Kind: in.Kind, Tag: s.Tag, Author: s.Author,
			From: in.From.Start(), To: in.To.End(), AsOf: in.AsOf.End(),
		}
		dids = slices.Sorted(maps.Keys(peers))
		for _, did := range trust.Of(tx).Members() {
			if _, online := peers[did]; !online && trust.Of(tx).Restriction(did, tx.Now) == trust.Clear {
				h.Silent = append(h.Silent, did)
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(call.Context, cmp.Or(time.Duration(in.TimeoutMS)*time.Millisecond, defaultDeadline))
	defer cancel()
	var askers sync.WaitGroup
	var asked atomic.Int32
	for _, did := range dids {
		askers.Go(func() {
			switch {
			case f.addsNothing(ctx, peers[did]):
				h.note(func() { h.InSync++ })
			case asked.Add(1) > mostAsked:
				h.note(func() { h.Silent = append(h.Silent, did) })
			default:
				h.hear(ctx, f, peers[did], q)
			}
		})
	}
	askers.Wait()
	slices.Sort(h.Silent)
	h.Silent = h.Silent[:min(len(h.Silent), mostSilentNamed)]
	return h, nil
}

// addsNothing is true of a peer whose digest equals this node's now, unless this node holds only a selection.
func (f *Federation) addsNothing(ctx context.Context, p ndp.Peer) bool {
	if p.Link() == nil || !f.mesh.Selection().IsZero() {
		return false
	}
	state, err := p.Link().Check(ctx)
	return err == nil && state.InSync
}

func (h *hearing) note(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
}

func (h *hearing) hear(ctx context.Context, f *Federation, p ndp.Peer, q question) {
	claims, fromCache, err := f.ask(ctx, p, q)
	h.note(func() {
		if err != nil {
			h.Silent = append(h.Silent, p.DID())
			return
		}
		h.claims[p.DID()] = claims
		if h.Answered++; fromCache {
			h.Cached++
		}
	})
}

// merge adds the peers' findings to the local ones. What this node holds it
// judges for itself, and trust is always its own.
func (h *hearing) merge(s sieve, best []ranked, n int) []ranked {
	ceiling := 0.0
	for _, r := range best {
		ceiling = max(ceiling, r.score)
	}
	for _, did := range slices.Sorted(maps.Keys(h.claims)) {
		for _, remote := range h.claims[did] {
			claim, ok := s.tx.Hearsay(remote.Record)
			if remote.disputed {
				claim.Standing = ledger.Disputed
			}
			same := func(r ranked) bool { return r.ID == claim.ID || (r.Same != "" && r.Same == claim.Same) }
			if !ok || claim.Trust < s.MinTrust || !s.scope.Covers(claim.Project) || slices.ContainsFunc(best, same) {
				continue
			}
			// Scores come from different corpora and can't be checked, so none counts for much more than the best local one.
			score := max(remote.score, 0)
			if ceiling > 0 {
				score = min(score, 2*ceiling)
			}
			best = append(best, ranked{Claim: claim, score: score * (1 + claim.Trust) / 2, via: did})
		}
	}
	slices.SortStableFunc(best, func(a, b ranked) int { return cmp.Compare(b.score, a.score) })
	return best[:min(len(best), n)]
}
