package events

import (
	"cmp"
	"slices"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/codec"
	"github.com/meshbridge/meshbridge/hmp/internal/governance"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/reply"
	"github.com/meshbridge/meshbridge/store"
)

const longestName = 600

// A decoder turns records into entries for every reader at once. So it looks at
// all that the store holds, and each reader's filter decides what is shown.
type decoder struct {
	tx      *ledger.Tx
	cursors cursors
	entries []*entry
	weight  int
	// outcome is set while decoding what a vote enacted, whose events stand at its place.
	outcome *store.Record
}

func (d *decoder) placeOf(r *store.Record, index int) place {
	if d.outcome == nil {
		return placeOf(r, index)
	}
	return placeOf(d.outcome, d.entries[len(d.entries)-1].place.index+1)
}

// Each event has a fixed index within its record, which does not shift when another is erased.
const indexesPerTarget = store.MaxFollows

func (d *decoder) record(r *store.Record) {
	if r.Erased || (ledger.Moved(r) && !governance.ArrivedInForce(d.tx, r)) {
		return
	}
	d.effects(r)
	motions, inForce := governance.Turned(d.tx, r)
	d.outcome = r
	for _, motion := range motions {
		if inForce {
			d.effects(motion)
		} else {
			d.undo(motion)
		}
	}
	d.outcome = nil
}

// undo reports the end of what a provisional result had put in force.
func (d *decoder) undo(motion *store.Record) {
	if s, retired := ledger.Retirements.Read(motion); retired {
		d.restorations(s, motion, 0, map[store.ID]bool{})
	} else {
		d.add(d.placeOf(motion, 0), ledger.Retracted, motion, motion, nil)
	}
}

func (d *decoder) effects(r *store.Record) {
	if s, ok := ledger.Tombstones.Read(r); ok {
		d.erasures(s)
	} else if s, ok := ledger.Retirements.Read(r); ok {
		d.retirements(s)
	} else {
		d.arrival(r)
	}
}

// arrival also reports the retirements that came ahead of a record, as they can in a sync.
func (d *decoder) arrival(r *store.Record) {
	d.add(d.placeOf(r, 0), added, r, r, nil)
	for i, s := range d.tx.RetiredBy(r) {
		if s.Seq < cmp.Or(d.outcome, r).Seq {
			d.add(d.placeOf(r, 1+i), d.effect(s, r), s.Record, r, s.Says.By)
		}
	}
}

func (d *decoder) retirements(s ledger.Statement[ledger.Retirement]) {
	seen := map[store.ID]bool{}
	for i, id := range s.Says.Targets {
		target := d.earlier(id, s.Record, seen)
		undone, undoes := ledger.Retirements.Read(target)
		switch {
		case target == nil || target.Erased || d.tx.Permanent(target):
		case ledger.Moved(target) && !d.tx.Enactment(target).InForce():
		case !undoes:
			d.add(d.placeOf(s.Record, i*indexesPerTarget), d.effect(s, target), s.Record, target, s.Says.By)
		case d.tx.TakesEffect(s.Record, target):
			d.restorations(undone, s.Record, i*indexesPerTarget, seen)
		}
	}
}

func (d *decoder) restorations(undone ledger.Statement[ledger.Retirement], cause *store.Record, firstIndex int, seen map[store.ID]bool) {
	for i, id := range undone.Says.Targets {
		if back := d.earlier(id, cause, seen); back != nil && !back.Erased && d.standsAfter(back, cause) {
			d.add(d.placeOf(cause, firstIndex+i), restored, cause, back, nil)
		}
	}
}

// standsAfter reports whether nothing up to a record still retires a statement.
func (d *decoder) standsAfter(statement, r *store.Record) bool {
	return !slices.ContainsFunc(d.tx.RetiredBy(statement), func(s ledger.Statement[ledger.Retirement]) bool {
		return s.Seq < r.Seq && s.Visibility >= r.Visibility
	})
}

func (d *decoder) effect(s ledger.Statement[ledger.Retirement], target *store.Record) string {
	switch {
	case !d.tx.TakesEffect(s.Record, target):
		return ledger.Disputed
	case s.Says.Archive:
		return ledger.Archived
	case len(s.Says.By) > 0:
		return ledger.Replaced
	}
	return ledger.Retracted
}

func (d *decoder) erasures(s ledger.Statement[ledger.Tombstone]) {
	seen := map[store.ID]bool{}
	for i, id := range s.Says.Targets {
		target := d.earlier(id, s.Record, seen)
		if target != nil && target.Erased && ledger.KindOf(target) != ledger.Retirements.Name() && target.Visibility >= s.Visibility {
			d.encode(&entry{place: d.placeOf(s.Record, i), change: erased, cause: headerOf(s.Record)}, event{ID: id.String(), Visibility: s.Visibility})
		}
	}
}

// earlier returns a record that arrived before another, once.
func (d *decoder) earlier(id store.ID, than *store.Record, seen map[store.ID]bool) *store.Record {
	if seen[id] {
		return nil
	}
	seen[id] = true
	if r := d.tx.Raw().Get(id); r != nil && r.Seq < cmp.Or(d.outcome, than).Seq {
		return r
	}
	return nil
}

func (d *decoder) add(at place, what string, cause, subject *store.Record, heirs []store.ID) {
	summary, summarised := d.tx.SummariseForAll(subject)
	record := subject.ID.String()
	if !summarised {
		summary = ledger.Summary{Kind: ledger.KindOf(subject), ID: record}
	}
	budget := reply.Size{}.Budget()
	shown := event{
		Kind: summary.Kind, ID: summary.ID, Name: budget.ClipTo(summary.Name, longestName), Text: budget.Clip(summary.Text),
		Project: summary.Project, Thread: budget.ClipTo(summary.Thread, longestName),
		Tags: reply.Prefix(budget, summary.Tags), Concepts: reply.Prefix(budget, summary.Concepts),
		ReplacedBy: reply.Prefix(budget, heirs), Visibility: min(cause.Visibility, subject.Visibility),
	}
	if shown.Clipped = budget.More("").Truncated; shown.ID != record {
		shown.Record = record
	}
	e := &entry{
		place: at, change: what, cause: headerOf(cause), bookkeeping: !summarised,
		about: ledger.Summary{Kind: summary.Kind, Project: summary.Project, Tags: summary.Tags, Concepts: summary.Concepts},
	}
	if e.subject = e.cause; subject != cause {
		e.subject = headerOf(subject)
	}
	d.encode(e, shown)
}

func (d *decoder) encode(e *entry, shown event) {
	e.Cursor = d.cursors.fixed(e.place)
	shown.Cursor, shown.Change, shown.Recorded = e.Cursor, change(e.change), e.cause.Time.Truncate(time.Millisecond)
	shown.Author, shown.Caller, shown.Trust = e.cause.Author, e.cause.Caller, d.tx.Trust(e.cause.Author)
	var err error
	e.JSON, err = codec.Marshal(shown)
	d.tx.Fail(err)
	d.entries, d.weight = append(d.entries, e), d.weight+e.weight()
}

// headerOf keeps what a view judges a record by, and lets go of its bytes. It drops
// the mark of a moved record, since the event is of a time when that was in force.
func headerOf(r *store.Record) *store.Record {
	kept := &store.Record{Header: r.Header, ID: r.ID, Seq: r.Seq, Caller: r.Caller}
	kept.Kind, kept.Key, kept.Follows = ledger.KindOf(r), slices.Clone(r.Key), nil
	return kept
}
