package automation

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/meshbridge/meshbridge/bridge/internal/broker"
	"github.com/meshbridge/meshbridge/bridge/internal/outside"
	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/sleep"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

// A job is an automation at work.
type job struct {
	Automation
	runner  *Runner
	secrets *outside.Secrets
	journal *outside.Journal
	pace    *rate.Limiter
	// turn is a lock, for which a caller can stop waiting. It keeps an older reading from being written after a newer.
	turn chan struct{}
	// latest is the last arrival. It is never stored, since nothing could erase it.
	latest    atomic.Pointer[broker.Message]
	connected atomic.Bool
}

func newJob(r *Runner, a Automation) *job {
	a.Publish.Visibility = cmp.Or(a.Publish.Visibility, hmp.Private)
	return &job{
		Automation: a, runner: r, secrets: &outside.Secrets{Home: r.options.Home},
		pace: rate.NewLimiter(rate.Limit(float64(a.MaxPerMinute)/60), a.MaxPerMinute), turn: make(chan struct{}, 1),
	}
}

func (j *job) status(ctx context.Context) (wiring.AutomationStatus, error) {
	status, err := j.journal.Describe(ctx, wiring.AutomationStatus{
		Name: j.Name, Description: j.Description, Kind: j.Source.Kind, When: j.when(), Level: j.Publish.Visibility, DryRun: j.DryRun,
	})
	if j.Source.Kind == Webhook && !j.runner.mounted.Load() {
		status.State, status.When = outside.Disconnected, `on arrival, under "meshbridge serve" only`
	} else if j.Source.Kind != Webhook && !j.Source.Asked() && !j.connected.Load() {
		status.State = outside.Disconnected
	}
	return status, err
}

func (j *job) tooOften() error {
	return outside.Fail("it has reached its limit of %d runs a minute (max_per_minute)", j.MaxPerMinute)
}

// notStored is the one failure that is the node's own.
const notStored = "the reading could not be stored"

// A read gets one reading. When its context ends, it must too.
type read func(context.Context) (broker.Message, error)

// run reads, mirrors and notes how it went. A dry run that was asked for leaves no note.
func (j *job) run(ctx context.Context, get read, dryRun bool) (wiring.Differences, error) {
	select {
	case j.turn <- struct{}{}:
		defer func() { <-j.turn }()
	case <-ctx.Done():
		return wiring.Differences{}, ctx.Err()
	}
	ctx = j.journal.Quoting(ctx) // the source may be this node, or its board
	differences, err := j.mirror(ctx, get, dryRun || j.DryRun)
	var failure *wiring.AutomationFailure
	if err != nil && ctx.Err() != nil { // the source is not to blame
		return differences, ctx.Err()
	} else if err != nil {
		failure = j.secrets.Explain(err)
		err = failure
	}
	if !dryRun {
		j.journal.Update(ctx, func(p *outside.Progress) {
			if p.Ran(failure); differences.Changed() && !j.DryRun {
				p.LastChange = p.LastRun
			}
		})
	}
	return differences, err
}

func (j *job) mirror(ctx context.Context, get read, dryRun bool) (wiring.Differences, error) {
	limited, cancel := context.WithTimeoutCause(ctx, j.Timeout, outside.Fail("the source did not finish in %v (timeout), and was stopped", j.Timeout))
	message, err := get(limited)
	if err != nil {
		err = cmp.Or(context.Cause(limited), err)
	}
	if cancel(); err != nil {
		return wiring.Differences{}, err
	}
	reading, err := j.Publish.Apply(message.Payload, message.Topic)
	if err != nil {
		return wiring.Differences{}, err
	}
	reading.Automation, reading.DryRun = j.Name, dryRun
	j.hideSecrets(&reading)
	differences, err := wiring.Inside(j.runner.node).Mirror(ctx, reading)
	switch {
	case err == nil:
		return differences, nil
	case hmp.AsError(err).Kind == hmp.KindTooLarge:
		return differences, outside.Fail("%v", err) // it gives only sizes
	case hmp.AsError(err).Kind == hmp.KindInvalid:
		return differences, outside.Because("the reading gives a concept that can't be published", err)
	}
	return differences, outside.Because(notStored, err)
}

// oursToBlame reports whether a run failed through no fault of its reading, which is then worth sending again.
func oursToBlame(err error) bool {
	failure, isFailure := errors.AsType[*wiring.AutomationFailure](err)
	return err != nil && (!isFailure || failure.Problem == notStored)
}

// hideSecrets is for a source that repeats what it was given. A short secret, such
// as a user's name, is left, since it would match ordinary words.
func (j *job) hideSecrets(reading *wiring.Reading) {
	const shortest = 8
	texts := []*string{&reading.Concept, &reading.Project, &reading.Description, &reading.Diary}
	for i := range reading.Facts {
		texts = append(texts, &reading.Facts[i])
	}
	for _, text := range texts {
		*text = j.secrets.Hide(*text, shortest)
	}
}

// ask is the read of a run that no arrival has set off.
func (j *job) ask(ctx context.Context) (message broker.Message, err error) {
	switch j.Source.Kind {
	case Command:
		message.Payload, err = j.runCommand(ctx)
	case HTTP:
		message.Payload, err = j.fetch(ctx)
	case MCP:
		message.Payload, err = j.callTool(ctx)
	default:
		message = *j.latest.Load()
	}
	return message, err
}

// arrived is the read of a message that is here already.
func (j *job) arrived(message broker.Message) read {
	return func(context.Context) (broker.Message, error) {
		if int64(len(message.Payload)) > j.MaxSize {
			return message, outside.TooLarge(j.MaxSize)
		}
		j.latest.Store(&message)
		return message, nil
	}
}

// keepSchedule counts from the last run, even one before a restart. It looks at
// the clock each minute, since timers stand still while a laptop sleeps.
func (j *job) keepSchedule(ctx context.Context) {
	for ctx.Err() == nil {
		if left := time.Until(j.journal.Progress().LastRun.Add(j.Every)); left > 0 && left <= j.Every {
			sleep.For(ctx, min(left, time.Minute))
		} else if j.pace.Wait(ctx) == nil {
			_, _ = j.run(ctx, j.ask, false) // the journal has the outcome
		}
	}
}
