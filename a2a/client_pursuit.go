package a2a

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/meshbridge/meshbridge/internal/sleep"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

const (
	// answerPatience is the least time that an agent gets for its first answer.
	answerPatience = 30 * time.Second
	// outagePatience is how long an agent may be out of reach while it has a task.
	outagePatience = 5 * time.Minute
	shortestPause  = 50 * time.Millisecond
	longestPause   = 5 * time.Second
)

var (
	errNoAnswer = errors.New("it gave no answer in time, and may still do the work")
	errTooLong  = fmt.Errorf("its result takes more than %d MiB", longestAnswer>>20)
)

// A pursuit follows one remote task: by its stream where there is one, and by
// asking again and again where there is none or it breaks.
type pursuit struct {
	link     link
	streams  streamer // nil if the card offers none
	wait     time.Duration
	patience time.Duration
	seen     func(wiring.A2ATask)

	task     *a2a.Task // nil until the first answer
	answered func()
	told     time.Time
	// failing is since when the agent has given nothing but errors, or zero.
	failing time.Time
	// streamed is the bytes that have been added to task since it last came whole, and sizes is those of each artifact.
	streamed int
	sizes    map[a2a.ArtifactID]int
}

func (p *pursuit) run(outer context.Context, begin func(context.Context, *pursuit) error) (wiring.A2ATask, error) {
	ctx, stop := context.WithCancelCause(outer)
	defer stop(nil)
	deadline := time.Now().Add(p.wait)
	timer := time.AfterFunc(max(p.wait, p.patience), func() { stop(errNoAnswer) })
	defer timer.Stop()
	p.answered = func() { timer.Reset(time.Until(deadline)) }

	err := begin(ctx, p)
	if p.task == nil {
		return wiring.A2ATask{}, cmp.Or(context.Cause(ctx), err, fmt.Errorf("%w: its stream ended with nothing in it", a2a.ErrInvalidAgentResponse))
	}
	// From here on the task is known, so a broken stream is only a reason to ask.
	if err := p.chase(ctx); err != nil {
		return wiring.A2ATask{}, err
	}
	if outer.Err() != nil && p.running() {
		return wiring.A2ATask{}, outer.Err()
	}
	return summarise(p.task), nil
}

func (p *pursuit) running() bool {
	return p.task.Status.State == a2a.TaskStateSubmitted || p.task.Status.State == a2a.TaskStateWorking
}

func (p *pursuit) send(ctx context.Context, message *a2a.Message) error {
	// An answer to a question is a blocking call, or the question would be taken for its reply.
	request := &a2a.SendMessageRequest{Message: message, Config: &a2a.SendMessageConfig{AcceptedOutputModes: mediaTypes}}
	if p.streams != nil && p.wait > 0 && message.TaskID == "" {
		return p.drain(p.streams.SendStreamingMessage(ctx, request))
	}
	request.Config.ReturnImmediately = message.TaskID == ""
	return p.take(p.link.SendMessage(ctx, request))
}

func (p *pursuit) get(ctx context.Context, id a2a.TaskID) error {
	return p.take(p.link.GetTask(ctx, &a2a.GetTaskRequest{ID: id}))
}

func (p *pursuit) chase(ctx context.Context) error {
	for pause := shortestPause; p.running() && p.wait > 0; pause = min(2*pause, longestPause) {
		if p.streams != nil && p.streamed <= longestAnswer {
			_ = p.drain(p.streams.SubscribeToTask(ctx, &a2a.SubscribeToTaskRequest{ID: p.task.ID})) // asking tells the rest
		}
		if p.streamed > longestAnswer {
			return errTooLong
		}
		if p.running() && !sleep.For(ctx, pause) {
			return nil
		}
		// An older stream does not repeat what was missed, so even its end is followed by a look.
		switch err := p.get(ctx, p.task.ID); {
		case err == nil || !p.running() || ctx.Err() != nil:
		case errors.Is(err, a2a.ErrTaskNotFound), errors.Is(err, a2a.ErrUnauthenticated):
			return err
		case p.failing.IsZero():
			p.failing = time.Now()
		case time.Since(p.failing) > outagePatience:
			return err
		}
	}
	return nil
}

func (p *pursuit) drain(events iter.Seq2[a2a.Event, error]) error {
	for event, err := range events {
		if err := p.take(event, err); err != nil || !p.running() {
			return err
		}
	}
	return nil
}

func (p *pursuit) take(event a2a.Event, err error) error {
	if err != nil {
		return err
	}
	chunk, isChunk := event.(*a2a.TaskArtifactUpdateEvent)
	first := p.task == nil
	if _, whole := event.(*a2a.Task); whole || first {
		p.streamed, p.sizes = 0, map[a2a.ArtifactID]int{}
	}
	if isChunk {
		if p.weigh(chunk); p.streamed > longestAnswer && !first {
			return errTooLong
		}
	}
	p.task, p.failing = apply(p.task, event), time.Time{}
	if first {
		p.answered()
	}
	// A result may come a word at a time, and each notice holds all of it.
	if !isChunk || time.Since(p.told) > time.Second {
		p.told = time.Now()
		p.seen(summarise(p.task))
	}
	return nil
}

// weigh counts a chunk towards the result's size, since gRPC limits only each message.
func (p *pursuit) weigh(chunk *a2a.TaskArtifactUpdateEvent) {
	id := chunk.Artifact.ID
	if !chunk.Append {
		p.streamed, p.sizes[id] = p.streamed-p.sizes[id], 0
	}
	encoded, _ := json.Marshal(chunk.Artifact) // it has just been decoded
	p.streamed, p.sizes[id] = p.streamed+len(encoded), p.sizes[id]+len(encoded)
}

// apply returns a task, which may be nil, as an event leaves it. A bare message is a finished task.
func apply(task *a2a.Task, event a2a.Event) *a2a.Task {
	if task == nil {
		info := event.TaskInfo()
		task = &a2a.Task{ID: info.TaskID, ContextID: info.ContextID, Status: a2a.TaskStatus{State: a2a.TaskStateWorking}}
	}
	switch event := event.(type) {
	case *a2a.Task:
		return event
	case *a2a.Message:
		task.Status = a2a.TaskStatus{State: a2a.TaskStateCompleted}
		task.Artifacts = append(task.Artifacts, &a2a.Artifact{Parts: event.Parts})
	case *a2a.TaskStatusUpdateEvent:
		task.Status = event.Status
	case *a2a.TaskArtifactUpdateEvent:
		switch at := slices.IndexFunc(task.Artifacts, func(a *a2a.Artifact) bool { return a.ID == event.Artifact.ID }); {
		case at < 0:
			task.Artifacts = append(task.Artifacts, event.Artifact)
		case event.Append:
			task.Artifacts[at].Parts = append(task.Artifacts[at].Parts, event.Artifact.Parts...)
		default:
			task.Artifacts[at] = event.Artifact
		}
	}
	return task
}

func summarise(task *a2a.Task) wiring.A2ATask {
	summary := wiring.A2ATask{ID: string(task.ID), ContextID: task.ContextID, State: stateName(task.Status.State)}
	var texts []string
	for _, artifact := range task.Artifacts {
		if text := gather(&summary, artifact.Parts); text != "" {
			texts = append(texts, text)
		}
	}
	summary.Text = strings.Join(texts, "\n\n")
	if task.Status.Message != nil {
		summary.Message = gather(&summary, task.Status.Message.Parts)
	}
	// Many agents answer in their last status, with no artifact.
	if summary.Text == "" && task.Status.State == a2a.TaskStateCompleted {
		summary.Text, summary.Message = summary.Message, ""
	}
	return summary
}

// gather adds data and files to a summary, and returns the text, whose parts may be pieces of a word.
func gather(summary *wiring.A2ATask, parts a2a.ContentParts) string {
	var text strings.Builder
	for _, part := range parts {
		switch content := part.Content.(type) {
		case a2a.Text:
			text.WriteString(string(content))
		case a2a.Data:
			object, isObject := content.Value.(map[string]any)
			if !isObject {
				object = map[string]any{"value": content.Value}
			}
			summary.Data = append(summary.Data, object)
		case a2a.URL:
			summary.Files = append(summary.Files, strings.TrimSpace(part.Filename+" "+string(content)))
		case a2a.Raw:
			summary.Files = append(summary.Files, fmt.Sprintf("%s (%s)", cmp.Or(part.Filename, "unnamed"), count(int64(len(content)), "byte")))
		}
	}
	return text.String()
}
