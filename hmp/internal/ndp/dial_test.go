package ndp

import (
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
)

func TestARelayThatHangsUpAtOnceIsDialledLessAndLessOften(t *testing.T) {
	m := &Mesh{ctx: t.Context(), network: Network{Heartbeat: time.Hour}, attempts: map[peer.ID]*attempt{}}
	relay := &target{subject: "did:hmp:relay", talk: true, relay: true}
	for tries := 1; tries <= 12; tries++ {
		a := m.due(relay, nil)
		if m.finish(a, relay, nil); a.failures != tries {
			t.Fatalf("%d of %d tries count towards the wait", a.failures, tries)
		}
		a.notBefore = time.Time{}
	}
}

func TestABootstrapNodeThatOthersHaveReachedIsNoLongerAProblem(t *testing.T) {
	m := &Mesh{attempts: map[peer.ID]*attempt{}, problems: map[string]string{"node": "unreachable"}}
	if m.due(&target{subject: "node"}, make([]network.Conn, 1)) != nil || len(m.Problems()) > 0 {
		t.Errorf("it is dialled, or has the problems %v", m.Problems())
	}
}
