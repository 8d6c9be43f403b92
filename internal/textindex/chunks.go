package textindex

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
)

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

func (d *decoder) text() string { return string(d.bytes()) }

// bytes returns a text that lasts until the next value is read.
func (d *decoder) bytes() []byte {
	size := d.number()
	if size > uint64(len(d.unread)) {
		d.fail(errCorrupt)
		return nil
	}
	text := d.unread[:size]
	d.unread = d.unread[size:]
	return text
}

func (d *decoder) links() (links [2]uint64) {
	if len(d.unread) < 16 {
		d.fail(errCorrupt)
		return links
	}
	links, d.unread = [2]uint64{binary.BigEndian.Uint64(d.unread), binary.BigEndian.Uint64(d.unread[8:])}, d.unread[16:]
	return links
}

// postings fills a list. Most of a checkpoint is read here, so it decodes the usual lengths itself.
func (d *decoder) postings(list []posting) {
	var p posting
	unread := d.unread
	for i := range list {
		var step posting
		switch {
		case len(unread) > 2 && unread[0] < 0x80:
			step, unread = posting(unread[0]), unread[1:]
		case len(unread) > 2 && unread[1] < 0x80:
			step, unread = posting(unread[0]&0x7f)|posting(unread[1])<<7, unread[2:]
		case len(unread) > 2 && unread[2] < 0x80:
			step, unread = posting(unread[0]&0x7f)|posting(unread[1]&0x7f)<<7|posting(unread[2])<<14, unread[3:]
		default:
			d.unread = unread
			step = posting(d.number())
			unread = d.unread
		}
		if i > 0 && (p+step).doc() <= p.doc() {
			d.fail(errCorrupt)
			return
		}
		p += step
		list[i] = p
	}
	d.unread = unread
}
