package store

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/meshbridge/meshbridge/internal/textindex"
)

// The text index lives in memory. Its checkpoint is a file beside Pebble's:
//
//	position(8) stamp(32) index crc32(4)
//
// Open replays the records after the position. The checkpoint only saves time,
// so one that is missing, stale or damaged is rebuilt without complaint.
const (
	checkpointName = "text.checkpoint"
	checkpointTemp = "text.checkpoint.new"

	tailWorthSavingOnClose = 1000
	tailWorthSavingAtOnce  = 20_000
)

func (s *Store) path(name string) string { return s.options.FS.PathJoin(s.dir, name) }

// stamp ties a checkpoint to the code that made it and to the record at its
// position, which a power cut may have taken back.
func (s *Store) stamp(position uint64) ([sha256.Size]byte, error) {
	raw, err := get(s.db, recordKey(position))
	return sha256.Sum256(fmt.Appendf(raw, "%s %d", s.options.IndexVersion, textindex.Version)), err
}

func (s *Store) loadTextIndex() error {
	if err := s.readCheckpoint(); err != nil {
		s.options.Logger.Debug("building the text index from the records", "reason", err)
		s.text, s.checkpointed = textindex.New(), 0
	}
	err := s.replay(s.checkpointed, func(_ *Record, derived Derived) error {
		if derived.Text != nil {
			s.text.Add(*derived.Text)
		}
		return nil
	})
	if err == nil {
		s.checkpointIfDue()
	}
	return err
}

func (s *Store) readCheckpoint() error {
	file, err := s.options.FS.Open(s.path(checkpointName))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	size := info.Size() - crc32.Size
	sum := crc32.NewIEEE()
	if _, err := io.Copy(sum, io.NewSectionReader(file, 0, size)); err != nil {
		return err
	}
	var want [crc32.Size]byte
	if _, err := file.ReadAt(want[:], max(size, 0)); err != nil || binary.BigEndian.Uint32(want[:]) != sum.Sum32() {
		return errors.New("the checkpoint is damaged")
	}
	in := bufio.NewReaderSize(io.NewSectionReader(file, 0, size), 1<<16)
	var header checkpointHeader
	if err := binary.Read(in, binary.BigEndian, &header); err != nil {
		return err
	}
	if stamp, err := s.stamp(header.Position); err != nil || stamp != header.Stamp {
		return errors.New("the checkpoint is stale")
	}
	s.checkpointed = header.Position
	s.text, err = textindex.Read(in)
	return err
}

type checkpointHeader struct {
	Position uint64
	Stamp    [sha256.Size]byte
}

// checkpointIfDue saves in the background once the tail is a quarter of the
// whole, which keeps the total cost linear. The caller is the only writer.
func (s *Store) checkpointIfDue() {
	if s.checkpointing || s.head.Load()-s.checkpointed < max(tailWorthSavingAtOnce, s.checkpointed/4) {
		return
	}
	s.checkpointing = true
	go func() {
		s.openMu.RLock()
		defer s.openMu.RUnlock()
		s.writeMu.Lock()
		defer s.writeMu.Unlock()
		if s.db != nil {
			s.saveCheckpoint()
		}
		s.checkpointing = false
	}()
}

// saveCheckpoint is called with writers shut out.
func (s *Store) saveCheckpoint() {
	// Set even on failure, so that a full disk is not tried again after every write.
	s.checkpointed = s.head.Load()
	if s.disk.Failure() != nil {
		return
	}
	if err := s.writeCheckpoint(s.checkpointed); err != nil {
		_ = s.options.FS.Remove(s.path(checkpointTemp)) // the room may be needed
		s.options.Logger.Warn("could not save the text index; the next start will be slower", "error", err)
	}
}

func (s *Store) writeCheckpoint(position uint64) error {
	stamp, err := s.stamp(position)
	if err != nil {
		return err
	}
	file, err := s.options.FS.Create(s.path(checkpointTemp), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	sum := crc32.NewIEEE()
	// The sum comes first because a vfs.File may change the bytes that it is given.
	out := bufio.NewWriterSize(io.MultiWriter(sum, file), 1<<16)
	headerErr := binary.Write(out, binary.BigEndian, checkpointHeader{position, stamp})
	_, indexErr := s.text.WriteTo(out)
	flushErr := out.Flush()
	_, sumErr := file.Write(sum.Sum(nil))
	if err := errors.Join(headerErr, indexErr, flushErr, sumErr, file.Close()); err != nil {
		return err
	}
	return s.options.FS.Rename(s.path(checkpointTemp), s.path(checkpointName))
}

func (s *Store) dropCheckpoint() error {
	s.checkpointed = 0
	for _, name := range []string{checkpointName, checkpointTemp} {
		if err := s.options.FS.Remove(s.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
