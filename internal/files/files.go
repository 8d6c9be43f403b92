// Package files makes small files and folders so that they survive a power cut.
package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Read returns a file's content.
func Read(filesystem vfs.FS, path string) ([]byte, error) {
	file, err := filesystem.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// ReadOrCreate returns a file's content, making it first if it is absent. Of
// several processes that try at once, one makes it and all read the same.
func ReadOrCreate(filesystem vfs.FS, path string, create func() ([]byte, error)) ([]byte, error) {
	if content, err := Read(filesystem, path); !errors.Is(err, fs.ErrNotExist) {
		return content, err
	}
	if err := MakeDir(filesystem, filesystem.PathDir(path)); err != nil {
		return nil, err
	}
	lock, err := waitForLock(filesystem, filesystem.PathJoin(filesystem.PathDir(path), ".lock"))
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if content, err := Read(filesystem, path); !errors.Is(err, fs.ErrNotExist) {
		return content, err
	}
	content, err := create()
	if err != nil {
		return nil, err
	}
	return content, Write(filesystem, path, content)
}

func waitForLock(filesystem vfs.FS, path string) (lock io.Closer, err error) {
	for range 1000 {
		if lock, err = filesystem.Lock(path); err == nil {
			return lock, nil
		}
		time.Sleep(10 * time.Millisecond)
	}
	return nil, fmt.Errorf("lock %s: %w", path, err)
}

// Write replaces a file durably and in one step. Only the user can read it.
func Write(filesystem vfs.FS, path string, content []byte) error {
	return write(filesystem, path, content, true)
}

// WriteShared is Write for a file that others are meant to read.
func WriteShared(filesystem vfs.FS, path string, content []byte) error {
	return write(filesystem, path, content, false)
}

func write(filesystem vfs.FS, path string, content []byte, private bool) error {
	temp := path + ".new"
	file, err := create(filesystem, temp, private)
	if err != nil {
		return err
	}
	_, err = file.Write(slices.Clone(content)) // a vfs.File may change what it is given
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := filesystem.Rename(temp, path); err != nil {
		return err
	}
	return SyncDir(filesystem, filesystem.PathDir(path))
}

// CreatePrivate makes a file that only the user can read.
func CreatePrivate(filesystem vfs.FS, path string) (vfs.File, error) {
	return create(filesystem, path, true)
}

func create(filesystem vfs.FS, path string, private bool) (vfs.File, error) {
	file, err := filesystem.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil || !private || file.Fd() == vfs.InvalidFd { // a file in memory has no mode
		return file, err
	}
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// MakeDir makes a private folder and its parents so that they survive a power cut.
func MakeDir(filesystem vfs.FS, dir string) error {
	parent := filesystem.PathDir(dir)
	if _, err := filesystem.Stat(dir); parent == dir || !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := MakeDir(filesystem, parent); err != nil {
		return err
	}
	if err := filesystem.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return SyncDir(filesystem, parent)
}

// SyncDir makes the changes to a folder's list of names durable.
func SyncDir(filesystem vfs.FS, path string) error {
	dir, err := filesystem.OpenDir(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// Remove deletes a file durably, if it is there.
func Remove(filesystem vfs.FS, path string) error {
	if err := filesystem.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return SyncDir(filesystem, filesystem.PathDir(path))
}
