package ndp

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"

	"github.com/libp2p/go-libp2p"
	dht "github.com/libp2p/go-libp2p-kad-dht"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/discovery/mdns"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/relay"
	quic "github.com/libp2p/go-libp2p/p2p/transport/quic"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"
	"github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/meshbridge/meshbridge/hmp/internal/codec"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/trust"
)

const (
	// The version is agreed inside the protocol, where a refusal can be explained.
	protocolID  = "/meshbridge/ndp"
	dhtPrefix   = "/meshbridge"
	mdnsService = "_meshbridge._udp"
	stateSpace  = "network"
)

// An exposure is how the node listens. It is kept, so that its addresses stay the same.
type exposure struct {
	Port int `json:"port"`
	// NamedPort is one that the user chose. If it is ever taken, it is asked for again at the next start.
	NamedPort int `json:"named_port,omitempty"`
	// Open is set once the user has invited or joined beyond loopback.
	Open bool `json:"open"`
	// Host is the address at which the user said that others reach this machine.
	Host string `json:"host,omitempty"`
	// HostPort is the port there, if it is forwarded to a configured listener.
	HostPort int `json:"host_port,omitempty"`
}

// A station is a running libp2p host with the services around it.
type station struct {
	host     host.Host
	exposure exposure
	relays   []peer.AddrInfo
	dht      *dht.IpfsDHT // nil without bootstrap nodes
	services []io.Closer
	// mdns announces the addresses in announced. Mesh.tending guards both.
	mdns      io.Closer
	announced string
}

func (m *Mesh) currentStation() *station {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.station
}

func (m *Mesh) loadExposure() (e exposure, err error) {
	err = m.view(func(tx *ledger.Tx) error {
		if saved := tx.State().Local(stateSpace, "exposure"); saved != nil {
			return codec.Unmarshal(saved, &e)
		}
		return nil
	})
	return e, err
}

func (m *Mesh) openStation() error {
	e, err := m.loadExposure()
	if err != nil {
		return err
	}
	return m.expose(e)
}

// expose runs the station as described, starting it again if it runs otherwise.
func (m *Mesh) expose(e exposure) error {
	if running := m.currentStation(); m.ctx.Err() != nil || (running != nil && running.exposure == e) {
		return m.ctx.Err()
	}
	m.closeStation()
	key, err := m.peerKey()
	if err != nil {
		return err
	}
	s := &station{exposure: e, relays: nodesAt(m.network.Relays)}
	if m.network.NewHost != nil {
		s.host, err = m.network.NewHost(key)
	} else {
		s.host, err = m.listen(key, &s.exposure)
	}
	if err != nil {
		return fmt.Errorf("listen for peers: %w", err)
	}
	s.host.SetStreamHandler(protocolID, m.accept)
	m.mu.Lock()
	m.station = s
	clear(m.attempts)
	m.mu.Unlock()
	m.report("discovery", m.startServices(s))
	return m.update(func(tx *ledger.Tx) error {
		saved, err := codec.Marshal(s.exposure)
		tx.State().SetLocal(stateSpace, "exposure", saved)
		return err
	})
}

func (m *Mesh) listen(key crypto.PrivKey, e *exposure) (host.Host, error) {
	addresses := m.network.Listen
	if len(addresses) == 0 {
		ip := m.listenIP(*e)
		var err error
		if e.Port, err = freePort(ip, cmp.Or(e.NamedPort, e.Port)); err != nil {
			return nil, err
		}
		if e.NamedPort != 0 && e.Port != e.NamedPort {
			err = fmt.Errorf("%d is in use, so this node listens on %d; free it and restart", e.NamedPort, e.Port)
		}
		m.report("port", err)
		addresses = []string{fmt.Sprintf("/ip4/%s/tcp/%d", ip, e.Port)}
		if ip != loopback {
			addresses = append(addresses, fmt.Sprintf("/ip4/0.0.0.0/udp/%d/quic-v1", e.Port), fmt.Sprintf("/ip6/::/tcp/%d", e.Port))
		}
	}
	return libp2p.New(
		libp2p.Identity(key), libp2p.ListenAddrStrings(addresses...), libp2p.UserAgent("meshbridge"),
		// With port reuse, two agents could listen on one port and each get the other's callers.
		libp2p.Transport(tcp.NewTCPTransport, tcp.DisableReuseport()), libp2p.Transport(quic.NewTransport),
		libp2p.EnableRelay(), libp2p.EnableHolePunching(), libp2p.DisableMetrics(),
	)
}

// freePort returns the wanted port, or another if that is zero or taken.
func freePort(ip string, wanted int) (int, error) {
	listener, err := net.Listen("tcp4", fmt.Sprintf("%s:%d", ip, wanted))
	if err != nil && wanted != 0 {
		return freePort(ip, 0)
	} else if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

// startServices starts what it can: a node without one of them still has the others.
func (m *Mesh) startServices(s *station) error {
	var failures []error
	keep := func(service io.Closer, err error) bool {
		if failures = append(failures, err); err == nil {
			s.services = append(s.services, service)
		}
		return err == nil
	}
	if m.network.RelayFor != "" {
		keep(relay.New(s.host, relay.WithInfiniteLimits(), relay.WithACL(relayRule{m})))
	}
	if m.network.RelayFor != "" || len(m.network.Bootstrap) > 0 {
		table, err := dht.New(s.host, dht.ProtocolPrefix(dhtPrefix), dht.Mode(dht.ModeServer),
			dht.BootstrapPeers(nodesAt(m.network.Bootstrap)...), dht.DisableValues(), dht.DisableProviders())
		if keep(table, err) {
			s.dht = table
		}
	}
	return errors.Join(failures...)
}

// announce runs mDNS. The library reads the addresses only as it starts, so it
// is started again when they change, as when a laptop wakes on another network.
func (m *Mesh) announce(s *station) {
	beyondLoopback := slices.ContainsFunc(s.host.Network().ListenAddresses(), func(a multiaddr.Multiaddr) bool { return manet.IsThinWaist(a) && !manet.IsIPLoopback(a) })
	wanted := beyondLoopback && m.network.NewHost == nil
	if m.network.MDNS != nil {
		wanted = *m.network.MDNS
	}
	if !wanted {
		return
	}
	addresses, err := s.host.Network().InterfaceListenAddresses()
	current := fmt.Sprint(slices.SortedFunc(slices.Values(addresses), multiaddr.Multiaddr.Compare))
	if err != nil || current == s.announced {
		return
	}
	if s.mdns != nil {
		m.report("mDNS", s.mdns.Close())
	}
	service := mdns.NewMdnsService(s.host, mdnsService, neighbourhood{m, s})
	s.mdns, s.announced = service, current
	m.report("mDNS", service.Start())
}

func (m *Mesh) closeStation() {
	m.mu.Lock()
	s := m.station
	m.station = nil
	m.mu.Unlock()
	m.hangUp()
	if s == nil {
		return
	}
	if s.mdns != nil {
		m.report("mDNS", s.mdns.Close())
	}
	for _, service := range append(s.services, s.host) {
		m.report("discovery", service.Close())
	}
}

// addresses returns where others may reach this node, the likeliest first.
func (s *station) addresses() []string {
	all := s.givenAddresses()
	for _, address := range slices.SortedFunc(slices.Values(s.host.Addrs()), likeliestFirst) {
		if !manet.IsIP6LinkLocal(address) && !slices.Contains(all, address.String()) {
			all = append(all, address.String())
		}
	}
	return all[:min(len(all), trust.MaxAddresses)]
}

// givenAddresses returns those that come from the user: the named host, then the relays.
func (s *station) givenAddresses() (addresses []string) {
	if s.exposure.Host != "" {
		addresses = []string{fmt.Sprintf("%s/tcp/%d", hostAddress(s.exposure.Host), s.namedPort())}
	}
	for _, via := range s.relays {
		if len(via.Addrs) > 0 { // one given by its id alone has no address to pass on
			addresses = append(addresses, fmt.Sprintf("%s/p2p/%s/p2p-circuit", via.Addrs[0], via.ID))
		}
	}
	return addresses
}

func (s *station) namedPort() int {
	if s.exposure.HostPort != 0 {
		return s.exposure.HostPort
	}
	return s.port()
}

func (s *station) port() int {
	for _, address := range s.host.Network().ListenAddresses() {
		if tcpAddress, err := manet.ToNetAddr(address); err == nil {
			if tcpAddress, ok := tcpAddress.(*net.TCPAddr); ok {
				return tcpAddress.Port
			}
		}
	}
	return s.exposure.Port
}

func hostAddress(name string) string {
	switch ip := net.ParseIP(name); {
	case ip == nil:
		return "/dns/" + name
	case ip.To4() != nil:
		return "/ip4/" + ip.String()
	}
	return "/ip6/" + name
}

// relayRule says who may be reached through this node. Anyone may call them,
// since a joiner is not a member yet.
type relayRule struct{ mesh *Mesh }

func (r relayRule) AllowConnect(peer.ID, multiaddr.Multiaddr, peer.ID) bool { return true }

func (r relayRule) AllowReserve(id peer.ID, _ multiaddr.Multiaddr) bool {
	return r.mesh.network.RelayFor == "anyone" || r.mesh.isMemberAt(id)
}
