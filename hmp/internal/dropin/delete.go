package dropin

import (
	"fmt"
	"maps"
	"slices"

	"github.com/meshbridge/meshbridge/hmp/internal/graph"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/store"
)

type status struct {
	Success bool   `json:"success"`
	Message string `json:"message"`
}

// A deletion retracts statements, and counts those that are not this agent's to retract.
type deletion struct {
	memory
	staying int
}

func (d *deletion) status(what string) status {
	if d.staying > 0 {
		return status{true, fmt.Sprintf("%s deleted, but %d statement(s) by other agents stay and are now disputed", what, d.staying)}
	}
	return status{true, what + " deleted successfully"}
}

// retract withdraws live records as far as they concern one concept.
func (d *deletion) retract(records []*store.Record, conceptID string) error {
	var whole []*store.Record
	for _, r := range records {
		fact, ok := graph.Entries.Read(r)
		if !ok || len(fact.Says.Concepts) == 1 || r.Author != d.tx.Self() {
			whole = append(whole, r)
		} else if err := d.unlink(fact, conceptID); err != nil {
			return err
		}
	}
	if _, err := d.tx.Retire(whole, nil, ""); err != nil {
		return err
	}
	d.staying += len(d.live(whole))
	return nil
}

// unlink replaces a fact about several concepts by one about the others.
func (d *deletion) unlink(fact ledger.Statement[graph.Entry], conceptID string) error {
	rest := fact.Says
	rest.Concepts = slices.DeleteFunc(rest.Concepts, func(ref ledger.Ref) bool { return ref.ID == conceptID })
	if rest.At.IsZero() {
		rest.At = fact.Time
	}
	heir, err := graph.Entries.Write(d.tx, rest, fact.Visibility, fact.Record)
	if err != nil {
		return err
	}
	_, err = d.tx.Retire([]*store.Record{fact.Record}, []*store.Record{heir.Record}, "")
	return err
}

func (d *deletion) live(records []*store.Record) []*store.Record {
	return slices.DeleteFunc(records, func(r *store.Record) bool { return !d.tx.Live(r) })
}

type deleteEntitiesInput struct {
	Names []string `json:"entityNames" jsonschema_description:"Exact names of the entities."`
}

func deleteEntities(tx *ledger.Tx, in deleteEntitiesInput) (status, error) {
	d := deletion{memory: open(tx)}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(in.Names))) {
		for _, id := range d.ids(name) {
			if err := d.retract(d.live(graph.Statements(tx, id)), id); err != nil {
				return status{}, err
			}
		}
	}
	return d.status("Entities"), nil
}

type deleteObservationsInput struct {
	Deletions []struct {
		EntityName   string   `json:"entityName" jsonschema_description:"Name of the entity that holds them."`
		Observations []string `json:"observations" jsonschema_description:"Their exact texts."`
	} `json:"deletions"`
}

func deleteObservations(tx *ledger.Tx, in deleteObservationsInput) (status, error) {
	d := deletion{memory: open(tx)}
	unwanted := map[string]map[string]bool{} // by name, so that each entity is read once
	for _, item := range in.Deletions {
		if unwanted[item.EntityName] == nil {
			unwanted[item.EntityName] = map[string]bool{}
		}
		for _, text := range item.Observations {
			unwanted[item.EntityName][text] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unwanted)) {
		for _, c := range d.entities(name) {
			var records []*store.Record
			for fact := range graph.Entries.Live(tx, ledger.About(graph.KindFact, c.ID)) {
				if unwanted[name][fact.Says.Content] {
					records = append(records, fact.Record)
				}
			}
			if err := d.retract(records, c.ID); err != nil {
				return status{}, err
			}
		}
	}
	return d.status("Observations"), nil
}

func deleteRelations(tx *ledger.Tx, in relationsInput) (status, error) {
	d := deletion{memory: open(tx)}
	for _, relation := range in.Relations {
		if err := d.retract(d.relationRecords(relation), ""); err != nil {
			return status{}, err
		}
	}
	return d.status("Relations"), nil
}
