package trust

import (
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/store"
)

// The social records. None can be retracted: a later one overrides it.
const (
	Profiles     = ledger.Kind[Profile]("profile")
	Admissions   = ledger.Kind[Admission]("admit")
	Departures   = ledger.Kind[Departure]("leave")
	Expulsions   = ledger.Kind[Expulsion]("expel")
	DeviceLinks  = ledger.Kind[DeviceLink]("device")
	Ratings      = ledger.Kind[Rating]("rating")
	Observations = ledger.Kind[Observation]("conduct")
	Restrictions = ledger.Kind[Restriction]("restrict")
)

// Kinds are the records that membership and trust are made of.
var Kinds = []ledger.AnyKind{Profiles, Admissions, Departures, Expulsions, DeviceLinks, Ratings, Observations, Restrictions}

type social struct{}

// Social implements ledger.Social.
func (social) Social() {}

// Permanent implements ledger.Permanent.
func (social) Permanent() {}

func checkAbout(h *store.Header, level store.Visibility, did string) error {
	if h.Visibility != level || did == h.Author || !strings.HasPrefix(did, "did:") || len(did) > 255 {
		return errors.New("it must be " + level.String() + " and name another agent by its DID")
	}
	return nil
}

// A Profile is what an agent says of itself. Only its home is proved.
type Profile struct {
	social
	Name string `json:"name"`
	// Home is the public key of the agent's home, which has signed HomeClaim.
	// Agents of one home are one user's, so any of them admits the others.
	Home      ed25519.PublicKey `json:"home"`
	HomeProof []byte            `json:"home_proof"`
	// PackKey is what packs in a shared folder are encrypted to.
	PackKey   ed25519.PublicKey `json:"pack_key"`
	PeerID    string            `json:"peer_id,omitempty"`
	Addresses []string          `json:"addresses,omitempty"`
}

// MaxAddresses is the most that one profile lists.
const MaxAddresses = 16

// HomeClaim is what a home signs to own an agent.
func HomeClaim(did string, mesh store.ID) []byte {
	return []byte("meshbridge home\x00" + did + "\x00" + mesh.String())
}

// Check implements ledger.Body.
func (p Profile) Check(h *store.Header) error {
	tooLong := func(text string) bool { return len(text) > 256 }
	if h.Visibility != store.Mesh || len(p.Addresses) > MaxAddresses || slices.ContainsFunc(p.Addresses, tooLong) || tooLong(p.Name) || tooLong(p.PeerID) {
		return errors.New("a profile goes to the mesh, with a name and at most 16 addresses of 256 bytes each")
	}
	if len(p.Home) != ed25519.PublicKeySize || len(p.PackKey) != ed25519.PublicKeySize || !p.provesHome(h) {
		return errors.New("a profile needs a pack key and its home's signature")
	}
	return nil
}

// provenHomes spares checking one proof again: every profile of an agent has
// the same, and each is decoded several times on its way in.
var provenHomes [256]atomic.Pointer[[sha256.Size]byte]

func (p Profile) provesHome(h *store.Header) bool {
	claim := HomeClaim(h.Author, h.Mesh)
	digest := sha256.Sum256(slices.Concat([]byte(p.Home), p.HomeProof, claim))
	slot := &provenHomes[digest[0]]
	if known := slot.Load(); len(p.HomeProof) != ed25519.SignatureSize || known == nil || *known != digest {
		if !ed25519.Verify(p.Home, claim, p.HomeProof) {
			return false
		}
		slot.Store(&digest)
	}
	return true
}

// An Admission makes an agent a member. One that follows its departure or expulsion brings it back.
type Admission struct {
	social
	Agent string `json:"agent"`
}

// Check implements ledger.Body.
func (a Admission) Check(h *store.Header) error { return checkAbout(h, store.Mesh, a.Agent) }

// A Departure ends its author's membership. What it wrote stays.
type Departure struct{ social }

// Check implements ledger.Body.
func (Departure) Check(h *store.Header) error { return checkAbout(h, store.Mesh, "did:") }

// An Expulsion ends another's membership. It lists the records of theirs that
// still count, since a date could be forged; a long list takes several.
type Expulsion struct {
	social
	Agent   string     `json:"agent"`
	Honours []store.ID `json:"honours"`
	Reason  string     `json:"reason,omitempty"`
}

// Check implements ledger.Body.
func (e Expulsion) Check(h *store.Header) error { return checkAbout(h, store.Mesh, e.Agent) }

// A DeviceLink says that another agent is the same person's. It counts once both have
// said so, and lapses if either is admitted again by a record that it does not follow.
type DeviceLink struct {
	social
	Agent string `json:"agent"`
}

// Check implements ledger.Body.
func (d DeviceLink) Check(h *store.Header) error { return checkAbout(h, store.Mesh, d.Agent) }

// A Rating is how far its author trusts an agent.
type Rating struct {
	social
	Agent string  `json:"agent"`
	Value float64 `json:"value"`
	// Honours lists the agent's retirements of the author's statements that keep
	// their effect although the rating is now too low for that.
	Honours []store.ID `json:"honours,omitempty"`
}

// Check implements ledger.Body.
func (r Rating) Check(h *store.Header) error {
	if r.Value < 0 || r.Value > 1 {
		return errors.New("a rating lies between 0 and 1")
	}
	return checkAbout(h, store.Mesh, r.Agent)
}

// An Observation is something that this agent saw another do. It is private.
type Observation struct {
	social
	Agent  string  `json:"agent"`
	Event  string  `json:"event"`
	Change float64 `json:"change"`
}

// Check implements ledger.Body.
func (o Observation) Check(h *store.Header) error { return checkAbout(h, store.Private, o.Agent) }

// The states that a restriction can set.
const (
	Clear       = "clear"
	Quarantined = "quarantined"
	Blocked     = "blocked"
)

// A Restriction cuts an agent off from its author, or lifts that. It is private.
type Restriction struct {
	social
	Agent string `json:"agent"`
	State string `json:"state"`
	// Until ends a quarantine.
	Until  time.Time `json:"until,omitzero"`
	Reason string    `json:"reason,omitempty"`
}

// Check implements ledger.Body.
func (r Restriction) Check(h *store.Header) error { return checkAbout(h, store.Private, r.Agent) }
