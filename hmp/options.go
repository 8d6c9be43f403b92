package hmp

import (
	"log/slog"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/meshbridge/meshbridge/hmp/internal/cogsync"
	"github.com/meshbridge/meshbridge/hmp/internal/core"
	"github.com/meshbridge/meshbridge/hmp/internal/cstp"
	"github.com/meshbridge/meshbridge/hmp/internal/egp"
	"github.com/meshbridge/meshbridge/hmp/internal/gmp"
	"github.com/meshbridge/meshbridge/hmp/internal/governance"
	"github.com/meshbridge/meshbridge/hmp/internal/hubs"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/ndp"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

// Options configure a Node. Only Home is required.
type Options struct {
	// Home is a folder of agents that share a mesh. It is made if need be.
	Home string
	// Name picks an agent, whose keys and store are in Home/agents/Name. Empty means "default".
	Name string
	// Secret unlocks an agent that is encrypted at rest. One with a key file needs none while that file is in its place.
	Secret Secret
	// Network takes the node onto the mesh. Nil means that it opens no socket.
	Network *Network
	// Projects sets default visibilities by project; the key "" is for what has none.
	Projects map[string]ProjectDefaults

	// Voting says how the agent votes. The zero value leaves proposals in its inbox.
	Voting Voting
	// Tasks sets how long leases last, and how long a holder may be offline. The zero value means an hour and five minutes.
	Tasks TaskOptions
	// Core names the models that the node may consult. The zero value means none.
	Core CoreOptions
	// CSTP configures the decision store. The zero value keeps decisions private, and uses the home's folders.
	CSTP CSTPOptions
	// Ethics names the vendor rules that this node adds to the mesh's. The zero value adds none.
	Ethics EthicsOptions
	// Screening gives the rules by which the node votes on escalations. The zero value gives none.
	Screening Screening

	// Connectors let operations reach A2A agents, Manifold hubs and blackboards. Those that lack one fail as unavailable.
	Connectors []Connector
	// Contractors take tasks outside the mesh, by scheme: "ci" serves the assignee "ci:NAME".
	// They replace those that connectors bring, for "a2a" and "manifold".
	Contractors map[string]Contractor

	// Uncompressed keeps the store's files as they are written, so that they can be searched for text.
	Uncompressed bool
	// Now is the clock, and must be safe for concurrent use. Nil means time.Now.
	Now func() time.Time
	// FS is the filesystem. Nil means the real one.
	FS vfs.FS
	// Logger receives no user text. Nil discards.
	Logger *slog.Logger
}

type (
	// A Network says how a node meets its peers. The zero value listens on loopback
	// until its user invites or joins, and contacts no host unasked.
	Network = ndp.Network
	// A Selection is the part of the mesh that a node holds. The zero value is all of it.
	Selection = cogsync.Selection
	// ProjectDefaults are a project's visibilities for writes that name none: Keep for
	// what is usually private, and Share for what is usually sent to the mesh.
	ProjectDefaults = ledger.Defaults
	// Voting says how an agent votes: its Mode is "ask", "rules" or "core".
	Voting = governance.Voting
	// A VoteRule votes one way when its condition, in CEL, holds.
	VoteRule = governance.VoteRule
	// TaskOptions are the timings of tasks.
	TaskOptions = gmp.Options
	// CoreOptions configure the Core, a language model that a node may consult.
	CoreOptions = core.Options
	// A CoreEndpoint is one model on one OpenAI-compatible server.
	CoreEndpoint = core.Endpoint
	// CSTPOptions configure the decision store.
	CSTPOptions = cstp.Options
	// EthicsOptions name a node's vendor rules.
	EthicsOptions = egp.Options
	// Screening says where a node gets the rules by which it votes on escalations.
	Screening = hubs.Screening

	// A Connector is a node's way to the agents of another protocol. It comes from
	// a2a.NewConnector, or the Connector method of a manifold.Agent or hardcore.Boards.
	Connector = wiring.Connector
	// A Contractor has tasks done outside the mesh. Its one method is
	//
	//	Delegate(ctx context.Context, agent string, work Work) (result string, err error)
	Contractor = wiring.Contractor
	// Work is a task as a Contractor gets it.
	Work = wiring.Work
)
