package hmp

import (
	"github.com/meshbridge/meshbridge/hmp/internal/core"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/ndp"
	"github.com/meshbridge/meshbridge/hmp/internal/trust"
)

// withCore reports a Core outage in place of a mode that is no trouble. For an agent with no fellow members, being isolated is none.
func (n *Node) withCore(tx *ledger.Tx, mode string) string {
	untroubled := mode == ndp.ModeNormal || len(trust.Of(tx).Members()) <= 1
	if status := n.core.Status(); untroubled && status != nil && status.Status == core.Outage {
		return "core_outage"
	}
	return mode
}
