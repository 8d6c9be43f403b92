package backup

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/meshbridge/meshbridge/hmp/internal/codec"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/internal/files"
	"github.com/meshbridge/meshbridge/internal/wiring"
	"github.com/meshbridge/meshbridge/store"
)

const (
	charterFile  = "mesh.json"
	homeKeyFile  = "home.key"
	settingsFile = "config.yaml"
)

var homeFiles = []string{charterFile, homeKeyFile, settingsFile}

// An Agent is the place of one agent's files.
type Agent struct {
	// FS is unlocked, if the agent is encrypted.
	FS              vfs.FS
	Home, Name, Dir string
	Encrypted       bool
	// Boards has the agent's blackboard, if it is running with one.
	Boards wiring.Boards
	// Store configures a store that is being made.
	Store store.Options
	// OpenLedger opens the store and keys in a folder.
	OpenLedger func(dir string) (*ledger.Ledger, error)
}

// Write streams one snapshot of a running agent.
func Write(ctx context.Context, a Agent, l *ledger.Ledger, out io.Writer) (manifest Manifest, err error) {
	w := newPartWriter(out)
	err = l.View(ctx, ledger.System, func(tx *ledger.Tx) error {
		manifest = Manifest{DID: tx.Self(), Name: a.Name, Mesh: tx.Mesh(), Made: tx.Now, Records: tx.Head(), Encrypted: a.Encrypted}
		content, err := codec.Marshal(manifest)
		if err == nil {
			err = w.write(part{kind: manifestPart, content: content})
		}
		// A key is on disk before any record names it, so the files are read after the snapshot is taken.
		if err == nil {
			err = a.eachFile(w.write)
		}
		if err != nil {
			return err
		}
		return tx.Dump(func(key, value []byte) error { return w.write(part{entryPart, key, value}) })
	})
	if err == nil {
		err = a.writeBoard(ctx, w)
	}
	if err != nil {
		return manifest, err
	}
	return manifest, w.end()
}

func (a Agent) eachFile(visit func(part) error) error {
	if err := a.eachOf(homeFilePart, a.Home, homeFiles, visit); err != nil {
		return err
	}
	return a.eachKeyFile(func(p part) error {
		if !keyFileName.Match(p.name) { // an editor's or a file manager's copy, which a restore would refuse
			return nil
		}
		return visit(p)
	})
}

func (a Agent) eachKeyFile(visit func(part) error) error {
	dir := a.FS.PathJoin(a.Dir, "keys")
	names, err := a.FS.List(dir)
	if err != nil {
		return err
	}
	return a.eachOf(keyFilePart, dir, names, visit)
}

func (a Agent) eachOf(kind byte, dir string, names []string, visit func(part) error) error {
	for _, name := range names {
		if strings.HasPrefix(name, ".") || strings.HasSuffix(name, ".new") { // a lock, or half written
			continue
		}
		content, err := files.Read(a.FS, a.FS.PathJoin(dir, name))
		if err == nil {
			err = visit(part{kind, []byte(name), content})
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
