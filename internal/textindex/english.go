package textindex

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/russian"
)

// stem returns what the forms of a word have in common. The script picks the
// stemmer; other languages rely on fragments and near spellings.
func stem(word string) string {
	if base, ok := irregular[word]; ok {
		word = base
	}
	if len(word) < 3 || hasDigit(word) {
		return word
	}
	if at := strings.LastIndex(word, "is"); at >= 4 && slices.Contains(iseEndings, word[at+2:]) {
		word = word[:at] + "iz" + word[at+2:]
	}
	env := snowballstem.NewEnv(word)
	if first, _ := utf8.DecodeRuneInString(word); unicode.Is(unicode.Cyrillic, first) {
		russian.Stem(env)
	} else if isASCII(word) {
		english.Stem(env)
	}
	return env.Current()
}

// root is the start that a word's relatives share: its stem, unless that is too short to tell by.
func root(word string) string {
	if s := stem(word); len(s) >= 4 {
		return s
	}
	return word
}

// iseEndings follow "is" in the British spellings that the stemmer knows only with "iz".
var iseEndings = []string{"e", "es", "ed", "ing", "er", "ers", "ation", "ations"}

// withoutClitic turns "Ann's" into "Ann", and "won't" into "not".
func withoutClitic(word string) string {
	i := strings.LastIndexByte(word, '\'')
	if i < 0 {
		return word
	}
	switch strings.ToLower(word[i+1:]) {
	case "s", "d", "m", "ll", "re", "ve":
		return word[:i]
	case "t":
		return "not"
	}
	return word
}

// irregular maps the forms that no suffix rule reaches to their base. Forms
// that are as often another word (bit, ground, left, rose) are omitted.
var irregular = basesOf(`arise arose arisen, awake awoke awoken, beat beaten, become became, begin began begun,
	bend bent, bind bound, bite bitten, bleed bled, blow blew blown, break broke broken, breed bred, bring brought,
	build built, burn burnt, buy bought, catch caught, choose chose chosen, come came, creep crept, deal dealt,
	dig dug, draw drew drawn, dream dreamt, drink drank drunk, drive drove driven, eat ate eaten, fall fell fallen,
	feed fed, feel felt, fight fought, find found, flee fled, fly flew flown, forbid forbade forbidden,
	forget forgot forgotten, forgive forgave forgiven, freeze froze frozen, get got gotten, give gave given,
	go goes went gone, grow grew grown, hang hung, hear heard, hide hid hidden, hold held, keep kept,
	know knew known, lay laid, lead led, leap leapt, learn learnt, lend lent, light lit, lose lost, make made,
	mean meant, meet met, mistake mistook mistaken, overcome overcame, override overrode overridden,
	overwrite overwrote overwritten, pay paid, prove proven, rebuild rebuilt, rerun reran, resend resent,
	rewrite rewrote rewritten, ride rode ridden, ring rang rung, rise risen, run ran, say said, see saw seen,
	seek sought, sell sold, send sent, shake shook shaken, shine shone, shoot shot, show shown, shrink shrank shrunk,
	sing sang sung, sink sank sunk, sit sat, sleep slept, slide slid, speak spoke spoken, speed sped, spend spent,
	spin spun, stand stood, steal stole stolen, stick stuck, strike struck, swear swore sworn, sweep swept,
	swim swam swum, swing swung, take took taken, teach taught, tear tore torn, tell told, think thought,
	throw threw thrown, undergo underwent undergone, understand understood, undertake undertook undertaken,
	undo undid undone, wake woke woken, wear wore worn, win won, withdraw withdrew withdrawn, write wrote written,
	analysis analyses, child children, criterion criteria, foot feet, half halves, index indices, knife knives,
	man men, matrix matrices, mouse mice, person people, schema schemata, shelf shelves, tooth teeth,
	vertex vertices, wife wives, wolf wolves, woman women`)

func basesOf(table string) map[string]string {
	bases := map[string]string{}
	for row := range strings.SplitSeq(table, ",") {
		forms := strings.Fields(row)
		for _, form := range forms[1:] {
			bases[form] = forms[0]
		}
	}
	return bases
}

// A trait is something that a word tells about the text that holds it.
type trait uint8

const (
	grammatical trait = 1 << iota // the word carries no subject matter
	firstPerson                   // the speaker talks of themselves
	tellsTime                     // the text says when something happened
	vague                         // the word is in every kind of text
	spoken                        // of documents only: it has a speaker
	repeatable                    // of documents only: Same is set
)

var traitsOfWord = traitTable(map[trait]string{
	grammatical: `a about after again all also am an and any are as at be because been before being between both but
		by can could did do does doing done during each either for from had has have having he her here hers herself
		him himself his how i if in into is it its itself just many me might mine more most much must my myself no nor
		not of on onto or other our ours ourselves shall she should so some such than that the their theirs them
		themselves then there these they this those through to too until upon us very was we were what when where
		whether which while who whom whose why will with would you your yours yourself`,
	vague: `get gets got getting go goes going went gone make makes made making take takes took taken use uses used using
		give gives gave given put come comes came say says said tell tells told
		happen happens happened know think want need thing things way ways something someone anything please
		up out down off over like likely`,
	firstPerson: `i me my mine myself we our ours us`,
	tellsTime: `yesterday today tonight tomorrow ago recently last next since seconds minute minutes hour hours day days
		week weeks weekend month months year years
		monday tuesday wednesday thursday friday saturday sunday
		january february march april june july august september october november december`,
})

func traitTable(lists map[trait]string) map[string]trait {
	table := map[string]trait{}
	for t, words := range lists {
		for word := range strings.FieldsSeq(words) {
			table[word] |= t
		}
	}
	return table
}
