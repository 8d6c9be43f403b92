package egp

import (
	"github.com/meshbridge/meshbridge/hmp/internal/egp/action"
	"github.com/meshbridge/meshbridge/hmp/internal/egp/blind"
	"github.com/meshbridge/meshbridge/hmp/internal/egp/consent"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/store"
)

// RecordsOf returns the evaluations, requests for consent and blind rounds that hold an action which matches.
func RecordsOf(tx *ledger.Tx, matches func(action.Action) bool) (records []*store.Record) {
	note := func(r *store.Record, a action.Action) {
		if matches(a) {
			records = append(records, r)
		}
	}
	for s := range Evaluations.Find(tx, Evaluations.All()) {
		note(s.Record, s.Says.Action)
	}
	for s := range consent.Requests.Find(tx, consent.Requests.All()) {
		note(s.Record, s.Says.Action)
	}
	for s := range blind.Questions.Find(tx, blind.Questions.All()) {
		note(s.Record, s.Says.Action)
	}
	return records
}
