package manifold

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
)

const (
	// mostRunning is more than a hub sends at once, so that tasks that wait do not hold up the rest.
	mostRunning  = 64
	backlogBytes = 64 << 20
	// Counting every task as at least this big admits 256, those whose results await confirmation included.
	smallestShare = backlogBytes / 256

	defaultTimeout = 30 * time.Second
	longestTimeout = time.Hour
	// restGrace is how long past its timeout the hub keeps a REST caller waiting.
	restGrace = 2 * time.Second

	keyArgument = "idempotency_key"
	longestKey  = 256
)

// A task is one that the agent has been sent.
type task struct {
	// link is nil for a task that a mesh peer brought.
	link *link
	// frame is the whole task_request, and fields its task.
	frame, fields gjson.Result
	arrived       time.Time

	request hmp.Request
	// signer is the address that signed it, listed or not, and digest that of what was signed.
	signer, digest string
}

// accept starts a task or refuses it, and never makes the socket's reader wait for another.
func (l *link) accept(ctx context.Context, s *session, received gjson.Result, size int) {
	a, t := l.agent, &task{link: l, frame: received, fields: received.Get("task"), arrived: time.Now()}
	if t.fields.Get("id").Type != gjson.String {
		l.logger.Warn("the Manifold hub sent a task with no id to answer")
		return
	}
	share := int64(max(size, smallestShare))
	var refusal *hmp.Error
	switch {
	case size > largestFrame:
		refusal = problem(hmp.KindTooLarge, "args", "the task takes more than %d MiB; send it in parts", largestFrame>>20)
	case !a.backlog.TryAcquire(share):
		refusal = unavailable("too many tasks are under way, and this one was not run; send it again later")
	}
	if refusal != nil {
		_ = s.send(resultFrame{"task_result", a.finish(t, failed(refusal))}) // A failed socket ends the session.
		return
	}
	a.tasks.Go(func() {
		defer a.backlog.Release(share)
		answer := a.finish(t, a.perform(ctx, t))
		ctx, cancel := context.WithDeadline(ctx, t.deadline().Add(restGrace))
		defer cancel()
		l.deliver(ctx, answer)
	})
}

// Answer implements wiring.Hubs. With no hub to grant it anything, the task must be a listed signer's.
func (a hubPort) Answer(ctx context.Context, encoded json.RawMessage) (json.RawMessage, error) {
	if _, err := a.ready(ctx); err != nil {
		return nil, errors.New("this node's Manifold agent can't answer")
	}
	t := &task{fields: gjson.ParseBytes(encoded), arrived: time.Now()}
	answer := a.finish(t, a.perform(ctx, t))
	answer.ExecutedBy = a.options.Name
	return json.Marshal(answer)
}

// deadline allows for the hub passing on whatever a REST caller wrote, such as "500" or 0.
func (t *task) deadline() time.Time {
	if milliseconds := t.fields.Get("timeout_ms").Float(); milliseconds >= 1 {
		return t.arrived.Add(time.Duration(min(milliseconds, float64(longestTimeout.Milliseconds()))) * time.Millisecond)
	}
	return t.arrived.Add(defaultTimeout)
}

func (a *Agent) perform(ctx context.Context, t *task) result {
	ctx, cancel := context.WithDeadline(ctx, t.deadline())
	defer cancel()
	if a.running.Acquire(ctx, 1) != nil {
		return timedOut("the task's time ran out before its turn came, and it was not run")
	}
	defer a.running.Release(1)
	if err := a.admit(ctx, t); err != nil {
		return failed(hmp.AsError(err))
	}
	output, err := a.service.Call(ctx, t.request)
	switch {
	case err == nil:
		return result{Status: success, Output: a.withLevel(t, output)}
	case ctx.Err() != nil:
		return timedOut("the task's time ran out; a write may have been applied, so retry it with the same " + keyArgument)
	}
	return failed(a.withRemedy(t, *hmp.AsError(err)))
}

// admit works out the task's request and whose it is.
func (a *Agent) admit(ctx context.Context, t *task) error {
	command := t.fields.Get("command")
	if command.Type != gjson.String {
		return problem(hmp.KindInvalid, "command", `must be the name of an operation, such as "iqp_query"`)
	}
	t.request.Operation = command.Str
	arguments, err := argumentsOf(t.fields.Get("args"))
	if err != nil {
		return err
	}
	var use nonce
	if arguments[signedField] != nil {
		arguments, use, err = a.openSigned(t, arguments)
	} else {
		use, err = a.openBeside(t)
	}
	if err != nil {
		return err
	}
	key := gjson.ParseBytes(arguments[keyArgument])
	if key.IsBool() || key.Type == gjson.JSON || len(key.String()) > longestKey {
		return problem(hmp.KindInvalid, keyArgument, "must be a string of at most %d bytes", longestKey)
	}
	t.request.RetryKey = key.String()
	delete(arguments, keyArgument)
	t.request.Arguments, _ = json.Marshal(arguments) // Each value has just been parsed.

	if t.link != nil {
		t.request.Caller = t.link.caller
	}
	signer, listed := a.options.Signers[t.signer]
	if !listed && t.link == nil {
		return &hmp.Error{Kind: hmp.KindUnauthenticated, Message: "a task that comes without a hub must be signed by one of manifold.signers"}
	} else if !listed {
		return nil // A stranger's signature gains nothing, so there is nothing to replay.
	}
	t.request.Caller = hmp.Caller{Name: "manifold:" + t.signer, Role: signer.Role, Sees: signer.Sees}
	if t.link != nil {
		t.request.Caller.Role, t.request.Caller.Sees = max(signer.Role, t.link.caller.Role), min(signer.Sees, t.link.caller.Sees)
	}
	// Anyone can copy a task from the hub's history. A write's key makes the copy do
	// nothing, but a read, here or of another network, would show the copier what it may not see.
	operation := a.operations()[t.request.Operation]
	repeatable := t.request.RetryKey != "" && !operation.ReadOnly && operation.Toolset != "agents"
	return a.nonces.spend(ctx, use, repeatable)
}

// argumentsOf also unwraps an object that was sent as JSON text.
func argumentsOf(args gjson.Result) (arguments map[string]json.RawMessage, err error) {
	if args.Type != gjson.Null && json.Unmarshal([]byte(args.String()), &arguments) != nil {
		return nil, problem(hmp.KindInvalid, "args", `must be an object, such as {"query": "fire risk"}`)
	}
	return arguments, nil
}
