package hmp

import (
	"cmp"
	"sync"

	"github.com/meshbridge/meshbridge/hmp/internal/consensus"
	"github.com/meshbridge/meshbridge/hmp/internal/core"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/ndp"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/hmp/internal/reply"
	"github.com/meshbridge/meshbridge/store"
)

type statusResult struct {
	DID      string           `json:"did"`
	Name     string           `json:"name"`
	Mode     string           `json:"mode" jsonschema_description:"normal; isolated, with no member online; emergency, when the seats online weigh too little to decide; or core_outage, when a configured Core is down."`
	Peers    []ndp.PeerStatus `json:"peers"`
	Mesh     *meshStatus      `json:"mesh,omitempty"`
	Core     *core.Status     `json:"core,omitempty"`
	Records  uint64           `json:"records,omitempty" jsonschema_description:"How many the store holds; only for a caller that sees them all."`
	Erasures uint64           `json:"erasures,omitempty" jsonschema_description:"Rises with each erasure; likewise."`
	Caller   callerStatus     `json:"caller"`
	reply.More
}

type meshStatus struct {
	ID        store.ID `json:"id"`
	Seated    int      `json:"seated"`
	Weight    int      `json:"weight" jsonschema_description:"This agent's voting weight; 0 without a seat."`
	Addresses []string `json:"addresses,omitempty" jsonschema_description:"Where peers reach this node."`
	Problems  []string `json:"problems,omitempty"`
}

type callerStatus struct {
	Name    string     `json:"name"`
	Role    Role       `json:"role"`
	Sees    Visibility `json:"sees"`
	Project string     `json:"project,omitempty"`
}

func (n *Node) statusOperations() []op.Operation {
	return []op.Operation{op.Direct(op.Spec{
		Name: "mesh_status", Title: "Show the node's status", Toolset: op.Core, ReadOnly: true, Idempotent: true,
		Description: "Show this agent's identity, mode and peers, and your own role, level and project.",
	}, n.status)}
}

type statusInput struct {
	Brief bool `json:"brief,omitempty" jsonschema_description:"Leave out the peers, which spares asking them."`
	reply.Size
}

func (n *Node) status(call *op.Call, in statusInput) (statusResult, error) {
	caller, survey := call.Caller, n.mesh.Survey()
	if !in.Brief && caller.Reads(Mesh) {
		var probe sync.WaitGroup
		probe.Go(func() { n.core.Probe(call.Context) })
		survey.Check(call.Context)
		probe.Wait()
	}
	result := statusResult{
		DID: n.DID(), Name: n.options.Name,
		Caller: callerStatus{Name: caller.Name, Role: caller.Role, Sees: cmp.Or(caller.Sees, Public), Project: caller.Project},
	}
	err := call.View(func(tx *ledger.Tx) error {
		roll, err := consensus.CurrentRoll(tx)
		if result.Mode = n.withCore(tx, survey.Mode(tx, roll)); err != nil || !caller.Reads(Mesh) {
			return err
		}
		budget := in.Budget()
		result.Mesh = &meshStatus{ID: tx.Mesh(), Seated: len(roll.Seats), Weight: roll.Weight(tx.Self()), Addresses: n.mesh.Addresses()}
		if result.Core = n.core.Status(); result.Core != nil && !caller.Reads(Private) {
			result.Core.Endpoints = nil // their problems name the user's servers
		}
		if caller.Reads(Private) {
			result.Records, result.Erasures, result.Mesh.Problems = tx.Head(), tx.Erasures(), reply.Prefix(budget, n.mesh.Problems())
		}
		budget.Spend(result)
		for _, peer := range survey.Peers(tx) {
			if !in.Brief && budget.Offer(peer) {
				result.Peers = append(result.Peers, peer)
			}
		}
		result.More = budget.More("")
		return nil
	})
	return result, err
}
