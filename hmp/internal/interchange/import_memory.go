package interchange

import (
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp/internal/dropin"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/graph"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/model"
)

// read tells what a record is by its type or else its keys, and checks it.
func (im *importer) read(record []byte) (run step, err error) {
	f := model.NewFields(record)
	switch declared := f.Peek("type").Str; {
	case declared == "entity", f.Has("entityType", "entityName", "observations"):
		run, err = im.readEntity(f)
	case declared == "relation" && !f.Has("target_id"), f.Has("relationType", "relation_type", "from_id"), f.Has("from") && f.Has("to"):
		run, err = readRelation(f)
	default:
		run, err = readHMP(f)
	}
	if errors.Is(err, model.ErrUnknown) {
		return nil, fmt.Errorf("is neither an entity (name, entityType, observations) nor a relation (from, to, relationType), and %w", err)
	}
	if err == nil {
		im.noteIgnored(f.Ignored())
	}
	return run, err
}

func (im *importer) readEntity(f *model.Fields) (step, error) {
	name := f.Spelling("name", "entityName")
	f.Require("an entity", name)
	if f.Peek("type").Str == "entity" {
		f.Take("type")
	}
	entity := dropin.Entity{Name: f.Text(name), Type: f.Text(f.Spelling("entityType", "entity_type"))}
	observations := f.List("observations")
	if f.Err() != nil {
		return nil, f.Err()
	}
	for i, observation := range observations {
		if observation.Type == gjson.String {
			entity.Observations = append(entity.Observations, observation.Str)
		} else {
			im.problem(fault.Field(fmt.Sprintf("observations[%d]", i), "must be a string, not %s; the rest of the entity is kept", fault.Describe(observation)))
		}
	}
	extra, _, err := detach(f.Rest())
	if err != nil {
		return nil, err
	}
	return func(im *importer) error { return im.storeEntity(entity, extra) }, entity.Check("")
}

func (im *importer) storeEntity(entity dropin.Entity, extra model.Members) error {
	current, level := im.named(entity.Name), im.level(im.project)
	added, err := im.describe(current, description{Ref: current.Ref, conceptType: entity.Type, metadata: extra}, level)
	if err != nil {
		return err
	}
	facts, err := graph.AddFacts(im.tx, current.RefAt(level), entity.Observations, level)
	im.result.Counts.Facts.Added += facts
	im.result.Counts.Facts.Skipped += len(entity.Observations) - facts
	im.tallyConcept(current, added || facts > 0)
	return err
}

// named returns the concept that a name in a memory file stands for, described or not.
func (im *importer) named(name string) graph.Concept {
	// Nearly every concept has the id that its name gives, which takes the fewest look-ups.
	ref := graph.NewRef(im.project, name)
	usual, taken := graph.LoadDescribed(im.tx, ref.ID)
	if usual.Ref == ref {
		return usual
	}
	for _, c := range graph.Exact(im.tx, name, ledger.Scope{Project: im.project}) {
		if c.Project == im.project {
			return c
		}
	}
	if taken {
		ref = graph.FreeRef(im.tx, im.project, name)
	}
	return graph.Concept{Ref: ref}
}

func readRelation(f *model.Fields) (step, error) {
	from, to, verb := f.Spelling("from", "from_id"), f.Spelling("to", "to_id"), f.Spelling("relationType", "relation_type")
	f.Require("a relation", from, to, verb)
	if f.Peek("type").Str == "relation" {
		f.Take("type")
	}
	relation := dropin.Relation{From: f.Text(from), To: f.Text(to), Type: f.Text(verb)}
	if f.Err() != nil {
		return nil, f.Err()
	}
	return func(im *importer) error {
		return im.relate(im.named(relation.From), model.Relation{Type: relation.Type}, im.named(relation.To))
	}, relation.Check("")
}
