package ndp

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/libp2p/go-libp2p/core/crypto"

	"github.com/meshbridge/meshbridge/hmp/internal/codec"
	"github.com/meshbridge/meshbridge/hmp/internal/cogsync"
	"github.com/meshbridge/meshbridge/hmp/internal/consensus"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/trust"
	"github.com/meshbridge/meshbridge/internal/files"
)

func (m *Mesh) peerKey() (key crypto.PrivKey, err error) {
	err = m.view(func(tx *ledger.Tx) (err error) {
		key, err = crypto.UnmarshalEd25519PrivateKey(tx.PeerKey().Derive("meshbridge libp2p key"))
		return err
	})
	return key, err
}

// Rekeyed has the node greet its peers again after its keys have changed.
func (m *Mesh) Rekeyed() error {
	m.tending.Lock()
	defer m.tending.Unlock()
	key, err := m.peerKey()
	if err != nil {
		return err
	}
	m.hangUp()
	if s := m.currentStation(); s != nil && !s.host.ID().MatchesPrivateKey(key) {
		m.closeStation()
		if err := m.expose(s.exposure); err != nil {
			return err
		}
	}
	m.mu.Lock()
	clear(m.attempts)
	m.mu.Unlock()
	clear(m.cards)
	m.published = presence{}
	m.tendSoon()
	return m.publish()
}

// Housemates lists the agents that have a card in this home, as a thief's would not.
func (m *Mesh) Housemates() (dids []string, err error) {
	names, err := m.options.FS.List(m.cardsDir())
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, ".json") }) {
		var c card
		content, err := files.Read(m.options.FS, filepath.Join(m.cardsDir(), name))
		if err != nil {
			return nil, err
		}
		if codec.Unmarshal(content, &c) == nil && c.DID != m.ledger.DID() {
			dids = append(dids, c.DID)
		}
	}
	slices.Sort(dids)
	return dids, err
}

// admitByName lets in the agents of this home once its secret no longer does:
// after a theft, or when this agent has been restored into a new home.
func (m *Mesh) admitByName(tx *ledger.Tx) error {
	society := trust.Of(tx)
	if !society.Member(tx.Self()) || !tx.Signs() || society.VouchesByHome(m.homeKey.Public()) {
		return nil
	}
	for _, sibling := range m.cards {
		if sibling.Mesh == tx.Mesh() && trust.Of(tx).Status(sibling.DID) == trust.Stranger {
			tx.Fail(trust.Admit(tx, sibling.DID, nil))
		}
	}
	return nil
}

// Charter returns what takes this agent back into its mesh from a new home: the
// first roll, and who the members are and where they were last.
func Charter(tx *ledger.Tx) ([]byte, error) {
	first, err := consensus.FoundingRoll(tx)
	if err != nil {
		return nil, err
	}
	society := trust.Of(tx)
	return codec.Marshal(charter{FirstRoll: first, Credentials: cogsync.Pack(society.CredentialsOf(append(society.Members(), tx.Self())...))})
}

// PlantCharter gives a home its mesh, and reports false if it has one already.
func PlantCharter(filesystem vfs.FS, home string, content []byte) (bool, error) {
	path := filepath.Join(home, charterFile)
	if _, err := filesystem.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	if err := files.MakeDir(filesystem, home); err != nil {
		return false, err
	}
	return true, files.Write(filesystem, path, content)
}
