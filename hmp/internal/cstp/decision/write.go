package decision

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/graph"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/store"
)

// NewID returns eight hex digits that no decision or link on this node uses.
func NewID(tx *ledger.Tx) string {
	for all := tx.Unfiltered(); ; {
		var random [4]byte
		rand.Read(random[:])
		id := hex.EncodeToString(random[:])
		if all.First(ledger.AliasKey(id)) == nil && all.First(fromKey(id)) == nil && all.First(toKey(id)) == nil {
			return id
		}
	}
}

// Complete fills in what a decision may leave out, and drops a summary that only repeats it.
func Complete(f Fields) Fields {
	if f.Text("summary") == f.Text("decision") {
		f = f.Without("summary")
	}
	f.Default("category", "process")
	f.Default("stakes", "medium")
	f.Default("confidence", 0.5)
	if f.Has("outcome") {
		f.Default("status", Reviewed)
	}
	f.Default("status", Pending)
	return f
}

// LinkConcepts finds or makes the concepts that a decision names. The level
// that it returns is no wider than any of theirs.
func LinkConcepts(tx *ledger.Tx, names []string, project string, level store.Visibility) ([]ledger.Ref, store.Visibility, error) {
	for _, name := range names {
		if c, err := graph.Resolve(tx, "", strings.TrimSpace(name), ledger.Scope{Project: project}); err == nil {
			level = min(level, c.Visibility)
		}
	}
	var refs []ledger.Ref
	for i, name := range names {
		ref, _, err := graph.Link(tx, fmt.Sprintf("concepts[%d]", i), name, project, level)
		if err != nil {
			return nil, 0, err
		}
		if !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
	}
	return refs, level, nil
}

// MayChange reports whether the caller may update or replace the decision.
func (d Decision) MayChange(tx *ledger.Tx) bool {
	return d.Version.Author == tx.Self() && tx.MayChange(d.Version.Record)
}

// Update writes the decision's next version, with some fields changed.
func (d Decision) Update(tx *ledger.Tx, changes Fields) (store.Visibility, error) {
	next := d.Version.Says
	next.Fields, next.Source = slices.Clone(next.Fields), ""
	if changes.Has("decision") {
		next.Fields = next.Fields.Without("summary")
	}
	next.Fields.Overlay(changes)
	if err := CheckOwn(next.Fields); err != nil {
		return 0, err
	}
	return d.Version.Visibility, d.succeed(tx, next, d.Version.Visibility, nil)
}

// CheckOwn refuses a decision that could be stored, but not imported from a bundle.
func CheckOwn(f Fields) error {
	object := f.JSON()
	if len(object) > MaxBytes/2 { // the rest is for reviews and provenance
		return fault.New(fault.TooLarge, "the decision would take %d bytes; the limit is %d, so shorten it", len(object), MaxBytes/2)
	}
	if flaw := DecisionShape(gjson.ParseBytes(object)); flaw != nil {
		return fault.Field(strings.TrimPrefix(flaw.Path, "."), "%s", flaw.Cause)
	}
	return nil
}

// Replace puts another account of the decision in its place, outcome and all.
func (d Decision) Replace(tx *ledger.Tx, next Version, level store.Visibility) error {
	var outdated []*store.Record
	for r := range tx.Find(reviewKey(lineOf(d.Version))) {
		if r.Author == tx.Self() && tx.MayChange(r) && tx.Live(r) {
			outdated = append(outdated, r)
		}
	}
	for quote := range Quotes.Live(tx, fromKey(d.ID)) {
		if quote.Author == tx.Self() && tx.MayChange(quote.Record) {
			outdated = append(outdated, quote.Record)
		}
	}
	return d.succeed(tx, next, level, outdated)
}

func (d Decision) succeed(tx *ledger.Tx, next Version, level store.Visibility, outdated []*store.Record) error {
	if !d.MayChange(tx) {
		return fault.New(fault.Forbidden, "decision %s was written by someone else, so this caller can review it or link to it but not change it", d.ID)
	}
	next.Line = lineOf(d.Version)
	for s := range Versions.Live(tx, ledger.AliasKey(d.Version.Says.Fields.Text("id"))) {
		if sameLine(s, d.Version) && tx.MayChange(s.Record) {
			outdated = append(outdated, s.Record)
		}
	}
	written, err := Versions.Write(tx, next, level, d.Version.Record)
	if err == nil {
		_, err = tx.Retire(outdated, []*store.Record{written.Record}, "")
	}
	return err
}

// Review adds the caller's review, as visible as the decision.
func (d Decision) Review(tx *ledger.Tx, fields Fields) (ledger.Statement[Review], error) {
	own := d.Version.Says.Fields
	review := Review{Line: lineOf(d.Version), ID: own.Text("id"), Project: own.Text("project"), Fields: fields, Entitled: d.MayChange(tx)}
	earlier := slices.Collect(Reviews.Find(tx, reviewKey(review.Line)))
	level := alongside(tx, d.Version.Visibility)
	return Reviews.Write(tx, review, level, ledger.Heads(earlier, level)...)
}

// alongside returns the level of a remark on something at a level: the same,
// except that only a person's remarks become public.
func alongside(tx *ledger.Tx, level store.Visibility) store.Visibility {
	if tx.Caller.Person {
		return level
	}
	return min(level, store.Mesh)
}
