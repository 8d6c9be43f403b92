// Package diskguard stands between Pebble and the filesystem, because Pebble answers a
// failed write to its log or manifest with a panic, and a failed flush by trying
// again for ever.
//
// From the first write that fails, the real files are left exactly as a killed
// process would leave them, and what Pebble goes on to write is kept in memory
// or dropped. Pebble can then still be read and closed. Its user asks for the
// failure before it acknowledges anything.
package diskguard

import (
	"errors"
	"io/fs"
	"strings"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/meshbridge/meshbridge/internal/files"
)

// An FS guards one opening of Pebble.
type FS struct {
	vfs.FS
	failed atomic.Pointer[error]
	memory *vfs.MemFS // files made since the failure, by base name
}

// New guards a filesystem. With a failure, it leaves the real files alone from the start.
func New(filesystem vfs.FS, failure error) *FS {
	d := &FS{FS: filesystem, memory: vfs.NewMem()}
	d.Fail(failure)
	return d
}

// Fail notes a failure, if err is one and it is the first.
func (d *FS) Fail(err error) {
	if err != nil {
		d.failed.CompareAndSwap(nil, &err)
	}
}

// Failure returns the first failure, or nil.
func (d *FS) Failure() error {
	if err := d.failed.Load(); err != nil {
		return *err
	}
	return nil
}

// try makes a change unless the disk has failed, and returns the failure, old or new.
func (d *FS) try(change func() error) error {
	if d.Failure() == nil {
		d.Fail(change())
	}
	return d.Failure()
}

func (d *FS) create(name string, category vfs.DiskWriteCategory, onDisk func() (vfs.File, error)) (vfs.File, error) {
	if d.Failure() == nil {
		file, err := onDisk()
		if d.Fail(err); err == nil {
			return &diskFile{File: file, disk: d, table: strings.HasSuffix(name, ".sst")}, nil
		}
	}
	return d.memory.Create(d.PathBase(name), category)
}

// Create implements vfs.FS.
func (d *FS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if strings.HasPrefix(d.PathBase(name), "marker.") {
		// Pebble syncs the folder only afterwards, so a power cut could keep a marker and lose the manifest that it names.
		_ = d.try(func() error { return files.SyncDir(d.FS, d.PathDir(name)) }) // a failure is kept
	}
	return d.create(name, category, func() (vfs.File, error) { return d.FS.Create(name, category) })
}

// ReuseForWrite implements vfs.FS.
func (d *FS) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return d.create(name, category, func() (vfs.File, error) { return d.FS.ReuseForWrite(old, name, category) })
}

// Open implements vfs.FS.
func (d *FS) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	if file, err := d.memory.Open(d.PathBase(name)); err == nil {
		return file, nil
	}
	return d.FS.Open(name, options...)
}

// Stat implements vfs.FS.
func (d *FS) Stat(name string) (vfs.FileInfo, error) {
	if info, err := d.memory.Stat(d.PathBase(name)); err == nil {
		return info, nil
	}
	return d.FS.Stat(name)
}

// OpenDir implements vfs.FS.
func (d *FS) OpenDir(name string) (vfs.File, error) {
	dir, err := d.FS.OpenDir(name)
	if err != nil {
		return nil, err
	}
	return &diskFile{File: dir, disk: d}, nil
}

// Remove implements vfs.FS.
func (d *FS) Remove(name string) error {
	failure := d.try(func() error {
		if err := d.FS.Remove(name); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
	if failure != nil {
		_ = d.memory.Remove(d.PathBase(name)) // if it is there
	}
	return nil
}

// Rename is used only for files that Pebble does not read again while it is open.
func (d *FS) Rename(old, name string) error {
	_ = d.try(func() error { return d.FS.Rename(old, name) })
	return nil
}

// Unwrap implements vfs.FS.
func (d *FS) Unwrap() vfs.FS { return d.FS }

type diskFile struct {
	vfs.File
	disk *FS
	// table is set for a file that Pebble would read back. It is told of the failure, and starts another.
	table bool
}

func (f *diskFile) try(change func() error) error {
	if err := f.disk.try(change); f.table {
		return err
	}
	return nil
}

func (f *diskFile) Write(content []byte) (int, error) {
	return len(content), f.try(func() error {
		_, err := f.File.Write(content)
		return err
	})
}

func (f *diskFile) Sync() error     { return f.try(f.File.Sync) }
func (f *diskFile) SyncData() error { return f.try(f.File.SyncData) }

func (f *diskFile) SyncTo(length int64) (full bool, err error) {
	err = f.try(func() (err error) {
		full, err = f.File.SyncTo(length)
		return err
	})
	return full, err
}

// Preallocate is only a hint, and what is then written may well fit.
func (f *diskFile) Preallocate(offset, length int64) error {
	if f.disk.Failure() == nil {
		_ = f.File.Preallocate(offset, length)
	}
	return nil
}

func (f *diskFile) Close() error {
	f.disk.Fail(f.File.Close())
	return f.try(func() error { return nil })
}
