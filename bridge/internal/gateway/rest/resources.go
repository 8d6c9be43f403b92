package rest

import (
	"cmp"
	"maps"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/bridge/internal/gateway/web"
)

// A resource is a path whose methods stand for operations. The arguments are
// those of the operation: in the body of a POST or PATCH, and otherwise in the query.
type resource struct {
	path    string
	methods map[string]method
}

type method struct {
	// name is the route's own in OpenAPI, where the operation's is taken.
	name, operation string
	// id names the argument that takes the path's {id}, if there is one.
	id string
	// sets gives other arguments that the route fixes.
	sets map[string]string
	// find turns the path's {id} into the argument, and may fill in others.
	find func(door, *http.Request, web.Arguments) (id string, err error)
	// creates says that the result's id names a member of this collection.
	creates bool
}

func (m method) fixed(id string) map[string]string {
	fixed := map[string]string{m.id: id}
	maps.Copy(fixed, m.sets)
	return fixed
}

var resources = []resource{
	{"/v1/concepts", map[string]method{
		http.MethodGet:  {name: "listConcepts", operation: "concept_list"},
		http.MethodPost: {name: "createConcept", operation: "concept_remember", creates: true},
	}},
	{"/v1/concepts/{id}", map[string]method{
		http.MethodGet:    {name: "getConcept", operation: "concept_get", id: "concept"},
		http.MethodPatch:  {name: "updateConcept", operation: "concept_remember", id: "id", find: door.conceptToUpdate},
		http.MethodDelete: {name: "retractConcept", operation: "record_retract", id: "id", find: door.conceptToRetract},
	}},
	{"/v1/concepts/{id}/history", map[string]method{
		http.MethodGet: {name: "getConceptHistory", operation: "concept_history", id: "concept"},
	}},
	{"/v1/diary", map[string]method{
		http.MethodGet:  {name: "listDiary", operation: "diary_read"},
		http.MethodPost: {name: "createDiaryEntry", operation: "diary_write", creates: true},
	}},
	{"/v1/diary/{id}", map[string]method{
		http.MethodGet:    {name: "getDiaryEntry", operation: "diary_get", id: "id"},
		http.MethodDelete: {name: "retractDiaryEntry", operation: "record_retract", id: "id", find: door.diaryEntry},
	}},
	{"/v1/goals", map[string]method{
		http.MethodGet:  {name: "listGoals", operation: "goal_list"},
		http.MethodPost: {name: "createGoal", operation: "goal_create", creates: true},
	}},
	{"/v1/goals/{id}", map[string]method{
		http.MethodGet:    {name: "getGoal", operation: "goal_get", id: "goal_id"},
		http.MethodPatch:  {name: "updateGoal", operation: "goal_edit", id: "goal_id"},
		http.MethodDelete: {name: "cancelGoal", operation: "goal_edit", id: "goal_id", sets: cancelled},
	}},
	{"/v1/tasks", map[string]method{
		http.MethodGet:  {name: "listTasks", operation: "task_list"},
		http.MethodPost: {name: "createTask", operation: "task_create", creates: true},
	}},
	{"/v1/tasks/{id}", map[string]method{
		http.MethodGet:    {name: "getTask", operation: "task_get", id: "task_id"},
		http.MethodPatch:  {name: "editTask", operation: "task_edit", id: "task_id"},
		http.MethodDelete: {name: "cancelTask", operation: "task_edit", id: "task_id", sets: cancelled},
	}},
	{"/v1/tasks/{id}/claim", map[string]method{
		http.MethodPost: {name: "claimTask", operation: "task_claim", id: "task_id"},
	}},
	{"/v1/tasks/{id}/report", map[string]method{
		http.MethodPost: {name: "reportOnTask", operation: "task_update", id: "task_id"},
	}},
}

var cancelled = map[string]string{"status": "cancelled"}

// concept resolves the path's name or id, so that a change never makes a new concept or hits another kind.
func (d door) concept(r *http.Request, project string) (gjson.Result, error) {
	found, err := d.call(r, "concept_get", web.Arguments{"concept": r.PathValue("id"), "project": project}.JSON())
	return gjson.ParseBytes(found), err
}

func (d door) conceptToUpdate(r *http.Request, arguments web.Arguments) (string, error) {
	concept, err := d.concept(r, textOf(arguments["project"]))
	arguments["project"] = cmp.Or(concept.Get("project").Str, "-")
	if _, renamed := arguments["name"]; !renamed {
		arguments["name"] = concept.Get("name").Str
	}
	return concept.Get("id").Str, err
}

func (d door) conceptToRetract(r *http.Request, arguments web.Arguments) (string, error) {
	concept, err := d.concept(r, textOf(arguments["project"]))
	delete(arguments, "project")
	return concept.Get("id").Str, err
}

func (d door) diaryEntry(r *http.Request, _ web.Arguments) (string, error) {
	_, err := d.call(r, "diary_get", web.Arguments{"id": r.PathValue("id")}.JSON())
	return r.PathValue("id"), err
}
