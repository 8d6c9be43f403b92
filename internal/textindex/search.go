package textindex

import (
	"iter"
	"math"
)

// firstPool is how many of the best matches are first ranked with their context.
const firstPool = 64

// Search yields the documents that answer a query, best first. It ranks a
// small pool, and a larger one only if the caller reads on. No lock is held
// while it yields, and documents added meanwhile are not found.
func (x *Index) Search(q Query) iter.Seq[Hit] {
	return func(yield func(Hit) bool) {
		v := x.newView(q)
		yielded := map[uint64]bool{}
		ceiling := math.Inf(1)
		for size, more := firstPool, true; more; size *= 8 {
			var hits []Hit
			hits, more = v.search(q, size)
			for _, hit := range hits {
				if yielded[hit.Seq] {
					continue
				}
				// A larger pool gives more context, but must not undo the order so far.
				ceiling = min(ceiling, hit.Score)
				if !yield(Hit{hit.Seq, ceiling}) {
					return
				}
				yielded[hit.Seq] = true
			}
		}
	}
}

// search ranks a pool of the given size, and reports whether it left documents out.
func (v *view) search(q Query, size int) (hits []Hit, more bool) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	v.measure()
	p := newPlan(v, q)
	seeds := p.seeds(size)
	ranked := p.rank(seeds)
	if more = len(seeds) == size; more {
		// With context, documents outside the pool might beat its lower half.
		ranked = ranked[:size/2]
	}
	hits = make([]Hit, len(ranked))
	for i, r := range ranked {
		hits[i] = Hit{v.detail(r.doc).seq, r.score}
	}
	return hits, more
}
