package graph

import (
	"fmt"
	"slices"
	"strings"

	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/store"
)

type saveInput struct {
	Name        string           `json:"name" jsonschema:"minLength=1,maxLength=256"`
	Description string           `json:"description,omitempty" jsonschema:"maxLength=65536" jsonschema_description:"What it is. Supersedes the last description."`
	Facts       []string         `json:"facts,omitempty" jsonschema:"maxItems=1000" jsonschema_description:"Short statements to add, each true by itself."`
	Replaces    []store.ID       `json:"replaces,omitempty" jsonschema:"maxItems=1000" jsonschema_description:"Ids of the facts that these facts correct."`
	Snapshot    bool             `json:"snapshot,omitempty" jsonschema_description:"facts is the whole list: retract your other facts on it."`
	Tags        []string         `json:"tags,omitempty" jsonschema:"maxItems=64"`
	Relations   []RelationInput  `json:"relations,omitempty" jsonschema:"maxItems=1000"`
	Project     string           `json:"project,omitempty" jsonschema:"maxLength=256" jsonschema_description:"Default: the current one; - for none."`
	Visibility  store.Visibility `json:"visibility,omitempty"`
	ID          string           `json:"id,omitempty" jsonschema:"maxLength=256" jsonschema_description:"Only to rename a concept or keep an outside id."`
}

// A RelationInput is a relation as a caller gives it.
type RelationInput struct {
	Type       string   `json:"type" jsonschema:"minLength=1,maxLength=128" jsonschema_description:"is-a, part-of, causes, supports, contradicts, depends-on, related-to or your own."`
	Target     string   `json:"target" jsonschema_description:"Concept name or id."`
	Confidence *float64 `json:"confidence,omitempty" jsonschema:"minimum=0,maximum=1"`
}

type saveResult struct {
	ledger.Ref
	ledger.Audience
	Created        bool       `json:"created"`
	FactIDs        []store.ID `json:"fact_ids,omitempty" jsonschema_description:"The ids of the facts given, in order; the first 50."`
	FactsAdded     int        `json:"facts_added"`
	FactsRetired   int        `json:"facts_retired,omitempty"`
	RelationsAdded int        `json:"relations_added"`
	Notes          []string   `json:"notes,omitempty"`
}

const (
	maxFact       = 65536
	maxTag        = 256
	listedFactIDs = 50
)

// A saving is one concept_publish or concept_remember under way.
type saving struct {
	tx     *ledger.Tx
	level  store.Visibility
	result saveResult
	facts  []*store.Record // the caller's records of the facts given
}

func publish(tx *ledger.Tx, in saveInput) (saveResult, error) { return save(tx, in, tx.ShareLevel) }

func remember(tx *ledger.Tx, in saveInput) (saveResult, error) { return save(tx, in, tx.KeepLevel) }

func save(tx *ledger.Tx, in saveInput, levelFor func(store.Visibility, string) store.Visibility) (saveResult, error) {
	project, err := tx.ProjectFor(in.Project)
	if err != nil {
		return saveResult{}, err
	}
	s := &saving{tx: tx, level: levelFor(in.Visibility, project)}
	s.result.Audience = ledger.AudienceOf(s.level)
	if err := s.describe(in, project); err != nil {
		return saveResult{}, err
	}
	for _, step := range []func(saveInput) error{s.addFacts, s.replace, s.snapshot, s.relate} {
		if err := step(in); err != nil {
			return saveResult{}, err
		}
	}
	return s.result, nil
}

func (s *saving) note(text string) {
	if !slices.Contains(s.result.Notes, text) {
		s.result.Notes = append(s.result.Notes, text)
	}
}

func (s *saving) describe(in saveInput, project string) (err error) {
	name := strings.TrimSpace(in.Name)
	var current Concept
	var exists bool
	version := Version{Ref: ledger.Ref{ID: CanonicalID(strings.TrimSpace(in.ID)), Name: name, Project: project}}
	if version.ID == "" {
		current, exists = Subject(s.tx, project, name, s.level)
		version.Ref = current.Ref
	} else if current, exists = LoadDescribed(s.tx, version.ID); exists && in.Project == "" {
		version.Project = current.Project
	}
	if in.Description != "" {
		version.Description = &in.Description
	}
	if version.Tags, err = CleanTags(in.Tags); err != nil {
		return err
	}
	s.result.Ref, s.result.Created = version.Ref, !exists
	if current.fixes(version) {
		s.note("A vote has fixed this concept's name, description or tags, so yours are kept in its history but don't show; consensus_propose can change them.")
	}
	_, err = Describe(s.tx, current, version, s.level)
	return err
}

// CleanTags trims the tags argument and drops blanks and repeats. Nil stays nil.
func CleanTags(tags []string) ([]string, error) {
	clean := tags[:0]
	for i, tag := range tags {
		if tag = strings.TrimSpace(tag); len(tag) > maxTag {
			return nil, fault.At(fault.TooLarge, fmt.Sprintf("tags[%d]", i), "takes %d bytes; the limit is %d", len(tag), maxTag)
		}
		if tag != "" && !slices.Contains(clean, tag) {
			clean = append(clean, tag)
		}
	}
	return clean, nil
}

func (s *saving) addFacts(in saveInput) error {
	add := factAdder(s.tx, s.result.Ref, s.level)
	for i, text := range in.Facts {
		text, err := cleanFact(i, text)
		if err != nil {
			return err
		}
		said, err := add(text)
		if err != nil {
			return err
		}
		s.facts = append(s.facts, said.Own)
		if said.Added {
			s.result.FactsAdded++
		}
		if s.tx.Reach(said.Own) > s.level {
			s.note("Some of these facts were already shared more widely, and still are.")
		}
		if i < listedFactIDs {
			s.result.FactIDs = append(s.result.FactIDs, said.ID)
		}
	}
	return nil
}

func (s *saving) replace(in saveInput) error {
	if len(in.Replaces) == 0 {
		return nil
	}
	if len(s.facts) == 0 {
		return fault.Field("replaces", "needs facts to put in their place; to withdraw a fact, use record_retract")
	}
	restated := map[string]bool{}
	for _, fact := range s.facts {
		summary, _ := s.tx.Summarise(fact)
		restated[summary.Same] = true
	}
	var targets []*store.Record
	for i, id := range in.Replaces {
		old, ok := Entries.Read(s.tx.Get(id))
		if !ok {
			return fault.At(fault.NotFound, fmt.Sprintf("replaces[%d]", i), "no fact has the id %s; concept_get lists the facts with their ids", id)
		}
		if restated[old.Says.Summary().Same] {
			continue
		}
		// Naming a fact that was replaced meanwhile makes the two replacements rivals.
		said := []*store.Record{old.Record}
		if claim, live := standingClaim(s.tx, old.Record); live {
			said = s.tx.Changeable(claim.Records)
			s.result.FactsRetired++
		}
		targets = append(targets, said...)
	}
	if _, err := s.tx.Retire(targets, s.facts, ""); err != nil {
		return err
	}
	if ledger.Widest(targets) > s.level {
		s.note("The old fact is more visible than the new, so its other readers still see it; publish the correction to reach them.")
	}
	if slices.ContainsFunc(targets, s.tx.Live) || s.tx.Attribute(s.facts[0]).Standing == ledger.Disputed {
		s.note("This correction is disputed: the old fact is another author's, or has another replacement. concept_get shows both sides.")
	}
	return nil
}

// standingClaim returns what a record said, if anyone still says it.
func standingClaim(tx *ledger.Tx, r *store.Record) (ledger.Claim, bool) {
	for _, restatement := range tx.Restatements(r) {
		if claim, live := tx.Claim(restatement); live {
			return claim, true
		}
	}
	return ledger.Claim{}, false
}

func (s *saving) snapshot(in saveInput) error {
	if !in.Snapshot {
		return nil
	}
	if in.Facts == nil {
		return fault.Field("facts", "is required with snapshot; give [] to retract all your facts on this concept")
	}
	listed := map[string]bool{}
	for _, text := range in.Facts {
		listed[strings.TrimSpace(text)] = true
	}
	var departed []*store.Record
	for fact := range Entries.Find(s.tx, ledger.About(KindFact, s.result.ID)) {
		if s.tx.Wrote(fact.Record) && !listed[fact.Says.Content] && s.tx.LiveForAnyone(fact.Record) {
			departed = append(departed, fact.Record)
		}
	}
	s.result.FactsRetired += len(departed)
	_, err := s.tx.Retire(departed, nil, "")
	return err
}

func (s *saving) relate(in saveInput) error {
	for i, relation := range in.Relations {
		target, level, err := Link(s.tx, fmt.Sprintf("relations[%d].target", i), relation.Target, s.result.Project, s.level)
		if err != nil {
			return err
		}
		said, err := Relate(s.tx, relation.between(s.result.Ref, target), level)
		if err != nil {
			return err
		}
		if said.Added {
			s.result.RelationsAdded++
		}
		if level < s.level {
			s.note(fmt.Sprintf("A relation is %s, because its target is; publish the target and state the relation again to share it.", level))
		}
	}
	return nil
}
