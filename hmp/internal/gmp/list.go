package gmp

import (
	"slices"
	"strings"

	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/reply"
	"github.com/meshbridge/meshbridge/hmp/internal/trust"
	"github.com/meshbridge/meshbridge/store"
)

// mostExamined bounds one call's search of the history. If it is reached, the cursor leads on.
const mostExamined = 1000

type listing struct {
	Tag     string `json:"tag,omitempty" jsonschema:"maxLength=256"`
	Project string `json:"project,omitempty" jsonschema:"maxLength=4096" jsonschema_description:"Default: the current one; * for all."`
	Limit   int    `json:"limit,omitempty" jsonschema:"minimum=1"`
	reply.Paging
}

func (l listing) admits(tx *ledger.Tx, b Brief) bool {
	tagged := slices.ContainsFunc(b.Tags, func(tag string) bool { return strings.EqualFold(tag, strings.TrimSpace(l.Tag)) })
	return tx.ScopeFor(l.Project).Covers(b.Project) && (l.Tag == "" || tagged)
}

// A page gathers the lines of a listing.
type page[Line any] struct {
	listing
	budget *reply.Budget
	lines  []Line
}

func (p *page[Line]) add(line Line) (fits bool) {
	if fits = (p.Limit == 0 || len(p.lines) < p.Limit) && p.budget.Fit(line); fits {
		p.lines = append(p.lines, line)
	}
	return fits
}

// history fills a page from the records under a key, newest first, and returns the next cursor.
func (p *page[Line]) history(tx *ledger.Tx, key store.Key, lineOf func(store.ID) (Line, bool)) (string, error) {
	places, err := p.Places(store.LastPlace)
	if err != nil {
		return "", err
	}
	examined := 0
	for record := range tx.Between(key, places[0], store.FirstPlace) {
		if examined++; examined > mostExamined {
			return reply.Cursor(places...), nil
		}
		if line, wanted := lineOf(record.ID); wanted && !p.add(line) {
			return reply.Cursor(places...), nil
		}
		places[0] = ledger.PlaceOf(record)
	}
	return "", nil
}

// queue is history for the unfinished tasks, most urgent first.
func (p *page[Line]) queue(slots []slot, lineOf func(store.ID) (Line, bool)) (string, error) {
	places, err := p.Places(store.FirstPlace, store.FirstPlace)
	if err != nil {
		return "", err
	}
	for _, s := range slots {
		if byUrgency(s, slot{Urgency: places[0], Age: places[1]}) <= 0 {
			continue
		}
		if line, wanted := lineOf(s.ID); wanted && !p.add(line) {
			return reply.Cursor(places...), nil
		} else if wanted {
			places[0], places[1] = s.Urgency, s.Age
		}
	}
	return "", nil
}

type goalListInput struct {
	Status   string `json:"status,omitempty" jsonschema:"enum=proposed,enum=active,enum=completed,enum=cancelled,enum=rejected"`
	ParentID string `json:"parent_id,omitempty" jsonschema_description:"Only this goal's subgoals."`
	listing
}

type goalListResult struct {
	Goals []goalLine `json:"goals"`
	reply.More
}

func listGoals(tx *ledger.Tx, in goalListInput) (goalListResult, error) {
	r, key := newReader(tx), Goals.All()
	if in.ParentID != "" {
		parent, err := r.findGoal("parent_id", in.ParentID)
		if err != nil {
			return goalListResult{}, err
		}
		key, in.Project = subgoalKey(parent.ID), ledger.AllProjects
	}
	p := page[goalLine]{listing: in.listing, budget: in.Budget()}
	next, err := p.history(tx, key, func(id store.ID) (goalLine, bool) {
		g := r.goal(id)
		if g == nil || !in.admits(tx, g.Brief) || (in.Status != "" && r.outlook(g).status != in.Status) {
			return goalLine{}, false
		}
		return r.goalLine(g, p.budget), true
	})
	return goalListResult{Goals: p.lines, More: p.budget.More(next)}, err
}

type taskListInput struct {
	Status string `json:"status,omitempty" jsonschema:"enum=open,enum=ready,enum=blocked,enum=overdue,enum=proposed,enum=in-progress,enum=in_progress,enum=failed,enum=completed,enum=cancelled,enum=all" jsonschema_description:"Default open. completed, cancelled and all go newest first."`
	GoalID string `json:"goal_id,omitempty"`
	Holder string `json:"holder,omitempty" jsonschema_description:"A DID, an agent of this home, or me."`
	// Capabilities is nil if it was not given.
	Capabilities []string `json:"capabilities,omitempty" jsonschema:"maxItems=256,maxLength=256" jsonschema_description:"Only tasks that need no others than these."`
	listing
}

type taskListResult struct {
	Tasks []taskLine `json:"tasks"`
	reply.More
}

func listTasks(tx *ledger.Tx, in taskListInput) (_ taskListResult, err error) {
	r, key := newReader(tx), Tasks.All()
	var within *goal
	if in.GoalID != "" {
		if within, err = r.findGoal("goal_id", in.GoalID); err != nil {
			return taskListResult{}, err
		}
		key, in.Project = tasksKey(within.ID), ledger.AllProjects
	}
	if in.Holder != "" {
		if in.Holder, err = trust.Resolve(tx, "holder", in.Holder); err != nil {
			return taskListResult{}, err
		}
	}
	p := page[taskLine]{listing: in.listing, budget: in.Budget()}
	lineOf := func(id store.ID) (taskLine, bool) {
		t := r.task(id)
		if t == nil || (within != nil && t.goal != within) || !in.selects(r, t) {
			return taskLine{}, false
		}
		return r.taskLine(t, p.budget), true
	}
	var next string
	if slices.Contains([]string{completed, cancelled, "all"}, in.Status) {
		next, err = p.history(tx, key, lineOf)
	} else {
		next, err = p.queue(r.board(openSpace), lineOf)
	}
	return taskListResult{Tasks: p.lines, More: p.budget.More(next)}, err
}

func (in taskListInput) selects(r *reader, t *task) bool {
	switch {
	case !in.admits(r.tx, t.Brief):
		return false
	case in.Holder != "" && (t.current == nil || t.current.holder.Agent != in.Holder):
		return false
	case in.Capabilities != nil && len(lacking(t.set.Capabilities, in.Capabilities)) > 0:
		return false
	}
	switch in.Status {
	case "all":
		return true
	case "", "open":
		return !t.finished()
	case "ready":
		return r.ready(t)
	case "blocked":
		return !t.finished() && len(r.blockers(t)) > 0
	case "overdue":
		return !t.finished() && !t.deadline.IsZero() && t.now.After(t.deadline)
	}
	return t.status() == strings.ReplaceAll(in.Status, "_", "-")
}
