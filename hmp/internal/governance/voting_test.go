package governance_test

import (
	"strings"
	"testing"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
	"github.com/meshbridge/meshbridge/internal/testcore"
)

// answer returns the ballots that a node casts by itself on a proposal.
func answer(n, proposer *node, arguments string) string {
	id := propose(proposer, arguments)
	if n != proposer {
		settle(n, proposer)
	}
	// The clerk takes proposals in order, so once it has answered this one it has seen the other.
	n.Do("consensus_propose", `{"title": "Marker", "wait_seconds": 60}`)
	return statusOf(n, id).Get("votes.#.[vote,mode,reason]").Raw
}

func TestTheBuiltInRules(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	voter := net.Node(byRules())
	friend, doubted := net.Node().Join(voter, `{}`), net.Node().Join(voter, `{"trust": 0.1}`)
	voter.Do("concept_publish", `{"name": "Data", "facts": ["it is large"], "relations": [{"type": "contradicts", "target": "Myth"}, {"type": "supports", "target": "Theory"}]}`)
	voter.Do("concept_remember", `{"name": "Secret", "relations": [{"type": "contradicts", "target": "Rumour"}]}`)
	doubted.Do("concept_publish", `{"name": "Noise", "relations": [{"type": "contradicts", "target": "Plain"}]}`)
	friend.Do("concept_publish", `{"name": "Data", "facts": ["it is old"]}`)
	settle(voter, friend, doubted)
	const (
		trusted   = `[["yes","rules","I trust its proposer, and nothing in the graph contradicts it."]]`
		supported = `[["yes","rules","The graph supports it, and nothing there contradicts it."]]`
		refuted   = `[["no","rules","The graph contradicts it."]]`
	)
	for _, c := range []struct {
		by              *node
		arguments, want string
	}{
		{friend, `{"title": "Plain"}`, trusted},
		{friend, `{"title": "Rumour"}`, trusted}, // a no would disclose what is private
		{friend, `{"title": "Myth"}`, refuted},
		{friend, `{"title": "Data", "relations": [{"type": "supports", "target": "Myth"}]}`, refuted},
		{friend, `{"title": "Theory", "kind": "hypothesis"}`, supported},
		{friend, `{"title": "it is large", "kind": "hypothesis", "subject": "Data"}`, supported},
		{friend, `{"title": "it is old", "kind": "hypothesis", "subject": "Data"}`, `[]`},
		{friend, `{"title": "Deploy today?", "kind": "question"}`, `[]`},
		{doubted, `{"title": "Other"}`, `[]`},
	} {
		if got := answer(voter, c.by, c.arguments); got != c.want {
			t.Errorf("%s: got %s, want %s", c.arguments, got, c.want)
		}
	}
	expect(t, voter.Do("inbox", `{"kind": "ballot"}`), "items.#.title", `["it is old","Deploy today?","Other"]`)
}

func TestAUsersOwnRules(t *testing.T) {
	t.Parallel()
	n := nodetest.New(t, byRules(
		hmp.VoteRule{When: `proposal.title.startsWith("Risk")`, Vote: "no", Reason: "Too risky."},
		hmp.VoteRule{When: `proposal.title == "Broken" && proposal.absent`, Vote: "no"},
		hmp.VoteRule{When: `proposer.trust >= 0.9`, Vote: "yes"},
	))
	for arguments, want := range map[string]string{
		`{"title": "Risky"}`:  `[["no","rules","Too risky."]]`,
		`{"title": "Broken"}`: `[]`,
		`{"title": "Fine"}`:   `[["yes","rules","Voting rule 3 holds."]]`,
	} {
		if got := answer(n, n, arguments); got != want {
			t.Errorf("%s: got %s, want %s", arguments, got, want)
		}
	}
	expect(t, n.Do("consensus_propose", `{"title": "Waited for", "wait_seconds": 60}`), "status", `"accepted"`)
	if _, err := hmp.Open(hmp.Options{Home: t.TempDir(), Voting: hmp.Voting{Mode: "rules", Rules: []hmp.VoteRule{{When: "propsal.kind", Vote: "yes"}}}}); err == nil {
		t.Error("a rule that does not compile was taken")
	}
}

func TestTheCoreVotesOnWhatTheMeshCanSee(t *testing.T) {
	t.Parallel()
	byCore := func(o *hmp.Options) { o.Voting.Mode, o.Core.Sees = "core", hmp.Private }
	server := testcore.Start(t, testcore.Says(`{"vote": "no", "confidence": 0.6, "reason": "The data say otherwise."}`))
	n := nodetest.New(t, server.Serves, byCore)
	n.Do("concept_publish", `{"name": "Data", "relations": [{"type": "contradicts", "target": "Myth"}]}`)
	n.Do("concept_remember", `{"name": "Quokka", "relations": [{"type": "supports", "target": "Myth"}]}`)
	sensitive := propose(n, `{"kind": "governance", "title": "Let the model rule"}`)
	id := n.Do("consensus_propose", `{"title": "Myth", "wait_seconds": 60}`).Get("id").Str
	expect(t, statusOf(n, id), "[status,votes.0.[mode,confidence,reason]]", `["rejected",["core",0.6,"The data say otherwise."]]`)
	expect(t, n.Do("inbox", `{}`), "items.#.id", `["`+sensitive+`"]`)
	if sent := server.Requests()[0].Data.Raw; len(server.Requests()) != 1 || !strings.Contains(sent, "Data contradicts Myth") || strings.Contains(sent, "Quokka") {
		t.Errorf("%d requests, the first of them %s", len(server.Requests()), sent)
	}
	if _, err := hmp.Open(hmp.Options{Home: t.TempDir(), Voting: hmp.Voting{Mode: "core"}}); err == nil || !strings.Contains(err.Error(), "core.url") {
		t.Errorf("with no Core, Open gave %v", err)
	}
}

func TestACrowdDecidesWithOrWithoutItsProposer(t *testing.T) {
	t.Parallel()
	net, nodes := council(t, []int{1, 1, 1, 1, 1, 1, 1, 1})
	settle(nodes...)
	attended, abandoned := propose(nodes[0], `{"title": "Attended"}`), propose(nodes[0], `{"title": "Abandoned"}`)
	vote(attended, "yes", nodes[1:7]...)
	reaches(attended, "accepted", nodes...)
	settle(nodes...)
	net.Partition(nodes[:1], nodes[1:])
	vote(abandoned, "no", nodes[1:7]...)
	reaches(abandoned, "rejected", nodes[1:]...)
}
