package iqp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/graph"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/hmp/internal/reply"
	"github.com/meshbridge/meshbridge/internal/textindex"
	"github.com/meshbridge/meshbridge/store"
)

const (
	defaultLimit = 10
	// lookAhead bounds the search for better results behind a run of bare names or disputed statements.
	lookAhead = 100
)

type queryInput struct {
	Query     string `json:"query" jsonschema:"minLength=1,maxLength=4096" jsonschema_description:"A question or keywords."`
	Limit     int    `json:"limit,omitempty" jsonschema:"minimum=1,maximum=1000"`
	Scope     string `json:"scope,omitempty" jsonschema:"enum=local,enum=mesh"`
	TimeoutMS int    `json:"timeout_ms,omitempty" jsonschema:"minimum=1,maximum=30000"`
	Project   string `json:"project,omitempty" jsonschema_description:"Default: the current one; * for all."`
	filters
	AsOf op.Moment `json:"as_of,omitzero"`
	reply.Paging
}

type queryResult struct {
	Results []hit    `json:"results"`
	Peers   *canvass `json:"peers,omitempty"`
	History string   `json:"history_of,omitempty" jsonschema_description:"The id of a concept with a retracted fact that matches."`
	outcome
}

// A ranked is a claim that answers a query.
type ranked struct {
	ledger.Claim
	score float64
	via   string // the peer that told of it, if this node does not hold it
}

func query(tx *ledger.Tx, in queryInput, heard *hearing) (queryResult, error) {
	if strings.TrimSpace(in.Query) == "" {
		return queryResult{}, fault.Field("query", "is blank; give a question or keywords")
	}
	s, err := newSieve(tx.AsOf(in.AsOf.End()), in.filters, in.Project)
	if err != nil {
		return queryResult{}, err
	}
	offset, err := offsetOf(in.Paging)
	if err != nil {
		return queryResult{}, err
	}
	s.past = new(past)
	best := s.best(in.Query, cmp.Or(in.Limit, defaultLimit))
	if heard != nil {
		best = heard.merge(s, best, cmp.Or(in.Limit, defaultLimit))
	}
	result := queryResult{outcome: outcome{Unresolved: true}}
	if len(best) > 0 {
		result = present(best, offset, in)
	}
	if concept := s.past.worthReading(s.tx, best); concept != nil && s.filters == (filters{}) {
		result.History, result.Suggestion = fmt.Sprintf("%.80s", concept.ID), lookBack(*concept)
	} else if len(best) == 0 {
		result.Suggestion = s.nextStep(in)
	}
	return result, nil
}

// best returns the n claims that best answer a query, best first.
func (s sieve) best(text string, n int) []ranked {
	var best []ranked
	seen, repeats := map[string]bool{}, map[store.ID]bool{}
	for r, score := range s.tx.Search(s.query(text)) {
		// Repeats of a statement are known by their records, which spares gathering them all again.
		if repeats[r.ID] {
			continue
		}
		claim, live := s.tx.Claim(r)
		if !live {
			s.past.note(r, score)
		}
		if !live || seen[claim.ID] || !s.admits(claim, r.Author) {
			continue
		}
		seen[claim.ID] = true
		for _, repeat := range claim.Records {
			repeats[repeat.ID] = true
		}
		found, at := ranked{Claim: claim, score: score * standingShare(claim)}, len(best)
		for at > 0 && best[at-1].score < found.score {
			at--
		}
		best = slices.Insert(best, at, found)
		// Standing only lowers a score, so nothing later can beat this one's.
		if len(best) >= n && (best[n-1].score >= score || len(best) >= n+lookAhead) {
			break
		}
	}
	best = s.withNamedFirst(text, best)
	return best[:min(len(best), n)]
}

// withNamedFirst puts a concept ahead of its own facts when the query is just its name.
func (s sieve) withNamedFirst(text string, best []ranked) []ranked {
	text = strings.TrimSpace(text)
	first := slices.IndexFunc(best, func(r ranked) bool { return strings.EqualFold(r.Name, text) })
	if first < 0 {
		return best
	}
	// Taking the place of the first statement about it keeps a stranger's concept from jumping the queue.
	lead := best[first]
	for _, ref := range lead.Concepts[:min(len(lead.Concepts), 1)] {
		concept, _ := graph.LoadDescribed(s.tx, ref.ID)
		for _, version := range slices.Backward(concept.Versions) {
			if claim, shows := s.tx.Claim(version.Record); shows && s.admits(claim, version.Author) && s.inTime(claim.At) {
				best = slices.DeleteFunc(best, func(r ranked) bool { return r.ID == claim.ID })
				return slices.Insert(best, min(first, len(best)), ranked{Claim: claim, score: lead.score})
			}
		}
	}
	return best
}

// nextStep says why a search found nothing, as far as the caller may know, and what to try.
func (s sieve) nextStep(in queryInput) string {
	if s.filters != (filters{}) {
		if found := (sieve{tx: s.tx, scope: s.scope}).best(in.Query, 1); found != nil {
			return fmt.Sprintf("The filters rule out every match. Without them, the best is of kind %q.", found[0].Kind)
		}
	}
	if !s.scope.All {
		if found := (sieve{tx: s.tx, scope: ledger.Scope{All: true}}).best(in.Query, 1); found != nil {
			return fmt.Sprintf(`Nothing matches in this project, but something does in %.80q. Set project to "*" to search them all.`, found[0].Project)
		}
	}
	for r := range s.tx.Search(textindex.Query{Text: in.Query, Weight: s.weight}) {
		if !s.tx.Live(r) {
			return "Only statements that were retracted, replaced or archived match. Read concept_history, or set as_of to an earlier date."
		}
	}
	return "Nothing recorded matches. Try other words; or find out, then keep the answer with concept_remember, " +
		"or a guess with diary_write as a hypothesis."
}
