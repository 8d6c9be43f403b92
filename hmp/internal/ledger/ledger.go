// Package ledger gives the record set its meaning: typed kinds of record,
// what each caller may see, and what stands after retractions, replacements
// and erasures. Every rule here is written once, for all kinds.
//
// Indexes depend on one record each, and standing is worked out when it is
// read. That is why the same records give the same view in any order of arrival.
package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/meshbridge/meshbridge/hmp/internal/access"
	"github.com/meshbridge/meshbridge/hmp/internal/identity"
	"github.com/meshbridge/meshbridge/internal/files"
	"github.com/meshbridge/meshbridge/store"
)

// indexVersion must rise whenever a kind's keys or summary change. Adding a
// kind rebuilds the indexes by itself.
const indexVersion = 5

// System is the caller for what the node does of its own accord.
var System = access.Caller{Name: "node", Role: access.Admin, Sees: store.Private, Local: true, Person: true}

// Options configure a Ledger. All but Enact and Projects are required.
type Options struct {
	// Name is the agent's name within its home.
	Name       string
	Kinds      []AnyKind
	NewSociety NewSociety
	// Enact says what the votes have made of a moved record.
	Enact    func(*Tx, *store.Record) Enactment
	Projects map[string]Defaults
	Now      func() time.Time
	FS       vfs.FS
	Logger   *slog.Logger
	// Uncompressed is passed to the store.
	Uncompressed bool
}

// A Ledger is one agent's records and the identity that signs them.
type Ledger struct {
	options  Options
	store    any // see storeOf
	identity *identity.Identity
	kinds    map[string]AnyKind

	societies societyCache
	mentions  mentions
	feed      feed
	memos     memos

	// stirring tells followers of a batch that holds a Watched record, whose indexing sets sawWatched.
	stirring   signal
	sawWatched atomic.Bool
	alarms     sync.Map // a channel for each follower

	lastStamp time.Time // guarded by the store's single writer
}

// Open opens the agent's store and keys in dir, making both on first use.
func Open(dir string, options Options) (*Ledger, error) {
	l, err := openStore(dir, options)
	if err != nil {
		return nil, err
	}
	err = l.Update(context.Background(), System, func(tx *Tx) error {
		l.mentions.load(tx.records)
		return tx.adoptIdentity(options.FS.PathJoin(dir, "keys"))
	})
	if err != nil {
		storeOf(l).Close()
		return nil, err
	}
	return l, nil
}

// Owner returns the DID that the store in dir belongs to, if any. It needs no key.
func Owner(dir string, options Options) (did string, err error) {
	l, err := openStore(dir, options)
	if err != nil {
		return "", err
	}
	defer l.Close()
	err = storeOf(l).View(func(records *store.Tx) error {
		did = string(records.Local(nodeSpace, "did"))
		return nil
	})
	return did, err
}

func openStore(dir string, options Options) (*Ledger, error) {
	l := &Ledger{options: options, kinds: map[string]AnyKind{}}
	for _, kind := range append([]AnyKind{Grants, Revocations, Reprieves, Retirements, Tombstones}, options.Kinds...) {
		l.kinds[kind.Name()] = kind
	}
	storeDir := options.FS.PathJoin(dir, "store")
	if err := files.MakeDir(options.FS, storeDir); err != nil {
		return nil, err
	}
	var err error
	l.store, err = store.Open(storeDir, store.Options{
		Derive:       l.derive,
		IndexVersion: fmt.Sprint(indexVersion, " ", strings.Join(slices.Sorted(maps.Keys(l.kinds)), " ")),
		Reloaded:     l.forget,
		HotSpace:     nodeSpace,
		Uncompressed: options.Uncompressed,
		FS:           options.FS,
		Logger:       options.Logger,
	})
	return l, err
}

// Close releases the store.
func (l *Ledger) Close() error { return storeOf(l).Close() }

// DiskUsage returns how many bytes the store's database takes.
func (l *Ledger) DiskUsage() uint64 { return storeOf(l).DiskUsage() }

// DID returns the agent's identifier.
func (l *Ledger) DID() string { return l.identity.DID }

// View runs read on a snapshot, as one caller sees it.
func (l *Ledger) View(ctx context.Context, caller access.Caller, read func(*Tx) error) error {
	return storeOf(l).View(func(records *store.Tx) error { return read(l.begin(ctx, caller, records)) })
}

// Update runs write for one caller and commits its records as one durable batch.
func (l *Ledger) Update(ctx context.Context, caller access.Caller, write func(*Tx) error) error {
	var tx *Tx
	stirred := false
	err := storeOf(l).Update(func(records *store.Tx) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		tx = l.begin(ctx, caller, records)
		defer func() { stirred = l.sawWatched.Swap(false) }()
		return write(tx)
	})
	if stirred {
		l.stirring.raise()
	}
	switch {
	case err == nil:
		l.feed.announce(tx.Head(), tx.shared.erased)
	case tx != nil && errors.Is(err, store.ErrDisk):
		l.announceSurvivors(tx.shared.erased)
	case tx != nil:
		for _, trace := range tx.shared.ifRefused {
			err = cmp.Or(l.Update(ctx, caller, trace), err)
		}
	}
	return err
}

// Now reads the ledger's clock.
func (l *Ledger) Now() time.Time { return l.options.Now().UTC() }

func (l *Ledger) begin(ctx context.Context, caller access.Caller, records recordSet) *Tx {
	return &Tx{Caller: caller, Now: l.Now(), ctx: ctx, ledger: l, records: records, shared: &shared{committed: records.Head()}}
}
