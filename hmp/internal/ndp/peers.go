package ndp

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/meshbridge/meshbridge/hmp/internal/cogsync"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
)

// A Peer is a connected node that has proved its DID. Two are equal if they are the same connection.
type Peer struct{ session *session }

// DID returns who it is.
func (p Peer) DID() string { return p.session.did }

// Call runs one of the peer's methods.
func (p Peer) Call(ctx context.Context, method string, params, result any) error {
	return p.session.call(ctx, method, params, result)
}

// Gone is closed when the connection ends.
func (p Peer) Gone() <-chan struct{} { return p.session.ctx.Done() }

// Link returns nil unless it is a member.
func (p Peer) Link() *cogsync.Link { return p.session.link() }

// Selection returns the part of the mesh that it holds.
func (p Peer) Selection() cogsync.Selection { return p.introduction().Selection }

// Capabilities returns what it says that it can do.
func (p Peer) Capabilities() []string { return p.introduction().Capabilities }

func (p Peer) introduction() introduction {
	if p.Link() == nil {
		return introduction{}
	}
	return p.session.theirs
}

// Peers returns the members that are online, and the configured peers that are
// connected. A stranger that merely called in is not among them.
func (m *Mesh) Peers() map[string]Peer {
	configured := nodesAt(m.network.Peers)
	peers := map[string]Peer{}
	for _, s := range m.allSessions() {
		wanted := slices.ContainsFunc(configured, func(node peer.AddrInfo) bool { return node.ID == s.remote })
		if s.link() != nil || (wanted && closed(s.greeted) && peers[s.did].session == nil) {
			peers[s.did] = Peer{s}
		}
	}
	return peers
}

// Selection returns the part of the mesh that this node holds.
func (m *Mesh) Selection() cogsync.Selection { return m.network.Select }

func (m *Mesh) allSessions() []*session {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(m.sessions)), func(s *session) bool { return s.ctx.Err() != nil })
}

func (m *Mesh) linked() []*session {
	return slices.DeleteFunc(m.allSessions(), func(s *session) bool { return s.link() == nil })
}

func (m *Mesh) sessionWith(did string) *session {
	for _, s := range m.linked() {
		if s.did == did {
			return s
		}
	}
	return nil
}

// talkingTo returns the nodes that need no call, and the members among them.
func (m *Mesh) talkingTo() (nodes map[peer.ID]bool, members map[string]bool) {
	nodes, members = map[peer.ID]bool{}, map[string]bool{}
	for _, s := range m.allSessions() {
		if s.link() != nil {
			members[s.did] = true
		}
		if !s.joining.Load() && (s.outbound || s.link() != nil) {
			nodes[s.remote] = true
		}
	}
	return nodes, members
}

// enrol admits a new session. When strangers fill every place, one of them
// makes room, so that they can't keep a member out.
func (m *Mesh) enrol(s *session) bool {
	strangers := slices.DeleteFunc(m.allSessions(), func(other *session) bool { return other.outbound || other.link() != nil })
	if len(strangers) >= maxStrangers {
		strangers[0].end(errHungUp)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sessions[s] = struct{}{}
	return m.station != nil
}

// met notes a new link. If both sides called at once, both keep the same one of the two.
func (m *Mesh) met(s *session) {
	for _, other := range m.linked() {
		if other == s || other.did != s.did || other.instance != s.instance {
			continue
		}
		if callerFirst := m.instance < s.instance; s.outbound != other.outbound && other.outbound == callerFirst {
			s.end(errHungUp)
		} else {
			other.end(errHungUp)
		}
	}
	m.report(s.did, nil)
	m.report(s.remote.String(), nil)
	m.noteMeeting(s.did)
}

func (m *Mesh) dismiss(s *session) {
	m.mu.Lock()
	delete(m.sessions, s)
	m.mu.Unlock()
	if !closed(s.greeted) || s.joining.Load() || (s.link() == nil && !s.outbound && !m.society().Member(s.did)) {
		return
	}
	if cause := context.Cause(s.ctx); !errors.Is(cause, errHungUp) && m.sessionWith(s.did) == nil {
		m.report(s.did, cause)
	}
	if link := s.link(); link != nil {
		m.noteMeeting(s.did)
		if link.State().Shared > 0 && time.Since(s.began) > time.Second {
			m.dialSoon(s.remote)
		}
	}
}

func (m *Mesh) hangUp() {
	for _, s := range m.allSessions() {
		s.end(errHungUp)
	}
}

const meetingsSpace = "last met"

func (m *Mesh) noteMeeting(did string) {
	m.report("store", m.update(func(tx *ledger.Tx) error {
		tx.State().SetLocal(meetingsSpace, did, []byte(tx.Now.Format(time.RFC3339)))
		return nil
	}))
}
