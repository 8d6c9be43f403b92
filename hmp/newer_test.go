package hmp

import (
	"context"
	"encoding/binary"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/meshbridge/meshbridge/hmp/internal/codec"
	"github.com/meshbridge/meshbridge/hmp/internal/cogsync"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/store"
)

func TestAPeersRecordOfANewerFormatIsNamedAndHoldsNothingUp(t *testing.T) {
	const newer = "\x02whatever a later version writes"
	n := furnishedNode(t)
	held := len(recordsOf(t, n))
	pack := must(zstd.NewWriter(nil))(t).EncodeAll(append(binary.AppendUvarint(nil, uint64(len(newer))), newer...), nil)
	replies := map[string]any{
		cogsync.MethodCheck:   map[string]int{"n": 1},
		cogsync.MethodCompare: []any{map[string]any{"listed": true, "ids": make([]byte, len(store.ID{}))}},
		cogsync.MethodFetch:   map[string]any{"pack": pack, "done": 1},
		cogsync.MethodPush:    struct{}{},
	}
	ctx, stop := context.WithTimeout(t.Context(), 20*time.Second)
	defer stop()
	heard := false
	engine := cogsync.NewEngine(n.ledger, cogsync.Options{StorageQuota: 1 << 30, Disclosed: func(string, []*store.Record) {}, Logger: n.options.Logger})
	link := engine.NewLink(cogsync.Peer{
		DID: n.DID(), Heard: sync.OnceFunc(func() { heard = true; stop() }),
		Call: func(_ context.Context, method string, _, result any) error {
			return codec.Unmarshal(must(codec.Marshal(replies[method]))(t), result)
		},
	})
	_ = link.Run(ctx, time.Hour) // it ends with its context
	if state := link.State(); !heard || state.InSync || !strings.Contains(state.Problem, "record format 2") {
		t.Errorf("the node may vote: %v; the link stands at %+v", heard, state)
	}
	receipt := must(engine.Receive(t.Context(), "did:hmp:newer", [][]byte{[]byte(newer)}))(t)
	if receipt.Cause = ""; receipt != (ledger.Receipt{Refused: 1}) || len(recordsOf(t, n)) != held {
		t.Errorf("it was stored, or counted against the peer: %+v", receipt)
	}
}
