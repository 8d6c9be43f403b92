package textindex

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
)

// A checkpoint is a run of chunks, each a 32-bit length, a CRC-32 and that
// many bytes, so that neither side holds more than a chunk of it. Together
// they hold these, as varints and length-prefixed strings:
//
//	Version, and the numbers of classes, documents and terms
//	each class:    kind, author, caller, project, visibility
//	each term:     text, stem
//	each document: seq and time as differences, class, length, traits, thread, same
//	               and links, which take 8 bytes each
//	each term:     the number of postings, the postings as differences
//
// No value is split between chunks. Removed classes and terms are empty.
const chunkBytes = 1 << 16

var errCorrupt = errors.New("textindex: the checkpoint is damaged")

// WriteTo saves a checkpoint of the documents added before the call.
func (x *Index) WriteTo(w io.Writer) (int64, error) {
	snapshot := x.Snapshot()
	defer snapshot.Release()
	return snapshot.WriteTo(w)
}

// A Snapshot is the index at one moment. Add goes on meanwhile, but Remove waits for its Release.
type Snapshot struct {
	index   *Index
	classes []classTotals
	terms   int
	briefs  []brief
	times   []int64
	details column[detail]
}

// Snapshot returns the index as it is.
func (x *Index) Snapshot() Snapshot {
	x.saving.RLock()
	x.mu.RLock()
	defer x.mu.RUnlock()
	return Snapshot{x, slices.Clone(x.classes[1:]), x.words.terms.len - 1, x.briefs, x.times, x.details}
}

// Release ends the snapshot.
func (s Snapshot) Release() { s.index.saving.RUnlock() }

// A savedTerm is a term as it was at the snapshot.
type savedTerm struct {
	text, stem string
	postings   []posting
}

// eachTerm visits the snapshot's terms. It reads a few at a time, so that Add never waits long.
func (s Snapshot) eachTerm(visit func(savedTerm)) {
	const few = 1024
	var terms []savedTerm
	then, words := view{end: docID(len(s.briefs))}, s.index.words
	for first := 1; first <= s.terms; first += few {
		terms = terms[:0]
		s.index.mu.RLock()
		for id := termID(first); int(id) < min(first+few, s.terms+1); id++ {
			terms = append(terms, savedTerm{words.text(id), words.stems[id], then.clip(words.list(id))})
		}
		s.index.mu.RUnlock()
		for _, t := range terms {
			visit(t)
		}
	}
}

// WriteTo saves a checkpoint.
func (s Snapshot) WriteTo(w io.Writer) (int64, error) {
	e := encoder{w: w}
	e.numbers(Version, uint64(len(s.classes)), uint64(len(s.briefs)), uint64(s.terms))
	for _, c := range s.classes {
		e.texts(c.class.Kind, c.class.Author, c.class.Caller, c.class.Project)
		e.numbers(uint64(c.class.Visibility))
	}
	s.eachTerm(func(t savedTerm) { e.texts(t.text, t.stem) })
	var seq uint64
	var at int64
	for i, b := range s.briefs {
		d := s.details.at(i)
		e.numbers(d.seq-seq, uint64(s.times[i]-at), uint64(b.class), uint64(b.length), uint64(b.traits),
			uint64(d.thread), uint64(d.same))
		e.chunk = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(e.chunk, d.links[0]), d.links[1])
		seq, at = d.seq, s.times[i]
	}
	s.eachTerm(func(t savedTerm) {
		e.numbers(uint64(len(t.postings)))
		var previous posting
		for _, p := range t.postings {
			e.numbers(uint64(p - previous))
			previous = p
		}
	})
	e.flush()
	return e.written, e.err
}

// Read loads a checkpoint. It fails on one that is damaged or of another Version.
func Read(r io.Reader) (*Index, error) {
	d := decoder{r: bufio.NewReader(r)}
	if version := d.number(); d.err == nil && version != Version {
		return nil, fmt.Errorf("textindex: the checkpoint is of version %d, not %d", version, Version)
	}
	classes, docs, terms := d.count(), d.count(), d.count()
	x := New()
	for i := 0; i < classes && d.err == nil; i++ {
		c := Class{Kind: d.text(), Author: d.text(), Caller: d.text(), Project: d.text(), Visibility: uint8(d.number())}
		x.classes = append(x.classes, classTotals{class: c})
	}
	// Taking new memory from the system is half the work, and so is shared with another core.
	var helper sync.WaitGroup
	helper.Go(func() { x.reserve(promised(docs)) })
	for i := 0; i < terms && d.err == nil; i++ {
		id := x.words.addTerm(string(d.bytes()))
		if stem := d.text(); stem != "" {
			x.words.inflect(id, stem)
		}
	}
	if helper.Wait(); d.err != nil {
		return nil, d.err
	}
	helper.Go(x.words.registerAll)
	x.readDocs(&d, docs, terms)
	x.readPostings(&d, docs)
	helper.Wait()
	if d.err != nil {
		return nil, d.err
	}
	for id, c := range x.classes {
		if id > 0 && c.docs > 0 {
			x.classIDs[c.class] = classID(id)
		}
	}
	x.indexGrams()
	return x, nil
}

// withRoom leaves space after n loaded items, or the first Add would copy them all.
func withRoom(n int) int { return n + n/16 }

// promised is the room to set aside for a count that nothing has borne out yet.
func promised(n int) int { return withRoom(min(n, 1<<20)) }

func (x *Index) reserve(docs int) {
	x.lengths, x.briefs, x.times = touched[uint8](docs), touched[brief](docs), touched[int64](docs)
	x.details.reserve(docs)
}

func (x *Index) readDocs(d *decoder, docs, terms int) {
	var seq uint64
	var at int64
	for i := 0; i < docs && d.err == nil; i++ {
		next := seq + d.number()
		if i > 0 && next <= seq {
			d.fail(errCorrupt)
		}
		seq = next
		at += int64(d.number())
		b := brief{class: classID(d.below(len(x.classes))), length: uint16(d.number()), traits: trait(d.number())}
		thread := termID(d.below(terms + 1))
		x.append(b, at, detail{seq: seq, thread: thread, same: uint32(d.number()), links: d.links()})
	}
}

func (x *Index) readPostings(d *decoder, docs int) {
	for id := termID(1); int(id) < x.words.terms.len && d.err == nil; id++ {
		list := x.words.allot(id, d.below(docs+1))
		if d.postings(list); len(list) > 0 && int(list[len(list)-1].doc()) >= docs {
			d.fail(errCorrupt)
		}
	}
}
