package gmp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/meshbridge/meshbridge/hmp/internal/consensus"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/trust"
	"github.com/meshbridge/meshbridge/store"
)

// Matters are the kinds of proposal that GMP acts on.
var Matters = []consensus.Matter{{Kind: consensus.KindGoal, Prepare: prepareGoal}, {Kind: consensus.KindGrantor, Prepare: prepareGrantor}}

// mostListed bounds the tasks that a proposal spells out for its voters.
const mostListed = 50

type goalTerms struct {
	Status   string `json:"status"`
	Priority string `json:"priority,omitempty"`
}

func (t goalTerms) valid() bool {
	return slices.Contains([]string{active, completed, cancelled}, t.Status) && (t.Priority == "" || slices.Contains(priorities, t.Priority))
}

type grantorTerms struct {
	Grantor string `json:"grantor"`
}

func checkVotable(tx *ledger.Tx, first *store.Record) error {
	if level := tx.Reach(first); level != store.Mesh {
		return fault.At(fault.Conflict, "subject", "is %s, so the voters can't see it", level)
	}
	return nil
}

func prepareGoal(tx *ledger.Tx, motion consensus.Motion) (consensus.Draft, error) {
	r, terms := newReader(tx), goalTerms{Status: active}
	g, err := r.findGoal("subject", motion.Subject)
	if err != nil {
		return consensus.Draft{}, err
	}
	if err := cmp.Or(checkVotable(tx, g.Record), motion.Decode(&terms)); err != nil {
		return consensus.Draft{}, err
	}
	if !terms.valid() {
		return consensus.Draft{}, fault.Field("terms", "take a status of active, completed or cancelled, and a priority of low, medium, high or emergency")
	}
	return r.draftGoalVote(g, terms, motion.Description), nil
}

func (r *reader) draftGoalVote(g *goal, terms goalTerms, reasons string) consensus.Draft {
	verb := map[string]string{active: "Pursue", completed: "Confirm as completed", cancelled: "Cancel"}[terms.Status]
	lines := []string{sentences(verb+" the goal "+g.ID.String(), labelled("Priority", terms.Priority), reasons, g.Description)}
	for i, t := range r.outlook(g).tasks {
		if i == mostListed {
			lines = append(lines, "- and more, which goal_get shows")
			break
		}
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %s %s", votedTask(t.Title), t.status(), labelled("with", strings.Join(t.assignedTo(), "")))))
	}
	words := consensus.Wording{Title: fmt.Sprintf("%s: %.256s", verb, g.Title), Description: strings.Join(lines, "\n"), Project: g.Project}
	return consensus.Draft{Kind: consensus.KindGoal, Wording: words, Subject: g.ID.String(), Terms: terms}
}

// votedTask opens a task's line in a proposal on its goal.
func votedTask(title string) string { return fmt.Sprintf("- %.256q:", title) }

// applyVotes lets the mesh's decision override the creator's, though the creator can still close what was approved.
func (r *reader) applyVotes(g *goal, needsVote bool) {
	g.grantors = r.grantors(g.Record)
	var terms goalTerms
	if ruling, decided := consensus.InForce(r.tx, consensus.KindGoal, g.ID.String()); decided && ruling.Decode(&terms) == nil && terms.valid() {
		if g.stage == active || terms.Status != active {
			g.stage = terms.Status
		}
		g.Priority, g.provisional = cmp.Or(terms.Priority, g.Priority), ruling.Status == consensus.Provisional
		return
	}
	if !needsVote || g.stage == cancelled {
		return
	}
	g.stage = proposed
	for _, ruling := range consensus.Rulings(r.tx, consensus.KindGoal, g.ID.String()) {
		if ruling.Status == consensus.Open {
			g.stage = proposed
			return
		} else if ruling.Status == consensus.Rejected && ruling.Decode(&terms) == nil && terms.Status == active {
			g.stage = rejected
		}
	}
}

func prepareGrantor(tx *ledger.Tx, motion consensus.Motion) (d consensus.Draft, err error) {
	id, err := parseID("subject", motion.Subject)
	if err != nil {
		return d, err
	}
	r, terms := newReader(tx), grantorTerms{Grantor: "me"}
	var about Brief
	if t := r.task(id); t != nil {
		about, err = t.Brief, checkVotable(tx, t.Record)
	} else if g := r.goal(id); g != nil {
		about, err = g.Brief, checkVotable(tx, g.Record)
	} else {
		err = fault.At(fault.NotFound, "subject", "no goal or task has the id %s", id)
	}
	if err = cmp.Or(err, motion.Decode(&terms)); err != nil {
		return d, err
	}
	if terms.Grantor, err = trust.Resolve(tx, "terms.grantor", terms.Grantor); err != nil {
		return d, err
	} else if !tx.Society().Member(terms.Grantor) {
		return d, fault.Field("terms.grantor", "%s is not a member of this mesh", terms.Grantor)
	}
	description := sentences(fmt.Sprintf("From now on %s says who holds the tasks of %s", terms.Grantor, id), motion.Description)
	words := consensus.Wording{Title: fmt.Sprintf("A new grantor for: %.256s", about.Title), Description: description, Project: about.Project}
	return consensus.Draft{Wording: words, Subject: id.String(), Terms: terms}, nil
}

// grantors returns the terms that votes have given over a goal or task, the one in force last.
func (r *reader) grantors(first *store.Record) (terms []term) {
	inForce, decided := consensus.InForce(r.tx, consensus.KindGrantor, first.ID.String())
	if !decided || r.tx.Reach(first) != store.Mesh {
		return nil
	}
	rulings := slices.DeleteFunc(consensus.Rulings(r.tx, consensus.KindGrantor, first.ID.String()), func(ruling consensus.Ruling) bool {
		return !ruling.Carried() || ruling.ID == inForce.ID
	})
	slices.SortFunc(rulings, func(a, b consensus.Ruling) int {
		return cmp.Or(a.Says.Round-b.Says.Round, ledger.ByTime(a.Record, b.Record))
	})
	for _, ruling := range append(rulings, inForce) {
		if named := (grantorTerms{}); ruling.Decode(&named) == nil && named.Grantor != "" {
			terms = append(terms, term{ruling.ID, named.Grantor})
		}
	}
	return terms
}

// terms puts a vote on the task above one on its goal, and both above its creator.
func (r *reader) terms(t *task) []term {
	terms := []term{{grantor: t.Author}}
	if t.goal != nil {
		terms = append(terms, t.goal.grantors...)
	}
	return append(terms, r.grantors(t.Record)...)
}

// wordsOfVotes returns the wordings of the proposals on a goal or task, which quote it.
func wordsOfVotes(tx *ledger.Tx, id store.ID) (words []*store.Record) {
	for _, kind := range []string{consensus.KindGoal, consensus.KindGrantor} {
		for _, ruling := range consensus.Rulings(tx, kind, id.String()) {
			words = append(words, tx.GetAll([]store.ID{ruling.Says.Wording})...)
		}
	}
	return words
}
