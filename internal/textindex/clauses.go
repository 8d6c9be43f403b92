package textindex

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// addSpeakers finds the speakers that tokens name, and returns their names.
// The query is about the first, and any listed with them: in "what did Ann and
// Bo tell Cy", Ann and Bo.
func (p *plan) addSpeakers(tokens []token) (names []string) {
	var subjects, all [][]posting
	listing, skipCharacters := true, hasPairs(tokens)
	for _, t := range tokens {
		if t.shape == character && skipCharacters || slices.Contains(names, t.text) {
			continue
		}
		said := p.clip(p.words.postings(speakerPrefix + t.text))
		if traitsOfWord[t.text]&grammatical != 0 && !t.capitalised || !p.sees(said) {
			listing = listing && (names == nil || t.text == "and" || t.text == "or")
			continue
		}
		names, all = append(names, t.text), append(all, said)
		if listing {
			subjects = append(subjects, said)
		}
	}
	p.speakers = union(subjects)
	p.add(union(all), speakerShare, attribute)
	return names
}

func hasPairs(tokens []token) bool {
	return slices.ContainsFunc(tokens, func(t token) bool { return t.shape == pair })
}

func (p *plan) addTokens(tokens []token, dateWords, names []string) {
	paired := hasPairs(tokens)
	for _, t := range tokens {
		if len(p.planned) >= maxQueryWords {
			break
		}
		role := topic
		if slices.Contains(dateWords, t.text) {
			role = dateWord
		} else if slices.Contains(names, t.text) {
			role = speakerName
		}
		first, _ := utf8.DecodeRuneInString(t.text)
		switch {
		case t.shape == plainWord && role == topic:
			p.addWord(t.text)
		case t.shape != character || !paired || !isUnspaced(first):
			p.addForms(t.text, 1, role)
		case unicode.Is(unicode.Han, first):
			// Alone, a Han character has a meaning; a kana or a Thai letter has none.
			p.addForms(t.text, variantShare, role)
		}
	}
}

// addForms matches a word in any of its forms. It reports false for a word
// that is new to the plan and in no visible document.
func (p *plan) addForms(word string, share float64, role role) bool {
	key := stem(word)
	if p.planned[key] {
		return true
	}
	p.planned[key] = true
	return p.add(p.gather(p.words.forms(key)), share, role)
}

// addWord matches a word and, for less, what it may be short for or a slip for.
func (p *plan) addWord(word string) {
	known := len(p.clauses)
	if p.addForms(word, 1, topic) {
		if len(p.clauses) > known && utf8.RuneCountInString(word) >= 4 && !hasDigit(word) {
			p.addRelatives(word, p.clauses[known])
		}
		return
	}
	// Part of a short number is another number.
	if len(word) >= 5 || len(word) >= 3 && strings.ContainsFunc(word, unicode.IsLetter) {
		p.addGuesses(word)
	}
}

// addGuesses matches what a word that no document has may have meant.
func (p *plan) addGuesses(word string) {
	guesses := slices.Concat(p.completions(word), p.enclosing(word), p.respellings(word))
	if guesses == nil {
		guesses = p.completions(root(word))
	}
	var forms []termID
	for _, id := range guesses {
		forms = append(forms, p.words.forms(stem(p.words.text(id)))...)
	}
	slices.Sort(forms)
	if p.add(p.gather(slices.Compact(forms)), guessShare, topic) {
		return
	}
	halves := p.halves(word)
	for _, half := range halves {
		p.addForms(half, guessShare, topic)
	}
	if halves == nil && !hasDigit(word) {
		p.add(p.gather(p.abbreviations(word)), variantShare, topic)
	}
}

// addRelatives matches the longer and shorter words that start as a known word
// does, in the documents that lack the word itself. They never outweigh it.
func (p *plan) addRelatives(word string, exact clause) {
	forms := p.words.forms(stem(word))
	// A far commoner word is one in its own right, as "data" is beside "database".
	shorter := slices.DeleteFunc(p.abbreviations(word), func(id termID) bool {
		return p.rarity(p.count(p.clip(p.words.list(id)))) < exact.weight-1
	})
	ids := slices.DeleteFunc(slices.Concat(p.completions(root(word)), shorter),
		func(id termID) bool { return slices.Contains(forms, id) })
	var list []posting
	rest := exact.postings
	for _, q := range p.gather(ids) {
		if rest = seek(rest, q.doc()); len(rest) == 0 || rest[0].doc() != q.doc() {
			list = append(list, q)
		}
	}
	if p.add(list, variantShare, topic) {
		added := &p.clauses[len(p.clauses)-1]
		added.weight = min(added.weight, variantShare*exact.weight)
	}
}

// addJoinedWords lets "log in" find "login".
func (p *plan) addJoinedWords(words []string) {
	for i := 1; i < min(len(words), maxQueryWords); i++ {
		word := words[i-1] + words[i]
		if traitsOfWord[words[i-1]]&grammatical == 0 && !hasDigit(words[i-1]) && p.sees(p.words.postings(word)) {
			p.addForms(word, guessShare, topic)
		}
	}
}
