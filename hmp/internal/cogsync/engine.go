// Package cogsync keeps the record sets of two nodes equal, over the records
// that both may hold. It finds differences by comparing ranges, mends them by
// pulling packs, and then pushes new records as they are written. Absence never
// means deletion. It knows nothing of how nodes find or reach each other.
package cogsync

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"

	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/trust"
	"github.com/meshbridge/meshbridge/store"
)

// Options configure an Engine.
type Options struct {
	// Selection is the part of the mesh that this node wants. Zero means all.
	Selection Selection
	// StorageQuota is the most bytes to hold by any one other agent.
	StorageQuota int64
	// Disclosed is told of the records that leave for each peer.
	Disclosed func(peer string, records []*store.Record)
	Logger    *slog.Logger
}

// An Engine is one node's side of sync with all its peers.
type Engine struct {
	ledger  *ledger.Ledger
	options Options
	index   index
	routes  routes
	// pulling admits one pull at a time, so that several peers don't all send the same records.
	pulling chan struct{}

	mu      sync.Mutex
	arrived map[store.ID]bool // records lately pushed here
	older   map[store.ID]bool
	folders map[string]*folder
}

// NewEngine makes an engine. It costs nothing until the first peer appears.
func NewEngine(l *ledger.Ledger, options Options) *Engine {
	return &Engine{
		ledger: l, options: options, routes: routes{wake: make(chan struct{}, 1)}, pulling: make(chan struct{}, 1),
		arrived: map[store.ID]bool{}, folders: map[string]*folder{},
	}
}

func (e *Engine) view(ctx context.Context, read func(*ledger.Tx) error) error {
	return e.ledger.View(ctx, ledger.System, read)
}

// indexed calls use with the index locked and up to date. The snapshot is taken
// last, so that it holds all that the index names.
func (e *Engine) indexed(ctx context.Context, use func(*ledger.Tx) error) error {
	e.index.mu.Lock()
	defer e.index.mu.Unlock()
	changes := e.ledger.Changes()
	return e.view(ctx, func(tx *ledger.Tx) error {
		e.index.catchUp(tx, changes)
		return use(tx)
	})
}

// Selection returns the part of the mesh that this node wants.
func (e *Engine) Selection() Selection { return e.options.Selection }

// Receive checks and stores raw records from a peer. One that is invalid never
// holds up the rest, but counts against the peer.
func (e *Engine) Receive(ctx context.Context, from string, raws [][]byte) (ledger.Receipt, error) {
	return e.receive(ctx, from, raws, false)
}

func (e *Engine) receive(ctx context.Context, from string, raws [][]byte, pushed bool) (receipt ledger.Receipt, err error) {
	var unheld [][]byte
	err = e.view(ctx, func(tx *ledger.Tx) error {
		for _, raw := range raws {
			if id, err := store.PeekID(raw); err != nil || !tx.Holds(id) {
				unheld = append(unheld, raw)
			}
		}
		return nil
	})
	if err != nil {
		return receipt, err
	}
	records := verify(unheld, &receipt)
	if pushed {
		e.notePushed(records)
	}
	err = e.keep(ctx, from, records, &receipt)
	return receipt, err
}

// keep stores those of some verified records that the peer may send.
func (e *Engine) keep(ctx context.Context, from string, records []*store.Record, receipt *ledger.Receipt) error {
	if len(records) == 0 && receipt.Invalid == 0 {
		return nil
	}
	// Quotas are read from the index, so it must be up to date.
	if err := e.indexed(ctx, func(*ledger.Tx) error { return nil }); err != nil {
		return err
	}
	err := e.ledger.Update(ctx, ledger.System, func(tx *ledger.Tx) error {
		records, greedy := e.withinQuota(tx, records, receipt)
		tx.Receive(from, records, receipt)
		for _, author := range greedy {
			tx.Fail(trust.Observe(tx, author, trust.OverQuota))
		}
		if receipt.Invalid > 0 {
			tx.Fail(trust.Observe(tx, from, trust.SentInvalid))
		}
		return trust.Witness(tx, records)
	})
	if receipt.Invalid > 0 {
		e.options.Logger.Warn("a peer sent invalid records", "peer", from, "count", receipt.Invalid)
	}
	return err
}

// verify parses records on all cores, and outside the write lock.
func verify(raws [][]byte, receipt *ledger.Receipt) []*store.Record {
	parsed, faults := store.ParseAll(raws)
	var records []*store.Record
	for i, fault := range faults {
		switch {
		case errors.Is(fault, store.ErrNewer):
			receipt.Refuse(fault.Error()) // which is no fault of the peer's
		case fault != nil:
			receipt.Reject(fault)
		default:
			records = append(records, parsed[i])
		}
	}
	return records
}

// withinQuota drops the records that would take an author past the quota, and
// names those authors.
func (e *Engine) withinQuota(tx *ledger.Tx, records []*store.Record, receipt *ledger.Receipt) (kept []*store.Record, greedy []string) {
	society, added := trust.Of(tx), map[string]int64{}
	for _, r := range records {
		added[r.Author] += int64(len(r.Bytes()))
		quota := e.options.StorageQuota
		if tx.Tier(r) != ledger.ContentTier {
			quota += quota / 10 // so that a full author can still correct, erase or leave
		}
		if society.Linked(tx.Self(), r.Author) || e.index.bytesBy(r.Author)+added[r.Author] <= quota {
			kept = append(kept, r)
			continue
		}
		receipt.Refuse(r.Author + " is over its storage quota here")
		if !slices.Contains(greedy, r.Author) && tx.GrantFor(r) != nil {
			greedy = append(greedy, r.Author)
		}
	}
	return kept, greedy
}

// notePushed remembers that some records came with word of where they go next.
func (e *Engine) notePushed(records []*store.Record) {
	const remembered = 10_000
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.arrived) > remembered {
		e.older, e.arrived = e.arrived, map[store.ID]bool{}
	}
	for _, r := range records {
		e.arrived[r.ID] = true
	}
}

func (e *Engine) wasPushed(id store.ID) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.arrived[id] || e.older[id]
}
