package store

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/meshbridge/meshbridge/internal/textindex"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func byBody(filesystem vfs.FS) Options {
	return Options{FS: filesystem, Uncompressed: true, Derive: func(r *Record) (Derived, error) {
		return Derived{Keys: []Key{{Name: string(r.Body)}}, Text: &textindex.Doc{Text: string(r.Body)}}, nil
	}}
}

// filled opens a store at /old of records "note 1." and so on, each in a batch of its own.
func filled(t *testing.T, count int) (*Store, []*Record) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	s, err := Open("/old", byBody(vfs.NewMem()))
	check(t, err)
	t.Cleanup(func() { s.Close() })
	records := []*Record{nil}
	for n := 1; n <= count; n++ {
		header := Header{Kind: "note", Author: "ada", Key: key.Public().(ed25519.PublicKey), Visibility: Mesh}
		r, err := Seal(header, "", fmt.Appendf(nil, "note %d.", n), func(id []byte) []byte { return ed25519.Sign(key, id) })
		check(t, errors.Join(err, s.Update(func(tx *Tx) error {
			tx.SetLocal("space", "latest", r.Body)
			return tx.Put(r)
		})))
		records = append(records, r)
	}
	return s, records
}

func rescued(t *testing.T, s *Store) (Salvage, *Store, Report) {
	t.Helper()
	check(t, s.Close())
	salvage, err := Rescue(t.Context(), "/old", "/new", s.options)
	check(t, err)
	mended, err := Open("/new", s.options)
	check(t, err)
	t.Cleanup(func() { mended.Close() })
	report, err := mended.Verify(t.Context())
	if check(t, err); report.Faults > 0 || report.Records != salvage.Kept {
		t.Fatalf("after %+v: %+v", salvage, report)
	}
	return salvage, mended, report
}

func TestVerifyNamesEachKindOfDamageAndRescueMendsIt(t *testing.T) {
	flipped := func(r *Record, at int) []byte {
		raw := bytes.Clone(r.Bytes())
		raw[at] ^= 1
		return raw
	}
	for problem, damage := range map[string]struct {
		lost int
		do   func(*Store, *Record) error
	}{
		"the signature is wrong": {1, func(s *Store, r *Record) error { return s.db.Set(recordKey(r.Seq), flipped(r, r.bodyAt-1), nil) }},
		"the body is not":        {1, func(s *Store, r *Record) error { return s.db.Set(recordKey(r.Seq), flipped(r, len(r.raw)-1), nil) }},
		"2 to 2 are missing":     {1, func(s *Store, r *Record) error { return s.db.Delete(recordKey(r.Seq), nil) }},
		"index entries are":      {0, func(s *Store, r *Record) error { return s.db.Delete(s.indexKey(Key{Name: string(r.Body)}, r.Seq), nil) }},
		"missing or wrong":       {0, func(s *Store, r *Record) error { return s.db.Set(s.indexKey(Key{Name: "other"}, r.Seq), nil, nil) }},
		"its index":              {0, func(s *Store, r *Record) error { return s.db.Delete(idKey(r.ID), nil) }},
		"leads to no record":     {0, func(s *Store, _ *Record) error { return s.db.Set(s.indexKey(Key{}, 99), nil, nil) }},
		"the text index":         {0, func(s *Store, r *Record) error { s.text.Remove(textindex.Doc{Seq: r.Seq, Text: "note"}); return nil }},
	} {
		s, records := filled(t, 4)
		check(t, s.Update(func(tx *Tx) error { tx.Erase(tx.At(4)); return nil }))
		if report, err := s.Verify(t.Context()); err != nil || report.Faults != 0 || report.Records != 4 || report.Documents != 3 {
			t.Fatalf("a sound store: %+v, %v", report, err)
		}
		check(t, damage.do(s, records[2]))
		if report, _ := s.Verify(t.Context()); report.Faults != 1 || !strings.Contains(report.Problems[0], problem) {
			t.Errorf("want only %q, got %q", problem, report.Problems)
		}
		salvage, mended, report := rescued(t, s)
		if salvage.Lost != damage.lost || report.Awaited != damage.lost {
			t.Errorf("%s: %+v, %+v", problem, salvage, report)
		}
		check(t, mended.Update(func(tx *Tx) error {
			if tx.At(3).ID != records[3].ID || tx.Has(records[2].ID) != (damage.lost == 0) {
				t.Errorf("%s: positions moved, or the damaged record still counts as held", problem)
			}
			if damage.lost > 0 {
				return tx.Put(records[2])
			}
			return nil
		}))
		if report, _ = mended.Verify(t.Context()); report.Awaited != 0 || report.Records != 4 {
			t.Errorf("%s, refilled: %+v", problem, report)
		}
	}
}

// spoil overwrites some text, or the start, in each of the old store's files with a part to its name.
func spoil(t *testing.T, filesystem vfs.FS, part, text string) {
	names, err := filesystem.List("/old")
	check(t, err)
	for _, name := range names {
		if !strings.Contains(name, part) {
			continue
		}
		file, err := filesystem.OpenReadWrite("/old/"+name, vfs.WriteCategoryUnspecified)
		check(t, err)
		content, err := io.ReadAll(file)
		if at := bytes.Index(content, []byte(text)); at >= 0 {
			_, err = file.WriteAt([]byte("spoilt"), int64(at))
		}
		check(t, errors.Join(err, file.Close()))
	}
}

func TestRescueSavesWhatPebbleWillNotRead(t *testing.T) {
	const count = 500
	for _, damage := range []struct {
		file, text string
		mostLost   int
	}{{".sst", "note 250.", 25}, {".sst", "note 1.", 25}, {"MANIFEST-", "", 0}, {".log", "note 100.", 100}} {
		s, _ := filled(t, count)
		if damage.file != ".log" {
			check(t, s.db.Flush())
		}
		check(t, s.Close())
		spoil(t, s.options.FS, damage.file, damage.text)
		if _, err := Open("/old", s.options); !errors.Is(err, ErrDamaged) {
			t.Fatalf("%+v: opening gave %v", damage, err)
		}
		salvage, mended, _ := rescued(t, s)
		if salvage.Lost > damage.mostLost || salvage.Kept+salvage.Lost != count || len(salvage.Unreadable) == 0 {
			t.Errorf("%+v: %+v", damage, salvage)
		}
		check(t, mended.View(func(tx *Tx) error {
			if latest := tx.Local("space", "latest"); string(latest) != "note 500." && damage.text != "note 1." { // whose block it shares
				t.Errorf("%+v: the local value is %q", damage, latest)
			}
			return nil
		}))
	}
}

func TestRescueFinishesAnErasureThatWasCutShort(t *testing.T) {
	for _, spoilt := range []string{"no file", "MANIFEST-"} {
		s, records := filled(t, 3)
		check(t, s.db.Flush())
		_, err := s.commit(func(tx *Tx) error { tx.Erase(records[2]); return nil }) // which leaves the scrub undone
		check(t, errors.Join(err, s.Close()))
		spoil(t, s.options.FS, spoilt, "")
		salvage, mended, _ := rescued(t, s)
		if plan, err := get(mended.db, scrubKey); !salvage.Erasing || plan != nil || err != nil {
			t.Errorf("with %s spoilt: %+v, and %q is left to scrub (%v)", spoilt, salvage, plan, err)
		}
	}
	s, records := filled(t, 3)
	check(t, s.Update(func(tx *Tx) error { tx.Erase(records[2]); return nil }))
	if salvage, _, _ := rescued(t, s); salvage.Erasing {
		t.Error("a finished erasure was taken for an unfinished one")
	}
}

func TestANewerRecordOrStoreIsRefusedByName(t *testing.T) {
	s, records := filled(t, 1)
	if _, err := Parse(append([]byte{2}, records[1].Bytes()[1:]...)); !errors.Is(err, ErrNewer) || !strings.Contains(err.Error(), "record format 2") {
		t.Errorf("a newer record: %v", err)
	}
	check(t, errors.Join(s.db.Set(formatKey, []byte("7"), pebble.Sync), s.Close()))
	if _, err := Open("/old", s.options); !errors.Is(err, ErrNewer) || !strings.Contains(err.Error(), "store format 7") {
		t.Errorf("a newer store: %v", err)
	}
}
