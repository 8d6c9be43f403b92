package gmp_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

func TestGoalsAndTasksTravelInHMPsForms(t *testing.T) {
	t.Parallel()
	n := nodetest.New(t)
	goal := n.Do("goal_create", `{"title": "Harvest", "priority": "emergency"}`).Get("id")
	reap := newTask(n, goal, "Reap")
	thresh := newTask(n, goal, "Thresh", `"dependencies": [`+reap.Raw+`]`)
	newTask(n, goal, "Mill", `"dependencies": [`+thresh.Raw+`]`, `"deadline": "2999-01-01T00:00:00Z"`)
	finish(n, reap, "completed")
	finish(n, thresh, "in_progress")
	file := gjson.Parse(n.Do("graph_export", `{"max_bytes": 100000}`).Get("text").Str)
	expect(t, file, "goals.0.@keys", `["id","title","description","created_by","created_at","status","tasks","participants"]`)
	expect(t, file, "tasks.1.@keys", `["id","goal_id","title","description","assigned_to","status","created_at"]`)
	expect(t, file, "tasks.#.status", `["completed","in-progress","proposed"]`)

	records := file.Get("[originals,goals,tasks]|@flatten")
	expect(t, n.Do("graph_import", `{"records": %s}`, records), "signed", "0")
	other := nodetest.New(t)
	expect(t, other.Do("graph_import", `{"records": %s}`, records), "counts.other_objects.added", "4")
	model := other.As(hmp.Caller{Name: "model", Role: hmp.RoleVote, Sees: hmp.Private, Local: true})
	model.Refuses(hmp.KindNeedsPerson, "goal_adopt", `{"goal_id": %s, "visibility": "mesh"}`, goal)
	adopted := other.Do("goal_adopt", `{"goal_id": %s, "visibility": "mesh"}`, goal).Get("id")
	expect(t, other.Do("goal_get", `{"goal_id": %s}`, adopted), "[priority,tasks.#.[title,status,ready]]",
		`["high",[["Reap","completed",false],["Thresh","proposed",true],["Mill","proposed",false]]]`)
	other.Refuses(hmp.KindNotFound, "goal_adopt", `{"goal_id": %s}`, goal)
	expect(t, other.Do("graph_import", `{"records": %s}`, records), "signed", "0")
	expect(t, gjson.Parse(other.Do("graph_export", `{"max_bytes": 100000}`).Get("text").Str), "[goals.#,tasks.#]", "[1,3]")
}

func TestAnImportedCycleIsNotAdopted(t *testing.T) {
	t.Parallel()
	n := nodetest.New(t)
	common := `"title": "t", "description": "", "created_at": "2025-07-01T00:00:00Z", "status": "proposed"`
	n.Do("graph_import", strings.ReplaceAll(`{"records": [{"id": "g", "created_by": "x", $},
		{"id": "a", "goal_id": "g", "dependencies": ["b"], $}, {"id": "b", "goal_id": "g", "dependencies": ["a"], $}]}`, "$", common))
	n.Refuses(hmp.KindConflict, "goal_adopt", `{"goal_id": "g"}`)
	expect(t, n.Do("goal_list", `{}`), "goals.#", "0")
}

func TestACallerConfinedToAProjectStaysInIt(t *testing.T) {
	t.Parallel()
	n := nodetest.New(t)
	ours := newTask(n, n.Do("goal_create", `{"title": "Ours", "project": "a"}`).Get("id"), "Ours")
	theirs := newTask(n, n.Do("goal_create", `{"title": "Theirs", "project": "b"}`).Get("id"), "Theirs")
	n.Do("task_edit", `{"task_id": %s, "title": "Renamed"}`, ours)
	confined := n.As(hmp.Caller{Name: "token", Role: hmp.RoleWrite, Sees: hmp.Mesh, Project: "a", Confined: true})
	confined.Refuses(hmp.KindNotFound, "task_claim", `{"task_id": %s}`, theirs)
	expect(t, confined.Do("task_claim", `{}`), "title", `"Renamed"`)
	mentions(t, confined.Do("diary_read", `{}`).Get("entries.0.content").Str, "Renamed: Claimed by")
}
