package dropin

import (
	"sync"

	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
)

// A sieve finds the records that might hold a substring, without reading them.
// It keeps a Bloom filter of each record's pairs and triples of bytes, and no
// text. It is in memory, filled by the first search and topped up by later ones.
type sieve struct {
	mu   sync.Mutex // guards the rest; rows are never changed once added
	rows []sieveRow
	last uint64 // the position of the last record that was looked at
}

type sieveRow struct {
	seq   uint64
	grams grams
}

type grams [8]uint64

const shortestGram = 2

func (g *grams) add(text string) {
	var window uint32
	for i := range len(text) {
		window = window<<8 | uint32(text[i])
		if i >= 1 {
			g.set(window&0xffff | 1<<24)
		}
		if i >= 2 {
			g.set(window & 0xffffff)
		}
	}
}

func (g *grams) set(gram uint32) {
	bit := gram * 0x9e3779b1 >> 23 // Fibonacci hashing, to nine bits
	g[bit/64] |= 1 << (bit % 64)
}

func (g *grams) includes(other *grams) bool {
	for i, word := range other {
		if g[i]&word != word {
			return false
		}
	}
	return true
}

// candidates returns the positions of the records that might hold a lower-case
// query, whoever may see them and whether or not they still stand.
func (s *sieve) candidates(tx *ledger.Tx, query string) []uint64 {
	var wanted grams
	wanted.add(query)
	var positions []uint64
	rows := s.catchUp(tx)
	for i := range rows {
		if rows[i].grams.includes(&wanted) {
			positions = append(positions, rows[i].seq)
		}
	}
	return positions
}

func (s *sieve) catchUp(tx *ledger.Tx) []sieveRow {
	s.mu.Lock()
	defer s.mu.Unlock()
	lower := lowerCaser()
	// What is hidden now, such as a statement that awaits its vote, may show later.
	for r := range tx.Raw().Since(s.last) {
		if texts, _ := searchable(r); len(texts) > 0 {
			row := sieveRow{seq: r.Seq}
			for _, text := range texts {
				row.grams.add(lower.String(text))
			}
			s.rows = append(s.rows, row)
		}
		s.last = r.Seq
	}
	return s.rows
}
