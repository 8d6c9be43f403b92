package textindex

import "strings"

const gramBuckets = 1 << 13

// A gramIndex lists, in rising order, the words that have each run of three bytes, among others.
type gramIndex [gramBuckets][]termID

func (g *gramIndex) add(text string, id termID) {
	var room [maxWordBytes]uint32
	for _, bucket := range gramsOfTerm(room[:0], text) {
		if ids := g[bucket]; len(ids) == 0 || ids[len(ids)-1] != id {
			g[bucket] = append(ids, id)
		}
	}
}

func (g *gramIndex) remove(text string, id termID) {
	for _, bucket := range gramsOfTerm(nil, text) {
		g[bucket] = without(g[bucket], id)
	}
}

// indexGrams makes a loaded index's grams in the background, since that takes
// as long as the loading. Until then searches read every word, and Remove waits.
func (x *Index) indexGrams() {
	x.saving.RLock()
	loaded := x.words.terms
	x.words.byGram = nil
	go func() {
		defer x.saving.RUnlock()
		g := newGramIndex(loaded)
		x.mu.Lock()
		defer x.mu.Unlock()
		for id := len(loaded); id < len(x.words.terms); id++ {
			g.add(x.words.terms[id].text, termID(id))
		}
		x.words.byGram = g
	}()
}

// newGramIndex reads only the terms' texts. It counts first, so that no list has to grow.
func newGramIndex(terms []term) *gramIndex {
	var sizes [gramBuckets]int
	var room [maxWordBytes]uint32
	for id := range terms {
		for _, bucket := range gramsOfTerm(room[:0], terms[id].text) {
			sizes[bucket]++
		}
	}
	g := new(gramIndex)
	for bucket, size := range &sizes {
		g[bucket] = make([]termID, 0, withRoom(size))
	}
	for id := range terms {
		g.add(terms[id].text, termID(id))
	}
	return g
}

func hasGrams(text string) bool { return len(text) >= 3 && isWord(text) }

// containing returns a list with every word that holds part, among others.
// Part has at least three bytes; a space in it stands for the edge of a word.
func (v *vocabulary) containing(part string) []termID {
	if v.byGram == nil {
		return v.scanFor(part)
	}
	var shortest, next []termID
	for _, bucket := range grams(nil, part) {
		switch ids := v.byGram[bucket]; {
		case len(ids) == 0:
			return nil
		case shortest == nil || len(ids) < len(shortest):
			shortest, next = ids, shortest
		case next == nil || len(ids) < len(next):
			next = ids
		}
	}
	// Stepping through a second list costs far less than reading the words that it rules out.
	const worthStepping = 16
	if next == nil || len(next) > worthStepping*len(shortest) {
		return shortest
	}
	return common(shortest, next)
}

// scanFor is containing, done by reading every word.
func (v *vocabulary) scanFor(part string) (ids []termID) {
	inner := strings.Trim(part, " ")
	for id := range v.terms {
		if text := v.terms[id].text; hasGrams(text) && strings.Contains(text, inner) && strings.Contains(" "+text+" ", part) {
			ids = append(ids, termID(id))
		}
	}
	return ids
}

// common returns the ids that are on both of two sorted lists.
func common(a, b []termID) (both []termID) {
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
