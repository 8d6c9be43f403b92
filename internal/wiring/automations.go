package wiring

import (
	"context"
	"slices"
	"time"

	"github.com/meshbridge/meshbridge/store"
)

// Automations holds those that the owner has configured. It need not
// check callers: the operations do.
type Automations interface {
	// List describes the automations and the event sinks.
	List(context.Context) (automations, sinks []AutomationStatus, err error)
	// Run reads one that List names, and mirrors the reading. It returns an *AutomationFailure if the source is at fault.
	Run(ctx context.Context, name string, dryRun bool) (Differences, error)
}

// An AutomationStatus describes an automation, or a sink, for which a run is a delivery.
type AutomationStatus struct {
	Name        string             `json:"name"`
	Description string             `json:"description,omitempty"`
	Kind        string             `json:"kind" jsonschema_description:"The source or destination: mcp, http, command, mqtt, nats, webhook or blackboard."`
	When        string             `json:"when" jsonschema_description:"Its schedule, or on arrival, or on demand."`
	Level       store.Visibility   `json:"visibility" jsonschema_description:"What an automation writes, or the most private that a sink gets."`
	State       string             `json:"state" jsonschema_description:"waiting, before the first run; ok; failing; or disconnected."`
	DryRun      bool               `json:"dry_run,omitempty" jsonschema_description:"It is configured to write nothing."`
	LastRun     time.Time          `json:"last_run,omitzero"`
	LastSuccess time.Time          `json:"last_success,omitzero"`
	LastChange  time.Time          `json:"last_change,omitzero"`
	LastError   *AutomationFailure `json:"last_error,omitempty" jsonschema_description:"It stays after later runs have succeeded."`
	Dropped     int                `json:"dropped,omitempty" jsonschema_description:"Messages that came faster than the limit."`
}

// An AutomationFailure says why a run failed.
type AutomationFailure struct {
	Time time.Time `json:"time"`
	// Problem quotes nothing that came from outside, so it may be logged.
	Problem string `json:"problem"`
	// Detail may hold addresses and the source's own words, which no mapping has chosen to publish.
	Detail string `json:"detail,omitempty" jsonschema_description:"Only for a caller that sees private records."`
}

func (f *AutomationFailure) Error() string {
	if f.Detail == "" {
		return f.Problem
	}
	return f.Problem + ": " + f.Detail
}

// A Reading is what an automation has found to be so of one concept.
type Reading struct {
	// Automation names the caller in the records, as "automation:NAME".
	Automation string
	// Level is the records' visibility. Zero means private.
	Level store.Visibility

	Concept, Project string
	// Key keeps apart concepts of the same name, such as the lists of two networks.
	Key         string
	Description string
	Tags        []string

	Facts []string
	// Seen says when the source last saw a fact to hold, for those where that was not just now.
	Seen map[string]time.Time
	// LeftOut counts the items that the automation's filter kept from Facts.
	LeftOut int
	// Snapshot retracts the automation's other facts about the concept.
	Snapshot bool
	// Diary is an event to note, unless it is the last that the automation noted of the concept.
	Diary string

	// DryRun works out the differences and stores nothing.
	DryRun bool
}

// Differences are what a Reading changed, or would have.
type Differences struct {
	Concept ConceptRef
	Level   store.Visibility
	DryRun  bool
	// Described says that the concept is new, or has a new description or tags.
	Described          bool
	Added, Retracted   []string
	Unchanged, LeftOut int
	// Diary is the entry that was written, if any.
	Diary string

	// RetractedAt holds the widest level at which each of Retracted was known. It
	// is narrower than Level for a fact from before the automation was widened.
	RetractedAt map[string]store.Visibility
}

// A ConceptRef names a concept.
type ConceptRef struct{ ID, Name, Project string }

// Changed reports whether readers at the automation's level would notice anything.
func (d Differences) Changed() bool {
	return d.ChangedFor(func(level store.Visibility) bool { return level >= d.Level })
}

// ChangedFor reports whether a reader of some levels would notice anything.
func (d Differences) ChangedFor(reads func(store.Visibility) bool) bool {
	return d.Described || d.Diary != "" || len(d.Added)+len(d.RetractedFor(reads)) > 0
}

// RetractedFor returns those of Retracted that a reader of some levels could have known.
func (d Differences) RetractedFor(reads func(store.Visibility) bool) []string {
	return slices.DeleteFunc(slices.Clone(d.Retracted), func(text string) bool { return !reads(d.RetractedAt[text]) })
}
