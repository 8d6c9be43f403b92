package ledger

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/codec"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/identity"
	"github.com/meshbridge/meshbridge/store"
)

// A Body is the JSON content of one kind of record. It may also implement
// Keyed, Summarised, Folded, Composite, Social, Watched, Movable, Permanent and Collected.
// Fields can be added to a body, but none may change its meaning: records outlive the code that wrote them.
type Body interface {
	// Check says why a record is invalid, from its bytes alone. It runs on local
	// writes and on peers' records alike.
	Check(*store.Header) error
}

// Keyed bodies name further keys to be found under. The ledger orders each by record time.
type Keyed interface{ Keys() []store.Key }

// Permanent bodies can be neither retracted nor erased, because others rely on them.
type Permanent interface{ Permanent() }

// Collected bodies answer the one record that they follow. Many members write one
// at once, so in a large mesh they travel by way of that record's author.
type Collected interface{ Collected() }

// Collector returns the agent by way of which a record travels, or "" for none.
func (tx *Tx) Collector(r *store.Record) string {
	if r == nil || len(r.Follows) != 1 {
		return ""
	}
	if kind := tx.ledger.kinds[r.Kind]; kind != nil && kind.collected() {
		if answered := tx.records.Get(r.Follows[0]); answered != nil {
			return answered.Author
		}
	}
	return ""
}

// AnyKind is a Kind of any body.
type AnyKind interface {
	Name() string
	decode(*store.Record) (Body, error)
	social() bool
	permanent() bool
	collected() bool
}

// A Kind is the name of a kind of record, typed by its body.
type Kind[B Body] string

// Name returns the kind as it stands in record headers.
func (k Kind[B]) Name() string { return string(k) }

func (k Kind[B]) social() bool    { return implements[B, Social]() }
func (k Kind[B]) permanent() bool { return implements[B, Permanent]() }
func (k Kind[B]) collected() bool { return implements[B, Collected]() }

func (k Kind[B]) has(r *store.Record) bool {
	return r.Kind == string(k) || (KindOf(r) == string(k) && r.Visibility == store.Mesh && implements[B, Movable]())
}

func implements[B Body, I any]() bool {
	_, ok := any((*B)(nil)).(I)
	return ok
}

// All is the key under which every record of the kind is found.
func (k Kind[B]) All() store.Key { return kindKey(string(k)) }

func kindKey(kind string) store.Key { return store.Key{Space: "kind", Name: kind} }

// A Statement is a record with its decoded body.
type Statement[B Body] struct {
	*store.Record
	Says B
}

// Decode reads and checks a record that comes from outside the store.
func (k Kind[B]) Decode(r *store.Record) (Statement[B], error) {
	s := Statement[B]{Record: r}
	if !k.has(r) {
		return s, fmt.Errorf("record %s is of kind %.40q, not %q", r.ID, r.Kind, string(k))
	}
	if err := codec.UnmarshalSigned(r.Body, &s.Says); err != nil {
		return s, fmt.Errorf("record %s: %w", r.ID, err)
	}
	return s, s.Says.Check(&r.Header)
}

func (k Kind[B]) decode(r *store.Record) (Body, error) {
	s, err := k.Decode(r)
	return s.Says, err
}

// Read decodes a stored record. It reports false for nil or another kind.
func (k Kind[B]) Read(r *store.Record) (Statement[B], bool) {
	if r == nil || !k.has(r) {
		return Statement[B]{}, false
	}
	s, err := k.Decode(r)
	return s, err == nil
}

// Find yields this kind's statements under a key, oldest first, retired ones included.
func (k Kind[B]) Find(tx *Tx, key store.Key) iter.Seq[Statement[B]] {
	return func(yield func(Statement[B]) bool) {
		for r := range tx.Find(key) {
			if s, ok := k.Read(r); ok && !yield(s) {
				return
			}
		}
	}
}

// Live is Find without what has been retracted or replaced.
func (k Kind[B]) Live(tx *Tx, key store.Key) iter.Seq[Statement[B]] {
	return func(yield func(Statement[B]) bool) {
		for s := range k.Find(tx, key) {
			if tx.Live(s.Record) && !yield(s) {
				return
			}
		}
	}
}

// Write signs and stores a new record that comes later than the given ones.
func (k Kind[B]) Write(tx *Tx, body B, level store.Visibility, after ...*store.Record) (Statement[B], error) {
	if err := tx.CanSign(); err != nil {
		return Statement[B]{}, err
	}
	if tx.moved != nil {
		r, err := tx.write(string(k)+movedMark, body, tx.SigningKey(), store.Mesh, after)
		*tx.moved = append(*tx.moved, r)
		return Statement[B]{Record: r, Says: body}, err
	}
	if level == store.Public && !tx.Caller.Person {
		return Statement[B]{}, fault.Ask("This would be public: anyone who asks can read it and keep a copy.",
			"this would be public, for anyone to read, so a person must agree to it; use the meshbridge command, or a narrower visibility")
	}
	if err := tx.checkBounds(body); err != nil {
		return Statement[B]{}, err
	}
	r, err := tx.write(string(k), body, tx.SigningKey(), level, after)
	return Statement[B]{Record: r, Says: body}, err
}

func (tx *Tx) write(kind string, body Body, key identity.Key, level store.Visibility, after []*store.Record) (*store.Record, error) {
	content, err := codec.Marshal(body)
	if err != nil {
		return nil, err
	}
	if len(content) > store.MaxBody {
		return nil, fault.New(fault.TooLarge, "one %s record would take %d bytes; the limit is %d", kind, len(content), store.MaxBody)
	}
	header := store.Header{Kind: kind, Author: tx.Self(), Key: key.Public(), Visibility: level, Time: tx.stamp()}
	if level != store.Public { // strangers have no need to know the mesh
		header.Mesh = cmp.Or(tx.addressed, tx.Mesh())
	}
	for _, earlier := range after {
		switch {
		case earlier.Visibility >= level && len(header.Follows) < store.MaxFollows:
			header.Follows = append(header.Follows, earlier.ID)
		case earlier.Author == tx.Self() && !header.Time.After(earlier.Time):
			// Naming a more private record would disclose it, so time must do the ordering.
			header.Time = earlier.Time.Add(time.Nanosecond)
		}
	}
	r, err := store.Seal(header, tx.Caller.Name, content, key.Sign)
	if err != nil {
		return nil, err
	}
	return r, tx.put(r)
}

// stamp returns the time for a new record. Stamps rise strictly, so that one
// agent's records keep their order, unless the clock has been set well back.
func (tx *Tx) stamp() time.Time {
	l := tx.ledger
	if ahead := l.lastStamp.Sub(tx.Now); ahead >= 0 && ahead < time.Minute {
		l.lastStamp = l.lastStamp.Add(time.Nanosecond)
	} else {
		l.lastStamp = tx.Now
	}
	return l.lastStamp
}

// Records strips statements of their bodies.
func Records[B Body](statements []Statement[B]) []*store.Record {
	records := make([]*store.Record, len(statements))
	for i, s := range statements {
		records[i] = s.Record
	}
	return records
}

// IDs lists records' ids.
func IDs(records []*store.Record) []store.ID {
	list := make([]store.ID, len(records))
	for i, r := range records {
		list[i] = r.ID
	}
	return slices.Clip(list)
}
