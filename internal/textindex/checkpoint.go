package textindex

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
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
//	each document: seq and time as differences, class, length, traits, thread, links, same
//	each term:     the number of postings, the postings as differences
//
// No value is split between chunks. Removed classes and terms are empty.
const chunkBytes = 1 << 16

var errCorrupt = errors.New("textindex: the checkpoint is damaged")

// WriteTo saves a checkpoint of the documents added before the call.
func (x *Index) WriteTo(w io.Writer) (int64, error) {
	x.saving.RLock()
	defer x.saving.RUnlock()
	x.mu.RLock()
	classes, terms := slices.Clone(x.classes[1:]), slices.Clone(x.words.terms[1:])
	briefs, times, details := x.briefs, x.times, x.details
	x.mu.RUnlock()

	e := encoder{w: w}
	e.numbers(Version, uint64(len(classes)), uint64(len(briefs)), uint64(len(terms)))
	for _, c := range classes {
		e.texts(c.class.Kind, c.class.Author, c.class.Caller, c.class.Project)
		e.numbers(uint64(c.class.Visibility))
	}
	for _, t := range terms {
		e.texts(t.text, t.stem)
	}
	var seq uint64
	var at int64
	for i, b := range briefs {
		d := details[i]
		e.numbers(d.seq-seq, uint64(times[i]-at), uint64(b.class), uint64(b.length), uint64(b.traits),
			uint64(d.thread), d.links[0], d.links[1], uint64(d.same))
		seq, at = d.seq, times[i]
	}
	for _, t := range terms {
		e.numbers(uint64(len(t.postings)))
		var previous posting
		for _, p := range t.postings {
			e.numbers(uint64(p - previous))
			previous = p
		}
	}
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
	vocabulary := make([]term, 1, promised(terms)+1)
	for len(vocabulary) <= terms && d.err == nil {
		vocabulary = append(vocabulary, term{text: d.text(), stem: d.text()})
	}
	if d.err != nil {
		return nil, d.err
	}
	x.words.terms, x.words.byText = vocabulary, make(map[string]termID, withRoom(terms))
	// Building the look-ups takes as long as reading the rest, and needs none of it.
	var lookups sync.WaitGroup
	lookups.Go(func() {
		for id := range terms {
			x.words.register(termID(id + 1))
		}
	})
	x.readDocs(&d, docs, terms)
	x.readPostings(&d, docs)
	lookups.Wait()
	if d.err != nil {
		return nil, d.err
	}
	for id, c := range x.classes {
		if id > 0 && c.docs > 0 {
			x.classIDs[c.class] = classID(id)
		}
	}
	return x, nil
}

// withRoom leaves space after n loaded items, or the first Add would copy them all.
func withRoom(n int) int { return n + n/16 }

// promised is the room to set aside for a count that nothing has borne out yet.
func promised(n int) int { return withRoom(min(n, 1<<20)) }

func (x *Index) readDocs(d *decoder, docs, terms int) {
	room := promised(docs)
	x.briefs, x.times, x.details = make([]brief, 0, room), make([]int64, 0, room), make([]detail, 0, room)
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
		x.append(b, at, detail{seq: seq, thread: thread, links: [2]uint64{d.number(), d.number()}, same: uint32(d.number())})
	}
}

func (x *Index) readPostings(d *decoder, docs int) {
	for id := 1; id < len(x.words.terms) && d.err == nil; id++ {
		t := &x.words.terms[id]
		n := d.below(docs + 1)
		t.postings = make([]posting, n, withRoom(n))
		var p posting
		for j := range t.postings {
			next := p + posting(d.number())
			if j > 0 && next.doc() <= p.doc() {
				d.fail(errCorrupt)
			}
			p, t.postings[j] = next, next
		}
		if n > 0 && int(p.doc()) >= docs {
			d.fail(errCorrupt)
		}
	}
}

// An encoder keeps its first error, and writes nothing after it.
type encoder struct {
	w       io.Writer
	chunk   []byte
	written int64
	err     error
}

func (e *encoder) numbers(values ...uint64) {
	if len(e.chunk) >= chunkBytes {
		e.flush()
	}
	for _, v := range values {
		e.chunk = binary.AppendUvarint(e.chunk, v)
	}
}

func (e *encoder) texts(values ...string) {
	for _, v := range values {
		e.numbers(uint64(len(v)))
		e.chunk = append(e.chunk, v...)
	}
}

func (e *encoder) flush() {
	header := binary.BigEndian.AppendUint32(nil, uint32(len(e.chunk)))
	header = binary.BigEndian.AppendUint32(header, crc32.ChecksumIEEE(e.chunk))
	for _, part := range [][]byte{header, e.chunk} {
		if e.err == nil {
			var n int
			n, e.err = e.w.Write(part)
			e.written += int64(n)
		}
	}
	e.chunk = e.chunk[:0]
}

// A decoder keeps its first error, and returns zeros after it.
type decoder struct {
	r      io.Reader
	buffer []byte
	unread []byte
	err    error
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
	d.unread = nil
}

func (d *decoder) nextChunk() error {
	var header [8]byte
	if _, err := io.ReadFull(d.r, header[:]); err != nil {
		return fmt.Errorf("textindex: reading the checkpoint: %w", err)
	}
	size := int(binary.BigEndian.Uint32(header[:]))
	if size > 1024*chunkBytes {
		return errCorrupt
	}
	d.buffer = slices.Grow(d.buffer[:0], size)[:size]
	if _, err := io.ReadFull(d.r, d.buffer); err != nil {
		return fmt.Errorf("textindex: reading the checkpoint: %w", err)
	}
	if crc32.ChecksumIEEE(d.buffer) != binary.BigEndian.Uint32(header[4:]) {
		return errCorrupt
	}
	d.unread = d.buffer
	return nil
}

func (d *decoder) number() uint64 {
	if len(d.unread) > 0 && d.unread[0] < 0x80 { // most are one byte
		v := d.unread[0]
		d.unread = d.unread[1:]
		return uint64(v)
	}
	if len(d.unread) == 0 && d.err == nil {
		d.err = d.nextChunk()
	}
	v, size := binary.Uvarint(d.unread)
	if size <= 0 {
		d.fail(errCorrupt)
		return 0
	}
	d.unread = d.unread[size:]
	return v
}

func (d *decoder) below(limit int) int {
	v := d.number()
	if v >= uint64(limit) {
		d.fail(errCorrupt)
		return 0
	}
	return int(v)
}

func (d *decoder) count() int { return d.below(maxDocs + 1) }

func (d *decoder) text() string {
	size := d.number()
	if size > uint64(len(d.unread)) {
		d.fail(errCorrupt)
		return ""
	}
	text := string(d.unread[:size])
	d.unread = d.unread[size:]
	return text
}
