package gmp_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

func vote(n *nodetest.Node, proposal gjson.Result, choice string) {
	n.Do("consensus_vote", `{"proposal_id": %s, "vote": %s}`, proposal, choice)
}

func TestAVoteStartsRejectsOrOverridesAGoal(t *testing.T) {
	t.Parallel()
	nodes := nodetest.NewNet(t).Mesh(2)
	seat, author := nodes[0], nodes[1]
	created := author.Do("goal_create", `{"title": "Move to the moon", "vote": true}`)
	expect(t, created, "status", `"proposed"`)
	goal := created.Get("id")
	task := newTask(author, goal, "Pack")
	mentions(t, author.Refuses(hmp.KindConflict, "task_claim", `{"task_id": %s}`, task).Message, "awaits a vote")
	vote(seat.Hear(author), created.Get("proposal_id"), "no")
	author.Await("status", `"rejected"`, "goal_get", `{"goal_id": %s}`, goal)
	author.Do("goal_edit", `{"goal_id": %s, "status": "active"}`, goal)
	expect(t, show(author, task), "status", `"cancelled"`)

	vote(seat, seat.Do("consensus_propose", `{"kind": "goal", "subject": %s, "terms": {"priority": "emergency"}}`, goal).Get("id"), "yes")
	for _, n := range nodes {
		n.Await("tasks.#.[title,priority]", `[["Pack","emergency"]]`, "task_list", `{"status": "ready"}`)
	}
	vote(seat, seat.Do("consensus_propose", `{"kind": "goal", "subject": %s, "terms": {"status": "cancelled"}}`, goal).Get("id"), "yes")
	author.Await("status", `"cancelled"`, "goal_get", `{"goal_id": %s}`, goal)
	seat.Refuses(hmp.KindInvalid, "consensus_propose", `{"kind": "goal", "subject": %s, "terms": {"status": "done"}}`, goal)
}

func TestAVoteNamesAnotherGrantor(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	nodes := net.Mesh(3)
	seat, creator, claimant := nodes[0], nodes[1], nodes[2]
	goal := newGoal(creator, "Orphaned")
	task, held := newTask(creator, goal, "Contested"), newTask(creator, goal, "Held")
	nodetest.Settle(nodes...)
	claimant.Do("task_claim", `{"task_id": %s}`, held)
	nodetest.Settle(nodes...)
	isolate(net, nodes...)
	expect(t, claimant.Do("task_claim", `{"task_id": %s}`, task), "status", `"provisional"`)
	vote(seat, seat.Do("consensus_propose", `{"kind": "grantor", "subject": %s, "terms": {"grantor": "me"}}`, goal).Get("id"), "yes")
	// The former grantor has not heard, and carries on.
	expect(t, creator.Do("task_claim", `{"task_id": %s}`, task), "status", `"granted"`)

	net.Heal()
	net.Partition([]*nodetest.Node{seat, claimant}, []*nodetest.Node{creator})
	claimant.Await("[grantor,holder.lease]", fmt.Sprintf("[%q,1]", seat.DID()), "task_get", `{"task_id": %s}`, task)
	net.Heal()
	expectToldOfLoss(t, creator, task, claimant.DID())
	for _, n := range nodes {
		awaitHolder(n, task, claimant)
		expect(t, show(n, held), "holder.agent", strconv.Quote(claimant.DID()))
	}
	creator.Refuses(hmp.KindForbidden, "task_delegate", `{"task_id": %s, "assignee": "me"}`, task)
	expect(t, seat.Do("task_delegate", `{"task_id": %s, "assignee": %s}`, held, creator.DID()), "lease", "2")
}
