package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/meshbridge/meshbridge/bridge/internal/config"
	"github.com/meshbridge/meshbridge/bridge/internal/daemon"
	"github.com/meshbridge/meshbridge/bridge/internal/gateway"
	"github.com/meshbridge/meshbridge/hmp"
)

func newServeCommand(a *app) *cobra.Command {
	var file string
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the daemon in the foreground, with MCP, A2A and REST over HTTP",
		Long:  "Run the daemon in the foreground, with MCP, A2A and REST on 127.0.0.1 unless --listen says otherwise.\nIt takes over from a daemon that was started on demand, whose clients carry on.",
		Example: `  meshbridge serve
  meshbridge serve --port 8080 --manifold ws://127.0.0.1:8768 --manifold-allow write`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			settings, err := a.serveConfig(command, file)
			if err != nil {
				return err
			}
			if _, err := a.findSecret(presentSecret()); err != nil {
				return err
			}
			ctx, stop := untilSignal(command.Context())
			defer stop()
			return a.serve(ctx, settings)
		},
	}
	flags := command.Flags()
	flags.StringVar(&file, "config", "", "read this `file` instead of the home's config.yaml")
	addGatewayFlags(command)
	flags.String("vote", "ask", "ask for a seat, and vote in this `mode`: ask (from the inbox), rules or core")
	offer(command, "vote", "ask", "rules", "core")
	addNetworkFlags(command)
	return command
}

func (a *app) serveConfig(command *cobra.Command, file string) (settings config.Config, err error) {
	if file == "" {
		settings, err = a.config()
	} else if settings, err = config.Load(file); err == nil {
		settings = settings.For(a.agent.Name)
		err = settings.ApplyEnvironment(os.Getenv)
	}
	if err != nil {
		return settings, err
	}
	if err := a.applyGatewayFlags(&settings, command); err != nil {
		return settings, err
	}
	settings.Vote.Seat = settings.Vote.Seat || command.Flag("vote").Changed
	return settings, errors.Join(applyFlags(&settings, command, map[string]string{"vote": "vote.mode"}), applyNetworkFlags(&settings, command))
}

func (a *app) serve(ctx context.Context, settings config.Config) error {
	// The port comes first, so that failing to get it leaves a running daemon alone.
	listener, err := gateway.Listen(settings.HTTP)
	if err != nil {
		return err
	}
	defer listener.Close()
	log, err := a.agent.OpenLog()
	if err != nil {
		return err
	}
	defer log.Close()
	options := a.daemonOptions(settings, a.withStderr(log))
	options.URL, options.IdleTimeout = listener.URL, 0
	networks, err := a.prepareNetworks(settings, &options)
	if err != nil {
		return err
	}
	d, automations, err := a.startAutomated(ctx, settings, options)
	if err != nil {
		return err
	}
	agent, agentDoor, err := a.openA2A(d.Node, settings, options.URL, options.Node.Logger)
	if err != nil {
		return errors.Join(err, d.Close())
	}
	defer agent.Close()
	if err := networks.openBoard(d.Node); err != nil {
		return errors.Join(err, d.Close())
	}
	routes := a.gatewayOptions(settings, listener, options.Node.Logger)
	routes.Hooks, routes.A2A = automations.Hooks(), agent
	server := gateway.NewServer(d.Node, routes)
	if err := a.printAddresses(options.URL, d.Node.DID(), networks); err != nil {
		return errors.Join(err, d.Close())
	}
	return runDoors(d,
		agentDoor,
		func(ctx context.Context) error { return gateway.Serve(ctx, server, listener) },
		automations.door,
		networks.door(d.Node),
	)
}

func (a *app) printAddresses(url, did string, networks *networks) error {
	return a.printValue(fields{"url": url, "name": a.agent.Name, "did": did, "blackboard": networks.boardURL}, func(p printer) {
		p.line("Serving at %s", url)
		p.line("  Agent  %s, %s", a.agent.Name, did)
		p.line("  MCP    %s/mcp", url)
		p.line("  A2A    %s/a2a, with its card at /.well-known/agent-card.json", url)
		p.line("  REST   POST %s/v1/OPERATION, described at /openapi.json", url)
		p.line("  Page   %s/, the console", url)
		p.line("  Also   /graphql, /v1/events, /metrics and /healthz")
		p.line("Callers need a bearer token: meshbridge%s token create --role write", a.placeFlags())
		networks.describe(p)
	})
}

// placeFlags repeats --home and --name, for a command that the user is told to run.
func (a *app) placeFlags() (flags string) {
	if a.homeFlag != "" {
		flags += fmt.Sprintf(" --home %q", a.agent.Home)
	}
	if a.nameFlag != "" {
		flags += " --name " + a.agent.Name
	}
	return flags
}

// newDaemonCommand is what a client runs when it finds no daemon.
func newDaemonCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: daemon.Command, Hidden: true, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			signal.Ignore(syscall.SIGPIPE) // the launcher may be gone before it is told
			ctx, stop := untilSignal(command.Context())
			defer stop()
			d, doors, err := a.startOnDemand(ctx)
			daemon.Announce(os.Stdout, err)
			if err != nil {
				return err
			}
			return runDoors(d, doors...)
		},
	}
}

func (a *app) startOnDemand(ctx context.Context) (*daemon.Daemon, []door, error) {
	log, err := a.agent.OpenLog() // open until the process ends
	if err != nil {
		return nil, nil, err
	}
	if a.agent.Secret, err = daemon.ReadSecret(a.stdin); err != nil {
		return nil, nil, err
	}
	settings, err := config.LoadHome(a.agent.Home)
	if err != nil {
		return nil, nil, err
	}
	options := a.daemonOptions(settings.For(a.agent.Name), log)
	networks, err := a.prepareNetworks(settings, &options)
	if err != nil {
		return nil, nil, err
	}
	d, automations, err := a.startAutomated(ctx, settings, options)
	if err != nil {
		options.Node.Logger.Error("daemon did not start", "error", err)
		return nil, nil, err
	}
	if err := networks.openBoard(d.Node); err != nil { // a sibling may have the port, and the memory is still wanted
		options.Node.Logger.Error("the blackboard is not served", "error", err)
	}
	return d, []door{automations.door, networks.door(d.Node)}, nil
}

func (a *app) daemonOptions(settings config.Config, log io.Writer) daemon.Options {
	return daemon.Options{
		Node: hmp.Options{
			Projects: settings.Projects, Network: settings.Network(a.agent.Home), CSTP: settings.CSTP, Ethics: settings.Ethics, Voting: settings.Vote,
			Connectors: []hmp.Connector{settings.A2A.Connector()},
			Core:       settings.Core.Options(a.agent.Home), Tasks: settings.Tasks, Logger: newLogger(log, settings.LogLevel, settings.LogJSON),
			Uncompressed: !settings.Compress,
		},
		ConfigDigest: settings.Digest,
		IdleTimeout:  settings.IdleTimeout,
	}
}

func newLogger(out io.Writer, level slog.Level, asJSON bool) *slog.Logger {
	if asJSON {
		return slog.New(slog.NewJSONHandler(out, &slog.HandlerOptions{Level: level}))
	}
	return slog.New(slog.NewTextHandler(out, &slog.HandlerOptions{Level: level}))
}

// A door serves until its context ends.
type door func(context.Context) error

// runDoors runs until the daemon leaves or a door fails, and then closes the daemon.
func runDoors(d *daemon.Daemon, doors ...door) error {
	ctx, closeDoors := context.WithCancel(d.Leaving())
	defer closeDoors()
	failures := make([]error, len(doors))
	var running sync.WaitGroup
	for i, serve := range doors {
		running.Go(func() {
			if err := serve(ctx); err != nil && ctx.Err() == nil {
				failures[i] = err
				closeDoors()
			}
		})
	}
	<-ctx.Done()
	running.Wait()
	return errors.Join(append(failures, d.Close())...)
}

// publicName is what hubs and A2A clients call the agent.
func (a *app) publicName() string {
	if a.agent.Name == defaultAgent {
		return "meshbridge"
	}
	return a.agent.Name
}
