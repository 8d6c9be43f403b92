package nodetest

import (
	"sync/atomic"
	"time"

	"github.com/meshbridge/meshbridge/hmp"
)

// A Clock stands still until a test moves it. A node's background work reads it meanwhile, so a plain variable would not do.
type Clock struct{ now atomic.Pointer[time.Time] }

// NewClock returns a clock that shows a moment.
func NewClock(now time.Time) *Clock {
	c := &Clock{}
	c.Set(now)
	return c
}

// Now reads the clock.
func (c *Clock) Now() time.Time { return *c.now.Load() }

// Set moves the clock.
func (c *Clock) Set(now time.Time) { c.now.Store(&now) }

// Use gives a node the clock.
func (c *Clock) Use(o *hmp.Options) { o.Now = c.Now }
