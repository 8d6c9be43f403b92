package trust

import (
	"slices"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/consensus"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/store"
)

// What a peer can be seen to do.
const (
	SentInvalid = "sent_invalid_records"
	OverRate    = "over_rate_limit"
	OverQuota   = "over_storage_quota"
	ClockAhead  = "clock_ahead"
	DoubleVote  = "double_vote"
	Voted       = "voted"

	TaskCompleted = "completed_task"
	TaskFailed    = "failed_task"
	TaskStalled   = "stalled_task"
)

var changes = map[string]float64{
	SentInvalid: -0.2, OverRate: -0.05, OverQuota: -0.05, ClockAhead: -0.01, DoubleVote: -0.5, Voted: 0.01,
	// A bad day at work costs little, so that it takes weeks of them to be quarantined.
	TaskCompleted: 0.02, TaskFailed: -0.01, TaskStalled: -0.02,
}

const (
	// quarantineBelow is the conduct at which a peer is cut off for a while, unasked.
	quarantineBelow     = -0.45
	automaticQuarantine = time.Hour
)

// repeatAfter keeps one lasting fault from filling the store or sinking a score.
func repeatAfter(event string) time.Duration {
	if event == SentInvalid || event == DoubleVote {
		return time.Minute
	}
	return 24 * time.Hour
}

// Noticed reports whether an event is already on record as recently as matters.
func (s *Society) Noticed(did, event string, now time.Time) bool {
	return !s.Member(did) || did == s.self || slices.ContainsFunc(s.known(did).observed, func(o ledger.Statement[Observation]) bool {
		return o.Says.Event == event && now.Sub(o.Time).Abs() < repeatAfter(event)
	})
}

// Observe records a member's conduct, and quarantines it if that has become bad enough.
func Observe(tx *ledger.Tx, did, event string) error {
	if Of(tx).Noticed(did, event, tx.Now) {
		return nil
	}
	return observe(tx, did, event)
}

func observe(tx *ledger.Tx, did, event string) error {
	if _, err := Observations.Write(tx, Observation{Agent: did, Event: event, Change: changes[event]}, store.Private); err != nil {
		return err
	}
	if changes[event] >= 0 {
		return nil
	}
	if s := Of(tx); s.Conduct(did, tx.Now) > quarantineBelow || s.Restriction(did, tx.Now) != Clear {
		return nil
	}
	return restrict(tx, Restriction{Agent: did, State: Quarantined, Until: tx.Now.Add(automaticQuarantine), Reason: event})
}

func restrict(tx *ledger.Tx, restriction Restriction) error {
	earlier := Of(tx).known(restriction.Agent).restrictions
	_, err := Restrictions.Write(tx, restriction, store.Private, ledger.Heads(earlier, store.Private)...)
	return err
}

// Witness records what a batch of received records shows of their authors.
func Witness(tx *ledger.Tx, records []*store.Record) error {
	const clockSlack = 24 * time.Hour
	// Each observation makes the society anew, so they are all found before any is written.
	var seen []Observation
	society, doubleVoters := Of(tx), map[store.ID]map[string]bool{}
	note := func(r *store.Record, event string) {
		// Only a stored record is known to be its author's.
		if o := (Observation{Agent: r.Author, Event: event}); !society.Noticed(r.Author, event, tx.Now) && !slices.Contains(seen, o) && tx.Get(r.ID) != nil {
			seen = append(seen, o)
		}
	}
	for _, r := range records {
		if r.Time.Sub(tx.Now) > clockSlack {
			note(r, ClockAhead)
		}
		ballot, ok := consensus.Ballots.Read(r)
		if !ok {
			continue
		}
		if doubleVoters[ballot.Says.Proposal] == nil {
			doubleVoters[ballot.Says.Proposal] = consensus.DoubleVoters(tx, ballot.Says.Proposal)
		}
		if doubleVoters[ballot.Says.Proposal][r.Author] {
			note(r, DoubleVote)
		} else {
			note(r, Voted)
		}
	}
	for _, o := range seen {
		if err := observe(tx, o.Agent, o.Event); err != nil {
			return err
		}
	}
	return nil
}
