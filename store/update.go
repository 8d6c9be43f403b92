package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

var errReadOnly = errors.New("store: write in a read-only transaction")

// Update runs write and commits all that it did as one batch, or none of it.
// When Update returns nil the batch is on disk, and so is everything that write
// could have read. Writers take turns but share their waits for the disk.
//
// If the disk fails, the error wraps ErrDisk and the batch is as after a crash:
// whole or absent, and absent unless the disk took all of it.
func (s *Store) Update(write func(*Tx) error) error {
	mustScrub, err := s.commit(write)
	if err == nil && mustScrub {
		err = s.scrub()
	}
	if errors.Is(err, ErrDisk) {
		s.settle()
	}
	return err
}

func (s *Store) scrub() error {
	s.openMu.Lock()
	defer s.openMu.Unlock()
	if s.lock == nil {
		return nil // the next Open scrubs
	}
	if s.db != nil {
		s.disk.Fail(s.finishScrub()) // so that it is tried again
	}
	if err := s.diskError(); err != nil {
		return fmt.Errorf("the records are erased, but their text has not left the files yet, because %w", err)
	}
	return nil
}

func (s *Store) commit(write func(*Tx) error) (mustScrub bool, err error) {
	if err := s.share(true); err != nil {
		return false, err
	}
	defer s.openMu.RUnlock()
	batch := s.db.NewIndexedBatch()
	defer batch.Close()
	tx := &Tx{store: s, reader: batch, batch: batch}
	if err := s.apply(tx, write); err != nil {
		return false, err
	}
	s.currentText() // the disk and the next writer go on meanwhile
	s.disk.Fail(batch.SyncWait())
	if err := s.diskError(); err != nil {
		s.unsettled.Store(true)
		return false, err
	}
	return tx.mustScrub, nil
}

func (s *Store) apply(tx *Tx, write func(*Tx) error) error {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	if err := s.diskError(); err != nil {
		return err
	}
	tx.head = s.head.Load()
	err := tx.run(func(tx *Tx) error {
		if err := write(tx); err != nil {
			return err
		}
		tx.settle()
		tx.planScrub()
		if tx.batch.Empty() {
			// "Already stored" may rest on a batch that is still on its way to the disk.
			return tx.batch.LogData(nil, nil)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := s.db.ApplyNoSyncWait(tx.batch, pebble.Sync); err != nil {
		return err
	}
	s.unindexed.add(tx.added)
	for _, doc := range tx.removed {
		s.currentText().Remove(doc)
	}
	s.head.Store(tx.head)
	s.cache.growFor(tx.head)
	s.checkpointIfDue()
	return nil
}

func (tx *Tx) writable() bool {
	if tx.batch == nil {
		tx.Fail(errReadOnly)
	}
	return tx.batch != nil
}

func (tx *Tx) set(key, value []byte) {
	if tx.writable() {
		tx.Fail(tx.batch.Set(key, value, nil))
	}
}

func (tx *Tx) delete(key []byte) {
	if tx.writable() {
		tx.Fail(tx.batch.Delete(key, nil))
	}
}

func (tx *Tx) deleteRange(start, end []byte) {
	if tx.writable() {
		tx.Fail(tx.batch.DeleteRange(start, end, nil))
	}
}

// Put adds a record that the store does not hold yet, and sets its Seq. One
// whose body was erased may be put again; its header then stays behind. An
// error means that Derive refused it; the transaction can go on without it.
func (tx *Tx) Put(r *Record) error {
	r.Seq = tx.head + 1
	derived, err := tx.store.derive(r)
	if err != nil {
		return err
	}
	tx.head++
	tx.hold(r)
	tx.set(idKey(r.ID), binary.BigEndian.AppendUint64(nil, r.Seq))
	for _, key := range derived.Keys {
		tx.set(tx.store.indexKey(key, r.Seq), nil)
	}
	if derived.Text != nil {
		tx.added = append(tx.added, *derived.Text)
	}
	return nil
}

// signingShare is how many records one goroutine is given to sign. The first
// share goes one by one, since most writes never fill it.
const signingShare = 16

// mostHeld keeps a large transaction from holding its records twice over.
const mostHeld = 256 * signingShare

// hold keeps a new record back from the batch, so that other cores can sign it
// while the writer goes on.
func (tx *Tx) hold(r *Record) {
	if !tx.writable() {
		return
	}
	if len(tx.held) == mostHeld {
		tx.settle()
	}
	switch tx.held = append(tx.held, r); {
	case r.sign == nil:
	case len(tx.held) <= signingShare:
		go r.sign()
	case len(tx.held)%signingShare == 0:
		go signAll(tx.held[len(tx.held)-signingShare:])
	}
}

func signAll(records []*Record) {
	for _, r := range records {
		r.Bytes()
	}
}

// settle puts the held records in the batch, each with its signature.
func (tx *Tx) settle() {
	// The writer helps from the end that the other signers reach last.
	for _, r := range slices.Backward(tx.held) {
		r.Bytes()
	}
	for _, r := range tx.held {
		tx.set(recordKey(r.Seq), r.Bytes())
	}
	tx.held = nil
}

func (s *Store) derive(r *Record) (Derived, error) {
	if r.Erased {
		return Derived{}, nil
	}
	derived, err := s.options.Derive(r)
	if err != nil {
		return Derived{}, err
	}
	if derived.Text != nil {
		derived.Text.Seq = r.Seq
	}
	return derived, nil
}
