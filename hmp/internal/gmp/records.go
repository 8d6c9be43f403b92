package gmp

import (
	"errors"
	"slices"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/governance"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/store"
)

// The records that say what is to be done. A goal's or task's id is its first record's.
const (
	Goals     = ledger.Kind[Goal]("goal")
	GoalEdits = ledger.Kind[GoalEdit]("goal edit")
	Tasks     = ledger.Kind[Task]("task")
	TaskEdits = ledger.Kind[TaskEdit]("task edit")
)

// Kinds are all of GMP's records.
var Kinds = []ledger.AnyKind{Goals, GoalEdits, Tasks, TaskEdits, Leases, Claims, Steps, Remarks}

// The statuses of goals and tasks, spelt as in HMP section 6.5 where it has them.
const (
	proposed   = "proposed"
	active     = "active"
	inProgress = "in-progress"
	completed  = "completed"
	failed     = "failed"
	cancelled  = "cancelled"
	rejected   = "rejected"
)

const (
	kindGoal, kindTask = "goal", "task"
	watcher            = governance.WorkWatcher

	mostDependencies = 256
	longestLease     = 30 * 24 * time.Hour
	defaultAttempts  = 3
)

// priorities are most urgent first.
var priorities = []string{"emergency", "high", "medium", "low"}

func goalKey(id store.ID) store.Key    { return store.Key{Space: "of goal", Name: string(id[:])} }
func taskKey(id store.ID) store.Key    { return store.Key{Space: "of task", Name: string(id[:])} }
func tasksKey(id store.ID) store.Key   { return store.Key{Space: "tasks of", Name: string(id[:])} }
func subgoalKey(id store.ID) store.Key { return store.Key{Space: "subgoals of", Name: string(id[:])} }
func remarksKey(id store.ID) store.Key { return store.Key{Space: "remarks on", Name: string(id[:])} }

// watched has the keeper look at a record when it arrives.
type watched struct{}

// Watcher implements ledger.Watched.
func (watched) Watcher() string { return watcher }

// A Brief is what goals and tasks have in common. In an edit, an empty field means no change.
type Brief struct {
	Title       string   `json:"title,omitempty"`
	Description string   `json:"description,omitempty"`
	Priority    string   `json:"priority,omitempty"`
	Tags        []string `json:"tags,omitempty"`
	Project     string   `json:"project,omitempty"`
}

func (b Brief) check(h *store.Header, needsTitle bool) error {
	switch {
	case h.Visibility == store.Public:
		return errors.New("goals and tasks go no further than the mesh")
	case needsTitle && b.Title == "":
		return errors.New("a goal or task needs a title")
	case b.Priority != "" && !slices.Contains(priorities, b.Priority):
		return errors.New("a priority is emergency, high, medium or low")
	}
	return nil
}

func (b Brief) summary(kind, opening, entryType string) ledger.Summary {
	return ledger.Summary{Kind: kind, Name: b.Title, Text: sentences(opening+b.Title, b.Description), Project: b.Project, Tags: b.Tags, EntryType: entryType}
}

// A Goal is an objective as it was first set.
type Goal struct {
	watched
	Brief
	Parent store.ID `json:"parent,omitzero"`
	// Voted says that it is only proposed until a vote accepts it.
	Voted bool `json:"voted,omitempty"`
}

// Check implements ledger.Body.
func (g Goal) Check(h *store.Header) error { return g.check(h, true) }

// Keys implements ledger.Keyed.
func (g Goal) Keys() []store.Key {
	if g.Parent == (store.ID{}) {
		return nil
	}
	return []store.Key{subgoalKey(g.Parent)}
}

// Summary implements ledger.Summarised.
func (g Goal) Summary() ledger.Summary { return g.summary(kindGoal, "Goal: ", "goal_proposal") }

// Fold implements ledger.Folded.
func (Goal) Fold(tx *ledger.Tx, r *store.Record) (ledger.Summary, bool) { return foldGoal(tx, r.ID) }

// Whole implements ledger.Composite. A goal takes its subgoals and tasks along.
func (Goal) Whole(tx *ledger.Tx, r *store.Record) []*store.Record {
	records := slices.Concat([]*store.Record{r}, slices.Collect(tx.Find(goalKey(r.ID))), wordsOfVotes(tx, r.ID))
	for _, key := range []store.Key{tasksKey(r.ID), subgoalKey(r.ID)} {
		for _, part := range slices.Collect(tx.Find(key)) {
			records = append(records, tx.Whole(part)...)
		}
	}
	return records
}

// A GoalEdit changes a goal.
type GoalEdit struct {
	watched
	Goal store.ID `json:"goal"`
	Brief
	Status string `json:"status,omitempty"`
}

// Check implements ledger.Body.
func (e GoalEdit) Check(h *store.Header) error {
	if !slices.Contains([]string{"", active, completed, cancelled}, e.Status) {
		return errors.New("a goal can be made active, completed or cancelled")
	}
	return e.check(h, false)
}

// Keys implements ledger.Keyed.
func (e GoalEdit) Keys() []store.Key { return []store.Key{goalKey(e.Goal)} }

// Summary implements ledger.Summarised.
func (e GoalEdit) Summary() ledger.Summary { return e.changes(kindGoal, e.Status) }

// Quote implements ledger.Quoting.
func (e GoalEdit) Quote(tx *ledger.Tx, _ *store.Record, summary ledger.Summary) ledger.Summary {
	if g := newReader(tx).goal(e.Goal); g != nil {
		return captioned(summary, g.Title)
	}
	return summary
}

func captioned(summary ledger.Summary, title string) ledger.Summary {
	if title != "" {
		summary.Name, summary.Text = title, title+": "+summary.Text
	}
	return summary
}

// Fold implements ledger.Folded.
func (e GoalEdit) Fold(tx *ledger.Tx, _ *store.Record) (ledger.Summary, bool) {
	return foldGoal(tx, e.Goal)
}

// A Task is a piece of work as it was first set.
type Task struct {
	watched
	Goal store.ID `json:"goal"`
	Brief
	Deadline     time.Time  `json:"deadline,omitzero"`
	Dependencies []store.ID `json:"dependencies,omitempty"`
	Capabilities []string   `json:"capabilities,omitempty"`
	MinTrust     float64    `json:"min_trust,omitempty"`
	LeaseSeconds int        `json:"lease_seconds"`
	MaxAttempts  int        `json:"max_attempts"`
}

// Check implements ledger.Body.
func (t Task) Check(h *store.Header) error {
	if t.LeaseSeconds < 1 || t.LeaseSeconds > int(longestLease.Seconds()) || t.MaxAttempts < 1 || len(t.Dependencies) > mostDependencies {
		return errors.New("a task has a lease of 1 second to 30 days, at least one attempt and at most 256 dependencies")
	}
	return t.check(h, true)
}

// Keys implements ledger.Keyed.
func (t Task) Keys() []store.Key { return []store.Key{tasksKey(t.Goal)} }

// Summary implements ledger.Summarised.
func (t Task) Summary() ledger.Summary { return t.summary(kindTask, "Task: ", "event") }

// Fold implements ledger.Folded.
func (Task) Fold(tx *ledger.Tx, r *store.Record) (ledger.Summary, bool) { return foldTask(tx, r.ID) }

// Whole implements ledger.Composite.
func (Task) Whole(tx *ledger.Tx, r *store.Record) []*store.Record {
	return slices.Concat([]*store.Record{r}, slices.Collect(tx.Find(taskKey(r.ID))), slices.Collect(tx.Find(remarksKey(r.ID))), wordsOfVotes(tx, r.ID))
}

// A TaskEdit changes a task.
type TaskEdit struct {
	ofTask
	Brief
	Deadline time.Time `json:"deadline,omitzero"`
	// Dependencies, if set, replace the whole list.
	Dependencies *[]store.ID `json:"dependencies,omitzero"`
	Status       string      `json:"status,omitempty"`
}

// Check implements ledger.Body.
func (e TaskEdit) Check(h *store.Header) error {
	if !slices.Contains([]string{"", proposed, cancelled}, e.Status) || (e.Dependencies != nil && len(*e.Dependencies) > mostDependencies) {
		return errors.New("a task can be made proposed or cancelled, and has at most 256 dependencies")
	}
	return e.check(h, false)
}

// Summary implements ledger.Summarised.
func (e TaskEdit) Summary() ledger.Summary {
	summary := e.changes(kindTask, e.Status)
	if !e.Deadline.IsZero() {
		summary.Text = sentences(summary.Text, "Due "+e.Deadline.Format(time.RFC3339))
	}
	if e.Dependencies != nil {
		summary.Text = sentences(summary.Text, "New dependencies")
	}
	return summary
}

// Quote implements ledger.Quoting.
func (e TaskEdit) Quote(tx *ledger.Tx, _ *store.Record, summary ledger.Summary) ledger.Summary {
	return captioned(summary, taskTitle(tx, e.Task))
}

// Fold implements ledger.Folded.
func (e TaskEdit) Fold(tx *ledger.Tx, _ *store.Record) (ledger.Summary, bool) {
	return foldTask(tx, e.Task)
}
