// Package vault encrypts an agent's files. It is a filesystem that lies under
// the store, the keys and whatever else is kept in the agent's folders, so none
// of them knows of it, and an agent that is not encrypted pays nothing.
package vault

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/meshbridge/meshbridge/internal/files"
	"github.com/meshbridge/meshbridge/store"
)

const (
	headerName = "encryption.json"
	format     = 1
)

var (
	// ErrNeedsSecret means that the agent is encrypted and no secret is at hand.
	ErrNeedsSecret = errors.New("encrypted and locked")
	// ErrWrongSecret means that the secret is not the agent's.
	ErrWrongSecret = errors.New("does not unlock this agent")
)

// A header is the agent's encryption.json. An agent without one is not encrypted.
type header struct {
	Format  int    `json:"format"`
	Method  string `json:"method"`
	KeyFile string `json:"key_file,omitempty"`
	Salt    []byte `json:"salt"`
	Cost    cost   `json:"argon2id,omitzero"`
	// Key is the data key, wrapped under the secret. It is empty while the agent is being decrypted.
	Key []byte `json:"key,omitempty"`
	// Changing is set while some files may still be under Former, or under no key if that is empty.
	Changing bool   `json:"changing,omitempty"`
	Former   []byte `json:"former_key,omitempty"`
}

// A Status says how an agent is encrypted.
type Status struct {
	// Method is "passphrase" or "key file", or empty if it is not encrypted.
	Method string `json:"method,omitempty"`
	// KeyFile is where the key is looked for when no secret is given.
	KeyFile string `json:"key_file,omitempty"`
	// Changing is set if a change was interrupted. The next unlocking finishes it.
	Changing bool `json:"changing,omitempty"`
}

// Describe needs no secret.
func Describe(filesystem vfs.FS, dir string) (Status, error) {
	h, err := readHeader(filesystem, dir)
	if h == nil {
		return Status{}, err
	}
	return Status{Method: h.Method, KeyFile: h.KeyFile, Changing: h.Changing}, nil
}

// readHeader returns nil for an agent that is not encrypted.
func readHeader(filesystem vfs.FS, dir string) (*header, error) {
	path := filesystem.PathJoin(dir, headerName)
	content, err := files.Read(filesystem, path)
	if errors.Is(err, fs.ErrNotExist) {
		if opensWith(filesystem, filesystem.PathJoin(dir, "store", store.FormatFile), []byte(magic)) {
			return nil, fmt.Errorf("the agent is encrypted, but %s is missing; put it back from a copy, or restore a backup to a new home", path)
		}
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var h header
	err = json.Unmarshal(content, &h)
	if h.Format > format {
		return nil, store.NewerFormat(path, "encryption", h.Format, format)
	}
	if known := h.Method == ByKeyFile || (h.Method == ByPassphrase && h.Cost.bearable()); err != nil || !known || len(h.Key)+len(h.Former) == 0 || (len(h.Key) == 0 && !h.Changing) {
		return nil, fmt.Errorf("%s is damaged; put it back from a copy, or restore a backup to a new home", path)
	}
	return &h, nil
}

func (h *header) write(filesystem vfs.FS, dir string) error {
	content, err := json.MarshalIndent(h, "", "  ")
	if err != nil {
		return err
	}
	return files.Write(filesystem, filesystem.PathJoin(dir, headerName), append(content, '\n'))
}

func opensWith(filesystem vfs.FS, path string, label []byte) bool {
	start, err := readStart(filesystem, path)
	return err == nil && bytes.HasPrefix(start, label)
}

// keys are what a secret unlocks.
type keys struct {
	outer           []byte
	current, former dataKey
}

func (h *header) unlock(filesystem vfs.FS, dir string, secret Secret) (k keys, err error) {
	secret.KeyFile = cmp.Or(secret.KeyFile, h.KeyFile)
	locked := fmt.Errorf("agent %q is %w", filesystem.PathBase(dir), ErrNeedsSecret)
	unlock := "meshbridge unlock --name " + filesystem.PathBase(dir)
	if h.Method == ByPassphrase && secret.Passphrase == "" {
		return k, fmt.Errorf("%w; run %q in a terminal and give its passphrase, or set MESHBRIDGE_PASSPHRASE_FILE", locked, unlock)
	}
	if k.outer, err = h.stretch(filesystem, secret); err != nil {
		return k, fmt.Errorf("%w: %w; put the key file back, or run %q", locked, err, unlock+" --key-file FILE")
	}
	if k.current, err = unwrap(k.outer, h.Key); err == nil {
		k.former, err = unwrap(k.outer, h.Former)
	}
	switch {
	case err == nil:
		return k, nil
	case h.Method == ByPassphrase:
		return k, fmt.Errorf("that passphrase %w; nothing was changed", ErrWrongSecret)
	}
	return k, fmt.Errorf("the key in %s %w; nothing was changed. Name the right one with %q", secret.KeyFile, ErrWrongSecret, unlock+" --key-file FILE")
}

// Check says why a secret would not unlock the agent. It changes nothing.
func Check(filesystem vfs.FS, dir string, secret Secret) error {
	h, err := readHeader(filesystem, dir)
	if h != nil {
		_, err = h.unlock(filesystem, dir, secret)
	}
	return err
}

// Open returns the filesystem through which to use the agent's files, having
// finished any change that was interrupted.
func Open(filesystem vfs.FS, dir string, secret Secret) (vfs.FS, error) {
	h, err := readHeader(filesystem, dir)
	if h == nil {
		return filesystem, err
	}
	k, err := h.unlock(filesystem, dir, secret)
	if err == nil && h.Changing {
		err = exclusively(filesystem, dir, func() error { return h.finish(filesystem, dir, k) })
	}
	return under(filesystem, dir, k.current), err
}
