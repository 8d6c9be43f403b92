package ledger

import (
	"strconv"
	"strings"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/access"
	"github.com/meshbridge/meshbridge/internal/textindex"
	"github.com/meshbridge/meshbridge/store"
)

// A Ref names a concept inside a record, so that the record can be read alone.
type Ref struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Project string `json:"project,omitempty"`
}

// A Summary is a record in the terms that search, the diary and history share.
type Summary struct {
	// Kind is what results call it: concept, fact, relation, diary, decision, …
	Kind string
	// ID is what results give as its id. Empty means the record's own.
	ID         string
	Name, Text string
	Project    string
	Tags       []string
	// Concepts are those that it is about; see About.
	Concepts []Ref
	// Same is shared by records that say the same thing, which then count as one Claim.
	Same string
	// Belief, if set, is how far its author believes it, from 0 to 1, as when it
	// was imported from someone else. It scales a Claim's trust.
	Belief *float64

	// EntryType, if set, puts it in the diary as an entry of that type.
	EntryType       string
	Speaker, Thread string
	// At is when it happened. Zero means when the record was made.
	At time.Time
}

// Summarised bodies can be searched for.
type Summarised interface{ Summary() Summary }

// Folded bodies are versions of something larger, such as a concept. Fold
// returns the summary of the whole as it now stands, and false if nothing of
// this record still shows in it.
type Folded interface {
	Fold(*Tx, *store.Record) (Summary, bool)
}

// Quoting bodies are about something that another record names. Its words are put
// in when they are read, so that erasing the other record leaves no copy of them.
type Quoting interface {
	Quote(*Tx, *store.Record, Summary) Summary
}

// About is the key of the records of one Summary.Kind that concern a concept.
func About(kind, conceptID string) store.Key {
	return store.Key{Space: "about " + kind, Name: conceptID, Near: conceptID}
}

// SameKey is the key of the records that share a Summary.Same.
func SameKey(same string) store.Key {
	_, parts, _ := strings.Cut(same, ":")
	conceptID, _, _ := strings.Cut(parts, " ") // an id with a space is only read more slowly
	return store.Key{Space: "same", Name: same, Near: conceptID}
}

// Sameness makes a Summary.Same from parts, of which the first is a concept's id.
// Different lists never give the same text.
func Sameness(kind string, parts ...string) string {
	joined := append(make([]byte, 0, 256), kind...)
	for _, part := range parts {
		joined = append(append(strconv.AppendInt(append(joined, ' '), int64(len(part)), 10), ':'), part...)
	}
	return string(joined)
}

// Diary is the key of one thread's entries, or of all entries if thread is
// empty. They are ordered by Summary.At; see DiaryPlace.
func Diary(thread string) store.Key { return store.Key{Space: "diary", Name: thread} }

// DiaryPlace returns the place of a moment under a Diary key. Milliseconds
// reach years that nanoseconds can't, and Seq keeps the order within one.
func DiaryPlace(at time.Time, seq uint64) store.Place {
	return store.Place{Order: at.UnixMilli(), Seq: seq}
}

// body decodes a stored record of any known kind, or returns nil.
func (tx *Tx) body(r *store.Record) Body {
	if kind := tx.ledger.kinds[KindOf(r)]; kind != nil {
		if body, err := kind.decode(r); err == nil {
			return body
		}
	}
	return nil
}

// Summarise returns what one record says, with ID and At filled in, and false
// if its kind has no summary.
func (tx *Tx) Summarise(r *store.Record) (Summary, bool) { return tx.summarise(tx.body(r), r) }

// SummariseAlone is Summarise, but reports false for a Quoting body.
func (tx *Tx) SummariseAlone(r *store.Record) (Summary, bool) {
	body := tx.body(r)
	if _, quotes := body.(Quoting); quotes {
		return Summary{}, false
	}
	return summarise(body, r)
}

// SummariseForAll is Summarise for a result that all of a record's readers will
// share: it borrows no words from a more private record, or from another project.
func (tx *Tx) SummariseForAll(r *store.Record) (Summary, bool) {
	body := tx.body(r)
	if _, quotes := body.(Quoting); quotes {
		least := *tx
		least.Caller = access.Caller{Role: access.Read, Sees: r.Visibility, Project: tx.projectOf(body, r), Confined: true}
		return least.summarise(body, r)
	}
	return summarise(body, r)
}

func (tx *Tx) summarise(body Body, r *store.Record) (Summary, bool) {
	summary, ok := summarise(body, r)
	if quoting, quotes := body.(Quoting); quotes {
		summary = quoting.Quote(tx, r, summary)
	}
	return summary, ok
}

func summarise(body Body, r *store.Record) (Summary, bool) {
	summarised, ok := body.(Summarised)
	if !ok {
		return Summary{}, false
	}
	return summarised.Summary().completed(r), true
}

func (s Summary) completed(r *store.Record) Summary {
	if s.ID == "" {
		s.ID = r.ID.String()
	}
	if s.At.IsZero() {
		s.At = r.Time
	}
	return s
}

// derive validates and indexes a record. One of an unknown kind is kept as it
// is, for peers and later versions.
func (l *Ledger) derive(r *store.Record) (store.Derived, error) {
	kind := l.kinds[KindOf(r)]
	if kind == nil {
		return store.Derived{}, nil
	}
	body, err := kind.decode(r)
	if err != nil {
		return store.Derived{}, err
	}
	keys := append(make([]store.Key, 0, 8), kindKey(kind.Name()))
	if keyed, ok := body.(Keyed); ok {
		keys = append(keys, keyed.Keys()...)
	}
	summary, searchable := summarise(body, r)
	for _, concept := range summary.Concepts {
		keys = append(keys, About(summary.Kind, concept.ID))
	}
	if summary.Same != "" {
		keys = append(keys, SameKey(summary.Same))
	}
	for i := range keys {
		keys[i].Order = PlaceOf(r).Order
	}
	if kind.social() {
		keys = append(keys, socialKey)
	}
	if watched, ok := body.(Watched); ok {
		keys = append(keys, watchKey(watched.Watcher()))
		l.sawWatched.Store(true)
	}
	if summary.EntryType != "" {
		order := DiaryPlace(summary.At, 0).Order
		keys = append(keys, Diary("").At(order))
		if summary.Thread != "" {
			keys = append(keys, Diary(summary.Thread).At(order))
		}
	}
	if !searchable {
		return store.Derived{Keys: keys}, nil
	}
	return store.Derived{Keys: keys, Text: summary.document(r)}, nil
}

func (s Summary) document(r *store.Record) *textindex.Doc {
	links := make([]string, len(s.Concepts))
	for i, concept := range s.Concepts {
		links[i] = concept.ID
	}
	return &textindex.Doc{
		Class: textindex.Class{Kind: s.Kind, Author: r.Author, Caller: r.Caller, Project: s.Project, Visibility: uint8(r.Visibility)},
		Name:  s.Name, Text: s.Text, Speaker: s.Speaker, Tags: s.Tags, Thread: s.Thread,
		Links: links, Same: s.Same, Time: s.At,
	}
}
