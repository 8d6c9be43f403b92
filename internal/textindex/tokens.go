package textindex

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxWordBytes clips what is not really a word, such as a run of base64.
const maxWordBytes = 64

// A shape says how a token was cut from the text.
type shape uint8

const (
	plainWord shape = iota // a word, or one word of an identifier
	joined                 // an identifier's words run together
	character              // one character of an unspaced script, or a symbol
	pair                   // two adjacent characters of an unspaced script
)

// A token is a folded, lower-case unit of text.
type token struct {
	text        string
	shape       shape
	capitals    bool // written in capitals, as "IT" is and "it" is not
	capitalised bool // starts with one, as the name "Will" does
	asked       bool // in a sentence that ends with a question mark
}

// tokenise appends the tokens of text to out.
func tokenise(out []token, text string) []token {
	text = fold(text)
	sentence := len(out)
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case isWordRune(r):
			size = compoundLength(text)
			out = appendCompound(out, text[:size])
		case isUnspaced(r):
			out = append(out, token{text: text[:size], shape: character})
			if next, n := utf8.DecodeRuneInString(text[size:]); isUnspaced(next) {
				out = append(out, token{text: text[:size+n], shape: pair})
			}
		case r > unicode.MaxLatin1 && r != utf8.RuneError && unicode.Is(unicode.So, r):
			out = append(out, token{text: text[:size], shape: character})
		case endsSentence(r, text[size:]):
			for ; sentence < len(out); sentence++ {
				out[sentence].asked = r == '?'
			}
		}
		text = text[size:]
	}
	return out
}

// endsSentence tells punctuation from the same marks inside a path or a URL.
func endsSentence(r rune, rest string) bool {
	if r != '.' && r != '?' && r != '!' {
		return r == '\n'
	}
	next, _ := utf8.DecodeRuneInString(rest)
	return !isWordRune(next)
}

// compoundLength measures the word that text starts with, along with any
// joined to it: max_age, e-mail, Ann's, 1.2.3, C++.
func compoundLength(text string) int {
	var previous rune
	for i, r := range text {
		if !isWordRune(r) {
			next, _ := utf8.DecodeRuneInString(text[min(i+1, len(text)):])
			joins := isJoiner(r) && isWordRune(next) && (r != '.' || isDigit(previous) && isDigit(next))
			if !joins {
				return i + languageSuffix(text[:i], text[i:])
			}
		}
		previous = r
	}
	return len(text)
}

func isJoiner(r rune) bool { return r == '_' || r == '-' || r == '\'' || r == '.' }

// languageSuffix measures the ending that keeps C++ and C# apart from C.
func languageSuffix(word, rest string) int {
	if len(word) == 1 && !hasDigit(word) {
		for _, suffix := range []string{"++", "#"} {
			if strings.HasPrefix(rest, suffix) {
				return len(suffix)
			}
		}
	}
	return 0
}

// appendCompound appends each word of a compound and, when it has several,
// all of them joined, so that max_age, maxAge and "max age" find each other.
func appendCompound(out []token, compound string) []token {
	compound = withoutClitic(compound)
	first, start := len(out), 0
	var previous rune
	for i, r := range compound {
		switch {
		case isJoiner(r):
			out, start = appendWord(out, compound[start:i]), i+1
		case i > start && unicode.IsUpper(r) && startsHump(previous, compound[i+utf8.RuneLen(r):]):
			out, start = appendWord(out, compound[start:i]), i
		}
		previous = r
	}
	out = appendWord(out, compound[start:])
	if len(out)-first > 1 {
		out = appendWord(out, strings.Map(dropJoiner, compound))
		out[len(out)-1].shape = joined
	}
	return out
}

// dropJoiner keeps the dots of a number, so that 1.5 is not 15.
func dropJoiner(r rune) rune {
	if isJoiner(r) && r != '.' {
		return -1
	}
	return r
}

// startsHump reports whether a capital between previous and rest begins a
// word, as the S of httpServer and HTTPServer does and the L of URLs does not.
func startsHump(previous rune, rest string) bool {
	if unicode.IsLower(previous) {
		return true
	}
	next, size := utf8.DecodeRuneInString(rest)
	after, _ := utf8.DecodeRuneInString(rest[size:])
	return unicode.IsLower(next) && unicode.IsLower(after)
}

func appendWord(out []token, word string) []token {
	lower := strings.ToLower(word)
	capitalised := lower != word
	capitals := capitalised && len(word) > 1 && strings.ToUpper(word) == word
	if len(lower) > maxWordBytes {
		lower = strings.ToValidUTF8(lower[:maxWordBytes], "")
	}
	return append(out, token{text: lower, capitals: capitals, capitalised: capitalised})
}
