package hmp

import (
	"slices"
	"strings"

	"github.com/meshbridge/meshbridge/hmp/internal/a2acall"
	"github.com/meshbridge/meshbridge/hmp/internal/access"
	"github.com/meshbridge/meshbridge/hmp/internal/audit"
	"github.com/meshbridge/meshbridge/hmp/internal/automation"
	"github.com/meshbridge/meshbridge/hmp/internal/backup"
	"github.com/meshbridge/meshbridge/hmp/internal/boards"
	"github.com/meshbridge/meshbridge/hmp/internal/consensus"
	"github.com/meshbridge/meshbridge/hmp/internal/core"
	"github.com/meshbridge/meshbridge/hmp/internal/cstp"
	"github.com/meshbridge/meshbridge/hmp/internal/diary"
	"github.com/meshbridge/meshbridge/hmp/internal/dropin"
	"github.com/meshbridge/meshbridge/hmp/internal/egp"
	"github.com/meshbridge/meshbridge/hmp/internal/egp/blind"
	"github.com/meshbridge/meshbridge/hmp/internal/egp/consent"
	"github.com/meshbridge/meshbridge/hmp/internal/events"
	"github.com/meshbridge/meshbridge/hmp/internal/explain"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/gmp"
	"github.com/meshbridge/meshbridge/hmp/internal/governance"
	"github.com/meshbridge/meshbridge/hmp/internal/graph"
	"github.com/meshbridge/meshbridge/hmp/internal/hubs"
	"github.com/meshbridge/meshbridge/hmp/internal/inbox"
	"github.com/meshbridge/meshbridge/hmp/internal/interchange"
	"github.com/meshbridge/meshbridge/hmp/internal/iqp"
	"github.com/meshbridge/meshbridge/hmp/internal/keys"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/ndp"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/hmp/internal/privacy"
	"github.com/meshbridge/meshbridge/hmp/internal/tokens"
	"github.com/meshbridge/meshbridge/hmp/internal/trust"
)

// unbound returns the operations, to be described and not run.
func unbound() []op.Operation { return catalogue(&Node{}) }

// catalogue binds the operations to a node. It must work for a zero Node, whose
// operations are only described and never run.
func catalogue(n *Node) []op.Operation {
	return slices.Concat(
		iqp.Operations(n.federation),
		graph.Operations(),
		diary.Operations(n.core),
		gmp.Operations(n.work, n.core),
		core.Operations(n.core, n.Call),
		consensus.Operations(n.clerk, matters()...),
		governance.Operations(n.clerk),
		inbox.Operations(inboxSources()...),
		cstp.Operations(n.options.Home, n.options.CSTP, n.options.Projects),
		n.statusOperations(),
		automation.Operations(n.ports.Automations),
		a2acall.Operations(n.ports.A2A),
		hubs.Operations(n.desk),
		boards.Operations(n.ports.Boards),
		dropin.Operations(),
		interchange.Operations(n.work),
		ndp.Operations(n.mesh),
		trust.Operations(),
		egp.Operations(n.judge, n.office),
		explain.Operations(),
		privacy.Operations(),
		keys.Operations(n.ledger, n.mesh),
		tokens.Operations(unbound),
		audit.Operations(n.audit),
		backup.Operations(n.files, n.ledger),
		n.metricsOperations(),
		events.Operations(n.events),
	)
}

func kinds() []ledger.AnyKind {
	return slices.Concat(
		graph.Kinds,
		interchange.Kinds,
		consensus.Kinds,
		gmp.Kinds,
		governance.Kinds,
		trust.Kinds,
		hubs.Kinds,
		keys.Kinds,
		privacy.Kinds,
		cstp.Kinds,
		egp.Kinds,
		explain.Kinds,
	)
}

// matters lists the kinds of proposal.
func matters() []consensus.Matter {
	return slices.Concat(
		governance.Matters,
		[]consensus.Matter{egp.Policy},
		gmp.Matters,
	)
}

func inboxSources() []inbox.Source {
	return slices.Concat(
		governance.Inbox,
		[]inbox.Source{gmp.Inbox, blind.Inbox, consent.Inbox},
	)
}

func unknownOperation(name string) error {
	var names []string
	for _, operation := range unbound() {
		if operation.Role < access.Admin {
			names = append(names, operation.Name)
		}
	}
	return fault.New(fault.UnknownOperation, "there is no operation %.80q; the operations are %s", name, strings.Join(names, ", "))
}
