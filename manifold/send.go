package manifold

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

const (
	// largestArguments leaves room in a frame for their second, signed and escaped, copy.
	largestArguments = 2 << 20

	delegateCommand  = "task"
	delegateTimeout  = 10 * time.Minute
	delegateAttempts = 8
)

// Send implements wiring.Hubs. A hub delivers at most once, so a task that may not
// have arrived is sent again, with a new id and nonce but the same key.
func (a hubPort) Send(ctx context.Context, task wiring.HubTask) (answer wiring.HubResult, err error) {
	key, err := a.ready(ctx)
	if err != nil {
		return answer, err
	}
	if task, err = prepare(task); err != nil {
		return answer, err
	}
	var l *link
	for attempts, pause := 1, 2*a.timing.firstRetry; ; attempts, pause = attempts+1, min(2*pause, a.timing.lastRetry) {
		// Every attempt takes the same hub, since on another the name may be another agent's.
		if l == nil && task.Carrier == nil {
			if l, err = a.choose(ctx, task.Hub, task.Target); len(a.links) == 0 {
				return answer, err // no wait will bring one
			}
		}
		if l != nil || task.Carrier != nil {
			answer, err = attempt(ctx, l, key, task)
		}
		answer.Attempts = attempts
		if attempts >= task.Attempts || !worthRetrying(answer, err) || !rest(ctx, pause) {
			return answer, err
		}
	}
}

func prepare(task wiring.HubTask) (wiring.HubTask, error) {
	task.Timeout = min(cmp.Or(task.Timeout, defaultTimeout), longestTimeout)
	if len(task.Arguments) > largestArguments {
		return task, problem(hmp.KindTooLarge, "args", "take more than %d MiB; send them in parts", largestArguments>>20)
	}
	arguments, err := argumentsOf(gjson.ParseBytes(task.Arguments))
	if err != nil {
		return task, err
	}
	if arguments[signedField] != nil {
		return task, problem(hmp.KindInvalid, "args."+signedField, "is where the signature goes; give the argument another name")
	}
	if task.To != "" {
		if task.To, err = ParseAddress(task.To); err != nil {
			return task, problem(hmp.KindInvalid, "signer", "%v", err)
		}
	}
	delete(arguments, keyArgument)
	if task.Arguments = []byte("{}"); len(arguments) > 0 {
		task.Arguments, _ = json.Marshal(arguments) // Each value has just been parsed.
	}
	if task.Key != "" {
		task.Arguments = withField(task.Arguments, keyArgument, task.Key)
	}
	return task, nil
}

func attempt(ctx context.Context, l *link, key wallet, task wiring.HubTask) (answer wiring.HubResult, err error) {
	want, args := signedResult{Task: uuid.NewString(), Command: task.Command}, task.Arguments
	if task.Sign {
		s := key.signTask(cmp.Or(task.To, task.Target), task.Command, args)
		args, want.Request = withField(args, signedField, s), digestOf(s.Payload)
	}
	fields, _ := json.Marshal(frame{ // plain data, and JSON that has been parsed
		"id": want.Task, "target": task.Target, "command": task.Command, "args": args, "timeout_ms": max(task.Timeout.Milliseconds(), 1), "created_at": timestamp(),
	})
	ctx, cancel := context.WithTimeout(ctx, task.Timeout)
	defer cancel()
	var received gjson.Result
	if l != nil {
		received, err = l.carry(ctx, want.Task, fields)
	} else {
		fields, err = task.Carrier(ctx, fields)
		received = gjson.ParseBytes(fields)
	}
	if errors.Is(err, errSilent) {
		return wiring.HubResult{Status: "timeout", Error: err.Error()}, nil
	} else if err != nil {
		return answer, err
	}
	answer = wiring.HubResult{
		Status: received.Get("status").Str, Error: received.Get("error").Str, ExecutedBy: received.Get("executed_by").Str, Output: []byte(received.Get("output").Raw),
	}
	if err = openResult(&answer, want); err == nil && task.To != "" && answer.Signer != task.To && answer.Status == success {
		err = fmt.Errorf("its answer is not signed by %s", task.To)
	}
	if err != nil {
		return wiring.HubResult{}, &hmp.Error{Kind: hmp.KindConflict, Message: fmt.Sprintf("the task for %.80s may have run, but %v", task.Target, err)}
	}
	if isEcho(answer) {
		answer.Error += " (between federated hubs this can mean that the task ran, and its result was lost; have the agent's hub dial this one)"
	}
	return answer, nil
}

func (l *link) carry(ctx context.Context, id string, task json.RawMessage) (gjson.Result, error) {
	s, err := l.current(ctx)
	if err != nil {
		return gjson.Result{}, err
	}
	received, err := s.ask(ctx, id, frame{"type": "task_request", "task": task})
	switch {
	case errors.Is(err, errLongAnswer):
		return received, &hmp.Error{Kind: hmp.KindTooLarge, Message: "the task ran, but " + err.Error()}
	case err != nil && !errors.Is(err, errSilent):
		return received, unavailable("the link to the Manifold hub %s broke, and the task may have run: %v", l.label, err)
	}
	return received.Get("result"), err
}

// isEcho recognises a hub's false rejection of a task that it has forwarded. Every attempt would run and end so.
func isEcho(answer wiring.HubResult) bool {
	return answer.Status == "rejected" && strings.HasPrefix(answer.Error, "Duplicate task ID")
}

func worthRetrying(answer wiring.HubResult, err error) bool {
	switch {
	case err != nil:
		return hmp.AsError(err).Kind == hmp.KindUnavailable
	case answer.Status != "rejected":
		return answer.Status == "timeout" || answer.Status == "not_found"
	case answer.ExecutedBy == "" && len(answer.Output) == 0: // the hub's own, for its rate or its queue
		return !isEcho(answer)
	}
	return gjson.GetBytes(answer.Output, "error.kind").Str == string(hmp.KindUnavailable)
}

// Delegate implements hmp.Contractor. The agent is a target, which gets the
// command "task", or TARGET/COMMAND.
func (a hubPort) Delegate(ctx context.Context, agent string, work hmp.Work) (string, error) {
	target, command, chosen := strings.Cut(agent, "/")
	arguments, _ := json.Marshal(frame{"task_id": work.TaskID, "title": work.Title, "description": work.Description}) // plain data
	answer, err := a.Send(ctx, wiring.HubTask{
		Target: target, Command: cmp.Or(command, delegateCommand), Arguments: arguments, Key: work.Key,
		// Whoever may delegate must not get the node's signature on a command of their choice.
		Sign: !chosen, Timeout: delegateTimeout, Attempts: delegateAttempts,
	})
	if err == nil && answer.Status != success {
		err = fmt.Errorf("%.80s answered %.40s: %.1000s", target, answer.Status, answer.Error)
	}
	return gjson.ParseBytes(answer.Output).String(), err
}
