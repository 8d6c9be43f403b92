package cli

import (
	"log/slog"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/meshbridge/meshbridge/bridge/internal/config"
	"github.com/meshbridge/meshbridge/bridge/internal/hasty"
	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/mcp"
)

func newMCPCommand(a *app) *cobra.Command {
	var project, folder string
	command := &cobra.Command{
		Use:   "mcp",
		Short: "Serve MCP on standard input and output, for a host to start",
		Long:  "Serve MCP on standard input and output, until the input closes.\nAny number of these can run at once: they share one daemon, which they start.",
		Example: `  claude mcp add meshbridge -- meshbridge mcp
  meshbridge mcp --tools memory
  meshbridge mcp --tools core,cstp --project payroll`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			settings, err := a.config()
			if err != nil {
				return err
			}
			if err := applyFlags(&settings, command, map[string]string{"tools": "mcp.tools"}); err != nil {
				return err
			}
			caller, err := hostCaller(project, folder)
			if err != nil {
				return err
			}
			service, err := a.service()
			if err != nil {
				return err
			}
			// A host shows why a server failed to start, but may hide a failed call.
			if _, err := service.Connect(command.Context()); err != nil && a.startsLocked() {
				a.note("%v", err) // each call says so too, until the agent is unlocked
			} else if err != nil {
				return err
			}
			// This process only relays, and passing a message between threads costs more than handling it.
			runtime.GOMAXPROCS(1)
			options := mcp.Options{Toolsets: settings.MCP.Tools, Version: version(), Logger: newLogger(a.stderr, max(settings.LogLevel, slog.LevelWarn), settings.LogJSON)}
			in, out, restore := hasty.Stdio(a.stdin, a.stdout)
			defer restore()
			return mcp.ServeStdio(command.Context(), service, caller, options, in, out)
		},
	}
	command.Flags().String("tools", "core", "the `toolsets` to offer, with commas: "+strings.Join(config.Toolsets(), ", "))
	command.Flags().StringVar(&project, "project", "", "the `project` of calls that name none, or - for none (default: from this folder's git remote)")
	command.Flags().StringVar(&folder, "folder", ".", "the `folder` whose git remote names the project, for a host that starts servers elsewhere")
	offer(command, "tools", config.Toolsets()...)
	return command
}

// hostCaller stands for a model in the user's own MCP host.
func hostCaller(project, folder string) (hmp.Caller, error) {
	caller := hmp.Caller{Name: "mcp", Role: hmp.RoleVote, Sees: hmp.Private, Local: true}
	switch project = strings.TrimSpace(project); project {
	case "":
		caller.Project = gitProject(folder)
		caller.ProjectInferred = caller.Project != ""
	case "*":
		return caller, invalid("--project: name one project, or - for none, which searches them all")
	case "-":
	default:
		caller.Project = project
	}
	return caller, nil
}
