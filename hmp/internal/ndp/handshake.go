package ndp

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/time/rate"

	"github.com/meshbridge/meshbridge/hmp/internal/cogsync"
	"github.com/meshbridge/meshbridge/hmp/internal/identity"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/trust"
)

// The handshake has two steps. Hello proves a DID and holds only what is public.
// The introduction holds the rest, and goes only to a member.
const (
	methodHello     = "ndp.hello"
	methodIntroduce = "ndp.introduce"
	helloPurpose    = "ndp hello"
)

// wireVersions are the major versions of the wire that this code speaks.
var wireVersions = []int{1}

var (
	errNotMember = errors.New("this agent is not a member of that node's mesh")
	errRevoked   = errors.New("the key that signed the hello has been revoked; its owner makes a new one with meshbridge key rotate")
	errUnwelcome = errors.New("that node does not talk to this agent")
)

type hello struct {
	Versions []int             `json:"versions"`
	Document identity.Document `json:"document"`
	// Proof signs both ends' peer ids, which libp2p has authenticated. So it is
	// worthless on any other connection, and needs no clock.
	Proof    ledger.Signature `json:"proof"`
	Instance string           `json:"instance"`
	// Secret keys the sync digests. The caller chooses it.
	Secret [16]byte `json:"secret"`
	// Joining marks a call that only presents an invitation. Nobody is introduced
	// on it, since a refusal would hang up in the middle of the joining.
	Joining bool `json:"joining,omitempty"`
}

func (s *session) hello(secret [16]byte) (h hello, err error) {
	h = hello{Versions: wireVersions, Instance: s.mesh.instance, Secret: secret, Joining: s.joining.Load()}
	err = s.mesh.view(func(tx *ledger.Tx) error {
		h.Document, _ = tx.Keys().Document(tx.Self())
		h.Proof = tx.Sign(helloPurpose, []byte(s.local.String()+" "+s.remote.String()))
		return tx.CanSign()
	})
	return h, err
}

func (s *session) greet(ctx context.Context) error {
	var secret [16]byte
	rand.Read(secret[:])
	ours, err := s.hello(secret)
	if err != nil {
		return err
	}
	var theirs hello
	if err := s.call(ctx, methodHello, ours, &theirs); err != nil {
		return err
	}
	return s.identify(theirs, secret)
}

func (s *session) answerHello(_ context.Context, theirs hello) (hello, error) {
	if theirs.Joining {
		s.joining.Store(true)
	}
	if err := s.identify(theirs, theirs.Secret); err != nil {
		return hello{}, err
	}
	return s.hello(theirs.Secret)
}

func (s *session) identify(theirs hello, secret [16]byte) error {
	if !slices.ContainsFunc(theirs.Versions, func(version int) bool { return slices.Contains(wireVersions, version) }) {
		return fmt.Errorf("the two nodes speak different versions of the mesh protocol, %v and %v; upgrade the older meshbridge",
			theirs.Versions[:min(len(theirs.Versions), 8)], wireVersions)
	}
	if err := theirs.Proof.Verify(helloPurpose, []byte(s.remote.String()+" "+s.local.String())); err != nil {
		return fmt.Errorf("the hello does not prove its DID: %w", err)
	}
	if theirs.Document.ID != theirs.Proof.DID || !theirs.Document.Authenticates(theirs.Proof.Key) {
		return errors.New("the hello's DID document does not name the key that signed it")
	}
	if s.mesh.society().Keys().Revoked(theirs.Proof.DID, theirs.Proof.Key) {
		return errRevoked
	}
	if theirs.Proof.DID == s.mesh.ledger.DID() {
		return errors.New("both nodes have the same DID, so one is a copy of the other; they sync through any third member")
	}
	if s.mesh.society().Restriction(theirs.Proof.DID, s.mesh.ledger.Now()) != trust.Clear {
		return errUnwelcome
	}
	err := errors.New("hello comes only once")
	s.greetOnce.Do(func() {
		s.did, s.key, s.instance, s.secret, err = theirs.Proof.DID, theirs.Proof.Key, theirs.Instance, secret, nil
		close(s.greeted)
	})
	return err
}

type introduction struct {
	// Credentials is a pack: the chain of admissions that makes it a member, and its ratings.
	Credentials  []byte            `json:"credentials"`
	Roles        []string          `json:"roles"`
	Capabilities []string          `json:"capabilities"`
	Selection    cogsync.Selection `json:"selection"`
}

func (m *Mesh) introduction(society *trust.Society) introduction {
	return introduction{
		Credentials: cogsync.Pack(society.Credentials()), Roles: m.network.Roles, Capabilities: m.network.Capabilities, Selection: m.network.Select,
	}
}

func (s *session) introduce(society *trust.Society) error {
	var theirs introduction
	if err := s.call(s.ctx, methodIntroduce, s.mesh.introduction(society), &theirs); err != nil {
		return err
	}
	return s.welcome(theirs)
}

func (s *session) answerIntroduction(_ context.Context, theirs introduction) (introduction, error) {
	if err := s.welcome(theirs); err != nil {
		return introduction{}, err
	}
	return s.mesh.introduction(s.mesh.society()), nil
}

// welcome starts to sync with a peer whose credentials hold.
func (s *session) welcome(theirs introduction) error {
	const mostListed = 64
	m := s.mesh
	if err := errors.Join(theirs.Selection.Check(), m.takeCredentials(s.did, theirs.Credentials)); err != nil {
		return err
	}
	if status := m.society().Status(s.did); status == trust.Expelled {
		return errors.New("this agent has been expelled from that node's mesh")
	} else if status != trust.Member {
		return errNotMember
	}
	s.linkOnce.Do(func() {
		s.theirs = introduction{
			Roles: theirs.Roles[:min(len(theirs.Roles), mostListed)], Capabilities: theirs.Capabilities[:min(len(theirs.Capabilities), mostListed)],
			Selection: theirs.Selection,
		}
		s.sync = m.engine.NewLink(cogsync.Peer{DID: s.did, Selection: theirs.Selection, Secret: s.secret, Call: s.call, Heard: m.noteHeard})
		s.frames.limit.Store(maxMemberFrame)
		s.limiter.SetLimit(rate.Limit(m.network.RequestsPerSecond))
		s.limiter.SetBurst(2 * m.network.RequestsPerSecond)
		close(s.introduced)
		m.met(s)
		m.spawn(func() { s.end(s.sync.Run(s.ctx, m.network.Heartbeat)) })
	})
	return nil
}
