// Package events reads the record set as one ordered stream of changes. No event
// is stored: each is made from the records when it is read, so a cursor outlives
// a restart and erased text is in none.
package events

import (
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/store"
)

// What can happen to a statement, besides the standings that the ledger names.
const (
	added    = "added"
	restored = "restored"
	erased   = "erased"
)

var changes = []string{added, ledger.Replaced, ledger.Retracted, ledger.Archived, ledger.Disputed, restored, erased}

// An event is one thing that happened to one statement.
type event struct {
	Cursor string `json:"cursor" jsonschema_description:"Identifies the event, and resumes after it."`
	Change change `json:"change"`
	Kind   string `json:"kind,omitempty" jsonschema_description:"concept, fact, relation, diary, decision, goal, task, proposal, vote and so on. An erasure has none."`
	ID     string `json:"id" jsonschema_description:"The statement, as other results name it. An erasure gives its record's id."`
	Record string `json:"record,omitempty" jsonschema_description:"The statement's record, where that is not id."`

	Name       string       `json:"name,omitempty"`
	Text       string       `json:"text,omitempty"`
	Project    string       `json:"project,omitempty"`
	Thread     string       `json:"thread,omitempty" jsonschema_description:"A diary entry's. For a note on a task, the task's id."`
	Tags       []string     `json:"tags,omitempty"`
	Concepts   []ledger.Ref `json:"concepts,omitempty"`
	ReplacedBy []store.ID   `json:"replaced_by,omitempty"`
	Clipped    bool         `json:"clipped,omitempty" jsonschema_description:"Text or lists were cut; record_get has the whole."`

	Author     string           `json:"author" jsonschema_description:"Who made the change."`
	Caller     string           `json:"caller"`
	Trust      float64          `json:"trust"`
	Visibility store.Visibility `json:"visibility"`
	Recorded   time.Time        `json:"recorded"`
}

// An entry is an encoded event, with what it takes to say who gets it.
type entry struct {
	op.Item
	place  place
	change string
	// cause is the record that made the change, and subject the one that it
	// happened to. Neither has its body, and an erasure has no subject.
	cause, subject *store.Record
	// about is the subject's summary, less its text.
	about       ledger.Summary
	bookkeeping bool
}

// weight is roughly the memory that an entry holds.
func (e *entry) weight() int {
	weight := 700 + len(e.JSON)
	for _, ref := range e.about.Concepts {
		weight += 48 + len(ref.ID) + len(ref.Name) + len(ref.Project)
	}
	for _, tag := range e.about.Tags {
		weight += 16 + len(tag)
	}
	return weight
}
