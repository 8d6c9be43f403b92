package backup

import (
	"context"
	"github.com/meshbridge/meshbridge/hmp/internal/access"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/store"
)

type verifyResult struct {
	Sound bool `json:"sound"`
	store.Report
	Posts int `json:"posts,omitempty" jsonschema_description:"On the agent's blackboard."`
}

// note adds a fault of the blackboard, of which a few are named.
func (r *verifyResult) note(problem string) {
	const mostNamed = 20
	if r.Faults++; len(r.Problems) < mostNamed {
		r.Problems = append(r.Problems, problem)
	}
}

type resumeResult struct {
	WasWaiting bool `json:"was_waiting"`
}

// Operations returns those of upkeep. A backup is not among them: it holds the
// agent's keys, which leave by no door.
func Operations(a Agent, l *ledger.Ledger) []op.Operation {
	return []op.Operation{
		op.Direct(op.Spec{
			Name: "store_verify", Title: "Check the store", Toolset: op.Admin, Role: access.Admin, ReadOnly: true, Idempotent: true,
			Description: "Check every record's signature, every index entry, the text index and the blackboard, and name what is wrong.",
		}, func(call *op.Call, _ struct{}) (verifyResult, error) {
			if !call.Caller.Reads(store.Private) {
				return verifyResult{}, fault.New(fault.Forbidden, "store_verify counts and names private records, so it needs a caller that sees them")
			}
			return verify(call.Context, a, l)
		}),
		op.Write(op.Spec{
			Name: "consensus_resume", Title: "Let a restored agent vote", Toolset: op.Admin, Role: access.Admin, Idempotent: true, NeedsPerson: true,
			Description: "Let a restored or repaired agent vote before it has heard from a peer. If it has forgotten a vote and casts the opposite, its seat counts as faulty.",
		}, func(tx *ledger.Tx, _ struct{}) (resumeResult, error) {
			defer tx.SetRestored(false)
			return resumeResult{WasWaiting: tx.Restored()}, nil
		}),
	}
}

func verify(ctx context.Context, a Agent, l *ledger.Ledger) (result verifyResult, err error) {
	if result.Report, err = l.Verify(ctx); err != nil {
		return result, err
	}
	if board, absent := a.board(); absent != nil {
		result.note(absent.Error())
	} else if board != nil {
		result.Posts, err = board.Verify(ctx, result.note)
	}
	result.Sound = result.Faults == 0
	return result, err
}
