package ndp

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/meshbridge/meshbridge/hmp/internal/codec"
	"github.com/meshbridge/meshbridge/hmp/internal/cogsync"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/trust"
	"github.com/meshbridge/meshbridge/internal/files"
	"github.com/meshbridge/meshbridge/store"
)

// A card is the file by which an agent makes itself known within its home. It
// stays when the agent stops, so that siblings can be admitted in its absence.
type card struct {
	DID         string     `json:"did"`
	Mesh        store.ID   `json:"mesh"`
	PeerID      string     `json:"peer_id,omitempty"`
	Addresses   []string   `json:"addresses,omitempty"`
	Credentials []byte     `json:"credentials"`
	Departures  []store.ID `json:"departures,omitempty"`

	content []byte
}

// A presence is what this run last told others of itself.
type presence struct {
	society   *trust.Society
	peerID    string
	addresses []string
	card      []byte
	// announced is set once the addresses are in the profile.
	announced bool
}

func (m *Mesh) cardsDir() string { return filepath.Join(m.options.Home, "peers") }

// publish keeps the card and the profile true. It reacts only to changes on
// this side, or two running copies of an agent would correct each other for ever.
func (m *Mesh) publish() error {
	now := presence{society: m.society(), card: m.published.card}
	if station := m.currentStation(); station != nil {
		now.peerID, now.addresses = station.host.ID().String(), station.addresses()
	}
	moved := now.peerID != m.published.peerID || !slices.Equal(now.addresses, m.published.addresses)
	if !moved && now.society == m.published.society {
		return nil
	}
	// Within a home the card is enough, which spares a record at each change of address.
	now.announced = now.peerID != "" && now.society.Outsiders()
	own := card{DID: m.ledger.DID(), PeerID: now.peerID, Addresses: now.addresses}
	err := m.update(func(tx *ledger.Tx) error {
		switch {
		case !tx.Signs():
		case now.announced && (moved || !m.published.announced):
			tx.Fail(m.writeProfile(tx, now))
		case m.published.society == nil: // the key may have changed, and the pack key with it
			latest, _ := trust.Of(tx).Profile(tx.Self())
			if !latest.Says.PackKey.Equal(cogsync.PackKey(tx)) {
				tx.Fail(m.writeProfile(tx, presence{peerID: latest.Says.PeerID, addresses: latest.Says.Addresses}))
			}
		}
		society := trust.Of(tx)
		own.Mesh, own.Departures, own.Credentials = tx.Mesh(), society.Departures(own.DID), cogsync.Pack(society.Credentials())
		return nil
	})
	if err != nil {
		return err
	}
	if now.card, err = codec.Marshal(own); err == nil && !bytes.Equal(now.card, m.published.card) {
		err = errors.Join(files.MakeDir(m.options.FS, m.cardsDir()), files.Write(m.options.FS, filepath.Join(m.cardsDir(), m.options.Name+".json"), now.card))
	}
	if err == nil {
		m.published = now
	}
	return err
}

func (m *Mesh) writeProfile(tx *ledger.Tx, p presence) error {
	profile := trust.Profile{
		Name: m.options.Name, Home: m.homeKey.Public().(ed25519.PublicKey), HomeProof: ed25519.Sign(m.homeKey, trust.HomeClaim(tx.Self(), tx.Mesh())),
		PackKey: cogsync.PackKey(tx), PeerID: p.peerID, Addresses: p.addresses,
	}
	var after []*store.Record
	if latest, ok := trust.Of(tx).Profile(tx.Self()); ok {
		if latest.Says.PackKey.Equal(profile.PackKey) && latest.Says.Name == profile.Name && latest.Says.PeerID == p.peerID && slices.Equal(latest.Says.Addresses, p.addresses) {
			return nil
		}
		// Credentials carry only the first and the latest, which must not need a clock to be put in order.
		if after = append(after, latest.Record); trust.Of(tx).FirstProfile(tx.Self()).ID != latest.ID {
			after = append(after, trust.Of(tx).FirstProfile(tx.Self()))
		}
	}
	_, err := trust.Profiles.Write(tx, profile, store.Mesh, after...)
	return err
}

// meetSiblings reads the cards that have changed, of siblings that are not connected.
func (m *Mesh) meetSiblings() error {
	names, err := m.options.FS.List(m.cardsDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var changed []card
	_, connected := m.talkingTo()
	for _, name := range names {
		known := m.cards[name]
		if !strings.HasSuffix(name, ".json") || name == m.options.Name+".json" || connected[known.DID] {
			continue
		}
		content, err := files.Read(m.options.FS, filepath.Join(m.cardsDir(), name))
		if err != nil || bytes.Equal(content, known.content) {
			continue // an unreadable card is its owner's to rewrite
		}
		read := card{content: content}
		m.report(name, codec.Unmarshal(content, &read))
		m.cards[name], changed = read, append(changed, read)
	}
	if len(changed) == 0 {
		return nil
	}
	m.book = addressBook{}
	return m.admitSiblings(changed)
}

func (m *Mesh) admitSiblings(changed []card) error {
	var raws [][]byte
	for _, sibling := range changed {
		credentials, _ := cogsync.Unpack(sibling.Credentials) // a damaged card proves nothing
		raws = append(raws, credentials...)
	}
	if err := m.update(m.admitByName); err != nil {
		return err
	}
	if _, err := m.engine.Receive(m.ctx, m.ledger.DID(), raws); err != nil {
		return err
	}
	return m.update(func(tx *ledger.Tx) error {
		for _, sibling := range m.cards {
			society := trust.Of(tx)
			if sibling.Mesh != tx.Mesh() || sibling.DID == tx.Self() || !society.SameHome(tx.Self(), sibling.DID) || !society.Member(tx.Self()) || !tx.Signs() {
				continue
			}
			// A card that owns up to a departure was written after the home came back.
			if len(sibling.Departures) > 0 && society.Status(sibling.DID) != trust.Expelled {
				tx.Fail(trust.Admit(tx, sibling.DID, sibling.Departures))
			}
			if _, rated := society.Rating(tx.Self(), sibling.DID); !rated {
				tx.Fail(trust.Rate(tx, sibling.DID, trust.CloseGate))
			}
		}
		return nil
	})
}
