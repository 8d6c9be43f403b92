package textindex

import (
	"cmp"
	"math/bits"
	"slices"
)

// A scored is a document with a score.
type scored struct {
	score float64
	doc   docID
	tie   int32 // the lower wins among equal scores
}

// scored lets the newer of two equals win, except that a statement which can
// be repeated must gain nothing by it.
func (v *view) scored(doc docID, score float64) scored {
	if v.briefs[doc].traits&repeatable != 0 {
		return scored{score, doc, int32(doc)}
	}
	return scored{score, doc, -1 - int32(doc)}
}

func (a scored) beats(b scored) bool { return a.score > b.score || a.score == b.score && a.tie < b.tie }

func bestFirst(a, b scored) int {
	if a.beats(b) {
		return -1
	}
	return 1
}

const (
	// window is how many consecutive documents are estimated together.
	window = 2048
	// skippedShare is how much of the score to beat may lie in clauses that are
	// not read through. More would send too many documents to be looked up.
	skippedShare = 0.6
	// fewSeeds are cheap to keep in order, which raises the score to beat at every step.
	fewSeeds = 512
	// slack keeps rounding from making an estimate too low.
	slack = 1.001
)

// A seeder finds the documents that best match a plan by their own words. It
// follows the MaxScore method (Turtle and Flood, 1995): once it holds enough
// good documents, the long lists of weak clauses are no longer read through,
// only looked up for documents that the other clauses bring near enough.
//
// Estimates are never too low and decide only what is worth scoring, so the
// result is that of scoring everything.
type seeder struct {
	*plan
	scanning []clause  // longest first, with the postings not yet estimated
	scoring  []clause  // in the plan's order, with the postings not yet scored
	ceilings []float64 // ceilings[i] is the most that scanning[:i] can add
	want     int
	best     []scored
	floor    scored // what a document must beat to be kept

	estimates [window]float32
	promising [window / 64]uint64
}

// seeds returns the n best documents, best first.
func (p *plan) seeds(n int) []scored {
	s := seeder{
		plan: p, scanning: slices.Clone(p.clauses), scoring: slices.Clone(p.clauses),
		ceilings: make([]float64, len(p.clauses)+1), want: n,
	}
	slices.SortFunc(s.scanning, func(a, b clause) int { return cmp.Compare(len(b.postings), len(a.postings)) })
	for i, c := range s.scanning {
		s.ceilings[i+1] = s.ceilings[i] + c.weight*(saturation+1)
	}
	for skipped := 0; ; {
		for skipped < len(s.scanning) && s.ceilings[skipped+1] < skippedShare*s.needed() {
			skipped++
		}
		start := docID(maxDocs)
		for _, c := range s.scanning[skipped:] {
			if len(c.postings) > 0 {
				start = min(start, c.postings[0].doc())
			}
		}
		if start == maxDocs {
			s.trim()
			return s.best
		}
		for i := skipped; i < len(s.scanning); i++ {
			s.estimate(&s.scanning[i], start, float32(s.needed()-s.ceilings[skipped]))
		}
		s.finishWindow(start, skipped)
	}
}

// needed is the least that a document's clauses must earn for it to have a chance.
func (s *seeder) needed() float64 { return s.floor.score / s.maxWeight / slack }

var countOfUsage = func() (counts [usageMask + 1]float32) {
	for usage := range counts {
		counts[usage] = float32(count(posting(usage)))
	}
	return counts
}()

// estimate adds a clause to a window's estimates and marks those that reach
// enough. It is saturate of frequency, rearranged for a search's inner loop.
func (s *seeder) estimate(c *clause, start docID, enough float32) {
	ceiling := float32(c.weight * (saturation + 1))
	base, perWord := float32(saturation*(1-lengthPenalty)), float32(saturation*lengthPenalty/s.meanLength)
	if c.role == attribute {
		base, perWord = saturation, 0
	}
	lengths, read := s.lengths[start:], 0
	for _, p := range c.postings {
		slot := p.doc() - start
		if slot >= window {
			break
		}
		n := countOfUsage[p&usageMask]
		sum := s.estimates[slot] + ceiling*n/(n+base+perWord*float32(lengths[slot]))
		if s.estimates[slot] = sum; sum >= enough {
			s.promising[slot/64] |= 1 << (slot % 64)
		}
		read++
	}
	c.postings = c.postings[read:]
}

func (s *seeder) finishWindow(start docID, skipped int) {
	needed := s.needed()
	for i, word := range &s.promising {
		for ; word != 0; word &= word - 1 {
			slot := i*64 + bits.TrailingZeros64(word)
			doc, estimate, left := start+docID(slot), float64(s.estimates[slot]), skipped
			for ; left > 0 && estimate+s.ceilings[left] >= needed; left-- {
				estimate += s.earned(&s.scanning[left-1], doc)
			}
			if estimate >= needed && s.weight(doc) > 0 {
				s.offer(doc)
				needed = s.needed()
			}
		}
	}
	clear(s.promising[:])
	clear(s.estimates[:])
}

// earned moves a clause on to a document, and returns what it adds to its score.
func (s *seeder) earned(c *clause, doc docID) float64 {
	if c.postings = seek(c.postings, doc); len(c.postings) == 0 || c.postings[0].doc() != doc {
		return 0
	}
	return c.weight * saturate(s.frequency(c, c.postings[0]))
}

func (s *seeder) offer(doc docID) {
	sum := 0.0
	for i := range s.scoring {
		sum += s.earned(&s.scoring[i], doc)
	}
	d := s.scored(doc, sum*s.fit(doc, false))
	if !d.beats(s.floor) || !s.admits(doc) {
		return
	}
	if s.want <= fewSeeds {
		at, _ := slices.BinarySearchFunc(s.best, d, bestFirst)
		if s.best = slices.Insert(s.best, at, d); len(s.best) >= s.want {
			s.best, s.floor = s.best[:s.want], s.best[s.want-1]
		}
	} else if s.best = append(s.best, d); len(s.best) > s.want+s.want/2 {
		s.trim()
		s.floor = s.best[s.want-1]
	}
}

func (s *seeder) trim() {
	slices.SortFunc(s.best, bestFirst)
	s.best = s.best[:min(len(s.best), s.want)]
}
