package iqp_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

var expect = nodetest.Expect

func didOf(n *nodetest.Node) string { return n.Do("mesh_status", `{}`).Get("did").String() }

// clocked opens a node on 1 March 2026, with a function that moves its clock on by days.
func clocked(t *testing.T) (*nodetest.Node, func(days int)) {
	clock := nodetest.NewClock(time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC))
	n := nodetest.New(t, clock.Use)
	return n, func(days int) { clock.Set(clock.Now().AddDate(0, 0, days)) }
}

func TestAQuestionFindsItsFactFirst(t *testing.T) {
	n := nodetest.New(t)
	n.Do("concept_remember", `{"name": "Auth", "description": "How login works", "facts": ["tokens expire after 15 minutes", "tokens are JWTs"]}`)
	n.Do("concept_remember", `{"name": "Cache", "facts": ["entries expire hourly"]}`)
	found := n.Do("iqp_query", `{"query": "when do our login tokens expire?"}`)
	expect(t, found, "results.0.[kind,name,text,trust,standing]", `["fact","Auth","tokens expire after 15 minutes",1,"current"]`)
	expect(t, found, "[partial,unresolved]", `[false]`)
}

func TestAConceptComesFirstForItsName(t *testing.T) {
	n := nodetest.New(t)
	n.Do("concept_remember", `{"name": "Redis", "description": %s, "facts": ["redis evicts", "redis persists", "redis clusters"]}`,
		strings.Repeat("long description ", 50))
	expect(t, n.Do("iqp_query", `{"query": "redis", "limit": 2}`), "results.#.kind", `["concept","fact"]`)
	expect(t, n.Do("iqp_query", `{"query": "redis"}`), "results.#.kind", `["concept","fact","fact","fact"]`)
	expect(t, n.Do("iqp_query", `{"query": "redis", "kind": "fact"}`), "results.#.kind", `["fact","fact","fact"]`)
}

func TestFilters(t *testing.T) {
	n, peer := nodetest.Pair(t)
	n.Do("concept_remember", `{"name": "A", "tags": ["Ops"], "facts": ["plan tagged"]}`)
	n.Do("concept_remember", `{"name": "B", "tags": ["ops"], "facts": ["plan untagged"], "project": "shop"}`)
	n.Do("concept_remember", `{"name": "B", "tags": [], "project": "shop"}`)
	n.Do("diary_write", `{"content": "plan old", "timestamp": "2020-05-05T10:00:00Z", "speaker": "Ann", "thread": "t"}`)
	peer.Do("concept_publish", `{"name": "C", "facts": ["plan foreign"]}`)
	did := didOf(peer)
	n.Hear(peer)
	for filter, want := range map[string]string{
		`"tag": "ops"`:                                     "tagged",
		`"tag": "ops", "kind": "fact"`:                     "tagged",
		`"kind": "diary"`:                                  "old",
		`"kind": "Diary, relation"`:                        "old",
		`"from": "2020-05-05", "to": "2020-05-05"`:         "old",
		`"author": "` + did + `"`:                          "foreign",
		`"author": "me", "kind": "fact", "project": "-"`:   "tagged",
		`"min_trust": 0.5, "kind": "fact", "project": "x"`: "tagged",
	} {
		expect(t, n.Do("iqp_query", `{"query": "plan", `+filter+`}`), "results.#.text", `["plan `+want+`"]`)
	}
	expect(t, n.Do("iqp_query", `{"query": "old"}`), "results.0.[speaker,thread,timestamp]", `["Ann","t","2020-05-05T10:00:00Z"]`)
	for field, arguments := range map[string]string{
		"query": `{"query": " "}`, "author": `{"query": "x", "author": "Ann"}`,
		"to": `{"query": "x", "from": "2021-01-01", "to": "2020-01-01"}`, "cursor": `{"query": "x", "cursor": "junk"}`,
	} {
		if err := n.Refuses(hmp.KindInvalid, "iqp_query", arguments); err.Field != field {
			t.Errorf("%s blamed %q", arguments, err.Field)
		}
	}
}

func TestTrustAndStandingRank(t *testing.T) {
	n, peer := nodetest.Pair(t)
	peer.Do("concept_publish", `{"name": "API", "facts": ["port 1", "port 3"]}`)
	n.Hear(peer)
	n.Do("concept_publish", `{"name": "API", "facts": ["port 2"]}`)
	found := n.Do("iqp_query", `{"query": "port"}`)
	expect(t, found, "results.#.text", `["port 2","port 1","port 3"]`)

	n.Do("record_retract", `{"id": %s}`, found.Get("results.1.id"))
	expect(t, n.Do("iqp_query", `{"query": "port", "limit": 2}`), "results.#.text", `["port 2","port 3"]`)
	expect(t, n.Do("iqp_query", `{"query": "port"}`), "results.2.[text,standing]", `["port 1","disputed"]`)

	n.Do("concept_publish", `{"name": "API", "facts": ["port 3"]}`)
	expect(t, n.Do("iqp_query", `{"query": "port"}`), "results.#.[text,also_by.#]", `[["port 2"],["port 3",1],["port 1"]]`)
}

func TestAsOfReadsThePast(t *testing.T) {
	n, wait := clocked(t)
	old := n.Do("concept_remember", `{"name": "API", "facts": ["port is 80"]}`).Get("fact_ids")
	wait(2)
	n.Do("concept_remember", `{"name": "API", "facts": ["port is 8080"], "replaces": %s}`, old)
	expect(t, n.Do("iqp_query", `{"query": "port"}`), "results.#.text", `["port is 8080"]`)
	expect(t, n.Do("iqp_query", `{"query": "port", "as_of": "2026-03-02"}`), "results.#.text", `["port is 80"]`)
}

func TestUnresolvedSuggestsANextStep(t *testing.T) {
	n := nodetest.New(t)
	gone := n.Do("concept_remember", `{"name": "A", "project": "shop", "facts": ["pelican", "walrus"]}`).Get("fact_ids.1")
	n.Do("record_retract", `{"id": %s}`, gone)
	stranger := n.As(hmp.Caller{Name: "token", Role: hmp.RoleRead, Sees: hmp.Mesh})
	for _, c := range []struct {
		caller          *nodetest.Node
		arguments, want string
	}{
		{n, `{"query": "zebra"}`, "hypothesis"},
		{n, `{"query": "pelican", "kind": "facts"}`, `kind "fact"`},
		{n, `{"query": "pelican", "project": "blog"}`, `"shop"`},
		{n, `{"query": "walrus"}`, "concept_history"},
		{stranger, `{"query": "pelican", "project": "blog"}`, "hypothesis"},
		{stranger, `{"query": "walrus"}`, "hypothesis"},
	} {
		found := c.caller.Do("iqp_query", c.arguments)
		expect(t, found, "[results,unresolved]", `[[],true]`)
		if got := found.Get("suggestion").String(); !strings.Contains(got, c.want) {
			t.Errorf("%s suggests %q, without %q", c.arguments, got, c.want)
		}
	}
}

func TestLongTextsAreCutAroundTheMatch(t *testing.T) {
	n, filler := nodetest.New(t), strings.Repeat("Nothing of \"note\" here. ", 400)
	for i := range 10 {
		n.Do("diary_write", `{"content": %s}`, fmt.Sprint(filler, "The pelicans numbered ", i, ". ", filler))
	}
	found := n.Do("iqp_query", `{"query": "pelican"}`)
	expect(t, found, `[results.#(text%"…The pelicans*…")#|#,truncated,partial]`, `[10,true,false]`)
	if len(found.Raw) > 9000 || !strings.Contains(found.Get("note").String(), "max_bytes") {
		t.Errorf("%d bytes, with the note %s", len(found.Raw), found.Get("note"))
	}
	whole := n.Do("iqp_query", `{"query": "pelican", "max_bytes": 400000}`)
	expect(t, whole, `[results.#(text%"*…*")#|#,truncated]`, `[0]`)
}

func TestALargeLimitComesInPages(t *testing.T) {
	n := nodetest.New(t)
	for i := range 120 {
		n.Do("diary_write", `{"content": %s}`, fmt.Sprint("pelican ", i))
	}
	seen := map[string]bool{}
	for cursor, more := "", true; more; {
		page := n.Do("iqp_query", `{"query": "pelican", "limit": 100, "cursor": %s}`, cursor)
		for _, id := range page.Get("results.#.id").Array() {
			seen[id.String()] = true
		}
		cursor, more = page.Get("next_cursor").String(), page.Get("partial").Bool()
		if len(page.Raw) > 9000 {
			t.Errorf("a page takes %d bytes", len(page.Raw))
		}
	}
	if len(seen) != 100 {
		t.Errorf("the pages held %d results", len(seen))
	}
}

func TestABareNameRanksBehindItsFactsUnlessItIsTheQuery(t *testing.T) {
	n := nodetest.New(t)
	n.Do("concept_remember", `{"name": "Smoke Sighting", "facts": ["rises behind the north ridge, two miles out"]}`)
	expect(t, n.Do("iqp_query", `{"query": "where is the smoke?"}`), "results.#.kind", `["fact","concept"]`)
	expect(t, n.Do("iqp_query", `{"query": "smoke sighting"}`), "results.#.kind", `["concept","fact"]`)
}
