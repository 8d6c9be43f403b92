package ledger

import (
	"context"
	"iter"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/access"
	"github.com/meshbridge/meshbridge/internal/textindex"
	"github.com/meshbridge/meshbridge/store"
)

// A Tx is the record set as one caller sees it. A record that the caller may
// not see is simply absent, so nothing built on a Tx can count, rank or name one.
//
// As in store.Tx, reads return no errors: a failure ends the whole transaction.
type Tx struct {
	Caller access.Caller
	Now    time.Time

	ctx       context.Context
	ledger    *Ledger
	records   recordSet
	asOf      time.Time        // zero for the present
	peer      string           // set in a view for another node
	addressed store.ID         // the mesh that writes are for, if not the present one
	moved     *[]*store.Record // set while writes are put to the vote
	shared    *shared
}

// shared is what all views of one transaction have in common.
type shared struct {
	committed uint64 // the head when the transaction began
	mesh      *store.ID
	census    census
	erased    []uint64
	ifRefused []func(*Tx) error
}

// Self returns this agent's DID.
func (tx *Tx) Self() string { return tx.ledger.identity.DID }

// AgentName returns this agent's name within its home.
func (tx *Tx) AgentName() string { return tx.ledger.options.Name }

// Fail makes the transaction end with err, if err is not nil.
func (tx *Tx) Fail(err error) { tx.records.Fail(err) }

// Err returns the failure that the transaction will end with, if any.
func (tx *Tx) Err() error { return tx.records.Err() }

// IfRefused has write run in a batch of its own should this one fail, so that a refusal can leave a trace.
func (tx *Tx) IfRefused(write func(*Tx) error) {
	tx.shared.ifRefused = append(tx.shared.ifRefused, write)
}

// AsOf returns a view without the records made after a moment. Zero means now.
func (tx *Tx) AsOf(moment time.Time) *Tx {
	past := *tx
	past.asOf = moment
	return &past
}

// Unfiltered returns the node's own view. Nothing read through it may reach the caller.
func (tx *Tx) Unfiltered() *Tx {
	all := *tx
	all.Caller, all.peer = System, ""
	return &all
}

// Acting returns a view whose writes bear a caller's name, for the node to finish what that caller began.
func (tx *Tx) Acting(name string) *Tx {
	agent := *tx
	agent.Caller.Name = name
	return &agent
}

// ForPeer returns what another node may be told, given the most private level that it gets.
func (tx *Tx) ForPeer(did string, level store.Visibility) *Tx {
	theirs := *tx
	theirs.Caller, theirs.peer = access.Caller{Name: did, Role: access.Read, Sees: max(level, store.Trusted)}, did
	return &theirs
}

func (tx *Tx) addressing(mesh store.ID) *Tx {
	other := *tx
	other.addressed = mesh
	return &other
}

// Head returns how many records the store holds, whoever may see them.
func (tx *Tx) Head() uint64 { return tx.records.Head() }

func (tx *Tx) reads(level store.Visibility, author, caller string) bool {
	if tx.peer != "" {
		return tx.Caller.Reads(level) && (level != store.Trusted || author == tx.Self())
	}
	return tx.Caller.Reads(level) || (author == tx.Self() && caller == tx.Caller.Name)
}

func (tx *Tx) exists(r *store.Record) bool {
	return r != nil && !r.Erased && (tx.asOf.IsZero() || !r.Time.After(tx.asOf)) && !tx.hidden(r) &&
		(!Moved(r) || tx.Enactment(r).InForce())
}

func (tx *Tx) sees(r *store.Record) bool {
	return tx.exists(r) && tx.reads(r.Visibility, r.Author, r.Caller) && (tx.peer == "" || tx.Reach(r) > store.Private) && tx.withinBounds(r)
}

// Sees reports whether a record that was read some other way is in this caller's view.
func (tx *Tx) Sees(r *store.Record) bool { return tx.sees(r) }

// Wrote reports whether this caller made a record.
func (tx *Tx) Wrote(r *store.Record) bool {
	return r.Author == tx.Self() && r.Caller == tx.Caller.Name
}

// Get returns a record, or nil if it is absent, erased or hidden.
func (tx *Tx) Get(id store.ID) *store.Record {
	if r := tx.records.Get(id); tx.sees(r) {
		return r
	}
	return nil
}

// GetAll returns those of the records that Get would.
func (tx *Tx) GetAll(ids []store.ID) []*store.Record {
	var records []*store.Record
	for _, id := range ids {
		if r := tx.Get(id); r != nil {
			records = append(records, r)
		}
	}
	return records
}

// Find yields the records under a key, oldest first, retired ones included.
func (tx *Tx) Find(key store.Key) iter.Seq[*store.Record] { return tx.visible(tx.records.Find(key)) }

// Between is Find over the records strictly between two places, in either direction.
func (tx *Tx) Between(key store.Key, from, to store.Place) iter.Seq[*store.Record] {
	return tx.visible(tx.records.Between(key, from, to))
}

// At returns the record at a position in this store, or nil if it is absent, erased or hidden.
func (tx *Tx) At(seq uint64) *store.Record {
	if r := tx.records.At(seq); !tx.cancelled() && tx.sees(r) {
		return r
	}
	return nil
}

// Since yields the records after a position in this store, in order of arrival.
func (tx *Tx) Since(seq uint64) iter.Seq[*store.Record] { return tx.visible(tx.records.Since(seq)) }

// First returns the oldest record under a key, or nil.
func (tx *Tx) First(key store.Key) *store.Record {
	for r := range tx.Find(key) {
		return r
	}
	return nil
}

// PlaceOf returns a record's place under any key that is ordered by record
// time, as all are but the diary's.
func PlaceOf(r *store.Record) store.Place { return store.Place{Order: r.Time.UnixNano(), Seq: r.Seq} }

func (tx *Tx) visible(records iter.Seq[*store.Record]) iter.Seq[*store.Record] {
	return func(yield func(*store.Record) bool) {
		for r := range records {
			if tx.cancelled() || (tx.sees(r) && !yield(r)) {
				return
			}
		}
	}
}

func (tx *Tx) cancelled() bool {
	err := tx.ctx.Err()
	tx.Fail(err)
	return err != nil
}

// Search yields matching records, best first, retired ones included. The
// query's Weight, if any, is asked only about classes that the caller may see.
func (tx *Tx) Search(query textindex.Query) iter.Seq2[*store.Record, float64] {
	weight := query.Weight
	query.Weight = func(class textindex.Class) float64 {
		switch {
		case !tx.reads(store.Visibility(class.Visibility), class.Author, class.Caller):
			return 0
		case weight == nil:
			return 1
		}
		return weight(class)
	}
	if query.Now = tx.asOf; query.Now.IsZero() {
		query.Now = tx.Now
	}
	return func(yield func(*store.Record, float64) bool) {
		for r, score := range tx.records.Search(query) {
			if tx.cancelled() || (tx.sees(r) && !yield(r, score)) {
				return
			}
		}
	}
}

// LocalState is the node's unshared, unsigned state. It is not filtered by
// caller, and must not hold the text of records, which erasure could not find.
type LocalState interface {
	Local(space, name string) []byte
	SetLocal(space, name string, value []byte)
	DeleteLocal(space, name string)
	Locals(space string) iter.Seq[[]byte]
}

// State returns the node's local state.
func (tx *Tx) State() LocalState { return tx.records }

const nodeSpace = "node"

// Mesh returns the id of the mesh that this agent is in.
func (tx *Tx) Mesh() store.ID {
	if tx.shared.mesh == nil {
		tx.shared.mesh = new(store.ID)
		copy(tx.shared.mesh[:], tx.records.Local(nodeSpace, "mesh"))
	}
	return *tx.shared.mesh
}

// SetMesh names the mesh for which later records are made.
func (tx *Tx) SetMesh(id store.ID) {
	tx.records.SetLocal(nodeSpace, "mesh", id[:])
	tx.shared.mesh, tx.shared.census = &id, census{}
}
