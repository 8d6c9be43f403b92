package textindex

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestTheLexiconAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	l, terms, want := newLexicon(0), newVocabulary(), map[string]termID{}
	for step := range 50_000 {
		text := fmt.Sprint("w", random.IntN(1+step/20))
		at, id := l.find(terms, text)
		switch {
		case id != want[text]:
			t.Fatalf("at step %d, %q has id %d, not %d", step, text, id, want[text])
		case id == 0:
			want[text] = terms.addTerm(text)
			l.add(text, want[text])
		case random.IntN(2) == 0:
			l.remove(at)
			delete(want, text)
		}
	}
	if l.taken != len(want) {
		t.Errorf("it counts %d terms, not %d", l.taken, len(want))
	}
}
