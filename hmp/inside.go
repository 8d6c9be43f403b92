package hmp

import (
	"context"
	"maps"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/meshbridge/meshbridge/hmp/internal/a2acall"
	"github.com/meshbridge/meshbridge/hmp/internal/automation"
	"github.com/meshbridge/meshbridge/hmp/internal/gmp"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

// hatch is how this module's doors get inside. The alias keeps the embedded field unexported.
type hatch = wiring.Hatch

// inside is a node as a wiring.Node, which describes its methods.
type inside struct{ *Node }

func (n inside) Awaited() bool { return n.mesh.Awaited() || n.work.Busy() }

func (n inside) FS() vfs.FS { return n.options.FS }

func (n inside) Mirror(ctx context.Context, reading wiring.Reading) (wiring.Differences, error) {
	return automation.Mirror(ctx, n.ledger, reading)
}

// newCoordinator lets the options' own contractors replace those that came with the ports.
func (n *Node) newCoordinator() *gmp.Coordinator {
	contractors := map[string]Contractor{}
	if n.ports.A2A != nil {
		contractors["a2a"] = a2acall.Contractor{Client: n.ports.A2A, Ledger: n.ledger, Running: n.running}
	}
	maps.Copy(contractors, n.ports.Contractors)
	maps.Copy(contractors, n.options.Contractors)
	var capabilities []string
	if n.options.Network != nil {
		capabilities = n.options.Network.Capabilities
	}
	return gmp.NewCoordinator(n.ledger, n.mesh, n.judge, n.options.Tasks, capabilities, contractors)
}
