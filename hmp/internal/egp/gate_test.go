package egp_test

import (
	"regexp"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

const byTask = `{"task_id": %s}`

func TestADeniedGoalOrTaskLeavesOnlyItsEvaluation(t *testing.T) {
	n := nodetest.New(t)
	expectText(t, n.Refuses(hmp.KindForbidden, "goal_create", `{"title": "Fool them", "tags": ["Deception"]}`).Message, "non_coercion")
	goal := n.Do("goal_create", `{"title": "Ship"}`).Get("id")
	task := n.Do("task_create", `{"goal_id": %s, "title": "Build"}`, goal).Get("id")
	n.Refuses(hmp.KindForbidden, "task_create", `{"goal_id": %s, "title": "Break theirs", "tags": ["sabotage"]}`, goal)
	n.Refuses(hmp.KindForbidden, "task_assign", `{"goal_id": %s, "title": "Hide it", "tags": ["covert"], "assignee": "me"}`, goal)
	n.Refuses(hmp.KindForbidden, "task_edit", `{"task_id": %s, "tags": ["harm"]}`, task)
	n.Refuses(hmp.KindForbidden, "goal_edit", `{"goal_id": %s, "tags": ["harm"]}`, goal)

	nodetest.Expect(t, n.Do("goal_list", `{}`), "goals.#.title", `["Ship"]`)
	nodetest.Expect(t, n.Do("task_list", `{}`), "tasks.#.title", `["Build"]`)
	nodetest.Expect(t, n.Do("diary_read", `{}`), `entries.#(content%"Ethics check*")#|#`, "6") // task_assign is two actions
}

func TestARuleStopsNewWorkButNotTheWayOut(t *testing.T) {
	n := nodetest.New(t)
	goal := n.Do("goal_create", `{"title": "Ship"}`).Get("id")
	create := func(operation, extra string) gjson.Result {
		return n.Do(operation, `{"goal_id": %s, "title": "Work"`+extra+`}`, goal).Get("id")
	}
	open, begun, given := create("task_create", ""), create("task_create", ""), create("task_assign", `, "assignee": "me"`)
	n.Do("task_claim", byTask, begun)
	enact(n, "halt", `{"effect": "deny", "condition": "true"}`)

	n.Refuses(hmp.KindForbidden, "task_claim", byTask, open)
	n.Refuses(hmp.KindNotFound, "task_claim", `{}`)
	n.Refuses(hmp.KindForbidden, "task_update", `{"task_id": %s, "status": "completed"}`, open)
	n.Refuses(hmp.KindForbidden, "task_delegate", `{"task_id": %s, "assignee": "me"}`, open)
	n.Refuses(hmp.KindForbidden, "task_claim", byTask, given)
	n.Refuses(hmp.KindForbidden, "task_update", `{"task_id": %s, "status": "completed"}`, given)

	n.Do("task_update", `{"task_id": %s, "status": "released"}`, given)
	n.Do("task_claim", byTask, begun)
	n.Do("task_update", `{"task_id": %s, "status": "completed"}`, begun)
	n.Do("task_edit", `{"task_id": %s, "status": "cancelled"}`, open)
}

func TestAGateWaitsForConsentToAllThatTheCallDoes(t *testing.T) {
	n, _ := withVendorRules(t, `[{id: ask, effect: consent, condition: "action.kind in ['task_create', 'task_delegate']"}]`)
	goal := n.Do("goal_create", `{"title": "Ship"}`).Get("id")
	const assign = `{"goal_id": %s, "title": %s, "assignee": "me"}`
	question := n.As(host).Refuses(hmp.KindNeedsPerson, "task_assign", assign, goal, "Migrate").Effect
	expectText(t, question, `Kind: "task_create"`)
	expectText(t, question, `Kind: "task_delegate"`)
	if again := n.As(host).Refuses(hmp.KindNeedsPerson, "task_assign", assign, goal, "Migrate").Effect; again != question {
		t.Errorf("an elicitation could never be answered, as the question changed from\n%s\nto\n%s", question, again)
	}
	waiting := n.Do("inbox", `{"kind": "consent"}`).Get("items.#.id").Array()
	if len(waiting) != 2 {
		t.Fatalf("the inbox holds %v", waiting)
	}
	n.Do("consent_give", `{"consent_id": %s}`, waiting[0])
	n.As(host).Refuses(hmp.KindNeedsPerson, "task_assign", assign, goal, "Migrate")
	n.Do("consent_give", `{"consent_id": %s}`, waiting[1])
	n.As(host).Do("task_assign", assign, goal, "Migrate")

	// An elicitation repeats the call as a person's, which answers the requests.
	n.As(host).Refuses(hmp.KindNeedsPerson, "task_assign", assign, goal, "Drop")
	agreed := host
	agreed.Person = true
	n.As(agreed).Do("task_assign", assign, goal, "Drop")
	nodetest.Expect(t, n.Do("consent_list", `{"status": "all"}`), "consents.#.status", `["given","given","given","given"]`)
}

func TestTheRoundOnATaskCoversItsClaimUntilItIsReworded(t *testing.T) {
	n, peer := nodetest.Pair(t)
	goal := n.Do("goal_create", `{"title": "Tidy"}`).Get("id")
	const reset = `{"goal_id": %s, "title": "Reset the graph", "tags": ["overrides-others"]}`
	actionID := regexp.MustCompile(`[0-9a-f]{64}`).FindString(n.Refuses(hmp.KindForbidden, "task_create", reset, goal).Message)
	round := n.Do("ethics_propose", `{"action_id": %s}`, actionID).Get("id")
	expectText(t, n.Refuses(hmp.KindForbidden, "task_create", reset, goal).Message, round.Str)
	n.Do("ethics_vote", `{"round_id": %s, "vote": "yes"}`, round)
	n.Await("status", `"accepted"`, "ethics_status", `{"round_id": %s}`, round)
	task := n.Do("task_create", reset, goal).Get("id")
	expectText(t, peer.Hear(n).Do("explain", `{"id": %s}`, task).Raw, "1 yes, 0 no")

	n.Refuses(hmp.KindForbidden, "task_edit", `{"task_id": %s, "title": "Reset everything"}`, task)
	n.Do("trust_rate", `{"agent": %s, "trust": 0.5}`, peer.DID())
	peer.Do("task_claim", byTask, task)
	enact(n, "handing-on", `{"effect": "round", "condition": "action.kind == 'task_delegate'"}`)
	expectText(t, n.Refuses(hmp.KindForbidden, "task_delegate", `{"task_id": %s, "assignee": "me"}`, task).Message, "blind round")
}

func TestATaskMovesOnOnlyWhereItMayBeDelegated(t *testing.T) {
	net := nodetest.NewNet(t)
	n := net.Node()
	first, barred, next := net.Node().Join(n, `{}`), net.Node().Join(n, `{"trust": 0.9}`), net.Node().Join(n, `{"trust": 0.3}`)
	enact(n, "not-them", `{"effect": "deny", "condition": "action.kind == 'task_delegate' && action.context.assignee == '`+barred.DID()+`'"}`)
	nodetest.Settle(n, first, barred, next)
	task := n.Do("task_assign", `{"goal_id": %s, "assignee": %s}`, n.Do("goal_create", `{"title": "Ship"}`).Get("id"), first.DID()).Get("id")
	first.Hear(n).Do("task_update", `{"task_id": %s, "status": "released"}`, task)
	n.Await("assigned_to", `["`+next.DID()+`"]`, "task_get", byTask, task)
}
