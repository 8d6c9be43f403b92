package demo

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/meshbridge/meshbridge/bridge/internal/automation"
	"github.com/meshbridge/meshbridge/bridge/internal/config"
	"github.com/meshbridge/meshbridge/bridge/internal/gateway"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

const weatherSettings = `automations:
  weather:
    description: Reads the mast on the north ridge
    every: 30s
    http: {url: "http://%s"}
    publish:
      concept: Weather
      facts: ["The wind is {{wind}} km/h from the west", "Humidity is {{humidity}} per cent"]
      visibility: mesh
`

// sinkless is a runner as a node's wiring.Automations.
type sinkless struct{ *automation.Runner }

func (r sinkless) List(ctx context.Context) (automations, sinks []wiring.AutomationStatus, err error) {
	automations, err = r.Runner.List(ctx)
	return automations, nil, err
}

// weatherAutomation starts a make-believe weather mast on loopback, and returns a real automation that reads it.
func (s *stage) weatherAutomation() (sinkless, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return sinkless{}, err
	}
	var readings atomic.Int64
	mast := &http.Server{ReadHeaderTimeout: time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		n := readings.Add(1)
		fmt.Fprintf(w, `{"wind": %d, "humidity": %d}`, 18+n*7%15, 24-n%6)
	})}
	s.inBackground(func(ctx context.Context) error { return gateway.Serve(ctx, mast, listener) })
	if err := os.WriteFile(config.Path(s.dir), fmt.Appendf(nil, weatherSettings, listener.Addr()), 0o600); err != nil {
		return sinkless{}, err
	}
	settings, err := config.LoadHome(s.dir)
	return sinkless{automation.NewRunner(settings.Automations, automation.Options{Home: s.dir, Version: s.version, Logger: slog.New(slog.DiscardHandler)})}, err
}
