package governance_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/hmp/internal/consensus"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

func wantsSeat(o *hmp.Options) { o.Voting.Seat = true }

func TestAgentsOfAHomeThatAskAreSeatedOnce(t *testing.T) {
	t.Parallel()
	net, fs := nodetest.NewNet(t), vfs.NewMem()
	var nodes []*node
	for i := range 4 {
		nodes = append(nodes, net.Node(inHome(fs, fmt.Sprint("agent", i)), wantsSeat))
	}
	quiet := net.Node(inHome(fs, "quiet"))
	for _, n := range append(nodes, quiet) {
		n.Await("[seated,members,agents.#.weight]", `[4,5,[100,90,90,90,0]]`, "consensus_roll", `{}`)
	}

	// One that is voted off does not come back by asking.
	off := propose(nodes[0], `{"kind": "seats", "terms": {"agent3": 0}}`)
	vote(off, "yes", nodes[:3]...)
	nodes[3].Await("seated", `3`, "consensus_roll", `{}`)
	back := propose(nodes[3], `{"kind": "seats", "subject": "me"}`)
	nodes[0].Await("items.#.id", `["`+back+`"]`, "inbox", `{}`)
	settle(nodes...)
	expect(t, statusOf(nodes[0], back), "votes", `[]`)
}

func TestAGuestIsSeatedOnlyByInvitationOrByVote(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	host := net.Node()
	pushy := net.Node(wantsSeat).Join(host, `{}`)
	host.Await("items.#.[kind,needs_person]", `[["ballot",true]]`, "inbox", `{}`)
	expect(t, host.Do("consensus_roll", `{}`), "seated", `1`)

	invited := net.Node().Join(host, `{"seat": true}`)
	invited.Await("[number,agents.#.weight]", `[2,[100,70,0]]`, "consensus_roll", `{}`)

	// It asks the new roll, on which the invited seat does not rate it.
	invited.Await("count", `1`, "inbox", `{}`)
	vote(invited.Do("inbox", `{}`).Get("items.0.id").Str, "yes", host, invited)
	pushy.Await("[number,agents.#.weight]", `[3,[100,70,70]]`, "consensus_roll", `{}`)
}

func TestOfRivalChangesOneTakesEffectThoughTheFirstLeaderIsAway(t *testing.T) {
	t.Parallel()
	net, nodes := council(t, []int{1, 1, 1, 1})
	var ids []string
	for i, n := range nodes[1:3] {
		ids = append(ids, propose(n, `{"kind": "seats", "terms": {"me": %s}}`, 2+i))
	}
	vote(ids[0], "yes", nodes[0], nodes[1])
	vote(ids[1], "yes", nodes[0], nodes[2])
	settle(nodes...)
	net.Partition(nodes[:1], nodes[1:2], nodes[2:3], nodes[3:])
	vote(ids[1], "yes", nodes[1])
	vote(ids[0], "yes", nodes[2])
	nodes[1].Refuses(hmp.KindUnavailable, "consensus_vote", `{"proposal_id": %s, "vote": "yes"}`, propose(nodes[1], `{"title": "Meanwhile"}`))
	stranded := propose(nodes[0], `{"title": "Unheard"}`)

	net.Heal()
	net.Partition(nodes[:1], nodes[1:])
	nodes[3].Await("number", `3`, "consensus_roll", `{}`)
	net.Heal()
	settle(nodes...)
	roll := nodes[3].Do("consensus_roll", `{}`)
	for _, n := range nodes {
		expect(t, n.Do("consensus_roll", `{}`), "id", roll.Get("id").Raw)
	}
	if total := roll.Get("total").Int(); total != 5 && total != 6 {
		t.Errorf("the roll is not one of the two changes: %s", roll.Raw)
	}
	if remarks := statusOf(nodes[0], ids[0]).Get("remarks").Raw + statusOf(nodes[0], ids[1]).Get("remarks").Raw; strings.Count(remarks, "rival change") != 1 {
		t.Errorf("the loser is not told: %s", remarks)
	}

	// What the old roll never heard of goes to the new one, under the id that its proposer knows.
	nodes[1].Await("renews", `"`+stranded+`"`, "consensus_status", `{"proposal_id": %s}`, stranded)
	vote(stranded, "yes", nodes...)
	reaches(stranded, "accepted", nodes...)
	nodes[3].Do("concept_get", `{"concept": "Unheard"}`)
}

func TestACertificateLeadsBackToTheMeshsID(t *testing.T) {
	t.Parallel()
	_, nodes := council(t, []int{1, 1})
	id := propose(nodes[1], `{"title": "Adopt Go"}`)
	vote(id, "yes", nodes...)
	reaches(id, "accepted", nodes[0])
	exported, outsider := nodes[0].Do("consensus_certificate", `{"proposal_id": %s}`, id), nodetest.New(t)
	expect(t, outsider.Do("consensus_verify", exported.Raw), "[status,mesh,own_roll]", `["accepted",`+nodes[0].Do("mesh_status", `{}`).Get("mesh.id").Raw+`,false]`)
	expect(t, outsider.Do("consensus_verify", `{"certificate": %s}`, statusOf(nodes[0], id).Get("certificate")), "[status,mesh]", `["accepted"]`)

	for cause, alter := range map[string]func(*consensus.Certificate){
		"did not sign that handover": func(c *consensus.Certificate) { c.Lineage[0].Precommits = [][]byte{} },
		"does not lead to the roll":  func(c *consensus.Certificate) { c.Lineage = nil },
		"not the first roll":         func(c *consensus.Certificate) { c.First = &c.Roll },
	} {
		var certificate consensus.Certificate
		if err := json.Unmarshal([]byte(exported.Get("certificate").Raw), &certificate); err != nil {
			t.Fatal(err)
		}
		alter(&certificate)
		if err := outsider.Refuses(hmp.KindInvalid, "consensus_verify", `{"certificate": %s}`, certificate); !strings.Contains(err.Message, cause) {
			t.Errorf("error %q, want %q", err, cause)
		}
	}
}

func TestAnOwnerRefoundsAStuckMesh(t *testing.T) {
	t.Parallel()
	_, nodes := council(t, []int{1, 1})
	owner := nodes[0]
	vote(propose(owner, `{"title": "Decided", "description": "by both"}`), "yes", nodes...)
	owner.Do("concept_publish", `{"name": "Mine", "facts": ["kept"]}`)
	settle(nodes...)
	if err := nodes[1].Close(); err != nil {
		t.Fatal(err)
	}
	owner.As(model).Refuses(hmp.KindForbidden, "mesh_refound", `{}`)
	if result := owner.Do("mesh_refound", `{}`); result.Get("left").Str == result.Get("mesh").Str {
		t.Errorf("the id is the same: %s", result.Raw)
	}
	id := propose(owner, `{"title": "Again"}`)
	expect(t, owner.Do("consensus_vote", `{"proposal_id": %s, "vote": "yes"}`, id), "status", `"accepted"`)
	expect(t, owner.Do("concept_get", `{"concept": "Decided"}`), "description", `"by both"`)
	expect(t, owner.Do("concept_get", `{"concept": "Mine"}`), "facts.#.[text,visibility]", `[["kept","mesh"]]`)
}

func TestExpellingASeatUndoesNoResult(t *testing.T) {
	t.Parallel()
	net, nodes := council(t, []int{1, 5, 5})
	net.Partition(nodes[:1], nodes[1:])
	id := propose(nodes[1], `{"title": "Settled"}`)
	vote(id, "yes", nodes[1:]...)
	reaches(id, "accepted", nodes[1])
	nodes[0].Do("mesh_expel", `{"agent": %s}`, nodes[2].DID())
	net.Heal()
	settle(nodes[:2]...)
	reaches(id, "accepted", nodes[0], nodes[1].Reopen())
}

// A proposal can outrun the rating by which it is to be judged.
func TestAProposalIsJudgedAgainWhenTrustChanges(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	host := net.Node()
	guest := net.Node(wantsSeat).Join(host, `{}`)
	host.Await("items.#.kind", `["ballot"]`, "inbox", `{}`)
	settle(host, guest)
	host.Do("trust_rate", `{"agent": %s, "trust": 0.9}`, guest.DID())
	guest.Await("agents.#.weight", `[100,70]`, "consensus_roll", `{}`)
}
