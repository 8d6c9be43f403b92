package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"
	"math"

	"github.com/cockroachdb/pebble/v2"

	"github.com/meshbridge/meshbridge/internal/textindex"
)

// A Tx is a consistent view of the store that, inside Update, also sees its own
// writes. It is for one goroutine.
//
// Reads return no errors. The first failure is kept, the read finds nothing, and
// View or Update returns that failure in place of the function's own result.
type Tx struct {
	store  *Store
	reader pebble.Reader
	head   uint64
	err    error
	recent *Record            // the last one read, which an index look-up often leads straight back to
	idle   []*pebble.Iterator // kept between look-ups, which costs less than making them

	batch      *pebble.Batch // nil in View
	held       []*Record     // the newest records, up to head, which are not in the batch yet
	added      []textindex.Doc
	removed    []textindex.Doc
	scrub      []span
	mustScrub  bool
	changedHot bool
}

// View runs read against a snapshot. Writers carry on meanwhile.
func (s *Store) View(read func(*Tx) error) error {
	if err := s.share(false); err != nil {
		return err
	}
	defer s.openMu.RUnlock()
	head := s.head.Load()
	snapshot := s.db.NewSnapshot()
	defer snapshot.Close()
	return (&Tx{store: s, reader: snapshot, head: head}).run(read)
}

func (tx *Tx) run(work func(*Tx) error) error {
	defer func() {
		for _, it := range tx.idle {
			it.Close()
		}
	}()
	if err := work(tx); tx.err == nil {
		return err
	}
	if pebble.IsCorruptionError(tx.err) {
		return fmt.Errorf("%s; %w", firstLine(tx.err), ErrDamaged)
	}
	return tx.err
}

// Fail makes the transaction end with err, unless err is nil or it has failed already.
func (tx *Tx) Fail(err error) {
	if tx.err == nil {
		tx.err = err
	}
}

// Err returns the failure that the transaction will end with, if any.
func (tx *Tx) Err() error { return tx.err }

// Head returns the position of the newest record, which is also how many there are.
func (tx *Tx) Head() uint64 { return tx.head }

// value looks a key up through a kept iterator, whose Bloom filters and
// position make that quicker than Pebble's Get.
func (tx *Tx) value(key []byte) []byte {
	it := tx.borrow()
	if it == nil {
		return nil
	}
	defer tx.giveBack(it)
	if !it.SeekPrefixGE(key) {
		return nil
	}
	value, err := it.ValueAndErr()
	tx.Fail(err)
	return append([]byte{}, value...)
}

func (tx *Tx) borrow() *pebble.Iterator {
	last := len(tx.idle) - 1
	if last < 0 {
		it, err := tx.reader.NewIter(&pebble.IterOptions{UseL6Filters: true})
		tx.Fail(err)
		return it
	}
	it := tx.idle[last]
	tx.idle = tx.idle[:last]
	if tx.batch != nil {
		it.SetOptions(&pebble.IterOptions{UseL6Filters: true}) // shows it the batch's latest writes
	}
	return it
}

func (tx *Tx) giveBack(it *pebble.Iterator) {
	tx.Fail(it.Error())
	tx.idle = append(tx.idle, it)
}

// Has reports whether the store holds a record, erased or not.
func (tx *Tx) Has(id ID) bool { return tx.value(idKey(id)) != nil }

// Get returns the record with that id, or nil.
func (tx *Tx) Get(id ID) *Record {
	seq := tx.value(idKey(id))
	if seq == nil {
		return nil
	}
	return tx.At(binary.BigEndian.Uint64(seq))
}

// At returns the record at a position, or nil.
func (tx *Tx) At(seq uint64) *Record {
	if seq <= tx.head && tx.head-seq < uint64(len(tx.held)) {
		return tx.held[len(tx.held)-1-int(tx.head-seq)]
	}
	if tx.recent == nil || tx.recent.Seq != seq {
		raw := tx.value(recordKey(seq))
		if raw == nil {
			return nil
		}
		tx.recent = tx.decode(seq, raw)
	}
	return tx.recent
}

func (tx *Tx) decode(seq uint64, raw []byte) *Record {
	r, err := decode(raw)
	if err != nil {
		tx.Fail(fmt.Errorf("position %d: %v; %w", seq, err, ErrDamaged)) //nolint:errorlint // no store holds a newer record
		return nil
	}
	r.Seq = seq
	return r
}

// Find yields the records indexed under a key's name, in order.
func (tx *Tx) Find(key Key) iter.Seq[*Record] {
	return func(yield func(*Record) bool) { tx.forwards(tx.store.indexName(key), nil, yield) }
}

// forwards yields the records of one name's index entries, from low to before high,
// if there is one. Unlike a scan it passes over the tables whose filters lack the name.
func (tx *Tx) forwards(low, high []byte, yield func(*Record) bool) {
	it := tx.borrow()
	if it == nil {
		return
	}
	defer tx.giveBack(it)
	for ok := it.SeekPrefixGE(low); ok && (high == nil || bytes.Compare(it.Key(), high) < 0); ok = it.Next() {
		if r := tx.At(trailingSeq(it.Key())); r == nil || !yield(r) {
			return
		}
	}
}

// A Place is a position among the records under one name.
type Place struct {
	Order int64
	Seq   uint64
}

// The places before and after every record.
var (
	FirstPlace = Place{Order: math.MinInt64}
	LastPlace  = Place{Order: math.MaxInt64, Seq: math.MaxUint64}
)

// Between yields the records under a key's name that lie strictly between two
// places, going from the first to the second, which may be backwards.
func (tx *Tx) Between(key Key, from, to Place) iter.Seq[*Record] {
	low, high := tx.store.indexKey(key.At(from.Order), from.Seq), tx.store.indexKey(key.At(to.Order), to.Seq)
	backwards := comparer.Compare(low, high) > 0
	if backwards {
		low, high = high, low
	}
	return func(yield func(*Record) bool) {
		if from == to {
			return
		}
		if !backwards {
			tx.forwards(append(low, 0), high, yield)
			return
		}
		for it := range tx.scan(append(low, 0), high, true) {
			if r := tx.At(trailingSeq(it.Key())); r == nil || !yield(r) {
				return
			}
		}
	}
}

// Since yields every record after a position, in order of arrival.
func (tx *Tx) Since(seq uint64) iter.Seq[*Record] {
	return func(yield func(*Record) bool) {
		if seq >= tx.head {
			return
		}
		tx.settle()
		for it := range tx.scan(recordKey(seq+1), recordKey(tx.head+1), false) {
			if r := tx.decode(trailingSeq(it.Key()), append([]byte{}, it.Value()...)); r == nil || !yield(r) {
				return
			}
		}
	}
}

func (tx *Tx) scan(low, high []byte, backwards bool) iter.Seq[*pebble.Iterator] {
	return func(yield func(*pebble.Iterator) bool) {
		it, err := tx.reader.NewIter(&pebble.IterOptions{LowerBound: low, UpperBound: high})
		if err != nil {
			tx.Fail(err)
			return
		}
		defer func() { tx.Fail(it.Close()) }()
		start, step := it.First, it.Next
		if backwards {
			start, step = it.Last, it.Prev
		}
		for ok := start(); ok && yield(it); ok = step() {
		}
	}
}

// Search yields the records that match a query, best first, with their scores.
// It does not find what this transaction has written.
func (tx *Tx) Search(query textindex.Query) iter.Seq2[*Record, float64] {
	return func(yield func(*Record, float64) bool) {
		if query.MaxSeq == 0 || query.MaxSeq > tx.head {
			query.MaxSeq = tx.head
		}
		if tx.batch != nil {
			tx.store.currentText() // a reader need not wait, since those records are not acknowledged yet
		}
		for hit := range tx.store.text.Search(query) {
			if r := tx.At(hit.Seq); r != nil && !r.Erased && !yield(r, hit.Score) {
				return
			}
		}
	}
}
