package nodetest

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/control"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/p2p/security/noise"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"
	"github.com/multiformats/go-multiaddr"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/testkit"
)

// A Net is real libp2p hosts on loopback, which a test can partition and listen in on.
type Net struct {
	t  testing.TB
	mu sync.Mutex
	// cuts lists the pairs that can't reach each other, both ways round.
	cuts  map[[2]*port]bool
	ports []*port
}

// A port is one node's place on the net, which it keeps when it is reopened.
type port struct {
	net   *Net
	host  host.Host
	heard [][]byte // what each of its streams has read, decrypted
	loses func(frame []byte) bool
}

// NewNet makes an empty net.
func NewNet(t testing.TB) *Net { return &Net{t: t, cuts: map[[2]*port]bool{}} }

// Node opens a node on the net. configure sees its Network, and may set Home and FS as for New.
func (n *Net) Node(configure ...func(*hmp.Options)) *Node {
	n.t.Helper()
	p := &port{net: n}
	first := func(o *hmp.Options) { o.Network = &hmp.Network{Heartbeat: time.Second} }
	last := func(o *hmp.Options) { o.Network.NewHost = p.newHost }
	node := New(n.t, slices.Concat([]func(*hmp.Options){first}, configure, []func(*hmp.Options){last})...)
	node.port = p
	return node
}

// Mesh opens count nodes, each in its own home, that the first has invited, and lets them settle.
func (n *Net) Mesh(count int, configure ...func(*hmp.Options)) []*Node {
	n.t.Helper()
	nodes := []*Node{n.Node(configure...)}
	for len(nodes) < count {
		nodes = append(nodes, n.Node(configure...).Join(nodes[0], `{}`))
	}
	Settle(nodes...)
	return nodes
}

// Pair opens two members of one mesh, the first of which has no trust in the second.
func Pair(t testing.TB) (n, peer *Node) {
	t.Helper()
	net := NewNet(t)
	n = net.Node()
	return n, net.Node().Join(n, `{"trust": 0}`)
}

// Hear waits until the node has all that another has shared, and returns it.
func (n *Node) Hear(other *Node) *Node {
	Settle(n, other)
	return n
}

// Join has an inviter, given mesh_invite's arguments, let the node in.
func (n *Node) Join(inviter *Node, invitation string) *Node {
	n.t.Helper()
	n.Do("mesh_join", `{"code": %s}`, inviter.Do("mesh_invite", invitation).Get("code"))
	return n
}

func (p *port) newHost(key crypto.PrivKey) (host.Host, error) {
	h, err := libp2p.New(
		libp2p.Identity(key), libp2p.ListenAddrStrings("/ip4/127.0.0.1/tcp/0"), libp2p.ConnectionGater(p),
		libp2p.Transport(tcp.NewTCPTransport, tcp.DisableReuseport()), libp2p.Security(noise.ID, noise.New),
		libp2p.ResourceManager(&network.NullResourceManager{}), libp2p.DisableRelay(), libp2p.DisableMetrics(),
	)
	if err != nil {
		return nil, err
	}
	n := p.net
	n.mu.Lock()
	defer n.mu.Unlock()
	if p.host == nil {
		n.ports = append(n.ports, p)
	}
	p.host = h
	// This stands in for discovery: a reopened node has a new port.
	for _, other := range n.ports {
		other.host.Peerstore().AddAddrs(h.ID(), h.Addrs(), peerstore.PermanentAddrTTL)
		h.Peerstore().AddAddrs(other.host.ID(), other.host.Addrs(), peerstore.PermanentAddrTTL)
	}
	return tappedHost{h, p}, nil
}

// Partition cuts each group off from the others, until Heal.
func (n *Net) Partition(groups ...[]*Node) {
	var hangUps []func()
	n.mu.Lock()
	for i, group := range groups {
		for _, a := range group {
			for _, b := range slices.Concat(slices.Delete(slices.Clone(groups), i, i+1)...) {
				n.cuts[[2]*port{a.port, b.port}] = true
				if from, to := a.port.host, b.port.host; from != nil && to != nil {
					hangUps = append(hangUps, func() { _ = from.Network().ClosePeer(to.ID()) })
				}
			}
		}
	}
	n.mu.Unlock()
	for _, hangUp := range hangUps {
		hangUp()
	}
}

// Heal ends all partitions.
func (n *Net) Heal() {
	n.mu.Lock()
	defer n.mu.Unlock()
	clear(n.cuts)
}

func (p *port) InterceptPeerDial(id peer.ID) bool {
	p.net.mu.Lock()
	defer p.net.mu.Unlock()
	return !slices.ContainsFunc(p.net.ports, func(other *port) bool { return p.net.cuts[[2]*port{p, other}] && other.host.ID() == id })
}

func (p *port) InterceptAddrDial(peer.ID, multiaddr.Multiaddr) bool { return true }
func (p *port) InterceptAccept(network.ConnMultiaddrs) bool         { return true }

func (p *port) InterceptSecured(_ network.Direction, id peer.ID, _ network.ConnMultiaddrs) bool {
	return p.InterceptPeerDial(id)
}

func (p *port) InterceptUpgraded(conn network.Conn) (bool, control.DisconnectReason) {
	return p.InterceptPeerDial(conn.RemotePeer()), 0
}

// Heard returns the decrypted bytes of each stream that the node has read.
func (n *Node) Heard() [][]byte {
	n.port.net.mu.Lock()
	defer n.port.net.mu.Unlock()
	return slices.Clone(n.port.heard)
}

type tappedHost struct {
	host.Host
	port *port
}

func (h tappedHost) SetStreamHandler(id protocol.ID, handle network.StreamHandler) {
	h.Host.SetStreamHandler(id, func(stream network.Stream) { handle(h.port.tap(stream)) })
}

func (h tappedHost) NewStream(ctx context.Context, id peer.ID, protocols ...protocol.ID) (network.Stream, error) {
	stream, err := h.Host.NewStream(ctx, id, protocols...)
	if err != nil {
		return nil, err
	}
	return h.port.tap(stream), nil
}

type tappedStream struct {
	network.Stream
	port  *port
	index int
}

func (p *port) tap(stream network.Stream) network.Stream {
	p.net.mu.Lock()
	defer p.net.mu.Unlock()
	p.heard = append(p.heard, nil)
	return tappedStream{stream, p, len(p.heard) - 1}
}

func (s tappedStream) Read(buffer []byte) (int, error) {
	count, err := s.Stream.Read(buffer)
	s.port.net.mu.Lock()
	defer s.port.net.mu.Unlock()
	s.port.heard[s.index] = append(s.port.heard[s.index], buffer[:count]...)
	return count, err
}

// Intercept shows loses each frame that the node writes from now on. One for which it returns true is never sent.
func (n *Node) Intercept(loses func(frame []byte) bool) {
	n.port.net.mu.Lock()
	defer n.port.net.mu.Unlock()
	n.port.loses = loses
}

func (s tappedStream) Write(frame []byte) (int, error) {
	s.port.net.mu.Lock()
	loses := s.port.loses
	s.port.net.mu.Unlock()
	if loses != nil && loses(frame) {
		return len(frame), nil
	}
	return s.Stream.Write(frame)
}

// Eventually waits until pending returns "", and fails the test with what it
// last returned if that never happens. The wait is generous: it is not a measure of speed.
func Eventually(t testing.TB, pending func() string) {
	t.Helper()
	var why string
	if !testkit.Eventually(func() bool { why = pending(); return why == "" }) {
		t.Fatalf("gave up waiting: %.3000s", why)
	}
}

// Settle waits until each of the nodes is in sync with each of the others.
func Settle(nodes ...*Node) {
	nodes[0].t.Helper()
	Eventually(nodes[0].t, func() string {
		for _, n := range nodes {
			status := n.Do("mesh_status", `{"max_bytes": 1000000}`)
			for _, other := range nodes {
				if peer := status.Get(`peers.#(did=="` + other.DID() + `")`); other.DID() != n.DID() && !peer.Get("in_sync").Bool() {
					return n.DID() + " is not in sync with " + other.DID() + ": " + peer.Raw
				}
			}
		}
		return ""
	})
}

// Await waits until the JSON at a gjson path of an operation's result is want.
func (n *Node) Await(path, want, operation, arguments string, values ...any) {
	n.t.Helper()
	Eventually(n.t, func() string {
		result, err := n.Try(operation, arguments, values...)
		if err != nil {
			return operation + ": " + err.Message
		} else if got := result.Get(path).Raw; got != want {
			return path + " = " + got + ", want " + want + " in " + result.Raw
		}
		return ""
	})
}
