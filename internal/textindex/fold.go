package textindex

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// plainLetters spells the letters that Unicode does not decompose.
var plainLetters = strings.NewReplacer(
	"ß", "ss", "ẞ", "SS", "æ", "ae", "Æ", "Ae", "œ", "oe", "Œ", "Oe", "ø", "o", "Ø", "O",
	"ł", "l", "Ł", "L", "đ", "d", "Đ", "D", "ð", "d", "Ð", "D", "þ", "th", "Þ", "Th", "ı", "i", "ς", "σ",
	"’", "'", "ʼ", "'", "‐", "-", "。", ".", "؟", "?",
)

// fold removes accents, invisible characters and differences of width. It
// keeps case, which tells where the words of an identifier begin.
func fold(text string) string {
	if isASCII(text) {
		return text
	}
	var previous rune
	bare := strings.Map(func(r rune) rune {
		// The breve makes a different Cyrillic letter, which stemming relies on.
		shortI := r == '\u0306' && unicode.Is(unicode.Cyrillic, previous)
		previous = r
		if isOptionalMark(r) && !shortI {
			return -1
		}
		return r
	}, norm.NFKD.String(text))
	return plainLetters.Replace(norm.NFC.String(bare))
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// isOptionalMark reports whether people often leave r out. The marks of Indic
// scripts, Thai and kana are part of the spelling, and stay.
func isOptionalMark(r rune) bool {
	const zeroWidthSpace = '\u200b' // separates words
	if unicode.Is(unicode.Mn, r) {
		return r < '\u0700' || unicode.Is(unicode.Variation_Selector, r)
	}
	return unicode.Is(unicode.Cf, r) && r != zeroWidthSpace
}

// isUnspaced reports whether r is of a script whose words are not set apart.
// Korean has spaces, but joins particles to its words.
func isUnspaced(r rune) bool {
	return r >= '\u0e00' && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana,
		unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

// isWordRune reports whether r can be part of a word in a spaced script.
func isWordRune(r rune) bool {
	if r < utf8.RuneSelf {
		return 'a' <= r|0x20 && r|0x20 <= 'z' || isDigit(r)
	}
	return unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) && !isUnspaced(r)
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func hasDigit(word string) bool { return strings.ContainsFunc(word, isDigit) }
