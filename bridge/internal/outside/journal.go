package outside

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"time"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

// The states of an automation or a sink.
const (
	Waiting      = "waiting"
	OK           = "ok"
	Failing      = "failing"
	Disconnected = "disconnected"
)

// Progress is what an automation or a sink keeps over a restart.
type Progress struct {
	Failed      bool                      `json:"failed,omitempty"`
	LastRun     time.Time                 `json:"last_run,omitzero"`
	LastSuccess time.Time                 `json:"last_success,omitzero"`
	LastChange  time.Time                 `json:"last_change,omitzero"`
	LastError   *wiring.AutomationFailure `json:"last_error,omitempty"`
	Dropped     int                       `json:"dropped,omitempty"`
	// Cursor is its place in the stream that it reads.
	Cursor string `json:"cursor,omitempty"`
}

// A Journal keeps one automation's or sink's Progress in the node's store. An
// error's detail may quote a record, so it is kept where an erasure removes it.
// It is safe for concurrent use.
type Journal struct {
	name         string
	node         wiring.Node
	shelf, cache wiring.Shelf
	logger       *slog.Logger

	mu       sync.Mutex // guards progress, and keeps the writes in order
	progress Progress
}

// OpenJournal reads what was kept. kind is "automation" or "sink".
func OpenJournal(ctx context.Context, node *hmp.Node, kind, name string, logger *slog.Logger) (*Journal, error) {
	inside := wiring.Inside(node)
	j := &Journal{name: name, node: inside, shelf: inside.Shelf(kind), cache: inside.Cache(kind), logger: logger.With(kind, name)}
	stored, err := j.shelf.Get(ctx, name)
	if err == nil && stored != nil {
		err = json.Unmarshal(stored, &j.progress)
	}
	return j, err
}

// Progress returns the progress so far, without the last error's detail.
func (j *Journal) Progress() Progress {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.progress
}

// Quoting returns the context for work whose failure may quote the store. Update
// under it keeps no detail if anything has been erased meanwhile.
func (j *Journal) Quoting(ctx context.Context) context.Context {
	// If the store can't be read, the context is that of a store with no erasures, which errs on the safe side.
	quoting, _ := j.node.Quoting(ctx)
	return quoting
}

// Update changes the progress and stores it, even while the daemon is leaving.
// A failure to store it is logged: at worst, some work is done again.
func (j *Journal) Update(ctx context.Context, change func(*Progress)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	ctx, before := context.WithoutCancel(ctx), j.progress
	change(&j.progress)
	if failure := j.progress.LastError; failure != before.LastError {
		if before.LastError == nil || before.LastError.Problem != failure.Problem || before.LastSuccess.After(before.LastError.Time) {
			j.logger.Warn("failed", "problem", failure.Problem)
		}
		j.check(j.cache.Put(ctx, j.name, []byte(failure.Detail)))
		j.progress.LastError = &wiring.AutomationFailure{Time: failure.Time, Problem: failure.Problem}
	}
	encoded, _ := json.Marshal(j.progress) // it holds nothing that can't be
	j.check(j.shelf.Put(ctx, j.name, encoded))
}

func (j *Journal) check(err error) {
	if err != nil {
		j.logger.Error("store its progress", "error", err)
	}
}

// Ran notes a run that has just ended. failure is nil for one that succeeded.
func (p *Progress) Ran(failure *wiring.AutomationFailure) {
	p.LastRun, p.Failed = time.Now().UTC().Truncate(time.Millisecond), failure != nil
	if p.Failed {
		p.LastError = failure
	} else {
		p.LastSuccess = p.LastRun
	}
}

// Describe fills in the part of a status that changes.
func (j *Journal) Describe(ctx context.Context, status wiring.AutomationStatus) (wiring.AutomationStatus, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	p := j.progress
	status.LastRun, status.LastSuccess, status.LastChange, status.Dropped = p.LastRun, p.LastSuccess, p.LastChange, p.Dropped
	switch {
	case p.Failed:
		status.State = Failing
	case p.LastRun.IsZero():
		status.State = Waiting
	default:
		status.State = OK
	}
	if p.LastError == nil {
		return status, nil
	}
	detail, err := j.cache.Get(ctx, j.name)
	status.LastError = &wiring.AutomationFailure{Time: p.LastError.Time, Problem: p.LastError.Problem, Detail: string(detail)}
	return status, err
}
