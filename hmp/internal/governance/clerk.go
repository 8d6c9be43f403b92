package governance

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/consensus"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/trust"
	"github.com/meshbridge/meshbridge/store"
)

// pendingSpace holds the ids of the proposals that are undecided or in dispute.
const pendingSpace = "proposal pending"

// Peers tell a clerk whether its node is up to date.
type Peers interface {
	// Heard is closed once the node has taken in all that some other member had, since it started.
	Heard() <-chan struct{}
	// Online reports whether any member is connected.
	Online() bool
}

// A Clerk does all that a node does about votes unasked.
type Clerk struct {
	ledger  *ledger.Ledger
	voting  Voting
	rules   []compiledRule
	peers   Peers
	adviser Adviser
	logger  *slog.Logger
	// forAdviser is rung when a proposal may await the model.
	forAdviser chan struct{}

	// The store's single writer guards the rest.
	steward consensus.Steward
	alarms  map[store.ID]time.Time
	// basis is what the pending proposals were last all looked at under.
	basis basis
}

type basis struct {
	roll    store.ID
	society ledger.Society
	current bool
}

// NewClerk checks the settings.
func NewClerk(l *ledger.Ledger, voting Voting, peers Peers, adviser Adviser, logger *slog.Logger) (*Clerk, error) {
	voting.Mode, voting.Sees = cmp.Or(voting.Mode, consensus.ModeAsk), cmp.Or(voting.Sees, store.Mesh)
	if voting.Mode == consensus.ModeCore && adviser.Sees() > store.Mesh {
		return nil, errors.New("voting by core needs a Core that may see the mesh's proposals; set core.url and core.model, with core.see no wider than mesh")
	}
	rules, err := voting.compile()
	return &Clerk{
		ledger: l, voting: voting, rules: rules, peers: peers, adviser: adviser, logger: logger,
		forAdviser: make(chan struct{}, 1), alarms: map[store.ID]time.Time{},
	}, err
}

// Run works until ctx ends.
func (c *Clerk) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { c.ledger.Follow(ctx, consensus.Watcher, c.follow) })
	running.Go(func() { c.ledger.Follow(ctx, ledger.DisputeWatcher, noteDisputes) })
	running.Go(func() { c.seekSeats(ctx) })
	if c.voting.Mode == consensus.ModeCore {
		running.Go(func() { c.consult(ctx) })
	}
	select {
	case <-ctx.Done():
	case <-c.peers.Heard():
		c.liftRestored(ctx)
		c.ledger.Rouse(consensus.Watcher)
	}
}

// CatchUp implements consensus.Clerk.
func (c *Clerk) CatchUp(ctx context.Context) error {
	const patience = 10 * time.Second
	if !c.peers.Online() {
		return c.refuseIfRestored(ctx)
	}
	select {
	case <-c.peers.Heard():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(patience):
		return fault.New(fault.Unavailable, "this node is still catching up with its peers, and votes only once it knows how it voted before; try again shortly")
	}
}

// current reports whether the node may sign unasked. It might have been restored
// from a copy, so unless it decides alone it first hears from a peer.
func (c *Clerk) current(tx *ledger.Tx, roll consensus.Roll) bool {
	select {
	case <-c.peers.Heard():
		return true
	default:
		return roll.Weight(tx.Self()) >= roll.Needed() && !c.peers.Online() && !mayHaveForgotten(tx)
	}
}

// Attend implements consensus.Clerk.
func (c *Clerk) Attend(tx *ledger.Tx, proposal store.ID) error {
	defer func(before basis) { c.basis = before }(c.basis) // the caller's batch may yet fail
	_, err := c.work(tx, []store.ID{proposal})
	return err
}

func (c *Clerk) follow(tx *ledger.Tx, fresh []*store.Record) (time.Time, error) {
	var concerned []store.ID
	for _, r := range fresh {
		concerned = append(concerned, consensus.Concerned(tx, r)...)
	}
	again, err := c.work(tx, concerned)
	if err != nil {
		c.basis = basis{}
	}
	return again, err
}

func (c *Clerk) work(tx *ledger.Tx, ids []store.ID) (again time.Time, err error) {
	for id, at := range c.alarms {
		if !at.After(tx.Now) {
			ids = append(ids, id)
		}
	}
	for first := true; ; first, ids = false, nil {
		roll, err := consensus.CurrentRoll(tx)
		if err != nil {
			return again, err
		}
		if now := (basis{roll.ID(), tx.Society(), c.current(tx, roll)}); now != c.basis {
			c.basis, ids = now, append(ids, pending(tx)...)
		} else if !first {
			break
		}
		if err := c.attendAll(tx, ids); err != nil {
			return again, err
		}
		if c.basis.current {
			if again, err = c.steward.Advance(tx); err != nil {
				return again, err
			}
		}
	}
	times := slices.DeleteFunc(append(slices.Collect(maps.Values(c.alarms)), again), time.Time.IsZero)
	if len(times) == 0 {
		return time.Time{}, nil
	}
	return slices.MinFunc(times, time.Time.Compare), nil
}

func pending(tx *ledger.Tx) (ids []store.ID) {
	for id := range tx.State().Locals(pendingSpace) {
		ids = append(ids, store.ID(id))
	}
	return ids
}

func (c *Clerk) attendAll(tx *ledger.Tx, ids []store.ID) error {
	done := map[store.ID]bool{}
	for _, id := range ids {
		if done[id] {
			continue
		}
		done[id] = true
		delete(c.alarms, id)
		waits, err := c.attend(tx, id)
		if err != nil {
			return err
		}
		if name := id.String(); !waits {
			tx.State().DeleteLocal(pendingSpace, name)
		} else {
			tx.State().SetLocal(pendingSpace, name, id[:])
		}
	}
	return nil
}

// attend does what one proposal calls for, and reports whether it will call for more.
func (c *Clerk) attend(tx *ledger.Tx, id store.ID) (waits bool, err error) {
	r, err := consensus.Load(tx, id)
	if err != nil {
		return fault.From(err).Kind != fault.NotFound, nil // its roll, or the proposal itself, is on its way
	}
	if err := c.vote(tx, r); err != nil {
		return false, err
	}
	status := r.Status(tx.Now)
	if err := cmp.Or(logOutcome(tx, r, status), r.Renew(tx)); err != nil {
		return false, err
	}
	switch status {
	case consensus.Open, consensus.Provisional:
		c.wake(id, r.Says.Deadline.Add(time.Millisecond))
		if at, ok := r.ProvisionalAt(); ok && status == consensus.Open {
			c.wake(id, at)
		}
		return r.Mesh == tx.Mesh(), nil
	case consensus.Accepted:
		motions, _ := tx.Motions(r.Says.Enacts)
		tx.Enforce(motions)
	}
	return len(r.Conflicts(tx)) > 0, rerun(tx, r)
}

func (c *Clerk) wake(id store.ID, at time.Time) {
	if set, ok := c.alarms[id]; !ok || at.Before(set) {
		c.alarms[id] = at
	}
}

// rerun opens the further round of a dispute between accepted proposals, if it is this agent's turn.
func rerun(tx *ledger.Tx, r *consensus.Round) error {
	next, due := r.NextToRerun(tx)
	if !due || next.Author != tx.Self() || next.Mesh != tx.Mesh() {
		return nil
	}
	_, err := consensus.Rerun(tx.Acting(next.Caller), next.Statement, consensus.Draft{})
	return err
}

// mayJudge reports whether the node may answer a round unasked, in any mode. A
// sensitive one needs a proposer that passes HMP's gates.
func mayJudge(tx *ledger.Tx, r *consensus.Round) bool {
	gate := 0.0
	if r.Says.Kind == consensus.KindPolicy {
		gate = trust.EthicalProposalGate
	} else if consensus.Sensitive(r.Says.Kind) {
		gate = trust.SensitiveVoteGate
	}
	society := trust.Of(tx)
	return society.Member(r.Author) && society.Restriction(r.Author, tx.Now) == trust.Clear && tx.Trust(r.Author) >= gate
}

func (c *Clerk) vote(tx *ledger.Tx, r *consensus.Round) error {
	asksOnly := c.voting.Mode == consensus.ModeAsk && r.Says.Kind != consensus.KindSeats
	if _, voted := r.Own(tx); voted || asksOnly || !c.basis.current || r.Refusal(tx) != nil {
		return nil //nolint:nilerr // a refusal only means that there is nothing to sign
	}
	if err := r.Unsound(tx); err != nil {
		if fault.From(err).Kind == fault.Unavailable && r.Status(tx.Now) == consensus.Open {
			c.wake(r.ID, tx.Now.Add(min(max(tx.Now.Sub(r.Time), 100*time.Millisecond), time.Minute)))
		}
		return nil
	}
	choice, answered := c.choose(tx, r)
	if !answered {
		return nil
	}
	_, err := r.Cast(tx, choice)
	return err
}

func (c *Clerk) choose(tx *ledger.Tx, r *consensus.Round) (consensus.Choice, bool) {
	switch {
	case r.Says.Kind == consensus.KindSeats:
		return c.approveSeat(tx, r)
	case !mayJudge(tx, r):
	case c.voting.Mode == consensus.ModeRules:
		return c.byRules(ask(tx, r, c.voting.Sees))
	default:
		select {
		case c.forAdviser <- struct{}{}:
		default:
		}
	}
	return consensus.Choice{}, false
}
