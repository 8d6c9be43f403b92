package governance_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/hmp/internal/consensus"
	"github.com/meshbridge/meshbridge/hmp/internal/graph"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/trust"
	"github.com/meshbridge/meshbridge/internal/layout"
	"github.com/meshbridge/meshbridge/internal/nodetest"
	"github.com/meshbridge/meshbridge/store"
)

type node = nodetest.Node

var (
	expect = nodetest.Expect
	settle = nodetest.Settle
	model  = hmp.Caller{Name: "host", Role: hmp.RoleVote, Sees: hmp.Private, Local: true}
)

func byRules(rules ...hmp.VoteRule) func(*hmp.Options) {
	return func(o *hmp.Options) { o.Voting = hmp.Voting{Mode: "rules", Rules: rules} }
}

func inHome(fs vfs.FS, name string) func(*hmp.Options) {
	return func(o *hmp.Options) { o.FS, o.Name = fs, name }
}

// A clock runs with the real one, and can be put forward.
type clock struct{ ahead atomic.Int64 }

func (c *clock) configure(o *hmp.Options) {
	o.Now = func() time.Time { return time.Now().Add(time.Duration(c.ahead.Load())) }
}

func (c *clock) skip(d time.Duration) { c.ahead.Add(int64(d)) }

// council opens a mesh in which each node has a seat of the given weight.
func council(t *testing.T, weights []int, configure ...func(*hmp.Options)) (*nodetest.Net, []*node) {
	t.Helper()
	net := nodetest.NewNet(t)
	nodes, terms := net.Mesh(len(weights), configure...), map[string]int{}
	for i, n := range nodes {
		terms[n.DID()] = weights[i]
	}
	vote(propose(nodes[0], `{"kind": "seats", "terms": %s}`, terms), "yes", nodes[0])
	for _, n := range nodes {
		n.Await("seated", fmt.Sprint(len(nodes)), "consensus_roll", `{}`)
	}
	return net, nodes
}

func propose(n *node, arguments string, values ...any) string {
	return n.Do("consensus_propose", arguments, values...).Get("id").Str
}

// vote waits until each voter has the whole proposal.
func vote(id, choice string, voters ...*node) {
	for _, n := range voters {
		n.Await("visibility", `"mesh"`, "consensus_vote", `{"proposal_id": %s, "vote": %s}`, id, choice)
	}
}

func reaches(id, status string, nodes ...*node) {
	for _, n := range nodes {
		n.Await("status", `"`+status+`"`, "consensus_status", `{"proposal_id": %s}`, id)
	}
}

func statusOf(n *node, id string) gjson.Result {
	return n.Do("consensus_status", `{"proposal_id": %s, "max_bytes": 100000}`, id)
}

func awaitDiary(n *node, opening string, count int) {
	n.Await(`entries.#(content%"`+opening+`*")#|#`, fmt.Sprint(count), "diary_read", `{"author": "me", "max_bytes": 100000}`)
}

// misbehave stops a node and signs with its key what its own code would refuse to, as an altered program could.
func misbehave(t *testing.T, n *node, sign func(*ledger.Tx) error) *node {
	t.Helper()
	if err := n.Close(); err != nil {
		t.Fatal(err)
	}
	name := n.Options.Name
	if name == "" {
		name = "default"
	}
	dir, _ := layout.AgentDir(n.Options.Home, name)
	l, err := ledger.Open(dir, ledger.Options{
		Name: name, Kinds: slices.Concat(graph.Kinds, consensus.Kinds, trust.Kinds), NewSociety: trust.NewSociety, Enact: consensus.Enact,
		Now: time.Now, FS: n.Options.FS, Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		t.Fatal(err)
	}
	if err := l.Update(context.Background(), ledger.System, sign); err != nil {
		t.Fatal(err)
	}
	if err := l.Close(); err != nil {
		t.Fatal(err)
	}
	return n.Reopen()
}

func idOf(text string) store.ID {
	id, _ := store.ParseID(text)
	return id
}

func forgeBallot(tx *ledger.Tx, proposal store.ID, choice string) error {
	_, err := consensus.Ballots.Write(tx, consensus.Ballot{Proposal: proposal, Vote: choice, Confidence: 1}, store.Mesh)
	return err
}
