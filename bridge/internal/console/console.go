// Package console serves the web page on which a person looks into an agent.
//
// It has a loopback port of its own, in the process that the person started.
// Links and sessions exist only in that process's memory, so no token, door or
// operation leads to one, and all of them end with it. The same page is on
// serve's port, where it has only a token's rights.
package console

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/meshbridge/meshbridge/bridge/internal/gateway"
	"github.com/meshbridge/meshbridge/hmp"
)

// maxBodyBytes leaves room for a bundle of decisions.
const maxBodyBytes = 64 << 20

// Options configure a Console.
type Options struct {
	// Port is on 127.0.0.1. Zero picks a free one.
	Port   int
	Logger *slog.Logger
	// OnSignIn, if set, is told each time that a link is used.
	OnSignIn func()
}

// A Console is the page and the operations of one agent, on one port.
type Console struct {
	url      string
	listener net.Listener
	server   *http.Server
	sessions *sessions
}

// Listen opens the port. Serve must follow, and closes it.
func Listen(service hmp.Service, options Options) (*Console, error) {
	listener, err := net.Listen("tcp4", netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), uint16(options.Port)).String())
	if err != nil {
		return nil, fmt.Errorf("%w; choose another with --port", err)
	}
	c := &Console{url: "http://" + listener.Addr().String(), listener: listener, sessions: newSessions(time.Now, options.OnSignIn)}
	page := http.NewServeMux()
	page.Handle("GET /", newFiles())
	page.HandleFunc("POST /session", c.sessions.signIn)
	page.HandleFunc("DELETE /session", c.sessions.signOut)
	c.server = gateway.NewServer(node{following{service}, c.sessions}, gateway.Options{
		BaseURL: c.url, Console: page, MaxBodyBytes: maxBodyBytes, Logger: options.Logger,
	})
	return c, nil
}

// Link returns an address that signs one browser in, within LinkTime. Its secret
// is in the fragment, which a browser sends to no server and in no Referer.
func (c *Console) Link() string { return c.url + "/#link=" + c.sessions.newLink() }

// Serve answers until ctx ends.
func (c *Console) Serve(ctx context.Context) error { return gateway.Serve(ctx, c.server, c.listener) }

// A node is the gateway's view of the agent, with sessions in the place of tokens.
type node struct {
	hmp.Service
	*sessions
}

// NoteRefusal does nothing: the audit trail is of the daemon's doors.
func (node) NoteRefusal(context.Context, hmp.Caller, string, hmp.ErrorKind) {}

// CheckWritable serves /healthz, which the console's port does not have.
func (node) CheckWritable(context.Context) error { return nil }
