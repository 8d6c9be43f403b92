package cstp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/meshbridge/meshbridge/hmp/internal/cstp/calibrate"
	"github.com/meshbridge/meshbridge/hmp/internal/cstp/decision"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/hmp/internal/reply"
	"github.com/meshbridge/meshbridge/internal/textindex"
)

// serverName is the "agent" of results, which names the program that answers.
const serverName = "meshbridge"

type queryInput struct {
	Query          string       `json:"query,omitempty" jsonschema:"maxLength=4096" jsonschema_description:"A question or keywords; leave it out for the newest."`
	Limit          int          `json:"limit,omitempty" jsonschema_description:"Default 10; at most 50, or 500 without a query."`
	TopK           int          `json:"top_k,omitempty" jsonschema_description:"Another name for limit."`
	RetrievalMode  string       `json:"retrievalMode,omitempty" jsonschema:"enum=semantic,enum=keyword,enum=hybrid" jsonschema_description:"All three rank by words."`
	BridgeSide     string       `json:"bridgeSide,omitempty" jsonschema:"enum=structure,enum=function" jsonschema_description:"Favour matches in that side of the bridge."`
	IncludeReasons bool         `json:"includeReasons,omitempty"`
	IncludeDetail  bool         `json:"includeDetail,omitempty" jsonschema_description:"Add each actual result."`
	Filters        queryFilters `json:"filters,omitzero"`
	AgentID        string       `json:"agentId,omitempty" jsonschema:"maxLength=256"`
	reply.Size
}

type queryFilters struct {
	Category      string    `json:"category,omitempty"`
	Project       string    `json:"project,omitempty" jsonschema_description:"Default: the current one and what has none; * for all."`
	Feature       string    `json:"feature,omitempty"`
	PR            int64     `json:"pr,omitempty"`
	MinConfidence float64   `json:"minConfidence,omitempty"`
	MaxConfidence *float64  `json:"maxConfidence,omitzero"`
	DateAfter     op.Moment `json:"dateAfter,omitzero"`
	DateBefore    op.Moment `json:"dateBefore,omitzero"`
	Stakes        []string  `json:"stakes,omitempty" jsonschema:"maxItems=16,maxLength=256"`
	Status        []string  `json:"status,omitempty" jsonschema:"maxItems=16,maxLength=256"`
	Tags          []string  `json:"tags,omitempty" jsonschema:"maxItems=256"`
	HasOutcome    *bool     `json:"hasOutcome,omitzero"`
}

// test returns the filters as a function.
func (f queryFilters) test(tx *ledger.Tx) func(decision.Brief) bool {
	scope := tx.ScopeFor(f.Project)
	filter := decision.Filter{Category: f.Category, Feature: f.Feature, Stakes: f.Stakes, Statuses: f.Status, Tags: f.Tags, From: dayOf(f.DateAfter), To: dayOf(f.DateBefore)}
	if f.Project != "" {
		filter.Project = scope.Project
	}
	return func(b decision.Brief) bool {
		return filter.Keeps(b) && scope.Covers(b.Project) && (f.PR == 0 || f.PR == b.PR) &&
			b.Confidence >= f.MinConfidence && b.Confidence <= orDefault(f.MaxConfidence, 1) &&
			(f.HasOutcome == nil || *f.HasOutcome == (b.Outcome != ""))
	}
}

type queryResult struct {
	Decisions     []summary         `json:"decisions"`
	Total         int               `json:"total"`
	Query         string            `json:"query"`
	QueryTimeMs   int64             `json:"queryTimeMs"`
	Agent         string            `json:"agent"`
	RetrievalMode string            `json:"retrievalMode"`
	Scores        map[string]scores `json:"scores,omitempty"`
	reply.More
}

type scores struct {
	Semantic float64 `json:"semantic" jsonschema_description:"Always 0: there are no embeddings."`
	Keyword  float64 `json:"keyword"`
	Combined float64 `json:"combined" jsonschema_description:"keyword, weighed by trust."`
}

type summary struct {
	ID              string      `json:"id"`
	Title           string      `json:"title"`
	Category        string      `json:"category"`
	Confidence      float64     `json:"confidence"`
	Stakes          string      `json:"stakes"`
	Status          string      `json:"status"`
	Date            string      `json:"date"`
	Distance        float64     `json:"distance" jsonschema_description:"From 0 to 1; lower is closer."`
	Outcome         string      `json:"outcome,omitempty"`
	Reasons         []reason    `json:"reasons,omitempty"`
	Tags            []string    `json:"tags,omitempty"`
	Pattern         string      `json:"pattern,omitempty"`
	Lessons         string      `json:"lessons,omitempty"`
	ActualResult    string      `json:"actualResult,omitempty"`
	Bridge          *bridge     `json:"bridge,omitempty"`
	CompactionLevel string      `json:"compactionLevel,omitempty"`
	Source          *provenance `json:"source,omitempty" jsonschema_description:"Present if the decision is someone else's."`
}

type provenance struct {
	Agent  string  `json:"agent,omitempty"`
	Author string  `json:"author"`
	Trust  float64 `json:"trust"`
}

// A match is a decision that a search found.
type match struct {
	decision.Decision
	brief          decision.Brief
	text, combined float64
}

// closeness brings a score into the range from 0 to 1.
func closeness(score float64) float64 { return calibrate.Round(score/(score+1), 4) }

func (m match) distance() float64 {
	if m.text == 0 {
		return 0 // it was listed, not found
	}
	return calibrate.Round(1-closeness(m.combined), 4)
}

// search returns the best matches. Trust weighs as it does in iqp_query.
func search(tx *ledger.Tx, in queryInput, limit int) []match {
	keeps, scope := in.Filters.test(tx), tx.ScopeFor(in.Filters.Project)
	query := textindex.Query{Text: in.Query, Weight: func(class textindex.Class) float64 {
		if class.Kind != decision.Kind || !scope.Covers(class.Project) {
			return 0
		}
		return 1
	}}
	var best []match
	seen := map[string]bool{}
	for r, score := range tx.Search(query) {
		if len(best) >= limit && best[limit-1].combined >= score {
			break // weights only lower a score, so nothing later can do better
		}
		d, shows := decision.Shown(tx, r)
		if !shows || seen[d.ID] {
			continue
		}
		seen[d.ID] = true
		m := match{d, d.Brief(tx), score, score * ledger.RankShare(d.Trust(tx))}
		if in.BridgeSide != "" {
			m.combined *= (1 + overlap(in.Query, d.Version.Says.Fields.Object("bridge").Text(in.BridgeSide))) / 2
		}
		if keeps(m.brief) {
			at := len(best)
			for at > 0 && best[at-1].combined < m.combined {
				at--
			}
			best = slices.Insert(best, at, m)
			best = best[:min(len(best), limit)]
		}
	}
	return best
}

// overlap is the share of a query's words that a text holds.
func overlap(query, text string) float64 {
	words := strings.FieldsFunc(strings.ToLower(query), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) })
	text, asked := strings.ToLower(text), len(words)
	missing := slices.DeleteFunc(words, func(word string) bool { return strings.Contains(text, word) })
	return 1 - float64(len(missing))/float64(max(asked, 1))
}

func newest(tx *ledger.Tx, filters queryFilters, limit int) []match {
	var matches []match
	keeps := filters.test(tx)
	for _, b := range (decision.Filter{}).Select(tx) {
		if !keeps(b) {
			continue
		}
		if d, found := b.Load(tx); found {
			slices.Sort(b.Tags)
			matches = append(matches, match{Decision: d, brief: b})
		}
		if len(matches) == limit {
			break
		}
	}
	return matches
}

// summarise keeps as many matches as the budget has room for, and always the first.
func summarise(tx *ledger.Tx, matches []match, in queryInput, budget *reply.Budget) []summary {
	var summaries []summary
	clip := func(text string) string { return budget.ClipTo(text, in.Bytes()/20) }
	for _, m := range matches {
		b, f := m.brief, m.Fields()
		s := summary{
			ID: b.ID, Title: clip(f.Text("decision")), Category: b.Category, Confidence: b.Confidence, Stakes: b.Stakes, Status: b.Status, Date: b.Day,
			Distance: m.distance(), Outcome: b.Outcome, Tags: reply.Prefix(budget, b.Tags), Pattern: clip(b.Pattern), Lessons: clip(f.Text("lessons")),
		}
		if m.text == 0 {
			s.Title = decision.Cut(s.Title, 50)
		}
		if sides := f.Object("bridge"); sides != nil {
			s.Bridge = &bridge{Structure: clip(sides.Text("structure")), Function: clip(sides.Text("function"))}
		}
		if in.IncludeDetail {
			s.ActualResult = clip(f.Text("actual_result"))
		}
		if in.IncludeReasons {
			for _, r := range f.Objects("reasons") {
				s.Reasons = append(s.Reasons, reason{Type: r.Text("type"), Text: clip(r.Text("text"))})
			}
			s.Reasons = reply.Prefix(budget, s.Reasons)
		}
		if b.Foreign {
			s.Source = &provenance{clip(f.Object("provenance").Text("source_agent")), m.Version.Author, m.Trust(tx)}
		}
		if budget.Spend(map[string]scores{b.ID: {0, 0.1234, 0.1234}}); !budget.Offer(s) && len(summaries) > 0 {
			break
		}
		summaries = append(summaries, s)
	}
	return summaries
}

func queryNote(in queryInput, matches []match) note {
	n := note{
		thread: thread{AgentID: in.AgentID}, method: "queryDecisions", kind: "analysis",
		text: fmt.Sprintf("Queried '%s': %d results (%s)", decision.Cut(in.Query, 100), len(matches), cmp.Or(in.RetrievalMode, "semantic")),
	}
	for _, m := range matches[:min(len(matches), 5)] {
		n.hits = append(n.hits, related{strings.Clone(m.ID), m.distance()})
	}
	return n
}

func (s *service) query(tx *ledger.Tx, in queryInput) (queryResult, error) {
	started, budget := time.Now(), in.Budget()
	result := queryResult{Query: budget.Clip(in.Query), Agent: serverName, RetrievalMode: "list", Scores: map[string]scores{}}
	budget.Spend(result.Query)
	var matches []match
	if strings.TrimSpace(in.Query) == "" {
		matches = newest(tx, in.Filters, clamp(cmp.Or(in.Limit, in.TopK), 10, 500))
	} else {
		matches, result.RetrievalMode = search(tx, in, clamp(cmp.Or(in.Limit, in.TopK), 10, 50)), cmp.Or(in.RetrievalMode, "semantic")
		s.notebook.add(tx, queryNote(in, matches))
	}
	result.Decisions = summarise(tx, matches, in, budget)
	for _, m := range matches[:len(result.Decisions)] {
		if m.text > 0 {
			result.Scores[m.ID] = scores{Keyword: closeness(m.text), Combined: closeness(m.combined)}
		}
	}
	result.Total, result.QueryTimeMs, result.More = len(result.Decisions), time.Since(started).Milliseconds(), budget.More("")
	return result, nil
}
