// Package gateway puts the HTTP doors behind one set of checks.
package gateway

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/time/rate"

	"github.com/meshbridge/meshbridge/a2a"
	"github.com/meshbridge/meshbridge/bridge/internal/config"
	"github.com/meshbridge/meshbridge/bridge/internal/cstpdoor"
	"github.com/meshbridge/meshbridge/bridge/internal/gateway/graphql"
	"github.com/meshbridge/meshbridge/bridge/internal/gateway/issuer"
	"github.com/meshbridge/meshbridge/bridge/internal/gateway/metrics"
	"github.com/meshbridge/meshbridge/bridge/internal/gateway/rest"
	"github.com/meshbridge/meshbridge/bridge/internal/gateway/stream"
	"github.com/meshbridge/meshbridge/bridge/internal/gateway/web"
	"github.com/meshbridge/meshbridge/hmp"
)

// A Node runs operations, knows the bearer tokens and keeps the audit trail.
type Node interface {
	hmp.Service
	Authenticate(ctx context.Context, token string) (hmp.Caller, error)
	NoteRefusal(ctx context.Context, caller hmp.Caller, route string, why hmp.ErrorKind)
	CheckWritable(context.Context) error
}

// Options configure a gateway.
type Options struct {
	BaseURL, Version string
	// Hooks, if set, answers inbound webhooks, and checks their secrets itself.
	Hooks http.Handler
	// A2A, if set, is served too. Whoever made it closes it.
	A2A *a2a.Server
	// Console, if set, is the console's page, and the server then has only that and /v1.
	Console http.Handler
	// Page is the console's page beside the other routes, by pattern. It holds no data.
	Page map[string]http.Handler
	// Hosts are the names that requests may use, besides BaseURL's and loopback's.
	Hosts []string
	// Toolsets is what /mcp offers to a client that names none.
	Toolsets     []string
	MaxBodyBytes int64
	// RequestsPerSecond is each caller's allowance. Zero is no limit.
	RequestsPerSecond int
	// OIDC is unused unless it names an issuer.
	OIDC config.OIDC
	// TLS is nil for plain HTTP.
	TLS    *tls.Config
	Logger *slog.Logger
}

type gateway struct {
	node    Node
	options Options
	site    site
	limits  *limits
	held    *holdings
	issuer  *issuer.Issuer // nil without one
	events  *stream.Handler
	metrics *metrics.Handler

	healthComplaints rate.Sometimes
}

func newGateway(node Node, options Options) *gateway {
	g := &gateway{
		node: node, options: options, site: newSite(options), limits: newLimits(options.RequestsPerSecond), held: newHoldings(options.MaxBodyBytes),
		events: stream.NewHandler(node), metrics: metrics.NewHandler(node, options.Version),
		healthComplaints: rate.Sometimes{Interval: time.Minute},
	}
	if options.OIDC.Issuer != "" {
		g.issuer = issuer.New(options.OIDC, options.BaseURL, options.Logger)
	}
	return g
}

// Routes returns the table that NewServer serves, for the compatibility check to list.
func Routes(node Node, options Options) http.Handler { return newGateway(node, options).routes() }

// NewServer returns a server for all the routes, to run on what Listen gives.
func NewServer(node Node, options Options) *http.Server {
	g := newGateway(node, options)
	server := newServer(g.observe(g.refuseForeigners(g.routes())), mostConnections, options.Logger)
	server.TLSConfig, server.Protocols = options.TLS, new(http.Protocols)
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(true)
	server.Protocols.SetUnencryptedHTTP2(true) // for gRPC
	server.RegisterOnShutdown(g.events.Close)
	return server
}

// routes lists every route. Whatever holds data goes through guard.
func (g *gateway) routes() http.Handler {
	if g.options.Console != nil {
		return g.consoleRoutes()
	}
	mux := http.NewServeMux()
	for pattern, handler := range g.options.Page {
		mux.Handle(pattern, g.open(handler))
	}
	mux.HandleFunc("GET /healthz", g.health)
	mux.Handle("GET /openapi.json", g.open(rest.NewOpenAPIHandler(g.options.Version)))
	g.routeA2A(mux)
	if g.options.Hooks != nil {
		mux.Handle("POST /hooks/{name}", g.open(g.options.Hooks))
	}
	mux.Handle("GET /health", cstpdoor.NewHealthHandler(g.options.Version))
	mux.Handle("/cstp", g.guardWith(cstpdoor.RefuseToken, cstpdoor.NewHandler(g.node, callerOf)))
	mux.Handle("/mcp", g.guard(&mcpRoute{gateway: g, handlers: map[string]http.Handler{}}))
	mux.Handle("/graphql", g.guard(graphql.NewHandler(g.node, g.options.Logger)))
	mux.Handle("/metrics", g.guard(g.metrics))
	mux.Handle("/v1/events", g.guard(g.events))
	for pattern, handler := range rest.Routes(g.node) {
		mux.Handle(pattern, g.guard(handler))
	}
	if g.issuer != nil {
		for pattern, handler := range g.issuer.MetadataRoutes() {
			mux.Handle(pattern, g.open(handler))
		}
	}
	return mux
}

// healthTime is how long a write may take before the node counts as unhealthy.
const healthTime = 10 * time.Second

// health needs no token, so the cause, which names files, goes only to the log.
func (g *gateway) health(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), healthTime)
	defer cancel()
	w.Header().Set("Cache-Control", "no-store")
	if err := g.node.CheckWritable(ctx); err != nil {
		g.healthComplaints.Do(func() { g.options.Logger.Error("the health check failed", "error", err) })
		web.WriteProblem(w, &hmp.Error{Kind: hmp.KindUnavailable, Message: "the store can't write; the node's log has the cause"})
		return
	}
	web.WriteJSON(w, http.StatusOK, fmt.Appendf(nil, `{"status":"ok","version":%q}`, g.options.Version))
}

// Serve answers until ctx ends, and then gives running requests a moment to
// finish. MCP's streams never do, so the moment is short.
func Serve(ctx context.Context, server *http.Server, listener net.Listener) error {
	failed := make(chan error, 1)
	go func() {
		if server.TLSConfig != nil {
			failed <- server.ServeTLS(listener, "", "")
		} else {
			failed <- server.Serve(listener)
		}
	}()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}
