package textindex

import "slices"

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
	text textRef // empty once the term is gone
	// Most terms are in so few documents that their postings fit here.
	few [fewPostings]posting
	// held is how many of few are taken or, from spilled upwards, which of the vocabulary's lists has them all.
	held   uint32
	traits trait
}

const (
	fewPostings = 4
	spilled     = fewPostings + 1
)

// A vocabulary finds terms by text, by stem and by part of their spelling.
type vocabulary struct {
	terms  column[term]
	texts  textPool
	lists  [][]posting
	byText lexicon
	// Only terms whose stem differs from their text are in these two.
	stems  map[termID]string
	byStem map[string][]termID
	// byGram is nil while it is being made, after a checkpoint is read.
	byGram *gramIndex
}

func newVocabulary() *vocabulary {
	v := &vocabulary{
		byText: newLexicon(0),
		stems:  map[termID]string{},
		byGram: new(gramIndex),
		byStem: map[string][]termID{},
	}
	v.terms.add(term{})
	return v
}

func (v *vocabulary) term(id termID) *term { return v.terms.at(int(id)) }

func (v *vocabulary) text(id termID) string { return v.texts.at(v.term(id).text) }

// list returns a term's postings.
func (v *vocabulary) list(id termID) []posting {
	t := v.term(id)
	if t.held >= spilled {
		return v.lists[t.held-spilled]
	}
	return t.few[:t.held:t.held]
}

// id returns the id of a term, or zero.
func (v *vocabulary) id(text string) termID {
	_, id := v.byText.find(v, text)
	return id
}

// intern returns the id of a term, adding it if it is new.
func (v *vocabulary) intern(text string) termID {
	if id := v.id(text); id != 0 {
		return id
	}
	id := v.addTerm(text)
	if text = v.text(id); isWord(text) {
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

func (v *vocabulary) addTerm(text string) termID {
	v.terms.add(term{text: v.texts.add(text)})
	return termID(v.terms.len - 1)
}

// inflect gives a term a stem other than its text. Ids come in rising order.
func (v *vocabulary) inflect(id termID, stem string) {
	v.stems[id], v.byStem[stem] = stem, append(v.byStem[stem], id)
}

func (v *vocabulary) register(id termID) {
	text := v.text(id)
	v.term(id).traits = traitsOfWord[text]
	v.byText.add(text, id)
}

// registerAll enters the terms of a checkpoint.
func (v *vocabulary) registerAll() {
	v.byText = newLexicon(v.terms.len)
	for id := range termID(v.terms.len) {
		if v.text(id) != "" {
			v.register(id)
		}
	}
}

// post notes a use of a term by the newest document.
func (v *vocabulary) post(id termID, p posting) {
	t, list := v.term(id), v.list(id)
	switch n := len(list); {
	case n > 0 && list[n-1].doc() == p.doc():
		list[n-1] = list[n-1].plus(p)
	case t.held < fewPostings:
		t.few[n] = p
		t.held++
	case t.held < spilled:
		v.spill(t, append(withSpace(list, 1), p))
	default:
		v.lists[t.held-spilled] = append(withSpace(list, 1), p)
	}
}

func (v *vocabulary) spill(t *term, list []posting) {
	t.held, v.lists = uint32(spilled+len(v.lists)), append(v.lists, list)
}

// allot gives a new term a list of n postings, to be filled in.
func (v *vocabulary) allot(id termID, n int) []posting {
	if t := v.term(id); n > fewPostings {
		v.spill(t, make([]posting, n, withRoom(n)))
	} else {
		t.held = uint32(n)
	}
	return v.list(id)
}

// unpost takes doc off a term's list, if it is on it. A term goes with its last document.
func (v *vocabulary) unpost(id termID, doc docID) {
	t, list := v.term(id), v.list(id)
	i, found := position(list, doc)
	if !found {
		return
	}
	if list = slices.Delete(list, i, i+1); len(list) == 0 {
		list = nil
	}
	if t.held >= spilled {
		v.lists[t.held-spilled] = list
	} else {
		t.held--
	}
	if list != nil {
		return
	}
	at, _ := v.byText.find(v, v.text(id))
	v.byText.remove(at)
	stem := v.stems[id]
	if v.byStem[stem] = without(v.byStem[stem], id); len(v.byStem[stem]) == 0 {
		delete(v.byStem, stem)
	}
	delete(v.stems, id)
	*t = term{}
}

func without(sorted []termID, id termID) []termID {
	if i, found := slices.BinarySearch(sorted, id); found {
		return slices.Delete(sorted, i, i+1)
	}
	return sorted
}

func (v *vocabulary) postings(text string) []posting { return v.list(v.id(text)) }

// forms returns the terms that have the stem s.
func (v *vocabulary) forms(s string) []termID {
	ids := slices.Clip(v.byStem[s])
	if id := v.id(s); id != 0 && v.stems[id] == "" {
		ids = append(ids, id)
	}
	return ids
}
