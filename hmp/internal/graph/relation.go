package graph

import (
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/store"
)

// Relations link concepts.
const Relations = ledger.Kind[Relation]("relation")

// standardTypes are the relation types that HMP names. Others are allowed.
var standardTypes = []string{"is-a", "part-of", "causes", "supports", "contradicts", "depends-on", "related-to"}

var hyphenator = strings.NewReplacer("_", "-", " ", "-")

// CanonicalType returns the standard spelling of a standard type, such as
// depends-on for "Depends_on", and any other type unchanged.
func CanonicalType(relationType string) string {
	if standard := hyphenator.Replace(strings.ToLower(relationType)); slices.Contains(standardTypes, standard) {
		return standard
	}
	return relationType
}

// A Relation is a directed, typed link. Neither end has to be described.
type Relation struct {
	From ledger.Ref `json:"from"`
	Type string     `json:"type"`
	To   ledger.Ref `json:"to"`
	// Confidence is nil if none was given.
	Confidence *float64 `json:"confidence,omitzero"`
}

// Strength returns the confidence, or 1 if none was given.
func (r Relation) Strength() float64 {
	if r.Confidence == nil {
		return 1
	}
	return *r.Confidence
}

// Check implements ledger.Body.
func (r Relation) Check(*store.Header) error {
	if len(r.Type) > MaxName || r.Strength() < 0 || r.Strength() > 1 {
		return errors.New("a relation's type may take at most 4096 bytes, and its confidence lies between 0 and 1")
	}
	return errors.Join(checkRef(r.From), checkRef(r.To))
}

// Movable implements ledger.Movable.
func (Relation) Movable() {}

// Summary implements ledger.Summarised.
func (r Relation) Summary() ledger.Summary {
	ends := []ledger.Ref{r.From, r.To}
	if r.From.ID == r.To.ID {
		ends = ends[:1]
	}
	return ledger.Summary{
		Kind: KindRelation, Name: r.From.Name, Text: r.From.Name + " " + r.Type + " " + r.To.Name,
		Project: r.From.Project, Concepts: ends, Same: ledger.Sameness(KindRelation, r.From.ID, r.Type, r.To.ID),
	}
}

// Edges yields the live relations from and to a concept, oldest first. Each
// claim's Body is a Relation.
func Edges(tx *ledger.Tx, conceptID string) iter.Seq[ledger.Claim] {
	return tx.Claims(tx.Find(ledger.About(KindRelation, conceptID)))
}

// Relate states a relation, unless this caller has already; a new confidence
// replaces the caller's earlier one. level must be no wider than either end's.
func Relate(tx *ledger.Tx, relation Relation, level store.Visibility) (Said, error) {
	same := relation.Summary().Same
	if relation.Confidence != nil {
		var outdated []*store.Record
		for s := range Relations.Live(tx, ledger.SameKey(same)) {
			if tx.Wrote(s.Record) && s.Says.Strength() != relation.Strength() {
				outdated = append(outdated, s.Record)
			}
		}
		if len(outdated) > 0 {
			s, err := Relations.Write(tx, relation, level, outdated...)
			if err != nil {
				return Said{}, err
			}
			_, err = tx.Retire(outdated, []*store.Record{s.Record}, "")
			return Said{ID: s.ID, Own: s.Record, Added: true}, err
		}
	}
	return sayOnce(tx, Relations, relation, same, level)
}
