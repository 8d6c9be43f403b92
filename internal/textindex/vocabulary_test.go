package textindex

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestAVocabularyOfManyPagesKeepsEveryPosting(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	x, want := New(), map[string][]docID{}
	longThread := strings.Repeat("t", 2*textPageBytes)
	var docs []Doc
	for doc := range docID(8 * pageItems) {
		// Most words are in a few documents, on either side of what a term holds itself.
		d := Doc{Seq: uint64(doc + 1), Text: fmt.Sprint(100_000_000_000_000 + random.IntN(3*pageItems))}
		if doc%1000 == 0 {
			d.Thread = longThread
		}
		x.Add(d)
		docs, want[d.Text] = append(docs, d), append(want[d.Text], doc)
		if gone := docID(random.IntN(len(docs))); random.IntN(3) == 0 {
			x.Remove(docs[gone])
			want[docs[gone].Text] = slices.DeleteFunc(want[docs[gone].Text], func(doc docID) bool { return doc == gone })
		}
	}
	var saved bytes.Buffer
	if _, err := x.WriteTo(&saved); err != nil {
		t.Fatal(err)
	}
	loaded, err := Read(&saved)
	if err != nil {
		t.Fatal(err)
	}
	if !maps.Equal(x.Fingerprints(), loaded.Fingerprints()) {
		t.Error("the checkpoint differs from the index")
	}
	for text, docs := range want {
		var got []docID
		for _, p := range x.words.postings(text) {
			got = append(got, p.doc())
		}
		if id := x.words.id(text); !slices.Equal(got, docs) || (id != 0) != (len(docs) > 0) {
			t.Fatalf("%s is term %d, in %v and not %v", text, id, got, docs)
		} else if id != 0 && !slices.Contains(x.words.containing(text[len(text)-4:]), id) {
			t.Fatalf("%s is not found by its last digits", text)
		}
	}
}
