package textindex

import (
	"math"
	"slices"
)

// A view is the index as one query may see it. Every statistic comes through
// it, which is what keeps hidden documents from influencing a result.
type view struct {
	*Index
	weights []float64 // by classID; zero hides
	end     docID     // later documents are hidden

	// Set by measure, and true while the lock is held.
	hidesClass bool
	docs       int
	meanLength float64
	maxWeight  float64
}

// newView fixes which documents a query sees. It calls q.Weight with no lock
// held, since that is the caller's code.
func (x *Index) newView(q Query) *view {
	x.mu.RLock()
	v := &view{Index: x, end: docID(len(x.briefs))}
	if q.MaxSeq != 0 && q.MaxSeq != math.MaxUint64 {
		v.end, _ = x.find(q.MaxSeq + 1)
	}
	classes := slices.Clone(x.classes)
	x.mu.RUnlock()

	v.weights = make([]float64, len(classes))
	for id, c := range classes {
		if id == 0 || c.docs == 0 {
			continue
		}
		if q.Weight == nil {
			v.weights[id] = 1
		} else if w := q.Weight(c.class); w > 0 {
			v.weights[id] = w
		}
	}
	return v
}

// measure totals the visible documents.
func (v *view) measure() {
	v.docs, v.hidesClass, v.maxWeight = 0, false, 0
	length := 0
	for id, w := range v.weights {
		if c := v.classes[id]; w > 0 {
			v.docs, length, v.maxWeight = v.docs+c.docs, length+c.length, max(v.maxWeight, w)
		} else if id > 0 && c.docs > 0 {
			v.hidesClass = true
		}
	}
	for _, b := range v.briefs[v.end:] {
		if int(b.class) < len(v.weights) && v.weights[b.class] > 0 {
			v.docs, length = v.docs-1, length-int(b.length)
		}
	}
	v.meanLength = float64(max(length, 1)) / float64(max(v.docs, 1))
}

// weight is that of a document before the view's end.
func (v *view) weight(doc docID) float64 { return v.weights[v.briefs[doc].class] }

// clip drops the postings past the view's end.
func (v *view) clip(list []posting) []posting {
	if len(list) == 0 || list[len(list)-1].doc() < v.end {
		return list
	}
	i, _ := position(list, v.end)
	return list[:i]
}

// count returns how many of a clipped list's documents are visible.
func (v *view) count(list []posting) int {
	if !v.hidesClass {
		return len(list)
	}
	n := 0
	for _, p := range list {
		if v.weight(p.doc()) > 0 {
			n++
		}
	}
	return n
}

// sees reports whether any document on a list is visible.
func (v *view) sees(list []posting) bool {
	return slices.ContainsFunc(v.clip(list), func(p posting) bool { return v.weight(p.doc()) > 0 })
}

// gather merges the postings of terms, up to the view's end.
func (v *view) gather(ids []termID) []posting {
	lists := make([][]posting, len(ids))
	for i, id := range ids {
		lists[i] = v.clip(v.words.list(id))
	}
	return union(lists)
}

// rarity is BM25's inverse document frequency for a term in n documents.
func (v *view) rarity(n int) float64 {
	return math.Log(1 + (float64(v.docs-n)+0.5)/(float64(n)+0.5))
}
