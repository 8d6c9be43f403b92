package wiring

import (
	"context"
)

// A Contractor has tasks done by agents outside the mesh.
type Contractor interface {
	// Delegate hands work to an agent, named without the scheme, and waits for its result.
	// An error fails the task. ctx ends when the task is taken back or the node closes.
	Delegate(ctx context.Context, agent string, work Work) (result string, err error)
}

// Work is a task as a Contractor gets it.
type Work struct {
	// Key names one delegation. If the node restarts before the result is in, it
	// delegates again with the same Key, by which a Contractor can resume rather than repeat.
	Key                string
	TaskID             string
	Title, Description string
}
