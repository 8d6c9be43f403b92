// Package mapping turns what a source gave into statements. It is strict: a
// reading of the wrong shape is an error, and never a shorter list.
package mapping

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/meshbridge/meshbridge/bridge/internal/outside"
	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

// The formats of a reading.
const (
	JSON  = "json"
	Text  = "text"  // read as one JSON string
	Lines = "lines" // read as a list of strings
)

// maxOutput bounds the facts of one reading, in which each item may repeat a long part of the whole.
const maxOutput = 8 << 20

// A Mapping says what to publish. docs/automations.md describes each field.
type Mapping struct {
	Format string
	// Expect holds values that the reading must have, and Where those that an item must, by path.
	Expect, Where map[string]string

	Concept, Key, Project, Description, Diary Template
	Tags                                      []string

	// Each is the path of the items. Without it, the whole reading is the one item.
	Each  string
	Facts []Template
	// Seen is the path of the time at which the source last saw an item.
	Seen string

	Snapshot   bool
	Visibility hmp.Visibility
}

// Apply maps a reading. topic is where it arrived, if it came from a broker.
func (m Mapping) Apply(content []byte, topic string) (reading wiring.Reading, err error) {
	whole, err := m.parse(content)
	if err != nil {
		return reading, err
	}
	top := scope{item: whole, whole: whole, topic: topic, place: "the reading", shared: map[string]gjson.Result{}}
	if differing, err := top.firstDiffering(m.Expect); err != nil || differing != "" {
		return reading, cmp.Or(err, outside.Because(
			fmt.Sprintf("the reading does not have %q at %s", m.Expect[differing], differing), fmt.Errorf("it has %s", top.get(differing).Raw)))
	}
	reading = wiring.Reading{Level: m.Visibility, Tags: m.Tags, Snapshot: m.Snapshot && len(m.Facts) > 0, Seen: map[string]time.Time{}}
	targets := []*string{&reading.Concept, &reading.Key, &reading.Project, &reading.Description, &reading.Diary}
	for i, template := range []Template{m.Concept, m.Key, m.Project, m.Description, m.Diary} {
		if *targets[i], err = top.fill(template); err != nil {
			return wiring.Reading{}, err
		}
	}
	if err := m.addFacts(&reading, top); err != nil {
		return wiring.Reading{}, err
	}
	return reading, nil
}

func (m Mapping) parse(content []byte) (gjson.Result, error) {
	content, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	text := strings.TrimSpace(string(content))
	switch {
	case err != nil || !utf8.ValidString(text):
		return gjson.Result{}, outside.Fail("the reading is not UTF-8 text")
	case text == "":
		return gjson.Result{}, outside.Fail("the reading is empty")
	case m.Format == Text:
		return gjson.ParseBytes(gjson.AppendJSONString(nil, text)), nil
	case m.Format == Lines:
		lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
		encoded, err := json.Marshal(slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "" }))
		return gjson.ParseBytes(encoded), err
	}
	// Unlike gjson, this bounds the depth and says what is wrong.
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		return gjson.Result{}, outside.Because("the reading is not JSON (for plain text, set format)", err)
	}
	return gjson.Parse(text), nil
}

func (m Mapping) addFacts(reading *wiring.Reading, top scope) error {
	if m.Each == "" {
		_, err := m.addItem(reading, top)
		return err
	}
	list := top.get(m.Each)
	if list.Type != gjson.JSON {
		return top.lacks("each: " + m.Each + ", where a list was expected")
	}
	count, size := 0, 0
	for key, item := range list.ForEach {
		count++
		inner := top
		inner.item, inner.key, inner.place = item, key.String(), fmt.Sprintf("item %d of %s", count, m.Each)
		added, err := m.addItem(reading, inner)
		if size += added; err != nil || size > maxOutput {
			return cmp.Or(err, outside.Fail("the facts would take more than %d MiB", maxOutput>>20))
		}
	}
	// A query also finds nothing when the field that it tests has been renamed.
	if count == 0 && m.Each != "@this" && strings.ContainsAny(m.Each, "#@[{") {
		return outside.Fail("the query in each found nothing, which may be a change of shape; to allow an empty list, give a plain path and filter with where")
	}
	return nil
}

func (m Mapping) addItem(reading *wiring.Reading, item scope) (size int, err error) {
	if differing, err := item.firstDiffering(m.Where); err != nil || differing != "" {
		reading.LeftOut++
		return 0, err
	}
	seen, err := item.time(m.Seen)
	if err != nil {
		return 0, err
	}
	for _, template := range m.Facts {
		fact, err := item.fill(template)
		if err != nil {
			return 0, err
		}
		if reading.Facts, size = append(reading.Facts, fact), size+len(fact); seen.After(reading.Seen[fact]) {
			reading.Seen[fact] = seen
		}
	}
	return size, nil
}

var truths = map[string]bool{"true": true, "1": true, "yes": true, "on": true, "false": false, "0": false, "no": false, "off": false}

// firstDiffering returns a path whose value is not the one wanted. One that has no such value at all is an error.
func (s scope) firstDiffering(wanted map[string]string) (differing string, err error) {
	for _, path := range slices.Sorted(maps.Keys(wanted)) {
		value, want := s.get(path), strings.ToLower(wanted[path])
		if value.Type == gjson.Null || value.Type == gjson.JSON {
			return "", s.lacks(path)
		}
		got := strings.ToLower(strings.TrimSpace(value.String()))
		if want == "true" || want == "false" {
			truth, known := truths[got]
			if !known {
				return "", outside.Because(fmt.Sprintf("%s has neither true nor false at %s", s.place, path), fmt.Errorf("it has %s", value.Raw))
			}
			got = strconv.FormatBool(truth)
		} else if value.Type != gjson.String && (value.Type != gjson.Number || !isNumber(want)) {
			return "", outside.Because(fmt.Sprintf("%s has another type of value than %q at %s", s.place, wanted[path], path), fmt.Errorf("it has %s", value.Raw))
		}
		if got != want {
			differing = cmp.Or(differing, path)
		}
	}
	return differing, nil
}

func isNumber(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil
}

// time returns the zero time if the item has none.
func (s scope) time(path string) (time.Time, error) {
	const earliest, latest = 1e9, 1e10 // other numbers are ages, or milliseconds
	if path == "" || s.get(path).Type == gjson.Null {
		return time.Time{}, nil
	}
	value := s.get(path).String()
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds >= earliest && seconds < latest {
		return time.Unix(int64(seconds), 0), nil
	}
	moment, err := time.Parse(time.RFC3339, value)
	return moment, outside.Because(fmt.Sprintf("%s has neither Unix seconds nor a time like 2026-01-31T09:00:00Z at %s", s.place, path), err)
}
