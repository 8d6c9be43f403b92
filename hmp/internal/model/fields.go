package model

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
)

// Members are a JSON object's, each kept as its bytes.
type Members map[string]jsontext.Value

// Fields reads the members of one JSON object by name. It keeps the first
// error, so that a reader checks once, at the end. Null counts as left out.
type Fields struct {
	path    string // of the object, with a final dot unless it is empty
	members []member
	outcome *outcome // shared with the objects inside
}

type member struct {
	name  string
	value gjson.Result
	taken bool
}

type outcome struct {
	err     error
	ignored []string
}

// NewFields starts reading a JSON object.
func NewFields(object []byte) *Fields {
	// gjson would swallow the escape after half a surrogate pair.
	value := jsontext.Value(slices.Clone(object))
	err := value.Format(jsontext.AllowInvalidUTF8(true))
	return fieldsOf(gjson.ParseBytes(value), "", &outcome{err: err})
}

func fieldsOf(object gjson.Result, path string, shared *outcome) *Fields {
	f := &Fields{path: path, members: make([]member, 0, 6), outcome: shared}
	object.ForEach(func(name, value gjson.Result) bool {
		if value.Type != gjson.Null {
			f.members = append(f.members, member{name: name.Str, value: value})
		}
		return true
	})
	return f
}

// Err returns the first error met.
func (f *Fields) Err() error { return f.outcome.err }

// Fail notes what is wrong with a field, and what would be right.
func (f *Fields) Fail(name, format string, args ...any) {
	if f.outcome.err == nil {
		f.outcome.err = fault.Field(f.path+name, format, args...)
	}
}

// Has reports whether the object has any of the names.
func (f *Fields) Has(names ...string) bool {
	return slices.ContainsFunc(f.members, func(m member) bool { return slices.Contains(names, m.name) })
}

// Peek returns a member without counting it as read.
func (f *Fields) Peek(name string) gjson.Result {
	for _, m := range f.members {
		if m.name == name {
			return m.value
		}
	}
	return gjson.Result{}
}

// Take returns a member and counts it as read.
func (f *Fields) Take(name string) gjson.Result {
	for i, m := range f.members {
		if m.name == name {
			f.members[i].taken = true
			return m.value
		}
	}
	return gjson.Result{}
}

// Spelling returns the first of a field's names that the object uses, or else the first.
func (f *Fields) Spelling(names ...string) string {
	return names[max(0, slices.IndexFunc(names, func(name string) bool { return f.Has(name) }))]
}

// Require fails unless the object has each of the names.
func (f *Fields) Require(what string, names ...string) {
	for _, name := range names {
		if !f.Has(name) {
			f.Fail(name, "is missing; %s needs %s", what, strings.Join(names, ", "))
		}
	}
}

// Rest returns the members that nothing has read.
func (f *Fields) Rest() Members {
	var rest Members
	for i, m := range f.members {
		if !m.taken {
			if rest == nil {
				rest = Members{}
			}
			rest[m.name], f.members[i].taken = jsontext.Value(m.value.Raw), true
		}
	}
	return rest
}

// Ignore notes that a field was given and could not be kept.
func (f *Fields) Ignore(name string) {
	if !slices.Contains(f.outcome.ignored, name) {
		f.outcome.ignored = append(f.outcome.ignored, name)
	}
}

// Ignored lists the fields that were given and not kept, those of inner objects included.
func (f *Fields) Ignored() []string {
	for _, m := range f.members {
		if !m.taken {
			f.Ignore(m.name)
		}
	}
	return f.outcome.ignored
}

// Text reads a string.
func (f *Fields) Text(name string) string {
	value := f.Take(name)
	if value.Exists() && value.Type != gjson.String {
		f.Fail(name, "must be a string, not %s", fault.Describe(value))
	}
	return value.Str
}

func (f *Fields) id(name string) string {
	id := f.Text(name)
	if f.Has(name) && strings.TrimSpace(id) == "" {
		f.Fail(name, "is blank; give a UUID or any other text")
	}
	return id
}

// List reads an array.
func (f *Fields) List(name string) []gjson.Result {
	value := f.Take(name)
	if value.Exists() && !value.IsArray() {
		f.Fail(name, "must be an array, not %s", fault.Describe(value))
		return nil
	}
	return value.Array()
}

func (f *Fields) texts(name string) []string {
	var texts []string
	for i, item := range f.List(name) {
		if item.Type != gjson.String {
			f.Fail(fmt.Sprintf("%s[%d]", name, i), "must be a string, not %s", fault.Describe(item))
		}
		texts = append(texts, item.Str)
	}
	return texts
}

// objectsIn reads an array of objects, each with read.
func objectsIn[T any](f *Fields, name string, read func(*Fields) T) []T {
	var objects []T
	for i, item := range f.List(name) {
		place := fmt.Sprintf("%s[%d]", name, i)
		if !item.IsObject() {
			f.Fail(place, "must be an object, not %s", fault.Describe(item))
			return nil
		}
		inner := fieldsOf(item, f.path+place+".", f.outcome)
		objects = append(objects, read(inner))
		for _, m := range inner.members {
			if !m.taken {
				f.Ignore(name + "[]." + m.name)
			}
		}
	}
	return objects
}

// metadata reads the metadata member, and adds to it whatever else is unread.
func (f *Fields) metadata() Members {
	value, metadata := f.Take("metadata"), Members{}
	if value.Exists() && !value.IsObject() {
		f.Fail("metadata", "must be an object, not %s", fault.Describe(value))
		return nil
	}
	value.ForEach(func(name, value gjson.Result) bool {
		metadata[name.Str] = jsontext.Value(value.Raw)
		return true
	})
	for i, m := range f.members {
		if _, clash := metadata[m.name]; !m.taken && !clash {
			metadata[m.name], f.members[i].taken = jsontext.Value(m.value.Raw), true
		}
	}
	return metadata
}

// choice reads one of some words, or another spelling of one.
func (f *Fields) choice(name string, words []string, spellings map[string]string) string {
	word := f.Text(name)
	if usual, ok := spellings[word]; ok {
		return usual
	}
	if f.Has(name) && !slices.Contains(words, word) {
		f.Fail(name, "must be one of %s, not %.40q", strings.Join(words, ", "), word)
	}
	return word
}

func (f *Fields) time(name string) time.Time {
	moment, err := op.ParseMoment(f.Text(name))
	if err != nil {
		f.Fail(name, "%v", err)
	} else if f.Has(name) && moment.Start().IsZero() {
		f.Fail(name, "is blank; write it as 2026-03-01T09:30:00Z")
	}
	return moment.Start()
}

func (f *Fields) flag(name string) bool {
	value := f.Take(name)
	if value.Exists() && !value.IsBool() {
		f.Fail(name, "must be true or false, not %s", fault.Describe(value))
	}
	return value.Bool()
}

// A numberRule says which numbers a field takes.
type numberRule struct {
	words string
	holds func(float64) bool
}

var (
	anyNumber   = numberRule{"a number", func(float64) bool { return true }}
	fraction    = numberRule{"a number from 0 to 1", func(n float64) bool { return n >= 0 && n <= 1 }}
	notNegative = numberRule{"a number of 0 or more", func(n float64) bool { return n >= 0 }}
	whole       = numberRule{"a whole number", func(n float64) bool { return n == math.Trunc(n) }}
)

// number returns nil if the field was left out.
func (f *Fields) number(name string, rule numberRule) *float64 {
	value := f.Take(name)
	if !value.Exists() {
		return nil
	}
	if value.Type != gjson.Number || math.IsInf(value.Num, 0) || !rule.holds(value.Num) {
		f.Fail(name, "must be %s, not %s", rule.words, fault.Describe(value))
	}
	return &value.Num
}
