package ndp

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/codec"
	"github.com/meshbridge/meshbridge/hmp/internal/cogsync"
	"github.com/meshbridge/meshbridge/hmp/internal/consensus"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/trust"
	"github.com/meshbridge/meshbridge/internal/files"
	"github.com/meshbridge/meshbridge/store"
)

// A charter is the home's mesh.json. Every agent of the home follows it, so
// replacing it is how a home joins or leaves a mesh.
type charter struct {
	Format    int            `json:"format"`
	FirstRoll consensus.Roll `json:"first_roll"`
	// Credentials is a pack of the records that let the home in, if it joined.
	Credentials []byte `json:"credentials,omitempty"`
}

const charterFile = "mesh.json"

func (m *Mesh) charterPath() string { return filepath.Join(m.options.Home, charterFile) }

func (m *Mesh) settleHome() error {
	path := filepath.Join(m.options.Home, "home.key")
	secret, err := files.ReadOrCreate(m.options.FS, path, func() ([]byte, error) { return []byte(rand.Text() + "\n"), nil })
	if err != nil {
		return err
	}
	if len(bytes.TrimSpace(secret)) < len(rand.Text()) {
		return fmt.Errorf("%s is damaged; put it back from a copy", path)
	}
	seed := sha256.Sum256(bytes.TrimSpace(secret))
	m.homeKey = ed25519.NewKeyFromSeed(seed[:])
	return m.meetHome()
}

// meetHome does what needs no network: follow the charter, leave a card and read the siblings'.
func (m *Mesh) meetHome() error {
	m.tending.Lock()
	defer m.tending.Unlock()
	if err := m.catchUpWithHome(); err != nil {
		return err
	}
	return m.publish()
}

func (m *Mesh) readCharter() (c charter, current store.ID, err error) {
	// An agent that was moved to a new home brings its mesh along.
	own := charter{FirstRoll: consensus.FirstRoll(m.ledger.DID())}
	err = m.view(func(tx *ledger.Tx) (err error) {
		if current = tx.Mesh(); current != (store.ID{}) {
			own.FirstRoll, err = consensus.FoundingRoll(tx)
		}
		return err
	})
	if err != nil {
		return c, current, err
	}
	content, err := files.ReadOrCreate(m.options.FS, m.charterPath(), own.encode)
	if err == nil {
		err = CheckCharter(m.charterPath(), content)
	}
	if err != nil {
		return c, current, err
	}
	if err := errors.Join(codec.Unmarshal(content, &c), c.FirstRoll.Check(nil)); err != nil {
		return c, current, fmt.Errorf("%s is damaged; remove it, and the next agent to start writes it again: %w", m.charterPath(), err)
	}
	return c, current, nil
}

func (m *Mesh) catchUpWithHome() error {
	if _, err := m.moveIfAsked(); err != nil {
		return err
	}
	return m.meetSiblings()
}

// moveIfAsked takes the agent into the charter's mesh if it is not there, and
// returns how many members of the old one it could tell.
func (m *Mesh) moveIfAsked() (told int, err error) {
	content, _ := files.Read(m.options.FS, m.charterPath()) // readCharter meets any fault again
	if len(content) > 0 && bytes.Equal(content, m.followed) {
		return 0, nil
	}
	m.followed = nil
	c, current, err := m.readCharter()
	if err != nil {
		return 0, err
	}
	if c.FirstRoll.ID() == current {
		m.followed = content
		return 0, nil
	}
	if told, err = m.move(c.FirstRoll); err != nil {
		return 0, err
	}
	m.hangUp()
	clear(m.cards)
	m.published, m.book = presence{}, addressBook{}
	return told, m.takeCredentials(m.ledger.DID(), c.Credentials)
}

func (m *Mesh) takeCredentials(from string, pack []byte) error {
	if len(pack) == 0 {
		return nil
	}
	raws, err := cogsync.Unpack(pack)
	if err == nil {
		_, err = m.engine.Receive(m.ctx, from, raws)
	}
	return err
}

// move leaves one mesh and enters another in one batch, so that nothing written
// after the departure can go to the old one. Members that are online are told, and pass it on.
func (m *Mesh) move(first consensus.Roll) (int, error) {
	m.moving.Store(true)
	defer m.moving.Store(false)
	var departure *store.Record
	err := m.update(func(tx *ledger.Tx) error {
		if society := trust.Of(tx); society.Member(tx.Self()) && society.Outsiders() {
			written, err := trust.Departures.Write(tx, trust.Departure{}, store.Mesh)
			if departure = written.Record; err != nil {
				return err
			}
		}
		if err := consensus.Enter(tx, first); err != nil {
			return err
		}
		return m.writeProfile(tx, presence{})
	})
	if err != nil || departure == nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(m.ctx, 2*time.Second)
	defer cancel()
	var told atomic.Int32
	var senders sync.WaitGroup
	for _, s := range m.linked() {
		senders.Go(func() {
			if s.link().Send(ctx, departure) == nil {
				told.Add(1)
			}
		})
	}
	senders.Wait()
	return int(told.Load()), nil
}

// moveHome makes another mesh the home's.
func (m *Mesh) moveHome(c charter) (told int, err error) {
	content, err := c.encode()
	if err != nil {
		return 0, err
	}
	if err := files.Write(m.options.FS, m.charterPath(), content); err != nil {
		return 0, err
	}
	if told, err = m.moveIfAsked(); err != nil {
		return told, err
	}
	m.tendSoon()
	return told, m.publish()
}
