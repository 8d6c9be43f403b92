package ledger

import (
	"context"
	"iter"

	"github.com/meshbridge/meshbridge/internal/textindex"
	"github.com/meshbridge/meshbridge/store"
)

// No field or method here names store.Store or store.Tx. Their fields lead to
// Pebble's generic types, which the compiler would instantiate again in every
// package that mentions a Tx, at over a second each.

func storeOf(l *Ledger) *store.Store { return l.store.(*store.Store) }

// A recordSet is a *store.Tx.
type recordSet interface {
	RawRecords
	LocalState
	Head() uint64
	Fail(error)
	Err() error
	Find(store.Key) iter.Seq[*store.Record]
	Between(key store.Key, from, to store.Place) iter.Seq[*store.Record]
	Search(textindex.Query) iter.Seq2[*store.Record, float64]
	Put(*store.Record) error
	Erase(*store.Record)
	DropLocals(space string)
	EraseLocals(prefix string)
	Dump(ctx context.Context, emit func(key, value []byte) error) error
}
