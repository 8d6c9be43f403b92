package textindex

import (
	"encoding/binary"
	"slices"
	"strings"
)

const gramBuckets = 1 << 13

// A gramIndex lists, in rising order, the words that have each run of three bytes, among
// others. A word that has gone stays on its lists, and has no text to be matched by.
type gramIndex [gramBuckets]gramList

type gramList struct {
	steps []byte // from each id to the next, as varints
	last  termID
}

func (g *gramIndex) add(text string, id termID) {
	var room [maxWordBytes]uint32
	for _, bucket := range gramsOfTerm(room[:0], text) {
		if list := &g[bucket]; list.last != id {
			list.steps, list.last = binary.AppendUvarint(withSpace(list.steps, binary.MaxVarintLen32), uint64(id-list.last)), id
		}
	}
}

func (l gramList) ids() []termID {
	ids := make([]termID, 0, len(l.steps))
	var id termID
	shift := 0
	for _, b := range l.steps {
		if id += termID(b&0x7f) << shift; b < 0x80 {
			ids, shift = append(ids, id), 0
		} else {
			shift += 7
		}
	}
	return ids
}

// indexGrams makes a loaded index's grams in the background, since that takes
// as long as the loading. Until then searches read every word, and Remove waits.
func (x *Index) indexGrams() {
	x.saving.RLock()
	loaded := vocabulary{terms: x.words.terms, texts: textPool{pages: slices.Clone(x.words.texts.pages)}}
	x.words.byGram = nil
	go func() {
		defer x.saving.RUnlock()
		g := new(gramIndex)
		g.addFrom(&loaded, 1)
		x.mu.Lock()
		defer x.mu.Unlock()
		g.addFrom(x.words, termID(loaded.terms.len))
		x.words.byGram = g
	}()
}

func (g *gramIndex) addFrom(v *vocabulary, first termID) {
	for id := first; int(id) < v.terms.len; id++ {
		g.add(v.text(id), id)
	}
}

func hasGrams(text string) bool { return len(text) >= 3 && isWord(text) }

// containing returns a list with every word that holds part, among others.
// Part has at least three bytes; a space in it stands for the edge of a word.
func (v *vocabulary) containing(part string) []termID {
	if v.byGram == nil {
		return v.scanFor(part)
	}
	var shortest, next gramList
	for _, bucket := range grams(nil, part) {
		switch list := v.byGram[bucket]; {
		case list.steps == nil:
			return nil
		case shortest.steps == nil || len(list.steps) < len(shortest.steps):
			shortest, next = list, shortest
		case next.steps == nil || len(list.steps) < len(next.steps):
			next = list
		}
	}
	// Stepping through a second list costs far less than reading the words that it rules out.
	const worthStepping = 16
	if next.steps == nil || len(next.steps) > worthStepping*len(shortest.steps) {
		return shortest.ids()
	}
	return common(shortest.ids(), next.ids())
}

// scanFor is containing, done by reading every word.
func (v *vocabulary) scanFor(part string) (ids []termID) {
	inner := strings.Trim(part, " ")
	for id := range termID(v.terms.len) {
		if text := v.text(id); hasGrams(text) && strings.Contains(text, inner) && strings.Contains(" "+text+" ", part) {
			ids = append(ids, id)
		}
	}
	return ids
}

// common cuts a sorted list down to the ids that another has too.
func common(a, b []termID) []termID {
	both := a[:0]
	for _, id := range a {
		for len(b) > 0 && b[0] < id {
			b = b[1:]
		}
		if len(b) > 0 && b[0] == id {
			both = append(both, id)
		}
	}
	return both
}

// gramsOfTerm appends the buckets of a word with a space on either side.
func gramsOfTerm(buckets []uint32, text string) []uint32 {
	n := len(text)
	if !hasGrams(text) {
		return buckets
	}
	return append(grams(append(buckets, bucketOf(' ', text[0], text[1])), text), bucketOf(text[n-2], text[n-1], ' '))
}

// grams appends the bucket of each run of three bytes.
func grams(buckets []uint32, text string) []uint32 {
	for i := 2; i < len(text); i++ {
		buckets = append(buckets, bucketOf(text[i-2], text[i-1], text[i]))
	}
	return buckets
}

func bucketOf(a, b, c byte) uint32 {
	return (uint32(a)<<16 | uint32(b)<<8 | uint32(c)) * 2654435761 >> 16 % gramBuckets
}
