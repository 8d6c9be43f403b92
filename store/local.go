package store

import (
	"bytes"
	"iter"
	"strings"
)

// Local state belongs to this store alone: it is neither signed nor shared.
// Values are grouped in spaces, whose names must not be user text.

// Local returns a local value, or nil.
func (tx *Tx) Local(space, name string) []byte {
	if tx.batch == nil || space != tx.store.options.HotSpace || tx.changedHot {
		return tx.value(tx.store.localKey(space, name))
	}
	value, known := tx.store.hot[name]
	if !known {
		if value = tx.value(tx.store.localKey(space, name)); tx.err == nil {
			tx.store.hot[name] = value
		}
	}
	return bytes.Clone(value)
}

// changing forgets the hot values before a write to a space, or to all that start so.
// The transaction may yet fail, so it then learns no more of them.
func (tx *Tx) changing(space string) {
	if tx.batch != nil && strings.HasPrefix(tx.store.options.HotSpace, space) {
		tx.changedHot = true
		clear(tx.store.hot)
	}
}

// SetLocal sets a local value.
func (tx *Tx) SetLocal(space, name string, value []byte) {
	tx.changing(space)
	tx.set(tx.store.localKey(space, name), value)
}

// DeleteLocal removes a local value.
func (tx *Tx) DeleteLocal(space, name string) {
	tx.changing(space)
	tx.delete(tx.store.localKey(space, name))
}

// Locals yields the values of a space in no particular order.
func (tx *Tx) Locals(space string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		start, end := localBounds(space)
		for it := range tx.scan(start, end, false) {
			if !yield(append([]byte{}, it.Value()...)) {
				return
			}
		}
	}
}

// DropLocals removes every value of a space.
func (tx *Tx) DropLocals(space string) {
	tx.changing(space)
	tx.deleteRange(localBounds(space))
}
