package consensus

import (
	"errors"
	"slices"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/consensus/agree"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/store"
)

// Like a proposal, a ballot is for ever, and its words are a record apart.
const (
	Ballots = ledger.Kind[Ballot]("ballot")
	Reasons = ledger.Kind[Reason]("reason")
)

// How a seat comes to its vote.
const (
	ModeAsk   = "ask"
	ModeRules = "rules"
	ModeCore  = "core"
)

// MaxReason is the most bytes in a ballot's reason.
const MaxReason = 8000

// A Ballot is one seat's vote.
type Ballot struct {
	counted
	Proposal   store.ID `json:"proposal"`
	Vote       string   `json:"vote"`
	Confidence float64  `json:"confidence"`
	Mode       string   `json:"mode"`
	// Person says that a person, not a model, answered when asked.
	Person bool     `json:"person,omitzero"`
	Reason store.ID `json:"reason,omitzero"`
}

// Check implements ledger.Body.
func (b Ballot) Check(h *store.Header) error {
	if !slices.Contains([]string{agree.Yes, agree.No, agree.Abstain}, b.Vote) || b.Confidence < 0 || b.Confidence > 1 || len(b.Mode) > 32 || h.Visibility != store.Mesh {
		return errors.New("a ballot says yes, no or abstain with a confidence from 0 to 1, and goes to the mesh")
	}
	return nil
}

// Keys implements ledger.Keyed.
func (b Ballot) Keys() []store.Key { return []store.Key{keyOf("ballots", b.Proposal)} }

// Collected implements ledger.Collected.
func (Ballot) Collected() {}

// Summary implements ledger.Summarised.
func (b Ballot) Summary() ledger.Summary {
	return ledger.Summary{Kind: "vote", Text: "Voted " + b.Vote, EntryType: "consensus_vote"}
}

// Quote implements ledger.Quoting.
func (b Ballot) Quote(tx *ledger.Tx, r *store.Record, summary ledger.Summary) ledger.Summary {
	words := WordsOf(tx, b.Proposal)
	summary.Text, summary.Project = summary.Text+" on: "+words.Title, words.Project
	if reason := b.reason(tx, r); reason != "" {
		summary.Text += ". " + reason
	}
	return summary
}

// Whole implements ledger.Composite: all that can be withdrawn of a ballot is its reason.
func (b Ballot) Whole(tx *ledger.Tx, r *store.Record) []*store.Record {
	if reason := tx.Get(b.Reason); reason != nil {
		return []*store.Record{reason}
	}
	return []*store.Record{r}
}

func (b Ballot) reason(tx *ledger.Tx, r *store.Record) string {
	if reason, ok := Reasons.Read(tx.Get(b.Reason)); ok && reason.Author == r.Author && tx.Live(reason.Record) {
		return reason.Says.Text
	}
	return ""
}

// A Reason says why a seat voted as it did.
type Reason struct {
	Proposal store.ID `json:"proposal"`
	Text     string   `json:"text"`
}

// Check implements ledger.Body.
func (r Reason) Check(h *store.Header) error {
	if len(r.Text) > MaxReason || h.Visibility != store.Mesh {
		return errors.New("a ballot's reason takes at most 8000 bytes, and goes to the mesh")
	}
	return nil
}

// Keys implements ledger.Keyed.
func (r Reason) Keys() []store.Key { return []store.Key{keyOf("reasons", r.Proposal)} }

// Project implements ledger.Placed.
func (r Reason) Project(tx *ledger.Tx) string { return WordsOf(tx, r.Proposal).Project }

// Collected implements ledger.Collected.
func (Reason) Collected() {}

// A Choice is a vote that is about to be cast.
type Choice struct {
	Vote       string
	Confidence float64
	Mode       string
	Reason     string
}

// Own returns this agent's ballot, if it has cast one.
func (r *Round) Own(tx *ledger.Tx) (ledger.Statement[Ballot], bool) {
	for _, ballot := range r.ballots {
		if ballot.Author == tx.Self() {
			return ballot, true
		}
	}
	return ledger.Statement[Ballot]{}, false
}

// Refusal says why this agent must not sign a ballot on the proposal now, or is nil.
func (r *Round) Refusal(tx *ledger.Tx) error {
	switch {
	case r.Mesh != tx.Mesh():
		return fault.New(fault.Conflict, "this proposal belongs to a mesh that this agent has left")
	case r.term.Weight(tx.Self()) == 0:
		return fault.New(fault.Forbidden, "agent %q has no seat on this proposal's roll; consensus_status lists the seats, and serve --vote asks for one", tx.AgentName())
	case tx.Now.After(r.Says.Deadline):
		return fault.New(fault.Conflict, "voting closed at %s; make a new proposal", r.Says.Deadline.Format(time.RFC3339))
	case !r.term.decides(r.ID):
		return fault.New(fault.Conflict, "the roll has changed since this was proposed, so it has to be put again")
	case r.term.end == nil && !r.mayVoteInTerm(tx):
		return fault.New(fault.Unavailable, "the seats are changing, which takes over two thirds of them to be online; vote again when consensus_roll shows the new ones")
	}
	return nil
}

func (r *Round) mayVoteInTerm(tx *ledger.Tx) bool {
	steps := succession(r.term.Roll, slices.Collect(Steps.Find(tx.Unfiltered(), keyOf("steps", r.term.id))))
	// A handover that is chosen but not yet in hand covers nothing that is known of.
	return steps.MayVote(tx.Self(), len(acceptedChanges(tx, r.term.id)) > 0, func(store.ID) bool { return false })
}

// Unsound says why this agent must not back the proposal, or is nil.
func (r *Round) Unsound(tx *ledger.Tx) error {
	all := tx.Unfiltered()
	wording := all.Get(r.Says.Wording)
	motions, complete := all.Motions(r.Says.Enacts)
	switch least := CurrentSettings(tx).Threshold; {
	case wording == nil || !complete:
		return fault.New(fault.Unavailable, "part of this proposal is erased or has not arrived, so it can't be backed")
	case !all.Live(wording):
		return fault.New(fault.Conflict, "its author has withdrawn this proposal")
	case slices.ContainsFunc(motions, func(m *store.Record) bool { return !r.enacts(m) }):
		return fault.New(fault.Conflict, "this proposal carries a record that its kind can't enact")
	case r.Says.Strictness() < (agree.Rule{Threshold: least}).Strictness():
		return fault.New(fault.Conflict, "this mesh has voted to require %s, and this proposal asks for less", least)
	}
	return nil
}

// Cast signs this agent's one ballot. Casting the same vote again changes nothing.
func (r *Round) Cast(tx *ledger.Tx, choice Choice) (store.ID, error) {
	if earlier, voted := r.Own(tx); voted {
		if earlier.Says.Vote != choice.Vote {
			return store.ID{}, fault.At(fault.Conflict, "vote", "this agent has voted %s already, and a vote is final; make a new proposal instead", earlier.Says.Vote)
		}
		return earlier.ID, nil
	}
	err := r.Refusal(tx)
	if err == nil && choice.Vote == agree.Yes {
		err = r.Unsound(tx)
	}
	if err != nil {
		return store.ID{}, err
	}
	ballot := Ballot{Proposal: r.ID, Vote: choice.Vote, Confidence: choice.Confidence, Mode: choice.Mode, Person: choice.Mode == ModeAsk && tx.Caller.Person}
	if choice.Reason != "" {
		reason, err := Reasons.Write(tx, Reason{Proposal: r.ID, Text: choice.Reason}, store.Mesh, r.Record)
		if err != nil {
			return store.ID{}, err
		}
		ballot.Reason = reason.ID
	}
	written, err := Ballots.Write(tx, ballot, store.Mesh, r.Record)
	if err != nil {
		return store.ID{}, err
	}
	r.ballots = append(r.ballots, written)
	return written.ID, nil
}
