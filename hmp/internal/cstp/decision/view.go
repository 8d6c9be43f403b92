package decision

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/store"
)

// A Decision is what stands of one line of versions and its reviews.
type Decision struct {
	// ID is the short id, unless another decision holds that; then it is the line's.
	ID      string
	Version ledger.Statement[Version]
	// Verdict is the review that gives the outcome; its Record is nil if none does.
	Verdict ledger.Statement[Review]
	// Opinions are the latest reviews of everyone else.
	Opinions []ledger.Statement[Review]

	reviews []uint64 // the positions of all its live reviews
}

func lineOf(s ledger.Statement[Version]) store.ID { return cmp.Or(s.Says.Line, s.ID) }

// Nobody can add to another author's line by naming it.
func sameLine(a, b ledger.Statement[Version]) bool {
	return a.Author == b.Author && lineOf(a) == lineOf(b)
}

// named returns the decisions that claim a short id, its holder first: this
// agent's before another's, and then the oldest. known saves decoding a record again.
func named(tx *ledger.Tx, id string, known ledger.Statement[Version]) []Decision {
	var versions []ledger.Statement[Version]
	for r := range tx.Find(ledger.AliasKey(id)) {
		if known.Record != nil && r.ID == known.ID {
			versions = append(versions, known)
		} else if s, ok := Versions.Read(r); ok {
			versions = append(versions, s)
		}
	}
	type line struct {
		author string
		first  store.ID
	}
	var order []line
	latest := map[line]ledger.Statement[Version]{}
	for _, s := range ledger.Ordered(versions) {
		key := line{s.Author, lineOf(s)}
		if _, seen := latest[key]; !seen {
			order, latest[key] = append(order, key), ledger.Statement[Version]{}
		}
		if tx.Live(s.Record) {
			latest[key] = s
		}
	}
	var own, others []Decision
	for _, key := range order {
		switch s := latest[key]; {
		case s.Record == nil:
		case s.Author == tx.Self():
			own = append(own, reviewed(tx, s))
		default:
			others = append(others, reviewed(tx, s))
		}
	}
	decisions := append(own, others...) //nolint:gocritic // own is not used again
	if len(decisions) > 0 {
		decisions[0].ID = id
	}
	return decisions
}

func reviewed(tx *ledger.Tx, s ledger.Statement[Version]) Decision {
	return judged(s, slices.Collect(Reviews.Live(tx, reviewKey(lineOf(s)))))
}

// reviewsAt returns the live reviews among some positions in the store.
func reviewsAt(tx *ledger.Tx, positions []uint64) (reviews []ledger.Statement[Review]) {
	for _, seq := range positions {
		if review, ok := Reviews.Read(tx.At(seq)); ok && tx.Live(review.Record) {
			reviews = append(reviews, review)
		}
	}
	return reviews
}

// judged picks the verdict: the latest review by someone entitled to change
// the decision or, while it has no outcome, that of the first of its node's
// other callers to give one. Another author's review is only ever an opinion.
func judged(s ledger.Statement[Version], reviews []ledger.Statement[Review]) Decision {
	d := Decision{ID: lineOf(s).String(), Version: s}
	for _, review := range ledger.Ordered(reviews) {
		d.reviews = append(d.reviews, review.Seq)
		if review.Author == s.Author && review.Says.Entitled {
			d.Verdict = review
			continue
		}
		earlier := slices.IndexFunc(d.Opinions, func(o ledger.Statement[Review]) bool { return o.Author == review.Author && o.Caller == review.Caller })
		if earlier >= 0 {
			d.Opinions[earlier] = review
		} else {
			d.Opinions = append(d.Opinions, review)
		}
	}
	first := slices.IndexFunc(d.Opinions, func(o ledger.Statement[Review]) bool { return o.Author == s.Author })
	if d.Verdict.Record == nil && first >= 0 && !s.Says.Fields.Has("outcome") {
		d.Verdict = d.Opinions[first]
		d.Opinions = slices.Delete(d.Opinions, first, first+1)
	}
	return d
}

// standing returns the decision of which s is the current version.
func standing(tx *ledger.Tx, s ledger.Statement[Version]) (Decision, bool) {
	return first(named(tx, s.Says.Fields.Text("id"), s), func(d Decision) bool { return d.Version.ID == s.ID })
}

func ofLine(tx *ledger.Tx, id string, line store.ID) (Decision, bool) {
	return first(named(tx, id, ledger.Statement[Version]{}), func(d Decision) bool { return lineOf(d.Version) == line })
}

func first(decisions []Decision, test func(Decision) bool) (Decision, bool) {
	if i := slices.IndexFunc(decisions, test); i >= 0 {
		return decisions[i], true
	}
	return Decision{}, false
}

// Find returns the decision with a short id, or with a record of that id.
func Find(tx *ledger.Tx, id string) (Decision, bool) {
	if recordID, err := store.ParseID(id); err == nil {
		if s, ok := Versions.Read(tx.Get(recordID)); ok {
			return current(tx, s)
		}
	}
	return first(named(tx, id, ledger.Statement[Version]{}), func(Decision) bool { return true })
}

func current(tx *ledger.Tx, s ledger.Statement[Version]) (Decision, bool) {
	return first(named(tx, s.Says.Fields.Text("id"), s), func(d Decision) bool { return sameLine(d.Version, s) })
}

// Shown returns the decision in which a version or review that search found still shows.
func Shown(tx *ledger.Tx, r *store.Record) (Decision, bool) {
	if s, ok := Versions.Read(r); ok {
		return standing(tx, s)
	}
	review, ok := Reviews.Read(r)
	if !ok {
		return Decision{}, false
	}
	d, found := ofLine(tx, review.Says.ID, review.Says.Line)
	return d, found && d.Verdict.Record != nil && d.Verdict.ID == r.ID
}

// FromSource returns the decision that an import with this fingerprint became.
func FromSource(tx *ledger.Tx, fingerprint string) (Decision, bool) {
	for s := range Versions.Find(tx, sourceKey(fingerprint)) {
		if d, ok := current(tx, s); ok && s.Author == tx.Self() {
			return d, true
		}
	}
	return Decision{}, false
}

// All yields every decision that the caller may see, in the order of writing.
// It reads the store in order: look-ups for each would soon outgrow the cache.
func All(tx *ledger.Tx) iter.Seq[Decision] {
	return func(yield func(Decision) bool) {
		claimants, reviews := map[string]int{}, map[store.ID][]uint64{}
		for r := range tx.Find(Versions.All()) {
			claimants[gjson.GetBytes(r.Body, "fields.id").Str]++
		}
		for review := range Reviews.Find(tx, Reviews.All()) {
			reviews[review.Says.Line] = append(reviews[review.Says.Line], review.Seq)
		}
		for s := range Versions.Live(tx, Versions.All()) {
			var d Decision
			stands := true
			if id := s.Says.Fields.Text("id"); claimants[id] == 1 {
				d = judged(s, reviewsAt(tx, reviews[lineOf(s)]))
				d.ID = id
			} else {
				d, stands = standing(tx, s)
			}
			if stands && !yield(d) {
				return
			}
		}
	}
}

// Fields returns the decision's file form, reviews included. The caller may change it.
func (d Decision) Fields() Fields {
	f := slices.Clone(d.Version.Says.Fields)
	if d.ID != f.Text("id") {
		f.Set("id", d.ID)
	}
	if d.Verdict.Record != nil {
		f = f.Without(reviewFields...)
		f.Set("status", Reviewed)
		f.Overlay(d.Verdict.Says.Fields.Only(reviewFields...))
	}
	if len(d.Opinions) > 0 {
		others := f.Objects("other_reviews")
		for _, opinion := range d.Opinions {
			review := opinion.Says.Fields.Only(reviewFields...)
			review.Set("author", opinion.Author)
			others = append(others, review)
		}
		f.Set("other_reviews", others)
	}
	return f
}

func (d Decision) summary() ledger.Summary {
	whole := d.Version.Says
	whole.Fields = d.Fields()
	summary := whole.Summary()
	summary.ID = d.ID
	return summary
}

// Trust is how far this agent believes the decision: its trust in the author,
// times the author's in whoever it was imported from.
func (d Decision) Trust(tx *ledger.Tx) float64 {
	trust := tx.Trust(d.Version.Author)
	if score := d.Version.Says.Fields.Get("provenance").Get("trust_score"); score.Exists() {
		trust *= score.Num
	}
	return trust
}

// Agent is the caller's name as recorded_by and reviewed_by give it.
func Agent(tx *ledger.Tx) string {
	if name, isToken := strings.CutPrefix(tx.Caller.Name, "token:"); isToken {
		return name
	}
	return tx.Caller.Name
}
