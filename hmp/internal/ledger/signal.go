package ledger

import "sync/atomic"

// A signal wakes all who wait for it, and costs nothing while nobody does.
type signal struct{ waiting atomic.Pointer[chan struct{}] }

// next is closed by the next raise.
func (s *signal) next() <-chan struct{} {
	for {
		if waiting := s.waiting.Load(); waiting != nil {
			return *waiting
		}
		s.waiting.CompareAndSwap(nil, new(make(chan struct{})))
	}
}

func (s *signal) raise() {
	if waiting := s.waiting.Swap(nil); waiting != nil {
		close(*waiting)
	}
}
