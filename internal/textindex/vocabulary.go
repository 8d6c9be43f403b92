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
	text      string // empty once the term is gone
	postings  []posting
	traits    trait
	inflected bool // whether its stem differs from its text
}

// A vocabulary finds terms by text, by stem and by part of their spelling.
type vocabulary struct {
	terms  []term
	byText lexicon
	// Only inflected terms are in these two.
	stems  map[termID]string
	byStem map[string][]termID
	// byGram is nil while it is being made, after a checkpoint is read.
	byGram *gramIndex
}

func newVocabulary() *vocabulary {
	return &vocabulary{
		terms:  make([]term, 1),
		byText: newLexicon(0),
		stems:  map[termID]string{},
		byGram: new(gramIndex),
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
	text = strings.Clone(text)
	id := termID(len(v.terms))
	v.terms = append(v.terms, term{text: text})
	if isWord(text) {
		if s := stem(text); s != text {
			v.inflect(id, s)
		}
	}
	v.register(id)
	if v.byGram != nil {
		v.byGram.add(text, id)
	}
	return id
}

// inflect gives a term a stem other than its text. Ids come in rising order.
func (v *vocabulary) inflect(id termID, stem string) {
	v.terms[id].inflected, v.stems[id], v.byStem[stem] = true, stem, append(v.byStem[stem], id)
}

func (v *vocabulary) register(id termID) {
	t := &v.terms[id]
	t.traits = traitsOfWord[t.text]
	v.byText.add(t.text, id)
}

// registerAll enters the terms of a checkpoint.
func (v *vocabulary) registerAll() {
	v.byText = newLexicon(len(v.terms))
	for id := range v.terms {
		if v.terms[id].text != "" {
			v.register(termID(id))
		}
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
	stem := v.stems[id]
	if v.byStem[stem] = without(v.byStem[stem], id); len(v.byStem[stem]) == 0 {
		delete(v.byStem, stem)
	}
	delete(v.stems, id)
	v.byGram.remove(t.text, id)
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
	if id := v.id(s); id != 0 && !v.terms[id].inflected {
		ids = append(ids, id)
	}
	return ids
}
