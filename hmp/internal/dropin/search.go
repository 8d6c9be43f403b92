package dropin

import (
	"iter"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/meshbridge/meshbridge/hmp/internal/graph"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/internal/textindex"
	"github.com/meshbridge/meshbridge/store"
)

const (
	// Word matches top a result up to this many entities.
	enoughEntities = 10
	// wordMatchesRead bounds the search for them.
	wordMatchesRead = 200
	// Past this many candidates, matches fill a page sooner than they could all be sorted.
	manyCandidates = 50_000
)

type searchInput struct {
	Query string `json:"query" jsonschema:"maxLength=65536" jsonschema_description:"Text to look for in names, types and observations, in any case."`
	pageInput
}

// lowerCaser maps as JavaScript's toLowerCase does, which strings.ToLower does not for İ or a final Σ.
func lowerCaser() cases.Caser { return cases.Lower(language.Und) }

// A search applies the reference server's rule: the whole query is a substring,
// in any case, of the name, the type or one observation.
type search struct {
	memory
	lower cases.Caser
	query string // in lower case
}

func (s *sieve) searchNodes(tx *ledger.Tx, in searchInput) (graphResult, error) {
	found := search{memory: open(tx), lower: lowerCaser()}
	found.query = found.lower.String(in.Query)
	p, err := found.read(found.through(s), in.pageInput)
	if err == nil && in.Cursor == "" && !p.result.Truncated {
		found.addRelated(p, in.Query)
	}
	return resultOf(p, err)
}

func (s search) foundIn(text string) bool { return strings.Contains(s.lower.String(text), s.query) }

func (s search) matches(c graph.Concept) bool {
	if s.foundIn(c.Name) || s.foundIn(c.Type) {
		return true
	}
	for text := range observations(s.tx, c.ID) {
		if s.foundIn(text) {
			return true
		}
	}
	return false
}

// through selects the matches with the sieve's help, unless it would let too much by.
func (s search) through(sieve *sieve) selection {
	if len(s.query) >= shortestGram {
		if candidates := sieve.candidates(s.tx, s.query); len(candidates) <= manyCandidates {
			return s.among(candidates)
		}
	}
	return s.byWalking()
}

// among selects the matches, given the positions of all the records that might hold the query.
func (s search) among(candidates []uint64) selection {
	var concepts []graph.Concept
	judged := map[string]bool{}
	for _, seq := range candidates {
		texts, subjects := searchable(s.tx.At(seq))
		if !slices.ContainsFunc(texts, s.foundIn) {
			continue
		}
		for _, subject := range subjects {
			if judged[subject.ID] {
				continue
			}
			judged[subject.ID] = true
			if c, ok := s.entity(subject.ID); ok && s.matches(c) {
				concepts = append(concepts, c)
			}
		}
	}
	return s.around(concepts)
}

func (m memory) entity(id string) (graph.Concept, bool) {
	c, ok := graph.LoadDescribed(m.tx, id)
	return c, ok && m.scope.Covers(c.Project)
}

// byWalking selects the matches by testing the whole graph in order, as far as a page needs.
func (s search) byWalking() selection {
	all, judged := s.everything(), map[string]bool{}
	matches := func(ref ledger.Ref) bool {
		if _, known := judged[ref.ID]; !known {
			c, ok := s.entity(ref.ID)
			judged[ref.ID] = ok && s.matches(c)
		}
		return judged[ref.ID]
	}
	return selection{
		entities: func(after store.Place) iter.Seq[graph.Concept] { return filter(all.entities(after), s.matches) },
		relations: func(after store.Place) iter.Seq[ledger.Claim] {
			return filter(all.relations(after), func(edge ledger.Claim) bool { return slices.ContainsFunc(edge.Concepts, matches) })
		},
	}
}

func filter[T any](items iter.Seq[T], keep func(T) bool) iter.Seq[T] {
	return func(yield func(T) bool) {
		for item := range items {
			if keep(item) && !yield(item) {
				return
			}
		}
	}
}

// addRelated ranks the entities that match the query's words without holding
// the whole of it. They are listed apart, so the rest is what the reference gives.
func (s search) addRelated(p *page, query string) {
	wanted := enoughEntities - len(p.result.Entities)
	if wanted <= 0 || strings.TrimSpace(query) == "" {
		return
	}
	weight := func(class textindex.Class) float64 {
		if s.scope.Covers(class.Project) && (class.Kind == graph.KindConcept || class.Kind == graph.KindFact) {
			return 1
		}
		return 0
	}
	judged, read := map[string]bool{}, 0
	for r := range s.tx.Search(textindex.Query{Text: query, Weight: weight}) {
		claim, _ := s.tx.Claim(r) // a retired record names no concepts
		for _, subject := range claim.Concepts {
			if c, ok := s.entity(subject.ID); ok && !judged[c.ID] && !s.matches(c) {
				entity := EntityOf(s.tx, c)
				if !p.left.take(entity) {
					p.result.Truncated, p.result.Note = true, "More entities match the query's words than fit under related; iqp_query ranks them all."
					return
				}
				p.result.Related = append(p.result.Related, entity)
			}
			judged[subject.ID] = true
		}
		if read++; len(p.result.Related) >= wanted || read == wordMatchesRead {
			return
		}
	}
}

// searchable returns the texts of a record that the substring rule looks at, and the concepts that they belong to.
func searchable(r *store.Record) (texts []string, subjects []ledger.Ref) {
	if version, ok := graph.Versions.Read(r); ok {
		if texts = []string{version.Says.Name}; version.Says.Type != nil {
			texts = append(texts, *version.Says.Type)
		}
		return texts, []ledger.Ref{version.Says.Ref}
	}
	if entry, ok := graph.Entries.Read(r); ok && entry.Says.IsFact() {
		return []string{entry.Says.Content}, entry.Says.Concepts
	}
	return nil, nil
}
