package hardcore

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/meshbridge/meshbridge/internal/diskguard"
	"github.com/meshbridge/meshbridge/internal/files"
)

// erasedTag is all that an erased post says. It keeps its place, since indexes have no gaps.
const erasedTag = "erased"

// erasureKey holds an erasure from its commit until its bytes have left the disk.
var erasureKey = []byte{'e'}

type erasure struct {
	First   uint32   `json:"first"`
	Last    uint32   `json:"last"`
	Objects []string `json:"objects"`
}

// objects returns the ids of the objects that a post holds or links to.
func (e entry) objects() (ids []string) {
	for _, payload := range [][]byte{e.Metadata, e.Data} {
		if link := objectLink.FindSubmatch(payload); link != nil && len(payload) <= longestLink && ownObjectID.Match(link[1]) {
			ids = append(ids, string(link[1]))
		}
	}
	return append(ids, e.held()...)
}

// held returns the ids of the objects without which a post can't be read.
func (e entry) held() []string {
	return slices.DeleteFunc([]string{e.MetadataObject, e.DataObject}, func(id string) bool { return id == "" })
}

// erase empties posts and removes objects, theirs included, so that they are in none of the
// board's files. An object stays if other posts use it, and those are returned.
func (b *Board) erase(indexes []uint32, objects []string) (sharers []uint32, err error) {
	b.copying.Lock()
	defer b.copying.Unlock()
	if err := b.mend(); err != nil {
		return nil, diskFailed(err)
	}
	b.using.Lock()
	defer b.using.Unlock()
	if b.closed {
		return nil, errClosed
	}
	batch := b.disk.posts.NewIndexedBatch()
	defer batch.Close()
	going := map[string]bool{}
	for _, id := range objects {
		if going[id] = true; !ownObjectID.MatchString(id) || !b.disk.hasObject(id) {
			return nil, refuse(http.StatusNotFound, "there is no object %.80q; give the 64 digits at the end of its URL", id)
		}
	}
	if err := b.empty(batch, indexes, going); err != nil {
		return nil, err
	}
	if sharers, err = b.spareShared(batch, going); err != nil {
		return nil, err
	}
	plan := erasure{Objects: slices.Collect(maps.Keys(going))}
	if len(indexes) > 0 {
		plan.First, plan.Last = slices.Min(indexes), slices.Max(indexes)
	}
	encoded, _ := json.Marshal(plan) // plain data
	if err := cmp.Or(batch.Set(erasureKey, encoded, nil), batch.Commit(pebble.Sync), b.disk.guard.Failure()); err != nil {
		return nil, diskFailed(err)
	}
	return sharers, b.finishErasure()
}

// empty replaces posts, and adds their objects to going.
func (b *Board) empty(batch *pebble.Batch, indexes []uint32, going map[string]bool) error {
	for _, index := range indexes {
		if length := b.length.Load(); index >= length {
			return refuse(http.StatusNotFound, "there is no post %d; the board has %d, counted from 0", index, length)
		}
		e, err := getEntry(batch, index)
		if err != nil {
			return err
		}
		for _, id := range e.objects() {
			going[id] = true
		}
		value, _ := json.Marshal(entry{Post: Post{Index: index, Timestamp: e.Timestamp, ReplyingTo: e.ReplyingTo, Tags: []string{erasedTag}}}) // plain data
		if err := batch.Set(postKey(index), value, nil); err != nil {
			return err
		}
	}
	return nil
}

// spareShared takes out of going what other posts use, and returns those.
func (b *Board) spareShared(posts pebble.Reader, going map[string]bool) (sharers []uint32, err error) {
	wanted := maps.Clone(going)
	for index := uint32(0); index < b.next && len(wanted) > 0; index++ {
		e, err := getEntry(posts, index)
		if err != nil {
			return nil, err
		}
		for _, id := range e.objects() {
			if wanted[id] {
				delete(going, id)
				sharers = append(sharers, index)
			}
		}
	}
	return slices.Compact(sharers), nil
}

// finishErasure does what a committed erasure has left to do, if anything. The caller has the board to itself.
func (b *Board) finishErasure() error {
	d := b.disk
	encoded, closer, err := d.posts.Get(erasureKey)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	var plan erasure
	if err := errors.Join(json.Unmarshal(encoded, &plan), closer.Close()); err != nil {
		return err
	}
	for _, id := range plan.Objects {
		err = errors.Join(err, files.Remove(d.fs, d.fs.PathJoin(d.objects, id)))
	}
	if err == nil {
		err = diskguard.Rewrite(d.posts, postKey(plan.First), append(postKey(plan.Last), 1))
	}
	// Spent write-ahead logs are queued for deletion by one opening, and gone by the next.
	for round := 0; round < 2 && cmp.Or(err, d.guard.Failure()) == nil; round++ {
		err = b.reopen()
	}
	if err = cmp.Or(err, d.guard.Failure()); err == nil {
		err = files.SyncDir(d.fs, d.postsDir())
	}
	if err == nil {
		err = cmp.Or(d.posts.Delete(erasureKey, pebble.Sync), d.guard.Failure())
	}
	if d.guard.Fail(err); err != nil { // so that mend tries again
		return diskFailed(err)
	}
	return nil
}
