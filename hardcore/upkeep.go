package hardcore

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/meshbridge/meshbridge/internal/files"
)

// A keptBoard is a Board as the node whose folder it is in looks after it. It implements wiring.KeptBoard.
type keptBoard struct{ *Board }

func (b keptBoard) Erase(indexes []uint32, objects []string) ([]uint32, error) {
	sharers, err := b.erase(indexes, objects)
	return sharers, classify(OwnBoard, err)
}

// Dump needs no snapshot: only an erasure changes what is there, and a post's objects are there before it.
func (b keptBoard) Dump(ctx context.Context, emit func(name string, part []byte) error) error {
	b.copying.RLock()
	defer b.copying.RUnlock()
	if err := emit(formatFile, fmt.Appendf(nil, formatLine, format)); err != nil {
		return err
	}
	for index := range b.length.Load() {
		e, err := b.read(uint64(index))
		if err != nil {
			return fmt.Errorf("blackboard post %d: %w", index, err)
		}
		line, _ := json.Marshal(e) // plain data
		if err := cmp.Or(ctx.Err(), emit(dumpFile, append(line, '\n'))); err != nil {
			return err
		}
	}
	ids, err := b.disk.objectIDs()
	if err != nil {
		return err
	}
	buffer := make([]byte, 1<<20)
	for _, id := range ids {
		add := func(part []byte) error { return cmp.Or(ctx.Err(), emit(objectsDir+"/"+id, part)) }
		if err := add(nil); err != nil { // it may be empty
			return err
		}
		if err := b.disk.readObject(id, buffer, add); err != nil {
			return fmt.Errorf("blackboard object %s: %w", id, err)
		}
	}
	return nil
}

func (b keptBoard) Verify(ctx context.Context, fault func(problem string)) (posts int, err error) {
	b.copying.RLock()
	defer b.copying.RUnlock()
	length := b.length.Load()
	for index := uint32(0); index < length && ctx.Err() == nil; index++ {
		switch e, err := b.read(uint64(index)); {
		case errors.Is(err, errClosed):
			return 0, err
		case err != nil:
			fault(fmt.Sprintf("blackboard post %d can't be read: %.200q; restore a backup", index, err))
		case slices.ContainsFunc(e.held(), func(id string) bool { return !b.disk.hasObject(id) }):
			fault(fmt.Sprintf("blackboard post %d has lost a payload; erase the post, or restore a backup", index))
		}
	}
	ids, err := b.disk.objectIDs()
	buffer := make([]byte, 64<<10)
	for _, id := range ids {
		if err := b.disk.readObject(id, buffer, func([]byte) error { return ctx.Err() }); err != nil && ctx.Err() == nil {
			fault(fmt.Sprintf("blackboard object %s: %.300v", id, err))
		}
	}
	return int(length), cmp.Or(err, ctx.Err())
}

func (d *disk) objectIDs() ([]string, error) {
	names, err := d.fs.List(d.objects)
	return slices.DeleteFunc(names, func(name string) bool { return !ownObjectID.MatchString(name) }), err
}

var errAltered = errors.New("it is not what was stored; upload it again, erase it, or restore a backup")

// readObject hands over an object in parts, and fails unless they are what its id says.
func (d *disk) readObject(id string, buffer []byte, take func(part []byte) error) error {
	file, _, err := d.object(id)
	if err != nil {
		return err
	}
	defer file.Close()
	for hash := sha256.New(); ; {
		count, err := filled{file}.Read(buffer)
		if hash.Write(buffer[:count]); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if takeErr := take(buffer[:count]); takeErr != nil {
			return takeErr
		}
		if err != nil && hex.EncodeToString(hash.Sum(nil)) != id {
			return errAltered
		} else if err != nil {
			return nil
		}
	}
}

// loadDump takes in the posts that a restore has left, if any. After a crash it starts again.
func (d *disk) loadDump() error {
	path := d.fs.PathJoin(d.dir, dumpFile)
	file, err := d.fs.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	lines := json.NewDecoder(file)
	for index := uint32(0); err == nil; index++ {
		var line json.RawMessage
		if err = lines.Decode(&line); err == nil {
			err = cmp.Or(d.posts.Set(postKey(index), line, pebble.NoSync), d.guard.Failure())
		}
	}
	if file.Close(); !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: %w", dumpFile, err)
	}
	if err := cmp.Or(d.posts.LogData(nil, pebble.Sync), d.guard.Failure()); err != nil {
		return err
	}
	return files.Remove(d.fs, path)
}
