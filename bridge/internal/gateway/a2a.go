package gateway

import (
	"net/http"

	"github.com/meshbridge/meshbridge/a2a"
)

// routeA2A adds the agent card, which is open to all, and the A2A bindings.
func (g *gateway) routeA2A(mux *http.ServeMux) {
	if g.options.A2A != nil {
		g.options.A2A.Mount(mux, a2a.Gate{Guard: g.guard, Open: g.open, Caller: callerOf})
	}
}
