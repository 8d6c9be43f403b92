package graphql

import (
	"cmp"

	gql "github.com/graph-gophers/graphql-go"
	"github.com/tidwall/gjson"
)

// An item is an object in an operation's result. Its exported methods resolve
// the fields that mean the same in every type that has them.
type item struct {
	session *session
	json    gjson.Result
}

func (i item) text(name string) string {
	text := i.json.Get(name).Str
	i.session.charge(len(text) / bytesPerUnit)
	return text
}

func (i item) optional(name string) *string {
	if text := i.text(name); text != "" {
		return &text
	}
	return nil
}

func (i item) list(name string) []item {
	return convert(i.json.Get(name).Array(), func(member gjson.Result) item { return item{i.session, member} })
}

func convert[From, To any](list []From, each func(From) To) []To {
	converted := make([]To, len(list))
	for i, member := range list {
		converted[i] = each(member)
	}
	return converted
}

func (i item) ID() gql.ID          { return gql.ID(i.text("id")) }
func (i item) Name() string        { return i.text("name") }
func (i item) Text() string        { return i.text("text") }
func (i item) Type() string        { return i.text("type") }
func (i item) Project() *string    { return i.optional("project") }
func (i item) Author() string      { return i.text("author") }
func (i item) Caller() string      { return i.text("caller") }
func (i item) Trust() float64      { return i.json.Get("trust").Num }
func (i item) Confidence() float64 { return i.json.Get("confidence").Num }
func (i item) Standing() string    { return i.text("standing") }
func (i item) Visibility() string  { return i.text("visibility") }
func (i item) Recorded() string    { return i.text("recorded") }

func (i item) Tags() []string {
	tags := i.json.Get("tags")
	i.session.charge(len(tags.Raw) / bytesPerUnit)
	return convert(tags.Array(), gjson.Result.String)
}

type step struct{ item }

func (s step) Source() string { return s.text("source") }
func (s step) Target() string { return s.text("target") }

type answer struct {
	item
	asOf string
}

func (a answer) Role() *string { return a.optional("role") }
func (a answer) Path() []step  { return convert(a.list("path"), func(i item) step { return step{i} }) }

func (a answer) Concept() (*concept, error) {
	return a.session.concept(conceptKey{ref: a.text("id"), asOf: a.asOf})
}

type hit struct{ item }

func (h hit) Kind() string   { return h.text("kind") }
func (h hit) Score() float64 { return h.json.Get("score").Num }

func (h hit) Concept() (*concept, error) {
	switch h.Kind() {
	case "concept":
		return h.session.concept(conceptKey{ref: h.text("id")})
	case "fact", "relation":
		return h.session.concept(conceptKey{ref: h.Name(), project: cmp.Or(h.text("project"), "-")})
	}
	return nil, nil
}

type entry struct{ item }

func (e entry) Timestamp() string { return e.text("timestamp") }
func (e entry) EntryType() string { return e.text("entry_type") }
func (e entry) Content() string   { return e.text("content") }
func (e entry) Speaker() *string  { return e.optional("speaker") }
func (e entry) Thread() *string   { return e.optional("thread") }

func (e entry) Concepts() (concepts []*concept, _ error) {
	for _, ref := range e.list("linked_concepts") {
		c, err := e.session.concept(conceptKey{ref: ref.text("id")})
		if err != nil {
			return nil, err
		}
		if c != nil {
			concepts = append(concepts, c)
		}
	}
	return concepts, nil
}
