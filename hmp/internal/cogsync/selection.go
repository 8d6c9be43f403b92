package cogsync

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/meshbridge/meshbridge/hmp/internal/graph"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
)

// A Selection is the part of the mesh that a node wants. A statement is wanted
// if it fits any of the lists, or if all are empty. What a node writes itself
// always travels, and so do members, votes, changes to goals and tasks, retractions and tombstones.
type Selection struct {
	Projects []string `json:"projects,omitempty"`
	// Tags take in all that is said of a concept that ever had one of them.
	Tags []string `json:"tags,omitempty"`
	// Concepts are the names or ids of a subgraph's roots.
	Concepts []string `json:"concepts,omitempty"`
	// Depth is how many relations the subgraph reaches from its roots.
	Depth int `json:"depth,omitempty"`
	// Summary leaves out all but concepts and relations.
	Summary bool `json:"summary,omitempty"`
}

// IsZero reports whether the selection is everything.
func (s Selection) IsZero() bool { return !s.listed() && !s.Summary }

func (s Selection) listed() bool { return len(s.Projects)+len(s.Tags)+len(s.Concepts) > 0 }

// Check says why a selection is not allowed.
func (s Selection) Check() error {
	if len(s.Projects)+len(s.Tags)+len(s.Concepts) > 256 || s.Depth < 0 || s.Depth > 8 {
		return errors.New("a selection lists at most 256 projects, tags and concepts, with a depth from 0 to 8")
	}
	return nil
}

// A topic is what a record is about, as far as selections ask.
type topic struct {
	kind, project string
	tags          []string
	concepts      []ledger.Ref
}

func (x *index) loadTopics(tx *ledger.Tx) {
	for r := range tx.Raw().Since(uint64(len(x.topics))) {
		if r.Seq > uint64(len(x.items)) {
			break
		}
		var about *topic
		// Nodes that hold different records would give different topics to one that quotes another.
		if summary, ok := tx.SummariseAlone(r); ok && !tx.Permanent(r) {
			about = &topic{summary.Kind, summary.Project, summary.Tags, summary.Concepts}
		}
		x.topics = append(x.topics, about)
	}
}

// narrow takes out of holds what either node does not want. A selection only
// grows as records arrive, and rests on shared records alone, so both nodes
// come to the same one, and it betrays nothing private.
func (x *index) narrow(tx *ledger.Tx, holds []bool, wants map[string]Selection) {
	x.loadTopics(tx)
	// What one node does not want may be the relation by which the other reaches further.
	mutual := !slices.ContainsFunc(slices.Collect(maps.Values(wants)), Selection.IsZero)
	for x.narrowOnce(holds, wants) && mutual {
	}
}

func (x *index) narrowOnce(holds []bool, wants map[string]Selection) (narrowed bool) {
	topics := x.topics[:min(len(holds), len(x.topics))]
	var unwanted []int
	for node, selection := range wants {
		concepts := selection.concepts(topics, holds)
		for place, about := range topics {
			if holds[place] && about != nil && x.classes[x.items[place].class].Author != node && !selection.wants(about, concepts) {
				unwanted = append(unwanted, place)
			}
		}
	}
	for _, place := range unwanted {
		holds[place] = false
	}
	return len(unwanted) > 0
}

func overlap(wanted []string, have ...string) bool {
	return slices.ContainsFunc(have, func(text string) bool {
		return slices.ContainsFunc(wanted, func(want string) bool { return strings.EqualFold(want, text) })
	})
}

// concepts returns the ids of the selected concepts, each with its distance from a root.
func (s Selection) concepts(topics []*topic, holds []bool) map[string]int {
	distance := map[string]int{}
	for hop := 0; hop <= s.Depth; hop++ {
		for place, about := range topics {
			if about == nil || !holds[place] {
				continue
			}
			if hop == 0 {
				s.addRoots(about, distance)
			} else if about.kind == graph.KindRelation {
				reach(about.concepts, hop, distance)
			}
		}
	}
	return distance
}

// tagged is the distance of a concept that is selected for its tag, and leads nowhere.
const tagged = math.MaxInt

func (s Selection) addRoots(about *topic, distance map[string]int) {
	for _, ref := range about.concepts {
		if _, known := distance[ref.ID]; overlap(s.Concepts, ref.ID, ref.Name) {
			distance[ref.ID] = 0
		} else if !known && about.kind == graph.KindConcept && overlap(s.Tags, about.tags...) {
			distance[ref.ID] = tagged
		}
	}
}

func reach(ends []ledger.Ref, hop int, distance map[string]int) {
	within := func(ref ledger.Ref, most int) bool {
		d, known := distance[ref.ID]
		return known && d <= most
	}
	if !slices.ContainsFunc(ends, func(ref ledger.Ref) bool { return within(ref, hop-1) }) {
		return
	}
	for _, ref := range ends {
		if !within(ref, hop) {
			distance[ref.ID] = hop
		}
	}
}

func (s Selection) wants(about *topic, concepts map[string]int) bool {
	if s.Summary && about.kind != graph.KindConcept && about.kind != graph.KindRelation {
		return false
	}
	return !s.listed() || slices.Contains(s.Projects, about.project) || overlap(s.Tags, about.tags...) ||
		slices.ContainsFunc(about.concepts, func(ref ledger.Ref) bool { _, selected := concepts[ref.ID]; return selected })
}
