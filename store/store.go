// Package store keeps a set of signed records in Pebble, with indexes that can
// be rebuilt from it. It knows nothing of what the records mean: its user says
// how each one is indexed.
package store

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/meshbridge/meshbridge/internal/diskguard"
	"github.com/meshbridge/meshbridge/internal/textindex"
)

var (
	// ErrLocked means that another opener holds the store.
	ErrLocked = errors.New("the store is open elsewhere")
	// ErrClosed means that the store has been closed.
	ErrClosed = errors.New("the store is closed")
)

// Derived is how one record is indexed.
type Derived struct {
	Keys []Key
	// Text is nil for a record that search should not find. The store fills in its Seq.
	Text *textindex.Doc
}

// Options configure a Store. Only Derive is required.
type Options struct {
	// Derive indexes a record from its bytes alone, or says why it is invalid.
	Derive func(*Record) (Derived, error)
	// IndexVersion names Derive's behaviour; when it changes, the indexes are rebuilt.
	IndexVersion string
	// Reloaded is called, with no transaction running, when a failed disk may have
	// taken back batches that could be read but were never acknowledged.
	Reloaded func()
	// HotSpace names a small space of local state that most writes read, which is then kept in memory.
	HotSpace string
	// Uncompressed leaves Pebble's tables as they are written, so that they can be searched for text.
	Uncompressed bool
	FS           vfs.FS
	Logger       *slog.Logger
}

func (o Options) withDefaults() Options {
	o.FS, o.Logger = cmp.Or(o.FS, vfs.Default), cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	return o
}

// A Store is an open record set. It is safe for concurrent use.
type Store struct {
	dir     string
	options Options
	// established stops Pebble from taking a store whose manifest is lost for a new one, and deleting its tables.
	established bool
	head        atomic.Uint64 // the last record that is applied

	// recoverMu admits one try at getting over a failed disk. It is taken outside openMu.
	recoverMu sync.Mutex
	retryAt   time.Time
	// unsettled is set while Pebble may show batches that the disk does not have.
	unsettled atomic.Bool

	// openMu is shared by transactions, and held alone to reopen or close db.
	openMu sync.RWMutex
	lock   io.Closer  // nil once closed
	db     *pebble.DB // nil once closed, or while it can't be reopened
	disk   *diskguard.FS
	cache  *blockCache
	secret []byte
	text   *textindex.Index // see currentText

	unindexed textQueue

	// writeMu admits one writer. It is taken inside openMu.
	writeMu       sync.Mutex
	checkpointed  uint64 // the head that the text checkpoint holds
	checkpointing bool
	hot           map[string][]byte // what writers have read of Options.HotSpace
}

// Open opens the store in dir, creating it if need be.
func Open(dir string, options Options) (*Store, error) {
	options = options.withDefaults()
	format, err := readFormat(options.FS, dir)
	if err != nil {
		return nil, err
	}
	if err := options.FS.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := Lock(options.FS, dir)
	if err != nil {
		return nil, err
	}
	s := &Store{dir: dir, options: options, lock: lock, disk: diskguard.New(options.FS, nil), established: format != 0}
	if err = s.load(); err == nil && format == 0 {
		if err = s.diskError(); err == nil {
			err = writeFormat(options.FS, dir)
		}
	}
	if err != nil {
		_ = s.closePebble()
		lock.Close()
		if pebble.IsCorruptionError(err) || errors.Is(err, pebble.ErrDBDoesNotExist) || errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%s; %w", firstLine(err), ErrDamaged)
		}
		return nil, fmt.Errorf("open store %s: %w", dir, err)
	}
	s.established = true
	return s, nil
}

func (s *Store) load() error {
	if err := s.openPebble(); err != nil {
		return err
	}
	if err := s.loadSecret(); err != nil {
		return err
	}
	// On a failed disk the scrub waits, and the store can be read meanwhile.
	if err := s.finishScrub(); err != nil && (s.db == nil || s.disk.Failure() == nil) {
		return err
	}
	last, err := s.db.NewIter(prefixBounds(recordPrefix))
	if err != nil {
		return err
	}
	if s.head.Store(0); last.Last() {
		s.head.Store(trailingSeq(last.Key()))
	}
	if err := last.Close(); err != nil {
		return err
	}
	s.cache.growFor(s.head.Load())
	if err := s.ensureKeyIndex(); err != nil {
		return err
	}
	return s.loadTextIndex()
}

func pebbleOptions(filesystem vfs.FS, o Options) *pebble.Options {
	options := &pebble.Options{
		FS:                    filesystem,
		Comparer:              comparer,
		Logger:                pebbleLogger{o.Logger},
		FormatMajorVersion:    pebble.FormatWALSyncChunks,
		CacheSize:             leastCache,
		MemTableSize:          8 << 20,
		L0CompactionThreshold: 6,
		L0StopWritesThreshold: 36,
		// Pebble's own answer is to end the process. The read fails in any case.
		EventListener: &pebble.EventListener{DataCorruption: func(info pebble.DataCorruptionInfo) {
			o.Logger.Error(ErrDamaged.Error(), "file", info.Path)
		}},
	}
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	if o.Uncompressed {
		options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	}
	return options
}

// openPebble keeps a failure of the disk, and forgets what was written since.
func (s *Store) openPebble() (err error) {
	s.disk = diskguard.New(s.options.FS, s.disk.Failure())
	options := pebbleOptions(s.disk, s.options)
	s.cache, s.hot = newBlockCache(), map[string][]byte{}
	defer s.cache.Unref() // the database keeps its own reference
	s.cache.growFor(s.head.Load())
	options.Cache, options.ErrorIfNotExists = s.cache.Cache, s.established
	s.db, err = pebble.Open(s.dir, options)
	return err
}

func (s *Store) closePebble() error {
	db := s.db
	if s.db = nil; db == nil {
		return nil
	}
	return db.Close()
}

// loadSecret checks the store's format, or stamps a new store with it.
func (s *Store) loadSecret() error {
	format, err := get(s.db, formatKey)
	switch {
	case err != nil:
		return err
	case format == nil:
		s.secret = []byte(rand.Text())
		batch := s.db.NewBatch()
		defer batch.Close()
		// The flush ends Pebble's first log, whose older format can't tell damage from a crash.
		return errors.Join(batch.Set(formatKey, fmt.Append(nil, storeFormat), nil), batch.Set(secretKey, s.secret, nil), batch.Commit(pebble.Sync), s.db.Flush())
	}
	if number, _ := strconv.Atoi(string(format)); number != storeFormat {
		return NewerFormat("it", "store", number, storeFormat)
	}
	s.secret, err = get(s.db, secretKey)
	return err
}

// Close waits for running transactions and releases the store.
func (s *Store) Close() error {
	s.openMu.Lock()
	defer s.openMu.Unlock()
	if s.lock == nil {
		return nil
	}
	if s.db != nil && s.head.Load()-s.checkpointed >= tailWorthSavingOnClose {
		s.saveCheckpoint()
		if s.disk.Failure() == nil {
			_ = s.db.Flush() // it only spares the next start from replaying the log
		}
	}
	err := errors.Join(s.closePebble(), s.lock.Close())
	s.lock = nil
	return err
}

// DiskUsage returns how many bytes Pebble's files take, or 0 once the store is closed.
func (s *Store) DiskUsage() uint64 {
	s.openMu.RLock()
	defer s.openMu.RUnlock()
	if s.db == nil {
		return 0
	}
	return s.db.Metrics().DiskSpaceUsage()
}

// get returns a copy of a value, or nil if the key is absent.
func get(reader pebble.Reader, key []byte) ([]byte, error) {
	value, closer, err := reader.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer closer.Close()
	return append([]byte{}, value...), nil
}

type pebbleLogger struct{ *slog.Logger }

func (l pebbleLogger) Infof(format string, args ...any)  { l.Debug(fmt.Sprintf(format, args...)) }
func (l pebbleLogger) Errorf(format string, args ...any) { l.Error(fmt.Sprintf(format, args...)) }

// Fatalf must not return: Pebble calls it when going on could lose data.
func (l pebbleLogger) Fatalf(format string, args ...any) {
	l.Errorf(format, args...)
	panic(fmt.Sprintf(format, args...))
}
