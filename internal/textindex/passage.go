package textindex

import "strings"

// longestPassage cuts text that has no punctuation, such as a log.
const longestPassage = 200

// BestPassage returns the byte offset of the sentence of text that has the
// most of a query's words, or zero if none has any. It tells where to start an
// excerpt.
func BestPassage(text, query string) int {
	wanted := map[string]bool{}
	for _, t := range meaningful(tokenise(nil, query)) {
		wanted[stem(t.text)] = true
	}
	stems := map[string]string{}
	var tokens []token
	best, most := 0, 0
	for start := 0; start < len(text) && most < len(wanted); {
		end := start + passageLength(text[start:])
		tokens = tokenise(tokens[:0], text[start:end])
		found := map[string]bool{}
		for _, t := range tokens {
			if stems[t.text] == "" {
				stems[t.text] = stem(t.text)
			}
			if s := stems[t.text]; wanted[s] {
				found[s] = true
			}
		}
		if len(found) > most {
			best, most = start, len(found)
		}
		start = end
	}
	return best
}

func passageLength(text string) int {
	ended := false
	for i, r := range text {
		if ended && r != ' ' || i > longestPassage && text[i-1] == ' ' || i > 2*longestPassage {
			return i
		}
		ended = ended || strings.ContainsRune("。！？", r) || strings.ContainsRune(".?!\n", r) && endsSentence(r, text[i+1:])
	}
	return len(text)
}
