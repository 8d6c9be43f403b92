package textindex

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxVariants bounds how many words one word of a query may stand for.
const maxVariants = 32

// visibleWords picks from ids the visible words that pass a test. When there
// are too many it keeps the shortest, which are nearest to what was typed.
func (v *view) visibleWords(ids []termID, test func(word string) bool) []termID {
	order := func(a, b termID) int {
		x, y := v.words.text(a), v.words.text(b)
		return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
	}
	var kept []termID
	for _, id := range ids {
		if len(kept) == maxVariants && order(id, kept[maxVariants-1]) > 0 {
			continue
		}
		if v.words.term(id).traits&grammatical == 0 && test(v.words.text(id)) && v.sees(v.words.list(id)) {
			if i, found := slices.BinarySearchFunc(kept, id, order); !found {
				kept = slices.Insert(kept, i, id)
				kept = kept[:min(len(kept), maxVariants)]
			}
		}
	}
	return kept
}

// completions returns the longer words that start with word.
func (v *view) completions(word string) []termID {
	return v.visibleWords(v.words.containing(" "+word), func(w string) bool {
		return len(w) > len(word) && strings.HasPrefix(w, word)
	})
}

// enclosing returns the words that have word anywhere in them or, if it is so
// short as to be in many by chance, at their end.
func (v *view) enclosing(word string) []termID {
	holds := strings.Contains
	if len(word) < 4 {
		holds = strings.HasSuffix
	}
	return v.visibleWords(v.words.containing(word), func(w string) bool { return holds(w, word) })
}

// abbreviations returns the words that word starts with, such as "config" for
// "configuration".
func (v *view) abbreviations(word string) []termID {
	var ids []termID
	for n := 4; n < len(word); n++ {
		if id := v.words.id(word[:n]); id != 0 {
			ids = append(ids, id)
		}
	}
	return v.visibleWords(ids, utf8.ValidString)
}

// respellings returns the words nearest to a misspelt one: those one edit
// away or, for a long word that has none, two.
func (v *view) respellings(word string) []termID {
	typed := []rune(word)
	if len(typed) < 4 || hasDigit(word) {
		return nil
	}
	// Of a word cut in one more piece than it has typos, some piece is intact.
	// A swap across a cut spoils two, so swaps are also tried outright.
	var ids []termID
	for i := 1; i < len(typed); i++ {
		swapped := slices.Clone(typed)
		swapped[i-1], swapped[i] = swapped[i], swapped[i-1]
		if id := v.words.id(string(swapped)); id != 0 {
			ids = append(ids, id)
		}
	}
	for edits := 1; edits <= min(2, len(typed)/4); edits++ {
		padded, pieces := []rune(" "+word+" "), edits+1
		for i := range pieces {
			ids = append(ids, v.words.containing(string(padded[i*len(padded)/pieces:(i+1)*len(padded)/pieces]))...)
		}
		if found := v.visibleWords(ids, func(w string) bool { return misspells(typed, []rune(w), edits) }); found != nil {
			return found
		}
	}
	return nil
}

// misspells reports whether typed is likely a slip for word. A word of four
// letters is one change from too many others, so it must have no wrong letter.
func misspells(typed, word []rune, edits int) bool {
	if len(typed) == 4 && slices.ContainsFunc(typed, func(r rune) bool { return !slices.Contains(word, r) }) {
		return false
	}
	return within(typed, word, edits)
}

// within reports whether so many insertions, deletions, substitutions or
// swaps of adjacent letters turn a into b.
func within(a, b []rune, edits int) bool {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if len(a) == 0 || len(b) == 0 {
		return len(a)+len(b) <= edits
	}
	if edits == 0 || max(len(a)-len(b), len(b)-len(a)) > edits {
		return false
	}
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	return swapped && within(a[2:], b[2:], edits-1) ||
		within(a[1:], b[1:], edits-1) || within(a[1:], b, edits-1) || within(a, b[1:], edits-1)
}

// halves splits a word that the index only has as two, such as "roadtrip" or "sha256".
func (v *view) halves(word string) []string {
	known := func(w string) bool {
		return traitsOfWord[w]&grammatical == 0 && v.sees(v.words.postings(w))
	}
	for i := 1; i < len(word); i++ {
		atDigit := isDigit(rune(word[i-1])) != isDigit(rune(word[i]))
		long := i >= 3 && len(word)-i >= 3 && !hasDigit(word)
		if (atDigit || long) && known(word[:i]) && known(word[i:]) {
			return []string{word[:i], word[i:]}
		}
	}
	return nil
}
