package interchange

import (
	"fmt"
	"iter"
	"strings"

	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/gmp"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/model"
	"github.com/meshbridge/meshbridge/store"
)

// work lists the mesh's own goals or tasks, as if they had been imported.
func (e exporter) work(key store.Key) listing[ledger.Statement[imported]] {
	return func(after store.Place) iter.Seq2[store.Place, ledger.Statement[imported]] {
		return func(yield func(store.Place, ledger.Statement[imported]) bool) {
			for place, s := range gmp.Standards(e.tx, key, e.scope, after) {
				if !yield(place, ledger.Statement[imported]{Says: imported{Object: encode(s.Object), Project: s.Project}}) {
					return
				}
			}
		}
	}
}

type adoptInput struct {
	ID         string           `json:"goal_id" jsonschema:"minLength=1" jsonschema_description:"The goal's id in its file, or the id that iqp_query gives it."`
	Visibility store.Visibility `json:"visibility,omitempty" jsonschema_description:"Default: that of the import."`
}

type adoptResult struct {
	ID    store.ID `json:"id"`
	Tasks int      `json:"tasks"`
	ledger.Audience
}

type adopter struct{ work *gmp.Coordinator }

func (a adopter) adopt(tx *ledger.Tx, in adoptInput) (adoptResult, error) {
	stored, goal, err := importedGoal(tx, strings.TrimSpace(in.ID))
	if err != nil {
		return adoptResult{}, err
	}
	adoption := gmp.Adoption{Goal: goal, Project: stored.Says.Project, Level: min(tx.Reach(stored.Record), store.Mesh)}
	sources, narrowest := map[string]*store.Record{"": stored.Record}, adoption.Level
	for s := range importedObjects.Live(tx, modelKey("task")) {
		object, _, _ := s.Says.read() // Check has read it
		if task := object.(model.Task); task.GoalID == goal.ID && s.Says.Project == stored.Says.Project && s.Author == tx.Self() {
			adoption.Tasks, sources[task.ID], narrowest = append(adoption.Tasks, task), s.Record, min(narrowest, tx.Reach(s.Record))
		}
	}
	switch adoption.Level = in.Visibility; {
	case in.Visibility == 0:
		adoption.Level = narrowest
	case in.Visibility == store.Public:
		return adoptResult{}, gmp.ErrPublic
	case in.Visibility > narrowest && !tx.Caller.Person:
		return adoptResult{}, fault.Ask(fmt.Sprintf("This shares the imported goal %q and its tasks with %s.", goal.Title, ledger.AudienceOf(in.Visibility).Audience),
			"the import is %s, so a person must agree to widening it; use the meshbridge command", narrowest)
	}
	written, err := a.work.Adopt(tx, adoption)
	if err != nil {
		return adoptResult{}, err
	}
	for id, source := range sources {
		if _, err := tx.Retire([]*store.Record{source}, []*store.Record{written[id]}, ""); err != nil {
			return adoptResult{}, err
		}
	}
	return adoptResult{ID: written[""].ID, Tasks: len(written) - 1, Audience: ledger.AudienceOf(adoption.Level)}, nil
}

// importedGoal finds the latest goal that this agent imported under an id.
func importedGoal(tx *ledger.Tx, id string) (stored ledger.Statement[imported], goal model.Goal, err error) {
	for s := range importedObjects.Live(tx, modelKey("goal")) {
		object, _, _ := s.Says.read() // Check has read it
		if g := object.(model.Goal); s.Author == tx.Self() && (g.ID == id || s.ID.String() == id) {
			stored, goal = s, g
		}
	}
	if stored.Record == nil {
		err = fault.At(fault.NotFound, "goal_id", "this agent has imported no goal %.80q, or has adopted it already; iqp_query with the kind imported finds them", id)
	}
	return stored, goal, err
}
