package backup

import (
	"context"

	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/store"
)

// Repair gives an agent that is not running a new store, made of all that is
// sound in its old one. Sync then brings back what was lost, if a peer has it.
func Repair(ctx context.Context, a Agent) (salvage store.Salvage, err error) {
	if err := a.Settle(); err != nil {
		return salvage, err
	}
	old := a.FS.PathJoin(a.Dir, "store")
	if !a.holdsAgent(a.Dir) || !a.exists(old) {
		return salvage, fault.New(fault.NotFound, "agent %q has no store in %s", a.Name, a.Home)
	}
	if err := store.CheckFormat(a.FS, old); err != nil {
		return salvage, err
	}
	err = a.withDraft(func(draft string) error {
		lock, err := store.Lock(a.FS, old)
		if err != nil {
			return err
		}
		salvage, err = a.salvage(ctx, old, draft)
		if lock.Close(); err != nil {
			return err
		}
		return a.commit(draft)
	})
	return salvage, err
}

func (a Agent) salvage(ctx context.Context, old, draft string) (store.Salvage, error) {
	salvage, err := store.Rescue(ctx, old, a.FS.PathJoin(draft, "store"), a.Store)
	if err != nil {
		return salvage, err
	}
	if err := a.eachKeyFile(func(p part) error { return a.writeIn(draft, "keys", string(p.name), p.content) }); err != nil {
		return salvage, err
	}
	harmed := salvage.Lost > 0 || len(salvage.Unreadable) > 0
	if (harmed || a.exists(old, store.DamagedDir)) && !salvage.Erasing {
		if err := a.writeIn(draft, ".", keepMark, nil); err != nil {
			return salvage, err
		}
	}
	return salvage, a.amend(ctx, draft, func(tx *ledger.Tx) error {
		if harmed {
			tx.SetRestored(true) // its own ballots may be among the lost
		}
		if harmed && a.exists(a.Home, charterFile) {
			tx.SetMesh(store.ID{}) // so that it enters its mesh afresh, in case the first roll is lost
		}
		return nil
	})
}
