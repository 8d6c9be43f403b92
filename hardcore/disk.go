package hardcore

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/diskguard"
	"github.com/meshbridge/meshbridge/internal/files"
)

// A disk is all of a board's file access:
//
//	FORMAT            the layout's version
//	posts/            Pebble: 'p' and an index, to the post; 'k' and a key's hash, to an index; 'e', to an erasure under way
//	posts.jsonl       a restored backup's posts, until the next opening
//	objects/SHA256    an object, or a payload too long to keep in its post
//	objects/new-*     an upload under way
type disk struct {
	fs      vfs.FS
	objects string
	dir     string
	// guard and posts are replaced together, after the disk has failed.
	guard *diskguard.FS
	posts *pebble.DB
}

const (
	format     = 1
	formatFile = "FORMAT"
	formatLine = "meshbridge blackboard format %d\n"
	dumpFile   = "posts.jsonl"
	objectsDir = "objects"
	unfinished = "new-"
)

type quietLogger struct{ pebble.Logger }

func (quietLogger) Infof(string, ...any) {}

func openDisk(fs vfs.FS, dir string) (d *disk, err error) {
	d = &disk{fs: fs, dir: dir, objects: fs.PathJoin(dir, objectsDir)}
	if err := d.settleFormat(); err != nil {
		return nil, err
	}
	if err := files.MakeDir(d.fs, d.objects); err != nil {
		return nil, err
	}
	// Pebble's lock also keeps a second process away from the objects.
	if err := d.openPosts(); err != nil {
		return nil, err
	}
	names, err := fs.List(d.objects)
	for _, name := range names {
		if strings.HasPrefix(name, unfinished) {
			err = errors.Join(err, fs.Remove(fs.PathJoin(d.objects, name)))
		}
	}
	if err == nil {
		err = d.loadDump()
	}
	if err != nil {
		return nil, errors.Join(err, d.posts.Close())
	}
	return d, nil
}

// settleFormat refuses a newer layout before anything is changed, and marks a new one.
func (d *disk) settleFormat() error {
	path := d.fs.PathJoin(d.dir, formatFile)
	line, err := files.ReadOrCreate(d.fs, path, func() ([]byte, error) { return fmt.Appendf(nil, formatLine, format), nil })
	var found int
	if _, _ = fmt.Sscanf(string(line), formatLine, &found); found > format {
		return fmt.Errorf("it is in blackboard format %d, and this version reads up to format %d; %w", found, format, hmp.ErrNewerFormat)
	}
	return err
}

func (d *disk) postsDir() string { return d.fs.PathJoin(d.dir, "posts") }

func (d *disk) openPosts() (err error) {
	d.guard = diskguard.New(d.fs, nil)
	d.posts, err = pebble.Open(d.postsDir(), &pebble.Options{
		FS: d.guard, Logger: quietLogger{pebble.DefaultLogger}, CacheSize: 1 << 20, MemTableSize: 2 << 20,
		// Pebble's own answer is to end the process. The read fails in any case.
		EventListener: &pebble.EventListener{DataCorruption: func(pebble.DataCorruptionInfo) {}},
	})
	return err
}

// hasRoom writes a file, which a reopening would otherwise be the first to try.
func (d *disk) hasRoom() error {
	u, err := d.receive(bytes.NewReader(make([]byte, 1<<20)))
	if err == nil {
		d.discard(u)
	}
	return err
}

// An upload is an object that is on disk but not yet under its name.
type upload struct{ id, path string }

func (d *disk) receive(content io.Reader) (upload, error) {
	u := upload{path: d.fs.PathJoin(d.objects, unfinished+rand.Text())}
	file, err := d.fs.Create(u.path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return upload{}, err
	}
	hash := sha256.New()
	// The hash goes first, since a vfs.File may change what it is given.
	if _, err = io.Copy(io.MultiWriter(hash, file), content); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		d.discard(u)
		return upload{}, err
	}
	u.id = hex.EncodeToString(hash.Sum(nil))
	return u, nil
}

func (d *disk) keep(u upload) error {
	if err := d.fs.Rename(u.path, d.fs.PathJoin(d.objects, u.id)); err != nil {
		return err
	}
	return files.SyncDir(d.fs, d.objects)
}

// discard does nothing to an upload that was kept. What it can't remove goes at the next opening.
func (d *disk) discard(u upload) { _ = d.fs.Remove(u.path) }

func (d *disk) hasObject(id string) bool {
	_, err := d.fs.Stat(d.fs.PathJoin(d.objects, id))
	return !errors.Is(err, os.ErrNotExist)
}

// object needs an id that has been checked to be hexadecimal.
func (d *disk) object(id string) (content io.ReadCloser, size int64, err error) {
	file, err := d.fs.Open(d.fs.PathJoin(d.objects, id))
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, info.Size(), nil
}
