package vault

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/meshbridge/meshbridge/internal/files"
	"github.com/meshbridge/meshbridge/store"
)

const unfinishedSuffix = ".converting"

// Change rewrites every file of an agent that is not running under a new data
// key, locked by next. With no next secret it decrypts them. The header names
// both keys before any file is touched, and each file is replaced in one step,
// so after a crash the next Open finishes the work.
func Change(filesystem vfs.FS, dir string, present, next Secret) error {
	h, err := readHeader(filesystem, dir)
	var k keys
	if h != nil {
		k, err = h.unlock(filesystem, dir, present)
	}
	if err != nil || (h == nil && next == Secret{}) {
		return err
	}
	after, afterKeys, err := successor(filesystem, h, k, next)
	if err != nil {
		return err
	}
	return exclusively(filesystem, dir, func() error {
		if h != nil && h.Changing {
			if err := h.finish(filesystem, dir, k); err != nil || (k.current == nil && next == Secret{}) {
				return err
			}
		}
		if err := store.CheckFormat(under(filesystem, dir, k.current), filesystem.PathJoin(dir, "store")); err != nil {
			return err
		}
		if err := after.write(filesystem, dir); err != nil {
			return err
		}
		return after.finish(filesystem, dir, afterKeys)
	})
}

// successor returns the header with which a change begins.
func successor(filesystem vfs.FS, h *header, present keys, next Secret) (after header, k keys, err error) {
	k = keys{former: present.current, current: newDataKey()}
	after = header{Format: format, Method: ByKeyFile, KeyFile: next.KeyFile, Salt: []byte(rand.Text())}
	switch {
	case next == Secret{}:
		after, k.outer, k.current = *h, present.outer, nil
	case next.KeyFile != "" && next.Passphrase != "":
		err = errors.New("give a passphrase or a key file, not both")
	case next.KeyFile == "":
		after.Method, after.Cost = ByPassphrase, usualCost
		fallthrough
	default:
		k.outer, err = after.stretch(filesystem, next)
	}
	if err == nil {
		after.Changing, after.Key, after.Former = true, wrap(k.outer, k.current), wrap(k.outer, k.former)
	}
	return after, k, err
}

func exclusively(filesystem vfs.FS, dir string, work func() error) error {
	storeDir := filesystem.PathJoin(dir, "store")
	if err := files.MakeDir(filesystem, storeDir); err != nil {
		return err
	}
	lock, err := store.Lock(filesystem, storeDir)
	if err != nil {
		return err
	}
	defer lock.Close()
	return work()
}

func (h *header) finish(filesystem vfs.FS, dir string, k keys) error {
	c := converter{FS: filesystem, from: under(filesystem, dir, k.former), to: under(filesystem, dir, k.current), keys: k}
	if err := c.folder(dir, false); err != nil {
		return fmt.Errorf("the change of encryption is unfinished, and goes on at the next unlocking: %w", err)
	}
	if k.current == nil {
		return errors.Join(filesystem.Remove(filesystem.PathJoin(dir, headerName)), files.SyncDir(filesystem, dir))
	}
	h.Changing, h.Former = false, nil
	return h.write(filesystem, dir)
}

type converter struct {
	vfs.FS
	from, to vfs.FS
	keys     keys
}

// folder converts the folders in dir, and its own files if asked.
func (c converter) folder(dir string, ownFiles bool) error {
	names, err := c.List(dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		path := c.PathJoin(dir, name)
		info, err := c.Stat(path)
		switch {
		case errors.Is(err, os.ErrNotExist): // a leftover, whose name has just been used again
			err = nil
		case err != nil:
		case info.IsDir():
			err = c.folder(path, true)
		case ownFiles && strings.HasSuffix(name, unfinishedSuffix):
			err = c.Remove(path)
		case ownFiles && !isLock(name):
			err = c.file(path)
		}
		if err != nil {
			return err
		}
	}
	return files.SyncDir(c.FS, dir)
}

func isLock(name string) bool {
	return name == "LOCK" || name == store.LockFile || strings.HasSuffix(name, ".lock")
}

func readStart(filesystem vfs.FS, path string) ([]byte, error) {
	file, err := filesystem.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, int64(labelSize)))
}

func (c converter) file(path string) error {
	start, err := readStart(c.FS, path)
	if err != nil {
		return err
	}
	if c.keys.former == nil && bytes.Equal(start, c.keys.current.label()) || c.keys.former != nil && !bytes.Equal(start, c.keys.former.label()) {
		return nil // done before an interruption
	}
	if err := c.rewrite(path, path+unfinishedSuffix); err != nil {
		_ = c.Remove(path + unfinishedSuffix) // or else the next try does
		return err
	}
	return c.Rename(path+unfinishedSuffix, path)
}

func (c converter) rewrite(path, temp string) error {
	in, err := c.from.Open(path)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := files.CreatePrivate(c.to, temp)
	if err != nil {
		return err
	}
	return errors.Join(copyReadable(out, in), out.Sync(), out.Close())
}

// copyReadable puts zeros for a frame that is damaged, so that one bad sector
// or a crash's leftover can't block the change. Pebble's checksums still find it.
func copyReadable(out io.Writer, in vfs.File) error {
	sealed, encrypted := in.(*reader)
	if !encrypted {
		_, err := io.Copy(out, in)
		return err
	}
	for offset := int64(0); offset < sealed.size; {
		f := sealed.holding(offset)
		text, err := sealed.open(f, nil)
		if errors.Is(err, pebble.ErrCorruption) {
			text, err = make([]byte, f.length), nil
		}
		if err == nil {
			_, err = out.Write(text)
		}
		if err != nil {
			return err
		}
		offset += int64(f.length)
	}
	return nil
}
