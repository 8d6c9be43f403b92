// Package hmp is an embeddable node of the HyperCortex Mesh Protocol: a signed
// knowledge graph and diary, with votes and decisions, synced peer to peer.
//
// Everything that a node does is an operation of the catalogue. Open a Node,
// and Call it with an operation's name, JSON arguments and a Caller. Operations
// lists them, with their schemas.
//
// Packages mcp, a2a and manifold serve a Node to other agents, and a Connector from
// a2a, manifold or hardcore lets its operations reach them.
//
// Structs gain fields from one release to the next, so write their literals with keys.
package hmp

import (
	"context"
	"encoding/json"
	"runtime/debug"
	"sync"

	"github.com/meshbridge/meshbridge/hmp/internal/audit"
	"github.com/meshbridge/meshbridge/hmp/internal/backup"
	"github.com/meshbridge/meshbridge/hmp/internal/consensus"
	"github.com/meshbridge/meshbridge/hmp/internal/core"
	"github.com/meshbridge/meshbridge/hmp/internal/egp"
	"github.com/meshbridge/meshbridge/hmp/internal/egp/blind"
	"github.com/meshbridge/meshbridge/hmp/internal/events"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/gmp"
	"github.com/meshbridge/meshbridge/hmp/internal/governance"
	"github.com/meshbridge/meshbridge/hmp/internal/hubs"
	"github.com/meshbridge/meshbridge/hmp/internal/iqp"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/ndp"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/hmp/internal/privacy"
	"github.com/meshbridge/meshbridge/hmp/internal/tokens"
	"github.com/meshbridge/meshbridge/hmp/internal/trust"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

// A Node is one agent. It is safe for concurrent use, and many can run in one process.
type Node struct {
	hatch
	options     Options
	ports       wiring.Ports
	files       backup.Agent
	ledger      *ledger.Ledger
	mesh        *ndp.Mesh
	clerk       *governance.Clerk
	judge       *egp.Judge
	office      *blind.Office
	disclosures *privacy.Log
	federation  *iqp.Federation
	work        *gmp.Coordinator
	core        *core.Client // nil if none is configured
	events      *events.Feed
	audit       *audit.Trail
	meter       meter
	health      health
	desk        *hubs.Desk
	operations  map[string]op.Operation

	// running ends the background work, which background counts.
	running    context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
}

// Open opens an agent, making its identity and store on first use.
func Open(options Options) (*Node, error) {
	options, files, err := options.unlock()
	if err == nil {
		err = files.Settle()
	}
	if err != nil {
		return nil, err
	}
	n := &Node{options: options, ports: wiring.Join(options.Connectors...), files: files, operations: map[string]op.Operation{}}
	n.files.Boards = n.ports.Boards
	n.hatch = wiring.NewHatch(inside{n})
	if n.core, err = core.New(options.Core, options.Logger); err != nil {
		return nil, err
	}
	n.ledger, err = files.OpenLedger(files.Dir)
	if err != nil {
		return nil, err
	}
	n.running, n.stop = context.WithCancel(context.Background())
	n.disclosures = privacy.NewLog(n.ledger, options.Logger)
	n.mesh, err = ndp.Open(n.ledger, ndp.Options{
		Home: options.Home, Name: options.Name, Network: options.Network, Disclosed: n.disclosures.Disclosed, FS: options.FS, Logger: options.Logger,
	})
	if err == nil {
		n.clerk, err = governance.NewClerk(n.ledger, options.Voting, n.mesh, adviser{n.core}, options.Logger)
	}
	if err != nil {
		n.stop()
		n.ledger.Close()
		return nil, err
	}
	n.judge, n.office = egp.NewJudge(options.Home, options.Ethics), blind.NewOffice(n.ledger, n.mesh, options.Logger)
	n.federation = iqp.NewFederation(n.ledger, n.mesh, n.disclosures)
	n.work = n.newCoordinator()
	n.audit = audit.NewTrail(n.ledger, options.Logger)
	n.events = events.NewFeed(n.ledger, n.running.Done())
	n.desk = hubs.NewDesk(n.ledger, n.mesh, n.ports.Hubs, options.Home, options.Screening)
	for _, operation := range catalogue(n) {
		n.operations[operation.Name] = operation
	}
	n.mesh.Start()
	n.startEthics()
	n.spawn(n.work.Run)
	n.spawn(n.clerk.Run)
	return n, nil
}

func (o Options) forLedger() ledger.Options {
	return ledger.Options{
		Name: o.Name, Kinds: kinds(), NewSociety: trust.NewSociety, Enact: consensus.Enact, Projects: o.Projects,
		Now: o.Now, FS: o.FS, Logger: o.Logger, Uncompressed: o.Uncompressed,
	}
}

// spawn runs background work, which must end when its context does.
func (n *Node) spawn(work func(context.Context)) { n.background.Go(func() { work(n.running) }) }

// Close leaves the network, waits for running calls and releases the store.
func (n *Node) Close() error {
	n.stop()
	n.background.Wait()
	n.mesh.Close()
	n.disclosures.Close()
	n.audit.Close()
	return n.ledger.Close()
}

// DID returns the agent's identifier.
func (n *Node) DID() string { return n.ledger.DID() }

// Call runs an operation, and returns its result as a JSON object. A write is on
// disk by the time it returns. Its errors are *Error.
func (n *Node) Call(ctx context.Context, request Request) (result json.RawMessage, err error) {
	operation, known := n.operations[request.Operation]
	finish := n.observe(ctx, operation, &request)
	defer func() { finish(result, err) }()
	if !known {
		return nil, unknownOperation(request.Operation)
	}
	defer func() {
		if cause := recover(); cause != nil {
			n.options.Logger.Error("operation panicked", "operation", operation.Name, "cause", cause, "stack", string(debug.Stack()))
			result, err = nil, fault.New(fault.Internal, "%s failed unexpectedly; the node's log has the details", operation.Name)
		}
	}()
	if result, err = op.Run(ctx, n.ledger, operation, request); err != nil {
		return nil, fault.From(err)
	}
	return result, nil
}

// Authenticate returns the caller that a bearer token stands for. Its errors are *Error.
func (n *Node) Authenticate(ctx context.Context, token string) (caller Caller, err error) {
	err = n.ledger.View(ctx, ledger.System, func(tx *ledger.Tx) error {
		caller, err = tokens.Authenticate(tx, token)
		return err
	})
	if err != nil {
		return Caller{}, fault.From(err)
	}
	return caller, nil
}
