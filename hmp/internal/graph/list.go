package graph

import (
	"cmp"
	"slices"
	"strings"

	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/reply"
	"github.com/meshbridge/meshbridge/store"
)

type listInput struct {
	Project  string `json:"project,omitempty" jsonschema_description:"Default: the current one; * for all."`
	Tag      string `json:"tag,omitempty" jsonschema:"maxLength=256"`
	Contains string `json:"contains,omitempty" jsonschema:"maxLength=4096" jsonschema_description:"Only names that hold this text."`
	Order    string `json:"order,omitempty" jsonschema:"enum=newest,enum=oldest"`
	Limit    int    `json:"limit,omitempty" jsonschema:"minimum=1" jsonschema_description:"Default 100, within max_bytes."`
	reply.Paging
}

type listResult struct {
	Concepts []listedConcept `json:"concepts"`
	reply.More
}

type listedConcept struct {
	ledger.Ref
	Description string   `json:"description"`
	Type        string   `json:"type,omitempty"`
	Tags        []string `json:"tags"`
	ledger.Attribution
}

// listConcepts shows each concept at its first live version, so that no two pages hold it.
func listConcepts(tx *ledger.Tx, in listInput) (result listResult, _ error) {
	start, end := store.LastPlace, store.FirstPlace
	if in.Order == "oldest" {
		start, end = end, start
	}
	places, err := in.Places(start)
	if err != nil {
		return result, err
	}
	scope, budget, next := tx.ScopeFor(in.Project), in.Budget(), ""
	contains := foldName(in.Contains, " ")
	later := map[store.ID]bool{} // spares loading a concept again for each of its versions
	for r := range tx.Between(Versions.All(), places[0], end) {
		version, ok := Versions.Read(r)
		if !ok || later[r.ID] || !scope.Covers(version.Says.Project) {
			continue
		}
		c, described := LoadDescribed(tx, version.Says.ID)
		if !described {
			continue
		}
		for _, other := range c.Versions[1:] {
			later[other.ID] = true
		}
		if c.Versions[0].ID != r.ID || !c.fits(contains, in.Tag) {
			continue
		}
		item := listedConcept{
			Ref: c.Ref, Description: budget.Clip(c.Description), Type: budget.Clip(c.Type), Tags: reply.Prefix(budget, c.Tags),
			Attribution: tx.Attribute(cmp.Or(c.source(tx), r)),
		}
		if item.Name = budget.Clip(c.Name); len(result.Concepts) == cmp.Or(in.Limit, 100) || !budget.Fit(item) {
			next = reply.Cursor(places...)
			break
		}
		result.Concepts, places[0] = append(result.Concepts, item), ledger.PlaceOf(r)
	}
	result.More = budget.More(next)
	return result, nil
}

// fits applies a listing's filters. The part of the name is folded already.
func (c Concept) fits(partOfName, tag string) bool {
	return (partOfName == "" || strings.Contains(foldName(c.Name, " "), partOfName)) &&
		(tag == "" || slices.ContainsFunc(c.Tags, func(own string) bool { return strings.EqualFold(own, tag) }))
}
