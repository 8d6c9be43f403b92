package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/meshbridge/meshbridge/internal/files"
)

const (
	// FormatFile names the store's format. It lies outside Pebble, which changes files merely by opening them.
	FormatFile = "FORMAT"
	// LockFile is held by the store's opener. Pebble's own lock lapses while an erasure reopens it.
	LockFile = "OWNER"

	storeFormat = 1
	formatLine  = "meshbridge store format %d\n"
)

// ErrNewer is wrapped by the refusal of anything that a newer version wrote.
var ErrNewer = errors.New("use a newer meshbridge")

// NewerFormat refuses a subject that is in a newer format of some name.
func NewerFormat(subject, name string, found, known int) error {
	return fmt.Errorf("%s is in %s format %d, and this version reads up to format %d; %w", subject, name, found, known, ErrNewer)
}

// CheckFormat refuses a store that a newer version wrote. It changes nothing.
func CheckFormat(filesystem vfs.FS, dir string) error {
	_, err := readFormat(filesystem, dir)
	return err
}

// readFormat returns 0 if the file is absent or makes no sense. Pebble holds the number too.
func readFormat(filesystem vfs.FS, dir string) (format int, err error) {
	file, err := filesystem.Open(filesystem.PathJoin(dir, FormatFile))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer file.Close()
	if _, _ = fmt.Fscanf(io.LimitReader(file, 100), formatLine, &format); format > storeFormat {
		return 0, NewerFormat(dir, "store", format, storeFormat)
	}
	return format, nil
}

func writeFormat(filesystem vfs.FS, dir string) error {
	path := filesystem.PathJoin(dir, FormatFile)
	file, err := filesystem.Create(path+".new", vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, formatLine, storeFormat)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return errors.Join(filesystem.Rename(path+".new", path), files.SyncDir(filesystem, dir))
}

// Lock keeps every opener from the store in dir, or fails with ErrLocked.
func Lock(filesystem vfs.FS, dir string) (io.Closer, error) {
	lock, err := filesystem.Lock(filesystem.PathJoin(dir, LockFile))
	// Only a lock that can't be made, unlike one that is held, is a path error.
	if _, unusable := errors.AsType[*fs.PathError](err); err != nil && !unusable {
		return nil, fmt.Errorf("%w: %w", ErrLocked, err)
	}
	return lock, err
}
