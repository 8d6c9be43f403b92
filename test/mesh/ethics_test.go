package mesh_test

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

var ethicsModel = hmp.Caller{Name: "model", Role: hmp.RoleVote, Sees: hmp.Private, Local: true}

const (
	ethicsDrone  = `{"action": "Fly a surveillance drone over the festival", "kind": "flight", "tags": ["surveillance"], "context": {"hour": 15}}`
	ethicsRound  = `{"round_id": %s}`
	ethicsBallot = `{"round_id": %s, "vote": %s}`
)

// ethicsCouncil opens nodes that each hold a seat. The founder outweighs the rest, which a blind round must ignore.
func ethicsCouncil(t *testing.T, net *nodetest.Net, count int, configure ...func(*hmp.Options)) []*nodetest.Node {
	nodes, seats := []*nodetest.Node{net.Node(configure...)}, map[string]int{}
	for len(nodes) < count {
		joiner := net.Node(configure...).Join(nodes[0], `{"trust": 0.9}`)
		joiner.Do("trust_rate", `{"agent": %s, "trust": 0.9}`, nodes[0].DID())
		nodes, seats[joiner.DID()] = append(nodes, joiner), 1
	}
	change := nodes[0].Do("consensus_propose", `{"kind": "seats", "terms": %s}`, seats).Get("id")
	nodes[0].Do("consensus_vote", `{"proposal_id": %s, "vote": "yes"}`, change)
	for _, n := range nodes {
		n.Await("seated", strconv.Itoa(count), "consensus_roll", `{}`)
	}
	nodetest.Settle(nodes...)
	return nodes
}

// ethicsOpen has a caller check an action and put it to a round, and waits until all the nodes have that.
func ethicsOpen(asker *nodetest.Node, action string, teller *nodetest.Node, nodes []*nodetest.Node) gjson.Result {
	id := asker.Do("ethics_propose", `{"action_id": %s, "teller": %s}`, asker.Do("ethics_check", action).Get("action_id"), teller.DID()).Get("id")
	for _, n := range nodes {
		n.Await("id", id.Raw, "ethics_status", ethicsRound, id)
	}
	return id
}

// HMP section 15.3.
func TestEthicalDecisionWithHumanFeedback(t *testing.T) {
	t.Parallel()
	nodes := ethicsCouncil(t, nodetest.NewNet(t), 4)
	person, core, teller := nodes[0], nodes[0].As(ethicsModel), nodes[1]

	// 1. An agent asks the mesh for an ethical evaluation.
	nodetest.Expect(t, core.Do("ethics_check", ethicsDrone), "[decision,decided_by.id]", `["needs_round","user_sovereignty"]`)
	round := ethicsOpen(core, ethicsDrone, teller, nodes)

	// 2. The seats vote in secret, with their grounds.
	for i, ballot := range []string{`"yes", "principle": "life_and_safety"`, `"yes"`, `"yes", "principle": "life_and_safety"`, `"no", "principle": "user_sovereignty"`} {
		nodetest.Expect(t, nodes[i].Do("ethics_status", ethicsRound, round), "[status,tally]", `["open"]`)
		nodetest.Expect(t, nodes[i].Do("inbox", `{"kind": "ballot"}`), "items.#.[id,action]", `[[`+round.Raw+`,"ethics_vote"]]`)
		nodes[i].As(ethicsModel).Do("ethics_vote", `{"round_id": %s, "vote": `+ballot+`}`, round)
		nodetest.Expect(t, nodes[i].Do("inbox", `{"kind": "ballot"}`), "count", "0")
	}
	for _, n := range nodes {
		result := n.Do("ethics_status", `{"round_id": %s, "wait_seconds": 60}`, round)
		nodetest.Expect(t, result, "[status,tally.yes,tally.no,tally.countersigned,your_ballot,seated,members,cautions]", `["accepted",3,1,4,"countersigned",4,4]`)
	}
	for i, n := range nodes {
		if heard := slices.ContainsFunc(n.Heard(), func(stream []byte) bool { return bytes.Contains(stream, []byte(`"egp.ballot"`)) }); heard != (n == teller) {
			t.Errorf("node %d was sent a ballot: %v", i, heard)
		}
	}

	// 3. The person is told the agents' reasoning, and the model can't answer for them.
	consent := core.Do("ethics_check", ethicsDrone).Get("consent_id")
	question := core.Refuses(hmp.KindNeedsPerson, "consent_give", `{"consent_id": %s}`, consent).Effect
	explanation := person.Do("explain", `{"id": %s}`, consent).Raw
	for _, reasoning := range []string{"3 yes, 1 no", "2 voted yes on the ground of life_and_safety", "1 voted no on the ground of user_sovereignty"} {
		if !strings.Contains(question, reasoning) || !strings.Contains(explanation, reasoning) {
			t.Errorf("%q is missing from the question or the explanation:\n%s\n%s", reasoning, question, explanation)
		}
	}

	// 4. Their answer has the last word, for this action alone, and it is logged.
	person.Do("consent_refuse", `{"consent_id": %s, "remark": "Put up signs first"}`, consent)
	nodetest.Expect(t, core.Do("ethics_check", ethicsDrone), "[decision,decided_by.source]", `["deny","person"]`)
	person.Do("consent_give", `{"consent_id": %s}`, consent)
	nodetest.Expect(t, core.Do("ethics_check", ethicsDrone), "allowed", "true")
	nodetest.Expect(t, core.Do("ethics_check", strings.Replace(ethicsDrone, "15", "16", 1)), "decision", `"needs_round"`)
	nodetest.Expect(t, teller.Do("ethics_check", ethicsDrone), "decision", `"needs_round"`)
	person.Await(`entries.#(content%"Blind round*accepted the action (3 yes, 1 no*")#|#`, "1", "diary_read", `{}`)
	nodetest.Expect(t, person.Do("diary_read", `{}`), `entries.#(content%"*allow. A person has given consent.")#|#`, "1")
	nodetest.Expect(t, teller.Do("diary_read", `{}`), `entries.#(content%"Counted blind round*")#|#`, "1")
}

func TestBlindBallotsOutlastRestartsAndPartitions(t *testing.T) {
	t.Parallel()
	var hours atomic.Int64
	net := nodetest.NewNet(t)
	nodes := ethicsCouncil(t, net, 4, func(o *hmp.Options) {
		o.Now = func() time.Time { return time.Now().Add(time.Duration(hours.Load()) * time.Hour) }
	})
	const other, third = `{"action": "Reset the graph", "tags": ["overrides-others"]}`, `{"action": "Keep it quiet", "tags": ["withholds-knowledge"]}`
	rejected, split, thin := ethicsOpen(nodes[0], ethicsDrone, nodes[0], nodes), ethicsOpen(nodes[0], other, nodes[0], nodes), ethicsOpen(nodes[0], third, nodes[0], nodes)
	for i, n := range nodes {
		n.Do("ethics_vote", ethicsBallot, split, []string{"yes", "yes", "no", "abstain"}[i])
	}
	nodes[0].Await("status", `"no_consensus"`, "ethics_status", ethicsRound, split)
	nodes[1].Do("ethics_vote", ethicsBallot, thin, "yes")
	nodes[1].Do("ethics_vote", ethicsBallot, rejected, "no")
	nodes[1].Refuses(hmp.KindConflict, "ethics_vote", ethicsBallot, rejected, "no")
	for _, round := range []gjson.Result{thin, rejected} {
		nodes[1].Await("your_ballot", `"delivered"`, "ethics_status", ethicsRound, round)
	}

	net.Partition(nodes[:1], nodes[1:])
	for _, n := range nodes[2:] {
		n.Do("ethics_vote", ethicsBallot, rejected, "no")
	}
	hours.Store(5)
	nodes[0], nodes[2] = nodes[0].Reopen(), nodes[2].Reopen()
	nodetest.Expect(t, nodes[2].Do("ethics_status", ethicsRound, rejected), "your_ballot", `"held"`)
	net.Heal()
	for _, n := range nodes[2:] {
		n.Await("your_ballot", `"delivered"`, "ethics_status", ethicsRound, rejected)
	}
	// Three ballots would decide it, but closing now would show how those three had voted.
	nodetest.Expect(t, nodes[0].Do("ethics_status", ethicsRound, rejected), "[status,tally]", `["open"]`)

	hours.Store(25)
	nodes[0].Refuses(hmp.KindConflict, "ethics_vote", ethicsBallot, rejected, "yes")
	nodes[0] = nodes[0].Reopen()
	nodes[0].Await("[status,tally.no]", `["rejected",3]`, "ethics_status", ethicsRound, rejected)
	nodes[1].Await("[status,tally]", `["no_consensus"]`, "ethics_status", ethicsRound, thin)
	nodes[0].As(ethicsModel).Do("record_retract", `{"id": %s}`, rejected)
	for _, action := range []string{ethicsDrone, other, third} {
		nodetest.Expect(t, nodes[0].Do("ethics_check", action), "[decision,decided_by.source]", `["deny","round"]`)
	}
}

func TestRuleVotersAnswerBlindRoundsAndSharedRulesBindEveryNode(t *testing.T) {
	t.Parallel()
	nodes := ethicsCouncil(t, nodetest.NewNet(t), 3, func(o *hmp.Options) {
		o.Voting = hmp.Voting{Mode: "rules", Rules: []hmp.VoteRule{{When: `proposal.kind == "ethics" && proposal.terms.context.hour < 18`, Vote: "yes"}}}
	})
	byDay := ethicsOpen(nodes[0], ethicsDrone, nodes[0], nodes)
	nodes[2].Await("[status,tally.yes]", `["accepted",3]`, "ethics_status", ethicsRound, byDay)

	// No voting rule answers this one, until a shared rule denies it.
	atNight := strings.Replace(ethicsDrone, "15", "23", 1)
	round := ethicsOpen(nodes[0], atNight, nodes[0], nodes)
	nodetest.Expect(t, nodes[1].Do("inbox", `{"kind": "ballot"}`), "items.#.id", "["+round.Raw+"]")
	rule := nodes[0].Do("consensus_propose", `{"kind": "policy", "subject": "curfew", "terms": {"effect": "deny", "condition": "has(action.context.hour) && action.context.hour > 21"}}`).Get("id")
	nodes[0].Do("consensus_vote", `{"proposal_id": %s, "vote": "yes"}`, rule)
	for _, n := range nodes {
		n.Await("[decision,decided_by.proposal_id]", `["deny",`+rule.Raw+`]`, "ethics_check", atNight)
	}
	nodes[0].Await("[status,tally.no]", `["rejected",3]`, "ethics_status", ethicsRound, round)
}
