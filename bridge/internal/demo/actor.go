package demo

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"path/filepath"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/a2a"
	"github.com/meshbridge/meshbridge/bridge/internal/gateway"
	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/manifold"
)

// An actor is a node in a home of its own, with a client at each of its doors.
type actor struct {
	name          string
	node          *hmp.Node
	mcp, a2a, hub door
}

// enter starts an actor. Every door may vote and sees the mesh level; MCP and A2A share a token.
func (s *stage) enter(name string) (*actor, error) {
	node, err := hmp.Open(hmp.Options{Home: filepath.Join(s.dir, name), Name: name, Network: &hmp.Network{}})
	if err != nil {
		return nil, err
	}
	s.afterwards(node.Close)
	a := &actor{name: name, node: node}
	url, err := s.serve(a)
	if err != nil {
		return nil, err
	}
	created, err := node.Call(s.ctx, hmp.Request{Operation: "token_create", Arguments: json.RawMessage(`{"role":"vote"}`), Caller: hmp.Owner()})
	if err != nil {
		return nil, err
	}
	client := s.httpClient(gjson.GetBytes(created, "token").Str)
	if a.mcp, err = s.mcpDoor(url, client); err != nil {
		return nil, err
	}
	if a.a2a, err = s.a2aDoor(url, client); err != nil {
		return nil, err
	}
	address, err := s.joinHub(a)
	if err != nil {
		return nil, err
	}
	a.hub = s.hubDoor(address)
	s.say(name, "%.20s…, MCP and A2A at %s, on the hub as %s", node.DID(), url, address)
	return a, nil
}

func (s *stage) serve(a *actor) (url string, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	url = "http://" + listener.Addr().String()
	agent, err := a2a.NewServer(a.node, a2a.Options{Name: a.name, BaseURL: url, Version: s.version})
	if err != nil {
		return "", errors.Join(err, listener.Close())
	}
	s.afterwards(func() error { agent.Close(); return nil })
	server := gateway.NewServer(a.node, gateway.Options{
		A2A:     agent,
		BaseURL: url, Version: s.version, Toolsets: []string{"all"}, MaxBodyBytes: 1 << 20, Logger: slog.New(slog.DiscardHandler),
	})
	s.inBackground(func(ctx context.Context) error { return gateway.Serve(ctx, server, listener) })
	return url, nil
}

func (s *stage) joinHub(a *actor) (address string, err error) {
	registered := make(chan string, 1)
	hubs := []manifold.Hub{{URL: s.hub.WebSocketURL(), Role: hmp.RoleVote, Sees: hmp.Mesh}}
	agent, err := manifold.New(manifold.Options{Hubs: hubs, Name: a.name, OnRegistered: func(hub string) {
		select {
		case registered <- hub:
		default:
		}
	}})
	if err != nil {
		return "", err
	}
	s.inBackground(func(ctx context.Context) error { return agent.Run(ctx, a.node) })
	select {
	case hub := <-registered:
		return a.name + "@" + hub, nil
	case <-s.ctx.Done():
		return "", s.ctx.Err()
	}
}

// inBackground runs something until the demo ends.
func (s *stage) inBackground(run func(context.Context) error) {
	ctx, stop := context.WithCancel(s.ctx)
	stopped := make(chan error, 1)
	go func() { stopped <- run(ctx) }()
	s.afterwards(func() error {
		stop()
		return <-stopped
	})
}
