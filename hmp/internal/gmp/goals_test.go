package gmp_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

func TestAGoalCompletesWithItsTasksAndSubgoals(t *testing.T) {
	t.Parallel()
	n := nodetest.New(t)
	goal := newGoal(n, "Fallback consensus")
	sub := n.Do("goal_create", `{"title": "Prove it", "parent_id": %s}`, goal).Get("id")
	design, dropped := newTask(n, goal, "Design"), newTask(n, goal, "Paint the shed")
	n.Do("task_edit", `{"task_id": %s, "status": "cancelled"}`, dropped)
	n.Do("task_update", `{"task_id": %s, "progress": 40}`, design)
	expect(t, n.Do("goal_get", `{"goal_id": %s}`, goal), "progress", `{"tasks":1,"completed":0,"in_progress":1,"failed":0,"percent":40}`)
	expect(t, finish(n, design, "completed"), "goal_status", `"active"`)
	proof := newTask(n, sub, "Write the proof")
	finish(n, proof, "completed")
	expect(t, n.Do("goal_get", `{"goal_id": %s}`, goal), "[status,progress.percent,subgoals.0.status]", `["completed",100,"completed"]`)

	n.Do("task_edit", `{"task_id": %s, "status": "proposed"}`, proof)
	expect(t, n.Do("goal_list", `{"status": "active"}`), "goals.#.title", `["Prove it","Fallback consensus"]`)
	n.Do("goal_edit", `{"goal_id": %s, "status": "cancelled"}`, goal)
	expect(t, show(n, proof), "status", `"cancelled"`)
	n.Refuses(hmp.KindConflict, "task_claim", `{"task_id": %s}`, proof)
	n.Refuses(hmp.KindConflict, "task_create", `{"goal_id": %s, "title": "More"}`, sub)
	n.Await("tasks.#", "0", "task_list", `{}`)
	n.Do("goal_edit", `{"goal_id": %s, "status": "active"}`, goal)
	expect(t, n.Do("task_list", `{"status": "ready"}`), "tasks.#.title", `["Write the proof"]`)
}

func TestTheQueueGoesByPriorityThenDeadlineThenAge(t *testing.T) {
	t.Parallel()
	n := nodetest.New(t)
	goal, flood := newGoal(n, "Routine"), newGoal(n, "Flood")
	first := newTask(n, goal, "old")
	newTask(n, goal, "low", `"priority": "low"`)
	newTask(n, goal, "due", `"deadline": "2999-01-01"`)
	newTask(n, goal, "blocked", `"priority": "high"`, `"dependencies": [`+first.Raw+`]`)
	newTask(n, flood, "sandbags")
	expect(t, n.Do("task_list", `{"status": "ready"}`), "tasks.#.title", `["due","old","sandbags","low"]`)
	n.Do("goal_edit", `{"goal_id": %s, "priority": "emergency"}`, flood)
	expect(t, n.Do("task_claim", `{}`), "title", `"sandbags"`)
	finish(n, first, "completed")
	expect(t, n.Reopen().Do("task_list", `{"status": "ready"}`), "tasks.#.title", `["blocked","due","low"]`)
}

func TestListingsPageWithoutGapsOrRepeats(t *testing.T) {
	t.Parallel()
	n := nodetest.New(t)
	goal := newGoal(n, "Many")
	var want []string
	for i := range 60 {
		want = append(want, newTask(n, goal, fmt.Sprint("task ", i)).Str)
	}
	for _, status := range []string{"ready", "all"} {
		var got []string
		for cursor, more := "", true; more; more = cursor != "" {
			page := n.Do("task_list", `{"status": %s, "cursor": %s}`, status, cursor)
			if cursor = page.Get("next_cursor").Str; len(page.Raw) > 10_000 {
				t.Errorf("a page takes %d bytes", len(page.Raw))
			}
			for _, id := range page.Get("tasks.#.id").Array() {
				got = append(got, id.Str)
			}
		}
		if status == "all" {
			slices.Reverse(got)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %d tasks, not the %d in order", status, len(got), len(want))
		}
	}
}

func TestACycleIsRefused(t *testing.T) {
	t.Parallel()
	n := nodetest.New(t)
	goal := newGoal(n, "Order")
	a := newTask(n, goal, "a")
	b := newTask(n, goal, "b", `"dependencies": [`+a.Raw+`]`)
	c := newTask(n, goal, "c", `"dependencies": [`+b.Raw+`]`)
	mentions(t, n.Refuses(hmp.KindConflict, "task_edit", `{"task_id": %s, "dependencies": [%s]}`, a, c).Message, `"a" needs "c" needs "b" needs "a"`)
	n.Refuses(hmp.KindConflict, "task_edit", `{"task_id": %s, "dependencies": [%s]}`, a, a)
	mentions(t, n.Refuses(hmp.KindConflict, "task_claim", `{"task_id": %s}`, b).Message, a.Str)
	n.Do("task_edit", `{"task_id": %s, "dependencies": []}`, b)
	expect(t, n.Do("task_edit", `{"task_id": %s, "dependencies": [%s]}`, a, c), "blocked_by", "["+c.Raw+"]")
}

func TestEditsMadeApartBreakTheirCycleTheSameWayEverywhere(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	nodes := net.Mesh(2)
	goal := newGoal(nodes[0], "Order")
	a, b := newTask(nodes[0], goal, "a"), newTask(nodes[1].Hear(nodes[0]), goal, "b")
	nodetest.Settle(nodes...)
	nodes[1].Refuses(hmp.KindForbidden, "task_edit", `{"task_id": %s, "title": "mine"}`, a)
	net.Partition(nodes[:1], nodes[1:])
	nodes[0].Do("task_edit", `{"task_id": %s, "dependencies": [%s]}`, a, b)
	nodes[1].Do("task_edit", `{"task_id": %s, "dependencies": [%s]}`, b, a)
	net.Heal()
	nodetest.Settle(nodes...)
	for _, n := range nodes {
		expect(t, show(n, a), "blocked_by", "["+b.Raw+"]")
		expect(t, show(n, b), "[ready,ignored_dependencies]", "[true,["+a.Raw+"]]")
	}
}

func TestGoalsAndTasksAreSearchableAndErasable(t *testing.T) {
	t.Parallel()
	nodes := nodetest.NewNet(t).Mesh(2)
	n, peer := nodes[0], nodes[1]
	goal := newGoal(n, "Relocate the aardvarks")
	task := newTask(n, goal, "Hire a lorry")
	n.Do("task_edit", `{"task_id": %s, "title": "Hire a zeppelin"}`, task)
	peer.Hear(n).Do("task_update", `{"task_id": %s, "status": "completed", "note": "The password is swordfish"}`, task)
	n.Hear(peer)
	expect(t, n.Do("iqp_query", `{"query": "zeppelin", "kind": "task"}`), "results.#.[id,text]", `[[`+task.Raw+`,"Hire a zeppelin (completed)"]]`)
	expect(t, n.Do("iqp_query", `{"query": "aardvarks"}`), "results.0.[id,kind]", `[`+goal.Raw+`,"goal"]`)
	last := n.Do("diary_read", `{"thread": %s}`, task).Get("entries.0")
	mentions(t, last.Get("content").Str, "Hire a zeppelin: Completed by "+peer.DID(), "swordfish")

	peer.Do("record_erase", `{"id": %s}`, last.Get("id"))
	if erased := show(n.Hear(peer), task); erased.Get("status").Str != "completed" || strings.Contains(erased.Raw, "swordfish") {
		t.Errorf("after erasing the result: %s", erased.Raw)
	}
	n.Do("record_erase", `{"id": %s}`, goal)
	peer.Hear(n).Refuses(hmp.KindNotFound, "task_get", `{"task_id": %s}`, task)
	left := peer.Do("diary_read", `{}`).Raw + peer.Do("graph_export", `{}`).Raw + peer.Do("task_list", `{"status": "all"}`).Raw
	for _, word := range []string{"aardvarks", "lorry", "zeppelin"} {
		if strings.Contains(left, word) {
			t.Errorf("%q outlived its erasure: %s", word, left)
		}
	}
}

func TestACallerMeetsOnlyWhatItMaySee(t *testing.T) {
	t.Parallel()
	n := nodetest.New(t)
	secret := n.Do("goal_create", `{"title": "Surprise party", "visibility": "private"}`).Get("id")
	cake, shared := newTask(n, secret, "Cake"), newTask(n, newGoal(n, "Open day"), "Posters")
	guest := n.As(worker("guest"))
	expect(t, guest.Do("task_list", `{}`), "tasks.#.title", `["Posters"]`)
	guest.Refuses(hmp.KindNotFound, "task_claim", `{"task_id": %s}`, cake)
	guest.Refuses(hmp.KindForbidden, "task_edit", `{"task_id": %s, "status": "cancelled"}`, shared)
	guest.Refuses(hmp.KindForbidden, "task_delegate", `{"task_id": %s, "assignee": "me"}`, shared)
	n.Refuses(hmp.KindConflict, "task_edit", `{"task_id": %s, "dependencies": [%s]}`, shared, cake)

	// One that sees only what it wrote can't tell who holds its task, so it can't take it.
	outsider := n.As(hmp.Caller{Name: "hub", Role: hmp.RoleWrite})
	own := newTask(outsider, newGoal(outsider, "Theirs"), "Their task")
	n.Do("task_claim", `{"task_id": %s}`, own)
	outsider.Refuses(hmp.KindForbidden, "task_claim", `{"task_id": %s}`, own)
	mentions(t, show(outsider, own).Get("note").Str, "does not see the mesh level")
}

func TestBadArgumentsNameTheirField(t *testing.T) {
	t.Parallel()
	n := nodetest.New(t)
	goal := newGoal(n, "Goal")
	for _, bad := range [][3]string{
		{"goal_create", `{"title": "  "}`, "title"},
		{"goal_create", `{"title": "x", "visibility": "public"}`, "visibility"},
		{"goal_create", `{"title": "x", "visibility": "private", "parent_id": ` + goal.Raw + `}`, "visibility"},
		{"task_create", `{"title": "x", "goal_id": "Goal"}`, "goal_id"},
		{"task_create", `{"title": "x", "deadline": "2001-01-01", "goal_id": ` + goal.Raw + `}`, "deadline"},
		{"task_create", `{"title": "x", "dependencies": ["7"], "goal_id": ` + goal.Raw + `}`, "dependencies[0]"},
		{"task_list", `{"cursor": "x"}`, "cursor"},
	} {
		if err := n.Refuses(hmp.KindInvalid, bad[0], bad[1]); err.Field != bad[2] {
			t.Errorf("%s %s: %v", bad[0], bad[1], err)
		}
	}
	n.Refuses(hmp.KindUnavailable, "task_assign", `{"goal_id": %s}`, goal)
	expect(t, n.Do("task_list", `{"status": "all"}`), "tasks.#", "0")
}
