// Package graph is the concept graph: concepts, the facts and diary entries
// linked to them, and typed relations. Nobody owns a concept; each author owns
// its statements about it.
package graph

import (
	"bytes"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/store"
)

// What results call the graph's statements.
const (
	KindConcept  = "concept"
	KindFact     = "fact"
	KindRelation = "relation"
	KindDiary    = "diary"
	// KindDecision is that of package decision, whose statements may be about a concept too.
	KindDecision = "decision"
)

// Limits on any record, in bytes. They are wider than the operations' own, so
// that imports fit.
const (
	MaxName = 4096
	MaxText = 1 << 20
)

// Versions name and describe concepts.
const Versions = ledger.Kind[Version]("concept")

var conceptNamespace = uuid.MustParse("8f1d6a52-7c0e-5b39-9a47-3e2b5d90c6f1")

// NewRef returns the concept that a name stands for in a project. Its id is
// derived from both, so agents that name it apart meet in one concept.
func NewRef(project, name string) ledger.Ref {
	return ledger.Ref{ID: uuid.NewSHA1(conceptNamespace, []byte(project+"\x00"+name)).String(), Name: name, Project: project}
}

func checkRef(ref ledger.Ref) error {
	if ref.ID == "" || max(len(ref.ID), len(ref.Name), len(ref.Project)) > MaxName {
		return errors.New("a concept needs an id, and its id, name and project may each take at most 4096 bytes")
	}
	return nil
}

// A Version sets some of a concept's fields and leaves the nil ones as they
// were. It does not simply repeat them, since they may come from a more private version.
type Version struct {
	ledger.Ref
	Description *string   `json:"description,omitzero"`
	Type        *string   `json:"type,omitzero"`
	Tags        []string  `json:"tags,omitzero"`
	Metadata    op.Object `json:"metadata,omitzero"`
}

// Check implements ledger.Body.
func (v Version) Check(*store.Header) error { return checkRef(v.Ref) }

// Keys implements ledger.Keyed.
func (v Version) Keys() []store.Key { return []store.Key{nameKey(v.Name)} }

// Movable implements ledger.Movable.
func (Version) Movable() {}

// Summary implements ledger.Summarised.
func (v Version) Summary() ledger.Summary {
	var c Concept
	c.apply(v)
	return c.summary()
}

// Fold implements ledger.Folded.
func (v Version) Fold(tx *ledger.Tx, r *store.Record) (ledger.Summary, bool) {
	c, _ := Load(tx, v.ID)
	return c.summary(), slices.Contains(c.sources[:], r.ID)
}

// A Concept is its live versions laid over one another: for each field, the latest shows.
type Concept struct {
	ledger.Ref
	Description, Type string
	Tags              []string
	Metadata          op.Object
	// Versions are the live ones, earliest first. A concept that is only the end
	// of a relation, or the subject of facts, has none.
	Versions []ledger.Statement[Version]
	// Visibility is the widest level at which the concept is known.
	Visibility store.Visibility

	mesh    store.ID
	sources [fieldCount]store.ID // the version that each field comes from
}

const (
	nameField = iota
	descriptionField
	typeField
	tagsField
	fieldCount
)

// Load returns the concept with an id, if the caller can see a live statement about it.
func Load(tx *ledger.Tx, id string) (Concept, bool) {
	if c, ok := LoadDescribed(tx, id); ok {
		return c, true
	}
	if r := firstLive(tx, id); r != nil {
		return Concept{Ref: refIn(tx, r, id), Visibility: tx.Reach(r)}, true
	}
	return Concept{}, false
}

// firstLive returns a live fact or relation about a concept, or nil.
func firstLive(tx *ledger.Tx, id string) *store.Record {
	for _, kind := range []string{KindFact, KindRelation} {
		for r := range tx.Find(ledger.About(kind, id)) {
			if tx.Live(r) {
				return r
			}
		}
	}
	return nil
}

// CurrentName returns a concept's name today, which a record may predate.
func CurrentName(tx *ledger.Tx, ref ledger.Ref) string {
	if c, ok := LoadDescribed(tx, ref.ID); ok {
		return c.Name
	}
	return ref.Name
}

// LoadDescribed is Load for concepts that have a live version.
func LoadDescribed(tx *ledger.Tx, id string) (Concept, bool) {
	versions := ledger.Ordered(slices.Collect(Versions.Live(tx, ledger.About(KindConcept, id))))
	// What a vote has fixed lies over whatever is said later.
	slices.SortStableFunc(versions, func(a, b ledger.Statement[Version]) int { return voted(a) - voted(b) })
	return fold(versions, tx.Mesh(), store.Private), len(versions) > 0
}

func voted(version ledger.Statement[Version]) int {
	if ledger.Moved(version.Record) {
		return 1
	}
	return 0
}

// fixes reports whether a vote has fixed a field that a version sets otherwise.
func (c Concept) fixes(v Version) bool {
	return slices.ContainsFunc(c.Versions, func(fixed ledger.Statement[Version]) bool {
		return ledger.Moved(fixed.Record) && (v.Name != c.Name ||
			(fixed.Says.Description != nil && v.Description != nil && *v.Description != c.Description) ||
			(fixed.Says.Tags != nil && v.Tags != nil && !slices.Equal(v.Tags, c.Tags)))
	})
}

func refIn(tx *ledger.Tx, r *store.Record, id string) ledger.Ref {
	summary, _ := tx.Summarise(r)
	for _, ref := range summary.Concepts {
		if ref.ID == id {
			return ref
		}
	}
	return ledger.Ref{ID: id}
}

// At returns the concept as readers at a level see it. A new version at that
// level may repeat what this holds and disclose nothing.
func (c Concept) At(level store.Visibility) Concept { return fold(c.Versions, c.mesh, level) }

// fold returns the concept as readers at a level see it.
func fold(versions []ledger.Statement[Version], mesh store.ID, level store.Visibility) Concept {
	c := Concept{mesh: mesh}
	for _, version := range versions {
		reach := ledger.ReachIn(mesh, version.Record)
		if reach < level {
			continue
		}
		v := version.Says
		for field, sets := range [fieldCount]bool{
			nameField: true, descriptionField: v.Description != nil, typeField: v.Type != nil, tagsField: v.Tags != nil,
		} {
			if sets {
				c.sources[field] = version.ID
			}
		}
		c.apply(v)
		c.Versions = append(c.Versions, version)
		c.Visibility = max(c.Visibility, reach)
	}
	return c
}

func (c *Concept) apply(v Version) {
	c.Ref = v.Ref
	if v.Description != nil {
		c.Description = *v.Description
	}
	if v.Type != nil {
		c.Type = *v.Type
	}
	if v.Tags != nil {
		c.Tags = v.Tags
	}
	if v.Metadata != nil {
		c.Metadata = v.Metadata
	}
}

// shows reports whether a version would change nothing.
func (c Concept) shows(v Version) bool {
	changed := c
	changed.apply(v)
	return len(c.Versions) > 0 && changed.Ref == c.Ref && changed.Description == c.Description && changed.Type == c.Type &&
		slices.Equal(changed.Tags, c.Tags) && bytes.Equal(changed.Metadata, c.Metadata)
}

func (c Concept) summary() ledger.Summary {
	text := c.Description
	if text == "" {
		text = c.Type
	} else if c.Type != "" {
		text += " (" + c.Type + ")"
	}
	return ledger.Summary{Kind: KindConcept, ID: c.ID, Name: c.Name, Text: text, Project: c.Project, Tags: c.Tags, Concepts: []ledger.Ref{c.Ref}}
}

// Describe writes a new version of a concept, unless it already reads so both
// to the caller and at that level. current is what Load returned, if anything.
func Describe(tx *ledger.Tx, current Concept, v Version, level store.Visibility) (written bool, err error) {
	if current.shows(v) && current.At(level).shows(v) {
		return false, nil
	}
	v = current.absorbing(tx, v, level)
	_, err = Versions.Write(tx, v, level, ledger.Heads(current.Versions, level)...)
	return err == nil, err
}

// absorbing moves into v what is left of the caller's versions that it partly
// overrides, so that search stops finding those by their outdated words.
func (c Concept) absorbing(tx *ledger.Tx, v Version, level store.Visibility) Version {
	for _, version := range c.Versions {
		old := version.Says
		overridden := (old.Description != nil && v.Description != nil) || (old.Type != nil && v.Type != nil) || (old.Tags != nil && v.Tags != nil)
		if !overridden || !tx.Wrote(version.Record) || tx.Reach(version.Record) < level {
			continue
		}
		if v.Description == nil && c.sources[descriptionField] == version.ID {
			v.Description = old.Description
		}
		if v.Type == nil && c.sources[typeField] == version.ID {
			v.Type = old.Type
		}
		if v.Tags == nil && c.sources[tagsField] == version.ID {
			v.Tags = old.Tags
		}
	}
	return v
}
