// Package a2a joins a node to A2A agents, in both directions. A Server offers
// the node's operations to clients of versions 1.0, 0.3, 0.2 and 0.1, over
// JSON-RPC, REST and gRPC. NewConnector lets the node call other agents.
//
// A message names an operation in a data part, {"operation": …, "arguments": {…}},
// or is plain text: "remember …" and "publish …" write, and other text searches.
package a2a

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

// Options describe the agent to its clients. The zero value is usable.
type Options struct {
	// Name is shown on the card, which anyone may read. Empty means "meshbridge".
	Name string
	// BaseURL is where clients reach the server; the card points to BaseURL/a2a.
	// Empty means the host that each request for the card names.
	BaseURL string
	// Version is the program's. Empty means "dev".
	Version string
	// PushAllow lists where push notifications may go. Empty turns them off.
	PushAllow []PushTarget
	// KeepTasks is how long a finished task can be read. Zero means a day.
	KeepTasks time.Duration
	// MaxMessageBytes bounds a gRPC message. Zero means 4 MiB.
	MaxMessageBytes int
	// Logger receives no user text. Nil discards.
	Logger *slog.Logger
}

// closingGrace is how long Close lets running operations go on.
const closingGrace = time.Second

// A Server keeps a node's A2A tasks and serves them. A node may have only one at a time.
type Server struct {
	service hmp.Service
	node    wiring.Node
	options Options
	logger  *slog.Logger
	skills  map[string]hmp.Operation
	tasks   *taskStore
	pusher  *pusher

	// open ends whatever only waits, and lasting, a little later, the operations.
	open, lasting context.Context
	shut, abandon context.CancelFunc
	starting      sync.Mutex // orders work.Go and the end of open
	work          sync.WaitGroup
}

// NewServer resumes the node's unfinished tasks. Close it before the node.
func NewServer(node *hmp.Node, options Options) (*Server, error) {
	return newServer(node, wiring.Inside(node), options)
}

func newServer(service hmp.Service, node wiring.Node, options Options) (*Server, error) {
	s := &Server{
		service: service, node: node, options: options, skills: map[string]hmp.Operation{}, pusher: newPusher(options.PushAllow),
		logger: cmp.Or(options.Logger, slog.New(slog.DiscardHandler)),
	}
	for _, operation := range hmp.Operations() {
		if isSkill(operation) {
			s.skills[operation.Name] = operation
		}
	}
	s.lasting, s.abandon = context.WithCancel(context.Background())
	s.open, s.shut = context.WithCancel(s.lasting)
	var err error
	if s.tasks, err = openTasks(s.open, node, cmp.Or(options.KeepTasks, 24*time.Hour)); err != nil {
		s.abandon()
		return nil, err
	}
	for _, t := range s.tasks.all() {
		s.resume(t)
	}
	s.spawn(func() { s.tasks.sweepUntil(s.open, s.logger) })
	return s, nil
}

// spawn starts work that Close waits for, unless the server has closed.
func (s *Server) spawn(work func()) bool {
	s.starting.Lock()
	defer s.starting.Unlock()
	if s.open.Err() == nil {
		s.work.Go(work)
	}
	return s.open.Err() == nil
}

// Close ends the streams and waits briefly for running operations. Unfinished
// tasks are left for the next Server.
func (s *Server) Close() {
	s.starting.Lock()
	s.shut()
	s.starting.Unlock()
	defer s.abandon()
	defer time.AfterFunc(closingGrace, s.abandon).Stop()
	s.work.Wait()
}

// A Gate decides who gets in. The Server checks no token, Host, Origin or size itself.
type Gate struct {
	// Guard wraps every route that holds data, and turns away what fails those checks.
	// Nil lets everything through, for a mux that is guarded already.
	Guard func(http.Handler) http.Handler
	// Open wraps the card and its key, which need no token. Nil leaves them bare.
	Open func(http.Handler) http.Handler
	// Caller names the sender of a request that Guard has admitted. It is required.
	Caller func(*http.Request) hmp.Caller
}

// Mount adds the routes: /a2a, gRPC's, and the card's under /.well-known. gRPC needs HTTP/2.
func (s *Server) Mount(mux *http.ServeMux, gate Gate) {
	if gate.Caller == nil {
		panic("a2a: a Gate needs a Caller")
	}
	cards := wrap(gate.Open, &cardHandler{Server: s, since: time.Now()})
	mux.Handle(cardPath, cards)
	mux.Handle(olderCardPath, cards)
	mux.Handle(keysPath, cards)
	for pattern, binding := range s.bindings() {
		mux.Handle(pattern, wrap(gate.Guard, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { binding(w, r, gate.Caller(r)) })))
	}
}

func wrap(around func(http.Handler) http.Handler, handler http.Handler) http.Handler {
	if around == nil {
		return handler
	}
	return around(handler)
}
