package cli

import (
	"context"
	"io"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/meshbridge/meshbridge/bridge/internal/config"
	"github.com/meshbridge/meshbridge/bridge/internal/daemon"
	"github.com/meshbridge/meshbridge/bridge/internal/login"
)

func newServiceCommand(a *app) *cobra.Command {
	return parentCommand("service", "Start the daemon at login, with systemd or launchd",
		newServiceInstallCommand(a),
		&cobra.Command{
			Use: "status", Short: "Show whether the service is installed, running and up to date", Args: cobra.NoArgs,
			RunE: a.withLoginService(a.printService),
		},
		&cobra.Command{
			Use: "uninstall", Short: "Stop the service and remove it, keeping the home", Args: cobra.NoArgs,
			RunE: a.withLoginService(a.uninstallService),
		},
	)
}

func (a *app) withLoginService(use func(context.Context, login.Service) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, _ []string) error {
		service, err := login.For(runtime.GOOS, a.agent.Home, a.agent.Name)
		if err != nil {
			return err
		}
		return use(command.Context(), service)
	}
}

func (a *app) uninstallService(ctx context.Context, service login.Service) error {
	removed, err := service.Uninstall(ctx)
	if err != nil {
		return err
	}
	return a.printValue(fields{"removed": removed, "file": service.File}, func(p printer) {
		if removed {
			p.line("Stopped the service and removed %s. The daemon starts on demand again.", service.File)
		} else {
			p.line("Agent %s of %s has no service.", a.agent.Name, a.agent.Home)
		}
	})
}

func (a *app) printService(ctx context.Context, service login.Service) error {
	state, err := service.State(ctx)
	if err != nil {
		return err
	}
	report := fields{"name": service.Name, "file": service.File, "installed": state.Installed, "running": false}
	info, answers := a.agent.Probe(ctx)
	running, outdated := answers && info.PID == state.PID, false
	if running {
		settings, err := config.LoadHome(a.agent.Home)
		outdated = err != nil || settings.Digest != info.ConfigDigest || daemon.ThisBuild().NewerThan(info.Build)
		report["running"], report["pid"], report["url"], report["version"], report["outdated"] = true, info.PID, info.URL, info.Version, outdated
	}
	install := "meshbridge" + a.placeFlags() + " service install"
	return a.printValue(report, func(p printer) {
		if !state.Installed && !running {
			p.line("Agent %s has no service. To start its daemon at login: %s", a.agent.Name, install)
			return
		}
		p.line("Service  %s, for agent %s", service.Name, a.agent.Name)
		p.line("File     %s", service.File)
		switch {
		case running:
			p.line("Daemon   process %d, %s, serving at %s", info.PID, info.Version, info.URL)
		case state.PID != 0:
			p.line("Daemon   process %d, which does not answer yet", state.PID)
		default:
			p.line("Daemon   not running as the service; if it failed, see %s", service.Errors)
			p.line("It starts at the next login, or now with: %s", install)
		}
		if outdated {
			p.line("It started before the binary or config.yaml last changed. To restart it: %s", install)
		}
	})
}

// withStderr adds standard error to the log, unless it is that very file, as under launchd.
func (a *app) withStderr(log io.Writer) io.Writer {
	if stderr, isFile := a.stderr.(*os.File); isFile {
		ours, _ := stderr.Stat()
		if logged, err := os.Stat(a.agent.LogPath()); err == nil && os.SameFile(ours, logged) {
			return log
		}
	}
	return io.MultiWriter(log, a.stderr)
}
