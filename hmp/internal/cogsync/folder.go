package cogsync

import (
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/trust"
	"github.com/meshbridge/meshbridge/store"
)

const packSuffix = ".pack"

// A FolderReport says what one exchange through a folder did.
type FolderReport struct {
	Received     int      `json:"received"`
	Sent         int      `json:"sent"`
	PacksRead    int      `json:"packs_read"`
	PacksWritten int      `json:"packs_written"`
	PacksRemoved int      `json:"packs_removed" jsonschema_description:"Packs that held erased records; the rest of their content was packed again."`
	Refused      int      `json:"refused" jsonschema_description:"Records not taken in, such as those of an agent not known to be a member."`
	Unreadable   []string `json:"unreadable" jsonschema_description:"Packs that are damaged or still being copied, the first few. They are tried again next time."`
	// Heard means that the folder has another member's packs, and that all could be read.
	Heard bool `json:"-"`
}

// A folder is what this node has read of a shared folder. Nothing about it is
// kept on disk: the packs themselves say who has been sent what, so a restored
// node, a lost pack or a new folder needs no special care.
type folder struct {
	mu    sync.Mutex
	packs map[string]*packNote
}

type packNote struct {
	writer  string
	key     ed25519.PublicKey
	readers map[string]ed25519.PublicKey
	ids     []store.ID
	// refused is how many records were not taken in, when the society was as in judged.
	refused int
	judged  *trust.Society
}

// An exchange is one run of SyncFolder.
type exchange struct {
	*Engine
	*folder
	ctx    context.Context
	fs     vfs.FS
	dir    string
	report FolderReport
}

// SyncFolder takes in the packs that other members left in a folder, and leaves
// packs of whatever the folder lacks for any member. Files are never changed,
// only added and removed, which suits every file-syncing tool.
func (e *Engine) SyncFolder(ctx context.Context, fs vfs.FS, path string) (FolderReport, error) {
	x := &exchange{Engine: e, ctx: ctx, fs: fs}
	err := e.view(ctx, func(tx *ledger.Tx) error {
		x.dir = fs.PathJoin(path, fmt.Sprintf("mesh-%.8x", sha256.Sum256([]byte(tx.Mesh().String()))))
		return nil
	})
	if err != nil {
		return x.report, err
	}
	e.mu.Lock()
	if e.folders[x.dir] == nil {
		e.folders[x.dir] = &folder{packs: map[string]*packNote{}}
	}
	x.folder = e.folders[x.dir]
	e.mu.Unlock()

	x.folder.mu.Lock()
	defer x.folder.mu.Unlock()
	if err := fs.MkdirAll(x.dir, 0o777); err != nil {
		return x.report, err
	}
	if err := x.readAll(); err != nil {
		return x.report, err
	}
	for _, note := range x.packs {
		x.report.Heard = x.report.Heard || note.writer != "" && note.writer != e.ledger.DID() && len(x.report.Unreadable) == 0
	}
	err = x.writeMissing()
	return x.report, err
}

// readAll goes round until nothing more comes in, since one pack can hold the
// admission that another's records wait for.
func (x *exchange) readAll() error {
	const mostNamed = 10
	names, err := x.fs.List(x.dir)
	if err != nil {
		return err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, packSuffix) })
	slices.Sort(names)
	maps.DeleteFunc(x.packs, func(name string, _ *packNote) bool { _, present := slices.BinarySearch(names, name); return !present })
	for received := -1; received < x.report.Received; {
		received, x.report.Unreadable, x.report.Refused = x.report.Received, nil, 0
		for _, name := range names {
			unreadable, err := x.read(name)
			if err != nil {
				return err
			}
			if unreadable != nil && len(x.report.Unreadable) < mostNamed {
				x.report.Unreadable = append(x.report.Unreadable, fmt.Sprintf("%.80s: %.200v", name, unreadable))
			}
		}
	}
	return nil
}

func (x *exchange) read(name string) (unreadable, err error) {
	var society *trust.Society
	if err := x.view(x.ctx, func(tx *ledger.Tx) error { society = trust.Of(tx); return nil }); err != nil {
		return nil, err
	}
	earlier := x.packs[name]
	if earlier != nil && (earlier.refused == 0 || earlier.judged == society) {
		x.report.Refused += earlier.refused
		return nil, nil
	}
	sealed, raws, unreadable := x.open(name)
	if errors.Is(unreadable, errNotForUs) || (unreadable == nil && society.Keys().Stolen(sealed.Signature.DID, sealed.Signature.Key)) {
		x.packs[name] = &packNote{}
		return nil, nil
	} else if unreadable != nil {
		return unreadable, nil
	}
	note := &packNote{writer: sealed.Signature.DID, key: sealed.Signature.Key, readers: sealed.To, judged: society}
	for _, raw := range raws {
		if id, err := store.PeekID(raw); err == nil {
			note.ids = append(note.ids, id)
		}
	}
	receipt, err := x.Receive(x.ctx, note.writer, raws)
	if err != nil {
		return nil, err
	}
	if earlier == nil {
		x.report.PacksRead++
	}
	note.refused, x.packs[name] = receipt.Refused, note
	x.report.Received, x.report.Refused = x.report.Received+receipt.Stored, x.report.Refused+receipt.Refused
	return nil, nil
}

func (x *exchange) open(name string) (envelope, [][]byte, error) {
	file, err := x.fs.Open(x.fs.PathJoin(x.dir, name))
	if err != nil {
		return envelope{}, nil, err
	}
	defer file.Close()
	return openPack(x.ledger, file)
}
