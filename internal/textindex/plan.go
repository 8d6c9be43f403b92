package textindex

import (
	"math"
	"slices"
	"time"
)

// maxQueryWords bounds the work that a pasted page can cause.
const maxQueryWords = 128

// A role says what part a clause plays in a query.
type role uint8

const (
	topic       role = iota // a word that says what is sought
	dateWord                // a word of a date, matched as text
	speakerName             // a speaker's name, matched as text
	attribute               // the speaker or the time of the document itself
)

// A clause is one thing that a document earns score for having.
type clause struct {
	postings []posting
	weight   float64
	role     role
}

// A plan is a query as understood against one view.
type plan struct {
	*view
	clauses   []clause
	speakers  []posting // the documents of the speakers that the query is about
	periods   [][2]int64
	dateWords int // how many distinct words spell the periods
	asksWhen  bool
	tags      []tagFilter
	from, to  int64

	planned map[string]bool // the stems that have a clause
}

func newPlan(v *view, q Query) *plan {
	p := &plan{view: v, from: math.MinInt64, to: math.MaxInt64, planned: map[string]bool{}}
	if !q.From.IsZero() {
		p.from = q.From.UnixMicro()
	}
	if !q.To.IsZero() {
		p.to = q.To.UnixMicro()
	}
	for _, tag := range q.Tags {
		p.tags = append(p.tags, v.tagFilter(tag))
	}
	tokens := tokenise(nil, q.Text)
	tokens = tokens[:min(len(tokens), 8*maxQueryWords)]
	var words []string
	for _, t := range tokens {
		if t.shape == plainWord {
			words = append(words, t.text)
		}
	}
	p.asksWhen = asksWhen(words)
	periods, dateWords := readDates(words, q.Now)
	slices.Sort(dateWords)
	dateWords = slices.Compact(dateWords)
	p.dateWords = len(dateWords)
	p.addPeriods(periods)
	names := p.addSpeakers(tokens)
	vagueWords, telling := splitVague(meaningful(tokens))
	p.addTokens(telling, dateWords, names)
	p.addJoinedWords(words)
	// Sharing only "know" does not answer "what do we know about zebras".
	if len(p.clauses) > 0 || len(telling) == 0 {
		for _, t := range vagueWords {
			p.addForms(t.text, vagueShare, topic)
		}
	}
	return p
}

func asksWhen(words []string) bool {
	return len(words) > 1 && (words[0] == "when" || words[0] == "how" && words[1] == "long")
}

// meaningful drops the words that only make a query a sentence, unless it has no others.
func meaningful(tokens []token) []token {
	shouted := !slices.ContainsFunc(tokens, func(t token) bool { return !t.capitals && len(t.text) > 1 })
	var kept []token
	for i, t := range tokens {
		framing := i+1 < len(tokens) && tokens[i+1].text == "of" && slices.Contains(framingWords, t.text)
		if !framing && (traitsOfWord[t.text]&grammatical == 0 || t.capitals && !shouted) {
			kept = append(kept, t)
		}
	}
	if kept == nil {
		return tokens
	}
	return kept
}

// splitVague sets apart the words that fit any subject. "Go" and "Make" are not among them.
func splitVague(tokens []token) (vagueWords, telling []token) {
	for _, t := range tokens {
		if traitsOfWord[t.text]&vague != 0 && !t.capitalised {
			vagueWords = append(vagueWords, t)
		} else {
			telling = append(telling, t)
		}
	}
	return vagueWords, telling
}

// framingWords say nothing when "of" follows: "what kind of cache".
var framingWords = []string{"kind", "kinds", "sort", "sorts", "type", "types"}

// add makes a clause of a list, if any of it is visible.
func (p *plan) add(list []posting, share float64, role role) bool {
	n := p.count(list)
	if n > 0 {
		p.clauses = append(p.clauses, clause{list, share * p.rarity(n), role})
	}
	return n > 0
}

// addPeriods matches the documents written in the periods that the query names.
func (p *plan) addPeriods(periods []period) {
	if len(periods) == 0 {
		return
	}
	earliest, latest := int64(math.MaxInt64), int64(math.MinInt64)
	for _, period := range periods[:min(len(periods), 4*yearsBack)] {
		p.periods = append(p.periods, [2]int64{period.start.UnixMicro(), period.end.UnixMicro()})
		earliest, latest = min(earliest, period.start.UnixMicro()), max(latest, period.end.UnixMicro())
	}
	var list []posting
	for doc, at := range p.times[:p.end] {
		if earliest <= at && at < latest && p.timeliness(at) == 1 {
			list = append(list, postingOf(docID(doc), 1))
		}
	}
	p.add(list, periodShare, attribute)
}

// timeliness is 1 within a named period, and fades to 0 over the days after
// it, since people report things after they happen.
func (p *plan) timeliness(at int64) float64 {
	best := 0.0
	for _, period := range p.periods {
		if at >= period[0] {
			daysLate := float64(max(at-period[1]+1, 0)) / float64((24 * time.Hour).Microseconds())
			best = max(best, 1-daysLate/reportingDays)
		}
	}
	return best
}

// admits applies the query's filters.
func (p *plan) admits(doc docID) bool {
	if at := p.times[doc]; at < p.from || at > p.to {
		return false
	}
	return !slices.ContainsFunc(p.tags, func(f tagFilter) bool {
		links := p.detail(doc).links
		return !f.subjects[links[0]] && !f.subjects[links[1]] && !has(f.docs, doc)
	})
}

// A tagFilter is the documents that have a tag, and the things that they describe.
type tagFilter struct {
	docs     []posting
	subjects map[uint64]bool
}

func (v *view) tagFilter(tag string) tagFilter {
	f := tagFilter{v.clip(v.words.postings(tagTerm(tag))), map[uint64]bool{}}
	for _, p := range f.docs {
		if d := v.detail(p.doc()); d.links[0] != 0 && d.same == 0 && v.weight(p.doc()) > 0 {
			f.subjects[d.links[0]] = true
		}
	}
	return f
}
