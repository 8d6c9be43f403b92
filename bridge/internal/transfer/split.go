package transfer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/meshbridge/meshbridge/internal/nesting"
)

const (
	// maxRecord bounds one record, which is held whole and stored in one batch.
	maxRecord = 64 << 20
	// A record travels within a list, within a call's arguments.
	deepestRecord = nesting.Max - 2
	// An object longer than this is judged to be a container, or not, by its start.
	containerProbe = 1 << 20

	space = " \t\r\n"
	bom   = "\ufeff"
)

// The lists that make an object a container of records: the reference server's
// graph, or our export. Records have lists called relations and tasks too.
var (
	containerLists = []string{"entities", "concepts", "diary_entries", "diary", "goals", "votes", "reputation_profiles", "originals"}
	sharedLists    = []string{"relations", "tasks"}
	recordKeys     = []string{"name", "entityName", "id", "title", "from", "agent_id"}
)

// A piece is one record of a file, or something to say about a line.
type piece struct {
	line          int
	record        []byte
	problem, note string
}

// A splitter finds the records in JSON Lines, arrays and containers, in any
// mixture and of any size, and carries on after damage.
type splitter struct {
	window
	emit    func(piece) error
	open    []byte // the brackets that are not closed yet
	damaged bool   // brackets may have been lost with a damaged record
}

func split(source io.Reader, emit func(piece) error) error {
	s := &splitter{emit: emit}
	s.source, s.line = transform.NewReader(source, unicode.BOMOverride(transform.Nop)), 1
	for s.skip(space + ",") {
		if err := s.next(); err != nil {
			return err
		}
	}
	if !errors.Is(s.err, io.EOF) {
		return s.err
	}
	if len(s.open) > 0 && !s.damaged {
		return emit(piece{line: s.line, problem: "the file is cut off: it ends inside a list or object"})
	}
	return nil
}

func (s *splitter) inside(bracket byte) bool { return bytes.HasSuffix(s.open, []byte{bracket}) }

func (s *splitter) enter() {
	s.open = append(s.open, s.ahead[0])
	s.advance(1)
}

func (s *splitter) next() error {
	switch first := s.ahead[0]; {
	case first == '[':
		s.enter()
	case first == ']' && s.inside('['), first == '}' && s.inside('{'):
		s.open = s.open[:len(s.open)-1]
		s.advance(1)
	case first == '"' && s.inside('{'):
		return s.member()
	case first == bom[0] && s.startsWith(bom): // where files were joined
		s.advance(len(bom))
	default:
		return s.record()
	}
	return nil
}

// member enters one of a container's lists, or passes over anything else in it.
func (s *splitter) member() error {
	quoted, err := s.value(containerProbe)
	if err != nil {
		return s.recover(quoted, err)
	}
	name, line := gjson.ParseBytes(quoted).Str, s.line
	if s.advance(len(quoted)); !s.skip(space + ":") {
		return nil
	}
	if s.ahead[0] == '[' && slices.Contains(slices.Concat(containerLists, sharedLists), name) {
		s.enter()
		return nil
	}
	value, err := s.value(maxRecord)
	if err != nil {
		return s.recover(value, err)
	}
	isTrue := string(value) == "true"
	switch s.advance(len(value)); {
	case name == "hmp_version":
		return nil
	case name == "truncated" && isTrue:
		return s.emit(piece{line: line, problem: "this reply was cut short, so it is only part of a graph; use meshbridge export to get a whole one"})
	}
	return s.emit(piece{line: line, note: fmt.Sprintf("left out %.60q, which is not a list of records", name)})
}

func (s *splitter) record() error {
	value, err := s.value(containerProbe)
	if s.ahead[0] == '{' && isContainer(value, err == nil) {
		s.enter()
		return nil
	}
	if errors.Is(err, errTooLong) {
		value, err = s.value(maxRecord)
	}
	if err != nil {
		return s.recover(value, err)
	}
	found := piece{line: s.line}
	switch {
	case value[0] != '{':
		found.problem = fmt.Sprintf("a record must be a JSON object, not %.40s", value)
		if len(s.open) == 0 {
			s.passDamage(false)
			return s.emit(found)
		}
	case !utf8.Valid(value):
		found.problem = "is not UTF-8 text; save the file as UTF-8"
	case nesting.Over(value, deepestRecord):
		found.problem = fmt.Sprintf("is nested over %d levels deep; flatten it", deepestRecord)
	default:
		found.record = bytes.Clone(value)
	}
	s.advance(len(value))
	return s.emit(found)
}

// isContainer judges an object, or the start of one that is not whole.
func isContainer(object []byte, whole bool) bool {
	members, own, shared, record := 0, false, false, false
	for name, value := range gjson.ParseBytes(object).ForEach {
		members++
		own = own || (value.IsArray() && slices.Contains(containerLists, name.Str))
		shared = shared || (value.IsArray() && slices.Contains(sharedLists, name.Str))
		if record = slices.Contains(recordKeys, name.Str); record {
			break
		}
	}
	return !record && (own || (whole && (shared || members == 0)))
}

// recover reports a damaged value, given its sound start, and moves to where the next may begin.
func (s *splitter) recover(sound []byte, cause error) error {
	if s.err != nil && !errors.Is(s.err, io.EOF) {
		return s.err
	}
	firstLine, _, runsOn := bytes.Cut(sound, []byte{'\n'})
	indented := runsOn && string(bytes.TrimSpace(firstLine)) == "{"
	found, rest := piece{line: s.line}, s.ahead[len(sound):]
	switch {
	case errors.Is(cause, errTooLong):
		found.problem = fmt.Sprintf("is a record of over %d MiB; split it into several with the same name or id", maxRecord>>20)
	case bytes.HasPrefix(rest, []byte{0}):
		found.problem = "holds NUL bytes: the file is damaged, is not text, or is UTF-16 without a byte-order mark; save it as UTF-8"
	case errors.Is(cause, io.ErrUnexpectedEOF), (runsOn || startsLineEnd(rest)) && !indented:
		found.problem = "is cut off before the end of its record"
	case indented:
		found.problem = fmt.Sprintf("starts a record that is not valid JSON: %v, on line %d", cause, s.line+bytes.Count(sound, []byte{'\n'}))
	default:
		found.problem = fmt.Sprintf("is not valid JSON: %v", cause)
	}
	s.damaged = true
	s.passDamage(indented)
	return s.emit(found)
}

func startsLineEnd(text []byte) bool { return len(text) > 0 && (text[0] == '\n' || text[0] == '\r') }

// passDamage moves past a record that can't be read. An indented one ends where
// the indentation does; any other with its line, or where another starts on it.
func (s *splitter) passDamage(indented bool) {
	depth := s.indent
	for s.advance(1); s.fill(1); s.advance(1) {
		switch first := s.ahead[0]; {
		case indented:
			if !s.inLine && s.indent <= depth && (first == '{' || first == '}' || first == ']') {
				if first == '}' {
					s.advance(1)
				}
				return
			}
		case first == '\n', first == '{' && s.startsWith(`{"type":"`):
			return
		case first == '}' && s.inside('[') && (s.startsWith(`},{"`) || s.startsWith(`}, {"`)):
			s.advance(1)
			return
		}
	}
}
