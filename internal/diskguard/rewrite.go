package diskguard

import (
	"context"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// Rewrite compacts a span of keys, so that their old values are in no table. A
// table that overlaps nothing would be moved down unchanged, so first a new one
// is laid across the span by deleting two keys that never exist.
func Rewrite(db *pebble.DB, start, end []byte) error {
	before, after := append(slices.Clone(start), 0), append(slices.Clone(end), 0)
	if err := errors.Join(db.Delete(before, pebble.NoSync), db.Delete(after, pebble.NoSync)); err != nil {
		return err
	}
	return db.Compact(context.Background(), start, after, false)
}
