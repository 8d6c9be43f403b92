package ledger

import (
	"context"
	"encoding/binary"
	"iter"
	"time"

	"github.com/meshbridge/meshbridge/store"
)

// Watched bodies name the follower that has work to do when one arrives.
type Watched interface{ Watcher() string }

const (
	followSpace = "followed"
	followBatch = 256
	followRetry = time.Second
)

// watchKey lists a follower's records in order of arrival.
func watchKey(watcher string) store.Key { return store.Key{Space: "watch", Name: watcher} }

// Unhandled yields the records that a follower has not yet marked as handled.
func (tx *Tx) Unhandled(watcher string) iter.Seq[*store.Record] {
	return tx.Between(watchKey(watcher), store.Place{Seq: tx.handled(watcher)}, store.LastPlace)
}

func (tx *Tx) handled(watcher string) uint64 {
	seq, _ := binary.Uvarint(tx.records.Local(followSpace, watcher))
	return seq
}

// Follow runs work, as the node, whenever records arrive whose Watcher is this
// one, at the start, and at the time that work last asked for (zero for none).
// Its place commits with what work writes, so each record is handed over once,
// across restarts too. Other writes do not wake it. It returns when ctx ends.
func (l *Ledger) Follow(ctx context.Context, watcher string, work func(tx *Tx, fresh []*store.Record) (again time.Time, err error)) {
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	bell := l.bell(watcher)
	for due := false; ctx.Err() == nil; {
		stirred := l.stirring.next()
		if due || l.hasUnhandled(ctx, watcher) {
			again, err := l.handOver(ctx, watcher, work)
			due = false
			if alarm.Stop(); err != nil && ctx.Err() == nil {
				l.options.Logger.Error("background work failed", "follower", watcher, "error", err)
				again, stirred = l.Now().Add(followRetry), nil
			}
			if !again.IsZero() {
				alarm.Reset(again.Sub(l.Now()))
			}
			if err == nil {
				continue
			}
		}
		select {
		case <-ctx.Done():
		case <-stirred:
		case <-alarm.C:
			due = true
		case <-bell:
			due = true
		}
	}
}

// Rouse has a follower's work run soon, for news that is no record.
func (l *Ledger) Rouse(watcher string) {
	select {
	case l.bell(watcher) <- struct{}{}:
	default:
	}
}

func (l *Ledger) bell(watcher string) chan struct{} {
	bell, _ := l.alarms.LoadOrStore(watcher, make(chan struct{}, 1))
	return bell.(chan struct{})
}

func (l *Ledger) hasUnhandled(ctx context.Context, watcher string) (found bool) {
	err := l.View(ctx, System, func(tx *Tx) error {
		for range tx.Unhandled(watcher) {
			found = true
			break
		}
		return nil
	})
	return found || err != nil
}

func (l *Ledger) handOver(ctx context.Context, watcher string, work func(*Tx, []*store.Record) (time.Time, error)) (again time.Time, err error) {
	err = l.Update(ctx, System, func(tx *Tx) error {
		var fresh []*store.Record
		for r := range tx.Unhandled(watcher) {
			if fresh = append(fresh, r); len(fresh) == followBatch {
				break
			}
		}
		if len(fresh) > 0 {
			tx.records.SetLocal(followSpace, watcher, binary.AppendUvarint(nil, fresh[len(fresh)-1].Seq))
		}
		again, err = work(tx, fresh)
		return err
	})
	return again, err
}
