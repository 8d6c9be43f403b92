package textindex

// borrow sets a candidate's frequency for each clause: its own, and a share
// of its neighbours'. A reply often leaves out the words that it answers.
func (pl *pool) borrow(c *candidate, frequencies []float64) {
	clear(frequencies)
	for _, m := range c.matches {
		frequencies[m.clause] = m.frequency
	}
	for side, n := range c.adjacent {
		for away := 0; n != nil && away < len(neighbourShares); away, n = away+1, n.adjacent[side] {
			for _, m := range n.matches {
				switch {
				case pl.clauses[m.clause].role != topic || pl.repeats(c.doc, n.doc):
				case m.asked && side == before && away == 0:
					frequencies[m.clause] += m.frequency * replyShare / askedCount
				default:
					frequencies[m.clause] += m.frequency * neighbourShares[away]
				}
			}
		}
	}
}

// A group is documents that belong together: a sitting, which is a thread on
// one day, or the statements about one subject. The zero group is none.
type group struct {
	thread termID
	key    uint64 // the day, or the subject's hash
}

func (v *view) sitting(doc docID) group {
	if thread := v.detail(doc).thread; thread != 0 {
		return group{thread, uint64(dayOf(v.times[doc]))}
	}
	return group{}
}

func (v *view) groupsOf(doc docID) [3]group {
	links := v.detail(doc).links
	return [3]group{v.sitting(doc), {key: links[0]}, {key: links[1]}}
}

// scoreGroups scores each group as one document with its members' highest
// frequency for each clause. Unlike a sum, that gives repetition no reward.
func (pl *pool) scoreGroups() map[group]float64 {
	width := len(pl.clauses)
	rows := make(map[group]int, len(pl.members))
	var table []float64
	for _, c := range pl.members {
		for _, g := range pl.groupsOf(c.doc) {
			if g == (group{}) {
				continue
			}
			row, ok := rows[g]
			if !ok {
				row, table = len(table), append(table, make([]float64, width)...)
				rows[g] = row
			}
			for _, m := range c.matches {
				if pl.clauses[m.clause].role == topic {
					table[row+m.clause] = max(table[row+m.clause], m.frequency)
				}
			}
		}
	}
	scores := make(map[group]float64, len(rows))
	for g, row := range rows {
		share := subjectShare
		if g.thread != 0 {
			share = sittingShare
		}
		scores[g] = share * pl.sum(table[row:row+width])
	}
	return scores
}

func (pl *pool) sum(frequencies []float64) float64 {
	sum := 0.0
	for i, f := range frequencies {
		if f > 0 {
			sum += pl.clauses[i].weight * saturate(f)
		}
	}
	return sum
}

func (pl *pool) score(c *candidate, frequencies []float64, groupScores map[group]float64) float64 {
	own := pl.sum(frequencies)
	if own == 0 {
		return 0
	}
	context, groups := 0.0, pl.groupsOf(c.doc)
	for _, g := range groups {
		context = max(context, groupScores[g])
	}
	if groups == [3]group{} {
		// A lone document is its own context, or it would lose to any in a group.
		context = subjectShare * own
	}
	return (own + context) * pl.fit(c.doc, pl.statesDate(frequencies)) * pl.promise(c)
}

// promise is how likely a document is to hold an answer, whatever its subject.
func (pl *pool) promise(c *candidate) float64 {
	promise, traits := 1.0, pl.briefs[c.doc].traits
	if pl.asksWhen && traits&tellsTime != 0 {
		promise = datedAnswer
	}
	if traits&spoken == 0 {
		return promise
	}
	previous := c.adjacent[before]
	for _, sign := range []bool{
		c.opens || previous != nil && pl.sitting(previous.doc) != pl.sitting(c.doc),
		traits&tellsTime != 0,
		traits&firstPerson != 0 && has(pl.speakers, c.doc),
	} {
		if sign {
			promise *= newsSign
		}
	}
	return promise
}

// statesDate reports whether a text spells out the query's date, which is as
// good as being written on it.
func (pl *pool) statesDate(frequencies []float64) bool {
	stated := 0
	for i, f := range frequencies {
		if pl.clauses[i].role == dateWord && f > 0 {
			stated++
		}
	}
	return stated > 0 && stated == pl.dateWords
}
