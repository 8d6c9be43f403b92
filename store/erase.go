package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/meshbridge/meshbridge/internal/diskguard"
	"github.com/meshbridge/meshbridge/internal/files"
)

// A span is a range of keys whose old values must leave the disk.
type span struct{ Start, End []byte }

// Erase drops a record's body and index entries, keeping its header and
// signature. By the time Update returns, the body is in none of the store's files.
func (tx *Tx) Erase(r *Record) {
	if r.Erased {
		return
	}
	// A record that Derive now refuses has no index entries to remove.
	derived, _ := tx.store.derive(r)
	for _, key := range derived.Keys {
		tx.delete(tx.store.indexKey(key, r.Seq))
	}
	if derived.Text != nil {
		tx.removed = append(tx.removed, *derived.Text)
	}
	tx.settle()
	tx.recent = nil
	tx.set(recordKey(r.Seq), r.WithoutBody().raw)
	tx.scrub = append(tx.scrub, span{recordKey(r.Seq), recordKey(r.Seq + 1)})
}

// EraseLocals removes the values of every space whose name starts with prefix,
// with Erase's promise about the files. That covers values dropped earlier.
func (tx *Tx) EraseLocals(prefix string) {
	tx.changing(prefix)
	start := string(localPrefix) + prefix
	spaces := span{[]byte(start), []byte(start + "\xff")}
	tx.deleteRange(spaces.Start, spaces.End)
	tx.scrub = append(tx.scrub, spaces)
}

// planScrub notes in the batch what is to be scrubbed, so that a crash after
// the commit only postpones the work to the next Open.
func (tx *Tx) planScrub() {
	if len(tx.scrub) == 0 {
		return
	}
	var pending []span
	if planned := tx.value(scrubKey); planned != nil {
		tx.Fail(json.Unmarshal(planned, &pending))
	}
	plan, err := json.Marshal(widen(append(pending, tx.scrub...)))
	tx.Fail(err)
	tx.set(scrubKey, plan)
	tx.mustScrub = true
}

// widen merges spans into one for each key prefix: one compaction costs far
// less than one for each record.
func widen(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return bytes.Compare(a.Start, b.Start) })
	var merged []span
	for _, next := range spans {
		last := len(merged) - 1
		switch {
		case last < 0 || merged[last].Start[0] != next.Start[0]:
			merged = append(merged, next)
		case bytes.Compare(next.End, merged[last].End) > 0:
			merged[last].End = next.End
		}
	}
	return merged
}

// finishScrub removes erased bytes from tables, logs and the text checkpoint.
// The caller has the store to itself, so no snapshot keeps an old value alive.
func (s *Store) finishScrub() error {
	plan, err := get(s.db, scrubKey)
	if err != nil || plan == nil {
		return err
	}
	var spans []span
	if err := json.Unmarshal(plan, &spans); err != nil {
		return err
	}
	if err := s.diskError(); err != nil {
		return err
	}
	if err := errors.Join(s.dropCheckpoint(), s.options.FS.RemoveAll(s.path(DamagedDir))); err != nil {
		return err
	}
	for _, span := range spans {
		if err := diskguard.Rewrite(s.db, span.Start, span.End); err != nil {
			return err
		}
	}
	// Pebble keeps spent write-ahead logs for reuse. Opening queues them for
	// deletion, and closing waits for that queue, so it takes two rounds.
	for range 2 {
		if err := s.closePebble(); err != nil {
			return err
		}
		if err := s.openPebble(); err != nil {
			return err
		}
	}
	if err := files.SyncDir(s.disk, s.dir); err != nil {
		return err
	}
	// The plan is in a table by now. Were its end only in the log, damage there would have a repair discard the old files.
	return errors.Join(s.db.Delete(scrubKey, pebble.Sync), s.db.Flush(), s.diskError())
}
