package store

import (
	"context"
	"encoding/binary"
	"fmt"
	"hash/maphash"

	"github.com/cockroachdb/pebble/v2"

	"github.com/meshbridge/meshbridge/internal/textindex"
)

// mostNamed bounds the problems that a Report lists.
const mostNamed = 50

// A Report says what Verify looked at and found.
type Report struct {
	Records      int `json:"records"`
	IndexEntries int `json:"index_entries"`
	Documents    int `json:"documents" jsonschema_description:"Records in the text index."`
	// Awaited counts records that a repair set aside, and that no peer has sent again.
	Awaited  int      `json:"awaited" jsonschema_description:"Records that a repair set aside, and that no peer has sent again."`
	Faults   int      `json:"faults"`
	Problems []string `json:"problems" jsonschema_description:"The first of the faults."`
}

func (r *Report) fault(format string, args ...any) {
	if r.Faults++; len(r.Problems) < mostNamed {
		r.Problems = append(r.Problems, fmt.Sprintf(format, args...))
	}
}

// An audit compares what the records call for with what the indexes hold.
type audit struct {
	Report
	ctx  context.Context
	tx   *Tx
	seed maphash.Seed
	// entries sums the hashes of each position's index keys: those called for, less those found.
	entries []uint64
	sound   []bool
	text    *textindex.Index
}

// Verify checks every record's signature and body, every index entry and the
// text index, in one snapshot. Damage is reported, and is not an error.
func (s *Store) Verify(ctx context.Context) (Report, error) {
	if err := s.share(false); err != nil {
		return Report{}, err
	}
	defer s.openMu.RUnlock()
	s.writeMu.Lock()
	head, snapshot, indexed := s.head.Load(), s.db.NewSnapshot(), s.currentText().Fingerprints()
	s.writeMu.Unlock()
	defer snapshot.Close()

	a := &audit{
		ctx: ctx, tx: &Tx{store: s, reader: snapshot, head: head}, seed: maphash.MakeSeed(),
		entries: make([]uint64, head+1), sound: make([]bool, head+1), text: textindex.New(),
	}
	whole := a.part("records", a.records)
	whole = a.part("ids", func() error { return a.index(idPrefix) }) && whole
	whole = a.part("index", func() error { return a.index(indexPrefix) }) && whole
	a.part("local state", func() error { return each(ctx, snapshot, localPrefix, func(_, _ []byte) error { return nil }) })
	if whole { // or else all that follows the unreadable part would be named
		a.part("records", func() error { a.compare(indexed); return nil })
	}
	return a.Report, ctx.Err()
}

func (a *audit) part(name string, check func() error) (readable bool) {
	a.tx.err, a.tx.idle = nil, nil
	err := a.tx.run(func(*Tx) error { return check() })
	if err != nil {
		a.fault("the %s can't be read in full: %.300v", name, err)
	}
	return err == nil
}

func (a *audit) hash(key []byte, seq uint64) uint64 {
	return maphash.Bytes(a.seed, key) * (2*seq + 1)
}

func (a *audit) records() error {
	next := uint64(1)
	return eachChecked(a.ctx, a.tx.reader, func(seq uint64, r *Record, err error) error {
		if seq != next {
			a.fault("the records at positions %d to %d are missing", next, seq-1)
		}
		if next = seq + 1; err != nil {
			a.fault("position %d: %v", seq, err)
			return nil
		}
		if !r.isGap() {
			a.Records++
		} else if len(r.Follows) == 0 || !a.tx.Has(r.Follows[0]) {
			a.Awaited++
		}
		if a.sound[seq] = true; !a.cameBack(r) {
			a.entries[seq] = a.hash(idKey(r.ID), seq)
		}
		derived, _ := a.tx.store.derive(r) // one that is refused has no entries
		distinct := map[Key]bool{}
		for _, key := range derived.Keys {
			if !distinct[key] {
				distinct[key] = true
				a.entries[seq] += a.hash(a.tx.store.indexKey(key, seq), seq)
			}
		}
		if derived.Text != nil {
			a.text.Add(*derived.Text)
			a.Documents++
		}
		return nil
	})
}

// cameBack reports whether an erased record is held again at a later position, to which its id then leads.
func (a *audit) cameBack(r *Record) bool {
	if !r.Erased {
		return false
	}
	again := a.tx.Get(r.ID)
	return again != nil && again.ID == r.ID && again.Seq > r.Seq
}

func (a *audit) index(prefix byte) error {
	return each(a.ctx, a.tx.reader, prefix, func(key, value []byte) error {
		place := key
		if prefix == idPrefix {
			place = value
		}
		a.IndexEntries++
		if len(place) < 8 || trailingSeq(place) == 0 || trailingSeq(place) > a.tx.head {
			a.fault("index entry %x leads to no record", key)
			return nil
		}
		a.entries[trailingSeq(place)] -= a.hash(key, trailingSeq(place))
		return nil
	})
}

func (a *audit) compare(indexed map[uint64]uint64) {
	wanted := a.text.Fingerprints()
	for seq := uint64(1); seq <= a.tx.head; seq++ {
		if a.sound[seq] && a.entries[seq] != 0 {
			a.fault("record %s: its index entries are missing or wrong", a.tx.At(seq).ID)
		}
		if a.sound[seq] && wanted[seq] != indexed[seq] {
			a.fault("record %s: the text index does not match it", a.tx.At(seq).ID)
		}
	}
}

// each visits the entries under a prefix. Their bytes last only for the visit.
func each(ctx context.Context, reader pebble.Reader, prefix byte, visit func(key, value []byte) error) error {
	it, err := reader.NewIter(prefixBounds(prefix))
	if err != nil {
		return err
	}
	defer it.Close()
	for ok := it.First(); ok && ctx.Err() == nil; ok = it.Next() {
		value, err := it.ValueAndErr()
		if err == nil {
			err = visit(it.Key(), value)
		}
		if err != nil {
			return err
		}
	}
	if err := it.Error(); err != nil {
		return err
	}
	return ctx.Err()
}

// eachChecked visits the records in order, each with what is wrong with it. It checks them on every core.
func eachChecked(ctx context.Context, reader pebble.Reader, visit func(seq uint64, r *Record, fault error) error) error {
	var seqs []uint64
	var raws [][]byte
	var size int
	drain := func() error {
		records, faults := ParseAll(raws)
		defer func() { seqs, raws, size = nil, nil, 0 }()
		for i, r := range records {
			if r == nil {
				if gap, err := decode(raws[i]); err == nil && gap.isGap() {
					r, faults[i] = gap, nil
				}
			}
			if r != nil {
				r.Seq = seqs[i]
			}
			if err := visit(seqs[i], r, faults[i]); err != nil {
				return err
			}
		}
		return nil
	}
	err := each(ctx, reader, recordPrefix, func(key, raw []byte) error {
		if len(key) != len(recordKey(0)) {
			return fmt.Errorf("%x is not a record's key", key)
		}
		seqs, raws = append(seqs, binary.BigEndian.Uint64(key[1:])), append(raws, append([]byte{}, raw...))
		if size += len(raw); size < 1<<20 {
			return nil
		}
		return drain()
	})
	if rest := drain(); err == nil {
		err = rest
	}
	return err
}
