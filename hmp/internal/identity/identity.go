// Package identity holds an agent's keys. The root key gives the agent its DID
// and grants the key that signs day to day, so that one can change while the
// DID stays, and the root key can be kept on another machine.
package identity

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/meshbridge/meshbridge/internal/files"
)

const (
	rootFile    = "root.pem"
	signingFile = "signing.pem"
)

// An Identity is an agent's DID with the keys in its folder.
type Identity struct {
	DID string

	fs  vfs.FS
	dir string

	mu   sync.Mutex
	root *Key // nil while it is kept elsewhere
	ring []Key
}

// Load reads the keys in dir, making them on first use. want is the DID that
// the store belongs to, if it has one yet; the root key may then be absent.
func Load(filesystem vfs.FS, dir, want string) (*Identity, error) {
	i := &Identity{DID: want, fs: filesystem, dir: dir}
	switch hasRoot, hasRing := i.has(rootFile), i.has(signingFile); {
	case !hasRoot && !hasRing && want != "":
		return nil, fmt.Errorf("%s holds no keys, but the store belongs to %s; put them back from a copy, or with meshbridge key restore", dir, want)
	case !hasRoot && hasRing && want == "":
		return nil, fmt.Errorf("%s is missing, and a new store needs it; put it back with meshbridge key restore", i.path(rootFile))
	case hasRoot || want == "":
		roots, err := i.load(rootFile)
		if err != nil {
			return nil, err
		}
		if i.root, i.DID = &roots[0], DID(roots[0].Public()); want != "" && i.DID != want {
			return nil, fmt.Errorf("%s is the key of %s, but the store belongs to %s", i.path(rootFile), i.DID, want)
		}
	}
	var err error
	i.ring, err = i.load(signingFile)
	return i, err
}

// Exists reports whether dir holds any key.
func Exists(filesystem vfs.FS, dir string) bool {
	i := &Identity{fs: filesystem, dir: dir}
	return i.has(rootFile) || i.has(signingFile)
}

// RootDID returns the DID of the root key in dir, if there is one.
func RootDID(filesystem vfs.FS, dir string) (string, error) {
	i := &Identity{fs: filesystem, dir: dir}
	if !i.has(rootFile) {
		return "", nil
	}
	roots, err := i.load(rootFile)
	if err != nil {
		return "", err
	}
	return DID(roots[0].Public()), nil
}

// Plant puts a root key in dir. Unless there are signing keys already, it adds
// the earlier ones and a new one: two machines must never sign with the same.
func Plant(filesystem vfs.FS, dir string, root Key, earlier []Key) error {
	i := &Identity{fs: filesystem, dir: dir}
	if err := files.MakeDir(filesystem, dir); err != nil {
		return err
	}
	if err := files.Write(filesystem, i.path(rootFile), Encode(root)); err != nil || i.has(signingFile) {
		return err
	}
	return files.Write(filesystem, i.path(signingFile), Encode(append(slices.Clip(earlier), NewKey(true))...))
}

func (i *Identity) path(name string) string { return i.fs.PathJoin(i.dir, name) }

func (i *Identity) has(name string) bool {
	_, err := i.fs.Stat(i.path(name))
	return !errors.Is(err, fs.ErrNotExist)
}

func (i *Identity) load(name string) ([]Key, error) {
	text, err := files.ReadOrCreate(i.fs, i.path(name), func() ([]byte, error) { return Encode(NewKey(false)), nil })
	if err != nil {
		return nil, err
	}
	keys, err := Decode(text)
	if err != nil {
		return nil, fmt.Errorf("%s is %w; put it back from a copy", i.path(name), err)
	}
	return keys, nil
}

// Root returns the root key, unless it is kept elsewhere.
func (i *Identity) Root() (Key, bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.root == nil {
		return Key{}, false
	}
	return *i.root, true
}

// RemoveRoot deletes the root key.
func (i *Identity) RemoveRoot() error {
	i.mu.Lock()
	defer i.mu.Unlock()
	if err := files.Remove(i.fs, i.path(rootFile)); err != nil {
		return err
	}
	i.root = nil
	return nil
}

// Ring returns the signing keys, oldest first. The records say which is in use;
// those before it stay, to open what was encrypted to them.
func (i *Identity) Ring() []Key {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.ring
}

// Add puts a key on the ring, durably. It signs nothing until it has been granted.
func (i *Identity) Add(key Key) error {
	i.mu.Lock()
	defer i.mu.Unlock()
	ring := append(slices.Clip(i.ring), key)
	if err := files.Write(i.fs, i.path(signingFile), Encode(ring...)); err != nil {
		return err
	}
	i.ring = ring
	return nil
}
