package mesh_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

func knows(n *node, query, want string) {
	n.Await("results.#.text", want, "iqp_query", `{"query": %s}`, query)
}

func TestTrustedRecordsComeOnlyFromTheirAuthorAndCanStillBeErased(t *testing.T) {
	t.Parallel()
	nodes := nodetest.NewNet(t).Mesh(3)
	author, friend, other := nodes[0], nodes[1], nodes[2]
	rate(author, friend, 0.9)
	rate(friend, other, 1)
	id := author.Do("concept_publish", `{"name": "Salary", "facts": ["is modest"], "visibility": "trusted"}`).Get("fact_ids.0")
	settle(nodes...)
	knows(friend, "modest", `["is modest"]`)
	knows(other, "modest", `[]`)

	rate(author, friend, 0.2)
	author.Do("concept_publish", `{"name": "Salary", "facts": ["went up"], "visibility": "trusted"}`)
	author.Do("record_erase", `{"id": %s}`, id)
	settle(nodes...)
	knows(friend, "modest up", `[]`)
}

func TestWideningAndNarrowing(t *testing.T) {
	t.Parallel()
	nodes := nodetest.NewNet(t).Mesh(2)
	owner, peer := nodes[0], nodes[1]
	old := owner.Do("concept_remember", `{"name": "Plan", "description": "draft", "tags": ["q3"], "facts": ["ship in June"],
		"relations": [{"type": "depends-on", "target": "Merger"}]}`).Get("fact_ids.0")
	owner.Do("concept_remember", `{"name": "Plan", "description": "final", "facts": ["ship in July"], "replaces": [%s]}`, old)
	owner.Do("diary_write", `{"content": "planning day", "tags": ["Q3"], "timestamp": "2026-01-05"}`)
	owner.Do("diary_write", `{"content": "unrelated"}`)

	const widen = `{"tag": "q3", "visibility": "mesh"%s}`
	expect(t, owner.As(model).Do("record_share", fmt.Sprintf(widen, `, "dry_run": true`)), "[widened,held_back]", `[3,1]`)
	if err := owner.As(model).Refuses(hmp.KindNeedsPerson, "record_share", fmt.Sprintf(widen, "")); !strings.Contains(err.Effect, "ship in July") {
		t.Errorf("the person is shown %q", err.Effect)
	}
	settle(nodes...)
	peer.Refuses(hmp.KindNotFound, "concept_get", `{"concept": "Plan"}`)

	owner.Do("record_share", fmt.Sprintf(widen, ""))
	expect(t, owner.Do("record_share", fmt.Sprintf(widen, "")), "widened", `0`)
	settle(nodes...)
	expect(t, peer.Do("concept_history", `{"concept": "Plan"}`), "history.#.text", `["ship in July","final"]`)
	for _, n := range nodes {
		expect(t, n.Do("diary_read", `{"tag": "q3"}`), "entries.#.[content,timestamp,visibility]", `[["planning day","2026-01-05T00:00:00Z","mesh"]]`)
	}
	peer.Refuses(hmp.KindNotFound, "record_share", `{"id": "Plan", "visibility": "public"}`)

	expect(t, owner.Do("record_share", `{"id": "Plan", "visibility": "private"}`), "narrowed", `2`)
	settle(nodes...)
	peer.Refuses(hmp.KindNotFound, "concept_history", `{"concept": "Plan"}`)
	expect(t, owner.Do("concept_get", `{"concept": "Plan"}`), "[description,tags,facts.#.[text,visibility],relations.#.target]",
		`["final",["q3"],[["ship in July","private"]],["Merger"]]`)
}

func TestADecisionChangesLevelWithItsReview(t *testing.T) {
	t.Parallel()
	nodes := nodetest.NewNet(t).Mesh(2)
	owner, peer := nodes[0], nodes[1]
	id := owner.Do("cstp_record_decision", `{"decision": "Use an outbox", "project": "shop"}`).Get("id")
	owner.Do("cstp_review_decision", `{"id": %s, "outcome": "success", "lessons": "watch the lag"}`, id)
	for _, level := range []string{"mesh", "private", "mesh"} {
		owner.Do("record_share", `{"project": "shop", "visibility": %s}`, level)
		settle(nodes...)
		for _, n := range nodes {
			want := `[["Use an outbox","success"]]`
			if n == peer && level == "private" {
				want = `[]`
				knows(peer, "outbox lag", `[]`)
			}
			expect(t, n.Do("cstp_list_decisions", `{}`), "decisions.#.[decision,outcome]", want)
		}
	}
}

func TestARequestForAccess(t *testing.T) {
	t.Parallel()
	nodes := nodetest.NewNet(t).Mesh(3)
	owner, asker, other := nodes[0], nodes[1], nodes[2]
	owner.Do("concept_remember", `{"name": "Budget", "project": "shop", "facts": ["is 40k"]}`)
	owner.Do("concept_remember", `{"name": "Health", "facts": ["is fine"]}`)
	granted := asker.Do("access_request", `{"owner": %s, "project": "shop", "reason": "planning"}`, owner.DID()).Get("id")
	denied := asker.Do("access_request", `{"owner": %s, "id": "Health"}`, owner.DID()).Get("id")
	owner.Await("requests.#.status", `["pending","pending"]`, "access_list", `{}`)

	other.Refuses(hmp.KindNotFound, "access_answer", `{"request_id": %s, "grant": true}`, granted)
	owner.Refuses(hmp.KindConflict, "access_answer", `{"request_id": %s, "grant": true}`, granted)
	rate(owner, asker, 0.9)
	owner.As(model).Refuses(hmp.KindNeedsPerson, "access_answer", `{"request_id": %s, "grant": true}`, granted)
	owner.Do("access_answer", `{"request_id": %s, "grant": true}`, granted)
	owner.As(model).Do("access_answer", `{"request_id": %s, "grant": false, "reason": "no"}`, denied)
	settle(nodes...)
	expect(t, asker.Do("access_list", `{}`), "requests.#.status", `["denied","granted"]`)
	knows(asker, "40k fine", `["is 40k"]`)
	knows(other, "40k fine", `[]`)
}

func TestDisclosuresAreLoggedPrivatelyAndInFewEntries(t *testing.T) {
	t.Parallel()
	nodes := nodetest.NewNet(t).Mesh(2)
	for _, fact := range numbered("reading", 50) {
		publish(nodes[0], "Meter", fact)
	}
	settle(nodes...)
	total, entries := 0, offline(nodes[0]).Do("diary_read", `{"thread": "disclosures"}`).Get("entries").Array()
	for _, entry := range entries {
		var count int
		if _, err := fmt.Sscanf(entry.Get("content").Str, "Disclosed records to "+nodes[1].DID()+": %d mesh", &count); err != nil || entry.Get("visibility").Str != "private" {
			t.Errorf("entry %s: %v", entry, err)
		}
		total += count
	}
	// A record can go twice, if a push and a pull cross.
	if len(entries) > 2 || total < 51 {
		t.Errorf("%d entries count %d records", len(entries), total)
	}
}

func TestDriftShowsWhatDiffersOnlyHere(t *testing.T) {
	t.Parallel()
	n := nodetest.New(t)
	id := n.Do("concept_publish", `{"name": "api", "description": "ours", "facts": ["port is 80", "uses TLS"]}`).Get("fact_ids.0")
	expect(t, n.Do("mesh_drift", `{}`), "count", `0`)
	n.Do("concept_remember", `{"name": "api", "description": "mine", "facts": ["port is 81"], "replaces": [%s]}`, id)
	expect(t, n.Do("mesh_drift", `{}`), "drift.#.[kind,mesh,here]", `[["retired_here","port is 80","port is 81"],["described_here","api: ours []","api: mine []"]]`)
}
