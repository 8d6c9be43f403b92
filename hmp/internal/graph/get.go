package graph

import (
	"cmp"
	"iter"
	"slices"

	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/hmp/internal/reply"
	"github.com/meshbridge/meshbridge/store"
)

type conceptInput struct {
	Concept string `json:"concept" jsonschema:"minLength=1,maxLength=4096" jsonschema_description:"Name or id."`
	Project string `json:"project,omitempty"`
}

type getInput struct {
	conceptInput
	AsOf op.Moment `json:"as_of,omitzero" jsonschema_description:"Read as it was at this date or time."`
	reply.Paging
}

type getResult struct {
	ledger.Ref
	Description string   `json:"description"`
	Type        string   `json:"type,omitempty"`
	Tags        []string `json:"tags"`
	// The attribution is that of the description, or of the name if there is none.
	ledger.Attribution
	Facts     []factResult     `json:"facts"`
	Relations []relationResult `json:"relations" jsonschema_description:"Relations from this concept."`
	Incoming  []relationResult `json:"incoming" jsonschema_description:"Relations to it."`
	Disputes  []ledger.Dispute `json:"disputes" jsonschema_description:"Objections to the statements in this reply."`
	reply.More
}

type factResult struct {
	ID   string `json:"id"`
	Text string `json:"text"`
	ledger.Attribution
}

type relationResult struct {
	ID         string   `json:"id"`
	Source     string   `json:"source,omitempty"`
	SourceID   string   `json:"source_id,omitempty"`
	Type       string   `json:"type"`
	Target     string   `json:"target,omitempty"`
	TargetID   string   `json:"target_id,omitempty"`
	Confidence *float64 `json:"confidence,omitempty"`
	ledger.Attribution
}

// A page gathers one reply of concept_get.
type page struct {
	tx     *ledger.Tx
	budget *reply.Budget
	result getResult
}

func get(tx *ledger.Tx, in getInput) (getResult, error) {
	tx = tx.AsOf(in.AsOf.End())
	c, err := Resolve(tx, "concept", in.Concept, tx.ScopeFor(in.Project))
	if err != nil {
		return getResult{}, err
	}
	places, err := in.Places(store.FirstPlace, store.FirstPlace)
	if err != nil {
		return getResult{}, err
	}
	p := &page{tx: tx, budget: in.Budget()}
	p.describe(c, in.Cursor == "")

	// Facts and relations take turns, so that many of one can't crowd out the other.
	listings := []func(ledger.Claim) bool{p.addFact, p.addRelation}
	var next [2]func() (ledger.Claim, bool)
	for i, kind := range []string{KindFact, KindRelation} {
		var stop func()
		next[i], stop = iter.Pull(tx.Claims(tx.Between(ledger.About(kind, c.ID), places[i], store.LastPlace)))
		defer stop()
	}
	for more := true; more; {
		more = false
		for i, add := range listings {
			claim, ok := next[i]()
			if !ok {
				continue
			}
			if !add(claim) {
				p.result.More = p.budget.More(reply.Cursor(places...))
				return p.result, nil
			}
			places[i], more = ledger.PlaceOf(claim.Records[0]), true
		}
	}
	p.result.More = p.budget.More("")
	return p.result, nil
}

func (p *page) describe(c Concept, firstPage bool) {
	p.result.Ref = c.Ref
	p.result.Name = p.budget.Clip(c.Name)
	if firstPage {
		p.result.Description, p.result.Type, p.result.Tags = p.budget.Clip(c.Description), p.budget.Clip(c.Type), reply.Prefix(p.budget, c.Tags)
	}
	if r := c.source(p.tx); r != nil {
		p.result.Attribution = p.tx.Attribute(r)
		if claim, ok := p.tx.Claim(r); ok && firstPage && len(c.Versions) > 0 {
			p.result.Disputes = p.disputes(claim)
		}
	}
	p.budget.Spend(p.result)
}

// source returns the record that best accounts for how the concept reads.
func (c Concept) source(tx *ledger.Tx) *store.Record {
	if len(c.Versions) == 0 {
		return firstLive(tx, c.ID)
	}
	id := cmp.Or(c.sources[descriptionField], c.sources[nameField])
	return c.Versions[slices.IndexFunc(c.Versions, func(v ledger.Statement[Version]) bool { return v.ID == id })].Record
}

// disputes returns a claim's first few, so that a flood of objections can't fill the reply.
func (p *page) disputes(claim ledger.Claim) []ledger.Dispute {
	const most, longestReason = 3, 200
	disputes := claim.Disputes[:min(len(claim.Disputes), most)]
	for i := range disputes {
		disputes[i].Reason = p.budget.ClipTo(disputes[i].Reason, longestReason)
		disputes[i].Instead = disputes[i].Instead[:min(len(disputes[i].Instead), most)]
	}
	return disputes
}

func (p *page) fit(item any, claim ledger.Claim) bool {
	disputes := p.disputes(claim)
	if !p.budget.Fit([]any{item, disputes}) {
		return false
	}
	p.result.Disputes = append(p.result.Disputes, disputes...)
	return true
}

func (p *page) addFact(claim ledger.Claim) bool {
	fact := factResult{ID: claim.ID, Text: p.budget.Clip(claim.Text), Attribution: claim.Attribution}
	if !p.fit(fact, claim) {
		return false
	}
	p.result.Facts = append(p.result.Facts, fact)
	return true
}

func (p *page) addRelation(claim ledger.Claim) bool {
	relation := claim.Body.(Relation)
	item := relationResult{ID: claim.ID, Type: p.budget.Clip(relation.Type), Confidence: relation.Confidence, Attribution: claim.Attribution}
	list := &p.result.Relations
	if relation.From.ID == p.result.ID {
		item.Target, item.TargetID = p.budget.Clip(CurrentName(p.tx, relation.To)), relation.To.ID
	} else {
		item.Source, item.SourceID = p.budget.Clip(CurrentName(p.tx, relation.From)), relation.From.ID
		list = &p.result.Incoming
	}
	if !p.fit(item, claim) {
		return false
	}
	*list = append(*list, item)
	return true
}
