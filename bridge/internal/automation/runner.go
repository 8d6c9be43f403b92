package automation

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/meshbridge/meshbridge/bridge/internal/outside"
	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

// Options configure a Runner. All are required.
type Options struct {
	// Home is the folder in which programs run, and where relative paths start.
	Home, Version string
	Logger        *slog.Logger
}

// A Runner runs an agent's automations. It is made before the node, which needs it, and then given the node.
type Runner struct {
	options Options
	jobs    []*job
	node    *hmp.Node
	// attached is closed once there is a node.
	attached chan struct{}
	// mounted says that webhooks can arrive.
	mounted atomic.Bool
}

// NewRunner starts nothing.
func NewRunner(automations []Automation, options Options) *Runner {
	r := &Runner{options: options, attached: make(chan struct{})}
	for _, automation := range automations {
		r.jobs = append(r.jobs, newJob(r, automation))
	}
	return r
}

// Attach gives the runner its node. Calls wait until then.
func (r *Runner) Attach(ctx context.Context, node *hmp.Node) (err error) {
	r.node = node
	for _, j := range r.jobs {
		if j.journal, err = outside.OpenJournal(ctx, node, "automation", j.Name, r.options.Logger); err != nil {
			return err
		}
	}
	close(r.attached)
	return nil
}

func (r *Runner) await(ctx context.Context) error {
	select {
	case <-r.attached:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Serve keeps the schedules and subscriptions until ctx ends. No source's failure ends it.
func (r *Runner) Serve(ctx context.Context) {
	var running sync.WaitGroup
	for _, j := range r.jobs {
		switch kind := j.Source.Kind; {
		case kind == MQTT || kind == NATS:
			box := newMailbox()
			running.Go(func() { j.stayConnected(ctx, func(ctx context.Context) error { return j.subscribe(ctx, box) }) })
			running.Go(func() { j.drain(ctx, box) })
		case kind == Blackboard:
			running.Go(func() { j.stayConnected(ctx, j.followBoard) })
		case j.Every > 0:
			running.Go(func() { j.keepSchedule(ctx) })
		}
	}
	running.Wait()
}

// List describes the automations.
func (r *Runner) List(ctx context.Context) (statuses []wiring.AutomationStatus, err error) {
	if err := r.await(ctx); err != nil {
		return nil, err
	}
	for _, j := range r.jobs {
		status, err := j.status(ctx)
		if err != nil {
			return nil, err
		}
		statuses = append(statuses, status)
	}
	return statuses, nil
}

// Run runs an automation now. One that waits for arrivals maps the latest again.
func (r *Runner) Run(ctx context.Context, name string, dryRun bool) (wiring.Differences, error) {
	if err := r.await(ctx); err != nil {
		return wiring.Differences{}, err
	}
	j := r.find(name)
	if j == nil {
		return wiring.Differences{}, errors.New("no such automation")
	}
	if !j.Source.Asked() && j.latest.Load() == nil {
		return wiring.Differences{}, outside.Fail("it runs when something arrives, and nothing has since the daemon started")
	}
	if !j.pace.Allow() {
		return wiring.Differences{}, j.tooOften()
	}
	return j.run(ctx, j.ask, dryRun)
}

func (r *Runner) find(name string) *job {
	for _, j := range r.jobs {
		if j.Name == name {
			return j
		}
	}
	return nil
}
