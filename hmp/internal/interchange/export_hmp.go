package interchange

import (
	"bytes"
	"cmp"

	"github.com/meshbridge/meshbridge/hmp/internal/gmp"
	"github.com/meshbridge/meshbridge/hmp/internal/graph"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/model"
	"github.com/meshbridge/meshbridge/store"
)

// hmp is one JSON object with a list for each model, and an object on each line.
// Originals come before their standard forms, which an import then skips.
func (e exporter) hmp() []section {
	const separator = ",\n"
	list := func(name string, items listing[string]) section {
		return section{open: "\n],\"" + name + "\":[", heading: "\n", separator: separator, items: items}
	}
	more := func(items listing[string]) section {
		return section{continues: true, heading: "\n", separator: separator, items: items}
	}
	standard := func(name string) listing[string] { return rendered(e.objects(modelKey(name)), standardObject) }
	sections := []section{
		{open: `{"hmp_version":"3.0","concepts":[`, heading: "\n", separator: separator, items: rendered(e.concepts, e.hmpConcept)},
		more(e.looseEnds(e.hmpLooseEnd, separator)),
		list("diary_entries", rendered(e.entries(), e.hmpEntry)),
		list("originals", rendered(e.objects(importedObjects.All()), originalObject)),
		more(rendered(e.work(gmp.Goals.All()), originalObject)),
		more(rendered(e.work(gmp.Tasks.All()), originalObject)),
		list("goals", standard("goal")),
		more(rendered(e.work(gmp.Goals.All()), standardObject)),
		list("tasks", standard("task")),
		more(rendered(e.work(gmp.Tasks.All()), standardObject)),
		list("votes", standard("vote")),
		list("reputation_profiles", standard("reputation")),
	}
	sections[len(sections)-1].close = "\n]}\n"
	return sections
}

func (e exporter) hmpConcept(c graph.Concept) string {
	d := descriptionOf(c)
	return e.withRelations(model.Concept{
		ID: d.ID, Name: d.Name, Description: d.text, Tags: d.tags, CreatedAt: d.created, UpdatedAt: d.updated, Metadata: d.metadata,
	}, annex{Type: d.conceptType, Project: d.Project})
}

func (e exporter) hmpLooseEnd(ref ledger.Ref) string {
	return e.withRelations(model.Concept{ID: ref.ID, Name: ref.Name}, annex{Project: ref.Project, Undescribed: true})
}

func (e exporter) withRelations(c model.Concept, own annex) string {
	for _, relation := range e.outgoing(c.ID) {
		c.Relations = append(c.Relations, model.Relation{TargetID: relation.To.ID, Type: relation.Type, Confidence: relation.Confidence})
		if !e.describes(relation.To) {
			own.Names = append(own.Names, relation.To)
		}
	}
	c.Metadata = attach(c.Metadata, own)
	return string(encode(c.Standard()))
}

func (e exporter) hmpEntry(s ledger.Statement[graph.Entry]) string {
	id, repeated := e.entryID(s)
	if repeated {
		return ""
	}
	metadata, stored := unpack(s.Says.Metadata)
	entry := model.Entry{
		ID: id, AgentID: cmp.Or(stored.AgentID, s.Author), Timestamp: cmp.Or(s.Says.At, s.Time).UTC(),
		Type: s.Says.Type, Content: s.Says.Content, Context: s.Says.Tags,
	}
	if archivings := e.tx.RetiredBy(s.Record); len(archivings) > 0 {
		entry.Archived, entry.ArchivedAt = true, cmp.Or(stored.ArchivedAt, archivings[0].Time)
	}
	own := annex{Project: s.Says.Project, Speaker: s.Says.Speaker, Thread: s.Says.Thread}
	for _, ref := range s.Says.Concepts {
		if entry.LinkedConcepts = append(entry.LinkedConcepts, ref.ID); !e.describes(ref) {
			own.Names = append(own.Names, ref)
		}
	}
	entry.Metadata = attach(metadata, own)
	return string(encode(entry.Standard()))
}

// entryID gives an imported entry the id that it came with, unless an earlier one has it. Two agents
// may have imported the same entry, and two files may both number theirs from 1.
func (e exporter) entryID(s ledger.Statement[graph.Entry]) (id string, repeated bool) {
	if s.Says.OutsideID == "" {
		return s.ID.String(), false
	}
	repeats := func(other ledger.Statement[graph.Entry]) bool {
		return other.Says.Content == s.Says.Content && other.Says.Type == s.Says.Type && other.Says.Project == s.Says.Project &&
			cmp.Or(other.Says.At, other.Time).Equal(cmp.Or(s.Says.At, s.Time))
	}
	id = s.Says.OutsideID
	if exported, err := store.ParseID(id); err == nil { // from an export of an entry that has since come by sync
		if source, ok := graph.Entries.Read(e.tx.Get(exported)); ok && e.lists(source.Record, source.Says.Project) {
			return s.ID.String(), repeats(source)
		}
	}
	for _, earlier := range standing(e, graph.Entries, graph.OutsideKey(id), entryProject)(store.FirstPlace) {
		if earlier.ID == s.ID || repeats(earlier) {
			return id, earlier.ID != s.ID
		}
		id = s.ID.String()
	}
	return id, false
}

func standardObject(s ledger.Statement[imported]) string {
	object, _, _ := s.Says.read() // Check has read it
	return string(encode(object.Standard()))
}

func originalObject(s ledger.Statement[imported]) string {
	if s.Says.Project == "" && bytes.Equal(s.Says.Object, []byte(standardObject(s))) {
		return ""
	}
	return string(encode(original(s.Says)))
}
