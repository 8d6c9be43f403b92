package ledger

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/meshbridge/meshbridge/store"
)

// Social bodies say who is who: keys, members, ratings. There are few of them,
// and every other record is judged by them, so they are kept in memory.
type Social interface{ Social() }

// socialKey lists them in order of arrival.
var socialKey = store.Key{Space: "social"}

// A Society is what the social records add up to, for one agent. It never changes once made.
type Society interface {
	// Keys says which keys speak for whom.
	Keys() KeyBook
	// Trust is how far this agent trusts another, from 0 to 1.
	Trust(did string, now time.Time) float64
	// MayRetire reports whether a retirement takes effect on an author's statements.
	MayRetire(retirement *store.Record, author string) bool
	// MayErase reports whether a tombstone takes effect on an author's records.
	MayErase(tombstone *store.Record, author string) bool
	// Honours is false for a record that a revocation, or its author's expulsion, left out.
	Honours(*store.Record) bool
	// Blocks reports whether this agent's user wants to see nothing by an author.
	Blocks(did string) bool
	// Accepts reports whether a record may come to this agent from a peer.
	Accepts(r *store.Record, from string) bool
	Member(did string) bool
	// Members lists the members other than this agent.
	Members() []string
	// Confides reports whether this agent's trusted records go to another.
	Confides(did string) bool
	// Devices counts the links between devices, each of which lets more tombstones take effect.
	Devices() int
}

// A NewSociety function makes a Society. The records have valid signatures, but
// their keys may never have been granted.
type NewSociety func(self string, mesh store.ID, records []Statement[Body]) Society

// A census is a society with the records that it was made from.
type census struct {
	mesh    store.ID
	records []Statement[Body]
	society Society
}

func (c census) lastSeq() uint64 {
	if len(c.records) == 0 {
		return 0
	}
	return c.records[len(c.records)-1].Seq
}

// societyCache holds a census of committed records only.
type societyCache struct {
	mu sync.Mutex
	census
	// through is a head up to which no social record is missing from it.
	through uint64
	// newest is the highest position at which a social record has been put, even by a batch that failed.
	newest atomic.Uint64
}

// Society returns the society as this transaction knows it.
func (tx *Tx) Society() Society { return tx.census().society }

func (tx *Tx) census() census {
	if tx.shared.census.society != nil {
		return tx.shared.census
	}
	cache := &tx.ledger.societies
	cache.mu.Lock()
	defer cache.mu.Unlock()
	c := cache.census
	if c.society != nil && cache.through > 0 && cache.newest.Load() <= cache.through && c.mesh == tx.Mesh() {
		tx.shared.census = c
		return c
	}
	if own := tx.shared.census; len(own.records) > len(c.records) {
		c = own // what this transaction has added need not be decoded again
	}
	known := len(c.records)
	for r := range tx.records.Between(socialKey, store.Place{Seq: c.lastSeq()}, store.LastPlace) {
		if len(c.records) == known {
			c.records = slices.Clip(c.records) // others share the cached array
		}
		c.records = append(c.records, Statement[Body]{Record: r, Says: tx.body(r)})
	}
	if c.society == nil || len(c.records) > known || c.mesh != tx.Mesh() {
		c.mesh = tx.Mesh()
		c.society = tx.ledger.options.NewSociety(tx.Self(), c.mesh, c.records)
		if c.lastSeq() <= tx.shared.committed {
			cache.census = c
		}
	}
	if tx.Head() == tx.shared.committed && c.lastSeq() == cache.lastSeq() && tx.records.Err() == nil {
		cache.through = tx.Head()
	}
	tx.shared.census = c
	return c
}

// put stores a record, and has the society made again if it bears on that.
func (tx *Tx) put(r *store.Record) error {
	if kind := tx.ledger.kinds[KindOf(r)]; kind != nil && kind.social() {
		tx.shared.census.society = nil
		newest := &tx.ledger.societies.newest
		newest.Store(max(newest.Load(), tx.Head()+1))
	}
	tx.ledger.mentions.note(r)
	return tx.records.Put(r)
}

// hidden reports whether a record is kept out of every view.
// Blocking spares what others rely on, such as ballots.
func (tx *Tx) hidden(r *store.Record) bool {
	if r.Author == tx.Self() {
		return tx.Keys().Voids(r)
	}
	society := tx.Society()
	if society.Blocks(r.Author) && !tx.Permanent(r) {
		return true
	}
	return !society.Honours(r)
}

// Permanent reports whether a record's kind can be neither retracted nor erased.
func (tx *Tx) Permanent(r *store.Record) bool {
	kind := tx.ledger.kinds[KindOf(r)]
	return kind != nil && kind.permanent()
}

// Reach is a record's level as it counts today. What was shared with an
// earlier mesh reaches nobody in this one, so it is as good as private.
func (tx *Tx) Reach(r *store.Record) store.Visibility { return ReachIn(tx.Mesh(), r) }

// ReachIn is Reach in a given mesh.
func ReachIn(mesh store.ID, r *store.Record) store.Visibility {
	if r.Visibility != store.Public && r.Mesh != mesh {
		return store.Private
	}
	return r.Visibility
}
