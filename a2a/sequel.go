package a2a

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/sleep"
)

const (
	consentOperation = "consent_request"
	longestWatch     = 30 * 24 * time.Hour
	pollSeconds      = 60
)

// A watch is what an unfinished task is waiting for.
type watch struct {
	Sequel  string    `json:"sequel"`
	Subject string    `json:"subject"`
	Until   time.Time `json:"until"`
	// Question is set when the task's own operation is held back for consent. It
	// is the hash of the call and its effect.
	Question string `json:"question,omitempty"`
}

// A sequel says how to follow what an operation starts. Its result has the
// subject's id and status, and so does that of poll.
type sequel struct {
	noun           string
	poll, argument string
	// While the subject has no final status, the task is in state, and says waiting.
	state   a2a.TaskState
	waiting string
	final   map[string]a2a.TaskState
	// undo, if set, takes the subject back when the task is cancelled.
	undo          string
	undoArguments func(id string) map[string]any
}

var delegation = sequel{
	noun: "mesh task", poll: "task_get", argument: "task_id",
	state: a2a.TaskStateWorking, waiting: "Waiting for the assignee of mesh task %s.",
	final: map[string]a2a.TaskState{"completed": a2a.TaskStateCompleted, "failed": a2a.TaskStateFailed, "cancelled": a2a.TaskStateCanceled},
	undo:  "task_edit", undoArguments: func(id string) map[string]any { return map[string]any{"task_id": id, "status": "cancelled"} },
}

// sequels are by the operation that starts them.
var sequels = map[string]sequel{
	"consensus_propose": {
		noun: "proposal", poll: "consensus_status", argument: "proposal_id",
		state: a2a.TaskStateWorking, waiting: "Waiting for the votes on proposal %s.",
		// A vote that says no has still done its work.
		final: map[string]a2a.TaskState{"accepted": a2a.TaskStateCompleted, "rejected": a2a.TaskStateCompleted, "lapsed": a2a.TaskStateFailed},
	},
	"task_delegate": delegation,
	"task_assign":   delegation,
	consentOperation: {
		noun: "consent", poll: "consent_status", argument: "consent_id",
		state: a2a.TaskStateInputRequired,
		waiting: "A person must agree to this, and no message can do so for them. The node's owner can run: meshbridge consent give %s. " +
			"The task then goes on by itself; get it, or subscribe to it.",
		final: map[string]a2a.TaskState{
			"given": a2a.TaskStateCompleted, "refused": a2a.TaskStateRejected, "expired": a2a.TaskStateFailed, "withdrawn": a2a.TaskStateCanceled,
		},
		undo: "record_retract", undoArguments: func(id string) map[string]any { return map[string]any{"id": id} },
	},
}

// judge returns the state that a result puts a task in.
func (s sequel) judge(result json.RawMessage) outcome {
	id, status := gjson.GetBytes(result, "id").Str, gjson.GetBytes(result, "status").Str
	if state, isFinal := s.final[status]; isFinal {
		return outcome{state: state, note: fmt.Sprintf("The %s is %s.", s.noun, status)}
	}
	return outcome{state: s.state, note: fmt.Sprintf(s.waiting, id)}
}

// beginSequel is judge for the result of the operation that starts a sequel.
func beginSequel(operation string, result json.RawMessage) outcome {
	o := sequels[operation].judge(result)
	if !o.state.Terminal() {
		o.watch = &watch{Sequel: operation, Subject: gjson.GetBytes(result, "id").Str, Until: time.Now().Add(longestWatch)}
	}
	return o
}

// follow looks at the task's subject once, and either settles the task or waits for news.
func (r *runner) follow() error {
	w := r.task.now().Watch
	s := sequels[w.Sequel]
	cancelled := errors.Is(context.Cause(r.wanted), errCancelled)
	result, err := r.callWith(r.lasting, s.poll, map[string]any{s.argument: w.Subject})
	if err != nil && hmp.AsError(err).Kind == hmp.KindUnavailable {
		sleep.For(r.open, time.Second)
		return nil
	} else if err != nil {
		return r.refuse(err)
	}
	switch o := s.judge(result); {
	case o.state == a2a.TaskStateCompleted && w.Question != "":
		return r.execute(true)
	case o.state.Terminal():
		o.artifact = artifactOf(hmp.Request{Operation: s.poll}, result)
		return r.settle(o)
	case cancelled:
		return r.withdraw(s, w.Subject)
	case time.Now().After(w.Until):
		return r.settle(outcome{state: a2a.TaskStateFailed, note: fmt.Sprintf("No outcome came in 30 days; %s tells how %s %s stands.", s.poll, s.noun, w.Subject)})
	}
	// This result is not used, since an erasure during the wait would keep it from being stored.
	ctx, stop := context.WithCancel(r.wanted)
	defer stop()
	defer context.AfterFunc(r.open, stop)()
	if _, err := r.callWith(ctx, s.poll, map[string]any{s.argument: w.Subject, "wait_seconds": pollSeconds}); err != nil {
		sleep.For(ctx, time.Second)
	}
	return nil
}

// withdraw ends a cancelled task, and says truly what has become of its subject.
func (r *runner) withdraw(s sequel, subject string) error {
	note := fmt.Sprintf("The %s %s still stands, and is no longer followed.", s.noun, subject)
	if s.undo != "" {
		if _, err := r.callWith(r.lasting, s.undo, s.undoArguments(subject)); err == nil {
			note = fmt.Sprintf("The %s %s is withdrawn.", s.noun, subject)
		}
	}
	return r.settle(outcome{state: a2a.TaskStateCanceled, note: note})
}

// needsConsent returns a refusal that the owner's consent may lift. Operations that always
// need a person, such as those on keys, members and trust, are not skills and can't be had so.
func (r *runner) needsConsent(err error) *hmp.Error {
	if _, offered := r.skills[r.order.Operation]; err == nil || !offered || !r.mayAsk() {
		return nil
	}
	if refusal := hmp.AsError(err); refusal.Kind == hmp.KindNeedsPerson && refusal.Effect != "" {
		return refusal
	}
	return nil
}

// quotation matches the stored text in an effect, which is always written with %q.
var quotation = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// question is the request for consent to the task's call, whole. It names the
// task, so that one consent lets one call through. It becomes a record, so it
// leaves out what the effect quotes: an erasure would miss that copy.
func (r *runner) question(refusal *hmp.Error) map[string]any {
	return map[string]any{
		"action":  r.skills[r.order.Operation].Title + ". " + quotation.ReplaceAllLiteralString(refusal.Effect, `"…"`),
		"kind":    r.order.Operation,
		"context": map[string]any{"arguments": r.order.Arguments, "a2a_task": r.task.now().Name},
	}
}

// stake is a hash of the call and all that it would do.
func (r *runner) stake(refusal *hmp.Error) string { return digest(r.order.RetryKey + refusal.Effect) }

// askConsent asks the node's owner. If that can't be done, as for a call too long to show, the refusal stands.
func (r *runner) askConsent(refusal *hmp.Error) error {
	if !r.mayFollow(consentOperation) {
		return r.refuse(refusal)
	}
	id, consent := refusal.Consent, sequels[consentOperation]
	if id == "" {
		result, err := r.callWith(r.lasting, consentOperation, r.question(refusal))
		if err != nil {
			return r.refuse(refusal)
		}
		// Whatever the status, since a crash may have come between the asking and this.
		id = gjson.GetBytes(result, "id").Str
	}
	return r.settle(outcome{
		state: consent.state, note: fmt.Sprintf(consent.waiting, id),
		watch: &watch{Sequel: consentOperation, Subject: id, Until: time.Now().Add(longestWatch), Question: r.stake(refusal)},
	})
}
