package cli

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/meshbridge/meshbridge/bridge/internal/daemon"
)

func version() string { return daemon.ThisBuild().Version }

func newVersionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			return a.printValue(fields{"version": version(), "go": runtime.Version(), "platform": platform}, func(p printer) {
				p.line("meshbridge %s (%s, %s)", version(), runtime.Version(), platform)
			})
		},
	}
}
