// Package sleep has a wait that a context can end.
package sleep

import (
	"context"
	"time"
)

// For waits, and reports whether the time passed before the context ended.
func For(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
	return ctx.Err() == nil
}
