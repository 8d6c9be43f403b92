package manifold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/sleep"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

// A Hub is one hub to join. Only URL is required.
type Hub struct {
	// URL is the hub's WebSocket for agents, such as ws://127.0.0.1:8768.
	URL string
	// Label is what operations call it; empty means the URL's host and port. The unsigned
	// tasks of a hub with a label are a caller of their own, and all the others are one.
	Label string
	// REST is the base of its HTTP API. Empty means that which goes with a usual port, if any.
	REST string
	// APIKey is sent to the HTTP API, the only part of a hub that asks for one.
	APIKey string
	// Role is what an unsigned task may do. Zero means read.
	Role hmp.Role
	// Sees is the most private level that it may read. Zero means public.
	Sees hmp.Visibility
}

// RESTURL returns the base of the hub's HTTP API, or "" if that is not known.
func (h Hub) RESTURL() string {
	address, err := url.Parse(h.URL)
	if h.REST != "" || err != nil {
		return strings.TrimRight(h.REST, "/")
	}
	// These are the defaults of the standalone hub and of the library.
	if port := map[string]string{"8768": "8777", "8765": "8767"}[address.Port()]; port != "" {
		return strings.Replace(address.Scheme, "ws", "http", 1) + "://" + net.JoinHostPort(address.Hostname(), port)
	}
	return ""
}

// A link keeps the agent on one hub.
type link struct {
	Hub
	agent  *Agent
	label  string
	caller hmp.Caller // of unsigned tasks
	logger *slog.Logger

	mu      sync.Mutex // guards the rest
	name    string     // the hub's own, once known
	session *session   // nil unless registered
	problem error      // why there is no session; nil until the first dial ends
	changed chan struct{}
}

func newLink(a *Agent, hub Hub) (*link, error) {
	// Neither address is repeated, since it may hold a password.
	address, err := url.Parse(hub.URL)
	if err != nil || (address.Scheme != "ws" && address.Scheme != "wss") || address.Host == "" || address.User != nil {
		return nil, errors.New("that is not a hub's WebSocket; give a URL such as ws://127.0.0.1:8768")
	}
	if rest, err := url.Parse(hub.REST); hub.REST != "" &&
		(err != nil || (rest.Scheme != "http" && rest.Scheme != "https") || rest.Host == "" || rest.User != nil || rest.RawQuery != "") {
		return nil, errors.New("that is not a hub's HTTP API; give a URL such as http://127.0.0.1:8777")
	}
	l := &link{
		Hub: hub, agent: a, label: cmp.Or(hub.Label, address.Host), changed: make(chan struct{}),
		caller: hmp.Caller{Name: "manifold", Role: cmp.Or(hub.Role, hmp.RoleRead), Sees: cmp.Or(hub.Sees, hmp.Public)},
	}
	if hub.Label != "" {
		l.caller.Name += "@" + hub.Label
	}
	l.logger = a.options.Logger.With("hub", l.label)
	return l, nil
}

// remedy names the flag or setting that gives the hub's unsigned tasks more of something.
func (l *link) remedy(setting string, value any) string {
	if l.Label != "" {
		return fmt.Sprintf("manifold.hubs.%s.%s: %s", l.Label, setting, value)
	}
	return fmt.Sprintf("--manifold-%s %s", setting, value)
}

func (l *link) stayConnected(ctx context.Context) {
	timing := l.agent.timing
	pause, lastProblem := timing.firstRetry, ""
	for {
		began := time.Now()
		registered, err := l.connect(ctx)
		if l.publish(nil, "", err); ctx.Err() != nil {
			return
		}
		// A hub that stays down is reported once.
		if registered || err.Error() != lastProblem {
			l.logger.Warn("no connection to the Manifold hub; trying again", "error", err)
		}
		lastProblem = err.Error()
		if registered && time.Since(began) > pause {
			pause = timing.firstRetry
		}
		if !rest(ctx, pause) {
			return
		}
		pause = min(2*pause, timing.lastRetry)
	}
}

// rest waits for up to a pause, so that agents do not all return at once, and reports whether ctx lasted.
func rest(ctx context.Context, pause time.Duration) bool {
	return sleep.For(ctx, pause/2+rand.N(pause/2))
}

// publish makes a registered session the one that carries frames, or says why there is none.
func (l *link) publish(s *session, name string, problem error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.session, l.name, l.problem = s, cmp.Or(name, l.name), problem
	close(l.changed)
	l.changed = make(chan struct{})
}

func (l *link) status() wiring.HubLink {
	l.mu.Lock()
	defer l.mu.Unlock()
	status := wiring.HubLink{Label: l.label, Name: l.name, Connected: l.session != nil}
	if l.problem != nil {
		status.Problem = l.problem.Error()
	}
	return status
}

// current returns the session. It waits only for the first dial, so that a hub that is down fails quickly.
func (l *link) current(ctx context.Context) (*session, error) {
	for {
		l.mu.Lock()
		s, problem, changed := l.session, l.problem, l.changed
		l.mu.Unlock()
		if s != nil {
			return s, nil
		} else if problem != nil {
			return nil, l.down(problem)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, l.down(ctx.Err())
		}
	}
}

func (l *link) down(cause error) *hmp.Error {
	return unavailable("the Manifold hub %s can't be reached: %v", l.label, cause)
}

// deliver sends a result until the hub has read it or ctx ends. The hub takes
// a result from any socket, and ignores a second copy.
func (l *link) deliver(ctx context.Context, r result) {
	for {
		l.mu.Lock()
		s, changed := l.session, l.changed
		r.ExecutedBy = l.agent.options.Name + "@" + l.name
		l.mu.Unlock()
		if s != nil && s.sendConfirmed(ctx, resultFrame{"task_result", r}) {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				l.logger.Warn("a result did not reach the Manifold hub in time", "status", r.Status)
			}
			return
		}
	}
}
