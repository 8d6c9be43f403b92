// Package textindex is an in-memory full-text index for short documents. It
// ranks by BM25 and by context: who spoke, when, what was said around it and
// what it is about. It holds no document text and knows nothing of HMP.
//
// Any number of searches and checkpoints may run beside one writer.
package textindex

import "time"

// Version is raised whenever the analyser or the checkpoint layout changes.
// An index saved under another version has to be rebuilt.
const Version = 6

// Class is what a query may hide or weigh documents by. An index is expected
// to see few distinct classes.
type Class struct {
	Kind, Author, Caller, Project string
	Visibility                    uint8
}

// Doc is a document to be found.
type Doc struct {
	// Seq identifies the document. Documents are added in rising Seq order.
	Seq   uint64
	Class Class
	// Name is the name of what the document is about, and Text what it says.
	Name, Text string
	Speaker    string
	Tags       []string
	// Thread groups documents whose neighbours lend each other context. Without
	// one, the documents of one day that have a Speaker form a thread.
	Thread string
	// Links are the ids of the things that the document is about. The first
	// two give it context.
	Links []string
	// Same, when not empty, is equal for documents that make the same
	// statement. A statement ranks no higher for being made again.
	Same string
	Time time.Time
}

// Query is a search. Only Text is needed.
type Query struct {
	Text string
	// Weight multiplies the scores of a class. Zero hides its documents, which
	// then have no influence on the results. Nil weighs every class as 1.
	Weight func(Class) float64
	// Tags must all be on a document for it to be found, or on one that
	// describes what it is about: one with the same first link and no Same.
	Tags []string
	// From and To bound a document's Time, inclusively. Zero means no bound.
	From, To time.Time
	// Now anchors words such as "yesterday". When zero, they are only words.
	Now time.Time
	// MaxSeq, when not zero, hides every later document.
	MaxSeq uint64
}

// Hit is a document that a search found. Scores compare only within a search.
type Hit struct {
	Seq   uint64
	Score float64
}
