package dropin

import (
	"fmt"

	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/graph"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
)

type entitiesInput struct {
	Entities []Entity `json:"entities"`
}

type entitiesResult struct {
	Entities []Entity `json:"entities"`
	shortened
}

func createEntities(tx *ledger.Tx, in entitiesInput) (result entitiesResult, err error) {
	m := newObserver(tx)
	level := tx.KeepLevel(0, m.scope.Project)
	created := map[string]int{} // by name, the position in the result
	for i, entity := range in.Entities {
		if err := entity.Check(fmt.Sprintf("entities[%d].", i)); err != nil {
			return result, err
		}
		c, exists := m.nearest(entity.Name)
		if !exists {
			c = graph.Concept{Ref: graph.FreeRef(tx, m.scope.Project, entity.Name), Visibility: level}
			if _, err := graph.Versions.Write(tx, graph.Version{Ref: c.Ref, Type: &entity.Type}, level); err != nil {
				return result, err
			}
			created[entity.Name] = len(result.Entities)
			result.Entities = append(result.Entities, Entity{Name: entity.Name, Type: entity.Type})
		}
		// A name that comes twice in one call is one entity, with all its observations.
		if at, isNew := created[entity.Name]; isNew {
			added, err := m.observe(c, entity.Observations)
			if err != nil {
				return result, err
			}
			result.Entities[at].Observations = append(result.Entities[at].Observations, added...)
		}
	}
	result.Entities, result.shortened = shorten(result.Entities)
	return result, nil
}

// An observer adds observations, reading each entity's earlier ones only once.
type observer struct {
	memory
	held map[string]map[string]bool // by concept id, then text
}

func newObserver(tx *ledger.Tx) observer { return observer{open(tx), map[string]map[string]bool{}} }

// observe states the texts that an entity does not hold yet, and returns them.
func (m observer) observe(c graph.Concept, texts []string) (added []string, err error) {
	held := m.held[c.ID]
	if held == nil {
		held = map[string]bool{}
		for text := range observations(m.tx, c.ID) {
			held[text] = true
		}
		m.held[c.ID] = held
	}
	level := min(m.tx.KeepLevel(0, c.Project), c.Visibility)
	for _, text := range texts {
		if held[text] {
			continue
		}
		if _, err := graph.Entries.Write(m.tx, graph.NewFact(c.RefAt(level), text), level); err != nil {
			return nil, err
		}
		held[text], added = true, append(added, text)
	}
	return added, nil
}

type observationsInput struct {
	Observations []struct {
		EntityName string   `json:"entityName" jsonschema_description:"Name of an entity that exists."`
		Contents   []string `json:"contents" jsonschema_description:"The observations to add to it."`
	} `json:"observations"`
}

type observationsResult struct {
	Results []addedObservations `json:"results"`
	shortened
}

type addedObservations struct {
	EntityName string   `json:"entityName"`
	Added      []string `json:"addedObservations"`
}

func addObservations(tx *ledger.Tx, in observationsInput) (result observationsResult, err error) {
	m := newObserver(tx)
	for i, item := range in.Observations {
		c, exists := m.nearest(item.EntityName)
		if !exists {
			return result, fault.New(fault.NotFound, "Entity with name %s not found", item.EntityName)
		}
		if err := checkTexts(fmt.Sprintf("observations[%d].contents", i), item.Contents); err != nil {
			return result, err
		}
		added, err := m.observe(c, item.Contents)
		if err != nil {
			return result, err
		}
		result.Results = append(result.Results, addedObservations{item.EntityName, added})
	}
	result.Results, result.shortened = shorten(result.Results)
	return result, nil
}

type relationsInput struct {
	Relations []Relation `json:"relations"`
}

type relationsResult struct {
	Relations []Relation `json:"relations"`
	shortened
}

func createRelations(tx *ledger.Tx, in relationsInput) (result relationsResult, err error) {
	m := open(tx)
	for i, relation := range in.Relations {
		if err := relation.Check(fmt.Sprintf("relations[%d].", i)); err != nil {
			return result, err
		}
		if len(m.relationRecords(relation)) > 0 {
			continue
		}
		link, level := graph.Between(m.end(relation.From), relation.Type, m.end(relation.To), tx.KeepLevel(0, m.scope.Project))
		if _, err := graph.Relations.Write(tx, link, level); err != nil {
			return result, err
		}
		result.Relations = append(result.Relations, relation)
	}
	result.Relations, result.shortened = shorten(result.Relations)
	return result, nil
}

// end returns the entity of a name, or the undescribed concept that would become it.
func (m memory) end(name string) graph.Concept {
	if c, exists := m.nearest(name); exists {
		return c
	}
	return graph.Concept{Ref: graph.FreeRef(m.tx, m.scope.Project, name)}
}
