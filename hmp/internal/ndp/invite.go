package ndp

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/meshbridge/meshbridge/hmp/internal/codec"
	"github.com/meshbridge/meshbridge/hmp/internal/cogsync"
	"github.com/meshbridge/meshbridge/hmp/internal/consensus"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/governance"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/hmp/internal/trust"
	"github.com/meshbridge/meshbridge/store"
)

const (
	methodPreview = "ndp.preview"
	methodJoin    = "ndp.join"
	invitesSpace  = "invitation"
	// defaultTrust passes the first gate, but gives no trusted records and no say over one's statements.
	defaultTrust = trust.SensitiveVoteGate
)

// An invitation is the inviter's side of a code. Its secret is kept only as a hash.
type invitation struct {
	Mesh    store.ID  `json:"mesh"`
	Expires time.Time `json:"expires"`
	Device  bool      `json:"device"`
	Seat    bool      `json:"seat,omitzero"`
	Trust   float64   `json:"trust"`
	// UsedBy may use it again, in case it never got the answer.
	UsedBy string `json:"used_by,omitempty"`
}

func secretName(secret [16]byte) string { return fmt.Sprintf("%x", sha256.Sum256(secret[:])) }

func (i invitation) save(tx *ledger.Tx, secret [16]byte) error {
	saved, err := codec.Marshal(i)
	tx.State().SetLocal(invitesSpace, secretName(secret), saved)
	return err
}

func (m *Mesh) invitesPending() (pending bool) {
	m.report("store", m.view(func(tx *ledger.Tx) error {
		for saved := range tx.State().Locals(invitesSpace) {
			var i invitation
			tx.Fail(codec.Unmarshal(saved, &i))
			pending = pending || (i.UsedBy == "" && i.Expires.After(tx.Now))
		}
		return nil
	}))
	return pending
}

type inviteInput struct {
	Device  bool     `json:"device,omitempty" jsonschema_description:"The joiner is your own other machine, and the two share everything, private records too."`
	Seat    bool     `json:"seat,omitempty" jsonschema_description:"Propose a seat on the roll for the joiner. Two or three equal seats need every vote."`
	Trust   *float64 `json:"trust,omitempty" jsonschema:"minimum=0,maximum=1" jsonschema_description:"Your rating of the joiner; default 0.7, or 1 for a device."`
	Host    string   `json:"host,omitempty" jsonschema:"maxLength=200" jsonschema_description:"The name or IP address at which the joiner reaches this machine, with :PORT to choose the port. Default: all its addresses."`
	Seconds int      `json:"expires_in_seconds,omitempty" jsonschema:"minimum=60,maximum=2592000" jsonschema_description:"How long the code lasts; default an hour."`
}

type inviteResult struct {
	Code      string    `json:"code" jsonschema_description:"Works once, for whoever has it."`
	Expires   time.Time `json:"expires"`
	Device    bool      `json:"device"`
	Seat      bool      `json:"seat"`
	Trust     float64   `json:"trust"`
	Addresses []string  `json:"addresses"`
}

func trustFor(asked *float64, device bool) float64 {
	switch {
	case asked != nil:
		return *asked
	case device:
		return 1
	}
	return defaultTrust
}

var errOffline = fault.New(fault.Conflict, "this node was opened without a network")

func (m *Mesh) invite(call *op.Call, in inviteInput) (result inviteResult, err error) {
	if !m.society().Member(m.ledger.DID()) {
		return result, fault.New(fault.Conflict, "this agent is not a member of its mesh, so it can't invite; start its home's first agent once, or leave the mesh")
	}
	if in.Device && !call.Caller.Reads(store.Private) {
		return result, fault.At(fault.Forbidden, "device", "a device sees private records, which this caller does not")
	}
	if in.Seat && trustFor(in.Trust, in.Device) < 0.01 {
		return result, fault.Field("trust", "a seat's weight comes from your rating, so it must be 0.01 or more")
	}
	host, port, err := parseHost(in.Host)
	if err != nil {
		return result, err
	}
	s, err := m.openUp(func(e *exposure) error { return m.reachAt(e, host, port) })
	if err != nil {
		return result, err
	}
	c := code{device: in.Device, node: peer.AddrInfo{ID: s.host.ID(), Addrs: s.invitationAddresses(host, port)}}
	rand.Read(c.secret[:])
	result = inviteResult{Code: c.String(), Device: in.Device, Seat: in.Seat, Trust: trustFor(in.Trust, in.Device)}
	for _, address := range c.node.Addrs {
		result.Addresses = append(result.Addresses, address.String())
	}
	err = call.Update(func(tx *ledger.Tx) error {
		result.Expires = tx.Now.Add(cmp.Or(time.Duration(in.Seconds)*time.Second, time.Hour)).Truncate(time.Second)
		return invitation{Mesh: tx.Mesh(), Expires: result.Expires, Device: in.Device, Seat: in.Seat, Trust: result.Trust}.save(tx, c.secret)
	})
	return result, err
}

// openUp runs the station, listening as change says.
func (m *Mesh) openUp(change func(*exposure) error) (*station, error) {
	if m.options.Network == nil {
		return nil, errOffline
	}
	m.tending.Lock()
	defer m.tending.Unlock()
	e, err := m.loadExposure()
	if err != nil {
		return nil, err
	}
	if err := change(&e); err != nil {
		return nil, err
	}
	if err := m.expose(e); err != nil {
		return nil, err
	}
	m.tendSoon()
	return m.currentStation(), nil
}

type joinRequest struct {
	Secret     [16]byte   `json:"secret"`
	Departures []store.ID `json:"departures,omitempty"`
}

func (r joinRequest) departures() []store.ID {
	const most = 100
	return r.Departures[:min(len(r.Departures), most)]
}

// An offer is what a code's holder is told of the mesh.
type offer struct {
	Name      string         `json:"name"`
	Members   int            `json:"members"`
	Device    bool           `json:"device"`
	FirstRoll consensus.Roll `json:"first_roll"`
	// Credentials come only with the admission.
	Credentials []byte `json:"credentials,omitempty"`
}

func (s *session) findInvitation(tx *ledger.Tx, request joinRequest) (i invitation, o offer, err error) {
	saved := tx.State().Local(invitesSpace, secretName(request.Secret))
	if saved == nil || codec.Unmarshal(saved, &i) != nil || i.Mesh != tx.Mesh() {
		return i, o, errors.New("it does not know this code; ask for a new one")
	}
	if i.UsedBy != "" && (i.UsedBy != s.did || !trust.Of(tx).Remains(s.did, request.departures())) {
		return i, o, errors.New("this code has been used; ask for a new one")
	}
	if tx.Now.After(i.Expires) {
		return i, o, fmt.Errorf("this code expired at %s; ask for a new one", i.Expires.Format(time.RFC3339))
	}
	o = offer{Name: tx.AgentName(), Members: len(trust.Of(tx).Members()) + 1, Device: i.Device}
	o.FirstRoll, err = consensus.FoundingRoll(tx)
	return i, o, err
}

func (s *session) answerPreview(_ context.Context, request joinRequest) (o offer, err error) {
	err = s.mesh.view(func(tx *ledger.Tx) (err error) {
		_, o, err = s.findInvitation(tx, request)
		return err
	})
	return o, err
}

func (s *session) answerJoin(_ context.Context, request joinRequest) (o offer, err error) {
	err = s.mesh.update(func(tx *ledger.Tx) error {
		i, found, err := s.findInvitation(tx, request)
		if o = found; err != nil || i.UsedBy != "" {
			return err
		}
		if i.UsedBy = s.did; i.Seat {
			governance.PromiseSeat(tx, s.did)
		}
		if err := trust.Admit(tx, s.did, request.departures()); err != nil {
			return err
		}
		return errors.Join(acquaint(tx, s.did, i.Trust, i.Device), i.save(tx, request.Secret))
	})
	if err != nil {
		return offer{}, err
	}
	// The joiner needs this node's addresses, which are in its profile now that there is an outsider.
	s.mesh.tending.Lock()
	defer s.mesh.tending.Unlock()
	if err := s.mesh.publish(); err != nil {
		return offer{}, err
	}
	society := s.mesh.society()
	o.Credentials = cogsync.Pack(society.CredentialsOf(s.mesh.ledger.DID(), s.did))
	return o, nil
}

func acquaint(tx *ledger.Tx, did string, rating float64, device bool) error {
	if err := trust.Rate(tx, did, rating); err != nil || !device {
		return err
	}
	return trust.LinkDevice(tx, did)
}
