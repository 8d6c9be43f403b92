// Package backup copies a running agent into one stream, and puts an agent's
// store and keys back, from such a stream or from what is left of its own.
package backup

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/store"
)

// A backup is a line that names its format, and then parts, integers big-endian:
//
//	kind(1) nameLength(2) contentLength(4) crc32 of name and content(4) crc32 of these(4) name content
//
// The manifest comes first, then files, then the store's entries, then the
// blackboard's files, each as a run of parts with one name. The last part
// holds the SHA-256 of all before it. A part's own sums tell a file that was
// altered from one that was cut off, and say where.
const (
	format     = 1
	formatLine = "meshbridge backup format %d\n"

	manifestPart = 'M'
	homeFilePart = 'H'
	keyFilePart  = 'K'
	entryPart    = 'E'
	boardPart    = 'B'
	endPart      = 'Z'

	partHeadSize = 15
	largestPart  = 1 << 30 // a call's result, kept for its retry key
)

// A Manifest says what a backup is of.
type Manifest struct {
	DID     string    `json:"did"`
	Name    string    `json:"name"`
	Mesh    store.ID  `json:"mesh"`
	Made    time.Time `json:"made"`
	Records uint64    `json:"records"`
	// Encrypted is set if the agent was encrypted at rest.
	Encrypted bool `json:"encrypted_at_rest,omitempty"`
}

type part struct {
	kind          byte
	name, content []byte
}

func (p part) sum() uint32 {
	return crc32.Update(crc32.ChecksumIEEE(p.name), crc32.IEEETable, p.content)
}

type partWriter struct {
	out *bufio.Writer // keeps its first error
	sum hash.Hash
}

func newPartWriter(out io.Writer) *partWriter {
	w := &partWriter{out: bufio.NewWriterSize(out, 256<<10), sum: sha256.New()}
	fmt.Fprintf(io.MultiWriter(w.sum, w.out), formatLine, format)
	return w
}

func (w *partWriter) write(p part) (err error) {
	head := binary.BigEndian.AppendUint16(append(make([]byte, 0, partHeadSize), p.kind), uint16(len(p.name)))
	head = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(head, uint32(len(p.content))), p.sum())
	for _, piece := range [][]byte{binary.BigEndian.AppendUint32(head, crc32.ChecksumIEEE(head)), p.name, p.content} {
		w.sum.Write(piece)
		_, err = w.out.Write(piece)
	}
	return err
}

func (w *partWriter) end() error {
	if err := w.write(part{kind: endPart, content: w.sum.Sum(nil)}); err != nil {
		return err
	}
	return w.out.Flush()
}

type partReader struct {
	in     *bufio.Reader
	sum    hash.Hash
	offset int64
	buffer bytes.Buffer
}

func refusal(format string, args ...any) error { return fault.New(fault.Invalid, format, args...) }

func newPartReader(in io.Reader) (*partReader, error) {
	r := &partReader{in: bufio.NewReaderSize(in, 256<<10), sum: sha256.New()}
	start, err := r.in.Peek(64)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	var found int
	if _, err := fmt.Sscanf(string(start), formatLine, &found); err != nil || found < 1 {
		return nil, refusal("this is not a meshbridge backup, which opens with the words \"meshbridge backup format\"; for an export, use meshbridge import")
	}
	if found > format {
		return nil, store.NewerFormat("the file", "backup", found, format)
	}
	line := fmt.Sprintf(formatLine, found)
	if opening, err := r.take(len(line)); err != nil {
		return nil, err
	} else if string(opening) != line {
		return nil, refusal("the backup has been altered in its first line, as happens to a file that is copied as text")
	}
	return r, nil
}

// take returns bytes that last until the next call. Its buffer grows only as they arrive.
func (r *partReader) take(size int) ([]byte, error) {
	r.buffer.Reset()
	count, err := io.CopyN(&r.buffer, r.in, int64(size))
	if r.offset += count; errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, refusal("the backup is cut off after %d bytes; copy it again, or use another", r.offset)
	}
	r.sum.Write(r.buffer.Bytes())
	return r.buffer.Bytes(), err
}

// next returns io.EOF after a sound last part.
func (r *partReader) next() (part, error) {
	start, before := r.offset, r.sum.Sum(nil)
	altered := func() (part, error) {
		return part{}, refusal("the backup has been altered or damaged between bytes %d and %d; use another copy", start, r.offset)
	}
	head, err := r.take(partHeadSize)
	if err != nil {
		return part{}, err
	}
	kind, nameSize, size, sum := head[0], int(binary.BigEndian.Uint16(head[1:])), binary.BigEndian.Uint32(head[3:]), binary.BigEndian.Uint32(head[7:])
	if crc32.ChecksumIEEE(head[:11]) != binary.BigEndian.Uint32(head[11:]) || size > largestPart {
		return altered()
	}
	rest, err := r.take(nameSize + int(size))
	if err != nil {
		return part{}, err
	}
	p := part{kind, rest[:nameSize], rest[nameSize:]}
	switch {
	case p.sum() != sum:
		return altered()
	case kind != endPart:
		return p, nil
	case !bytes.Equal(p.content, before):
		return part{}, refusal("the backup has been altered: parts were added, removed or changed; use another copy")
	}
	if _, err := r.in.ReadByte(); err != nil {
		return part{}, err
	}
	return part{}, refusal("the backup has been altered: more follows its end, at byte %d", r.offset)
}
