package governance

import (
	"context"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/consensus"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/internal/sleep"
	"github.com/meshbridge/meshbridge/store"
)

// consult has the model vote. While it is down, proposals wait in the inbox and it is tried again.
func (c *Clerk) consult(ctx context.Context) {
	const soonest, latest = time.Second, 5 * time.Minute
	for wait := soonest; ; wait = soonest {
		select {
		case <-ctx.Done():
			return
		case <-c.forAdviser:
		}
		for ; ctx.Err() == nil; wait = min(2*wait, latest) {
			err := c.consultOnce(ctx)
			if err == nil {
				break
			}
			c.logger.Warn("the Core did not vote", "kind", fault.From(err).Kind)
			sleep.For(ctx, wait)
		}
	}
}

func (c *Clerk) consultOnce(ctx context.Context) (failure error) {
	questions := map[store.ID]Question{}
	// An empty batch waits for the one that rang to commit.
	err := c.ledger.Update(ctx, ledger.System, func(tx *ledger.Tx) error {
		for r := range unanswered(tx) {
			// Its reason is published, so it is shown no more than the mesh has. What needs a person is not its to decide.
			if !consensus.Sensitive(r.Says.Kind) && mayJudge(tx, r) && r.Unsound(tx) == nil {
				questions[r.ID] = ask(tx, r, store.Mesh)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for id, question := range questions {
		choice, answered, err := c.Judge(ctx, question)
		if answered {
			err = c.ledger.Update(ctx, ledger.System, func(tx *ledger.Tx) error { return castUnlessAnswered(tx, id, choice) })
		}
		if err != nil {
			failure = err
		}
	}
	return failure
}

func castUnlessAnswered(tx *ledger.Tx, id store.ID, choice consensus.Choice) error {
	r, err := consensus.Load(tx, id)
	if err != nil {
		return err
	}
	if _, voted := r.Own(tx); !voted {
		_, err = r.Cast(tx, choice)
	}
	return err
}
