package iqp_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

// relate publishes relations written as "source type target [confidence]".
func relate(n *nodetest.Node, relations ...string) *nodetest.Node {
	for _, relation := range relations {
		parts := append(strings.Fields(relation), "1")
		confidence, _ := strconv.ParseFloat(parts[3], 64)
		n.Do("concept_publish", `{"name": %s, "relations": [{"type": %s, "target": %s, "confidence": %s}]}`, parts[0], parts[1], parts[2], confidence)
	}
	return n
}

// ask gives a reply's answers as "name role confidence".
func ask(t *testing.T, n *nodetest.Node, arguments, want string) {
	t.Helper()
	var got []string
	for _, a := range n.Do("iqp_reason", arguments).Get("answers").Array() {
		got = append(got, strings.Join(strings.Fields(fmt.Sprint(a.Get("name"), a.Get("role"), a.Get("confidence"))), " "))
	}
	if strings.Join(got, ", ") != want {
		t.Errorf("%s\n got %s\nwant %s", arguments, strings.Join(got, ", "), want)
	}
}

func TestModes(t *testing.T) {
	n := relate(nodetest.New(t),
		"heat causes drought 0.9", "drought causes fire 0.8", "heat causes fire 0.1", "fire causes heat 0.5", "fire causes smoke",
		"pug is_a dog", "dog is-a animal 0.9", "tail part-of dog",
		"survey supports theory 0.8", "data supports survey 0.5", "audit contradicts survey 0.5", "theory contradicts myth 0.3", "trial supports theory 0.5",
		"api depends-on db 0.9", "web uses api 0.5", "db part-of platform", "queue part-of platform", "index part-of db", "db depends-on disk",
	)
	for arguments, want := range map[string]string{
		`"mode": "neighbours", "concept": "dog"`:                                    "pug 1, animal 0.9, tail 1",
		`"mode": "neighbours", "concept": "dog", "type": "IS_A", "direction": "in"`: "pug 1",
		`"mode": "neighbours", "concept": "pug", "depth": 2`:                        "dog 1, tail 1, animal 0.9",
		`"mode": "path", "concept": "tail", "target": "animal"`:                     "animal 0.9",
		`"mode": "path", "concept": "tail", "target": "tail"`:                       "tail 1",
		`"mode": "path", "concept": "tail", "target": "pug", "direction": "out"`:    "",
		`"mode": "path", "concept": "tail", "target": "pug", "depth": 1`:            "",
		`"mode": "path", "concept": "heat", "target": "smoke", "direction": "out"`:  "smoke 0.1",
		`"mode": "effects", "concept": "heat"`:                                      "drought 0.9, fire 0.72, smoke 0.72",
		`"mode": "effects", "concept": "heat", "depth": 1`:                          "drought 0.9, fire 0.1",
		`"mode": "causes", "concept": "smoke"`:                                      "fire 1, drought 0.8, heat 0.72",
		`"mode": "is-a", "concept": "pug"`:                                          "dog 1, animal 0.9",
		`"mode": "part-of", "concept": "platform", "direction": "in"`:               "db 1, queue 1, index 1",
		`"mode": "evidence", "concept": "theory"`:                                   "survey for 0.8, trial for 0.5, myth against 0.3, audit against 0.4, data for 0.4",
		`"mode": "impact", "concept": "db"`:                                         "index removed 1, platform affected 1, api affected 0.9, web affected 0.45",
	} {
		ask(t, n, "{"+arguments+"}", want)
	}
	expect(t, n.Do("iqp_reason", `{"mode": "evidence", "concept": "theory"}`), "balance", `{"for":0.9,"against":0.3}`)
	expect(t, n.Do("iqp_reason", `{"mode": "path", "concept": "disk", "target": "web"}`), "answers.0.path.#.[source,type,target,confidence]",
		`[["db","depends-on","disk",1],["api","depends-on","db",0.9],["web","uses","api",0.5]]`)
	expect(t, n.Do("iqp_reason", `{"mode": "causes", "concept": "pug"}`), `[unresolved,answers]`, `[true,[]]`)
}

func TestBadQuestionsNameTheField(t *testing.T) {
	n := relate(nodetest.New(t), "a causes b")
	for arguments, field := range map[string]string{
		`{"mode": "why", "concept": "a"}`:                    "mode",
		`{"mode": "causes"}`:                                 "concept",
		`{"mode": "path", "concept": "a"}`:                   "target",
		`{"mode": "causes", "concept": "a", "type": "is-a"}`: "type",
		`{"mode": "impact", "concept": "a", "agent": "me"}`:  "agent",
		`{"mode": "impact", "agent": "bob"}`:                 "agent",
	} {
		if err := n.Refuses(hmp.KindInvalid, "iqp_reason", arguments); err.Field != field {
			t.Errorf("%s blamed %q", arguments, err.Field)
		}
	}
	if err := n.Refuses(hmp.KindNotFound, "iqp_reason", `{"mode": "path", "concept": "a", "target": "nowhere"}`); err.Field != "target" {
		t.Errorf("an unknown target blamed %q", err.Field)
	}
}

func TestReasoningUsesOnlyWhatStandsAndMayBeSeen(t *testing.T) {
	n, wait := clocked(t)
	relate(n, "a causes b", "c causes d")
	n.Do("concept_remember", `{"name": "b", "relations": [{"type": "causes", "target": "c"}]}`)
	const effects = `{"mode": "effects", "concept": "a"}`
	ask(t, n, effects, "b 1, c 1, d 1")
	ask(t, n.As(hmp.Caller{Name: "token", Role: hmp.RoleRead, Sees: hmp.Mesh}), effects, "b 1")
	wait(2)
	n.Do("record_retract", `{"id": %s}`, n.Do("iqp_reason", effects).Get("answers.2.path.2.id"))
	ask(t, n, effects, "b 1, c 1")
	ask(t, n, `{"mode": "effects", "concept": "a", "as_of": "2026-03-02"}`, "b 1, c 1, d 1")
}

func TestOtherAgents(t *testing.T) {
	n, peer := nodetest.Pair(t)
	relate(peer, "db depends-on disk", "api depends-on db")
	peer.Do("concept_publish", `{"name": "docs", "facts": ["theirs", "shared"]}`)
	did := didOf(peer)
	n = relate(n.Hear(peer), "api depends-on db 0.6")
	n.Do("concept_publish", `{"name": "api", "facts": ["ours"]}`)
	n.Do("concept_publish", `{"name": "docs", "facts": ["shared"]}`)

	// A stranger's certainty neither counts nor raises our own confidence.
	ask(t, n, `{"mode": "neighbours", "concept": "db"}`, "disk 0, api 0.6")
	ask(t, n, `{"mode": "neighbours", "concept": "db", "min_trust": 0.5}`, "api 0.6")
	ask(t, n, `{"mode": "impact", "agent": "`+did+`"}`, "db removed 1, disk removed 1, api affected 0.6, docs thinned 1")
	expect(t, n.Do("iqp_reason", `{"mode": "impact", "agent": "did:hmp:nobody"}`), "unresolved", "true")
}

func TestAHubIsReadInBoundedPages(t *testing.T) {
	const spokes = 500 // enough for many pages; BenchmarkHub has 10,000
	n := hub(t, spokes)
	for _, mode := range []string{"neighbours", "effects"} {
		page := n.Do("iqp_reason", `{"mode": %s, "concept": "hub"}`, mode)
		rest := n.Do("iqp_reason", `{"mode": %s, "concept": "hub", "cursor": %s}`, mode, page.Get("next_cursor"))
		if len(page.Raw) > 9000 || !page.Get("partial").Bool() || strings.Contains(page.Raw, rest.Get("answers.0.id").Raw) {
			t.Errorf("%s: a first page of %d bytes, then %.300s", mode, len(page.Raw), rest.Raw)
		}
		if mode == "neighbours" {
			expect(t, rest, "answers.0.name", fmt.Sprintf(`"spoke %d"`, page.Get("answers.#").Int()))
		} else {
			expect(t, rest, "count", strconv.Itoa(spokes))
		}
	}
	expect(t, n.Do("iqp_reason", `{"mode": "path", "concept": "spoke 1", "target": "spoke 499"}`), "answers.0.length", "2")
}

func TestALongPathKeepsItsEnds(t *testing.T) {
	n := nodetest.New(t)
	for i := range 200 {
		relate(n, fmt.Sprintf("n%d causes n%d", i, i+1))
	}
	found := n.Do("iqp_reason", `{"mode": "path", "concept": "n0", "target": "n200"}`)
	expect(t, found, "[answers.0.length,answers.0.path.0.source,answers.0.path.@reverse.0.target,truncated]", `[200,"n0","n200",true]`)
	if len(found.Raw) > 9000 {
		t.Errorf("the reply takes %d bytes", len(found.Raw))
	}
	expect(t, n.Do("iqp_reason", `{"mode": "path", "concept": "n0", "target": "n200", "max_bytes": 100000}`), "answers.0.path.#", "200")
}

// Random graphs, full of cycles, are checked against Floyd and Warshall's algorithm.
func TestWalksAgreeWithAllPairs(t *testing.T) {
	const size = 12
	for seed := range uint64(4) {
		n, random := nodetest.New(t), rand.New(rand.NewPCG(seed, 0))
		var surest, hops [size][size]float64
		for a := range size {
			n.Do("concept_publish", `{"name": %s}`, fmt.Sprint("n", a))
			for b := range size {
				if hops[a][b] = math.Inf(1); random.IntN(6) == 0 {
					surest[a][b], hops[a][b] = float64(5+random.IntN(6))/10, 1
					relate(n, fmt.Sprintf("n%d causes n%d %v", a, b, surest[a][b]))
				}
			}
		}
		for via := range size {
			for a := range size {
				for b := range size {
					surest[a][b], hops[a][b] = max(surest[a][b], surest[a][via]*surest[via][b]), min(hops[a][b], hops[a][via]+hops[via][b])
				}
			}
		}
		effects := n.Do("iqp_reason", `{"mode": "effects", "concept": "n0", "max_bytes": 100000}`)
		for b := 1; b < size; b++ {
			name := fmt.Sprint("n", b)
			if got := effects.Get(`answers.#(name="` + name + `").confidence`).Float(); math.Abs(got-surest[0][b]) > 1e-4 {
				t.Errorf("seed %d: confidence in %s is %v, want %v", seed, name, got, surest[0][b])
			}
			path := n.Do("iqp_reason", `{"mode": "path", "concept": "n0", "target": %s, "direction": "out"}`, name)
			if got := path.Get("answers.0.length").Float(); got != hops[0][b] && (got != 0 || surest[0][b] != 0) {
				t.Errorf("seed %d: %s is %v steps away, want %v", seed, name, got, hops[0][b])
			}
		}
	}
}
