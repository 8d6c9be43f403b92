package iqp

import (
	"slices"
	"strings"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/graph"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/internal/textindex"
)

// negligible ranks a class after all others, without hiding it.
const negligible = 1e-9

// filters narrow a search. The zero value lets everything through.
type filters struct {
	Kind     string    `json:"kind,omitempty" jsonschema:"maxLength=256" jsonschema_description:"concept, fact, relation, diary or decision."`
	Tag      string    `json:"tag,omitempty" jsonschema:"maxLength=256"`
	Author   string    `json:"author,omitempty" jsonschema:"maxLength=256" jsonschema_description:"A DID, or me."`
	From     op.Moment `json:"from,omitzero"`
	To       op.Moment `json:"to,omitzero"`
	MinTrust float64   `json:"min_trust,omitempty" jsonschema:"minimum=0,maximum=1"`
}

// A sieve applies filters and a project scope in one transaction.
type sieve struct {
	filters
	tx    *ledger.Tx
	scope ledger.Scope
	kinds []string
	// past, if set, gathers the matches that no longer stand.
	past *past
}

func newSieve(tx *ledger.Tx, f filters, project string) (s sieve, err error) {
	if !f.To.End().IsZero() && f.To.End().Before(f.From.Start()) {
		return s, fault.Field("to", "is before from; swap them")
	}
	if f.Author, err = agentNamed(tx, "author", f.Author); err != nil {
		return s, err
	}
	f.Tag = strings.TrimSpace(f.Tag)
	kinds := strings.FieldsFunc(strings.ToLower(f.Kind), func(r rune) bool { return r == ',' || r == ' ' })
	return sieve{filters: f, tx: tx, scope: tx.ScopeFor(project), kinds: kinds}, nil
}

// agentNamed returns the DID that an argument stands for, or "" if it is blank.
func agentNamed(tx *ledger.Tx, field, name string) (string, error) {
	switch name = strings.TrimSpace(name); {
	case name == "" || strings.HasPrefix(name, "did:"):
		return name, nil
	case strings.EqualFold(name, "me") || name == tx.AgentName():
		return tx.Self(), nil
	}
	return "", fault.Field(field, `%.80q is not an agent; give a DID as results show it (did:hmp:…), or "me"`, name)
}

// weight ranks a class by trust in its author, or leaves it out. A stranger's
// word counts half, so that it is still found when nobody else has spoken.
func (s sieve) weight(class textindex.Class) float64 {
	if !s.scope.Covers(class.Project) || s.Author != "" && class.Author != s.Author ||
		len(s.kinds) > 0 && !slices.Contains(s.kinds, class.Kind) {
		return 0
	}
	trust := s.tx.Trust(class.Author)
	if trust < s.MinTrust {
		return 0
	}
	return ledger.RankShare(trust)
}

func (s sieve) query(text string) textindex.Query {
	q := textindex.Query{Text: text, Weight: s.weight, From: s.From.Start(), To: s.To.End()}
	if s.Tag != "" {
		q.Tags = []string{s.Tag}
		// A concept lends its tags to its facts, so it must stay in the index's
		// sight even when the filters will not let it be a result.
		q.Weight = func(class textindex.Class) float64 {
			if class.Kind == graph.KindConcept && s.scope.Covers(class.Project) {
				return max(s.weight(class), negligible)
			}
			return s.weight(class)
		}
	}
	return q
}

// hasTag reports whether a claim, or a concept that it is about, has the tag
// now. The index only knows that one had it once.
func (s sieve) hasTag(claim ledger.Claim) bool {
	among := func(tags []string) bool {
		return slices.ContainsFunc(tags, func(tag string) bool { return strings.EqualFold(tag, s.Tag) })
	}
	return s.Tag == "" || among(claim.Tags) || slices.ContainsFunc(claim.Concepts, func(ref ledger.Ref) bool {
		concept, _ := graph.LoadDescribed(s.tx, ref.ID)
		return among(concept.Tags)
	})
}

// admits applies every filter but time to a claim as one author made it.
func (s sieve) admits(claim ledger.Claim, author string) bool {
	return s.weight(textindex.Class{Kind: claim.Kind, Author: author, Project: claim.Project}) > 0 && s.hasTag(claim) &&
		(claim.Belief == nil || claim.Trust >= s.MinTrust)
}

func (s sieve) inTime(at time.Time) bool {
	return !at.Before(s.From.Start()) && (s.To.End().IsZero() || !at.After(s.To.End()))
}
