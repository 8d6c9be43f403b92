package mesh_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

func numbered(prefix string, count int) []string {
	texts := make([]string, count)
	for i := range texts {
		texts[i] = fmt.Sprint(prefix, " ", i)
	}
	return texts
}

func bytesHeard(nodes ...*node) (total int) {
	for _, n := range nodes {
		for _, stream := range n.Heard() {
			total += len(stream)
		}
	}
	return total
}

func TestAFewDifferencesAreMendedWithoutResendingTheRest(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	a := net.Node()
	for i := range 3 {
		publish(a, "Bulk", numbered(fmt.Sprint("batch", i), 1000)...)
	}
	publish(a, "Bulk", strings.Repeat("y", 60_000))
	b := net.Node().Join(a, `{}`)
	settle(a, b)
	firstSync := bytesHeard(a, b)

	net.Partition([]*node{a}, []*node{b})
	publish(a, "Apart", "from a")
	publish(b, "Apart", "from b")
	a.Await("[mode,"+peer(b.DID(), "[online,in_sync]")+"]", `["isolated",[false,false]]`, "mesh_status", `{}`)
	if !a.Do("mesh_status", `{}`).Get(peer(b.DID(), "last_met")).Exists() {
		t.Error("the status does not say when they last met")
	}
	net.Heal()
	awaitFacts(a, "Apart", `["from a","from b"]`)
	awaitFacts(b, "Apart", `["from a","from b"]`)
	if mending := bytesHeard(a, b) - firstSync; mending > firstSync/10 {
		t.Errorf("mending took %d bytes, after a first sync of %d", mending, firstSync)
	}
}

func TestWritesTravelAlongALine(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	nodes := net.Mesh(4)
	net.Partition(nodes[:1], nodes[2:])
	net.Partition(nodes[1:2], nodes[3:])
	publish(nodes[0], "Relay", "end to end")
	awaitFacts(nodes[3], "Relay", `["end to end"]`)
}

func TestASelectionHoldsItsPartAndAsksForTheRest(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	full := net.Node()
	full.Do("concept_publish", `{"name": "Shop", "project": "shop", "facts": ["word shop"]}`)
	full.Do("concept_publish", `{"name": "Tagged", "facts": ["word tagged"]}`)
	full.Do("concept_publish", `{"name": "Tagged", "tags": ["iot"], "description": "word described"}`)
	full.Do("concept_publish", `{"name": "Root", "facts": ["word root"], "relations": [{"type": "causes", "target": "Near"}]}`)
	full.Do("concept_publish", `{"name": "Near", "facts": ["word near"], "relations": [{"type": "causes", "target": "Far"}]}`)
	full.Do("concept_publish", `{"name": "Far", "facts": ["word far"]}`)
	for name, c := range map[string]struct {
		selection hmp.Selection
		holds     string
	}{
		"project":  {hmp.Selection{Projects: []string{"shop"}}, "shop"},
		"tag":      {hmp.Selection{Tags: []string{"IoT"}}, "described tagged"},
		"subgraph": {hmp.Selection{Concepts: []string{"root"}, Depth: 1}, "near root"},
		"summary":  {hmp.Selection{Summary: true}, "described"},
	} {
		edge := net.Node(func(o *hmp.Options) { o.Network.Select = c.selection }).Join(full, `{}`)
		publish(edge, "Reading", name)
		settle(full, edge)
		if got := wordsFound(edge, "local"); got != c.holds {
			t.Errorf("%s: holds %q, want %q", name, got, c.holds)
		}
		if got := wordsFound(edge, "mesh"); got != "described far near root shop tagged" {
			t.Errorf("%s: the mesh knows %q", name, got)
		}
		expect(t, full.Do("concept_get", `{"concept": "Reading"}`), `facts.#(text=="`+name+`").author`, `"`+edge.DID()+`"`)
	}
}

func TestASelectionTakesInTheWordsOfEveryProposal(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	full := net.Node()
	edge := net.Node(func(o *hmp.Options) { o.Network.Select.Summary = true }).Join(full, `{}`)
	proposal := full.Do("consensus_propose", `{"title": "Open the gate"}`).Get("id")
	settle(full, edge)
	expect(t, edge.Do("consensus_status", `{"proposal_id": %s}`, proposal), "title", `"Open the gate"`)
}

func TestTwoSelectionsAgreeOnWhatTheyShare(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	full := net.Node()
	full.Do("concept_publish", `{"name": "A", "relations": [{"type": "causes", "target": "M"}]}`)
	full.Do("concept_publish", `{"name": "M", "relations": [{"type": "causes", "target": "B"}]}`)
	selecting := func(selection hmp.Selection) *node {
		return net.Node(func(o *hmp.Options) { o.Network.Select = selection }).Join(full, `{}`)
	}
	wide, narrow := selecting(hmp.Selection{Concepts: []string{"A"}, Depth: 2}), selecting(hmp.Selection{Concepts: []string{"B"}})
	publish(narrow, "B", "seen from the far end")
	settle(full, wide, narrow)
	awaitFacts(wide, "B", `["seen from the far end"]`)
}

func wordsFound(n *node, scope string) string {
	var words []string
	for _, text := range n.Do("iqp_query", `{"query": "word", "scope": %s}`, scope).Get("results.#.text").Array() {
		words = append(words, strings.TrimPrefix(text.Str, "word "))
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}

func TestMeshQueriesAreCachedUntilTheSourceChangesAndNameTheSilent(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	source := net.Node()
	absent := net.Node().Join(source, `{}`)
	edge := net.Node(func(o *hmp.Options) { o.Network.Select.Summary = true }).Join(source, `{}`)
	old := publish(source, "api", "port is 80")
	settle(source, absent, edge)
	const ask = `{"query": "port", "scope": "mesh"}`
	expect(t, absent.Do("iqp_query", ask), "[results.#.text,peers.in_sync,partial]", `[["port is 80"],2,false]`)

	net.Partition([]*node{absent}, []*node{source, edge})
	edge.Await("[results.#.[text,via],partial,peers.silent,peers.cached]",
		fmt.Sprintf(`[[["port is 80",%q]],true,[%q],1]`, source.DID(), absent.DID()), "iqp_query", ask)
	source.Do("concept_publish", `{"name": "api", "facts": ["port is 8080"], "replaces": [%s]}`, old)
	edge.Await("results.#.text", `["port is 8080"]`, "iqp_query", ask)
	expect(t, edge.As(hmp.Caller{Name: "hub", Role: hmp.RoleRead}).Do("iqp_query", ask), "[results,peers]", `[[]]`)
}

func TestManyCallersAtOnceDoNotLookLikeAFloodToAPeer(t *testing.T) {
	t.Parallel()
	nodes := nodetest.NewNet(t).Mesh(2)
	var callers sync.WaitGroup
	for range 200 {
		callers.Go(func() { expect(t, nodes[0].Do("mesh_status", `{}`), "peers.#.online", `[true]`) })
	}
	callers.Wait()
	expect(t, nodes[1].Do("trust_explain", `{"agent": %s}`, nodes[0].DID()), "flags", `[]`)
}
