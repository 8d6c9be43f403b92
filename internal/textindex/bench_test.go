package textindex

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// zipf draws made-up words whose frequencies fall as 1/rank.
type zipf struct {
	random     *rand.Rand
	words      []string
	cumulative []float64
}

func newZipf(seed uint64, size int) *zipf {
	z, sum := &zipf{random: rand.New(rand.NewPCG(seed, 0))}, 0.0
	for rank := range size {
		sum += 1 / float64(rank+1)
		z.words, z.cumulative = append(z.words, madeUpWord(rank)), append(z.cumulative, sum)
	}
	return z
}

func madeUpWord(n int) string {
	var word []byte
	for n += 60 * 60; n > 0; n /= 60 {
		word = append(word, "bdfgkmnprtvz"[n%12], "aeiou"[n/12%5])
	}
	return string(word)
}

func (z *zipf) text(words int) string {
	drawn := make([]string, words)
	for i := range drawn {
		rank, _ := slices.BinarySearch(z.cumulative, z.random.Float64()*z.cumulative[len(z.words)-1])
		drawn[i] = z.words[rank]
	}
	return strings.Join(drawn, " ")
}

const benchConcepts = 100_000

func rareWord(concept int) string { return madeUpWord(1_000_000 + concept) }

// conceptDocs returns a concept and three facts of ten words.
func conceptDocs(z *zipf, n int) []Doc {
	name := "concept " + strconv.Itoa(n)
	docs := make([]Doc, 4)
	for i := range docs {
		text := rareWord(n)
		if i > 0 {
			text = z.text(10)
		}
		docs[i] = Doc{Seq: uint64(4*n + i + 1), Name: name, Text: text, Links: []string{name}, Same: text}
	}
	return docs
}

var benchIndex = sync.OnceValue(func() *Index {
	x, z := New(), newZipf(1, 20_000)
	for n := range benchConcepts {
		for _, d := range conceptDocs(z, n) {
			x.Add(d)
		}
	}
	x.Add(Doc{Seq: 4*benchConcepts + 1, Class: Class{Project: "other"}, Text: "elsewhere"})
	return x
})

func BenchmarkAdd(b *testing.B) {
	x, z := New(), newZipf(1, 20_000)
	var docs []Doc
	for n := 0; len(docs) < b.N; n++ {
		docs = append(docs, conceptDocs(z, n)...)
	}
	b.ResetTimer()
	for _, d := range docs[:b.N] {
		x.Add(d)
	}
}

func BenchmarkSearch(b *testing.B) {
	x, z := benchIndex(), newZipf(2, 20_000)
	rare := func() string { return rareWord(z.random.IntN(benchConcepts)) }
	for name, query := range map[string]func() Query{
		"rare":            func() Query { return Query{Text: rare()} },
		"typo":            func() Query { return Query{Text: rare() + "x"} },
		"common":          func() Query { return Query{Text: z.words[0]} },
		"question":        func() Query { return Query{Text: z.text(8)} },
		"question-hiding": func() Query { return Query{Text: z.text(8), Weight: hiding("other")} },
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				top(x, query(), 10)
			}
		})
	}
}

func BenchmarkCheckpoint(b *testing.B) {
	x := benchIndex()
	saved := checkpoint(b, x)
	b.Run("write", func(b *testing.B) {
		for b.Loop() {
			checkpoint(b, x)
		}
		b.ReportMetric(float64(len(saved))/1e6, "MB-saved")
	})
	b.Run("read", func(b *testing.B) {
		var loaded *Index
		empty := liveBytes()
		for b.Loop() {
			loaded, _ = Read(bytes.NewReader(saved))
		}
		b.ReportMetric((liveBytes()-empty)/1e6, "MB-live")
		runtime.KeepAlive(loaded)
	})
}

func liveBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
