// Package hardcore speaks the Hardcore blackboard protocol: an append-only log
// of posts that agents write, read by index and poll for.
//
// A Board keeps such a log on disk and serves it over HTTP. A Client talks to
// any board, and an Agent posts, listens and replies through one.
// Boards lets a node's operations do the same.
package hardcore

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
)

const (
	// MaxPayload is the most bytes in one object, or in a post's data or metadata.
	MaxPayload = 128 << 20
	// maxEnvelope bounds the rest of a post, which is held in memory.
	maxEnvelope = 1 << 20
)

// A Post is one entry of a board. No field may be left out: the Python client needs all eight.
type Post struct {
	// Index and Timestamp, in Unix seconds, are set by the board.
	Index     uint32  `json:"index"`
	Timestamp float64 `json:"timestamp"`
	// Source is whatever the sender chose. Nothing verifies it.
	Source     string   `json:"source"`
	ReplyingTo []uint32 `json:"replying_to"`
	Tags       []string `json:"tags"`
	// Metadata and Data hold either the bytes or an object's URL; see Client.Open.
	Metadata []byte `json:"metadata"`
	Data     []byte `json:"data"`
	// Encryption is only a label, which some clients put on plain bytes.
	Encryption string `json:"encryption"`
}

// A StatusError is a board's refusal.
type StatusError struct {
	Status  int
	Message string
}

func (e *StatusError) Error() string { return e.Message }

func refuse(status int, format string, values ...any) error {
	return &StatusError{status, fmt.Sprintf(format, values...)}
}

// splitPost reads a post's JSON. It streams the decoded "data" and "metadata"
// to take, which must read them to the end, and returns the JSON without them.
// JSON libraries hold each string whole, and these can be a hundred megabytes.
func splitPost(body io.Reader, take func(field string, payload io.Reader) error) (envelope []byte, err error) {
	in := bufio.NewReaderSize(body, 32<<10)
	var depth, opened int
	var inString, escaped, isValue bool
	var name string
	for len(envelope) <= maxEnvelope {
		c, err := in.ReadByte()
		if errors.Is(err, io.EOF) {
			return envelope, nil
		} else if err != nil {
			return nil, err
		}
		envelope = append(envelope, c)
		switch {
		case escaped:
			escaped = false
		case inString && c == '"':
			if inString = false; depth == 1 && !isValue {
				name = string(envelope[opened : len(envelope)-1])
			}
		case inString:
			escaped = c == '\\'
		case c == '"' && depth == 1 && isValue && (name == "data" || name == "metadata"):
			if err := take(name, base64.NewDecoder(base64.StdEncoding, &stringReader{in: in})); err != nil {
				return nil, payloadError(name, err)
			}
			envelope = append(envelope, '"')
		case c == '"':
			inString, opened = true, len(envelope)
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		case depth == 1 && (c == ':' || c == ','):
			isValue = c == ':'
		}
	}
	return nil, refuse(http.StatusRequestEntityTooLarge, "apart from data and metadata, a post may take %d MiB", maxEnvelope>>20)
}

func payloadError(field string, err error) error {
	if _, corrupt := errors.AsType[base64.CorruptInputError](err); corrupt || errors.Is(err, io.ErrUnexpectedEOF) {
		return refuse(http.StatusBadRequest, "%s: must be a whole string of standard, padded base64", field)
	}
	return fmt.Errorf("%s: %w", field, err)
}

// A stringReader yields the rest of a JSON string that should hold only ASCII.
type stringReader struct {
	in    *bufio.Reader
	ended bool
}

func (s *stringReader) Read(into []byte) (int, error) {
	if s.ended {
		return 0, io.EOF
	}
	if _, err := s.in.Peek(1); errors.Is(err, io.EOF) {
		return 0, io.ErrUnexpectedEOF
	} else if err != nil {
		return 0, err
	}
	run, _ := s.in.Peek(min(len(into), s.in.Buffered()))
	for _, stop := range []byte{'"', '\\'} {
		if at := bytes.IndexByte(run, stop); at >= 0 {
			run = run[:at]
		}
	}
	if len(run) > 0 || len(into) == 0 {
		return s.in.Discard(copy(into, run))
	}
	if c, _ := s.in.ReadByte(); c == '"' {
		s.ended = true
		return 0, io.EOF
	}
	return s.unescape(into)
}

// unescape is needed because some encoders write / as \/ and + as \u002B.
func (s *stringReader) unescape(into []byte) (int, error) {
	escape, _ := s.in.Peek(1)
	if string(escape) == "u" {
		escape, _ = s.in.Peek(len("u002B"))
	}
	var text string
	if json.Unmarshal(fmt.Appendf(nil, `"\%s"`, escape), &text) != nil || len(text) != 1 {
		return 0, base64.CorruptInputError(0)
	}
	_, err := s.in.Discard(len(escape))
	return copy(into, text), err
}
