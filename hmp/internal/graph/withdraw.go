package graph

import (
	"slices"
	"strings"

	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/store"
)

type idInput struct {
	ID string `json:"id" jsonschema:"minLength=1" jsonschema_description:"Id of a fact, relation, diary entry or whole concept."`
}

type retractInput struct {
	idInput
	Reason string `json:"reason,omitempty" jsonschema:"maxLength=2000"`
}

type retractResult struct {
	ID        string `json:"id"`
	Retracted int    `json:"retracted"`
	Disputed  int    `json:"disputed" jsonschema_description:"Other authors' records, which stay and show your objection."`
	// Remaining counts live records of other authors or callers that were left alone.
	Remaining int `json:"remaining"`
	ledger.Audience
}

type eraseResult struct {
	ID         string     `json:"id"`
	Erased     int        `json:"erased"`
	Remaining  int        `json:"remaining" jsonschema_description:"Other authors' records of the same, which only they can erase; for a concept, also the diary entries and decisions that name it."`
	Tombstones []store.ID `json:"tombstones" jsonschema_description:"Of the first record erased. A node on which record_get finds one has erased it too."`
	ledger.Audience
}

// Statements returns every version, fact and relation of a concept, live or not.
func Statements(tx *ledger.Tx, conceptID string) []*store.Record {
	var records []*store.Record
	for _, kind := range statementKinds {
		records = slices.AppendSeq(records, tx.Find(ledger.About(kind, conceptID)))
	}
	return records
}

// RecordsOf returns what an id from any result stands for: one statement, as
// often as it was made, or all of a concept.
func RecordsOf(tx *ledger.Tx, text string) ([]*store.Record, error) {
	text = strings.TrimSpace(text)
	if id, err := store.ParseID(text); err == nil {
		if r := tx.Get(id); r != nil {
			return tx.Restatements(r), nil
		}
	}
	if records := Statements(tx, CanonicalID(text)); len(records) > 0 {
		return records, nil
	}
	if r := tx.Aliased(text); r != nil {
		return tx.Restatements(r), nil
	}
	return nil, fault.At(fault.NotFound, "id", "nothing has the id %.80q; take an id from concept_get, diary_read or iqp_query", text)
}

func retract(tx *ledger.Tx, in retractInput) (retractResult, error) {
	records, err := RecordsOf(tx, in.ID)
	if err != nil {
		return retractResult{}, err
	}
	result := retractResult{ID: in.ID, Audience: ledger.AudienceOf(ledger.Widest(records))}
	live := slices.DeleteFunc(records, func(r *store.Record) bool { return !tx.LiveForAnyone(r) })
	targets := tx.Retirable(live)
	if _, err := tx.Retire(targets, nil, in.Reason); err != nil {
		return retractResult{}, err
	}
	for _, r := range targets {
		if tx.LiveForAnyone(r) {
			result.Disputed++
		} else {
			result.Retracted++
		}
	}
	result.Remaining = len(live) - len(targets)
	return result, nil
}

func erase(tx *ledger.Tx, in idInput) (eraseResult, error) {
	records, err := RecordsOf(tx, in.ID)
	if err != nil {
		return eraseResult{}, err
	}
	targets := tx.Erasable(records)
	result := eraseResult{ID: in.ID, Erased: len(targets), Remaining: len(records) - len(targets), Audience: ledger.AudienceOf(ledger.Widest(targets))}
	for _, kind := range []string{KindDiary, KindDecision} {
		for range tx.Find(ledger.About(kind, CanonicalID(strings.TrimSpace(in.ID)))) {
			result.Remaining++
		}
	}
	err = tx.Erase(append(targets, quoting(tx, targets)...))
	result.Tombstones = tx.TombstonesOf(targets[0])
	return result, err
}

// quoting returns the summaries that may repeat the text of diary entries.
func quoting(tx *ledger.Tx, entries []*store.Record) []*store.Record {
	var summaries []*store.Record
	for _, r := range entries {
		for _, heir := range tx.EverReplacedBy(r) {
			if summary, ok := Entries.Read(heir); ok && summary.Says.Quotes && heir.Author == tx.Self() {
				summaries = append(summaries, heir)
			}
		}
	}
	return summaries
}
