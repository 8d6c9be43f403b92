package bundle

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp/internal/codec"
	"github.com/meshbridge/meshbridge/hmp/internal/cstp/decision"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
)

// maxHeader bounds all that is neither a decision nor a link.
const maxHeader = 3 << 20

var formatName = regexp.MustCompile(`^cstp-bundle/v(\d+)(\.\d+)*$`)

var memberShapes = map[string]decision.Shape{
	"agent":       decision.Must("text of at most 1024 bytes", func(v gjson.Result) bool { return v.Type == gjson.String && len(v.Str) <= 1024 }),
	"exported_at": decision.Moment,
	"scope": decision.ObjectOf(map[string]decision.Shape{
		"project": decision.Text, "tags": decision.ListOf(decision.Text), "date_range": decision.Must("a list", gjson.Result.IsArray),
	}),
	"guardrails": decision.ListOf(decision.ObjectOf(map[string]decision.Shape{
		"id": decision.Must("text that is not empty", func(v gjson.Result) bool { return v.Str != "" }),
	}, "id")),
	"patterns":  decision.ObjectOf(nil),
	"signature": decision.ObjectOf(nil),
}

type reader struct {
	*source
	collector
	members Members
	header  int
	// early is a flaw that was met before the format. It waits, because the
	// bundle may turn out to be of another version.
	early error
}

// Read checks a whole bundle. Its errors give the place and the cause.
func Read(in io.Reader) (*Contents, error) {
	r := &reader{source: newSource(in), members: Members{}}
	if token, err := r.ReadToken(); err != nil {
		return nil, r.explain(err)
	} else if token.Kind() != '{' {
		return nil, fault.Field("bundle", "must be a JSON object with a format and decisions")
	}
	for {
		name, err := r.ReadToken()
		if err != nil {
			return nil, r.explain(err)
		}
		if name.Kind() == '}' {
			break
		}
		if err := r.member(name.String()); err != nil {
			return nil, err
		}
	}
	end := r.lineAt(r.InputOffset())
	if _, err := r.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, fault.Field("bundle", "ends at line %d, but more follows; a file holds one bundle", end)
	}
	return r.finish()
}

func (r *reader) member(name string) error {
	if (name == "decisions" || name == "links") && r.PeekKind() == '[' {
		return r.list(name)
	}
	value, err := r.ReadValue()
	if err != nil {
		return r.explain(err)
	}
	if r.header += len(name) + len(value); r.header > maxHeader {
		return fault.At(fault.TooLarge, fmt.Sprintf("bundle.%.60s", name), "what is neither a decision nor a link may take 3 MiB in all")
	}
	r.members[name] = value.Clone()
	parsed, shape := gjson.ParseBytes(value), memberShapes[name]
	switch {
	case name == "format":
		return r.checkFormat(parsed)
	case name == "decisions" || (name == "links" && parsed.Type != gjson.Null):
		shape = decision.Must("a list", gjson.Result.IsArray)
	case shape == nil || parsed.Type == gjson.Null:
		return nil
	}
	return r.report("bundle."+name, shape(parsed), value)
}

func (r *reader) checkFormat(format gjson.Result) error {
	switch version := formatName.FindStringSubmatch(format.Str); {
	case version == nil:
		return fault.Field("bundle.format", "must be %q, not %.60s", Format, format.Raw)
	case version[1] != "1":
		return fault.Field("bundle.format", "%.60q is a version that this program can't read; it reads %s", format.Str, Format)
	}
	return r.early
}

func (r *reader) report(path string, flaw *decision.Flaw, value jsontext.Value) error {
	if flaw == nil || r.early != nil {
		return nil //nolint:nilerr // the first flaw is kept until the format is known
	}
	r.early = fault.Field(path+flaw.Path, "%s (in the value that starts at line %d)", flaw.Cause, r.lineOf(value))
	if r.members["format"] == nil {
		return nil
	}
	return r.early
}

func (r *reader) list(name string) error {
	add, most := r.addDecision, MaxDecisions
	if name == "links" {
		add, most = r.addLink, MaxLinks
	}
	if _, err := r.ReadToken(); err != nil {
		return r.explain(err)
	}
	digest := newListDigest()
	var compact []byte
	for i := 0; r.PeekKind() != ']'; i++ {
		value, err := r.ReadValue()
		if err == nil {
			compact, err = jsontext.AppendFormat(compact[:0], value)
		}
		switch {
		case err != nil:
			return r.explain(err)
		case i == most:
			return fault.At(fault.TooLarge, "bundle."+name, "holds more than the limit of %d; export it in parts, by date range", most)
		case len(compact) > decision.MaxBytes:
			return fault.At(fault.TooLarge, fmt.Sprintf("bundle.%s[%d]", name, i), "takes %d bytes; the limit is %d (at line %d)", len(compact), decision.MaxBytes, r.lineOf(value))
		}
		if err := errors.Join(digest.add(compact), r.report(fmt.Sprintf("bundle.%s[%d]", name, i), add(string(compact)), value)); err != nil {
			return err
		}
	}
	r.members[name] = digest.finish()
	if _, err := r.ReadToken(); err != nil {
		return r.explain(err)
	}
	return nil
}

func (r *reader) finish() (*Contents, error) {
	for _, name := range []string{"format", "decisions"} {
		if r.members[name] == nil {
			return nil, fault.Field("bundle."+name, "is required in a %s file", Format)
		}
	}
	if err := r.verify(); err != nil {
		return nil, err
	}
	r.Agent = gjson.ParseBytes(r.members["agent"]).Str
	for _, rule := range gjson.ParseBytes(r.members["guardrails"]).Array() {
		r.Guardrails = append(r.Guardrails, rule.Raw)
	}
	if len(r.Guardrails) > maxGuardrails {
		return nil, fault.At(fault.TooLarge, "bundle.guardrails", "holds %d rules; the limit is %d", len(r.Guardrails), maxGuardrails)
	}
	if patterns := r.members["patterns"]; patterns != nil {
		if err := codec.Unmarshal(patterns, &r.UnknownPatterns); err != nil {
			return nil, err
		}
	}
	delete(r.UnknownPatterns, "calibration")
	delete(r.UnknownPatterns, "anti_patterns")
	r.Unknown = r.members
	maps.DeleteFunc(r.Unknown, func(name string, _ jsontext.Value) bool { return IsKnown(name) })
	return &r.Contents, nil
}

// IsKnown reports whether this version gives a meaning to a member of a bundle.
func IsKnown(name string) bool {
	return memberShapes[name] != nil || name == "format" || name == "decisions" || name == "links"
}

func (r *reader) verify() error {
	raw := r.members["signature"]
	delete(r.members, "signature")
	switch given := gjson.ParseBytes(raw); {
	case given.Type == gjson.Null:
		r.Signature = Unsigned
		return nil
	case given.Get("algorithm").Str != algorithm && !given.Get("grant").Exists():
		r.Signature = Unchecked
		return nil
	}
	content, err := r.members.canonical()
	if err != nil {
		return err
	}
	var s signature
	if err = codec.Unmarshal(raw, &s); err != nil || s.Algorithm != algorithm {
		err = errors.New("it is damaged")
	} else {
		err = s.Verify(Format, content)
	}
	if err != nil {
		return fault.Field("bundle.signature", "does not verify: %v; get a fresh copy or, if the change is yours, remove the signature", err)
	}
	r.Signature, r.SignedBy, r.SigningKey = Verified, s.DID, s.Key
	return nil
}

// A collector checks items and keeps them.
type collector struct {
	Contents
	ids map[string]bool
}

func (c *collector) addDecision(object string) *decision.Flaw {
	parsed := gjson.Parse(object)
	if flaw := decision.DecisionShape(parsed); flaw != nil {
		return flaw
	}
	id := parsed.Get("id").Str
	if c.ids[id] {
		return &decision.Flaw{Path: ".id", Cause: id + " is also the id of an earlier decision"}
	}
	if c.ids == nil {
		c.ids = map[string]bool{}
	}
	c.ids[strings.Clone(id)], c.Decisions = true, append(c.Decisions, object)
	return nil
}

func (c *collector) addLink(object string) *decision.Flaw {
	flaw := decision.LinkShape(gjson.Parse(object))
	if flaw == nil {
		c.Links = append(c.Links, object)
	}
	return flaw
}
