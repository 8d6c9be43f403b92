package mesh_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

func rate(by, of *node, value float64) {
	by.Do("trust_rate", `{"agent": %s, "trust": %s}`, of.DID(), value)
}

func TestTrustIsTheBestProductWithinThreeHops(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	chain := []*node{net.Node()}
	for i, value := range []float64{0.9, 0.8, 1, 1} {
		chain = append(chain, net.Node(func(o *hmp.Options) { o.Name = "owner" }).Join(chain[i], fmt.Sprintf(`{"trust": %g}`, value)))
	}
	settle(chain...)
	explains := func(of *node, want string) {
		t.Helper()
		chain[0].Await("[trust,basis,path.#.rating,gates.@values]", want, "trust_explain", `{"agent": %s}`, of.DID())
	}
	explains(chain[1], `[0.9,"rating",[0.9],[true,true,true]]`)
	explains(chain[2], `[0.72,"path",[0.9,0.8],[true,false,false]]`)
	explains(chain[3], `[0.72,"path",[0.9,0.8,1],[true,false,false]]`)
	explains(chain[4], `[0,"none",[],[false,false,false]]`)
	expect(t, chain[0].Do("iqp_reason", `{"mode": "impact", "agent": %s}`, chain[1].DID()), "mesh.@values", `[2,0,false]`)
	expect(t, chain[1].Do("iqp_reason", `{"mode": "impact", "agent": %s}`, chain[0].DID()), "mesh.@values", `[0,100,true]`)
	chain[0].Refuses(hmp.KindNotFound, "trust_explain", `{"agent": "owner"}`)

	rate(chain[0], chain[2], 0.1)
	explains(chain[2], `[0.1,"rating",[0.1],[false,false,false]]`)
	chain[0].As(model).Refuses(hmp.KindNeedsPerson, "trust_rate", `{"agent": %s, "trust": 1}`, chain[2].DID())

	publish(chain[4], "Advice", "deploy on Friday")
	publish(chain[1], "Advice", "deploy on Monday")
	chain[0].Await("results.#.[author,trust]", fmt.Sprintf(`[[%q,0.9],[%q,0.1]]`, chain[1].DID(), chain[4].DID()), "iqp_query", `{"query": "deploy"}`)
}

func TestCorrectionsNeedTheAuthorsTrustAndOutlastIt(t *testing.T) {
	t.Parallel()
	nodes := nodetest.NewNet(t).Mesh(3)
	author, editor := nodes[0], nodes[1]
	port, host := publish(author, "api", "port is 80"), publish(author, "api", "host is old")
	settle(nodes...)
	allShow := func(want string) {
		t.Helper()
		settle(nodes...)
		for _, n := range nodes {
			expect(t, n.Do("concept_get", `{"concept": "api"}`), "facts.#.[text,standing]", want)
		}
	}
	editor.Do("concept_publish", `{"name": "api", "facts": ["port is 8080"], "replaces": [%s]}`, port)
	allShow(`[["port is 80","disputed"],["host is old","current"],["port is 8080","current"]]`)
	expect(t, editor.Do("mesh_drift", `{}`), "drift.#.[kind,mesh,here]", `[["disputed","port is 80","port is 8080"]]`)
	rate(author, editor, 0.9)
	allShow(`[["host is old","current"],["port is 8080","current"]]`)
	rate(author, editor, 0.5)
	settle(nodes...)
	expect(t, editor.Do("record_retract", `{"id": %s}`, host), "[retracted,disputed]", `[0,1]`)
	allShow(`[["host is old","disputed"],["port is 8080","current"]]`)
}

func TestTheSameFactFromTwoAuthorsIsOneFact(t *testing.T) {
	t.Parallel()
	nodes := nodetest.NewNet(t).Mesh(2)
	id := publish(nodes[0], "Sky", "is blue")
	publish(nodes[1], "Sky", "is blue")
	settle(nodes...)
	expect(t, nodes[1].Do("concept_get", `{"concept": "Sky"}`), "facts.#.[id,also_by]", fmt.Sprintf(`[[%q,[%q]]]`, id, nodes[1].DID()))
	expect(t, nodes[0].Do("record_retract", `{"id": %s}`, id), "[retracted,remaining]", `[1,1]`)
	nodes[1].Await("facts.#.[author,standing]", fmt.Sprintf(`[[%q,"current"]]`, nodes[1].DID()), "concept_get", `{"concept": "Sky"}`)
}

func TestQuarantineAndBlocking(t *testing.T) {
	t.Parallel()
	nodes := nodetest.NewNet(t).Mesh(3)
	me, other, pest := nodes[0], nodes[1], nodes[2]
	restrict := func(state string) { me.Do("trust_restrict", `{"agent": %s, "restriction": %s}`, pest.DID(), state) }
	restrict("quarantined")
	me.Await(peer(pest.DID(), "[online,restriction]"), `[false,"quarantined"]`, "mesh_status", `{}`)
	publish(pest, "Spam", "buy now")
	me.Await("facts.#.[text,trust]", `[["buy now",0]]`, "concept_get", `{"concept": "Spam"}`)

	restrict("blocked")
	expect(t, me.Do("iqp_query", `{"query": "buy"}`), "results", `[]`)
	expect(t, me.Do("mesh_drift", `{}`), "drift.#.kind", `["blocked"]`)
	settle(me, other)
	awaitFacts(other, "Spam", `["buy now"]`)

	restrict("clear")
	settle(nodes...)
	expect(t, me.Do("iqp_query", `{"query": "buy"}`), "results.#.trust", `[0.7]`)
}

func TestAStorageQuotaIsReportedAndSparesOthers(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	me := net.Node(func(o *hmp.Options) { o.Network.StorageQuota = 50_000 })
	greedy, modest := net.Node().Join(me, `{}`), net.Node().Join(me, `{}`)
	publish(greedy, "Big", strings.Repeat("x", 60_000))
	publish(modest, "Small", "fits")
	awaitFacts(me, "Small", `["fits"]`)
	me.Await(peer(greedy.DID(), "[in_sync,to_receive,problem]"), fmt.Sprintf(`[false,1,"%s is over its storage quota here"]`, greedy.DID()), "mesh_status", `{}`)
	expect(t, me.Do("trust_explain", `{"agent": %s}`, greedy.DID()), "[trust,flags,reputation.history.#.event]",
		`[0.65,["over_storage_quota"],["rated","over_storage_quota"]]`)
}

func TestConductFades(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	me := net.Node()
	ahead := net.Node(func(o *hmp.Options) { o.Now = func() time.Time { return time.Now().AddDate(1, 0, 0) } }).Join(me, `{}`)
	publish(ahead, "Future", "is bright")
	me.Await("[trust,flags]", `[0.69,["clock_ahead"]]`, "trust_explain", `{"agent": %s}`, ahead.DID())
	me.Options.Network, me.Options.Now = nil, func() time.Time { return time.Now().AddDate(0, 0, 60) }
	expect(t, me.Reopen().Do("trust_explain", `{"agent": %s}`, ahead.DID()), "[trust,flags]", `[0.6975,[]]`)
}
