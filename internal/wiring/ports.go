// Package wiring is what a node and this module's doors know of each other, and
// other modules must not: the ports by which operations reach out, and the parts
// of a node that doors use. So it can change from one release to the next.
package wiring

import (
	"cmp"
	"maps"
)

// A Connector gives a node some ports. Only this module can make one.
type Connector interface{ ports() Ports }

// Ports are a node's ways out. Any may be missing.
type Ports struct {
	A2A         A2AClient
	Hubs        Hubs
	Boards      Boards
	Automations Automations
	// Contractors take tasks outside the mesh, by scheme.
	Contractors map[string]Contractor
	// Gateway is the address at which the node is served over HTTP, for node_metrics to report.
	Gateway string
}

func (p Ports) ports() Ports { return p }

// Join gathers the connectors' ports, passing over nil. Of two of a kind, the later is kept.
func Join(connectors ...Connector) Ports {
	all := Ports{Contractors: map[string]Contractor{}}
	for _, connector := range connectors {
		if connector == nil {
			continue
		}
		p := connector.ports()
		all.A2A, all.Hubs, all.Boards = cmp.Or(p.A2A, all.A2A), cmp.Or(p.Hubs, all.Hubs), cmp.Or(p.Boards, all.Boards)
		all.Automations, all.Gateway = cmp.Or(p.Automations, all.Automations), cmp.Or(p.Gateway, all.Gateway)
		maps.Copy(all.Contractors, p.Contractors)
	}
	return all
}
