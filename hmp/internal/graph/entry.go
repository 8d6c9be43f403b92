package graph

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/store"
)

// Entries make up the diary. An observation that is linked to a concept is a fact.
const Entries = ledger.Kind[Entry]("entry")

// Observation is the entry type of facts.
const Observation = "observation"

// EntryTypes are HMP's eight.
var EntryTypes = []string{"hypothesis", Observation, "reflection", "goal_proposal", "task_assignment", "conflict", "consensus_vote", "event"}

// An Entry is one line of an agent's diary.
type Entry struct {
	Content string `json:"content"`
	Type    string `json:"type"`
	// At is when it happened, if that is not when it was written.
	At       time.Time    `json:"at,omitzero"`
	Speaker  string       `json:"speaker,omitempty"`
	Thread   string       `json:"thread,omitempty"`
	Concepts []ledger.Ref `json:"concepts,omitempty"`
	Project  string       `json:"project,omitempty"`
	Tags     []string     `json:"tags,omitempty"`
	Metadata op.Object    `json:"metadata,omitzero"`
	// Quotes marks a summary made from the words of the entries archived behind it.
	Quotes bool `json:"quotes,omitempty"`
	// Origin is the record that first said it, if this one only changes its level.
	Origin store.ID `json:"origin,omitzero"`
	// OutsideID is the id that an imported entry came with.
	OutsideID string `json:"outside_id,omitempty"`
}

// OutsideKey is the key of the entries that were imported with an id.
func OutsideKey(id string) store.Key { return store.Key{Space: "outside id", Name: id} }

// Keys implements ledger.Keyed.
func (e Entry) Keys() (keys []store.Key) {
	if e.OutsideID != "" {
		keys = append(keys, OutsideKey(e.OutsideID))
	}
	if e.Origin != (store.ID{}) {
		keys = append(keys, originKey(e.Origin))
	}
	return keys
}

// NewFact returns the entry that states a fact about a concept.
func NewFact(about ledger.Ref, text string) Entry {
	return Entry{Content: text, Type: Observation, Concepts: []ledger.Ref{about}, Project: about.Project}
}

// Check implements ledger.Body.
func (e Entry) Check(*store.Header) error {
	if !slices.Contains(EntryTypes, e.Type) {
		return fmt.Errorf("%.40q is not an entry type; use one of %s", e.Type, strings.Join(EntryTypes, ", "))
	}
	if len(e.Content) > MaxText || max(len(e.Speaker), len(e.Thread), len(e.Project)) > MaxName || len(e.Concepts) > store.MaxFollows {
		return errors.New("an entry may hold 1 MiB of text and 1024 links, and its speaker, thread and project 4096 bytes each")
	}
	for _, ref := range e.Concepts {
		if err := checkRef(ref); err != nil {
			return err
		}
	}
	return nil
}

// Movable implements ledger.Movable.
func (Entry) Movable() {}

// IsFact reports whether the entry is an observation about a concept.
func (e Entry) IsFact() bool { return e.Type == Observation && len(e.Concepts) > 0 }

// Summary implements ledger.Summarised.
func (e Entry) Summary() ledger.Summary {
	names, ids := make([]string, len(e.Concepts)), make([]string, len(e.Concepts))
	for i, ref := range e.Concepts {
		names[i], ids[i] = ref.Name, ref.ID
	}
	summary := ledger.Summary{
		Kind: KindDiary, Name: strings.Join(names, ", "), Text: e.Content, Project: e.Project, Tags: e.Tags, Concepts: e.Concepts,
		EntryType: e.Type, Speaker: e.Speaker, Thread: e.Thread, At: e.At,
	}
	if e.IsFact() {
		slices.Sort(ids)
		summary.Kind, summary.Same = KindFact, ledger.Sameness(KindFact, append(ids, e.Content)...)
	}
	return summary
}

// Said is the outcome of stating a fact or relation.
type Said struct {
	// ID is the statement's id as readers see it: that of its first live record.
	ID store.ID
	// Own is this caller's record of it.
	Own *store.Record
	// Added is false if the caller had said it already, at least as visibly.
	Added bool
}

// AddFact states a fact, unless this caller has already.
func AddFact(tx *ledger.Tx, about ledger.Ref, text string, level store.Visibility) (Said, error) {
	fact := NewFact(about, text)
	return sayOnce(tx, Entries, fact, fact.Summary().Same, level)
}

func sayOnce[B ledger.Body](tx *ledger.Tx, kind ledger.Kind[B], body B, same string, level store.Visibility) (Said, error) {
	var first *store.Record
	for r := range tx.Find(ledger.SameKey(same)) {
		if !tx.Live(r) {
			continue
		}
		if first = cmp.Or(first, r); tx.Wrote(r) && tx.Reach(r) >= level {
			return Said{ID: first.ID, Own: r}, nil
		}
	}
	s, err := kind.Write(tx, body, level)
	if err != nil {
		return Said{}, err
	}
	return Said{ID: cmp.Or(first, s.Record).ID, Own: s.Record, Added: true}, nil
}

// factAdder returns AddFact for one concept. It is quicker if that has no facts yet.
func factAdder(tx *ledger.Tx, about ledger.Ref, level store.Visibility) func(text string) (Said, error) {
	hadFacts, added := tx.First(ledger.About(KindFact, about.ID)) != nil, map[string]bool{}
	return func(text string) (Said, error) {
		if hadFacts || added[text] {
			return AddFact(tx, about, text, level)
		}
		added[text] = true
		s, err := Entries.Write(tx, NewFact(about, text), level)
		if err != nil {
			return Said{}, err
		}
		return Said{ID: s.ID, Own: s.Record, Added: true}, nil
	}
}

// AddFacts is AddFact for many texts, and returns how many were new.
func AddFacts(tx *ledger.Tx, about ledger.Ref, texts []string, level store.Visibility) (added int, err error) {
	add := factAdder(tx, about, level)
	for _, text := range texts {
		said, err := add(text)
		if err != nil {
			return added, err
		}
		if said.Added {
			added++
		}
	}
	return added, nil
}
