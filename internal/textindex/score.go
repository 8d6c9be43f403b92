package textindex

// How much a word counts.
const (
	saturation    = 0.85 // BM25's k1
	lengthPenalty = 0.5  // BM25's b
	nameCount     = 1.5  // a use in the name counts as so many in the text
	askedCount    = 0.5  // and a use in a question as so many
	addressCount  = 0.02 // and a speaker's name, which in talk mostly addresses them
)

// What other clauses weigh, beside a word that is as rare.
const (
	vagueShare   = 0.7  // a word such as "get" or "thing"
	guessShare   = 0.7  // what an unknown word may have meant
	variantShare = 0.35 // a longer or shorter word than a known one
	speakerShare = 0.1  // being said by a named speaker
	periodShare  = 0.5  // being written in a named period
)

// What context lends.
const (
	replyShare   = 1.2 // of a question's words, to the entry after it
	sittingShare = 0.2 // of the score of the same thread on the same day
	subjectShare = 0.4 // of the score of all that is said of the same thing
)

// neighbourShares is how much of their words the entries so many places before
// and after lend. Two places away is usually the same speaker's turn.
var neighbourShares = [...]float64{0.2, 0.23, 0.1}

// What a score is multiplied by.
const (
	otherSpeaker  = 0.65 // said by someone other than whom the query is about
	otherTime     = 0.5  // written well outside a named period
	reportingDays = 10   // after a period, over which 1 falls to otherTime
	datedAnswer   = 1.3  // tells a time, when the query asks "when"
	newsSign      = 1.14 // for each sign that a remark is news, not small talk
)

// count weighs a posting's uses of its term.
func count(p posting) float64 {
	n := float64(p & countMask)
	if p&onlyAsked != 0 {
		n *= askedCount
	}
	if p&inName != 0 {
		n += nameCount
	}
	return n
}

// frequency is how much of a document is about a clause: BM25's term
// frequency, corrected for length.
func (p *plan) frequency(c *clause, at posting) float64 {
	if c.role == attribute {
		return 1
	}
	b, n := p.briefs[at.doc()], count(at)
	if c.role == speakerName && b.traits&spoken != 0 {
		n *= addressCount
	}
	return n / (1 - lengthPenalty + lengthPenalty*float64(b.length)/p.meanLength)
}

// saturate makes each further use of a word count for less. It maps 1 to 1,
// and stays below saturation+1.
func saturate(frequency float64) float64 {
	return frequency * (saturation + 1) / (frequency + saturation)
}

// fit is how well a document's class, speaker and time suit the query. It is
// at most the class's weight.
func (p *plan) fit(doc docID, timely bool) float64 {
	fit := p.weight(doc)
	if p.speakers != nil && p.briefs[doc].traits&spoken != 0 && !has(p.speakers, doc) {
		fit *= otherSpeaker
	}
	if p.periods != nil && !timely {
		fit *= otherTime + (1-otherTime)*p.timeliness(p.times[doc])
	}
	return fit
}
