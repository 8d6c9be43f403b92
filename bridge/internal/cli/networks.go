package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/meshbridge/meshbridge/bridge/internal/config"
	"github.com/meshbridge/meshbridge/bridge/internal/daemon"
	"github.com/meshbridge/meshbridge/bridge/internal/gateway"
	"github.com/meshbridge/meshbridge/hardcore"
	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/wiring"
	"github.com/meshbridge/meshbridge/manifold"
)

// networks are a daemon's Manifold agent and its blackboards.
type networks struct {
	name   string
	hubs   []manifold.Hub
	agent  *manifold.Agent
	logger *slog.Logger

	blackboard config.Blackboard
	boardDir   string
	boards     *hardcore.Boards
	// These are set by openBoard.
	board    *hardcore.Board
	listener net.Listener
	boardURL string
}

func addNetworkFlags(command *cobra.Command) {
	defaults, flags := config.Default().Manifold, command.Flags()
	flags.StringArray("manifold", nil, "register with the Manifold hub at this ws:// or wss:// `url`; repeat it for several")
	flags.String("manifold-rest", "", "the `url` of the hub's HTTP API, if its ports are not the usual ones")
	flags.String("manifold-allow", defaults.Allow.String(), "the `role` of unsigned tasks: read, write, vote or admin")
	flags.String("manifold-see", defaults.See.String(), "the most private `level` that unsigned tasks may read")
	flags.String("blackboard", "", "serve a Hardcore blackboard at this `host:port`, such as 127.0.0.1:8080")
	flags.Bool("blackboard-expose", false, "let the blackboard listen beyond loopback, though it has no authentication")
	offer(command, "manifold-allow", roles...)
	offer(command, "manifold-see", levels...)
}

func applyNetworkFlags(settings *config.Config, command *cobra.Command) error {
	if urls, _ := command.Flags().GetStringArray("manifold"); command.Flag("manifold").Changed {
		if err := settings.Set("manifold.url", strings.Join(urls, ",")); err != nil {
			return invalid("--manifold: %v", err)
		}
	}
	return applyFlags(settings, command, map[string]string{
		"manifold-rest": "manifold.rest", "manifold-allow": "manifold.allow", "manifold-see": "manifold.see",
		"blackboard": "blackboard.listen", "blackboard-expose": "blackboard.expose",
	})
}

// prepareNetworks gives a node that is yet to open its ways to them.
func (a *app) prepareNetworks(settings config.Config, options *daemon.Options) (*networks, error) {
	hubs, err := settings.Manifold.Hubs()
	if err = errors.Join(err, settings.CheckScreening(), settings.Blackboard.Check()); err != nil {
		return nil, invalid("%v", err)
	}
	n := &networks{
		name: cmp.Or(settings.Manifold.Name, a.publicName()), hubs: hubs, logger: options.Node.Logger,
		blackboard: settings.Blackboard, boardDir: filepath.Join(a.agent.Dir, wiring.BoardFolder), boards: new(hardcore.Boards),
	}
	n.agent, err = manifold.New(manifold.Options{
		Hubs: hubs, Name: n.name, Capabilities: settings.Manifold.Capabilities, Signers: settings.Manifold.Signers, Logger: n.logger,
	})
	if err != nil {
		return nil, invalid("%v", err)
	}
	for name, address := range settings.Blackboard.Remotes {
		client, err := hardcore.NewClient(address)
		if err != nil {
			return nil, invalid("blackboard.remotes.%s: %v", name, err)
		}
		n.boards.Add(name, client)
	}
	node := &options.Node
	node.Connectors, node.Screening = append(node.Connectors, n.agent.Connector(), n.boards.Connector()), settings.Screening
	otherwise := options.Needed
	options.Needed = func() bool { return len(hubs) > 0 || n.blackboard.Listen != "" || (otherwise != nil && otherwise()) }
	return n, nil
}

// openBoard comes after the daemon's start, since the daemon that it replaces may have had the port.
// A board that is not served is opened all the same, for backups and erasure.
func (n *networks) openBoard(node *hmp.Node) (err error) {
	var listener net.Listener
	if n.blackboard.Listen != "" {
		if listener, err = net.Listen("tcp", n.blackboard.Listen); err != nil {
			err = fmt.Errorf("blackboard: %w; choose another address with --blackboard or blackboard.listen", err)
		}
	}
	if listener != nil {
		if err := n.keepBoard(node); err != nil {
			return errors.Join(err, listener.Close())
		}
		return n.offerBoard(listener)
	}
	if stored, _ := os.ReadDir(n.boardDir); len(stored) > 0 {
		if err := n.keepBoard(node); err != nil {
			n.logger.Error("the blackboard is not open", "error", err)
		}
	}
	return err
}

func (n *networks) keepBoard(node *hmp.Node) (err error) {
	named, _, _ := net.SplitHostPort(n.blackboard.Listen)
	n.board, err = hardcore.Open(hardcore.Options{
		Dir: n.boardDir, FS: wiring.Inside(node).FS(), Exposed: n.blackboard.Expose, Hosts: append([]string{named}, n.blackboard.Hosts...), Logger: n.logger,
	})
	n.boards.Keep(n.board)
	return err
}

func (n *networks) offerBoard(listener net.Listener) error {
	// The node's own posts link to objects by this host, so it is one that readers can use.
	bound, hosts := listener.Addr().(*net.TCPAddr), n.blackboard.Hosts
	host := bound.IP.String()
	if !bound.IP.IsLoopback() && len(hosts) > 0 {
		host = hosts[0]
	} else if bound.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	address := "http://" + net.JoinHostPort(host, strconv.Itoa(bound.Port))
	client, err := hardcore.NewClient(address)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	n.listener, n.boardURL = listener, address
	n.boards.Add(hardcore.OwnBoard, client)
	return nil
}

// door runs the agent and serves the board, if it has a port.
func (n *networks) door(node *hmp.Node) door {
	return func(ctx context.Context) error {
		if n.board == nil {
			return n.agent.Run(ctx, node)
		} else if n.listener == nil {
			return errors.Join(n.agent.Run(ctx, node), n.board.Close())
		}
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		server := gateway.NewBoardServer(n.board, n.logger)
		served := make(chan error, 1)
		go func() {
			defer stop()
			served <- server.Serve(n.listener)
		}()
		err := n.agent.Run(ctx, node)
		draining, cancel := context.WithTimeout(context.Background(), daemon.DrainTime)
		defer cancel()
		if server.Shutdown(draining) != nil {
			server.Close()
		}
		if failure := <-served; !errors.Is(failure, http.ErrServerClosed) {
			err = errors.Join(err, failure)
		}
		return errors.Join(err, n.board.Close())
	}
}

// describe says how to reach the agent and the board.
func (n *networks) describe(p printer) {
	if n.listener != nil {
		p.line("Blackboard at %s, with no token: curl %s/len", n.boardURL, n.boardURL)
	}
	for _, hub := range n.hubs {
		shown, _, _ := strings.Cut(hub.URL, "?")
		p.line("Manifold agent %s, at %s. Unsigned tasks have the %s role and see %s.", n.name, shown, cmp.Or(hub.Role, hmp.RoleRead), cmp.Or(hub.Sees, hmp.Public))
		if hub.RESTURL() == "" {
			p.line("  Its ports are not the usual ones: give its HTTP API with --manifold-rest or its rest setting, or put that for $HUB here:")
		}
		p.line("  %s", n.curl(hub))
	}
}

func (n *networks) curl(hub manifold.Hub) string {
	quote := func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
	address, key := `"$HUB/task"`, ""
	if hub.RESTURL() != "" {
		address = quote(hub.RESTURL() + "/task")
	}
	if hub.APIKey != "" {
		key = ` -H "Authorization: Bearer $MESHBRIDGE_MANIFOLD_API_KEY"`
	}
	task := fmt.Sprintf(`{"target":%q,"command":"iqp_query","args":{"query":"fire risk"}}`, n.name)
	return fmt.Sprintf("curl -s %s%s -H 'Content-Type: application/json' -d %s", address, key, quote(task))
}
