package gmp

import (
	"cmp"
	"slices"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/hmp/internal/reply"
	"github.com/meshbridge/meshbridge/store"
)

type goalLine struct {
	ID          store.ID `json:"id"`
	Title       string   `json:"title"`
	Status      string   `json:"status" jsonschema:"enum=proposed,enum=active,enum=completed,enum=cancelled,enum=rejected"`
	Provisional bool     `json:"provisional,omitempty" jsonschema_description:"It rests on a claim or a vote that is yet to be confirmed."`
	Priority    string   `json:"priority"`
	ParentID    store.ID `json:"parent_id,omitzero"`
	Project     string   `json:"project,omitempty"`
	Progress    Progress `json:"progress"`
	origin
}

// An origin says whose words a goal or task is.
type origin struct {
	CreatedBy  string           `json:"created_by"`
	CreatedAt  time.Time        `json:"created_at"`
	Trust      float64          `json:"trust"`
	Visibility store.Visibility `json:"visibility"`
}

func (r *reader) origin(first *store.Record) origin {
	return origin{CreatedBy: first.Author, CreatedAt: first.Time.Truncate(time.Millisecond), Trust: r.tx.Trust(first.Author), Visibility: r.tx.Reach(first)}
}

func (r *reader) goalLine(g *goal, budget *reply.Budget) goalLine {
	o := r.outlook(g)
	return goalLine{
		ID: g.ID, Title: budget.Clip(g.Title), Status: o.status, Provisional: o.provisional, Priority: cmp.Or(g.Priority, "medium"),
		ParentID: g.parentID, Project: budget.Clip(g.Project), Progress: o.progress, origin: r.origin(g.Record),
	}
}

type goalView struct {
	goalLine
	Description  string     `json:"description"`
	Tags         []string   `json:"tags,omitempty"`
	Participants []string   `json:"participants"`
	Subgoals     []goalLine `json:"subgoals"`
	Tasks        []taskLine `json:"tasks" jsonschema_description:"Oldest first; task_list pages through them."`
	reply.More
}

func (r *reader) goalView(g *goal, budget *reply.Budget) goalView {
	o := r.outlook(g)
	view := goalView{goalLine: r.goalLine(g, budget), Description: budget.Clip(g.Description), Tags: reply.Prefix(budget, g.Tags), Participants: reply.Prefix(budget, o.participants)}
	budget.Spend(view)
	for _, sub := range o.subgoals {
		if line := r.goalLine(sub, budget); budget.Offer(line) {
			view.Subgoals = append(view.Subgoals, line)
		}
	}
	for _, t := range o.tasks {
		line := r.taskLine(t, budget)
		if !budget.Offer(line) {
			break
		}
		view.Tasks = append(view.Tasks, line)
	}
	view.More = r.more(budget, g.Record)
	return view
}

// more ends a reply, and warns a caller that sees something only because it wrote it.
func (r *reader) more(budget *reply.Budget, first *store.Record) reply.More {
	more := budget.More("")
	if !r.tx.Caller.Reads(first.Visibility) {
		more.Note = sentences(more.Note, "This caller does not see the "+first.Visibility.String()+" level, so what others have done is left out.")
	}
	return more
}

type goalGetInput struct {
	GoalID string `json:"goal_id"`
	reply.Size
}

func getGoal(tx *ledger.Tx, in goalGetInput) (goalView, error) {
	r := newReader(tx)
	g, err := r.findGoal("goal_id", in.GoalID)
	if err != nil {
		return goalView{}, err
	}
	return r.goalView(g, in.Budget()), nil
}

type taskLine struct {
	ID          store.ID   `json:"id"`
	GoalID      store.ID   `json:"goal_id"`
	Title       string     `json:"title"`
	Status      string     `json:"status" jsonschema:"enum=proposed,enum=in-progress,enum=completed,enum=failed,enum=cancelled"`
	Ready       bool       `json:"ready" jsonschema_description:"It can be claimed now."`
	Priority    string     `json:"priority"`
	Deadline    time.Time  `json:"deadline,omitzero"`
	Overdue     bool       `json:"overdue,omitempty"`
	BlockedBy   []store.ID `json:"blocked_by,omitempty"`
	Holder      *holding   `json:"holder,omitempty" jsonschema_description:"Who has it, or completed or failed it."`
	Provisional bool       `json:"provisional,omitempty" jsonschema_description:"The grantor has yet to confirm the holder's claim."`
	Progress    int        `json:"progress,omitempty"`
	origin
}

type holding struct {
	Holder
	Lease uint64    `json:"lease,omitempty"`
	Until time.Time `json:"until,omitzero"`
}

func (r *reader) taskLine(t *task, budget *reply.Budget) taskLine {
	line := taskLine{
		ID: t.ID, GoalID: t.set.Goal, Title: budget.Clip(t.Title), Status: t.status(), Ready: r.ready(t), Priority: t.Priority,
		Deadline: t.deadline, origin: r.origin(t.Record),
	}
	if !t.finished() {
		line.Overdue, line.BlockedBy = !t.deadline.IsZero() && t.now.After(t.deadline), reply.Prefix(budget, r.blockers(t))
	}
	if n := t.current; n != nil && line.Status != cancelled {
		line.Holder, line.Provisional, line.Progress = &holding{Holder: n.holder, Lease: n.lease.Says.Number}, n.provisional(), n.progress()
		if n == t.held() {
			line.Holder.Until = n.until.Truncate(time.Millisecond)
		} else if line.Status == completed {
			line.Progress = 100
		}
	}
	return line
}

type taskView struct {
	taskLine
	Description  string        `json:"description"`
	Result       string        `json:"result,omitempty" jsonschema_description:"The holder's own words on completing or failing it."`
	AssignedTo   []string      `json:"assigned_to"`
	Grantor      string        `json:"grantor"`
	Dependencies []store.ID    `json:"dependencies,omitempty"`
	Ignored      []store.ID    `json:"ignored_dependencies,omitempty" jsonschema_description:"Those that would close a cycle, which edits made apart can do."`
	Capabilities []string      `json:"capabilities,omitempty"`
	MinTrust     float64       `json:"min_trust,omitempty"`
	Attempts     int           `json:"attempts" jsonschema_description:"How many have failed or stalled."`
	MaxAttempts  int           `json:"max_attempts"`
	Tags         []string      `json:"tags,omitempty"`
	Project      string        `json:"project,omitempty"`
	History      []historyLine `json:"history" jsonschema_description:"Oldest first. If it is cut short, diary_read has it all, with the task's id as thread."`
	reply.More
}

type historyLine struct {
	ID     store.ID  `json:"id"`
	At     time.Time `json:"time"`
	Author string    `json:"author"`
	Text   string    `json:"text"`
}

func (t *task) assignedTo() []string {
	if t.current == nil || t.status() == cancelled {
		return nil
	}
	return []string{cmp.Or(t.current.holder.Contractor, t.current.holder.Agent)}
}

func (r *reader) taskView(t *task, budget *reply.Budget) taskView {
	counted, ignored := r.dependencies(t)
	view := taskView{
		taskLine: r.taskLine(t, budget), Description: budget.Clip(t.Description), AssignedTo: t.assignedTo(), Grantor: t.term().grantor,
		Dependencies: reply.Prefix(budget, counted), Ignored: reply.Prefix(budget, ignored), Capabilities: reply.Prefix(budget, t.set.Capabilities),
		MinTrust: t.set.MinTrust, Attempts: t.attempts(), MaxAttempts: t.set.MaxAttempts, Tags: reply.Prefix(budget, t.Tags), Project: budget.Clip(t.Project),
	}
	if n := t.current; n != nil && n.outcome() != "" {
		view.Result = budget.Clip(r.remarkOf(n.steps[len(n.steps)-1]).Note)
	}
	budget.Spend(view)
	for record := range r.tx.Between(remarksKey(t.ID), store.LastPlace, store.FirstPlace) {
		remark, _ := Remarks.Read(record)
		if !r.tx.LiveForAnyone(record) {
			continue
		}
		line := historyLine{ID: record.ID, At: record.Time.Truncate(time.Millisecond), Author: record.Author, Text: budget.Clip(remark.Says.Summary().Text)}
		if !budget.Offer(line) {
			break
		}
		view.History = append(view.History, line)
	}
	slices.Reverse(view.History)
	view.More = r.more(budget, t.Record)
	return view
}

type taskGetInput struct {
	TaskID string `json:"task_id"`
	op.Waiting
	reply.Size
}

func getTask(call *op.Call, in taskGetInput) (view taskView, err error) {
	err = call.Await(in.Wait(), func(tx *ledger.Tx) (bool, error) {
		r := newReader(tx)
		t, err := r.findTask("task_id", in.TaskID)
		if err != nil {
			return false, err
		}
		view = r.taskView(t, in.Budget())
		return t.finished() || view.Status == failed, nil
	})
	return view, err
}
