package textindex

import (
	"hash/maphash"
	"math/bits"
)

// A lexicon finds terms by their text. It is a hash table with linear probing
// that holds only ids: unlike a map, it gives the collector nothing to read.
type lexicon struct {
	seed maphash.Seed
	// Each slot is 32 bits of a text's hash and then the termID, or zero. At most three quarters are taken.
	slots []uint64
	taken int
}

func newLexicon(room int) lexicon {
	slots := make([]uint64, 1<<bits.Len(uint(withRoom(room)*4/3+7)))
	clear(slots) // a new page that is read before it is written costs the system twice
	return lexicon{seed: maphash.MakeSeed(), slots: slots}
}

func (l *lexicon) hash(text string) uint32 { return uint32(maphash.String(l.seed, text)) }

// home is the first slot at which an entry with that hash may be.
func (l *lexicon) home(hash uint32) int { return int(hash) & (len(l.slots) - 1) }

func (l *lexicon) next(at int) int { return (at + 1) & (len(l.slots) - 1) }

// find returns the slot and id of a text, or zero for its id if it is absent.
func (l *lexicon) find(v *vocabulary, text string) (at int, id termID) {
	hash := l.hash(text)
	for at = l.home(hash); l.slots[at] != 0; at = l.next(at) {
		if id := termID(l.slots[at]); uint32(l.slots[at]>>32) == hash && v.text(id) == text {
			return at, id
		}
	}
	return at, 0
}

func (l *lexicon) add(text string, id termID) {
	if l.taken++; 4*l.taken > 3*len(l.slots) {
		old := l.slots
		l.slots = make([]uint64, 2*len(old))
		for _, entry := range old {
			if entry != 0 {
				l.place(entry)
			}
		}
	}
	l.place(uint64(l.hash(text))<<32 | uint64(id))
}

func (l *lexicon) place(entry uint64) {
	at := l.home(uint32(entry >> 32))
	for l.slots[at] != 0 {
		at = l.next(at)
	}
	l.slots[at] = entry
}

// remove empties a slot, and places afresh the entries that may have had to pass over it.
func (l *lexicon) remove(at int) {
	l.slots[at] = 0
	l.taken--
	for at = l.next(at); l.slots[at] != 0; at = l.next(at) {
		entry := l.slots[at]
		l.slots[at] = 0
		l.place(entry)
	}
}
