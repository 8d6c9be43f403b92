// Package manifold joins Manifold hubs as an agent. It answers their tasks, in
// which the command is an operation of the catalogue and the args are its input,
// and it carries the node's own tasks to other agents.
//
// A hub authenticates nobody, so an unsigned task may only read what is public
// unless its Hub allows more. A task signed by a listed Signer has that signer's role.
package manifold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

// Options say which hubs to join and what their tasks may do. The zero value joins none.
type Options struct {
	// Hubs may be empty, for an agent that only mesh peers reach.
	Hubs []Hub
	// Name is the agent's on every hub. Empty means "meshbridge".
	Name string
	// Capabilities are advertised beside the operations.
	Capabilities []string
	// Signers is the allow-list, by Ethereum address.
	Signers map[string]Signer
	// Logger receives no user text. Nil discards.
	Logger *slog.Logger
	// OnRegistered, if set, gets a hub's name each time that the agent
	// becomes reachable there. It should return promptly.
	OnRegistered func(hub string)
}

// A Signer is what the holder of one key may do.
type Signer struct {
	// Role is what its tasks may do. Zero means read.
	Role hmp.Role
	// Sees is the most private level that they may read. Zero means mesh.
	Sees hmp.Visibility
	// Validator makes its vote count in the node's escalations.
	Validator bool
}

type timing struct {
	firstRetry, lastRetry time.Duration
	ping                  time.Duration // also between heartbeats
	patience              time.Duration // for a dial, a write, a look-up, or a ping's answer
}

var usualTiming = timing{firstRetry: 250 * time.Millisecond, lastRetry: 15 * time.Second, ping: 15 * time.Second, patience: 10 * time.Second}

// An Agent is one node's presence on its hubs. Open the node with its
// Connector, and then Run it.
type Agent struct {
	options Options
	timing  timing
	links   []*link

	backlog *semaphore.Weighted // bytes of the tasks that are waiting, running or undelivered
	running *semaphore.Weighted
	tasks   sync.WaitGroup

	// attached is closed once the fields after it are set.
	attached   chan struct{}
	service    hmp.Service
	wallet     func() (wallet, error)
	nonces     *nonces
	operations func() map[string]hmp.Operation
}

// New checks the options. It contacts nobody.
func New(options Options) (*Agent, error) {
	options.Name = cmp.Or(options.Name, "meshbridge")
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	if strings.Contains(options.Name, "@") || options.Name == "any" {
		return nil, fmt.Errorf(`manifold: a hub can't route to the name %.80q; choose one without @, other than "any"`, options.Name)
	}
	signers := map[string]Signer{}
	for given, signer := range options.Signers {
		address, err := ParseAddress(given)
		if err != nil {
			return nil, fmt.Errorf("manifold: %w", err)
		}
		signer.Role, signer.Sees = cmp.Or(signer.Role, hmp.RoleRead), cmp.Or(signer.Sees, hmp.Mesh)
		signers[address] = signer
	}
	options.Signers = signers
	a := &Agent{
		options: options, timing: usualTiming, attached: make(chan struct{}),
		backlog: semaphore.NewWeighted(backlogBytes), running: semaphore.NewWeighted(mostRunning),
	}
	for _, hub := range options.Hubs {
		l, err := newLink(a, hub)
		if err != nil {
			return nil, fmt.Errorf("manifold: %w", err)
		}
		if slices.ContainsFunc(a.links, func(other *link) bool { return other.label == l.label || other.URL == l.URL }) {
			return nil, fmt.Errorf("manifold: the hub %s is given twice; give it once", l.label)
		}
		a.links = append(a.links, l)
	}
	return a, nil
}

// Connector lets a node send tasks through the agent, with manifold_send or by
// delegating one to "manifold:NAME". It goes in hmp.Options.Connectors.
func (a *Agent) Connector() hmp.Connector {
	ports := wiring.Ports{Hubs: hubPort{a}}
	if len(a.links) > 0 {
		ports.Contractors = map[string]hmp.Contractor{"manifold": hubPort{a}}
	}
	return ports
}

// A hubPort is an Agent as its node's operations use it.
type hubPort struct{ *Agent }

// Run answers the hubs' tasks, reconnecting as need be, and returns nil once ctx
// ends. It fails only if the signing key can't be read, and then at once. Call it once.
func (a *Agent) Run(ctx context.Context, node *hmp.Node) error {
	return a.serve(ctx, node, wiring.Inside(node))
}

func (a *Agent) serve(ctx context.Context, service hmp.Service, node wiring.Node) error {
	a.service, a.nonces = service, &nonces{shelf: node.Shelf("manifold nonces")}
	a.wallet = sync.OnceValues(func() (wallet, error) {
		secret, err := node.Secret("ethereum")
		if err != nil {
			return wallet{}, err
		}
		return newWallet(secret)
	})
	a.operations = sync.OnceValue(func() map[string]hmp.Operation {
		byName := map[string]hmp.Operation{}
		for _, operation := range hmp.Operations() {
			byName[operation.Name] = operation
		}
		return byName
	})
	close(a.attached)
	if len(a.links) > 0 {
		if _, err := a.wallet(); err != nil {
			return fmt.Errorf("manifold: %w", err)
		}
	}
	var connected sync.WaitGroup
	for _, l := range a.links {
		connected.Go(func() { l.stayConnected(ctx) })
	}
	<-ctx.Done()
	connected.Wait()
	a.tasks.Wait()
	return nil
}

// ready waits for Run, since a node can call before its agent has started.
func (a *Agent) ready(ctx context.Context) (wallet, error) {
	select {
	case <-a.attached:
		return a.wallet()
	case <-ctx.Done():
		return wallet{}, ctx.Err()
	case <-time.After(a.timing.patience):
		return wallet{}, errors.New("the Manifold agent is not running")
	}
}

// Status implements wiring.Hubs.
func (a hubPort) Status(ctx context.Context) (wiring.HubStatus, error) {
	key, err := a.ready(ctx)
	status := wiring.HubStatus{Name: a.options.Name, Address: key.address, Capabilities: a.options.Capabilities}
	for _, address := range slices.Sorted(maps.Keys(a.options.Signers)) {
		if a.options.Signers[address].Validator {
			status.Validators = append(status.Validators, address)
		}
	}
	for _, l := range a.links {
		status.Hubs = append(status.Hubs, l.status())
	}
	return status, err
}

// choose returns the hub with a label or a name. With neither, it is the one
// that the target names, or else the first that is connected.
func (a *Agent) choose(ctx context.Context, hub, target string) (*link, error) {
	if len(a.links) == 0 {
		return nil, unavailable("this node has no Manifold hub; its owner can name one with --manifold or manifold.url")
	}
	_, home, _ := strings.Cut(target, "@")
	if wanted := cmp.Or(hub, home); wanted != "" {
		switch found, nameless := a.named(ctx, wanted); {
		case found != nil:
			return found, nil
		case nameless != nil && len(a.links) > 1:
			// Another hub would keep the text of a task that may not be meant for it.
			return nil, unavailable("the Manifold hub %s has not been reached yet, and may be %.80q; wait for it, or choose a hub by its label", nameless.label, wanted)
		}
	}
	var labels []string
	var connected *link
	for _, l := range a.links {
		if labels = append(labels, l.label); l.status().Connected {
			connected = cmp.Or(connected, l)
		}
	}
	if hub != "" {
		return nil, problem(hmp.KindInvalid, "hub", "must be a configured hub's label or name: %s", strings.Join(labels, ", "))
	}
	return cmp.Or(connected, a.links[0]), nil
}

// named finds a hub by its label or its own name, which is learnt at the first dial.
// Failing that, it returns one whose name is still unknown, if any.
func (a *Agent) named(ctx context.Context, wanted string) (found, nameless *link) {
	if at := slices.IndexFunc(a.links, func(l *link) bool { return l.label == wanted || l.status().Name == wanted }); at >= 0 {
		return a.links[at], nil
	}
	for _, l := range a.links {
		_, err := l.current(ctx)
		if name := l.status().Name; name == wanted {
			return l, nil
		} else if name == "" && err != nil {
			nameless = l
		}
	}
	return nil, nameless
}

func problem(kind hmp.ErrorKind, field, format string, values ...any) *hmp.Error {
	return &hmp.Error{Kind: kind, Field: field, Message: field + ": " + fmt.Sprintf(format, values...)}
}

func unavailable(format string, values ...any) *hmp.Error {
	return &hmp.Error{Kind: hmp.KindUnavailable, Message: fmt.Sprintf(format, values...)}
}
