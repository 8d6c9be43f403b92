package a2a

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
)

var (
	errCancelled = errors.New("the caller cancelled the task")
	errLost      = &hmp.Error{Kind: hmp.KindUnavailable, Message: "the node restarted, and an erasure had taken the message; send it again, with the same messageId"}
)

// A runner takes one task to its end: it runs the operation, and then follows
// what that started. It alone changes the task's state.
type runner struct {
	*Server
	task *task
	// order is zero for a resumed task whose message was erased.
	order order
	// wanted ends when the caller cancels, or the server stops waiting for operations.
	wanted context.Context
	// quoting is from just before the last call.
	quoting context.Context
}

func (s *Server) newRunner(t *task, order order) *runner {
	r := &runner{Server: s, task: t, order: order, quoting: context.Background()}
	r.wanted, t.cancel = context.WithCancelCause(s.lasting)
	t.ended = make(chan struct{})
	t.committed.Store(t.now().Watch == nil && !r.onlyReads() && !r.lingers())
	return r
}

// resume takes up a stored task. Running its operation again is safe, because of the retry key.
func (s *Server) resume(t *task) {
	if t.idle {
		s.push(t)
		return
	}
	var found order
	if w, err := t.words(s.open); err == nil && len(w.History) > 0 {
		found, _ = orderOf(w.History[0], t.now().Caller) // it was read once before
	}
	s.newRunner(t, found).start()
}

func (r *runner) start() {
	if !r.spawn(r.run) {
		r.abandon()
	}
}

// abandon gives up a task that never ran.
func (r *runner) abandon() {
	r.giveUp()
	r.finish()
}

// giveUp fails a task in memory alone, so that its message can be sent again.
func (r *runner) giveUp() {
	r.task.mu.Lock()
	defer r.task.mu.Unlock()
	failed := *r.task.now()
	failed.State, failed.Note = a2a.TaskStateFailed, "The task could not be stored; send the message again, with the same messageId."
	r.task.current.Store(&failed)
}

func (r *runner) finish() {
	r.task.cancel(nil)
	r.tasks.release(r.task)
	r.task.rest()
}

func (r *runner) run() {
	defer r.finish()
	r.push(r.task)
	var err error
	if r.task.now().Watch == nil {
		r.task.report("")
		err = r.execute(false)
	}
	for err == nil && !r.task.now().State.Terminal() && r.open.Err() == nil {
		err = r.follow()
	}
	if err != nil && r.open.Err() == nil {
		r.logger.Error("an A2A task could not be stored", "error", err)
		r.giveUp()
	}
}

func (r *runner) onlyReads() bool { return r.skills[r.order.Operation].ReadOnly }

// lingers reports whether the task goes on after its operation. A wait for
// consent does so unasked, since input-required is itself a prompt reply.
func (r *runner) lingers() bool {
	asked := r.task.now().Lingers || (r.order.Operation == consentOperation && r.mayAsk())
	return asked && r.mayFollow(r.order.Operation)
}

// mayFollow reports whether an operation starts something that the task's owner may read.
func (r *runner) mayFollow(operation string) bool {
	s, starts := sequels[operation]
	return starts && r.skills[s.poll].OpenTo(r.task.now().Caller)
}

func (r *runner) mayAsk() bool { return r.order.wait == nil || *r.order.wait }

// call runs an operation as the task's owner.
func (r *runner) call(ctx context.Context, request hmp.Request) (result json.RawMessage, err error) {
	// What the operation has done is stored even if the server is stopping.
	if r.quoting, err = r.node.Quoting(context.Background()); err != nil {
		return nil, err
	}
	return r.service.Call(ctx, request)
}

func (r *runner) callWith(ctx context.Context, operation string, arguments map[string]any) (json.RawMessage, error) {
	encoded, err := json.Marshal(arguments)
	if err != nil {
		return nil, err
	}
	return r.call(ctx, hmp.Request{Operation: operation, Arguments: encoded, Caller: r.task.now().Caller})
}

// execute runs the message's operation, and stores what came of it. Its error is the store's.
func (r *runner) execute(consented bool) error {
	if r.order.Operation == "" {
		return r.refuse(errLost)
	}
	ctx, request := r.lasting, r.order.Request
	if r.onlyReads() {
		ctx = r.wanted // a write is never interrupted, since it might commit all the same
	}
	request.Progress = func(progress hmp.Progress) { r.task.report(describeProgress(progress)) }
	result, err := r.call(ctx, request)
	if refusal := r.needsConsent(err); refusal != nil {
		// A request that the node filed itself lifts its own refusal, so this is a further one.
		if !consented || refusal.Consent != "" {
			return r.askConsent(refusal)
		}
		if r.task.now().Watch.Question != r.stake(refusal) {
			return r.refuse(&hmp.Error{Kind: hmp.KindConflict, Message: "what it would do has changed since the owner was asked; send it again"})
		}
		request.Caller.Person = true
		result, err = r.call(ctx, request)
	}
	switch {
	case err != nil && r.lasting.Err() != nil:
		return err
	case err != nil && ctx.Err() != nil:
		return r.settle(outcome{state: a2a.TaskStateCanceled})
	case err != nil:
		return r.refuse(err)
	}
	reply := outcome{state: a2a.TaskStateCompleted}
	if r.lingers() {
		reply = beginSequel(request.Operation, result)
	}
	reply.artifact = artifactOf(request, result)
	return r.settle(reply)
}

// An outcome is a task's next state. note must quote nothing.
type outcome struct {
	state    a2a.TaskState
	note     string
	artifact *a2a.Artifact
	failure  a2a.ContentParts
	watch    *watch
}

func (r *runner) settle(o outcome) error {
	err := r.task.change(r.quoting, func(record *record, w *words) error {
		record.State, record.Note, w.Failure = o.state, o.note, o.failure
		if o.watch != nil {
			record.Watch = o.watch
		}
		if o.artifact != nil {
			w.Artifacts = append(w.Artifacts, o.artifact)
		}
		r.task.committed.Store(false)
		return nil
	})
	r.push(r.task)
	return err
}

// refuse is the one place where a kind of error becomes a task's state.
func (r *runner) refuse(cause error) error {
	err, state := hmp.AsError(cause), a2a.TaskStateFailed
	switch err.Kind {
	case hmp.KindUnauthenticated, hmp.KindForbidden, hmp.KindNeedsPerson:
		state = a2a.TaskStateRejected
	}
	details := map[string]any{"kind": string(err.Kind), "message": err.Message}
	if err.Field != "" {
		details["field"] = err.Field
	}
	text := err.Message
	if r.order.Operation != "" {
		text = fmt.Sprintf("Could not run %.80s: %s", r.order.Operation, text)
	}
	return r.settle(outcome{state: state, failure: a2a.ContentParts{a2a.NewTextPart(text), a2a.NewDataPart(map[string]any{"error": details})}})
}

func artifactOf(request hmp.Request, result json.RawMessage) *a2a.Artifact {
	return &a2a.Artifact{ID: a2a.NewArtifactID(), Name: request.Operation, Parts: a2a.ContentParts{
		a2a.NewTextPart(describeResult(request, result)), a2a.NewDataPart(gjson.ParseBytes(result).Value()),
	}}
}
