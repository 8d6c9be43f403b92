package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/bridge/internal/config"
	"github.com/meshbridge/meshbridge/bridge/internal/daemon"
	"github.com/meshbridge/meshbridge/hmp"
)

const defaultAgent = "default"

// An app is what every command is given. Most need only run.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer

	homeFlag, nameFlag string
	json               bool

	// started is set once the command line has been accepted, along with agent.
	started bool
	agent   daemon.Agent
	client  *daemon.Client
}

func (a *app) start() error {
	home, err := config.FindHome(a.homeFlag)
	if err != nil {
		return err
	}
	a.agent, err = daemon.Locate(home, cmp.Or(a.nameFlag, os.Getenv("MESHBRIDGE_NAME"), defaultAgent))
	a.started = err == nil
	return err
}

func (a *app) close() {
	if a.client != nil {
		a.client.Close()
	}
}

// config returns the agent's settings in the home's file, overridden by the environment.
func (a *app) config() (config.Config, error) {
	settings, err := config.LoadHome(a.agent.Home)
	if err != nil {
		return settings, err
	}
	settings = settings.For(a.agent.Name)
	return settings, settings.ApplyEnvironment(os.Getenv)
}

// applyFlags overrides settings with the flags that were given. keys maps a flag to its setting.
func applyFlags(settings *config.Config, command *cobra.Command, keys map[string]string) error {
	for name, key := range keys {
		if flag := command.Flag(name); flag.Changed {
			if err := settings.Set(key, flag.Value.String()); err != nil {
				return invalid("--%s: %v", name, err)
			}
		}
	}
	return nil
}

// service returns the agent's hmp.Service. Its first call starts the daemon if need be.
func (a *app) service() (*daemon.Client, error) {
	if a.client == nil {
		settings, err := config.LoadHome(a.agent.Home)
		if err != nil {
			return nil, err
		}
		if a.agent.Secret == (hmp.Secret{}) {
			if a.agent.Secret, err = a.environmentSecret(); err != nil {
				return nil, err
			}
		}
		if isTerminal(a.stderr) {
			printer{a.stderr}.text("", newcomerNote(a.agent))
		}
		a.client = daemon.NewClient(a.agent, settings.Digest)
	}
	return a.client, nil
}

// fields are an operation's arguments. It treats an optional one that is "" or nil as left out.
type fields map[string]any

// call runs an operation as the owner, showing its progress on a terminal.
// The arguments are a json.RawMessage, which is sent as it is, or a value to encode.
func (a *app) call(ctx context.Context, operation string, arguments any) (json.RawMessage, error) {
	service, err := a.service()
	if err != nil {
		return nil, err
	}
	encoded, isEncoded := arguments.(json.RawMessage)
	if !isEncoded {
		if encoded, err = json.Marshal(arguments); err != nil {
			return nil, err
		}
	}
	request := hmp.Request{Operation: operation, Arguments: encoded, Caller: hmp.Owner()}
	if isTerminal(a.stderr) {
		line := progressLine{out: a.stderr}
		defer line.clear()
		request.Progress = line.show
	}
	return service.Call(ctx, request)
}

// run calls an operation and prints its result: as JSON under --json, and otherwise with render.
func (a *app) run(ctx context.Context, operation string, arguments any, render func(printer, gjson.Result)) error {
	result, err := a.call(ctx, operation, arguments)
	if err != nil {
		return err
	}
	return a.print(result, render)
}

// untilSignal is for a command that must tidy up. The rest just die, and the
// daemon cancels their calls. A second signal ends the process at once.
func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// invalid reports a mistake in what the user gave.
func invalid(format string, args ...any) error {
	return &hmp.Error{Kind: hmp.KindInvalid, Message: fmt.Sprintf(format, args...)}
}
