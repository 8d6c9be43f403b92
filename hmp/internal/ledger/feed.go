package ledger

import "sync"

// A feed tells followers, such as sync, how far the store has durably come.
type feed struct {
	mu sync.Mutex
	Changes
	more signal
}

// Changes is the store's durable state at one moment.
type Changes struct {
	// Head is the last record that is safely on disk. Nothing later may leave the node.
	Head uint64
	// Erased lists the positions erased since the ledger opened. It only grows.
	Erased []uint64
	// Next is closed when there is more.
	Next <-chan struct{}
}

// Changes returns how far the store has come.
func (l *Ledger) Changes() Changes {
	f := &l.feed
	f.mu.Lock()
	defer f.mu.Unlock()
	f.Next = f.more.next()
	return f.Changes
}

func (f *feed) announce(head uint64, erased []uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if head <= f.Head && len(erased) == 0 {
		return
	}
	f.Head, f.Erased = max(f.Head, head), append(f.Erased, erased...)
	f.more.raise()
}
