package ledger

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/store"
)

// Tombstones erase other records. Header and tombstone stay, so that no copy
// can bring the text back.
const Tombstones = Kind[Tombstone]("erase")

// A Tombstone is as visible as its targets, so it reaches all who held them.
type Tombstone struct {
	Targets []store.ID `json:"targets"`
}

// Check implements Body.
func (t Tombstone) Check(*store.Header) error {
	if len(t.Targets) == 0 || len(t.Targets) > store.MaxFollows {
		return errors.New("a tombstone names 1 to 1024 targets")
	}
	return nil
}

// Keys implements Keyed.
func (t Tombstone) Keys() []store.Key { return keysFor(tombstoneKey, t.Targets) }

// Permanent implements Permanent.
func (Tombstone) Permanent() {}

// Movable implements Movable.
func (Tombstone) Movable() {}

func tombstoneKey(id store.ID) store.Key { return store.Key{Space: "erases", Name: string(id[:])} }

// Erase destroys the bodies of records, here and on every node that holds them.
func (tx *Tx) Erase(targets []*store.Record) error {
	if err := tx.checkChangeable(targets); err != nil {
		return err
	}
	for _, r := range targets {
		if !tx.mayErase(tx.draft(r), r) {
			return fault.New(fault.Forbidden, "record %s is by %s, and only its author or a vote can erase it; retract it to raise a dispute, or propose an erasure", r.ID, r.Author)
		}
	}
	if !tx.Caller.Person {
		return fault.Ask(tx.describeErasure(targets), "erasing destroys %d record(s) for good, so a person must agree to it; use the meshbridge command, or retract instead", len(targets))
	}
	for audience, group := range byAudience(slices.Concat(targets, tx.reasonsAbout(targets), tx.copiesOf(targets)), store.Public) {
		tombstone, err := Tombstones.Write(tx.addressing(audience.mesh), Tombstone{Targets: IDs(group)}, audience.level, group...)
		if err != nil {
			return err
		}
		tx.enforce(tombstone.Record)
	}
	return nil
}

// Copied bodies have their text repeated in records of other kinds, which an erasure takes along.
type Copied interface {
	// Copies returns those for some records of this body's kind.
	Copies(*Tx, []*store.Record) []*store.Record
}

// copiesOf returns this agent's own.
func (tx *Tx) copiesOf(erased []*store.Record) (copies []*store.Record) {
	byKind, going := map[string][]*store.Record{}, map[store.ID]bool{}
	for _, r := range erased {
		byKind[r.Kind], going[r.ID] = append(byKind[r.Kind], r), true
	}
	for _, records := range byKind {
		copied, ok := tx.body(records[0]).(Copied)
		if !ok {
			continue
		}
		for _, r := range copied.Copies(tx.Unfiltered(), records) {
			if r.Author == tx.Self() && !going[r.ID] {
				going[r.ID], copies = true, append(copies, r)
			}
		}
	}
	return copies
}

// ForgetQuotes empties the caches as an erasure does, for text that was kept outside the records.
func (tx *Tx) ForgetQuotes() { tx.forgetResults() }

// reasonsAbout returns this agent's retirements that give a reason, which may
// quote its subject, and that would have no target left.
func (tx *Tx) reasonsAbout(erased []*store.Record) (retirements []*store.Record) {
	going := map[store.ID]bool{}
	for _, r := range erased {
		going[r.ID] = true
	}
	for _, r := range erased {
		for s := range Retirements.Find(tx, targetKey(r.ID)) {
			stays := func(id store.ID) bool { return !going[id] && tx.Unfiltered().Get(id) != nil }
			if s.Author == tx.Self() && s.Says.Reason != "" && !going[s.ID] && !slices.ContainsFunc(s.Says.Targets, stays) {
				going[s.ID], retirements = true, append(retirements, s.Record)
			}
		}
	}
	return retirements
}

// TombstonesOf returns the ids of the tombstones that name a record.
func (tx *Tx) TombstonesOf(r *store.Record) []store.ID {
	return IDs(slices.Collect(tx.Find(tombstoneKey(r.ID))))
}

// enforce erases the held targets of a tombstone, where it has the authority. It ignores other kinds.
func (tx *Tx) enforce(r *store.Record) {
	tombstone, _ := Tombstones.Read(r)
	for _, id := range tombstone.Says.Targets {
		target := tx.records.Get(id)
		if target == nil || target.Erased || tx.Permanent(target) || !tx.mayErase(r, target) {
			continue
		}
		if len(tx.shared.erased) == 0 {
			tx.forgetResults()
		}
		tx.records.Erase(target)
		tx.shared.erased = append(tx.shared.erased, target.Seq)
	}
}

// entombed reports whether a tombstone has arrived ahead of a record.
func (tx *Tx) entombed(r *store.Record) bool {
	for tombstone := range tx.records.Find(tombstoneKey(r.ID)) {
		if tx.mayErase(tombstone, r) {
			return !tx.Permanent(r)
		}
	}
	return false
}

// describeErasure quotes what would be lost, as much as a person will read.
func (tx *Tx) describeErasure(targets []*store.Record) string {
	const mostShown, longest = 20, 500
	var effect strings.Builder
	fmt.Fprintf(&effect, "This destroys %d record(s) for good, with their history, here and on every node that holds them:", len(targets))
	for _, r := range targets[:min(len(targets), mostShown)] {
		summary, summarised := tx.Summarise(r)
		if !summarised {
			summary = Summary{Kind: r.Kind, Text: r.ID.String()}
		}
		text := []rune(strings.Trim(summary.Name+": "+summary.Text, ": "))
		fmt.Fprintf(&effect, "\n- %s %q", summary.Kind, string(text[:min(len(text), longest)]))
		if len(text) > longest {
			fmt.Fprintf(&effect, " and %d more characters", len(text)-longest)
		}
	}
	if len(targets) > mostShown {
		fmt.Fprintf(&effect, "\n- and %d more", len(targets)-mostShown)
	}
	return effect.String()
}
