package a2a

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

// The limits are for each caller, so that none can crowd another out.
const (
	mostOpenTasks     = 256
	mostFinishedTasks = 2000
	mostTaskBytes     = 32 << 20

	// A sweep comes with time, or when this much has been stored.
	sweepInterval = time.Minute
	sweepBytes    = 1 << 20
	recordBytes   = 4 << 10
)

var (
	errNoTask  = fmt.Errorf("%w: a task belongs to the token that made it, and expires after a2a.keep_tasks", a2a.ErrTaskNotFound)
	errTooMany = a2a.NewError(a2a.ErrServerError, fmt.Sprintf("this caller has %d unfinished tasks; wait for one, or cancel it", mostOpenTasks))
)

// A holding is one caller's tasks. A caller includes its role and level, since a
// revoked token's name can go to a weaker one.
type holding struct {
	byID     map[a2a.TaskID]*task
	byResend map[string]*task
	open     int
}

// A taskStore keeps records on the node's shelf and in memory, and words in its cache alone.
type taskStore struct {
	shelf, cache wiring.Shelf
	lifetime     time.Duration
	unswept      atomic.Int64
	sweepNow     chan struct{}

	mu       sync.Mutex // guards the rest
	holdings map[hmp.Caller]*holding
	replaced []*task
}

func openTasks(ctx context.Context, node wiring.Node, lifetime time.Duration) (*taskStore, error) {
	s := &taskStore{
		shelf: node.Shelf("a2a tasks"), cache: node.Cache("a2a words"), lifetime: lifetime,
		sweepNow: make(chan struct{}, 1), holdings: map[hmp.Caller]*holding{},
	}
	stored, err := s.shelf.All(ctx)
	records := make([]*record, len(stored))
	for i, encoded := range stored {
		err = errors.Join(err, json.Unmarshal(encoded, &records[i]))
	}
	if err != nil {
		return nil, fmt.Errorf("read the A2A tasks: %w", err)
	}
	slices.SortFunc(records, func(a, b *record) int { return newestFirst(b, a) })
	for _, r := range records {
		t := &task{store: s, idle: r.State.Terminal()}
		t.current.Store(r)
		s.insert(t)
	}
	return s, nil
}

func newestFirst(a, b *record) int {
	return cmp.Or(b.Updated.Compare(a.Updated), strings.Compare(b.Name, a.Name))
}

// insert needs the lock.
func (s *taskStore) insert(t *task) {
	r := t.now()
	h := s.holdings[r.Caller]
	if h == nil {
		h = &holding{byID: map[a2a.TaskID]*task{}, byResend: map[string]*task{}}
		s.holdings[r.Caller] = h
	}
	if old := h.byID[r.ID]; old != nil {
		h.remove(old)
		s.replaced = append(s.replaced, old)
	}
	h.byID[r.ID] = t
	if r.Resend != "" {
		h.byResend[r.Resend] = t
	}
	if !r.State.Terminal() {
		h.open++
	}
}

func (h *holding) remove(t *task) {
	r := t.now()
	delete(h.byID, r.ID)
	if h.byResend[r.Resend] == t {
		delete(h.byResend, r.Resend)
	}
}

// admit adds a new task, or returns the one that stands in its way: the same
// write's, unless that failed, or an unfinished one with the same id.
func (s *taskStore) admit(t *task) (*task, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := t.now()
	if h := s.holdings[r.Caller]; h != nil {
		if first := h.byResend[r.Resend]; first != nil && first.now().State != a2a.TaskStateFailed {
			return first, nil
		}
		if namesake := h.byID[r.ID]; namesake != nil && !namesake.now().State.Terminal() {
			return namesake, nil
		}
		if h.open >= mostOpenTasks {
			return nil, errTooMany
		}
	}
	s.insert(t)
	return t, nil
}

// release gives back an open task's place.
func (s *taskStore) release(t *task) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.holdings[t.now().Caller].open--
}

func (s *taskStore) find(caller hmp.Caller, id a2a.TaskID) *task {
	s.mu.Lock()
	defer s.mu.Unlock()
	if h := s.holdings[caller]; h != nil && h.byID[id] != nil && !s.expired(h.byID[id].now()) {
		return h.byID[id]
	}
	return nil
}

func (s *taskStore) expired(r *record) bool {
	return r.State.Terminal() && time.Since(r.Updated) >= s.lifetime
}

// A listed task is pinned to the record by which it was sorted.
type listed struct {
	*record
	task *task
}

// list returns the holding's tasks, with the last to change first. It needs the lock.
func (h *holding) list() []listed {
	tasks := make([]listed, 0, len(h.byID))
	for _, t := range h.byID {
		tasks = append(tasks, listed{t.now(), t})
	}
	slices.SortFunc(tasks, func(a, b listed) int { return newestFirst(a.record, b.record) })
	return tasks
}

func (s *taskStore) of(caller hmp.Caller) []listed {
	s.mu.Lock()
	defer s.mu.Unlock()
	if h := s.holdings[caller]; h != nil {
		return slices.DeleteFunc(h.list(), func(l listed) bool { return s.expired(l.record) })
	}
	return nil
}

func (s *taskStore) all() (tasks []*task) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, h := range s.holdings {
		tasks = slices.AppendSeq(tasks, maps.Values(h.byID))
	}
	return tasks
}

// save writes the words first, so that a crash never leaves a finished task without its reply.
func (s *taskStore) save(ctx context.Context, r *record, w words) error {
	said, err := json.Marshal(w)
	if err != nil {
		return err
	}
	r.Bytes = len(said)
	kept, err := json.Marshal(r)
	if err == nil {
		err = s.cache.Put(ctx, r.Name, said)
	}
	if err != nil {
		return err
	}
	if s.unswept.Add(int64(r.Bytes+recordBytes)) > sweepBytes {
		select {
		case s.sweepNow <- struct{}{}:
		default:
		}
	}
	return s.shelf.Put(ctx, r.Name, kept)
}

func (s *taskStore) sweepUntil(ctx context.Context, logger *slog.Logger) {
	for ctx.Err() == nil {
		if err := s.sweep(ctx); err != nil && ctx.Err() == nil {
			logger.Warn("old A2A tasks were not deleted", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-s.sweepNow:
		case <-time.After(sweepInterval):
		}
	}
}

// sweep deletes the finished tasks that are past a limit.
func (s *taskStore) sweep(ctx context.Context) error {
	s.unswept.Store(0)
	var names []string
	for _, t := range s.takeSurplus() {
		t.mu.Lock()
		t.dropped = true
		t.mu.Unlock()
		names = append(names, t.now().Name)
	}
	if len(names) == 0 {
		return nil
	}
	if err := s.cache.Delete(ctx, names...); err != nil {
		return err
	}
	return s.shelf.Delete(ctx, names...)
}

func (s *taskStore) takeSurplus() (surplus []*task) {
	s.mu.Lock()
	defer s.mu.Unlock()
	surplus, s.replaced = s.replaced, nil
	for owner, h := range s.holdings {
		finished, bytes := 0, 0
		for _, l := range h.list() {
			if !l.State.Terminal() {
				continue
			}
			if s.expired(l.record) || finished >= mostFinishedTasks || bytes >= mostTaskBytes {
				h.remove(l.task)
				surplus = append(surplus, l.task)
			}
			finished, bytes = finished+1, bytes+l.Bytes
		}
		if len(h.byID) == 0 && h.open == 0 {
			delete(s.holdings, owner)
		}
	}
	return surplus
}
