// Package ndp is node discovery: it finds the members of a mesh over libp2p,
// proves who each one is, and keeps a session with it, over which sync and
// queries run. Being found is not being admitted.
package ndp

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/meshbridge/meshbridge/hmp/internal/cogsync"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/store"
)

// tendEvery is how often a node looks for siblings and for peers to dial.
const tendEvery = 250 * time.Millisecond

// Options configure a Mesh. All but Network are required.
type Options struct {
	Home, Name string
	// Network is nil for a node that opens no socket.
	Network *Network
	// Disclosed is told of the records that leave for each peer.
	Disclosed func(peer string, records []*store.Record)
	FS        vfs.FS
	Logger    *slog.Logger
}

// A Mesh is one node's presence among its peers.
type Mesh struct {
	options  Options
	network  Network
	ledger   *ledger.Ledger
	engine   *cogsync.Engine
	handlers map[string]Handler
	homeKey  ed25519.PrivateKey
	// instance tells this run apart from another with the same keys, such as a copied folder's.
	instance string

	ctx     context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup
	poke    chan struct{}

	heard     chan struct{}
	heardOnce sync.Once

	lookout lookout

	// moving keeps sessions with the old mesh open until they have been told.
	moving atomic.Bool

	// tending admits one change of mesh, host or profile at a time, and guards these.
	tending   sync.Mutex
	cards     map[string]card // siblings', by file name
	published presence
	book      addressBook
	followed  []byte // the charter, if the agent was last found to be in its mesh

	mu       sync.Mutex
	station  *station // nil while there is nobody to talk to
	sessions map[*session]struct{}
	attempts map[peer.ID]*attempt
	problems map[string]string // by DID, peer id or folder: why the last try failed
}

// Open puts the agent in its home's mesh, founding one if there is none. Start
// then takes it onto the network.
func Open(l *ledger.Ledger, options Options) (*Mesh, error) {
	m := &Mesh{
		options: options, ledger: l, instance: rand.Text(), poke: make(chan struct{}, 1), heard: make(chan struct{}), handlers: map[string]Handler{},
		cards: map[string]card{}, sessions: map[*session]struct{}{}, attempts: map[peer.ID]*attempt{}, problems: map[string]string{},
	}
	if options.Network != nil {
		m.network = *options.Network
	}
	if err := m.network.Check(); err != nil {
		return nil, err
	}
	m.network = m.network.withDefaults()
	m.engine = cogsync.NewEngine(l, cogsync.Options{
		Selection: m.network.Select, StorageQuota: m.network.StorageQuota, Disclosed: options.Disclosed, Logger: options.Logger,
	})
	m.ctx, m.stop = context.WithCancel(context.Background())
	if err := m.settleHome(); err != nil {
		m.stop()
		return nil, err
	}
	return m, nil
}

// Start begins to look for peers. Register all handlers first.
func (m *Mesh) Start() {
	if m.options.Network == nil {
		return
	}
	m.workers.Go(func() { m.engine.Run(m.ctx) })
	m.every(tendEvery, m.poke, m.tender())
	for _, folder := range m.network.Folders {
		m.every(m.network.FolderInterval, nil, func() {
			_, err := m.syncFolder(m.ctx, folder)
			m.report(folder, err)
		})
	}
}

func (m *Mesh) every(interval time.Duration, sooner <-chan struct{}, work func()) {
	m.workers.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for m.ctx.Err() == nil {
			work()
			select {
			case <-m.ctx.Done():
			case <-ticker.C:
			case <-sooner:
			}
		}
	})
}

// spawn runs work until Close, unless that has begun.
func (m *Mesh) spawn(work func()) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ctx.Err() == nil {
		m.workers.Go(work)
	}
	return m.ctx.Err() == nil
}

func (m *Mesh) tendSoon() {
	select {
	case m.poke <- struct{}{}:
	default:
	}
}

func (m *Mesh) tend() error {
	m.tending.Lock()
	defer m.tending.Unlock()
	if err := m.catchUpWithHome(); err != nil {
		return err
	}
	society := m.society()
	if m.currentStation() == nil && (m.network.configured() || len(society.Members()) > 0 || m.invitesPending()) {
		if err := m.openStation(); err != nil {
			return err
		}
	}
	if err := m.publish(); err != nil {
		return err
	}
	m.dialAll(society)
	return nil
}

// Close hangs up on every peer.
func (m *Mesh) Close() {
	m.mu.Lock()
	m.stop()
	m.mu.Unlock()
	m.tending.Lock()
	m.closeStation()
	m.tending.Unlock()
	m.workers.Wait()
}

// Awaited reports whether anyone beyond the home counts on this node staying up.
func (m *Mesh) Awaited() bool {
	return m.network.configured() || len(m.network.Folders) > 0 || m.society().Outsiders() || m.invitesPending()
}

func (m *Mesh) view(read func(*ledger.Tx) error) error {
	return m.ledger.View(context.Background(), ledger.System, read)
}

func (m *Mesh) update(write func(*ledger.Tx) error) error {
	return m.ledger.Update(context.Background(), ledger.System, write)
}

// report keeps the latest problem with a subject for the status, and logs each new one once.
func (m *Mesh) report(subject string, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err == nil || m.ctx.Err() != nil {
		delete(m.problems, subject)
		return
	}
	if problem := fmt.Sprintf("%.300s", err); m.problems[subject] != problem {
		m.problems[subject] = problem
		m.options.Logger.Info("mesh problem", "subject", subject, "problem", problem)
	}
}
