package governance

import (
	"context"
	"slices"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/consensus"
	"github.com/meshbridge/meshbridge/hmp/internal/consensus/agree"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/trust"
	"github.com/meshbridge/meshbridge/internal/sleep"
)

// promisedSpace holds the DIDs of those whom this agent invited to a seat.
const promisedSpace = "seat promised "

// PromiseSeat has this agent propose, and back, a seat for another.
func PromiseSeat(tx *ledger.Tx, did string) {
	tx.State().SetLocal(promisedSpace+tx.Mesh().String(), did, []byte(did))
}

func promised(tx *ledger.Tx) (dids []string) {
	for did := range tx.State().Locals(promisedSpace + tx.Mesh().String()) {
		dids = append(dids, string(did))
	}
	return dids
}

// everSeated keeps an agent that was voted off from coming back unasked.
func everSeated(rolls []consensus.Roll, did string) bool {
	return slices.ContainsFunc(rolls, func(roll consensus.Roll) bool { return roll.Weight(did) > 0 })
}

// seekSeats asks for this agent's seat, and those that it promised, of each roll until they are given.
// It also has pending proposals judged again when members or ratings change, which may come after them.
func (c *Clerk) seekSeats(ctx context.Context) {
	const rest = 50 * time.Millisecond // a busy store would otherwise wake it for every write
	var society ledger.Society
	for ctx.Err() == nil {
		next, wanted := c.ledger.Changes().Next, false
		err := c.ledger.View(ctx, ledger.System, func(tx *ledger.Tx) error {
			if tx.Society() != society && len(pending(tx)) > 0 {
				c.ledger.Rouse(consensus.Watcher)
			}
			society, wanted = tx.Society(), len(c.seatsToAskFor(tx)) > 0
			return nil
		})
		if err == nil && wanted {
			err = c.ledger.Update(ctx, ledger.System, c.askForSeats)
		}
		if err != nil && ctx.Err() == nil {
			c.logger.Error("ask for a seat", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-next:
			sleep.For(ctx, rest)
		}
	}
}

func (c *Clerk) seatsToAskFor(tx *ledger.Tx) map[string]int {
	candidates := promised(tx)
	if c.voting.Seat {
		candidates = append(candidates, tx.Self())
	}
	if len(candidates) == 0 {
		return nil
	}
	rolls, err := consensus.History(tx)
	if tx.Fail(err); err != nil {
		return nil
	}
	roll, society, weights := rolls[len(rolls)-1], trust.Of(tx), map[string]int{}
	for _, did := range candidates {
		if weight := suggestWeight(society, roll, did); weight > 0 && society.Member(did) && !everSeated(rolls, did) {
			weights[did] = weight
		}
	}
	if len(weights) == 0 {
		return nil
	}
	for _, change := range consensus.Rulings(tx, consensus.KindSeats, roll.ID().String()) {
		if change.Status == consensus.Accepted {
			return nil // the next roll is the one to ask
		}
		for _, seat := range change.Says.Seats {
			if change.Author == tx.Self() && change.Status != consensus.Lapsed {
				delete(weights, seat.DID)
			}
		}
	}
	return weights
}

func (c *Clerk) askForSeats(tx *ledger.Tx) error {
	roll, err := consensus.CurrentRoll(tx)
	if err != nil {
		return err
	}
	for did, weight := range c.seatsToAskFor(tx) {
		profile, _ := trust.Of(tx).Profile(did)
		_, err := consensus.Propose(tx, consensus.Draft{
			Kind: consensus.KindSeats, Wording: consensus.Wording{Title: "A seat for " + profile.Says.Name + " (" + did + ")"},
			Seats: reseated(roll, map[string]int{did: weight}),
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// approveSeat backs, unasked, a change that only gives one first seat to an
// agent that this one rates directly and that asked, or was promised it here.
func (c *Clerk) approveSeat(tx *ledger.Tx, r *consensus.Round) (consensus.Choice, bool) {
	rolls, err := consensus.History(tx)
	seats, before := r.Says.Seats, r.Roll().Seats
	if err != nil || len(seats) != len(before)+1 || !slices.Equal(seats[:len(before)], before) {
		return consensus.Choice{}, false
	}
	society, added := trust.Of(tx), seats[len(before)]
	rating, _ := society.Rating(tx.Self(), added.DID)
	least := trust.CloseGate
	if c.voting.Mode != consensus.ModeAsk {
		least = trust.SensitiveVoteGate
	}
	invited := slices.Contains(promised(tx), added.DID)
	modest := added.Weight <= suggestWeight(society, r.Roll(), added.DID) && !everSeated(rolls, added.DID)
	choice := consensus.Choice{Vote: agree.Yes, Confidence: 1, Mode: consensus.ModeRules, Reason: "It is a first seat, at no more than the suggested weight, for an agent that I rate directly."}
	return choice, modest && society.Member(added.DID) && rating > 0 && (invited || (r.Author == added.DID && min(rating, tx.Trust(added.DID)) >= least))
}
