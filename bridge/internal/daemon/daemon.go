package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

// DrainTime is how long running calls get to finish when the daemon leaves.
const DrainTime = 5 * time.Second

// ErrRunning means that the agent has a daemon already.
var ErrRunning = errors.New("a daemon is running already")

// Options configure a Daemon.
type Options struct {
	// Node configures the node. The Agent supplies its Home and Name. Its Logger is required.
	Node hmp.Options
	// URL and ConfigDigest go into Info. A daemon with a URL takes over from one without.
	URL, ConfigDigest string
	// IdleTimeout is how long it stays with no client. Zero means for ever.
	IdleTimeout time.Duration
	// Needed, if set, reports work besides clients that keeps an idle daemon running.
	Needed func() bool
}

// A Daemon owns an agent's node and answers on its socket.
type Daemon struct {
	Node *hmp.Node

	service  hmp.Service // the Node, except in tests of the wire
	agent    Agent
	options  Options
	info     Info
	logger   *slog.Logger
	lock     *flock.Flock
	listener net.Listener
	// leaving ends, with the reason as its cause, when the daemon should go.
	leaving context.Context
	leave   context.CancelCauseFunc
	// connected ends every session.
	connected  context.Context
	disconnect context.CancelFunc
	// waits are the calls that a leaving daemon does not stay for.
	calls, waits sync.WaitGroup

	mu       sync.Mutex // guards what follows, and adding to calls and waits
	draining bool
	clients  int
	idle     *time.Timer
}

// Start opens the agent's node and begins to answer. Call Close once Leaving ends.
func Start(ctx context.Context, agent Agent, options Options) (*Daemon, error) {
	if err := agent.prepare(); err != nil {
		return nil, err
	}
	options.Node.Home, options.Node.Name, options.Node.Secret = agent.Home, agent.Name, agent.Secret
	if agent.Secret != (hmp.Secret{}) {
		options.IdleTimeout = 0 // the next client may not have the secret
	}
	options.Node.Connectors = append(options.Node.Connectors, wiring.Ports{Gateway: options.URL})
	d := &Daemon{
		agent: agent, options: options, logger: options.Node.Logger, lock: agent.lifeLock(),
		info: Info{Build: ThisBuild(), PID: os.Getpid(), URL: options.URL, ConfigDigest: options.ConfigDigest},
	}
	if options.URL == "" {
		// The client that started this process holds control.lock for it.
		return d, d.open(ctx)
	}
	return d, agent.control(ctx, func() error {
		// One that can't unlock the agent must not end one that has.
		if err := hmp.CheckSecret(options.Node); err != nil {
			return err
		}
		if info, running := agent.Probe(ctx); running && info.URL != "" {
			return fmt.Errorf("%w for %q, at %s (process %d); end it with \"meshbridge stop\", or pick another agent with --name", ErrRunning, agent.Name, info.URL, info.PID)
		}
		if _, err := agent.stop(ctx); err != nil {
			return err
		}
		return d.open(ctx)
	})
}

func (d *Daemon) open(ctx context.Context) (err error) {
	if err := d.takeLock(ctx); err != nil {
		return err
	}
	d.leaving, d.leave = context.WithCancelCause(ctx)
	collectAt(mostPercent) // nearly all that opening allocates is kept
	go tendMemory(d.leaving)
	if d.Node, err = hmp.Open(d.options.Node); err != nil {
		d.leave(err)
		return errors.Join(err, d.lock.Close())
	}
	collectAt(100)
	if d.listener, err = d.agent.listen(); err != nil {
		d.leave(err)
		return errors.Join(err, d.Node.Close(), d.lock.Close())
	}
	d.service = d.Node
	d.connected, d.disconnect = context.WithCancel(context.WithoutCancel(ctx))
	d.countClients(0)
	go d.accept()
	d.logger.Info("daemon started", "version", d.info.Version, "pid", d.info.PID)
	return nil
}

// takeLock waits for a daemon that is leaving, and gives way to one that answers.
func (d *Daemon) takeLock(ctx context.Context) error {
	ctx, cancel := d.agent.withPatience(ctx)
	defer cancel()
	for {
		if locked, err := d.lock.TryLock(); locked || err != nil {
			return err
		}
		if _, running := d.agent.Probe(ctx); running {
			return ErrRunning
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
}

func (d *Daemon) accept() {
	for {
		conn, err := d.listener.Accept()
		if err == nil {
			go d.serveSession(conn)
			continue
		}
		if errors.Is(err, net.ErrClosed) {
			return
		}
		d.logger.Error("accept a client", "error", err)
		time.Sleep(time.Second) // out of descriptors, most likely
	}
}

// Leaving ends when the daemon is stopped, replaced or idle, or Start's context ends.
func (d *Daemon) Leaving() context.Context { return d.leaving }

// countClients notes an arrival or a departure, and starts the idle time afresh.
func (d *Daemon) countClients(change int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.clients += change
	if d.idle != nil {
		d.idle.Stop()
	}
	if d.clients == 0 && d.options.IdleTimeout > 0 && !d.draining {
		d.idle = time.AfterFunc(d.options.IdleTimeout, d.leaveUnlessNeeded)
	}
}

func (d *Daemon) leaveUnlessNeeded() {
	if wiring.Inside(d.Node).Awaited() || (d.options.Needed != nil && d.options.Needed()) {
		d.countClients(0)
		return
	}
	d.leave(errors.New("idle"))
}

// admit counts a call in, unless the daemon is leaving. A call that is not
// admitted gets no answer: its client sees the hang-up and asks the next daemon.
func (d *Daemon) admit(waiting bool) (counted *sync.WaitGroup) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.draining {
		return nil
	}
	if counted = &d.calls; waiting {
		counted = &d.waits
	}
	counted.Add(1)
	return counted
}

// Close lets running calls finish, for DrainTime at most, and releases the agent.
func (d *Daemon) Close() error {
	d.leave(errors.New("closed"))
	d.mu.Lock()
	d.draining = true
	d.mu.Unlock()
	d.listener.Close()
	d.agent.removeSocket()

	impatience := time.AfterFunc(DrainTime, d.disconnect)
	d.calls.Wait()
	impatience.Stop()
	d.disconnect()
	d.waits.Wait()

	err := d.Node.Close()
	d.logger.Info("daemon stopped", "reason", context.Cause(d.leaving))
	return errors.Join(err, d.lock.Close())
}
