package textindex

import (
	"slices"
	"strings"
)

// A termID is a term's position in the vocabulary. Zero is no term.
type termID uint32

// Speakers, tags and threads are kept as terms too, so that one
// mechanism finds, saves and erases them all. Their first byte is one that no
// word can start with.
const (
	speakerPrefix = "\x01"
	tagPrefix     = "\x02"
	threadPrefix  = "\x03"
)

func isWord(text string) bool { return text[0] >= ' ' }

// A term is a word as it was written, not its stem. Forms are brought
// together by each query, so that typos and fragments are compared with real
// spellings, and only with those that the reader may see.
type term struct {
	text     string // empty once the term is gone
	stem     string // empty when it is the text
	postings []posting
	traits   trait
}

const gramBuckets = 1 << 13

// A vocabulary finds terms by text, by stem and by part of their spelling.
type vocabulary struct {
	terms  []term
	byText lexicon
	byStem map[string][]termID // only the terms that differ from their stem
	byGram [gramBuckets][]termID
}

func newVocabulary() *vocabulary {
	return &vocabulary{
		terms:  make([]term, 1),
		byText: newLexicon(0),
		byStem: map[string][]termID{},
	}
}

// id returns the id of a term, or zero.
func (v *vocabulary) id(text string) termID {
	_, id := v.byText.find(v.terms, text)
	return id
}

// intern returns the id of a term, adding it if it is new.
func (v *vocabulary) intern(text string) termID {
	if id := v.id(text); id != 0 {
		return id
	}
	t := term{text: strings.Clone(text)}
	if isWord(text) {
		if s := stem(t.text); s != text {
			t.stem = s
		}
	}
	v.terms = append(v.terms, t)
	id := termID(len(v.terms) - 1)
	v.register(id)
	v.registerGrams(id)
	return id
}

// register enters a term in the look-ups by text and stem. Ids are registered in rising order.
func (v *vocabulary) register(id termID) {
	t := &v.terms[id]
	t.traits = traitsOfWord[t.text]
	v.byText.add(t.text, id)
	if t.stem != "" {
		v.byStem[t.stem] = append(v.byStem[t.stem], id)
	}
}

func (v *vocabulary) registerGrams(id termID) {
	var room [maxWordBytes]uint32
	for _, bucket := range gramsOfTerm(room[:0], v.terms[id].text) {
		if ids := v.byGram[bucket]; len(ids) == 0 || ids[len(ids)-1] != id {
			v.byGram[bucket] = append(ids, id)
		}
	}
}

// registerAll makes the look-ups of loaded terms. It counts first, so that no list has to grow.
func (v *vocabulary) registerAll() {
	v.byText = newLexicon(len(v.terms))
	var sizes [gramBuckets]int
	var room [maxWordBytes]uint32
	for id := range v.terms {
		if text := v.terms[id].text; text != "" {
			v.register(termID(id))
			for _, bucket := range gramsOfTerm(room[:0], text) {
				sizes[bucket]++
			}
		}
	}
	for bucket, size := range &sizes {
		v.byGram[bucket] = make([]termID, 0, withRoom(size))
	}
	for id := range v.terms {
		v.registerGrams(termID(id))
	}
}

// unpost takes doc off a term's list, and reports whether it was on it. A
// term goes with its last document.
func (v *vocabulary) unpost(id termID, doc docID) bool {
	t := &v.terms[id]
	i, found := position(t.postings, doc)
	if !found {
		return false
	}
	if t.postings = slices.Delete(t.postings, i, i+1); len(t.postings) > 0 {
		return true
	}
	at, _ := v.byText.find(v.terms, t.text)
	v.byText.remove(at)
	if v.byStem[t.stem] = without(v.byStem[t.stem], id); len(v.byStem[t.stem]) == 0 {
		delete(v.byStem, t.stem)
	}
	for _, bucket := range gramsOfTerm(nil, t.text) {
		v.byGram[bucket] = without(v.byGram[bucket], id)
	}
	*t = term{}
	return true
}

func without(sorted []termID, id termID) []termID {
	if i, found := slices.BinarySearch(sorted, id); found {
		return slices.Delete(sorted, i, i+1)
	}
	return sorted
}

func (v *vocabulary) postings(text string) []posting { return v.terms[v.id(text)].postings }

// forms returns the terms that have the stem s.
func (v *vocabulary) forms(s string) []termID {
	ids := slices.Clip(v.byStem[s])
	if id := v.id(s); id != 0 && v.terms[id].stem == "" {
		ids = append(ids, id)
	}
	return ids
}

// containing returns a list with every word that holds part, among others.
// Part has at least three bytes; a space in it stands for the edge of a word.
func (v *vocabulary) containing(part string) []termID {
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
	if n < 3 || !isWord(text) {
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
