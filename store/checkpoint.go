package store

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/meshbridge/meshbridge/internal/textindex"
)

// The text index lives in memory. Its checkpoint is a file beside Pebble's:
//
//	position(8) stamp(32) index
//
// Open replays the records after the position. The checkpoint only saves time,
// so one that is missing, stale or damaged is rebuilt without complaint. The
// stamp shows damage to the position, and the index has checksums of its own.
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
	in := bufio.NewReader(file)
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
		if s.db != nil {
			s.saveCheckpoint()
		}
		s.writeMu.Lock()
		defer s.writeMu.Unlock()
		s.checkpointing = false
	}()
}

// saveCheckpoint needs openMu. It shuts writers out only while it takes its snapshot.
func (s *Store) saveCheckpoint() {
	s.writeMu.Lock()
	// Set even on failure, so that a full disk is not tried again after every write.
	s.checkpointed = s.head.Load()
	if s.disk.Failure() != nil {
		s.writeMu.Unlock()
		return
	}
	position, snapshot := s.checkpointed, s.currentText().Snapshot()
	s.writeMu.Unlock()
	defer snapshot.Release()
	if err := s.writeCheckpoint(position, snapshot); err != nil {
		_ = s.options.FS.Remove(s.path(checkpointTemp)) // the room may be needed
		s.options.Logger.Warn("could not save the text index; the next start will be slower", "error", err)
	}
}

func (s *Store) writeCheckpoint(position uint64, snapshot textindex.Snapshot) error {
	stamp, err := s.stamp(position)
	if err != nil {
		return err
	}
	file, err := s.options.FS.Create(s.path(checkpointTemp), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 1<<16)
	headerErr := binary.Write(out, binary.BigEndian, checkpointHeader{position, stamp})
	_, indexErr := snapshot.WriteTo(out)
	if err := errors.Join(headerErr, indexErr, out.Flush(), file.Close()); err != nil {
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
