package ndp_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/hmp/internal/codec"
	"github.com/meshbridge/meshbridge/hmp/internal/cogsync"
	"github.com/meshbridge/meshbridge/hmp/internal/consensus"
	"github.com/meshbridge/meshbridge/hmp/internal/graph"
	"github.com/meshbridge/meshbridge/hmp/internal/identity"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/trust"
	"github.com/meshbridge/meshbridge/internal/nodetest"
	"github.com/meshbridge/meshbridge/store"
)

type object = map[string]any

// An actor is an agent whose every frame the test writes itself.
type actor struct {
	t      *testing.T
	ledger *ledger.Ledger
	stream network.Stream
	heard  []byte
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newActor opens an agent's folder, or makes a new agent in an empty filesystem.
func newActor(t *testing.T, fs vfs.FS) *actor {
	l, err := ledger.Open("/home/agents/default", ledger.Options{
		Kinds: slices.Concat(graph.Kinds, trust.Kinds, []ledger.AnyKind{consensus.Rolls}), NewSociety: trust.NewSociety,
		Now: time.Now, FS: fs, Logger: slog.New(slog.DiscardHandler),
	})
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })
	return &actor{t: t, ledger: l}
}

// takeOver makes a member of a node's mesh, and takes its place.
func takeOver(t *testing.T, net *nodetest.Net, host *nodetest.Node) *actor {
	member := net.Node().Join(host, `{}`)
	nodetest.Settle(host, member)
	must(t, member.Close())
	return newActor(t, member.Options.FS)
}

func (a *actor) dial(n *nodetest.Node) *actor {
	h, err := libp2p.New(libp2p.NoListenAddrs, libp2p.Transport(tcp.NewTCPTransport), libp2p.DisableMetrics(), libp2p.ResourceManager(&network.NullResourceManager{}))
	must(a.t, err)
	a.t.Cleanup(func() { must(a.t, h.Close()) })
	node, err := peer.AddrInfoFromString(n.Do("mesh_status", `{}`).Get("mesh.addresses.0").Str)
	must(a.t, err)
	must(a.t, h.Connect(a.t.Context(), *node))
	a.stream, err = h.NewStream(a.t.Context(), node.ID, "/meshbridge/ndp")
	must(a.t, err)
	return a
}

func (a *actor) with(work func(*ledger.Tx)) {
	must(a.t, a.ledger.Update(context.Background(), hmp.Owner(), func(tx *ledger.Tx) error { work(tx); return nil }))
}

func (a *actor) hello() object {
	hello := object{"versions": []int{1}, "document": a.document(), "instance": "actor", "secret": make([]byte, 16)}
	a.with(func(tx *ledger.Tx) {
		hello["proof"] = tx.Sign("ndp hello", []byte(a.stream.Conn().LocalPeer().String()+" "+a.stream.Conn().RemotePeer().String()))
	})
	return hello
}

func (a *actor) introduction() (introduction object) {
	a.with(func(tx *ledger.Tx) { introduction = object{"credentials": cogsync.Pack(trust.Of(tx).Credentials())} })
	return introduction
}

// call returns the reply, passing over the node's own requests, or nothing if it hangs up.
func (a *actor) call(method string, params any) gjson.Result {
	content, err := codec.Marshal(object{"jsonrpc": "2.0", "id": "actor", "method": method, "params": params})
	must(a.t, err)
	if _, err := a.stream.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(content))), content...)); err != nil {
		return gjson.Result{}
	}
	for {
		var length uint32
		if binary.Read(a.stream, binary.BigEndian, &length) != nil {
			return gjson.Result{}
		}
		frame := make([]byte, length)
		if _, err := io.ReadFull(a.stream, frame); err != nil {
			return gjson.Result{}
		}
		a.heard = append(binary.BigEndian.AppendUint32(a.heard, length), frame...)
		if reply := gjson.ParseBytes(frame); !reply.Get("method").Exists() {
			return reply
		}
	}
}

func (a *actor) succeeds(method string, params any) gjson.Result {
	a.t.Helper()
	reply := a.call(method, params)
	if !reply.Get("result").Exists() {
		a.t.Fatalf("%s: %s", method, reply)
	}
	return reply.Get("result")
}

func (a *actor) isRefused(method string, params any, cause string) {
	a.t.Helper()
	if reply := a.call(method, params); !strings.Contains(reply.Get("error.message").Str, cause) {
		a.t.Errorf("%s: got %s, want a refusal with %q", method, reply, cause)
	}
}

func (a *actor) enter(n *nodetest.Node) *actor {
	a.dial(n).succeeds("ndp.hello", a.hello())
	a.succeeds("ndp.introduce", a.introduction())
	return a
}

func (a *actor) fact(text string, level store.Visibility) (r *store.Record) {
	a.with(func(tx *ledger.Tx) {
		written, err := graph.Entries.Write(tx, graph.NewFact(graph.NewRef("", "Topic"), text), level)
		must(a.t, err)
		r = written.Record
	})
	return r
}

// plain opens every frame of a stream, with the packs and records inside it.
func plain(stream []byte) []byte {
	text := slices.Clone(stream)
	var open func(_, value gjson.Result) bool
	open = func(_, value gjson.Result) bool {
		if value.IsObject() || value.IsArray() {
			value.ForEach(open)
		} else if decoded, err := base64.StdEncoding.DecodeString(value.Str); err == nil {
			records, _ := cogsync.Unpack(decoded)
			text = append(append(text, decoded...), bytes.Join(records, nil)...)
		}
		return true
	}
	for len(stream) > 4 {
		end := min(4+int(binary.BigEndian.Uint32(stream)), len(stream))
		open(gjson.Result{}, gjson.ParseBytes(stream[4:end]))
		stream = stream[end:]
	}
	return text
}

func question(query string) object {
	return object{"nonce": "n", "query": query, "limit": 10, "project": "*"}
}

func rawID(t *testing.T, hex string) []byte {
	id, err := store.ParseID(hex)
	must(t, err)
	return id[:]
}

func (a *actor) key() (key identity.Key) {
	a.view(func(tx *ledger.Tx) { key = tx.SigningKey() })
	return key
}

func (a *actor) document() (document identity.Document) {
	a.view(func(tx *ledger.Tx) { document, _ = tx.Keys().Document(tx.Self()) })
	return document
}

func (a *actor) view(read func(*ledger.Tx)) {
	if err := a.ledger.View(a.t.Context(), ledger.System, func(tx *ledger.Tx) error { read(tx); return nil }); err != nil {
		a.t.Fatal(err)
	}
}
