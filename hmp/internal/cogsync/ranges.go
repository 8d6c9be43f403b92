package cogsync

import (
	"bytes"
	"errors"
	"slices"

	"github.com/meshbridge/meshbridge/store"
)

const (
	// fanOut is how many parts a differing range is split into. Fewer parts take more
	// rounds, but far fewer bytes when differences are scattered.
	fanOut = 4
	// listBelow is the size at which a range's ids are cheaper to send than its parts.
	listBelow = 8
	// maxIDsListed bounds a reply.
	maxIDsListed = 16_384
)

// A span is a range of keys with one side's digest of it. From is included and
// To is not; an empty To has no end.
type span struct {
	From key `json:"from,omitempty"`
	To   key `json:"to,omitempty"`
	Digest
}

// mayEndAt reports whether a part that starts where the span does can end at a key.
func (s span) mayEndAt(end key) bool {
	if len(end) == 0 {
		return len(s.To) == 0
	}
	return len(end) <= keySize && bytes.Compare(s.From, end) < 0 && (len(s.To) == 0 || bytes.Compare(end, s.To) <= 0)
}

// A verdict answers one span: nothing if it is equal, else its ids or its parts.
type verdict struct {
	Listed bool   `json:"listed,omitempty"`
	IDs    idList `json:"ids,omitempty"`
	// Parts leave From out, since each starts where the last one ended.
	Parts few[span] `json:"parts,omitempty"`
}

// An idList is ids end to end.
type idList []byte

func (l idList) ids() []store.ID {
	ids := make([]store.ID, len(l)/len(store.ID{}))
	for i := range ids {
		copy(ids[i][:], l[i*len(store.ID{}):])
	}
	return ids
}

func listOf(ids []store.ID) (list idList) {
	for _, id := range ids {
		list = append(list, id[:]...)
	}
	return list
}

// A shelf is a scope's records in key order. It is valid while the index is locked.
type shelf struct {
	items    []item
	places   []uint32
	digester *digester
}

func (s *scope) shelf(x *index) shelf { return shelf{x.items, s.inOrder(x), s.digester} }

func (s shelf) slice(from, to int) shelf {
	s.places = s.places[from:max(from, to)]
	return s
}

func (s shelf) within(from, to key) shelf {
	find := func(bound key) int {
		var buffer [keySize]byte
		at, _ := slices.BinarySearchFunc(s.places, bound, func(place uint32, bound key) int {
			return bytes.Compare(s.items[place].appendKey(buffer[:0]), bound)
		})
		return at
	}
	if len(to) == 0 {
		return s.slice(find(from), len(s.places))
	}
	return s.slice(find(from), find(to))
}

func (s shelf) digest() (digest Digest) {
	for _, place := range s.places {
		s.digester.add(&digest, &s.items[place].id)
	}
	return digest
}

func (s shelf) ids() []store.ID {
	ids := make([]store.ID, len(s.places))
	for i, place := range s.places {
		ids[i] = s.items[place].id
	}
	return ids
}

// boundBefore returns the shortest key that parts the record at a position from the one before it.
func (s shelf) boundBefore(position int) key {
	before, at := s.items[s.places[position-1]].appendKey(nil), s.items[s.places[position]].appendKey(nil)
	length := 1
	for at[length-1] == before[length-1] {
		length++
	}
	return at[:length]
}

// judge answers a peer's spans. Honest ones never overlap, so one pass over the shelf is the most that they cost.
func (s shelf) judge(spans []span) ([]verdict, error) {
	verdicts, room, uncovered := make([]verdict, len(spans)), maxIDsListed, len(s.places)
	for i, theirs := range spans {
		ours := s.within(theirs.From, theirs.To)
		if uncovered -= len(ours.places); uncovered < 0 || len(theirs.To) > keySize {
			return nil, errors.New("the ranges overlap, or are malformed")
		}
		switch count := len(ours.places); {
		case count == theirs.Count && ours.digest() == theirs.Digest:
		case count <= listBelow || (count <= room && count >= 2*theirs.Count):
			// When the peer lacks most of a range, splitting it would only cost rounds.
			verdicts[i], room = verdict{Listed: true, IDs: listOf(ours.ids())}, room-count
		default:
			verdicts[i].Parts = ours.split(theirs.To)
		}
	}
	return verdicts, nil
}

func (s shelf) split(end key) []span {
	parts := make([]span, fanOut)
	for i := range parts {
		from, to := i*len(s.places)/fanOut, (i+1)*len(s.places)/fanOut
		if parts[i] = (span{To: end, Digest: s.slice(from, to).digest()}); to < len(s.places) {
			parts[i].To = s.boundBefore(to)
		}
	}
	return parts
}

// A comparison finds what a peer has that this node lacks, a few spans a round.
type comparison struct {
	open    []span
	lacking []lack
	surplus int // how many records the peer lacks
}

type lack struct {
	from key
	ids  []store.ID
}

func (c *comparison) nextSpans() []span {
	asked := c.open[:min(len(c.open), mostListed)]
	c.open = c.open[len(asked):]
	return asked
}

// learn takes in the peer's verdicts on the spans that were asked.
func (c *comparison) learn(s shelf, asked []span, verdicts []verdict) {
	for i, v := range verdicts[:min(len(verdicts), len(asked))] {
		from := asked[i].From
		if v.Listed {
			c.subtract(from, v.IDs.ids(), s.within(from, asked[i].To).ids())
		}
		for _, part := range v.Parts[:min(len(v.Parts), fanOut)] {
			if !(span{From: from, To: asked[i].To}).mayEndAt(part.To) {
				break
			}
			// Counts that differ need no sum, which is what takes the time and most of the bytes.
			if ours := s.within(from, part.To); len(ours.places) != part.Count {
				c.open = append(c.open, span{From: from, To: part.To, Digest: Digest{Count: len(ours.places)}})
			} else if digest := ours.digest(); digest != part.Digest {
				c.open = append(c.open, span{From: from, To: part.To, Digest: digest})
			}
			if from = part.To; len(from) == 0 {
				break
			}
		}
	}
}

func (c *comparison) subtract(from key, theirs, ours []store.ID) {
	unmatched := make(map[store.ID]bool, len(ours))
	for _, id := range ours {
		unmatched[id] = true
	}
	theirs = slices.DeleteFunc(theirs, func(id store.ID) bool {
		defer delete(unmatched, id)
		return unmatched[id]
	})
	c.lacking, c.surplus = append(c.lacking, lack{from, theirs}), c.surplus+len(unmatched)
}

func (c *comparison) lackCount() (count int) {
	for _, l := range c.lacking {
		count += len(l.ids)
	}
	return count
}

// needs returns the ids to fetch, in key order.
func (c *comparison) needs() (ids []store.ID) {
	slices.SortFunc(c.lacking, func(a, b lack) int { return bytes.Compare(a.from, b.from) })
	for _, l := range c.lacking {
		ids = append(ids, l.ids...)
	}
	return ids
}
