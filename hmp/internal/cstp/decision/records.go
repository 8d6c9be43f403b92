package decision

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/graph"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/store"
)

// Kind is what search results call a decision.
const Kind = graph.KindDecision

// The kinds of record.
const (
	Versions = ledger.Kind[Version]("decision")
	Reviews  = ledger.Kind[Review]("decision_review")
	Links    = ledger.Kind[Link]("decision_link")
	Quotes   = ledger.Kind[Quote]("decision_quote")
	Annexes  = ledger.Kind[Annex]("decision_annex")
)

// Kinds lists them for the ledger.
var Kinds = []ledger.AnyKind{Versions, Reviews, Links, Quotes, Annexes}

// A Version is a whole decision. An update is a later one that replaces it.
type Version struct {
	// Fields are CSTP's file form, less the text of other decisions: see Quote.
	Fields Fields `json:"fields"`
	// Line is the first version's record, and zero in that one. Short ids can
	// collide, so it is the line that makes versions one decision.
	Line     store.ID     `json:"line,omitzero"`
	Concepts []ledger.Ref `json:"concepts,omitempty"`
	// Undated stands in for the date of a decision that came without one.
	Undated time.Time `json:"undated,omitzero"`
	// Source is the fingerprint of what was imported, by which a repeat is known.
	Source string   `json:"source,omitempty"`
	Annex  store.ID `json:"annex,omitzero"`
}

// Check implements ledger.Body. It asks only for what the view can't do
// without, because it runs on every read.
func (v Version) Check(*store.Header) error {
	trust := v.Fields.Get("provenance").Get("trust_score")
	if ident(v.Fields.Get("id")) != nil || Words(v.Fields.Get("decision")) != nil || Unit(v.Fields.Get("confidence")) != nil ||
		(trust.Exists() && Unit(trust) != nil) {
		return errors.New("a decision needs an id and text, and its confidence and any trust score run from 0 to 1")
	}
	return nil
}

// Keys implements ledger.Keyed.
func (v Version) Keys() []store.Key {
	keys := []store.Key{ledger.AliasKey(v.Fields.Text("id"))}
	if v.Source != "" {
		keys = append(keys, sourceKey(v.Source))
	}
	for _, id := range RelatedIDs(v.Fields) {
		keys = append(keys, mentionKey(id))
	}
	return keys
}

func sourceKey(fingerprint string) store.Key {
	return store.Key{Space: "decision source", Name: fingerprint}
}
func mentionKey(id string) store.Key { return store.Key{Space: "decision mention", Name: id} }
func reviewKey(id store.ID) store.Key {
	return store.Key{Space: "decision review", Name: string(id[:])}
}

// Summary implements ledger.Summarised.
func (v Version) Summary() ledger.Summary {
	f := v.Fields
	// The parts are copied because an import keeps every summary until it commits,
	// and each part would keep its whole decision in memory.
	tags := f.Texts("tags")
	for i, tag := range tags {
		tags[i] = strings.Clone(tag)
	}
	summary := ledger.Summary{
		Kind: Kind, Name: strings.Clone(Cut(f.Text("decision"), 80)), Text: searchText(f), Project: strings.Clone(f.Text("project")), Tags: tags,
		Concepts: v.Concepts, EntryType: "event", At: v.created(),
	}
	if trust := f.Get("provenance").Get("trust_score"); trust.Exists() {
		summary.Belief = &trust.Num
	}
	return summary
}

func (v Version) dateText() string { return cmp.Or(v.Fields.Text("date"), v.Fields.Text("created_at")) }

func (v Version) created() time.Time {
	moment, _ := op.ParseMoment(v.dateText())
	return cmp.Or(moment.Start(), v.Undated)
}

func searchText(f Fields) string {
	bridge := f.Get("bridge")
	parts := []string{f.Text("decision"), f.Text("context"), f.Text("pattern")}
	for _, reason := range f.Get("reasons").Array() {
		parts = append(parts, reason.Get("text").Str)
	}
	for _, side := range []string{bridge.Get("structure").Str, bridge.Get("function").Str} {
		if !slices.Contains(parts, side) { // a derived bridge only repeats them
			parts = append(parts, side)
		}
	}
	parts = append(parts, f.Text("actual_result"), f.Text("lessons"))
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n")
}

// Fold implements ledger.Folded.
func (v Version) Fold(tx *ledger.Tx, r *store.Record) (ledger.Summary, bool) {
	d, stands := standing(tx, ledger.Statement[Version]{Record: r, Says: v})
	if !stands {
		return ledger.Summary{}, false
	}
	return d.summary(), true
}

// Whole implements ledger.Composite.
func (v Version) Whole(tx *ledger.Tx, r *store.Record) []*store.Record {
	own, id := ledger.Statement[Version]{Record: r, Says: v}, v.Fields.Text("id")
	var whole []*store.Record
	for s := range Versions.Find(tx, ledger.AliasKey(id)) {
		if !sameLine(s, own) {
			continue
		}
		whole = append(whole, s.Record)
		annex := tx.Get(s.Says.Annex)
		if annex != nil && bytes.Contains(annex.Body, []byte(strings.Trim(s.Says.Fields.Get("decision").Raw, `"`))) &&
			!slices.ContainsFunc(whole, func(r *store.Record) bool { return r.ID == annex.ID }) {
			whole = append(whole, annex)
		}
	}
	whole = slices.AppendSeq(whole, tx.Find(reviewKey(lineOf(own))))
	// Links go with the decision that their id leads to.
	names := []string{lineOf(own).String()}
	if holder, held := Find(tx, id); !held || sameLine(holder.Version, own) {
		names = append(names, id)
	}
	for _, name := range names {
		whole = slices.AppendSeq(slices.AppendSeq(whole, tx.Find(fromKey(name))), tx.Find(toKey(name)))
	}
	return whole
}

// A Review is one reviewer's account of how a decision turned out.
type Review struct {
	Line    store.ID `json:"line"`
	ID      string   `json:"id"`
	Project string   `json:"project,omitempty"`
	// Fields are those of reviewFields that it sets.
	Fields Fields `json:"fields"`
	// Entitled says that its caller was one who may change the decision.
	Entitled bool `json:"entitled,omitempty"`
}

// reviewFields are the fields of a decision that a review fills.
var reviewFields = []string{"outcome", "reviewed_at", "actual_result", "lessons", "review_notes", "affected_kpis", "reviewed_by"}

// Check implements ledger.Body.
func (r Review) Check(*store.Header) error {
	if !validID.MatchString(r.ID) || outcome(r.Fields.Get("outcome")) != nil {
		return errors.New("a review needs a decision's id and an outcome")
	}
	return nil
}

// Keys implements ledger.Keyed.
func (r Review) Keys() []store.Key { return []store.Key{reviewKey(r.Line)} }

// Summary implements ledger.Summarised, so that a decision is found by its lessons.
func (r Review) Summary() ledger.Summary {
	return ledger.Summary{Kind: Kind, Text: searchText(r.Fields), Project: r.Project}
}

// Fold implements ledger.Folded. A review that does not give the outcome stays
// out of search, where it would pass for the decision's author's.
func (r Review) Fold(tx *ledger.Tx, record *store.Record) (ledger.Summary, bool) {
	d, found := ofLine(tx, r.ID, r.Line)
	if !found || d.Verdict.Record == nil || d.Verdict.ID != record.ID {
		return ledger.Summary{}, false
	}
	return d.summary(), true
}

// An Annex holds the members of an imported bundle that this version does not
// know. They go out again with the decisions that came with them.
type Annex struct {
	Members  Fields `json:"members"`
	Patterns Fields `json:"patterns"`
}

// Check implements ledger.Body.
func (Annex) Check(*store.Header) error { return nil }

// Cut returns the first characters of a text.
func Cut(text string, characters int) string {
	for i := range text {
		if characters == 0 {
			return text[:i]
		}
		characters--
	}
	return text
}

// Stamp writes a time as CSTP servers do.
func Stamp(at time.Time) string {
	if at = at.UTC().Truncate(time.Microsecond); at.Nanosecond() == 0 {
		return at.Format("2006-01-02T15:04:05-07:00")
	}
	return at.Format("2006-01-02T15:04:05.000000-07:00")
}
