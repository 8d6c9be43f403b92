package store_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/meshbridge/meshbridge/internal/textindex"
	"github.com/meshbridge/meshbridge/store"
)

var testKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

func seal(t testing.TB, body string, follows ...store.ID) *store.Record {
	t.Helper()
	header := store.Header{
		Kind: "note", Author: "did:test", Key: testKey.Public().(ed25519.PublicKey), Visibility: store.Mesh, Time: time.Unix(1, 2), Follows: follows,
	}
	r, err := store.Seal(header, "tester", []byte(body), func(message []byte) []byte { return ed25519.Sign(testKey, message) })
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func word(name string) store.Key { return store.Key{Space: "word", Name: name} }

// byWords indexes a record under each of its words, ordered by the body's length.
func byWords(r *store.Record) (store.Derived, error) {
	if len(r.Body) == 0 {
		return store.Derived{}, errors.New("empty")
	}
	derived := store.Derived{Text: &textindex.Doc{Text: string(r.Body)}}
	for name := range strings.FieldsSeq(string(r.Body)) {
		derived.Keys = append(derived.Keys, word(name).At(int64(len(r.Body))-5))
	}
	return derived, nil
}

func open(t *testing.T, fs vfs.FS) *store.Store {
	t.Helper()
	return openWith(t, store.Options{FS: fs, Derive: byWords, IndexVersion: "1"})
}

func openWith(t *testing.T, options store.Options) *store.Store {
	t.Helper()
	s, err := store.Open("/", options)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, s *store.Store, bodies ...string) (last *store.Record) {
	t.Helper()
	must(t, s.Update(func(tx *store.Tx) error {
		for _, body := range bodies {
			last = seal(t, body)
			if err := tx.Put(last); err != nil {
				return err
			}
		}
		return nil
	}))
	return last
}

func bodies(records func(func(*store.Record) bool)) (found []string) {
	for r := range records {
		found = append(found, string(r.Body))
	}
	return found
}

// lookUp returns what both indexes hold under a word, which must agree.
func lookUp(t *testing.T, s *store.Store, name string) (found []string) {
	t.Helper()
	must(t, s.View(func(tx *store.Tx) error {
		found = bodies(tx.Find(word(name)))
		var searched []string
		for r := range tx.Search(textindex.Query{Text: name, Weight: func(textindex.Class) float64 { return 1 }}) {
			searched = append(searched, string(r.Body))
		}
		if !slices.Equal(slices.Sorted(slices.Values(found)), slices.Sorted(slices.Values(searched))) {
			t.Errorf("%q: the key index has %q and the text index %q", name, found, searched)
		}
		return nil
	}))
	return found
}

func TestEveryAlteredOrShortenedRecordIsRefused(t *testing.T) {
	original := seal(t, "content", store.ID{1}, store.ID{2})
	parsed, err := store.Parse(original.Bytes())
	must(t, err)
	if parsed.ID != original.ID || string(parsed.Body) != "content" || parsed.Caller != "tester" || len(parsed.Follows) != 2 || !parsed.Time.Equal(time.Unix(1, 2)) {
		t.Errorf("parsed as %+v", parsed)
	}
	for i := range original.Bytes() {
		altered := slices.Clone(original.Bytes())
		altered[i] ^= 1
		if _, err := store.Parse(altered); err == nil {
			t.Errorf("a record altered at byte %d was accepted", i)
		}
		if r, err := store.Parse(original.Bytes()[:i]); err == nil && (!r.Erased || r.ID != original.ID) {
			t.Errorf("a record cut at byte %d was accepted", i)
		}
	}
}

func TestIndexesAreOrderedAndSeeTheirOwnBatch(t *testing.T) {
	s := open(t, vfs.NewMem())
	put(t, s, "tea green", "tea")
	must(t, s.Update(func(tx *store.Tx) error {
		before := bodies(tx.Find(word("tea")))
		must(t, tx.Put(seal(t, "tea hot")))
		if after := bodies(tx.Find(word("tea"))); len(before) != 2 || !slices.Equal(after, []string{"tea", "tea hot", "tea green"}) {
			t.Errorf("found %q, then %q", before, after)
		}
		if got := bodies(tx.Between(word("tea"), store.Place{Order: 4, Seq: 1}, store.FirstPlace)); !slices.Equal(got, []string{"tea hot", "tea"}) {
			t.Errorf("backwards: %q", got)
		}
		if got := bodies(tx.Between(word("tea"), store.Place{Order: -2, Seq: 2}, store.LastPlace)); !slices.Equal(got, []string{"tea hot", "tea green"}) {
			t.Errorf("forwards: %q", got)
		}
		return nil
	}))
}

func TestAFailedUpdateLeavesNothing(t *testing.T) {
	s := open(t, vfs.NewMem())
	err := s.Update(func(tx *store.Tx) error {
		must(t, tx.Put(seal(t, "lost")))
		return tx.Put(seal(t, ""))
	})
	if err == nil || len(lookUp(t, s, "lost")) != 0 || put(t, s, "kept").Seq != 1 {
		t.Errorf("the failed batch left a trace; error %v", err)
	}
	if s.View(func(tx *store.Tx) error { return tx.Put(seal(t, "x")) }) == nil {
		t.Error("a view could write")
	}
}

func TestOneOpenerAtATime(t *testing.T) {
	options, dir := store.Options{Derive: byWords}, t.TempDir()
	first, err := store.Open(dir, options)
	must(t, err)
	if _, err := store.Open(dir, options); !errors.Is(err, store.ErrLocked) {
		t.Errorf("second open: %v", err)
	}
	must(t, first.Close())
	if err := first.View(func(*store.Tx) error { return nil }); !errors.Is(err, store.ErrClosed) {
		t.Errorf("view after close: %v", err)
	}
}

func TestAPowerCutKeepsEveryAcknowledgedBatchWhole(t *testing.T) {
	for seed := range uint64(10) {
		fs := vfs.NewCrashableMem()
		s := open(t, fs)
		var acknowledged sync.Map
		var writers sync.WaitGroup
		halfway := make(chan struct{})
		for writer := range 4 {
			writers.Go(func() {
				for i := range 20 {
					name := fmt.Sprintf("w%dn%d", writer, i)
					put(t, s, name+" a", name+" b")
					acknowledged.Store(name, true)
					if writer == 0 && i == int(seed) {
						close(halfway)
					}
				}
			})
		}
		<-halfway
		var promised []string
		for name := range acknowledged.Range {
			promised = append(promised, name.(string))
		}
		crashed := fs.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50, RNG: mathrand.New(mathrand.NewPCG(seed, 0))})
		writers.Wait()
		must(t, open(t, crashed).View(func(tx *store.Tx) error {
			for _, name := range promised {
				if found := bodies(tx.Find(word(name))); len(found) != 2 {
					t.Errorf("seed %d: %s has %q", seed, name, found)
				}
			}
			if tx.Head()%2 != 0 {
				t.Errorf("seed %d: half a batch survived", seed)
			}
			return nil
		}))
	}
}

func filler(count int) []string {
	lines := make([]string, count)
	for i := range lines {
		lines[i] = fmt.Sprint("filler ", i)
	}
	return lines
}

func filesHolding(t *testing.T, fs vfs.FS, text string) (holders []string) {
	t.Helper()
	names, err := fs.List("/")
	must(t, err)
	for _, name := range names {
		file, err := fs.Open("/" + name)
		if err != nil {
			continue // compacted away meanwhile
		}
		content, err := io.ReadAll(file)
		must(t, errors.Join(err, file.Close()))
		if bytes.Contains(content, []byte(text)) {
			holders = append(holders, name)
		}
	}
	return holders
}

func TestErasedTextLeavesEveryFile(t *testing.T) {
	for _, age := range []string{"in the log", "in a table and the checkpoint"} {
		t.Run(age, func(t *testing.T) {
			fs := vfs.NewMem()
			s := open(t, fs)
			// Random text, so that compression can't hide it from this test.
			secret := strings.ToLower(rand.Text())
			r := put(t, s, append(filler(1500), "the "+secret)...)
			must(t, s.Update(func(tx *store.Tx) error { tx.SetLocal("cache a", "k", []byte(secret)); return nil }))
			if age != "in the log" {
				must(t, s.Close())
				s = open(t, fs)
			}
			if len(filesHolding(t, fs, secret)) == 0 {
				t.Fatal("the text was never on the disk")
			}
			must(t, s.Update(func(tx *store.Tx) error {
				tx.Erase(tx.Get(r.ID))
				tx.EraseLocals("cache ")
				return nil
			}))
			for _, moment := range []string{"erasing", "reopening"} {
				if holders := filesHolding(t, fs, secret); len(holders) > 0 || len(lookUp(t, s, secret)) > 0 {
					t.Errorf("after %s the text is in %q", moment, holders)
				}
				must(t, s.Close())
				s = open(t, fs)
			}
			must(t, s.View(func(tx *store.Tx) error {
				if left, err := store.Parse(tx.Get(r.ID).Bytes()); err != nil || !left.Erased {
					t.Errorf("the header did not survive: %v", err)
				}
				return nil
			}))
		})
	}
}

func TestTheCheckpointIsUsedOnlyWhenItIsSound(t *testing.T) {
	fs := vfs.NewMem()
	s := open(t, fs)
	put(t, s, append(filler(1200), "early bird")...)
	must(t, s.Close())
	s = open(t, fs)
	put(t, s, "late bird")
	must(t, s.Close())

	replayed := func(version string) (count int) {
		s := openWith(t, store.Options{FS: fs, IndexVersion: version, Derive: func(r *store.Record) (store.Derived, error) {
			count++
			return byWords(r)
		}})
		if found := lookUp(t, s, "bird"); len(found) != 2 {
			t.Errorf("found %q", found)
		}
		must(t, s.Close())
		return count
	}
	if count := replayed("1"); count != 1 {
		t.Errorf("replayed %d records after a checkpoint, want only the last", count)
	}
	file, err := fs.OpenReadWrite("/text.checkpoint", vfs.WriteCategoryUnspecified)
	must(t, err)
	_, err = file.WriteAt([]byte("damage"), 500)
	must(t, errors.Join(err, file.Close()))
	if count := replayed("1"); count != 1202 {
		t.Errorf("replayed %d records after damage, want all", count)
	}
	if count := replayed("2"); count != 2*1202 {
		t.Errorf("derived %d times for a new index version, want both indexes rebuilt", count)
	}
}

func TestWritersAtOnceFindAllThatCameBefore(t *testing.T) {
	const writers, each = 8, 25
	s := open(t, vfs.NewMem())
	count := func(tx *store.Tx, text string) (found uint64) {
		for range tx.Search(textindex.Query{Text: text}) {
			found++
		}
		return found
	}
	var running sync.WaitGroup
	for writer := range writers {
		running.Go(func() {
			for i := range each {
				own := fmt.Sprintf("%c%c", 'a'+writer, 'a'+i) + "7"
				r := seal(t, "shared "+own)
				err := errors.Join(s.Update(func(tx *store.Tx) error {
					if found := count(tx, "shared"); found != tx.Head() {
						t.Errorf("a writer found %d of the %d records before it", found, tx.Head())
					}
					return tx.Put(r)
				}), s.View(func(tx *store.Tx) error {
					for first := range tx.Search(textindex.Query{Text: own}) {
						if first.ID == r.ID {
							return nil
						}
					}
					return fmt.Errorf("%q is acknowledged, but not found", own)
				}))
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	running.Wait()
}
