package store

import (
	"sync"

	"github.com/meshbridge/meshbridge/internal/textindex"
)

// A textQueue holds the documents of applied batches, so that indexing them
// does not keep the next writer waiting. Each writer empties it before it returns.
type textQueue struct {
	// indexing keeps the documents in order. It is taken before mu.
	indexing sync.Mutex
	mu       sync.Mutex
	docs     []textindex.Doc
}

func (q *textQueue) add(docs []textindex.Doc) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.docs = append(q.docs, docs...)
}

func (q *textQueue) take() (docs []textindex.Doc) {
	q.mu.Lock()
	defer q.mu.Unlock()
	docs, q.docs = q.docs, nil
	return docs
}

// currentText returns the text index with every applied record in it.
func (s *Store) currentText() *textindex.Index {
	s.unindexed.indexing.Lock()
	defer s.unindexed.indexing.Unlock()
	for _, doc := range s.unindexed.take() {
		s.text.Add(doc)
	}
	return s.text
}
