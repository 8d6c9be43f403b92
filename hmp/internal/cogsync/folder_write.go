package cogsync

import (
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/trust"
	"github.com/meshbridge/meshbridge/internal/files"
	"github.com/meshbridge/meshbridge/store"
)

// writeMissing packs each record for the members that may hold it and have not
// been sent it, then removes the packs that hold erased records.
func (x *exchange) writeMissing() error {
	var keys map[string]ed25519.PublicKey
	var audiences map[string][]uint64
	var spoilt []string
	err := x.indexed(x.ctx, func(tx *ledger.Tx) error {
		keys = packKeys(tx)
		audiences, spoilt = x.plan(tx, keys)
		return nil
	})
	if err != nil {
		return err
	}
	return x.view(x.ctx, func(tx *ledger.Tx) error {
		for _, audience := range slices.Sorted(maps.Keys(audiences)) {
			readers := map[string]ed25519.PublicKey{tx.Self(): PackKey(tx)}
			for did := range strings.FieldsSeq(audience) {
				readers[did] = keys[did]
			}
			if err := x.writePacks(tx, audiences[audience], readers); err != nil {
				return err
			}
		}
		for _, name := range spoilt {
			if err := x.fs.Remove(x.fs.PathJoin(x.dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			delete(x.packs, name)
			x.report.PacksRemoved++
		}
		return nil
	})
}

// packKeys returns the keys of the members that packs can be written to.
func packKeys(tx *ledger.Tx) map[string]ed25519.PublicKey {
	society, keys := trust.Of(tx), map[string]ed25519.PublicKey{}
	for _, did := range society.Members() {
		profile, ok := society.Profile(did)
		if ok && society.Member(tx.Self()) && society.Restriction(did, tx.Now) == trust.Clear {
			if _, err := RecipientOf(profile.Says.PackKey); err == nil {
				keys[did] = profile.Says.PackKey
			}
		}
	}
	return keys
}

// plan returns the positions of the records to pack, by the DIDs that lack
// them, and the names of the packs to remove.
func (x *exchange) plan(tx *ledger.Tx, keys map[string]ed25519.PublicKey) (audiences map[string][]uint64, spoilt []string) {
	society, erased := trust.Of(tx), map[store.ID]bool{}
	for _, it := range x.index.items {
		if it.erased {
			erased[it.id] = true
		} else if len(erased) > 0 {
			delete(erased, it.id) // a revocation has brought it back
		}
	}
	sent := map[store.ID][]*packNote{}
	for name, note := range x.packs {
		if slices.ContainsFunc(note.ids, func(id store.ID) bool { return erased[id] }) {
			spoilt = append(spoilt, name)
		} else if society.Member(note.writer) && !society.Keys().Stolen(note.writer, note.key) { // readers refuse any other's
			for _, id := range note.ids {
				sent[id] = append(sent[id], note)
			}
		}
	}
	audiences = map[string][]uint64{}
	members := slices.Sorted(maps.Keys(keys))
	for _, place := range x.index.inOrder() {
		it := &x.index.items[place]
		class := x.index.classes[it.class]
		if it.erased || !society.Keeps(class, it.id) {
			continue
		}
		lacking := slices.DeleteFunc(slices.Clone(members), func(did string) bool {
			// A pack for an earlier key does not count, since the member may have lost that.
			reaches := func(note *packNote) bool { return note.readers[did].Equal(keys[did]) }
			return !society.Shares(class, tx.Self(), did) || slices.ContainsFunc(sent[it.id], reaches)
		})
		if len(lacking) > 0 {
			audience := strings.Join(lacking, " ")
			audiences[audience] = append(audiences[audience], uint64(place)+1)
		}
	}
	return audiences, spoilt
}

func (x *exchange) writePacks(tx *ledger.Tx, positions []uint64, readers map[string]ed25519.PublicKey) error {
	for len(positions) > 0 {
		var pack filling
		note := &packNote{writer: tx.Self(), key: tx.SigningKey().Public(), readers: readers}
		for room := true; room && len(positions) > 0; positions = positions[1:] {
			if r := tx.Raw().At(positions[0]); r != nil && !r.Erased {
				room, note.ids = pack.add(r), append(note.ids, r.ID)
			}
		}
		content, err := sealPack(tx, pack.records, readers)
		if err != nil {
			return err
		}
		name := strings.ToLower(rand.Text()) + packSuffix
		if err := files.WriteShared(x.fs, x.fs.PathJoin(x.dir, name), content); err != nil {
			return err
		}
		for did := range readers {
			if did != tx.Self() {
				x.options.Disclosed(did, pack.records)
			}
		}
		x.packs[name], x.report.PacksWritten, x.report.Sent = note, x.report.PacksWritten+1, x.report.Sent+len(pack.records)
	}
	return nil
}
