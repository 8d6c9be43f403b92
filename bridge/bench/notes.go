package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
)

const (
	vocabularySize = 20_000
	factsPerNote   = 3
	wordsPerFact   = 10
	questionWords  = 8
)

// A note is a concept of three facts of ten words. The last fact also ends with
// the note's rare word, which no other note has.
type note struct {
	name, rareWord string
	facts          []string
}

// A noteMaker draws words by Zipf's law (s = 1) from a fixed seed, so every run
// and every server gets the same text.
type noteMaker struct {
	random *rand.Rand
	// cumulative[i] is the total weight of the i+1 commonest words.
	cumulative []float64
	made       int
}

func newNoteMaker() *noteMaker {
	m := &noteMaker{random: rand.New(rand.NewPCG(1, 2))}
	total := 0.0
	for rank := range vocabularySize {
		total += 1 / float64(rank+1)
		m.cumulative = append(m.cumulative, total)
	}
	return m
}

// spell writes a number in syllables. None of the words is English or has an
// English ending, so that stop lists and stemmers spare nobody any work.
func spell(number, syllables int) string {
	const consonants, vowels = "bdfgkmnprtvz", "aou"
	var word []byte
	for range syllables {
		word = append(word, consonants[number%len(consonants)], vowels[number/len(consonants)%len(vowels)])
		number /= len(consonants) * len(vowels)
	}
	return string(word)
}

func (m *noteMaker) sentence(length int) string {
	words := make([]string, length)
	for i := range words {
		rank, _ := slices.BinarySearch(m.cumulative, m.random.Float64()*m.cumulative[vocabularySize-1])
		words[i] = spell(rank, 3)
	}
	return strings.Join(words, " ")
}

func (m *noteMaker) question() string { return m.sentence(questionWords) }

// noteNumbered returns a note without its facts. The FTS5 server wants a name of ten characters or more.
func noteNumbered(number int) note {
	return note{name: fmt.Sprintf("note-%07d", number), rareWord: "j" + spell(number, 5)} // no other word has a j
}

func (n note) text() string { return strings.Join(n.facts, "\n") }

// next returns a new note.
func (m *noteMaker) next() note {
	m.made++
	n := noteNumbered(m.made)
	for range factsPerNote {
		n.facts = append(n.facts, m.sentence(wordsPerFact))
	}
	n.facts[factsPerNote-1] += " " + n.rareWord
	return n
}

// take returns the next count notes.
func (m *noteMaker) take(count int) []note {
	notes := make([]note, count)
	for i := range notes {
		notes[i] = m.next()
	}
	return notes
}

// entity gives the note in the reference memory server's form.
func (n note) entity() map[string]any {
	return map[string]any{"name": n.name, "entityType": "note", "observations": n.facts}
}

// writeMemoryFile saves notes as the reference memory server would.
func writeMemoryFile(path string, notes []note) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	encoder := json.NewEncoder(out)
	for _, n := range notes {
		line := n.entity()
		line["type"] = "entity"
		if err = encoder.Encode(line); err != nil {
			break
		}
	}
	return errors.Join(err, out.Flush(), file.Close())
}
