package keys

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"filippo.io/age"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/identity"
	"github.com/meshbridge/meshbridge/hmp/internal/ndp"
	"github.com/meshbridge/meshbridge/internal/custody"
	"github.com/meshbridge/meshbridge/internal/files"
)

// A Place is where an agent's files are, or will be.
type Place struct {
	FS        vfs.FS
	Home, Dir string
}

func (p Place) keys() string { return p.FS.PathJoin(p.Dir, "keys") }

// recoveryFile has a folder of its own, since only what is in a folder is encrypted, and keys would make an agent.
func (p Place) recoveryFile() string { return p.FS.PathJoin(p.Dir, "recovery", "machine.key") }

// Restore never replaces another agent's keys. owner returns the DID that the
// store belongs to, and is called only if there is a store.
func (p Place) Restore(k *Kit, owner func() (string, error)) (result custody.Restored, err error) {
	if result.DID = k.did; k.root == nil {
		return result, errNoRoot
	}
	var present string
	if _, err = p.FS.Stat(p.FS.PathJoin(p.Dir, "store")); err == nil {
		present, err = owner()
	} else if errors.Is(err, fs.ErrNotExist) {
		present, err = identity.RootDID(p.FS, p.keys())
	}
	if err != nil {
		return result, err
	}
	if present != "" && present != k.did {
		return result, fault.New(fault.Conflict, "%s is already the agent %s, and these keys are of %s; nothing was changed, so give another --name or --home", p.Dir, present, k.did)
	}
	if result.RootOnly = present != "" && identity.Exists(p.FS, p.keys()); !result.RootOnly && len(k.charter) > 0 {
		if result.InMesh, err = ndp.PlantCharter(p.FS, p.Home, k.charter); err != nil {
			return result, err
		}
	}
	if err := identity.Plant(p.FS, p.keys(), *k.root, k.ring); err != nil {
		return result, err
	}
	return result, errors.Join(p.FS.RemoveAll(p.FS.PathDir(p.recoveryFile())), files.SyncDir(p.FS, p.Dir))
}

// RecoveryCode returns what guardians seal their shares to. It stays the same until the keys are restored.
func (p Place) RecoveryCode() (string, error) {
	text, err := files.ReadOrCreate(p.FS, p.recoveryFile(), func() ([]byte, error) {
		machine, err := age.GenerateX25519Identity()
		return fmt.Appendln(nil, machine), err
	})
	if err != nil {
		return "", err
	}
	machine, err := p.parseRecoveryKey(text)
	if err != nil {
		return "", err
	}
	return machine.Recipient().String(), nil
}

func (p Place) parseRecoveryKey(text []byte) (*age.X25519Identity, error) {
	machine, err := age.ParseX25519Identity(strings.TrimSpace(string(text)))
	if err != nil {
		return nil, fmt.Errorf("%s is damaged; remove it, and ask the guardians again with a new code", p.recoveryFile())
	}
	return machine, nil
}

// Recover combines released shares, given by the names of their files.
func (p Place) Recover(shares map[string][]byte) (*Kit, error) {
	text, err := files.Read(p.FS, p.recoveryFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.Conflict, "no recovery has begun in %s; use the --home and --name that printed the code, or run meshbridge key recover alone for one", p.Dir)
	} else if err != nil {
		return nil, err
	}
	machine, err := p.parseRecoveryKey(text)
	if err != nil {
		return nil, err
	}
	return combine(shares, machine)
}
