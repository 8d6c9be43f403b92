// Package automation declares the operations that run the owner's automations,
// and writes what one has read as differences. Reading the world is left to wiring.Automations.
package automation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/access"
	"github.com/meshbridge/meshbridge/hmp/internal/codec"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/graph"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/internal/wiring"
	"github.com/meshbridge/meshbridge/store"
)

// The limits of a Reading, which are those of concept_publish.
const (
	maxFacts = 1000
	maxText  = 65536
	maxName  = 256
)

func check(r wiring.Reading) error {
	switch {
	case r.Automation == "":
		return fault.Field("automation", "needs a name")
	case strings.TrimSpace(r.Concept) == "":
		return fault.Field("concept", "needs a name")
	case max(len(r.Concept), len(r.Project), len(r.Key)) > maxName:
		return fault.New(fault.TooLarge, "a concept's name, project and key may each take %d bytes", maxName)
	case len(r.Facts) > maxFacts:
		return fault.New(fault.TooLarge, "the reading gives %d facts; the limit is %d", len(r.Facts), maxFacts)
	}
	for _, text := range append([]string{r.Description, r.Diary}, r.Facts...) {
		if len(text) > maxText {
			return fault.New(fault.TooLarge, "the reading gives a text of %d bytes; the limit is %d", len(text), maxText)
		}
	}
	return nil
}

var errDryRun = errors.New("a dry run")

// Mirror makes the records say what a reading does, in one batch.
func Mirror(ctx context.Context, l *ledger.Ledger, reading wiring.Reading) (wiring.Differences, error) {
	if err := check(reading); err != nil {
		return wiring.Differences{}, err
	}
	reading.Level = cmp.Or(reading.Level, store.Private)
	m := &mirror{reading: reading, Differences: wiring.Differences{Level: reading.Level, DryRun: reading.DryRun, LeftOut: reading.LeftOut, RetractedAt: map[string]store.Visibility{}}}
	// A person chose the level, by writing the automation.
	caller := access.Caller{Name: "automation:" + reading.Automation, Role: access.Write, Sees: store.Private, Person: true}
	err := l.Update(ctx, caller, func(tx *ledger.Tx) error {
		m.tx = tx
		for _, step := range []func() error{m.describe, m.state, m.note} {
			if err := step(); err != nil {
				return err
			}
		}
		if reading.DryRun {
			return errDryRun
		}
		return nil
	})
	if err != nil && !errors.Is(err, errDryRun) {
		return wiring.Differences{}, fault.From(err)
	}
	return m.Differences, nil
}

// A mirror is one Mirror under way.
type mirror struct {
	wiring.Differences
	tx      *ledger.Tx
	reading wiring.Reading
	concept ledger.Ref
}

func (m *mirror) subject() (graph.Concept, error) {
	project, err := m.tx.ProjectFor(m.reading.Project)
	name := strings.TrimSpace(m.reading.Concept)
	if err != nil || m.reading.Key == "" {
		concept, _ := graph.Subject(m.tx, project, name, m.Level)
		return concept, err
	}
	ref := ledger.Ref{ID: graph.NewRef(project, name+"\x00"+m.reading.Key).ID, Name: name, Project: project}
	concept, _ := graph.LoadDescribed(m.tx, ref.ID)
	concept.Ref = ref
	return concept, nil
}

func (m *mirror) describe() error {
	concept, err := m.subject()
	if err != nil {
		return err
	}
	m.concept, m.Concept = concept.Ref, wiring.ConceptRef(concept.Ref)
	version := graph.Version{Ref: concept.Ref}
	if m.reading.Description != "" {
		version.Description = &m.reading.Description
	}
	if version.Tags, err = graph.CleanTags(slices.Clone(m.reading.Tags)); err != nil || m.saidLast(concept, version) {
		return err
	}
	m.Described, err = graph.Describe(m.tx, concept, version, m.Level)
	return err
}

// saidLast lets another author's later description stand, or two would overwrite each other at every run.
func (m *mirror) saidLast(concept graph.Concept, version graph.Version) bool {
	for _, last := range slices.Backward(concept.Versions) {
		if said := last.Says; m.tx.Wrote(last.Record) {
			return m.tx.Reach(last.Record) >= m.Level && (version.Tags == nil || slices.Equal(said.Tags, version.Tags)) &&
				(version.Description == nil || (said.Description != nil && *said.Description == *version.Description))
		}
	}
	return false
}

func (m *mirror) state() error {
	listed, now := map[string]bool{}, sighting{Read: m.tx.Now, Earlier: map[string]time.Time{}}
	for _, given := range m.reading.Facts {
		text := strings.TrimSpace(given)
		if text == "" || listed[text] {
			continue
		}
		listed[text] = true
		said, err := graph.AddFact(m.tx, m.concept, text, m.Level)
		if err != nil {
			return err
		}
		if said.Added {
			m.Added = append(m.Added, text)
		} else {
			m.Unchanged++
		}
		if seen, known := m.reading.Seen[given]; known && seen.Before(now.Read) {
			now.Earlier[said.Own.ID.String()] = seen
		}
	}
	if !m.reading.Snapshot {
		return nil
	}
	return m.retractAllBut(listed, m.swap(now))
}

// A sighting dates a concept's last reading. It is local state, so that an
// unchanged reading writes no record, and a retraction can still say when a fact last held.
type sighting struct {
	Read time.Time `json:"read"`
	// Earlier dates, by record, the facts that the source had last seen before then.
	Earlier map[string]time.Time `json:"earlier,omitempty"`
}

// swap stores a sighting and returns the one before it.
func (m *mirror) swap(now sighting) (before sighting) {
	const space = "automation sightings"
	name := m.reading.Automation + " " + m.concept.ID
	if stored := m.tx.State().Local(space, name); stored != nil {
		m.tx.Fail(codec.Unmarshal(stored, &before))
	}
	encoded, err := codec.Marshal(now)
	m.tx.Fail(err)
	m.tx.State().SetLocal(space, name, encoded)
	return before
}

func (s sighting) reason(fact store.ID) string {
	if seen := cmp.Or(s.Earlier[fact.String()], s.Read); !seen.IsZero() {
		return fmt.Sprint("gone from the source; last seen ", seen.UTC().Format(time.RFC3339))
	}
	return "gone from the source"
}

func (m *mirror) retractAllBut(listed map[string]bool, before sighting) error {
	byReason := map[string][]*store.Record{}
	for fact := range graph.Entries.Find(m.tx, ledger.About(graph.KindFact, m.concept.ID)) {
		text := fact.Says.Content
		if listed[text] || !m.tx.Wrote(fact.Record) || !m.tx.LiveForAnyone(fact.Record) {
			continue
		}
		if m.RetractedAt[text] == 0 {
			m.Retracted = append(m.Retracted, text)
		}
		m.RetractedAt[text] = max(m.RetractedAt[text], m.tx.Reach(fact.Record))
		reason := before.reason(fact.ID)
		byReason[reason] = append(byReason[reason], fact.Record)
	}
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		if _, err := m.tx.Retire(byReason[reason], nil, reason); err != nil {
			return err
		}
	}
	return nil
}

func (m *mirror) note() error {
	text := strings.TrimSpace(m.reading.Diary)
	if text == "" {
		return nil
	}
	for r := range m.tx.Between(ledger.About(graph.KindDiary, m.concept.ID), store.LastPlace, store.FirstPlace) {
		if last, ok := graph.Entries.Read(r); ok && m.tx.Wrote(r) {
			if last.Says.Content == text && m.tx.Reach(r) >= m.Level {
				return nil
			}
			break
		}
	}
	m.Diary = text
	_, err := graph.Entries.Write(m.tx, graph.Entry{
		Content: text, Type: "event", Concepts: []ledger.Ref{m.concept}, Project: m.concept.Project,
	}, m.Level)
	return err
}
