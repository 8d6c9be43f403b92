package gateway_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/meshbridge/meshbridge/internal/nodetest"
)

func (s server) ask(query string) answer {
	s.t.Helper()
	return s.expect(http.StatusOK, "POST /graphql", string(nodetest.Arguments(`{"query": %s}`, query)))
}

func startWithGraph(t *testing.T) server {
	s := start(t)
	s.Do("concept_publish", `{"name": "Drought", "tags": ["weather"], "relations": [{"type": "causes", "target": "Fire", "confidence": 0.5}]}`)
	s.Do("concept_publish", `{"name": "Fire", "description": "burning", "facts": ["spreads uphill", "needs air"], "relations": [{"type": "causes", "target": "Smoke"}]}`)
	s.Do("concept_remember", `{"name": "Fire", "facts": ["secret"], "relations": [{"type": "causes", "target": "Secret"}]}`)
	return s
}

func TestGraphQLTraversesWhatTheCallerMaySee(t *testing.T) {
	s := startWithGraph(t)
	for query, want := range map[string]string{
		`{ concept(ref: "drought") { tags relations { confidence target { description facts { text } relations { confidence source { name } target { name } } } } } }`: `{"concept":{"tags":["weather"],"relations":[{"confidence":0.5,"target":{"description":"burning",` +
			`"facts":[{"text":"spreads uphill"},{"text":"needs air"}],"relations":[{"confidence":null,"source":{"name":"Fire"},"target":{"name":"Smoke"}}]}}]}}`,
		`{ concept(ref: "Fire") { in: relations(direction: IN) { source { name } } none: relations(type: "is-a") { id } ... on Statement { trust visibility } } }`: `{"concept":{"in":[{"source":{"name":"Drought"}}],"none":[],"trust":1,"visibility":"mesh"}}`,
		`{ concept(ref: "Drought") { reach(mode: PATH, target: "Smoke") { confidence concept { name } path { source target } } } }`: `{"concept":{"reach":[{"confidence":0.5,"concept":{"name":"Smoke"},` +
			`"path":[{"source":"Drought","target":"Fire"},{"source":"Fire","target":"Smoke"}]}]}}`,
		`{ search(query: "uphill") { kind concept { name } } }`:                                       `{"search":[{"kind":"fact","concept":{"name":"Fire"}}]}`,
		`{ diary(first: 1) { nodes { content concepts { name } } } }`:                                 `{"diary":{"nodes":[{"content":"needs air","concepts":[{"name":"Fire"}]}]}}`,
		`{ concepts(contains: "fire") { nodes { facts(first: 1) { text } } next } }`:                  `{"concepts":{"nodes":[{"facts":[{"text":"spreads uphill"}]}],"next":null}}`,
		`{ a: concept(ref: "Secret") { name } b: concept(ref: "Fire", asOf: "2001-01-01") { name } }`: `{"a":null,"b":null}`,
	} {
		s.ask(query).has(t, "[data,errors]", "["+want+"]")
	}
	s.expect(http.StatusOK, "POST /graphql", `{"query": "query Q($ref: String!) { concept(ref: $ref) { name } }", "operationName": "Q", "variables": {"ref": "smoke"}}`).
		has(t, "data.concept.name", `"Smoke"`)
	s.holding(`{"role": "read", "allow": ["diary_read"]}`).ask(`{ concept(ref: "Fire") { name } }`).has(t, "errors.0.extensions.kind", `"forbidden"`)
	holds(t, s.expect(http.StatusOK, "GET /graphql", "").text, "type Concept")
}

func TestAHitsConceptIsNotANamesakeInTheCallersProject(t *testing.T) {
	s := start(t)
	s.Do("concept_publish", `{"name": "Database", "facts": ["backed up nightly"]}`)
	s.Do("concept_publish", `{"name": "Database", "project": "p"}`)
	s.holding(`{"role": "read", "project": "p"}`).ask(`{ search(query: "nightly") { concept { name project } } }`).
		has(t, "data.search.0.concept", `{"name":"Database","project":null}`)
}

func TestGraphQLPages(t *testing.T) {
	s := startWithGraph(t)
	next := s.ask(`{ concepts(first: 1, tag: "") { next } }`).Get("data.concepts.next").Raw
	s.ask(`{ concepts(contains: "drought", after: `+next+`) { nodes { name } } }`).has(t, "data.concepts.nodes.#.name", `["Drought"]`)

	facts := make([]string, 600) // more than one call's reply holds
	for i := range facts {
		facts[i] = fmt.Sprint(i)
	}
	s.Do("concept_publish", `{"name": "Many", "facts": %s}`, facts)
	last := s.ask(`{ concept(ref: "Many") { facts(first: 598) { id } } }`).Get("data.concept.facts.597.id").Raw
	s.ask(`{ concept(ref: "Many") { facts(after: `+last+`) { text } } }`).has(t, "data.concept.facts.#.text", `["598","599"]`)
	holds(t, s.ask(`{ concept(ref: "Many") { facts(after: "x") { text } } }`).text, "after: is not")
	holds(t, s.ask(`{ concepts(first: 5000) { next } }`).text, "first: must be")
}

func TestGraphQLRefusesWhatIsTooDeepOrTooDear(t *testing.T) {
	s := start(t)
	for i := range 8 {
		var relations []map[string]string
		for j := range 8 {
			if j != i {
				relations = append(relations, map[string]string{"type": "related-to", "target": fmt.Sprint("C", j)})
			}
		}
		s.Do("concept_publish", `{"name": %s, "description": %s, "relations": %s}`, fmt.Sprint("C", i), strings.Repeat("long ", 3000), relations)
	}
	hops := func(n int) string {
		return `{ concept(ref: "C0") { ` + strings.Repeat("relations { target { ", n) + "name" + strings.Repeat(" } }", n) + " } }"
	}
	s.ask(hops(3)).has(t, "[data.concept.relations.6.target.relations.6.target.relations.#,errors]", "[7]")
	s.ask(hops(7)).has(t, "[data,errors.#.extensions.kind]", `[["too_large"]]`)
	holds(t, s.ask(hops(8)).text, "exceeds max depth")

	var aliases strings.Builder
	for i := range 200 {
		fmt.Fprintf(&aliases, "a%d: description ", i)
	}
	s.ask(`{ concepts { nodes { `+aliases.String()+`} } }`).has(t, "[data,errors.#.extensions.kind]", `[["too_large"]]`)
	aliases.Reset()
	for i := range 30 {
		fmt.Fprintf(&aliases, "a%d: concepts(contains: $v) { next } ", i)
	}
	long := nodetest.Arguments(`{"query": %s, "variables": {"v": %s}}`, "query($v: String) { "+aliases.String()+"}", strings.Repeat("v", 1<<19))
	s.expect(http.StatusOK, "POST /graphql", string(long)).has(t, "[data,errors.#.extensions.kind]", `[["too_large"]]`)
	holds(t, s.ask(strings.Repeat(" ", 20000)+hops(1)).text, "exceeds the maximum allowed query length")
	s.ask(`mutation { concept }`).has(t, "[data,errors.#]", "[1]")
}
