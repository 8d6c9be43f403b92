// Package mcp offers a node's operations to Model Context Protocol hosts, over
// stdio or streamable HTTP, in both the handshake and the stateless era.
//
// Each operation is a tool. The caller is taken to be a model: where an operation
// needs a person, the host is asked to put the question to one.
package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/server"

	"github.com/meshbridge/meshbridge/hmp"
)

// Options configure a server. The zero value offers the core toolset.
type Options struct {
	// Toolsets names the groups of tools on offer, or "all". Nil means core.
	Toolsets []string
	// Version is reported to clients. Empty means "devel".
	Version string
	// Logger receives no user text. Nil discards.
	Logger *slog.Logger
}

// sessionLifetime is how long an idle handshake-era HTTP session is kept.
const sessionLifetime = 12 * time.Hour

// NewHandler returns the streamable HTTP endpoint. Whoever mounts it checks
// tokens, Host, Origin and size; callerOf returns the checked caller, who is
// offered only the tools that its role and scope allow.
func NewHandler(service hmp.Service, callerOf func(*http.Request) hmp.Caller, options Options) (http.Handler, error) {
	d, err := newDoor(service, hmp.RoleAdmin, options)
	if err != nil {
		return nil, err
	}
	return server.NewStreamableHTTPServer(d.server,
		server.WithHTTPContextFunc(func(ctx context.Context, r *http.Request) context.Context { return withCaller(ctx, callerOf(r)) }),
		server.WithStreamableHTTPLogger(d.logger),
		server.WithDisableLocalhostProtection(true), // it would refuse the names that a proxy is known by
		server.WithSessionIdleTTL(sessionLifetime),
	), nil
}

// A door translates between MCP and a service, whatever the transport.
type door struct {
	service   hmp.Service
	tools     toolTable
	server    *server.MCPServer
	questions questions
	logger    *slog.Logger
}

// newDoor describes only the tools that a caller of the given role could be offered.
func newDoor(service hmp.Service, role hmp.Role, options Options) (*door, error) {
	tools, err := selectTools(options.Toolsets)
	if err != nil {
		return nil, err
	}
	d := &door{service: service, tools: tools.allowedTo(hmp.Caller{Role: role}), logger: cmp.Or(options.Logger, slog.New(slog.DiscardHandler))}
	hooks := &server.Hooks{}
	d.server = server.NewMCPServer("meshbridge", cmp.Or(options.Version, "devel"),
		server.WithTitle("meshbridge"),
		server.WithToolCapabilities(false),
		server.WithToolFilter(d.filterTools),
		server.WithResourceCapabilities(false, false),
		server.WithPromptCapabilities(false),
		server.WithPromptFilter(d.filterPrompts),
		server.WithCompletions(),
		server.WithPromptCompletionProvider(completer{d}),
		server.WithResourceCompletionProvider(completer{d}),
		server.WithHooks(hooks),
		server.WithRecovery(),
		server.WithResourceRecovery(),
	)
	d.addInstructions(hooks)
	d.addTools()
	d.addResources(hooks)
	d.addPrompts()
	return d, nil
}

func (d *door) toolsFor(ctx context.Context) toolTable {
	return d.tools.allowedTo(callerFrom(ctx))
}

type callerKey struct{}

// withCaller names the caller of every request under ctx. That is a model,
// whoever started it: only a person's answer to a question sets Person.
func withCaller(ctx context.Context, caller hmp.Caller) context.Context {
	caller.Person = false
	return context.WithValue(ctx, callerKey{}, caller)
}

func callerFrom(ctx context.Context) hmp.Caller {
	caller, _ := ctx.Value(callerKey{}).(hmp.Caller)
	return caller
}

// read runs an operation on behalf of a resource, prompt or completion.
func (d *door) read(ctx context.Context, operation string, arguments map[string]any) (json.RawMessage, error) {
	encoded, err := json.Marshal(arguments)
	if err != nil {
		return nil, err
	}
	return d.service.Call(ctx, hmp.Request{Operation: operation, Arguments: encoded, Caller: callerFrom(ctx)})
}
