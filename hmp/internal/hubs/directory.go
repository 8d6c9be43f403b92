package hubs

import (
	"cmp"
	"maps"
	"slices"

	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/hmp/internal/reply"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

func (d *Desk) status(call *op.Call, _ struct{}) (wiring.HubStatus, error) {
	return d.port.Status(call.Context)
}

type listInput struct {
	Hub string `json:"hub,omitempty" jsonschema:"maxLength=256" jsonschema_description:"A configured hub's label or name; default all."`
	reply.Size
}

type agentsInput struct {
	Capability string `json:"capability,omitempty" jsonschema:"maxLength=256"`
	listInput
}

// A listing is what all the lists have in common.
type listing struct {
	Count    int      `json:"count"`
	Problems []string `json:"problems,omitempty" jsonschema_description:"Hubs that did not answer."`
	reply.More
}

// fit keeps as many items as the reply has room for.
func fit[T any](budget *reply.Budget, items []T, problems []string) ([]T, listing) {
	budget.Spend(problems)
	kept := 0
	for kept < len(items) && budget.Offer(items[kept]) {
		kept++
	}
	return items[:kept], listing{Count: len(items), Problems: problems, More: budget.More("")}
}

// directory lists each agent once, though federated hubs list each other's.
func (d *Desk) directory(call *op.Call, hub, capability string) ([]wiring.HubAgent, []string, error) {
	agents, problems, err := fromHubs(call.Context, d.port, hub, func(hub string) ([]wiring.HubAgent, error) {
		return d.port.Agents(call.Context, hub, capability)
	})
	slices.SortStableFunc(agents, func(a, b wiring.HubAgent) int { return cmp.Or(cmp.Compare(a.Hub, b.Hub), cmp.Compare(a.Name, b.Name)) })
	return slices.CompactFunc(agents, func(a, b wiring.HubAgent) bool { return targetOf(a) == targetOf(b) }), problems, err
}

type agentsResult struct {
	Agents []wiring.HubAgent `json:"agents"`
	listing
}

func (d *Desk) agents(call *op.Call, in agentsInput) (result agentsResult, err error) {
	agents, problems, err := d.directory(call, in.Hub, in.Capability)
	budget := in.Budget()
	for i := range agents {
		agents[i].Capabilities = reply.Prefix(budget, agents[i].Capabilities)
	}
	result.Agents, result.listing = fit(budget, agents, problems)
	return result, err
}

type offer struct {
	Capability string   `json:"capability"`
	Agents     []string `json:"agents"`
}

type capabilitiesResult struct {
	Capabilities []offer `json:"capabilities"`
	listing
}

func (d *Desk) capabilities(call *op.Call, in listInput) (result capabilitiesResult, err error) {
	agents, problems, err := d.directory(call, in.Hub, "")
	offered := map[string][]string{}
	for _, agent := range agents {
		for _, capability := range agent.Capabilities {
			offered[capability] = append(offered[capability], targetOf(agent))
		}
	}
	var offers []offer
	budget := in.Budget()
	for _, capability := range slices.Sorted(maps.Keys(offered)) {
		offers = append(offers, offer{capability, reply.Prefix(budget, offered[capability])})
	}
	result.Capabilities, result.listing = fit(budget, offers, problems)
	return result, err
}

type federated struct {
	wiring.HubPeer
	Of string `json:"of" jsonschema_description:"The configured hub that it is linked to."`
}

type peersResult struct {
	Peers []federated `json:"peers"`
	listing
}

func (d *Desk) peers(call *op.Call, in listInput) (result peersResult, err error) {
	peers, problems, err := fromHubs(call.Context, d.port, in.Hub, func(hub string) (linked []federated, err error) {
		peers, err := d.port.Peers(call.Context, hub)
		for _, peer := range peers {
			linked = append(linked, federated{peer, hub})
		}
		return linked, err
	})
	result.Peers, result.listing = fit(in.Budget(), peers, problems)
	return result, err
}
