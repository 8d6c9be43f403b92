package consensus

import (
	"iter"

	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/store"
)

// DoubleVoters returns the agents that have voted in more than one way on a proposal.
func DoubleVoters(tx *ledger.Tx, proposal store.ID) map[string]bool {
	first, double := map[string]*store.Record{}, map[string]bool{}
	for r := range tx.Find(keyOf("ballots", proposal)) {
		if first[r.Author] == nil {
			first[r.Author] = r
			continue
		}
		one, ok := Ballots.Read(first[r.Author])
		if other, both := Ballots.Read(r); ok && both && other.Says.Vote != one.Says.Vote {
			double[r.Author] = true
		}
	}
	return double
}

// An Outcome is where a proposal stands for one agent.
type Outcome struct {
	ledger.Statement[Proposal]
	Title              string
	Accepted, Rejected bool
	Seated             bool
	// Vote is the agent's, or empty.
	Vote string
}

// Outcomes yields every visible proposal's outcome, oldest first, with one agent's part in it.
func Outcomes(tx *ledger.Tx, did string) iter.Seq[Outcome] {
	return func(yield func(Outcome) bool) {
		for proposal := range tx.Find(Proposals.All()) {
			r, err := Load(tx, proposal.ID)
			if err != nil || r.Stranded() {
				continue
			}
			result := r.Tally().Outcome()
			if !yield(Outcome{
				Statement: r.Statement, Title: r.Says.words(tx).Title, Accepted: result == Accepted, Rejected: result == Rejected,
				Seated: r.term.Weight(did) > 0, Vote: r.voteOf(did),
			}) {
				return
			}
		}
	}
}

func (r *Round) voteOf(did string) string {
	for _, ballot := range r.ballots {
		if ballot.Author == did {
			return ballot.Says.Vote
		}
	}
	return ""
}
