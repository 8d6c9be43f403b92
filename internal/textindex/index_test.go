package textindex

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
)

func checkpoint(t testing.TB, x *Index) []byte {
	t.Helper()
	var saved bytes.Buffer
	if n, err := x.WriteTo(&saved); err != nil || n != int64(saved.Len()) {
		t.Fatalf("wrote %d of %d bytes: %v", n, saved.Len(), err)
	}
	return saved.Bytes()
}

func reloaded(t testing.TB, x *Index) *Index {
	t.Helper()
	loaded, err := Read(bytes.NewReader(checkpoint(t, x)))
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

// A corpus draws documents and queries that use every signal. A third of the
// documents are secret, and have words that are near misses of the others'.
type corpus struct{ *zipf }

func pick(r *rand.Rand, choices ...string) string { return choices[r.IntN(len(choices))] }

func (c corpus) doc(seq int) Doc {
	r := c.random
	d := Doc{
		Seq: uint64(seq), Class: Class{Project: pick(r, "", "", "secret"), Author: pick(r, "a", "b")},
		Text:    c.text(1+r.IntN(8)) + pick(r, "", "s", "ing", "?", " today", " I think"),
		Speaker: pick(r, "", "Ann", "Bo"), Thread: pick(r, "", "t", "u"), Tags: []string{pick(r, "x", "y")},
		Time: day("2025-03-01").AddDate(0, 0, seq/20),
	}
	if r.IntN(2) == 0 {
		d.Links = []string{c.text(1)}
		d.Name, d.Same = pick(r, "", d.Links[0]), pick(r, "", d.Text)
	}
	if d.Class.Project == "secret" {
		// Secrets share the others' project, so that they also share threads.
		d.Class = Class{Visibility: 1}
		d.Text += " " + c.text(1) + pick(r, "x", "xy", "ed")
		d.Speaker = pick(r, d.Speaker, "Cy", c.text(1))
	}
	return d
}

func (c corpus) query() Query {
	r := c.random
	text := pick(r, "", "when ", "Ann ", "Cy and Bo ") + c.text(1+r.IntN(5)) + pick(r, "", "x", "xy", "ed", " on 9 March 2025")
	return Query{Text: text[r.IntN(2):], Now: day("2025-06-01")}
}

func secret(d Doc) bool { return d.Class.Visibility == 1 }

func TestHiddenRemovedAndLaterDocumentsHaveNoInfluence(t *testing.T) {
	const size = 900
	for seed := range uint64(3) {
		c := corpus{newZipf(seed, 300)}
		clean, mixed, erased, longer := New(), New(), New(), New()
		var secrets []Doc
		for seq := 1; seq <= size; seq++ {
			d := c.doc(seq)
			mixed.Add(d)
			erased.Add(d)
			if secret(d) {
				secrets = append(secrets, d)
			} else {
				clean.Add(d)
				longer.Add(d)
			}
		}
		for i, d := range secrets {
			erased.Remove(d)
			d.Seq, d.Class = uint64(size+1+i), Class{Author: "a"}
			longer.Add(d)
		}
		loaded, answered := reloaded(t, erased), 0
		for range 60 {
			q := c.query()
			want := top(clean, q, 100)
			answered += min(len(want), 1)
			hide, early := q, q
			hide.Weight = func(c Class) float64 { return float64(1 - c.Visibility) }
			early.MaxSeq = size
			for name, got := range map[string][]Hit{
				"hidden": top(mixed, hide, 100), "removed": top(erased, q, 100),
				"reloaded": top(loaded, q, 100), "later": top(longer, early, 100),
			} {
				if !slices.Equal(got, want) {
					t.Fatalf("seed %d, %q with secrets %s:\n got %v\nwant %v", seed, q.Text, name, got, want)
				}
			}
		}
		if answered < 50 {
			t.Errorf("seed %d: only %d queries found anything", seed, answered)
		}
	}
}

func TestPruningKeepsTheBestSeeds(t *testing.T) {
	c, x := corpus{newZipf(4, 2000)}, New()
	const size = 6000
	for seq := 1; seq <= size; seq++ {
		x.Add(c.doc(seq))
	}
	for range 100 {
		q := c.query()
		q.Weight = func(c Class) float64 { return 0.5 + float64(len(c.Author)) }
		v := x.newView(q)
		v.measure()
		p := newPlan(v, q)
		all := p.seeds(size)
		if got, want := p.seeds(8), all[:min(8, len(all))]; !slices.Equal(got, want) {
			t.Fatalf("%q:\n got %v\nwant %v", q.Text, got, want)
		}
	}
}

func TestRemoveLeavesNothingInACheckpoint(t *testing.T) {
	d := Doc{
		Seq: 2, Class: Class{Project: "xproject", Caller: "xcaller"}, Name: "xname", Text: "shared xrunning",
		Speaker: "xspeaker", Tags: []string{"xtag"}, Thread: "xthread",
	}
	x := indexOf(Doc{Text: "shared"}, d)
	before := checkpoint(t, x)
	x = reloaded(t, x)
	x.Remove(d)
	x.Remove(d)
	after := checkpoint(t, x)
	for text := range strings.FieldsSeq("xproject xcaller xname xrun xspeaker xtag xthread") {
		if !bytes.Contains(before, []byte(text)) || bytes.Contains(after, []byte(text)) {
			t.Errorf("%q should be saved before removal, and not after", text)
		}
	}
	d.Seq = 3
	x.Add(d)
	if got := found(x, Query{Text: "shared xrun"}); !slices.Equal(got, []uint64{3, 1}) {
		t.Errorf("after saying it anew, found %v", got)
	}
}

func TestReplayingADocumentChangesNothing(t *testing.T) {
	x := indexOf(Doc{Text: "once"})
	before := checkpoint(t, x)
	x.Add(Doc{Seq: 1, Text: "once"})
	if !bytes.Equal(checkpoint(t, x), before) {
		t.Error("the document was added twice")
	}
}

func TestReadRefusesADamagedCheckpoint(t *testing.T) {
	saved := checkpoint(t, indexOf(Doc{Text: "some words", Thread: "t"}))
	for i := range saved {
		flipped := slices.Clone(saved)
		flipped[i] ^= 0x10
		for _, damaged := range [][]byte{saved[:i], flipped} {
			if _, err := Read(bytes.NewReader(damaged)); err == nil {
				t.Errorf("damage at byte %d went unnoticed", i)
			}
		}
	}
}

func TestSearchAndCheckpointBesideAWriter(t *testing.T) {
	x := indexOf(Doc{Text: "anchor"})
	var group sync.WaitGroup
	group.Go(func() {
		c := corpus{newZipf(5, 100)}
		for seq := 2; seq < 2000; seq++ {
			d := c.doc(seq)
			if x.Add(d); secret(d) {
				x.Remove(d)
			}
		}
	})
	c := corpus{newZipf(6, 100)}
	for range 20 {
		found(x, c.query())
		if got := found(reloaded(t, x), Query{Text: "anchor"}); !slices.Equal(got, []uint64{1}) {
			t.Errorf("a checkpoint taken meanwhile found %v", got)
		}
	}
	group.Wait()
}

func FuzzAnyTextCanBeAddedAndRemoved(f *testing.F) {
	for _, seed := range []string{"", "a'", "'s", "x-'t", "İİ_ǅa", "1.", "\xff-\xfe", "\x03t", "漢a漢", strings.Repeat("é", 99)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d := Doc{Seq: 1, Name: text, Text: text, Speaker: text, Tags: []string{text}, Thread: text}
		x := indexOf(d)
		if got := found(x, Query{Text: text}); len(tokenise(nil, text)) > 0 && len(got) != 1 {
			t.Errorf("%q does not find itself", text)
		}
		if at := BestPassage("No. "+text, text); at < 0 || at > len(text)+4 {
			t.Errorf("the best passage of %q is at %d", text, at)
		}
		if x.Remove(d); x.words.byText.taken+len(x.words.byStem)+len(x.words.stems) > 0 {
			t.Errorf("%q left %d terms and the stems %v", text, x.words.byText.taken, x.words.byStem)
		}
	})
}

func TestASnapshotLeavesOutWhatIsAddedLater(t *testing.T) {
	x := New()
	for seq := range uint64(1500) {
		x.Add(Doc{Seq: seq + 1, Text: fmt.Sprint("burning word", seq)})
	}
	want, snapshot := x.Fingerprints(), x.Snapshot()
	x.Add(Doc{Seq: 2000, Text: "burning word7 again"})
	var saved bytes.Buffer
	_, err := snapshot.WriteTo(&saved)
	if snapshot.Release(); err != nil {
		t.Fatal(err)
	}
	loaded, err := Read(&saved)
	if err != nil || !maps.Equal(loaded.Fingerprints(), want) {
		t.Errorf("the checkpoint is not the index as it was: %v", err)
	}
}
