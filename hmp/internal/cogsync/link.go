package cogsync

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/trust"
)

// The methods that two links call on each other.
const (
	MethodCheck   = "sync.check"
	MethodCompare = "sync.compare"
	MethodFetch   = "sync.fetch"
	MethodPush    = "sync.push"
)

const (
	// settleTime gathers a burst of changes into one check.
	settleTime = 25 * time.Millisecond
	// retryTime is how long an unchanged difference is left alone.
	retryTime = 30 * time.Second
)

// A Peer is the other end of a link.
type Peer struct {
	DID       string
	Selection Selection
	// Secret keys the digests. Only the two nodes know it.
	Secret [16]byte
	Call   func(ctx context.Context, method string, params, result any) error
	// Heard is told whenever this node is found to lack nothing that the peer had.
	Heard func()
}

// A Link syncs with one peer for as long as they are connected. Each side pulls
// what it lacks, so neither has to be believed about what the other needs.
type Link struct {
	engine *Engine
	peer   Peer
	name   name
	scope  *scope
	outbox outbox
	// These are rung when there is something to pull, to check, or to push.
	differs, unsure, posted chan struct{}

	// Only Run uses these.
	lastPull   pullBasis
	lastPullAt time.Time

	mu     sync.Mutex
	theirs Digest // as last heard
	state  State
}

// pullBasis is what a pull's outcome depends on: while it is the same, another would bring nothing.
type pullBasis struct {
	theirs  Digest
	society *trust.Society
}

// A State is how two nodes stand.
type State struct {
	// InSync means that their digests were equal when last compared.
	InSync bool
	// Shared counts this node's records that both may hold.
	Shared int
	// ToReceive and ToSend are from the last comparison, or at least the difference in counts.
	ToReceive, ToSend int
	// Problem is why the last records did not go through.
	Problem string
}

// NewLink starts from nothing, so an interrupted sync resumes by itself: what
// has been stored is simply no longer a difference.
func (e *Engine) NewLink(peer Peer) *Link {
	return &Link{
		engine: e, peer: peer, name: nameOf(peer.DID),
		differs: make(chan struct{}, 1), unsure: make(chan struct{}, 1), posted: make(chan struct{}, 1),
		scope: &scope{self: e.ledger.DID(), peer: peer.DID, wants: [2]Selection{e.options.Selection, peer.Selection}, digester: newDigester(peer.Secret)},
	}
}

func (l *Link) with(ctx context.Context, use func(*ledger.Tx) error) error {
	return l.engine.with(ctx, l.scope, use)
}

// doubt has the digests compared soon.
func (l *Link) doubt() { ring(l.unsure) }

// Run syncs until ctx ends or a call fails.
func (l *Link) Run(ctx context.Context, heartbeat time.Duration) error {
	l.engine.routes.add(l, int(l.engine.ledger.Changes().Head))
	defer l.engine.routes.remove(l)
	sides, ctx := errgroup.WithContext(ctx)
	sides.Go(func() error { return l.deliver(ctx) })
	sides.Go(func() error { return l.mend(ctx, heartbeat) })
	return sides.Wait()
}

// mend finds and pulls whatever pushes have missed. In a crowd only a few links
// are checked at each heartbeat, which is enough since nearly any peer has what is missing.
func (l *Link) mend(ctx context.Context, heartbeat time.Duration) (err error) {
	check := time.NewTimer(0)
	defer check.Stop()
	for unsure := true; err == nil; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-l.differs:
			err = l.pull(ctx)
		case <-l.unsure:
			if !unsure {
				unsure = true
				check.Reset(settleTime)
			}
		case <-check.C:
			check.Reset(heartbeat)
			if unsure || drawn(len(l.engine.routes.all())) {
				_, err = l.Check(ctx)
			}
			unsure = false
		}
	}
	return err
}

// Check compares digests with the peer now, and starts mending if they differ.
func (l *Link) Check(ctx context.Context) (State, error) {
	ours, err := l.digest(ctx)
	if err != nil {
		return l.State(), err
	}
	var theirs Digest
	if err := l.peer.Call(ctx, MethodCheck, ours, &theirs); err != nil {
		state := l.State()
		state.InSync = false
		return state, err
	}
	return l.compared(ours, theirs), nil
}

// AnswerCheck handles MethodCheck.
func (l *Link) AnswerCheck(ctx context.Context, theirs Digest) (Digest, error) {
	ours, err := l.digest(ctx)
	if err == nil {
		l.compared(ours, theirs)
	}
	return ours, err
}

func (l *Link) digest(ctx context.Context) (ours Digest, err error) {
	err = l.with(ctx, func(*ledger.Tx) error {
		ours = l.scope.digest
		return nil
	})
	return ours, err
}

func (l *Link) compared(ours, theirs Digest) State {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.theirs = theirs
	// An empty scope means that the two are not members together: there is always a roll.
	if ours == theirs && ours.Count > 0 {
		l.state = State{InSync: true, Shared: ours.Count}
		l.peer.Heard()
		return l.state
	}
	l.state.InSync, l.state.Shared = false, ours.Count
	l.state.ToReceive = max(l.state.ToReceive, theirs.Count-ours.Count)
	l.state.ToSend = max(l.state.ToSend, ours.Count-theirs.Count)
	ring(l.differs)
	return l.state
}

// State returns how the two stood when last compared.
func (l *Link) State() State {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state
}

func (l *Link) changeState(change func(*State)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.state)
}
