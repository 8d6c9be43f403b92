package store

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/meshbridge/meshbridge/internal/diskguard"
)

// Dump emits all of the store that can't be rebuilt: its records and local
// state. Build takes the same entries. Their bytes last only for the call.
func (tx *Tx) Dump(ctx context.Context, emit func(key, value []byte) error) error {
	if err := emit(secretKey, tx.store.secret); err != nil {
		return err
	}
	if err := each(ctx, tx.reader, localPrefix, emit); err != nil {
		return err
	}
	return each(ctx, tx.reader, recordPrefix, func(key, raw []byte) error {
		if _, err := decodeWhole(raw); err != nil {
			return fmt.Errorf("position %d: %w; %w", trailingSeq(key), err, ErrDamaged)
		}
		return emit(key, raw)
	})
}

// Build makes a new store in dir from the entries of a Dump, and checks every
// record's signature. The first Open builds its indexes.
func Build(ctx context.Context, dir string, options Options, fill func(put func(key, value []byte) error) error) error {
	return build(dir, options, func(b *builder) error {
		if err := fill(b.put); err != nil {
			return err
		}
		return b.finish(ctx, func(seq uint64, fault error) (*Record, error) {
			return nil, fmt.Errorf("position %d: %w", seq, fault)
		})
	})
}

type builder struct {
	db    *pebble.DB
	batch *pebble.Batch
	last  uint64 // the highest position known of
}

func build(dir string, options Options, fill func(*builder) error) error {
	s := &Store{dir: dir, options: options.withDefaults()}
	s.disk = diskguard.New(s.options.FS, nil)
	if err := s.openPebble(); err != nil {
		return err
	}
	b := &builder{db: s.db, batch: s.db.NewBatch()}
	err := fill(b)
	if err == nil {
		err = s.db.Flush()
	}
	err = errors.Join(err, b.batch.Close(), s.closePebble())
	if err = cmp.Or(s.disk.Failure(), err); err != nil {
		return err
	}
	return writeFormat(s.options.FS, dir)
}

func (b *builder) put(key, value []byte) error {
	switch {
	case len(key) == len(recordKey(0)) && key[0] == recordPrefix && trailingSeq(key) > 0:
		b.last = max(b.last, trailingSeq(key))
	case bytes.Equal(key, secretKey):
		if err := b.set(formatKey, fmt.Append(nil, storeFormat)); err != nil {
			return err
		}
	case len(key) == 0 || key[0] != localPrefix:
		return fmt.Errorf("%.40x is not the key of a record or of local state", key)
	}
	return b.set(key, value)
}

func (b *builder) set(key, value []byte) error {
	if err := b.batch.Set(key, value, nil); err != nil || b.batch.Len() < reindexBatchSize/4 {
		return err
	}
	return b.commit()
}

func (b *builder) commit() error {
	defer b.batch.Reset()
	return b.batch.Commit(pebble.NoSync)
}

// finish checks the records and lists their ids. mend gives a stand-in for one that is bad or absent.
func (b *builder) finish(ctx context.Context, mend func(seq uint64, fault error) (*Record, error)) error {
	if err := b.commit(); err != nil {
		return err
	}
	seen, next := map[ID]bool{}, uint64(1)
	place := func(r *Record, fault error) (err error) {
		if fault == nil && seen[r.ID] {
			fault = fmt.Errorf("record %s is there twice", r.ID)
		}
		if fault != nil {
			if r, err = mend(next, fault); err != nil {
				return err
			}
			err = b.set(recordKey(next), r.Bytes())
		}
		// A body that was wrongly erased comes back at a later position, and the id then leads there.
		seen[r.ID], next = !r.Erased, next+1
		return cmp.Or(err, b.set(idKey(r.ID), binary.BigEndian.AppendUint64(nil, next-1)))
	}
	fillUpTo := func(seq uint64) (err error) {
		for next < seq && err == nil {
			err = place(nil, errors.New("the record is missing"))
		}
		return err
	}
	err := eachChecked(ctx, b.db, func(seq uint64, r *Record, fault error) error {
		if err := fillUpTo(seq); err != nil {
			return err
		}
		return place(r, fault)
	})
	if err != nil {
		return err
	}
	return cmp.Or(fillUpTo(b.last+1), b.commit())
}

// A gap stands in the place of a lost record, since followers' cursors rely on
// positions. It is an erased record with no key, and follows the lost one if
// its id is known.
const gapKind = "gap"

var noKey = make(ed25519.PublicKey, ed25519.PublicKeySize)

func newGap(lost ...ID) (*Record, error) {
	header := Header{Kind: gapKind, Author: "nobody", Key: noKey, Visibility: Private, Time: time.Unix(0, 0), Follows: lost}
	r, err := Seal(header, "", nil, func([]byte) []byte { return nil })
	if err != nil {
		return nil, err
	}
	return r.WithoutBody(), nil
}

func (r *Record) isGap() bool { return r.Erased && r.Kind == gapKind && r.Key.Equal(noKey) }
