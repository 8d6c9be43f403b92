package gmp

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/internal/wiring"
	"github.com/meshbridge/meshbridge/store"
)

// longestResult bounds what is kept of a contractor's result, in characters.
const longestResult = 262144

// contracts runs the contractors that hold this node's tasks. The lease is the
// only durable state: one that has no outcome is run, after a restart too.
type contracts struct {
	ledger      *ledger.Ledger
	contractors map[string]wiring.Contractor

	mu      sync.Mutex
	running map[store.ID]contract // by task
	calls   sync.WaitGroup
}

type contract struct {
	lease  store.ID
	cancel context.CancelFunc
}

func newContracts(l *ledger.Ledger, contractors map[string]wiring.Contractor) *contracts {
	return &contracts{ledger: l, contractors: contractors, running: map[store.ID]contract{}}
}

func (c *contracts) find(assignee string) (wiring.Contractor, string, error) {
	scheme, agent, _ := strings.Cut(assignee, ":")
	switch {
	case agent == "" || len(assignee) > longestName:
		return nil, "", fault.Field("assignee", "needs an agent's name after the colon, such as a2a:NAME, in at most %d bytes", longestName)
	case c.contractors[scheme] == nil:
		return nil, "", fault.At(fault.Unavailable, "assignee", "this node reaches no %.40q agents; a2a:NAME needs the a2a settings, and manifold:NAME needs manifold.url", scheme)
	}
	return c.contractors[scheme], agent, nil
}

// check says why a task may not go to an outside agent.
func (c *contracts) check(tx *ledger.Tx, t *task, assignee string) error {
	if _, _, err := c.find(assignee); err != nil {
		return err
	}
	if t.level < store.Mesh && !tx.Caller.Person {
		return fault.Ask(fmt.Sprintf("This sends the %s task %q, with its description, to %s, outside the mesh.", t.level, t.Title, assignee),
			"the task is %s, so a person must agree to its leaving the mesh; use the meshbridge command", t.level)
	}
	return nil
}

// follow starts or stops the contractor of a task, as its lease says.
func (c *contracts) follow(ctx context.Context, t *task, self string) {
	n := t.held()
	// Only a lease of this node's own making can send work out of it.
	if n == nil || n.holder.Contractor == "" || n.holder.Agent != self || n.first.Author != self {
		c.keepOnly(t.ID, store.ID{})
		return
	}
	if c.keepOnly(t.ID, n.first.ID); c.runs(t.ID) {
		return
	}
	call, cancel := context.WithCancel(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running[t.ID] = contract{lease: n.first.ID, cancel: cancel}
	work := wiring.Work{Key: n.first.ID.String(), TaskID: t.ID.String(), Title: t.Title, Description: t.Description}
	c.calls.Go(func() { c.run(call, t.ID, n, work) })
}

// keepOnly stops a task's contractor, unless it works under that lease.
func (c *contracts) keepOnly(task, lease store.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if running, found := c.running[task]; found && running.lease != lease {
		running.cancel()
		delete(c.running, task)
	}
}

func (c *contracts) run(ctx context.Context, id store.ID, n *tenure, work wiring.Work) {
	status, note := completed, ""
	contractor, agent, err := c.find(n.holder.Contractor)
	if err == nil {
		note, err = contractor.Delegate(ctx, agent, work)
	}
	if err != nil && ctx.Err() != nil {
		return
	} else if err != nil {
		status, note = failed, err.Error()
	}
	if runes := []rune(note); len(runes) > longestResult {
		note = string(runes[:longestResult]) + "…"
	}
	// A result is kept even if the node is closing. If that fails, the lease runs out and the task moves on.
	_ = c.ledger.Update(context.WithoutCancel(ctx), ledger.System, func(tx *ledger.Tx) error {
		t := newReader(tx).task(id)
		if t == nil {
			return nil
		}
		return t.report(tx, n, status, 0, note)
	})
}

func (c *contracts) runs(task store.ID) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, found := c.running[task]
	return found
}

func (c *contracts) busy() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.running) > 0
}

func (c *contracts) wait() { c.calls.Wait() }
