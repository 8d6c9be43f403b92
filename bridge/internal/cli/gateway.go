package cli

import (
	"log/slog"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/meshbridge/meshbridge/bridge/internal/config"
	"github.com/meshbridge/meshbridge/bridge/internal/console"
	"github.com/meshbridge/meshbridge/bridge/internal/gateway"
)

// gatewayFlags maps serve's flags for HTTP to their settings.
var gatewayFlags = map[string]string{
	"port": "http.port", "listen": "http.listen", "hosts": "http.hosts", "url": "http.url",
	"tls-cert": "http.tls_cert", "tls-key": "http.tls_key", "plain-http": "http.plain", "log-format": "log_format",
}

func addGatewayFlags(command *cobra.Command) {
	defaults, flags := config.Default().HTTP, command.Flags()
	flags.Int("port", defaults.Port, "the port; 0 picks a free one")
	flags.String("listen", defaults.Listen.String(), "the IP `address` to listen on; beyond loopback it needs TLS or --plain-http")
	flags.String("hosts", "", "further `names` that requests may call the server by, with commas between")
	flags.String("url", "", "the public `address`, if clients come through a proxy")
	flags.String("tls-cert", "", "serve HTTPS with this PEM `file` of certificates")
	flags.String("tls-key", "", "the PEM `file` of the certificate's key")
	flags.Bool("plain-http", false, "allow listening beyond loopback without TLS")
	flags.String("log-format", "text", "the log's `format`: text or json")
	offer(command, "log-format", "text", "json")
}

// applyGatewayFlags also places the TLS files: a flag's path starts at the working folder, and a setting's at the home.
func (a *app) applyGatewayFlags(settings *config.Config, command *cobra.Command) error {
	if err := applyFlags(settings, command, gatewayFlags); err != nil {
		return err
	}
	for flag, path := range map[string]*string{"tls-cert": &settings.HTTP.TLSCert, "tls-key": &settings.HTTP.TLSKey} {
		if *path != "" && !filepath.IsAbs(*path) && !command.Flag(flag).Changed {
			*path = filepath.Join(a.agent.Home, *path)
		}
	}
	if err := settings.OIDC.Check(); err != nil {
		return invalid("%v", err)
	}
	return nil
}

func (a *app) gatewayOptions(settings config.Config, port gateway.Port, logger *slog.Logger) gateway.Options {
	if !settings.HTTP.Listen.IsLoopback() {
		logger.Warn("listening beyond loopback", "address", port.Addr().String(), "tls", port.TLS != nil)
	} else if port.URL != port.Direct {
		logger.Info("listening for a proxy", "address", port.Direct)
	}
	return gateway.Options{
		BaseURL: port.URL, Version: version(), Logger: logger,
		Hosts: settings.HTTP.Hosts, Toolsets: settings.HTTP.Tools, MaxBodyBytes: int64(settings.HTTP.MaxBodyMB) << 20,
		RequestsPerSecond: settings.HTTP.RequestsPerSecond, OIDC: settings.OIDC, TLS: port.TLS, Page: console.Page(),
	}
}
