package governance

import (
	"context"

	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
)

// mayHaveForgotten reports whether a peer could hold a ballot of this agent's that its store lacks.
func mayHaveForgotten(tx *ledger.Tx) bool { return tx.Restored() && len(tx.Society().Members()) > 0 }

// refuseIfRestored is for a vote while no peer is online.
func (c *Clerk) refuseIfRestored(ctx context.Context) error {
	select {
	case <-c.peers.Heard():
		return nil
	default:
	}
	return c.ledger.View(ctx, ledger.System, func(tx *ledger.Tx) error {
		if !mayHaveForgotten(tx) {
			return nil
		}
		return fault.New(fault.Unavailable, "this agent was restored or repaired, and votes only once it has synced with a member, since it may have voted already; "+
			"bring one online or, if none will come, run \"meshbridge call consensus_resume\"")
	})
}

// liftRestored ends the wait for good, once the node has heard from a peer.
func (c *Clerk) liftRestored(ctx context.Context) {
	var due bool
	err := c.ledger.View(ctx, ledger.System, func(tx *ledger.Tx) error {
		due = tx.Restored()
		return nil
	})
	if due {
		err = c.ledger.Update(ctx, ledger.System, func(tx *ledger.Tx) error { tx.SetRestored(false); return nil })
	}
	if err != nil && ctx.Err() == nil {
		c.logger.Warn("could not note that the restored agent has synced", "error", err)
	}
}
