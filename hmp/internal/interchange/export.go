package interchange

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/meshbridge/meshbridge/hmp/internal/dropin"
	"github.com/meshbridge/meshbridge/hmp/internal/graph"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/reply"
	"github.com/meshbridge/meshbridge/store"
)

type exportInput struct {
	Format  string `json:"format,omitempty" jsonschema:"enum=hmp,enum=memory,enum=markdown,enum=graphml" jsonschema_description:"Default hmp."`
	Project string `json:"project,omitempty" jsonschema_description:"Only this project and what has none; - for just the latter."`
	reply.Paging
}

type exportResult struct {
	Text  string `json:"text"`
	Items int    `json:"items" jsonschema_description:"How many concepts, entries and so on the text holds."`
	reply.More
}

// A listing yields items oldest first, from just after a place, each with its own.
type listing[T any] func(after store.Place) iter.Seq2[store.Place, T]

// A section is a run of items in a file. open and close are always written, and
// heading only before a first item.
type section struct {
	open, heading, separator, close string
	// continues says that the items go on the list of the section before.
	continues bool
	items     listing[string]
}

// rendered writes each item of a listing as text, leaving out those that give none.
func rendered[T any](items listing[T], render func(T) string) listing[string] {
	return func(after store.Place) iter.Seq2[store.Place, string] {
		return func(yield func(store.Place, string) bool) {
			for place, item := range items(after) {
				if text := render(item); text != "" && !yield(place, text) {
					return
				}
			}
		}
	}
}

// An exporter lists what one caller sees in one scope.
type exporter struct {
	tx    *ledger.Tx
	scope ledger.Scope
}

var formats = map[string]func(exporter) []section{
	"hmp": exporter.hmp, "memory": exporter.memory, "markdown": exporter.markdown, "graphml": exporter.graphML,
}

// export writes one page. Its cursor holds the last item's place, then its section's number.
func export(tx *ledger.Tx, in exportInput) (exportResult, error) {
	places, err := in.Places(store.FirstPlace, store.Place{})
	if err != nil {
		return exportResult{}, err
	}
	var result exportResult
	var text strings.Builder
	budget, resumed := in.Budget(), in.Cursor != ""
	listed := resumed // whether the list in hand has an item yet
	for number, s := range formats[cmp.Or(in.Format, "hmp")](exporter{tx, dropin.Scope(tx, in.Project)}) {
		after := store.FirstPlace
		switch {
		case resumed && uint64(number) < places[1].Seq:
			continue
		case resumed:
			after, resumed = places[0], false
		default:
			text.WriteString(s.open)
			listed = listed && s.continues
		}
		for place, item := range s.items(after) {
			if listed {
				text.WriteString(s.separator)
			} else {
				text.WriteString(s.heading)
			}
			text.WriteString(item)
			listed, result.Items = true, result.Items+1
			// A page ends just after an item, once another of that size would not fit.
			budget.Spend(item)
			if probe := *budget; !probe.Offer(item) {
				result.Text, result.More = text.String(), budget.More(reply.Cursor(place, store.Place{Seq: uint64(number)}))
				return result, nil
			}
		}
		text.WriteString(s.close)
	}
	result.Text = text.String()
	return result, nil
}

func (e exporter) concepts(after store.Place) iter.Seq2[store.Place, graph.Concept] {
	return func(yield func(store.Place, graph.Concept) bool) {
		for c := range graph.Described(e.tx, e.scope, after) {
			if !yield(c.Place(), c) {
				return
			}
		}
	}
}

func (e exporter) relations(after store.Place) iter.Seq2[store.Place, graph.Relation] {
	return func(yield func(store.Place, graph.Relation) bool) {
		for claim := range graph.AllEdges(e.tx, e.scope, after) {
			if !yield(ledger.PlaceOf(claim.Records[0]), claim.Body.(graph.Relation)) {
				return
			}
		}
	}
}

// edges yields the exported relations from and to a concept.
func (e exporter) edges(id string) iter.Seq[graph.Relation] {
	return func(yield func(graph.Relation) bool) {
		for claim := range graph.Edges(e.tx, id) {
			if relation := claim.Body.(graph.Relation); relation.Within(e.scope) && !yield(relation) {
				return
			}
		}
	}
}

func (e exporter) outgoing(id string) []graph.Relation {
	return slices.DeleteFunc(slices.Collect(e.edges(id)), func(r graph.Relation) bool { return r.From.ID != id })
}

// describes reports whether the export has a concept among its concepts.
func (e exporter) describes(ref ledger.Ref) bool {
	c, ok := graph.LoadDescribed(e.tx, ref.ID)
	return ok && e.scope.Covers(c.Project)
}

// looseEnds lists the ends of relations that are not among the concepts, each at its first relation.
func (e exporter) looseEnds(render func(ledger.Ref) string, separator string) listing[string] {
	return rendered(e.relations, func(relation graph.Relation) string {
		var texts []string
		for _, end := range relation.Summary().Concepts {
			if e.describes(end) {
				continue
			}
			for first := range e.edges(end.ID) {
				if first.Summary().Same == relation.Summary().Same {
					texts = append(texts, render(end))
				}
				break
			}
		}
		return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), separator)
	})
}

// standing lists a kind's statements under a key, archived ones included.
func standing[B ledger.Body](e exporter, kind ledger.Kind[B], key store.Key, projectOf func(B) string) listing[ledger.Statement[B]] {
	return func(after store.Place) iter.Seq2[store.Place, ledger.Statement[B]] {
		return func(yield func(store.Place, ledger.Statement[B]) bool) {
			for r := range e.tx.Between(key, after, store.LastPlace) {
				if s, ok := kind.Read(r); ok && e.lists(r, projectOf(s.Says)) && !yield(ledger.PlaceOf(r), s) {
					return
				}
			}
		}
	}
}

func (e exporter) lists(r *store.Record, project string) bool {
	return e.scope.Covers(project) && !slices.ContainsFunc(e.tx.RetiredBy(r), func(by ledger.Statement[ledger.Retirement]) bool { return !by.Says.Archive })
}

func (e exporter) entries() listing[ledger.Statement[graph.Entry]] {
	return standing(e, graph.Entries, graph.Entries.All(), entryProject)
}

func entryProject(entry graph.Entry) string { return entry.Project }

// objects lists each id once, by its latest import, though several agents may have imported it.
func (e exporter) objects(key store.Key) listing[ledger.Statement[imported]] {
	under := func(key store.Key) listing[ledger.Statement[imported]] {
		return standing(e, importedObjects, key, func(object imported) string { return object.Project })
	}
	superseded := func(place store.Place, object imported) bool {
		_, l, _ := object.read() // Check has read it
		for _, later := range under(l.key())(place) {
			if later.Says.Project == object.Project {
				return true
			}
		}
		return false
	}
	return func(after store.Place) iter.Seq2[store.Place, ledger.Statement[imported]] {
		return func(yield func(store.Place, ledger.Statement[imported]) bool) {
			for place, s := range under(key)(after) {
				if !superseded(place, s.Says) && !yield(place, s) {
					return
				}
			}
		}
	}
}

// memory is the reference server's file: entities, then relations, and no final line end.
func (e exporter) memory() []section {
	type entityLine struct {
		Line string `json:"type"`
		dropin.Entity
	}
	type relationLine struct {
		Line string `json:"type"`
		dropin.Relation
	}
	return []section{
		{separator: "\n", items: rendered(e.concepts, func(c graph.Concept) string {
			return string(encode(entityLine{"entity", dropin.EntityOf(e.tx, c)}))
		})},
		{separator: "\n", continues: true, items: rendered(e.relations, func(r graph.Relation) string {
			return string(encode(relationLine{"relation", dropin.RelationOf(e.tx, r)}))
		})},
	}
}
