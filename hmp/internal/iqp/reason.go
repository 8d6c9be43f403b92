package iqp

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/graph"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/hmp/internal/reply"
	"github.com/meshbridge/meshbridge/store"
)

type reasonInput struct {
	Mode      string    `json:"mode" jsonschema:"enum=neighbours,enum=path,enum=causes,enum=effects,enum=is-a,enum=part-of,enum=evidence,enum=impact"`
	Concept   string    `json:"concept,omitempty" jsonschema:"maxLength=4096" jsonschema_description:"Name or id."`
	Target    string    `json:"target,omitempty" jsonschema:"maxLength=4096" jsonschema_description:"Where a path ends."`
	Agent     string    `json:"agent,omitempty" jsonschema:"maxLength=256" jsonschema_description:"A DID, for impact."`
	Type      string    `json:"type,omitempty" jsonschema:"maxLength=128" jsonschema_description:"Only this relation."`
	Direction string    `json:"direction,omitempty" jsonschema:"enum=out,enum=in,enum=both"`
	Depth     int       `json:"depth,omitempty" jsonschema:"minimum=1"`
	MinTrust  float64   `json:"min_trust,omitempty" jsonschema:"minimum=0,maximum=1"`
	Project   string    `json:"project,omitempty"`
	AsOf      op.Moment `json:"as_of,omitzero"`
	reply.Paging
}

type reasonResult struct {
	Concept *ledger.Ref `json:"concept,omitempty"`
	Answers []answer    `json:"answers"`
	Total   int         `json:"count,omitempty" jsonschema_description:"Answers on all pages. Absent for direct neighbours, which are read a page at a time."`
	Balance *balance    `json:"balance,omitempty"`
	Mesh    *meshImpact `json:"mesh,omitempty"`
	outcome
}

// A balance combines the direct evidence on each side as if it were independent.
type balance struct {
	For     float64 `json:"for"`
	Against float64 `json:"against"`
}

// A finding is an answer before it is worded.
type finding struct {
	*trail
	role       string
	statements int
}

// A mode is one kind of question.
type mode struct {
	takes []string  // its optional arguments
	roles [2]string // of unmarked and of marked trails
	rule  func(reasonInput) rule
	needs string // the relations that it follows, for the suggestion
}

func fixed(r rule) func(reasonInput) rule { return func(reasonInput) rule { return r } }

func chosen(in reasonInput) rule { return along(in.Type, in.Direction) }

func closure(in reasonInput) rule { return along(in.Mode, cmp.Or(in.Direction, outwards)) }

var modes = map[string]mode{
	"neighbours": {takes: []string{"type", "direction"}, rule: chosen, needs: "matching"},
	"path":       {takes: []string{"target", "type", "direction"}, rule: chosen, needs: "connecting"},
	"causes":     {rule: fixed(along("causes", inwards)), needs: "causes"},
	"effects":    {rule: fixed(along("causes", outwards)), needs: "causes"},
	"is-a":       {takes: []string{"direction"}, rule: closure, needs: "is-a"},
	"part-of":    {takes: []string{"direction"}, rule: closure, needs: "part-of"},
	"evidence":   {roles: [2]string{"for", "against"}, rule: fixed(evidenceRule), needs: "supports or contradicts"},
	"impact":     {takes: []string{"agent"}, roles: [2]string{"removed", "affected"}, rule: fixed(impactRule), needs: "depends-on, part-of, is-a, causes or supports"},
}

func (in reasonInput) check() error {
	for _, argument := range [][2]string{{"target", in.Target}, {"agent", in.Agent}, {"type", in.Type}, {"direction", in.Direction}} {
		if argument[1] != "" && !slices.Contains(modes[in.Mode].takes, argument[0]) {
			return fault.Field(argument[0], "does not apply to mode %s; leave it out", in.Mode)
		}
	}
	switch {
	case in.Agent != "" && in.Concept != "":
		return fault.Field("agent", "give a concept or an agent, not both")
	case in.Agent == "" && in.Concept == "":
		return fault.Field("concept", "is required; give a concept's name or id")
	case in.Mode == "path" && in.Target == "":
		return fault.Field("target", "is required for a path; give a concept's name or id")
	}
	return nil
}

// An inquiry is one call of iqp_reason.
type inquiry struct {
	reasonInput
	mode
	explorer
	depth  int
	result reasonResult
}

func reason(tx *ledger.Tx, in reasonInput) (reasonResult, error) {
	if err := in.check(); err != nil {
		return reasonResult{}, err
	}
	scope := tx.ScopeFor(in.Project)
	q := &inquiry{
		reasonInput: in, mode: modes[in.Mode], depth: cmp.Or(in.Depth, math.MaxInt),
		explorer: explorer{tx: tx.AsOf(in.AsOf.End()), covers: scope.Covers, minTrust: in.MinTrust},
	}
	var err error
	if in.Agent != "" {
		err = q.aboutAgent()
	} else {
		err = q.aboutConcept(scope)
	}
	switch {
	case err != nil:
		return reasonResult{}, err
	case q.exhausted():
		q.result.Partial = true
		q.result.Suggestion = fmt.Sprintf("The search stopped after %d statements, so there may be more. Narrow it with depth, type, direction or project.", maxWork)
	case len(q.result.Answers) == 0 && in.Cursor == "":
		q.result.Unresolved, q.result.Suggestion = true, q.nextStep()
	}
	return q.result, nil
}

func (q *inquiry) aboutConcept(scope ledger.Scope) error {
	start, err := graph.Resolve(q.tx, "concept", q.Concept, scope)
	if err != nil {
		return err
	}
	// An id can name a concept of another project, whose relations then count too.
	q.covers = func(project string) bool { return scope.Covers(project) || project == start.Project }
	q.result.Concept = &start.Ref
	follow := q.rule(q.reasonInput)
	switch {
	case q.Mode == "neighbours" && q.Depth <= 1:
		return q.listNeighbours(start.Ref, follow)
	case q.Mode == "path":
		end, err := graph.Resolve(q.tx, "target", q.Target, scope)
		if err != nil {
			return err
		}
		if path := q.shortestPath(start.Ref, end.Ref, follow, q.depth); path != nil {
			return q.list([]finding{{trail: path}})
		}
		return nil
	}
	trails := q.newWalk(follow, q.Mode == "neighbours", start.Ref).reach(q.depth)
	if q.Mode == "evidence" {
		q.result.Balance = q.weigh(start.Ref)
	}
	return q.list(q.findings(trails))
}

// findings names each trail's role, and puts the nearest and surest first.
func (q *inquiry) findings(trails []*trail) []finding {
	removed := map[string]bool{}
	for _, t := range trails {
		removed[t.at.ID] = removed[t.at.ID] || q.Mode == "impact" && !t.marked
	}
	var findings []finding
	for _, t := range trails {
		if !t.marked {
			findings = append(findings, finding{trail: t, role: q.roles[0]})
		} else if !removed[t.at.ID] {
			findings = append(findings, finding{trail: t, role: q.roles[1]})
		}
	}
	slices.SortFunc(findings, func(a, b finding) int {
		return cmp.Or(cmp.Compare(a.length, b.length), cmp.Compare(b.confidence, a.confidence),
			cmp.Compare(a.at.Name, b.at.Name), cmp.Compare(a.at.ID, b.at.ID), cmp.Compare(a.role, b.role))
	})
	return findings
}

func (q *inquiry) weigh(claim ledger.Ref) *balance {
	doubt := map[bool]float64{false: 1, true: 1}
	for _, f := range q.findings(q.newWalk(evidenceRule, true, claim).reach(1)) {
		doubt[f.marked] *= 1 - f.confidence
	}
	return &balance{For: rounded(1 - doubt[false]), Against: rounded(1 - doubt[true])}
}

// listNeighbours gives one answer for each relation, oldest first, and reads no further than the page.
func (q *inquiry) listNeighbours(start ledger.Ref, follow rule) error {
	places, err := q.Places(store.FirstPlace)
	if err != nil {
		return err
	}
	p := q.newPage()
	for t := range q.steps(startAt(start), follow, places[0]) {
		if !p.add(finding{trail: t}) {
			p.end(reply.Cursor(places...))
			return nil
		}
		places[0] = t.via.place
	}
	p.end("")
	return nil
}

func (q *inquiry) list(findings []finding) error {
	offset, err := offsetOf(q.Paging)
	if err != nil {
		return err
	}
	q.result.Total = len(findings)
	p := q.newPage()
	for i := offset; i < len(findings); i++ {
		if !p.add(findings[i]) {
			p.end(offsetCursor(i))
			return nil
		}
	}
	p.end("")
	return nil
}

func (q *inquiry) nextStep() string {
	if q.Agent != "" {
		return "No concept, fact or relation rests on that agent alone. Check its DID against mesh_status."
	}
	next := "Ask for its neighbours"
	if q.Mode == "neighbours" {
		next = "Search for it with iqp_query"
	}
	if q.Type != "" || q.Direction != "" || q.Depth > 0 || q.MinTrust > 0 {
		next = "Ask again without type, direction, depth and min_trust"
	}
	return fmt.Sprintf("No %s relations answer this. %s, or record what you know as relations with concept_remember.", q.needs, next)
}
