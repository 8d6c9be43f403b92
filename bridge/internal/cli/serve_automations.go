package cli

import (
	"context"
	"errors"
	"sync"

	"github.com/meshbridge/meshbridge/bridge/internal/automation"
	"github.com/meshbridge/meshbridge/bridge/internal/config"
	"github.com/meshbridge/meshbridge/bridge/internal/daemon"
	"github.com/meshbridge/meshbridge/bridge/internal/sink"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

// automated is a daemon's automations and sinks, and its node's wiring.Automations.
type automated struct {
	*automation.Runner
	sinks sink.Set // set before the runner is attached
}

// startAutomated is daemon.Start with the agent's automations and sinks, which begin when their door does.
func (a *app) startAutomated(ctx context.Context, settings config.Config, options daemon.Options) (*daemon.Daemon, *automated, error) {
	automations, sinks := settings.AutomationsOf(a.agent.Name), settings.SinksOf(a.agent.Name)
	all := &automated{Runner: automation.NewRunner(automations, automation.Options{Home: a.agent.Home, Version: version(), Logger: options.Node.Logger})}
	options.Node.Connectors = append(options.Node.Connectors, wiring.Ports{Automations: all})
	if len(automations)+len(sinks) > 0 {
		options.IdleTimeout = 0
	}
	d, err := daemon.Start(ctx, a.agent, options)
	if err != nil {
		return nil, nil, err
	}
	if all.sinks, err = sink.Open(ctx, d.Node, sinks, sink.Options{Home: a.agent.Home, Version: version(), Logger: options.Node.Logger}); err == nil {
		err = all.Attach(ctx, d.Node)
	}
	if err != nil {
		return nil, nil, errors.Join(err, d.Close())
	}
	return d, all, nil
}

func (all *automated) List(ctx context.Context) (automations, sinks []wiring.AutomationStatus, err error) {
	if automations, err = all.Runner.List(ctx); err == nil {
		sinks, err = all.sinks.List(ctx)
	}
	return automations, sinks, err
}

func (all *automated) door(ctx context.Context) error {
	var running sync.WaitGroup
	running.Go(func() { all.sinks.Serve(ctx) })
	all.Serve(ctx)
	running.Wait()
	return nil
}
