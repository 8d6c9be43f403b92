package hardcore

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// Options configure a Board. Only Dir is required.
type Options struct {
	// Dir holds the posts and objects. It is made if need be.
	Dir string
	// Exposed lets requests name the board by any IP address, not only by loopback's.
	Exposed bool
	// Hosts are further names by which requests may call the board.
	Hosts []string
	// FS is the filesystem. Nil means the real one.
	FS vfs.FS
	// Logger receives no user text. Nil discards.
	Logger *slog.Logger
}

// A Board is a blackboard on disk, and the http.Handler that serves it. It
// authenticates nobody, since the protocol's clients can't send a token.
type Board struct {
	options Options
	disk    *disk
	routes  http.Handler

	// length counts the posts that are safely on disk. No reader sees another.
	length atomic.Uint32

	appending sync.Mutex // guards next, and keeps Pebble's log in the order of the indexes
	next      uint32

	copying sync.RWMutex // held for reading by a backup or a check, which an erasure waits for

	using  sync.RWMutex // held for reading while Pebble is in use; guards closed
	closed bool
}

// An entry is a post as it is stored. A long payload is an object, named here by its id.
type entry struct {
	Post
	MetadataObject string `json:"metadata_object,omitempty"`
	DataObject     string `json:"data_object,omitempty"`
}

// Open opens a board, or makes an empty one.
func Open(options Options) (*Board, error) {
	options.FS = cmp.Or(options.FS, vfs.Default)
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	if options.Dir == "" {
		return nil, errors.New("a blackboard needs a folder")
	}
	disk, err := openDisk(options.FS, options.Dir)
	if err != nil {
		return nil, fmt.Errorf("open the blackboard in %s: %w", options.Dir, err)
	}
	b := &Board{options: options, disk: disk}
	if b.next, err = countPosts(disk.posts); err == nil {
		err = b.finishErasure()
	}
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	b.length.Store(b.next)
	b.routes = b.newRoutes()
	return b, nil
}

func postKey(index uint32) []byte { return binary.BigEndian.AppendUint32([]byte{'p'}, index) }

func countPosts(posts *pebble.DB) (count uint32, err error) {
	keys, err := posts.NewIter(&pebble.IterOptions{LowerBound: postKey(0)})
	if err != nil {
		return 0, err
	}
	if keys.Last() {
		count = binary.BigEndian.Uint32(keys.Key()[1:]) + 1
	}
	return count, keys.Close()
}

// Close releases the folder. Later requests are refused.
func (b *Board) Close() error {
	b.using.Lock()
	defer b.using.Unlock()
	if b.closed {
		return nil
	}
	b.closed = true
	return b.disk.posts.Close()
}

var errClosed = refuse(http.StatusServiceUnavailable, "the board is closing")

// append stores a post once for each key that is not empty, and returns its index when it is on disk.
func (b *Board) append(e entry, key string) (uint32, error) {
	if err := b.mend(); err != nil {
		return 0, diskFailed(err)
	}
	b.using.RLock()
	defer b.using.RUnlock()
	if b.closed {
		return 0, errClosed
	}
	if slices.ContainsFunc(e.held(), func(id string) bool { return !b.disk.hasObject(id) }) {
		return 0, refuse(http.StatusConflict, "the same payload was erased while this post arrived; send it again")
	}
	index, err := b.place(e, key)
	if err != nil {
		return 0, err
	}
	// Writers share this wait, which also covers every earlier post.
	if err := cmp.Or(b.disk.posts.LogData(nil, pebble.Sync), b.disk.guard.Failure()); err != nil {
		return 0, diskFailed(err)
	}
	for length := b.length.Load(); length <= index && !b.length.CompareAndSwap(length, index+1); {
		length = b.length.Load()
	}
	return index, nil
}

func diskFailed(err error) error {
	return refuse(http.StatusInsufficientStorage, "the board can't use its disk: %v; post again once it has room", err)
}

// mend opens the posts afresh if the disk has failed and works again.
func (b *Board) mend() (err error) {
	b.using.RLock()
	sound := b.closed || b.disk.guard.Failure() == nil
	b.using.RUnlock()
	if sound {
		return nil
	}
	if err := b.disk.hasRoom(); err != nil {
		return err
	}
	b.using.Lock()
	defer b.using.Unlock()
	if b.closed || b.disk.guard.Failure() == nil {
		return nil
	}
	if err := b.reopen(); err != nil {
		return err
	}
	if b.next, err = countPosts(b.disk.posts); err != nil {
		return err
	}
	return b.finishErasure()
}

// reopen needs the board to itself. If it fails, the board is closed.
func (b *Board) reopen() error {
	_ = b.disk.posts.Close() // whatever it says, the files are as a kill would leave them
	err := b.disk.openPosts()
	b.closed = err != nil
	return err
}

func (b *Board) place(e entry, key string) (uint32, error) {
	b.appending.Lock()
	defer b.appending.Unlock()
	batch := b.disk.posts.NewBatch()
	defer batch.Close()
	if key != "" {
		// The post is part of the key, so that nobody's post is dropped for another's.
		content, _ := json.Marshal([]any{key, e}) // plain data
		hash := sha256.Sum256(content)
		name := append([]byte{'k'}, hash[:]...)
		if earlier, closer, err := b.disk.posts.Get(name); err == nil {
			defer closer.Close()
			return binary.BigEndian.Uint32(earlier), nil
		} else if !errors.Is(err, pebble.ErrNotFound) {
			return 0, err
		}
		if err := batch.Set(name, binary.BigEndian.AppendUint32(nil, b.next), nil); err != nil {
			return 0, err
		}
	}
	if b.next == math.MaxUint32 {
		return 0, refuse(http.StatusInsufficientStorage, "the board has used every index")
	}
	e.Index, e.Timestamp = b.next, float64(time.Now().UnixMilli())/1000
	value, _ := json.Marshal(e) // plain data
	if err := errors.Join(batch.Set(postKey(e.Index), value, nil), batch.Commit(pebble.NoSync)); err != nil {
		return 0, err
	}
	b.next++
	return e.Index, nil
}

func (b *Board) read(index uint64) (e entry, err error) {
	b.using.RLock()
	defer b.using.RUnlock()
	if length := b.length.Load(); b.closed {
		return e, errClosed
	} else if index >= uint64(length) {
		return e, refuse(http.StatusNotFound, "there is no such post; the board has %d, counted from 0", length)
	}
	return getEntry(b.disk.posts, uint32(index))
}

func getEntry(posts pebble.Reader, index uint32) (e entry, err error) {
	value, closer, err := posts.Get(postKey(index))
	if err != nil {
		return e, err
	}
	defer closer.Close()
	return e, json.Unmarshal(value, &e)
}
