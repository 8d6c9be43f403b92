package cogsync

import (
	"context"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
)

const (
	// One pull is bounded, however a peer answers. Another follows if it made progress.
	maxRounds = 2000
	maxLack   = 500_000
)

// pull fetches what the peer has and this node lacks.
func (l *Link) pull(ctx context.Context) error {
	l.mu.Lock()
	basis := pullBasis{theirs: l.theirs}
	l.mu.Unlock()
	var ours Digest
	err := l.with(ctx, func(*ledger.Tx) error {
		basis.society, ours = l.scope.society, l.scope.digest
		return nil
	})
	if err != nil || ours == basis.theirs || (basis == l.lastPull && time.Since(l.lastPullAt) < retryTime) {
		return err
	}
	l.lastPull, l.lastPullAt = basis, time.Now()

	c, err := l.compare(ctx, ours)
	if err != nil {
		return err
	}
	needs := c.needs()
	l.changeState(func(s *State) { s.ToReceive, s.ToSend = len(needs), c.surplus })
	stored, err := l.fetchAll(ctx, needs)
	// What is refused outright, such as a record of a newer format, must not keep this node from voting for ever.
	if err == nil && (stored == len(needs) || stored == 0) && len(c.open) == 0 && basis.theirs.Count > 0 {
		l.peer.Heard()
	}
	if err != nil || len(needs) == 0 {
		return err
	}
	if stored > 0 && (stored < len(needs) || len(c.open) > 0) {
		l.lastPull = pullBasis{} // there is more, or what came may let in what was refused
	}
	_, err = l.Check(ctx)
	return err
}

func (l *Link) compare(ctx context.Context, ours Digest) (*comparison, error) {
	c := &comparison{open: []span{{Digest: ours}}}
	for round := 0; len(c.open) > 0 && round < maxRounds && c.lackCount() < maxLack; round++ {
		asked := c.nextSpans()
		var verdicts few[verdict]
		if err := l.peer.Call(ctx, MethodCompare, asked, &verdicts); err != nil {
			return nil, err
		}
		err := l.with(ctx, func(*ledger.Tx) error {
			c.learn(l.scope.shelf(&l.engine.index), asked, verdicts)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return c, nil
}

// AnswerCompare handles MethodCompare.
func (l *Link) AnswerCompare(ctx context.Context, spans few[span]) (verdicts []verdict, err error) {
	err = l.with(ctx, func(*ledger.Tx) (err error) {
		verdicts, err = l.scope.shelf(&l.engine.index).judge(spans)
		return err
	})
	return verdicts, err
}
