package cstp

import (
	"cmp"
	"slices"
	"strings"

	"github.com/meshbridge/meshbridge/hmp/internal/cstp/bundle"
	"github.com/meshbridge/meshbridge/hmp/internal/cstp/decision"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/hmp/internal/reply"
)

func (s *service) readOperations() []op.Operation {
	return []op.Operation{
		op.Read(method("query_decisions", "Search decisions", "Find past decisions like the one before you, with their outcomes and lessons. Ask before deciding."), s.query),
		op.Read(method("get_decision", "Read a decision", "Read one decision in full, by its id or the start of its id."), s.get),
		op.Read(method("list_decisions", "List decisions", "List decisions by filters, newest first, without their deliberation."), list),
	}
}

type getInput struct {
	idInput
	reply.Size
}

type getResult struct {
	Found    bool      `json:"found"`
	Decision op.Object `json:"decision"`
	ledger.Attribution
	reply.More
}

func (s *service) get(tx *ledger.Tx, in getInput) (getResult, error) {
	d, err := in.find(tx)
	exact := err == nil
	if !exact && in.id() != "" {
		d, err = findByPrefix(tx, in.id(), err)
	}
	if err != nil {
		return getResult{}, err
	}
	b, f := d.Brief(tx), d.Quoting(decision.QuotesFrom(tx, d.ID), func(id string) string { return decision.HeadlineOf(tx, id) })
	if exact {
		f = wireForm(f, b)
	} else {
		f = bundle.FileForm(f, b)
		f.Set("_file", pathOf(b))
	}
	s.notebook.add(tx, note{method: "getDecision", kind: "analysis", text: "Looked up decision " + d.ID, about: strings.Clone(d.ID)})
	budget, attribution := in.Budget(), tx.Attribute(d.Version.Record)
	attribution.Trust = d.Trust(tx)
	return getResult{Found: true, Decision: fit(budget, withRelatedAsObjects(f), in.Bytes()*3/4), Attribution: attribution, More: budget.More("")}, nil
}

func findByPrefix(tx *ledger.Tx, prefix string, notFound error) (decision.Decision, error) {
	var found []decision.Decision
	for d := range decision.All(tx) {
		if !strings.HasPrefix(d.ID, prefix) {
			continue
		}
		if found = append(found, d); len(found) > 1 {
			return d, fault.Field("id", "%q is the start of both %s and %s; give more of it", prefix, found[0].ID, d.ID)
		}
	}
	if len(found) == 0 {
		return decision.Decision{}, notFound
	}
	return found[0], nil
}

// wireForm gives a decision the members that a CSTP server's database would,
// null if need be, on top of all its own.
func wireForm(f decision.Fields, b decision.Brief) decision.Fields {
	f.Default("created_at", cmp.Or(f.Text("date"), decision.Stamp(b.Created)))
	f.Set("updated_at", max(f.Text("created_at"), f.Text("updated_at"), f.Text("reviewed_at")))
	f.Set("date", b.Day)
	f.Set("tags", slices.Sorted(slices.Values(b.Tags)))
	f.Default("reasons", []string{})
	for _, name := range []string{"context", "recorded_by", "project", "feature", "pr", "pattern", "outcome", "reviewed_at", "actual_result", "lessons", "review_notes"} {
		f.Default(name, nil)
	}
	if bridge := f.Object("bridge"); bridge != nil {
		for _, name := range []string{"tolerance", "enforcement", "prevention"} {
			bridge.Default(name, nil)
		}
		f.Set("bridge", bridge)
	}
	return f
}

// withRelatedAsObjects moves a bundle's bare ids into "related_to", because
// CSTP's dashboard takes "related" for a list of objects.
func withRelatedAsObjects(f decision.Fields) decision.Fields {
	if entries := f.Objects("related_to"); f.Has("related") {
		for _, id := range f.Texts("related") {
			entries = append(entries, decision.FieldsOf(map[string]string{"id": id}))
		}
		f.Set("related_to", entries)
	}
	return f.Without("related")
}

// fit brings a decision within about size bytes: it shortens long texts, and
// then leaves out the largest lists and objects.
func fit(budget *reply.Budget, f decision.Fields, size int) op.Object {
	for len(f.JSON()) > size {
		name, value := f.Largest()
		if len(value.Raw) < 300 {
			break
		}
		if clipped := budget.ClipTo(value.Raw, len(value.Raw)/2); value.Str != "" {
			f.Set(name, budget.ClipTo(value.Str, len(clipped)))
		} else {
			f = f.Without(name)
		}
	}
	return f.JSON()
}

type listInput struct {
	Limit    int       `json:"limit,omitempty" jsonschema_description:"Default 20, at most 500."`
	Offset   int       `json:"offset,omitempty" jsonschema:"minimum=0"`
	Category string    `json:"category,omitempty"`
	Stakes   string    `json:"stakes,omitempty" jsonschema:"maxLength=256"`
	Status   string    `json:"status,omitempty" jsonschema:"maxLength=256"`
	Agent    string    `json:"agent,omitempty"`
	Project  string    `json:"project,omitempty"`
	Tags     []string  `json:"tags,omitempty" jsonschema:"maxItems=256" jsonschema_description:"Any of these."`
	DateFrom op.Moment `json:"dateFrom,omitzero"`
	DateTo   op.Moment `json:"dateTo,omitzero"`
	Search   string    `json:"search,omitempty" jsonschema:"maxLength=4096" jsonschema_description:"Words that must all occur."`
	Sort     string    `json:"sort,omitempty" jsonschema:"enum=created_at,enum=confidence,enum=category,enum=stakes,enum=status"`
	Order    string    `json:"order,omitempty" jsonschema:"enum=desc,enum=asc"`
	reply.Size
}

type listResult struct {
	Decisions  []op.Object `json:"decisions"`
	Total      int         `json:"total"`
	Limit      int         `json:"limit"`
	Offset     int         `json:"offset"`
	NextOffset int         `json:"next_offset,omitempty" jsonschema_description:"The offset of the rest, if there is more."`
	reply.More
}

// clamp brings a limit into range, as a CSTP server does, where zero means the usual one.
func clamp(limit, usual, most int) int { return min(max(cmp.Or(limit, usual), 1), most) }

func list(tx *ledger.Tx, in listInput) (listResult, error) {
	briefs := decision.Filter{
		Category: in.Category, Stakes: strings.Fields(in.Stakes), Statuses: strings.Fields(in.Status), Agent: in.Agent, Project: in.Project,
		Tags: in.Tags, From: dayOf(in.DateFrom), To: dayOf(in.DateTo), Words: in.Search,
	}.Select(tx)
	slices.SortStableFunc(briefs, func(a, b decision.Brief) int { return compareBy(in.Sort, b, a) })
	if in.Order == "asc" {
		slices.Reverse(briefs)
	}
	result, budget := listResult{Total: len(briefs), Limit: clamp(in.Limit, 20, 500), Offset: in.Offset}, in.Budget()
	for _, b := range briefs[min(in.Offset, len(briefs)):min(in.Offset+result.Limit, len(briefs))] {
		d, found := b.Load(tx)
		if !found {
			break
		}
		f := withRelatedAsObjects(wireForm(d.Fields(), b)).Without("deliberation", "trace")
		if b.Foreign {
			f.Set("author", d.Version.Author)
			f.Set("trust", d.Trust(tx))
		}
		item := fit(budget, f, in.Bytes()/2)
		if !budget.Offer(item) && len(result.Decisions) > 0 {
			break
		}
		result.Decisions = append(result.Decisions, item)
	}
	if next := in.Offset + len(result.Decisions); next < len(briefs) {
		result.NextOffset = next
	}
	result.More = budget.More("")
	return result, nil
}

func compareBy(field string, a, b decision.Brief) int {
	switch field {
	case "confidence":
		return cmp.Compare(a.Confidence, b.Confidence)
	case "category":
		return strings.Compare(a.Category, b.Category)
	case "stakes":
		return strings.Compare(a.Stakes, b.Stakes)
	case "status":
		return strings.Compare(a.Status, b.Status)
	}
	return 0
}
