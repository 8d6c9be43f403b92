package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/internal/files"
	"github.com/meshbridge/meshbridge/internal/wiring"
	"github.com/meshbridge/meshbridge/store"
)

// A new store, keys and blackboard are made in draftDir, and renaming that to readyDir
// commits to them. Moving them from there can be repeated, so after a crash the
// agent is wholly the old one or, once Settle has run, wholly the new.
const (
	draftDir  = "draft"
	readyDir  = "ready"
	draftLock = "draft.lock"
	// keepMark, in a draft, asks for the old store to be set aside rather than removed.
	keepMark = "keep-damaged"
)

func (a Agent) exists(path ...string) bool {
	_, err := a.FS.Stat(a.FS.PathJoin(path...))
	return !errors.Is(err, fs.ErrNotExist)
}

func (a Agent) holdsAgent(dir string) bool {
	stored, _ := a.FS.List(a.FS.PathJoin(dir, "store"))
	return len(stored) > 1 || a.exists(dir, "keys") || a.exists(dir, readyDir) // a store may hold only its lock
}

func (a Agent) withDraft(work func(draft string) error) error {
	if err := files.MakeDir(a.FS, a.Dir); err != nil {
		return err
	}
	lock, err := a.FS.Lock(a.FS.PathJoin(a.Dir, draftLock))
	if err != nil {
		return fmt.Errorf("another restore or repair of this agent seems to be running: %w", err)
	}
	defer lock.Close()
	draft := a.FS.PathJoin(a.Dir, draftDir)
	if err := a.FS.RemoveAll(draft); err != nil {
		return err
	}
	defer a.FS.RemoveAll(draft) //nolint:errcheck // Settle removes what is left
	if err := files.MakeDir(a.FS, a.FS.PathJoin(draft, "store")); err != nil {
		return err
	}
	return work(draft)
}

func (a Agent) writeIn(draft, folder, name string, content []byte) error {
	if err := files.MakeDir(a.FS, a.FS.PathJoin(draft, folder)); err != nil {
		return err
	}
	return files.Write(a.FS, a.FS.PathJoin(draft, folder, name), content)
}

// amend opens a draft, which builds its indexes and shows that its keys fit.
func (a Agent) amend(ctx context.Context, draft string, change func(*ledger.Tx) error) error {
	l, err := a.OpenLedger(draft)
	if err != nil {
		return err
	}
	return errors.Join(l.Update(ctx, ledger.System, change), l.Close())
}

// idle fails if the agent is open. The lock can't be kept, since it lies in the folder that goes.
func (a Agent) idle() error {
	if !a.exists(a.Dir, "store") {
		return nil
	}
	lock, err := store.Lock(a.FS, a.FS.PathJoin(a.Dir, "store"))
	if err != nil {
		return err
	}
	return lock.Close()
}

func (a Agent) commit(draft string) error {
	if err := a.idle(); err != nil {
		return err
	}
	if err := a.install(); err != nil { // an earlier one that was interrupted
		return err
	}
	if err := a.move(draft, a.FS.PathJoin(a.Dir, readyDir)); err != nil {
		return err
	}
	return a.install()
}

// Settle finishes a restore or repair that a crash interrupted, or clears it away.
func (a Agent) Settle() error {
	if !a.exists(a.Dir, draftDir) && !a.exists(a.Dir, readyDir) {
		return nil
	}
	lock, err := a.FS.Lock(a.FS.PathJoin(a.Dir, draftLock))
	switch {
	case err == nil:
		defer lock.Close()
		return errors.Join(a.FS.RemoveAll(a.FS.PathJoin(a.Dir, draftDir)), a.install())
	case a.exists(a.Dir, readyDir):
		return fmt.Errorf("%w: a restore or repair is finishing", store.ErrLocked)
	}
	return nil // the draft is still being made
}

func (a Agent) install() error {
	ready := a.FS.PathJoin(a.Dir, readyDir)
	if !a.exists(ready) {
		return nil
	}
	if err := errors.Join(a.setAside(ready), a.installHome(ready)); err != nil {
		return err
	}
	for _, folder := range []string{"keys", wiring.BoardFolder, "store"} {
		if !a.exists(ready, folder) {
			continue
		}
		if err := a.FS.RemoveAll(a.FS.PathJoin(a.Dir, folder)); err != nil {
			return err
		}
		if err := a.move(a.FS.PathJoin(ready, folder), a.FS.PathJoin(a.Dir, folder)); err != nil {
			return err
		}
	}
	return errors.Join(a.FS.RemoveAll(ready), files.SyncDir(a.FS, a.Dir))
}

func (a Agent) setAside(ready string) error {
	aside := a.FS.PathJoin(ready, "store", store.DamagedDir)
	if !a.exists(ready, keepMark) || !a.exists(ready, "store") || a.exists(aside) {
		return nil
	}
	return a.move(a.FS.PathJoin(a.Dir, "store"), aside)
}

// installHome leaves the home's own settings as they are.
func (a Agent) installHome(ready string) error {
	return a.eachOf(homeFilePart, a.FS.PathJoin(ready, "home"), homeFiles, func(p part) error {
		if string(p.name) == settingsFile && a.exists(a.Home, settingsFile) {
			return nil
		}
		return files.Write(a.FS, a.FS.PathJoin(a.Home, string(p.name)), p.content)
	})
}

func (a Agent) move(from, to string) error {
	if err := a.FS.Rename(from, to); err != nil {
		return err
	}
	return errors.Join(files.SyncDir(a.FS, a.FS.PathDir(to)), files.SyncDir(a.FS, a.FS.PathDir(from)))
}
