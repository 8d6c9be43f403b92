package gmp

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp/internal/consensus"
	"github.com/meshbridge/meshbridge/hmp/internal/egp"
	"github.com/meshbridge/meshbridge/hmp/internal/egp/action"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/store"
)

// wordings are all that some goals and tasks have ever been called.
type wordings struct {
	titles, descriptions map[string]bool
	// goals holds the tasks' titles, by goal.
	goals map[store.ID][]string
}

// Copies implements ledger.Copied. The ethics log what they judge whole, and a vote on a goal lists its tasks.
func (Brief) Copies(tx *ledger.Tx, erased []*store.Record) []*store.Record {
	w := wordings{titles: map[string]bool{}, descriptions: map[string]bool{}, goals: map[store.ID][]string{}}
	seen := map[store.ID]bool{}
	for _, r := range erased {
		if id, _ := subjectOf(r); !seen[id] {
			seen[id] = true
			w.gather(tx, id)
		}
	}
	return append(egp.RecordsOf(tx, w.describe), w.listings(tx)...)
}

func (w wordings) gather(tx *ledger.Tx, id store.ID) {
	var briefs []Brief
	if g, ok := Goals.Read(tx.Get(id)); ok {
		briefs = append(briefs, g.Says.Brief)
		for edit := range GoalEdits.Find(tx, goalKey(id)) {
			briefs = append(briefs, edit.Says.Brief)
		}
	} else if t, ok := Tasks.Read(tx.Get(id)); ok {
		briefs = append(briefs, t.Says.Brief)
		for edit := range TaskEdits.Find(tx, taskKey(id)) {
			briefs = append(briefs, edit.Says.Brief)
		}
		for _, b := range briefs {
			w.goals[t.Says.Goal] = append(w.goals[t.Says.Goal], b.Title)
		}
	}
	for _, b := range briefs {
		w.titles[strings.TrimSpace(b.Title)], w.descriptions[strings.TrimSpace(b.Description)] = true, true
	}
}

// describe reports whether Brief.action made an action from these words. A namesake in another goal is left alone.
func (w wordings) describe(a action.Action) bool {
	goal, _ := store.ParseID(gjson.GetBytes(a.Context, "goal_id").Str)
	ofTask := strings.HasPrefix(a.Kind, "task_") && w.goals[goal] != nil
	if !ofTask && (a.Kind != "goal_create" || len(w.goals) > 0) {
		return false
	}
	end := 0
	for line := range strings.Lines(a.Description) { // a title may have several
		if end += len(line); w.titles[strings.TrimSpace(a.Description[:end])] && w.descriptions[strings.TrimSpace(a.Description[end:])] {
			return true
		}
	}
	return false
}

// listings returns the words of the votes, on the tasks' goals and those above, that name one of the tasks.
func (w wordings) listings(tx *ledger.Tx) (found []*store.Record) {
	for id, titles := range w.goals {
		for g, ok := Goals.Read(tx.Get(id)); ok; g, ok = Goals.Read(tx.Get(g.Says.Parent)) {
			for _, r := range wordsOfVotes(tx, g.ID) {
				words, _ := consensus.Wordings.Read(r)
				if slices.ContainsFunc(titles, func(title string) bool { return strings.Contains(words.Says.Description, votedTask(title)) }) {
					found = append(found, r)
				}
			}
		}
	}
	return found
}
