package bundle

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/meshbridge/meshbridge/hmp/internal/fault"
)

// maxValue is how much text one value may span, white space included.
const maxValue = 8 << 20

var (
	errTooLong  = errors.New("the bundle is over the limit of 1 GiB; export it in parts, by date range")
	errTooLarge = errors.New("one value is far over the limit of 1 MiB")
)

// A source is JSON text that knows its lines and stops at the limits.
type source struct {
	*jsontext.Decoder
	in          io.Reader
	read, lines int
}

func newSource(in io.Reader) *source {
	s := &source{in: transform.NewReader(in, unicode.BOMOverride(transform.Nop))}
	s.Decoder = jsontext.NewDecoder(s)
	return s
}

// Read implements io.Reader for the decoder.
func (s *source) Read(buffer []byte) (int, error) {
	switch {
	case s.read > MaxBytes:
		return 0, errTooLong
	case int64(s.read)-s.InputOffset() > maxValue:
		return 0, errTooLarge
	}
	n, err := s.in.Read(buffer)
	s.read += n
	s.lines += bytes.Count(buffer[:n], []byte{'\n'})
	return n, err
}

// lineAt returns the line of an offset that the decoder has not passed yet.
func (s *source) lineAt(offset int64) int {
	unread := s.UnreadBuffer()
	after := unread[max(0, len(unread)-max(0, s.read-int(offset))):]
	return s.lines - bytes.Count(after, []byte{'\n'}) + 1
}

// lineOf returns the first line of the value that has just been read.
func (s *source) lineOf(value jsontext.Value) int {
	return s.lineAt(s.InputOffset()) - bytes.Count(value, []byte{'\n'})
}

// explain gives the place and cause of a failure to read.
func (s *source) explain(err error) error {
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, errTooLong):
		return fault.At(fault.TooLarge, "bundle", "%v", errTooLong)
	case errors.Is(err, errTooLarge):
		return fault.At(fault.TooLarge, fault.Path("bundle", s.StackPointer().Tokens()), "%v (after line %d)", errTooLarge, s.lineAt(s.InputOffset()))
	case errors.Is(err, io.EOF):
		return fault.Field("bundle", "is empty")
	case isSyntax && errors.Is(err, io.ErrUnexpectedEOF):
		return fault.Field(fault.Path("bundle", syntax.JSONPointer.Tokens()), "the file is cut off here, at line %d; copy or export it again", s.lines+1)
	case isSyntax:
		return fault.Field(fault.Path("bundle", syntax.JSONPointer.Tokens()), "not valid JSON at line %d: %v", s.lineAt(syntax.ByteOffset), syntax.Err)
	}
	return fault.Field("bundle", "can't be read: %v", err)
}
