package hmp

import (
	"github.com/meshbridge/meshbridge/hmp/internal/consensus"
	"github.com/meshbridge/meshbridge/hmp/internal/egp"
)

// startEthics begins the node's part in blind rounds.
func (n *Node) startEthics() {
	n.spawn(n.office.Clerk)
	n.spawn(n.office.Courier)
	if mode := n.options.Voting.Mode; mode == consensus.ModeRules || mode == consensus.ModeCore {
		n.spawn(egp.Voter{Ledger: n.ledger, Judge: n.judge, Office: n.office, Clerk: n.clerk, Logger: n.options.Logger}.Run)
	}
}
