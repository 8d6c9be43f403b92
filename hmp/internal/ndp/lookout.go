package ndp

import (
	"sync"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/trust"
	"github.com/meshbridge/meshbridge/internal/sleep"
)

// A lookout keeps the society at hand, so that neither each session nor each request has to read the store for it.
type lookout struct {
	start sync.Once

	mu      sync.Mutex
	society *trust.Society
	until   <-chan struct{} // closed at the next write
	changed chan struct{}
}

// society returns who is who now. If the store can't be read, nobody is anybody.
func (m *Mesh) society() *trust.Society {
	o := &m.lookout
	o.mu.Lock()
	society, until := o.society, o.until
	o.mu.Unlock()
	if society != nil && !closed(until) {
		return society
	}
	until = m.ledger.Changes().Next
	err := m.view(func(tx *ledger.Tx) error {
		society = trust.Of(tx)
		return nil
	})
	if m.report("store", err); err != nil {
		return &trust.Society{}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.society, o.until = society, until
	return society
}

// societyChanged returns a channel that is closed soon after the society next changes.
func (m *Mesh) societyChanged() <-chan struct{} {
	o := &m.lookout
	o.start.Do(func() {
		o.changed = make(chan struct{})
		m.spawn(m.watchSociety)
	})
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.changed
}

func (m *Mesh) watchSociety() {
	// Writes can come by the thousand, and membership is checked on every request anyway.
	const rest = 20 * time.Millisecond
	o := &m.lookout
	for told := (*trust.Society)(nil); ; sleep.For(m.ctx, rest) {
		next := m.ledger.Changes().Next
		if society := m.society(); society != told {
			o.mu.Lock()
			close(o.changed)
			told, o.changed = society, make(chan struct{})
			o.mu.Unlock()
		}
		select {
		case <-m.ctx.Done():
			return
		case <-next:
		}
	}
}
