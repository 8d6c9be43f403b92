package decision

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
)

// The statuses of a decision.
const (
	Pending  = "pending"
	Reviewed = "reviewed"
)

// A Brief is what filters and statistics need of a decision. It keeps none of
// the record alive, so that all of a large store's briefs fit in memory.
type Brief struct {
	ID      string
	seq     uint64 // its version's position in the store
	reviews []uint64
	Created time.Time
	// Day is the date as it was written, whatever its zone.
	Day, ReviewBy                     string
	Title, Headline, Pattern          string
	Category, Stakes, Status, Outcome string
	RecordedBy, Project, Feature      string
	PR                                int64
	Confidence                        float64
	Tags                              []string
	Reasons                           []Reason
	// Foreign marks what was imported or is another author's, and so says
	// nothing of this agent's calibration.
	Foreign bool
}

// A Reason is the measurable part of one of a decision's reasons.
type Reason struct {
	Type     string
	Strength float64
}

// DefaultStrength is that of a reason which gives none.
const DefaultStrength = 0.8

// Brief summarises the decision.
func (d Decision) Brief(tx *ledger.Tx) Brief {
	f := d.Fields()
	common := func(text string) string { return unique.Make(text).Value() }
	headline := strings.Clone(Headline(f))
	b := Brief{
		ID: strings.Clone(d.ID), seq: d.Version.Seq, reviews: d.reviews, Created: cmp.Or(d.Version.Says.created(), d.Version.Time),
		Title: Cut(headline, 80), Headline: headline, Pattern: strings.Clone(f.Text("pattern")), ReviewBy: common(day(f.Text("review_by"))),
		Category: common(f.Text("category")), Stakes: common(f.Text("stakes")), Status: common(f.Text("status")), Outcome: common(f.Text("outcome")),
		RecordedBy: common(f.Text("recorded_by")), Project: common(f.Text("project")), Feature: common(f.Text("feature")),
		PR: f.Get("pr").Int(), Confidence: f.Get("confidence").Num, Foreign: f.Has("provenance") || d.Version.Author != tx.Self(),
	}
	b.Day = common(cmp.Or(day(d.Version.Says.dateText()), b.Created.Format(time.DateOnly)))
	for _, tag := range f.Texts("tags") {
		b.Tags = append(b.Tags, common(tag))
	}
	for _, reason := range f.Get("reasons").Array() {
		strength := DefaultStrength
		if given := reason.Get("strength"); Unit(given) == nil {
			strength = given.Num
		}
		b.Reasons = append(b.Reasons, Reason{common(cmp.Or(reason.Get("type").Str, "unknown")), strength})
	}
	return b
}

func day(moment string) string {
	day := Cut(strings.TrimSpace(moment), len(time.DateOnly))
	if _, err := time.Parse(time.DateOnly, day); err != nil {
		return ""
	}
	return day
}

// IsReviewed reports whether the decision has an outcome that counts.
func (b Brief) IsReviewed() bool { return b.Status == Reviewed && b.Outcome != "" }

// Load returns the whole of a decision that this transaction has listed.
func (b Brief) Load(tx *ledger.Tx) (Decision, bool) {
	s, ok := Versions.Read(tx.At(b.seq))
	if !ok {
		return Decision{}, false
	}
	d := judged(s, reviewsAt(tx, b.reviews))
	d.ID = b.ID
	return d, true
}

// A Filter selects decisions. Its conditions must all hold, and an empty one always does.
type Filter struct {
	Category, Agent, Feature string
	// Project may also be * for all, or - for none.
	Project string
	// A decision needs any one of each list.
	Stakes, Statuses, Tags []string
	// From and To are days, both included.
	From, To string
	// Own leaves out foreign decisions.
	Own bool
	// Words must all occur in the decision, its context or its pattern, in any case.
	Words string
}

// Keeps tests all but Words.
func (f Filter) Keeps(b Brief) bool {
	is := func(wanted, value string) bool { return wanted == "" || wanted == value }
	among := func(wanted []string, values ...string) bool {
		return len(wanted) == 0 || slices.ContainsFunc(values, func(value string) bool { return slices.Contains(wanted, value) })
	}
	inProject := is(f.Project, cmp.Or(b.Project, ledger.NoProject)) || f.Project == ledger.AllProjects
	return is(f.Category, b.Category) && is(f.Agent, b.RecordedBy) && inProject && is(f.Feature, b.Feature) &&
		among(f.Stakes, b.Stakes) && among(f.Statuses, b.Status) && among(f.Tags, b.Tags...) &&
		b.Day >= f.From && (f.To == "" || b.Day <= f.To) && (!f.Own || !b.Foreign)
}

// Among returns those of some briefs that the filter keeps.
func (f Filter) Among(briefs []Brief) []Brief {
	var kept []Brief
	for _, b := range briefs {
		if f.Keeps(b) {
			kept = append(kept, b)
		}
	}
	return kept
}

// Select returns the briefs that pass the filter, newest first.
func (f Filter) Select(tx *ledger.Tx) []Brief {
	words := strings.Fields(strings.ToLower(f.Words))
	var briefs []Brief
	for d := range All(tx) {
		if b := d.Brief(tx); f.Keeps(b) && mentionsAll(d.Version.Says.Fields, words) {
			briefs = append(briefs, b)
		}
	}
	slices.SortFunc(briefs, func(a, b Brief) int { return cmp.Or(b.Created.Compare(a.Created), strings.Compare(a.ID, b.ID)) })
	return briefs
}

func mentionsAll(f Fields, words []string) bool {
	if len(words) == 0 {
		return true
	}
	text := strings.ToLower(f.Text("decision") + "\n" + f.Text("context") + "\n" + f.Text("pattern"))
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}
