package textindex

import (
	"bytes"
	"slices"
	"testing"
)

func TestSearchesAgreeBeforeAndAfterTheGramsAreMade(t *testing.T) {
	x := New()
	for seq, text := range []string{"the configuration of postgresql", "authentication tokens", "a reconfigured kubernetes cluster"} {
		x.Add(Doc{Seq: uint64(seq + 1), Text: text})
	}
	var saved bytes.Buffer
	if _, err := x.WriteTo(&saved); err != nil {
		t.Fatal(err)
	}
	loaded, err := Read(&saved)
	if err != nil {
		t.Fatal(err)
	}
	for _, index := range []*Index{x, loaded} {
		index.Add(Doc{Seq: 4, Text: "misconfiguration of the firewall"})
	}
	loaded.Remove(Doc{Seq: 99}) // which waits for the grams
	x.words.byGram = nil
	for _, text := range []string{"config", "postgres", "autentication", "kubernets", "wall", "sql", "firew"} {
		want, got := slices.Collect(loaded.Search(Query{Text: text})), slices.Collect(x.Search(Query{Text: text}))
		if len(want) == 0 || !slices.Equal(got, want) {
			t.Errorf("%q found %v without grams and %v with them", text, got, want)
		}
	}
}
