package ndp_test

import (
	"strings"
	"testing"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/hmp/internal/ndp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

func TestAFailedJoinLeavesTheNodeOnLoopback(t *testing.T) {
	t.Parallel()
	listening := func(o *hmp.Options) { o.Network = &hmp.Network{MDNS: new(false)} }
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
