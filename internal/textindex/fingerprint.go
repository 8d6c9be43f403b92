package textindex

import "fmt"

// Fingerprints returns, by Seq, a hash of all that the index holds of each
// document. Two indexes of the same documents give the same, whatever else they have held.
func (x *Index) Fingerprints() map[uint64]uint64 {
	x.mu.RLock()
	defer x.mu.RUnlock()
	sums := make([]uint64, len(x.briefs))
	for id := range termID(x.words.terms.len) {
		name := hash(x.words.text(id) + "\x00" + x.words.stems[id])
		for _, p := range x.words.list(id) {
			sums[p.doc()] += name * uint64(2*(p&usageMask)+1)
		}
	}
	classes := make([]uint64, len(x.classes))
	for id, c := range x.classes {
		classes[id] = hash(fmt.Sprint(c.class))
	}
	prints := make(map[uint64]uint64, len(sums))
	for doc, sum := range sums {
		b, d := x.briefs[doc], x.details.at(doc)
		if b.class == 0 && sum == 0 {
			continue // removed
		}
		thread := hash(x.words.text(d.thread))
		for _, part := range []uint64{classes[b.class], uint64(b.length), uint64(b.traits), uint64(x.times[doc]), d.links[0], d.links[1], uint64(d.same), thread} {
			sum = sum*1099511628211 + part
		}
		prints[d.seq] = sum | 1
	}
	return prints
}
