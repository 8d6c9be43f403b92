package hmp

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
)

// durationBounds are the upper bounds of the buckets of a call's time, in seconds.
var durationBounds = []float64{0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10}

// A meter counts the calls through every door since the node opened.
type meter struct {
	mu    sync.Mutex
	calls map[string]*callFigures
}

type callFigures struct {
	Operation string            `json:"operation"`
	Outcomes  map[string]uint64 `json:"outcomes" jsonschema_description:"Calls by outcome: ok, or the kind of error."`
	Seconds   float64           `json:"seconds" jsonschema_description:"The time of them all."`
	Within    []uint64          `json:"within" jsonschema_description:"How many took at most each of bounds."`
}

func (m *meter) count(operation, outcome string, took time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.calls == nil {
		m.calls = map[string]*callFigures{}
	}
	figures := m.calls[operation]
	if figures == nil {
		figures = &callFigures{Operation: operation, Outcomes: map[string]uint64{}, Within: make([]uint64, len(durationBounds))}
		m.calls[operation] = figures
	}
	figures.Outcomes[outcome]++
	figures.Seconds += took.Seconds()
	for i, bound := range durationBounds {
		if took.Seconds() <= bound {
			figures.Within[i]++
		}
	}
}

func (m *meter) read() (all []callFigures) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, f := range m.calls {
		all = append(all, callFigures{Operation: f.Operation, Outcomes: maps.Clone(f.Outcomes), Seconds: f.Seconds, Within: slices.Clone(f.Within)})
	}
	slices.SortFunc(all, func(a, b callFigures) int { return strings.Compare(a.Operation, b.Operation) })
	return all
}

type metricsResult struct {
	Records     uint64        `json:"records"`
	Erasures    uint64        `json:"erasures"`
	StoreBytes  uint64        `json:"store_bytes"`
	Peers       int           `json:"peers"`
	PeersOnline int           `json:"peers_online"`
	Subscribers int           `json:"subscribers" jsonschema_description:"Event streams and waiting reads."`
	Gateway     string        `json:"gateway,omitempty" jsonschema_description:"Where the HTTP doors are, if they are open."`
	Blackboards []string      `json:"blackboards,omitempty" jsonschema_description:"The names of those that it can use; local is its own."`
	A2AAgents   []string      `json:"a2a_agents,omitempty" jsonschema_description:"The names of those that it may call."`
	Bounds      []float64     `json:"bounds" jsonschema_description:"Lengths of time, in seconds."`
	Calls       []callFigures `json:"calls" jsonschema_description:"Through every door, since the node started."`
}

func (n *Node) metricsOperations() []op.Operation {
	return []op.Operation{op.Direct(op.Spec{
		Name: "node_metrics", Title: "Read the node's figures", Toolset: op.Admin, ReadOnly: true, Idempotent: true,
		Description: "Count the node's records, peers, subscribers and calls. It needs a caller that sees private.",
	}, n.metrics)}
}

func (n *Node) metrics(call *op.Call, _ struct{}) (metricsResult, error) {
	if !call.Caller.Reads(Private) || call.Caller.Confined {
		return metricsResult{}, fault.New(fault.Forbidden, "the figures count private records in every project, so they need a caller that sees those: "+
			"meshbridge token create --role read --see private --allow node_metrics,consensus_metrics")
	}
	result := metricsResult{StoreBytes: n.ledger.DiskUsage(), Subscribers: n.events.Readers(), Bounds: durationBounds, Calls: n.meter.read()}
	result.Gateway = n.ports.Gateway
	if n.ports.Boards != nil {
		result.Blackboards = n.ports.Boards.Names()
	}
	if n.ports.A2A != nil {
		result.A2AAgents = n.ports.A2A.Agents()
	}
	survey := n.mesh.Survey()
	err := call.View(func(tx *ledger.Tx) error {
		result.Records, result.Erasures = tx.Head(), tx.Erasures()
		for _, peer := range survey.Peers(tx) {
			if result.Peers++; peer.Online {
				result.PeersOnline++
			}
		}
		return nil
	})
	return result, err
}
