package ndp

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"

	"github.com/meshbridge/meshbridge/hmp/internal/trust"
)

const (
	dialTimeout = 10 * time.Second
	// The wait between tries doubles, up to this many heartbeats.
	firstBackoff     = 200 * time.Millisecond
	backoffBeats     = 3
	renewReservation = 5 * time.Minute
)

// An attempt is the state of dialling one node.
type attempt struct {
	busy      bool
	failures  int
	notBefore time.Time
	addresses string
	// reservedOn is a connection that stood when the relay last agreed to forward.
	reservedOn network.Conn
}

// A target is a node to keep in touch with.
type target struct {
	peer.AddrInfo
	// subject is its DID if that is known, else its peer id.
	subject string
	// A node can be wanted for several things at once.
	talk, relay bool
	reservedOn  network.Conn
}

// An addressBook is the targets as they were last worked out. Reading every
// member's addresses at each tick would be most of what an idle node does.
type addressBook struct {
	society *trust.Society
	made    time.Time
	targets map[peer.ID]*target
}

func (m *Mesh) targets(society *trust.Society) map[peer.ID]*target {
	targets := map[peer.ID]*target{}
	add := func(node peer.AddrInfo) *target {
		if targets[node.ID] == nil {
			targets[node.ID] = &target{AddrInfo: peer.AddrInfo{ID: node.ID}, subject: node.ID.String()}
		}
		t := targets[node.ID]
		t.Addrs = append(t.Addrs, node.Addrs...)
		return t
	}
	addMember := func(did, peerID string, addresses []string) {
		if id, err := peer.Decode(peerID); err == nil && society.Member(did) && society.Restriction(did, m.ledger.Now()) == trust.Clear {
			t := add(peer.AddrInfo{ID: id, Addrs: parseAddresses(addresses)})
			t.subject, t.talk = did, true
		}
	}
	for _, did := range society.Members() {
		profile, _ := society.Profile(did)
		addMember(did, profile.Says.PeerID, profile.Says.Addresses)
	}
	for _, name := range slices.Sorted(maps.Keys(m.cards)) {
		addMember(m.cards[name].DID, m.cards[name].PeerID, m.cards[name].Addresses)
	}
	for _, node := range nodesAt(m.network.Peers) {
		add(node).talk = true
	}
	for _, node := range nodesAt(m.network.Relays) {
		add(node).relay = true
	}
	for _, node := range nodesAt(m.network.Bootstrap) {
		add(node)
	}
	return targets
}

func (m *Mesh) isMemberAt(id peer.ID) bool {
	society := m.society()
	return slices.ContainsFunc(society.Members(), func(did string) bool {
		profile, _ := society.Profile(did)
		return profile.Says.PeerID == id.String()
	}) || slices.ContainsFunc(m.linked(), func(s *session) bool { return s.remote == id })
}

func (m *Mesh) dialAll(society *trust.Society) {
	s := m.currentStation()
	if s == nil {
		return
	}
	m.announce(s)
	// A quarantine ends with no record to say so.
	if society != m.book.society || time.Since(m.book.made) > m.network.Heartbeat {
		m.book = addressBook{society, time.Now(), m.targets(society)}
	}
	talking, _ := m.talkingTo()
	for id, listed := range m.book.targets {
		if id == s.host.ID() || (talking[id] && !listed.relay) {
			continue
		}
		t := new(*listed)
		t.talk = t.talk && !talking[id]
		if a := m.due(t, s.host.Network().ConnsToPeer(id)); a != nil {
			m.spawn(func() { m.finish(a, t, m.reach(s, t)) })
		}
	}
}

// due returns a target's attempt, marked busy, if it is time for one.
func (m *Mesh) due(t *target, connections []network.Conn) *attempt {
	m.mu.Lock()
	defer m.mu.Unlock()
	a := m.attempts[t.ID]
	if a == nil {
		a = &attempt{}
		m.attempts[t.ID] = a
	}
	// New addresses deserve a new try. A reservation ends with its connection, even if another has taken its place.
	lapsed := t.relay && a.failures == 0 && (t.talk || !slices.Contains(connections, a.reservedOn))
	if addresses := fmt.Sprint(t.Addrs); addresses != a.addresses || lapsed {
		a.addresses, a.failures, a.notBefore = addresses, 0, time.Time{}
	}
	if len(connections) > 0 && !t.talk && !t.relay {
		delete(m.problems, t.subject) // the DHT dials too
		return nil
	}
	if a.busy || time.Now().Before(a.notBefore) {
		return nil
	}
	a.busy = true
	return a
}

func (m *Mesh) finish(a *attempt, t *target, err error) {
	// A member's problem stands until the two have met.
	if err != nil || !t.talk || t.subject == t.ID.String() {
		m.report(t.subject, err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	a.busy = false
	if err == nil && t.relay && !t.talk {
		a.failures, a.notBefore, a.reservedOn = 0, time.Now().Add(renewReservation), t.reservedOn
		return
	}
	// A connection counts as a failure until sync has run over it, so that a peer that hangs up at once is not hammered.
	wait := min(firstBackoff<<min(a.failures, 16), backoffBeats*m.network.Heartbeat)
	a.failures, a.notBefore = a.failures+1, time.Now().Add(wait/2+rand.N(wait/2+1))
}

// dialSoon ends the backoff for a node that has just been seen.
func (m *Mesh) dialSoon(id peer.ID) {
	m.mu.Lock()
	if a := m.attempts[id]; a != nil && a.failures > 0 {
		a.failures, a.notBefore = 0, time.Time{}
	}
	m.mu.Unlock()
	m.tendSoon()
}

func (m *Mesh) reach(s *station, t *target) error {
	if err := s.connect(m.ctx, t.AddrInfo); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(m.ctx, dialTimeout)
	defer cancel()
	if t.talk {
		if _, err := m.open(ctx, s, t.ID, false); err != nil {
			return err
		}
	}
	if t.relay {
		s.host.ConnManager().Protect(t.ID, "relay")
		if _, err := client.Reserve(ctx, s.host, t.AddrInfo); err != nil {
			return fmt.Errorf("the relay refused to forward for this node: %w", err)
		}
		if connections := s.host.Network().ConnsToPeer(t.ID); len(connections) > 0 {
			t.reservedOn = connections[0]
		}
	}
	return nil
}

// connect tries the addresses that are known, then asks the DHT for others.
func (s *station) connect(ctx context.Context, node peer.AddrInfo) error {
	try := func(node peer.AddrInfo) error {
		if dialler, ok := s.host.Network().(*swarm.Swarm); ok {
			dialler.Backoff().Clear(node.ID) // this package keeps its own
		}
		ctx, cancel := context.WithTimeout(network.WithAllowLimitedConn(ctx, "mesh"), dialTimeout)
		defer cancel()
		return s.host.Connect(ctx, node)
	}
	err := try(node)
	if err != nil && s.dht != nil {
		search, cancel := context.WithTimeout(ctx, dialTimeout)
		defer cancel()
		if found, searchErr := s.dht.FindPeer(search, node.ID); searchErr == nil {
			err = try(found)
		}
	}
	if err != nil {
		return fmt.Errorf("unreachable at %v", node.Addrs[:min(len(node.Addrs), 4)])
	}
	return nil
}

// A neighbourhood hears of nodes through mDNS. Only their addresses are noted:
// those that turn out to be members' get dialled, and strangers are left alone.
type neighbourhood struct {
	mesh    *Mesh
	station *station
}

func (n neighbourhood) HandlePeerFound(node peer.AddrInfo) {
	n.station.host.Peerstore().AddAddrs(node.ID, node.Addrs, peerstore.AddressTTL)
	n.mesh.dialSoon(node.ID)
}
