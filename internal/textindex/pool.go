package textindex

import (
	"cmp"
	"slices"
)

// A candidate is a document that is scored with its context.
type candidate struct {
	doc      docID
	adjacent [2]*candidate // the visible entries before and after it in its thread
	opens    bool          // nothing visible comes before it in its thread
	matches  []match
}

// before is the side of a candidate that came earlier.
const before = 0

// A match is a candidate's use of one clause.
type match struct {
	clause    int
	frequency float64
	asked     bool
}

// A pool is the best documents by their own words, and those around them.
// Only its members lend each other context, which bounds a search's work.
type pool struct {
	*plan
	members []*candidate
	byDoc   map[docID]*candidate
}

// rank scores seeds and the documents around them, best first.
func (p *plan) rank(seeds []scored) []scored {
	pl := pool{plan: p, byDoc: make(map[docID]*candidate, len(seeds))}
	for _, seed := range seeds {
		pl.addNeighbours(pl.member(seed.doc))
	}
	slices.SortFunc(pl.members, func(a, b *candidate) int { return cmp.Compare(a.doc, b.doc) })
	pl.findMatches()

	groups := pl.scoreGroups()
	ranked := make([]scored, 0, len(pl.members))
	frequencies := make([]float64, len(p.clauses))
	for _, c := range pl.members {
		if !p.admits(c.doc) {
			continue
		}
		pl.borrow(c, frequencies)
		if score := pl.score(c, frequencies, groups); score > 0 {
			ranked = append(ranked, p.scored(c.doc, score))
		}
	}
	slices.SortFunc(ranked, bestFirst)
	return ranked
}

func (pl *pool) member(doc docID) *candidate {
	c := pl.byDoc[doc]
	if c == nil {
		c = &candidate{doc: doc}
		pl.byDoc[doc], pl.members = c, append(pl.members, c)
	}
	return c
}

// addNeighbours brings in the visible entries on either side of a seed.
func (pl *pool) addNeighbours(seed *candidate) {
	thread := pl.clip(pl.words.list(pl.detail(seed.doc).thread))
	at, threaded := position(thread, seed.doc)
	if !threaded {
		return
	}
	for side, step := range [2]int{-1, 1} {
		c, found := seed, 0
		for i := at + step; i >= 0 && i < len(thread) && found < len(neighbourShares); i += step {
			if doc := thread[i].doc(); pl.weight(doc) > 0 {
				next := pl.member(doc)
				c.adjacent[side], next.adjacent[1-side] = next, c
				c, found = next, found+1
			}
		}
		if side == before && found < len(neighbourShares) {
			c.opens = true
		}
	}
}

// repeats reports whether two documents make the same statement.
func (v *view) repeats(a, b docID) bool {
	return v.detail(a).same != 0 && v.detail(a).same == v.detail(b).same
}

func (pl *pool) findMatches() {
	for i := range pl.clauses {
		cl := &pl.clauses[i]
		list := cl.postings
		for _, c := range pl.members {
			if list = seek(list, c.doc); len(list) == 0 {
				break
			}
			if list[0].doc() == c.doc {
				c.matches = append(c.matches, match{i, pl.frequency(cl, list[0]), list[0]&onlyAsked != 0})
			}
		}
	}
}
