package gmp

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/store"
)

// The records that say who does a task. Only remarks hold text, so erasing one changes no task's state.
const (
	Leases  = ledger.Kind[Lease]("lease")
	Claims  = ledger.Kind[Claim]("task claim")
	Steps   = ledger.Kind[Step]("task step")
	Remarks = ledger.Kind[Remark]("task remark")
)

// Why a grantor ends a lease.
const (
	stalled  = "stalled"
	offline  = "offline"
	reopened = "reopened"
)

// What a step can say besides in-progress, completed and failed.
const (
	released = "released"
	lost     = "lost"    // the holder's node has told it so
	noted    = "noted"   // and it has taken note
	refused  = "refused" // the grantor's answer to a provisional claim
)

// ofTask is embedded by the records that bear on a task's state.
type ofTask struct {
	watched
	Task store.ID `json:"task"`
}

// Keys implements ledger.Keyed.
func (o ofTask) Keys() []store.Key { return []store.Key{taskKey(o.Task)} }

// A Holder is who does a task. With neither Caller nor Contractor it is whichever of the agent's callers accepts first.
type Holder struct {
	Agent      string `json:"agent"`
	Caller     string `json:"caller,omitempty"`
	Contractor string `json:"contractor,omitempty" jsonschema_description:"The outside agent that does it, such as a2a:NAME."`
}

func (h Holder) String() string {
	switch {
	case h.Contractor != "":
		return h.Contractor
	case h.Caller != "":
		return fmt.Sprintf("%s (caller %q)", h.Agent, h.Caller)
	}
	return h.Agent
}

// A Lease grants a task, or with the same Number renews or ends that grant.
type Lease struct {
	ofTask
	// Term is the proposal that named the grantor, or zero for the task's creator.
	Term   store.ID  `json:"term,omitzero"`
	Number uint64    `json:"number"`
	Holder Holder    `json:"holder"`
	Until  time.Time `json:"until"`
	// Claim is the provisional claim that it confirms.
	Claim store.ID `json:"claim,omitzero"`
	// Delegated says that the grantor chose the holder, and so will choose the next.
	Delegated bool `json:"delegated,omitempty"`
	// Met says that the holder was connected. One that syncs by other means is never missed.
	Met   bool   `json:"met,omitempty"`
	Ended string `json:"ended,omitempty"`
}

// Check implements ledger.Body.
func (l Lease) Check(*store.Header) error {
	if !slices.Contains([]string{"", stalled, offline, reopened}, l.Ended) || max(len(l.Holder.Agent), len(l.Holder.Caller), len(l.Holder.Contractor)) > longestName {
		return errors.New("a lease ends as stalled, offline or reopened, and its names take at most 255 bytes")
	}
	return nil
}

const longestName = 255

// A Claim is made when the grantor is out of reach. It lasts as long as a lease would.
type Claim struct {
	ofTask
	// After is the highest lease number that the claimant knew. A higher one beats the claim.
	After uint64 `json:"after,omitempty"`
	// Renews says that the claimant held that lease.
	Renews bool `json:"renews,omitempty"`
	// First is the claim that this one prolongs, whose id it keeps.
	First store.ID `json:"first,omitzero"`
}

// Check implements ledger.Body.
func (Claim) Check(*store.Header) error { return nil }

// A Step is a holder's report under one lease or claim.
type Step struct {
	ofTask
	Lease    uint64   `json:"lease,omitempty"`
	Claim    store.ID `json:"claim,omitzero"`
	Status   string   `json:"status"`
	Progress int      `json:"progress,omitempty"`
	Remark   store.ID `json:"remark,omitzero"`
}

// Check implements ledger.Body.
func (s Step) Check(*store.Header) error {
	if !slices.Contains([]string{inProgress, completed, failed, released, lost, noted, refused}, s.Status) || s.Progress < 0 || s.Progress > 100 {
		return errors.New("a step needs a known status, and progress from 0 to 100")
	}
	return nil
}

// A Remark is a task's line in the diary.
type Remark struct {
	Task    store.ID `json:"task"`
	Project string   `json:"project,omitempty"`
	Type    string   `json:"type"`
	Event   string   `json:"event"`
	// Note is the holder's own text, such as the result.
	Note string `json:"note,omitempty"`
}

// The diary's entry types that remarks take.
const (
	assignment = "task_assignment"
	event      = "event"
	conflict   = "conflict"
)

// Check implements ledger.Body.
func (r Remark) Check(*store.Header) error {
	if !slices.Contains([]string{assignment, event, conflict}, r.Type) {
		return errors.New("a remark is a task_assignment, event or conflict")
	}
	return nil
}

// Keys implements ledger.Keyed.
func (r Remark) Keys() []store.Key { return []store.Key{remarksKey(r.Task)} }

// Summary implements ledger.Summarised.
func (r Remark) Summary() ledger.Summary {
	return ledger.Summary{Kind: "diary", Text: sentences(r.Event, r.Note), Project: r.Project, EntryType: r.Type, Thread: r.Task.String()}
}

// Quote implements ledger.Quoting.
func (r Remark) Quote(tx *ledger.Tx, _ *store.Record, summary ledger.Summary) ledger.Summary {
	return captioned(summary, taskTitle(tx, r.Task))
}
