package ndp_test

import (
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/hmp/internal/ndp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

func TestAFailedJoinLeavesTheNodeOnLoopback(t *testing.T) {
	t.Parallel()
	inviter, joiner := nodetest.New(t, listening), nodetest.New(t, listening)
	code, err := ndp.UnknownCodeFromAfar(inviter.Do("mesh_invite", `{"host": "127.0.0.1"}`).Get("code").Str)
	must(t, err)
	if refusal := joiner.Refuses(hmp.KindConflict, "mesh_join", `{"code": %s}`, code); !strings.Contains(refusal.Message, "does not know this code") {
		t.Errorf("the join failed otherwise: %s", refusal.Message)
	}
	// Beyond loopback a node listens for QUIC as well, so this shows even on a machine with no other interface.
	addresses := joiner.Do("mesh_status", `{}`).Get("mesh.addresses")
	if all := addresses.Array(); len(all) != 1 || !strings.HasPrefix(all[0].Str, "/ip4/127.0.0.1/tcp/") {
		t.Errorf("it listens at %s", addresses)
	}
}

func listening(o *hmp.Options) { o.Network = &hmp.Network{MDNS: new(false)} }

func TestANamedPortThatWasTakenIsReportedAndAskedForAgain(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp4", "127.0.0.1:0")
	must(t, errors.Join(err, taken.Close()))
	n := nodetest.New(t, listening)
	named := n.Do("mesh_invite", `{"host": %s}`, taken.Addr().String()).Get("addresses.0").Str

	must(t, n.Close())
	taken, err = net.Listen("tcp4", taken.Addr().String())
	must(t, err)
	n = n.Reopen()
	n.Await(`mesh.problems.#(%"port: * is in use*")#|#`, "1", "mesh_status", `{}`)
	must(t, taken.Close())
	n = n.Reopen()
	n.Await(`mesh.addresses.#(%"`+named+`/*")#|#`, "1", "mesh_status", `{}`)
}

func TestAConfiguredStrangerThatComesUpIsNoLongerAProblem(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	far := net.Node()
	far.Do("mesh_invite", `{}`)
	address := far.Do("mesh_status", `{}`).Get("mesh.addresses.0").Str
	near := net.Node(func(o *hmp.Options) { o.Network.Peers = []string{address} })
	near.Await("peers.#.online", "[true]", "mesh_status", `{}`)
	net.Partition([]*nodetest.Node{near}, []*nodetest.Node{far})
	near.Await(`mesh.problems.#(%"*unreachable*")#|#`, "1", "mesh_status", `{}`)
	net.Heal()
	near.Await(`[peers.#.online,mesh.problems.0]`, "[[true]]", "mesh_status", `{}`)
}
