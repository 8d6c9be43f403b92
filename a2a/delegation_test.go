package a2a

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

// A signalling client says when a message has become a remote task, and the node has been told.
type signalling struct {
	wiring.A2AClient
	begun chan string
	// outages is how many more times the agent is out of reach when a task is gone back to.
	outages *atomic.Int32
}

func (c signalling) Send(ctx context.Context, agent string, message wiring.A2AMessage, wait time.Duration, seen func(wiring.A2ATask)) (wiring.A2ATask, error) {
	first := true
	return c.A2AClient.Send(ctx, agent, message, wait, func(task wiring.A2ATask) {
		if seen(task); first {
			c.begun <- task.ID
		}
		first = false
	})
}

func (c signalling) Follow(ctx context.Context, agent, taskID string, wait time.Duration, seen func(wiring.A2ATask)) (wiring.A2ATask, error) {
	if c.outages.Add(-1) >= 0 {
		return wiring.A2ATask{}, &hmp.Error{Kind: hmp.KindUnavailable, Message: "the network is not up yet"}
	}
	return c.A2AClient.Follow(ctx, agent, taskID, wait, seen)
}

// delegating opens a rig that can delegate to "a2a:far".
func delegating(t *testing.T, far *rig) (near *rig, begun chan string) {
	client := signalling{newClient(map[string]Remote{"far": {URL: far.url, Token: "writer"}}), make(chan string, 8), new(atomic.Int32)}
	client.outages.Store(2)
	return openRig(t, nodetest.New(t, nodetest.Connect(wiring.Ports{A2A: client})), Options{}), client.begun
}

// delegate makes a mesh task, and delegates it by an A2A task.
func (r *rig) delegate(title string) (meshTask, id gjson.Result) {
	writer := r.node.As(callers[r.caller])
	goal := writer.Do("goal_create", `{"title":"Open the gate"}`).Get("id")
	meshTask = writer.Do("task_create", `{"goal_id":%s,"title":%s}`, goal, title).Get("id")
	return meshTask, r.begin(`{"operation":"task_delegate","arguments":{"task_id":%s,"assignee":"a2a:far"}}`, meshTask)
}

func TestADelegatedTaskResumesAndItsResultReachesTheDiary(t *testing.T) {
	far := newRig(t)
	far.node.Do("concept_publish", `{"name":"Gate","facts":["the code is 4711"]}`)
	release := far.hold()
	near, begun := delegating(t, far)
	meshTask, id := near.delegate("What is the gate code?")
	<-begun
	near.await(id, "status.message", "Waiting for the assignee")
	near.restart()
	release()

	expectText(t, near.await(id, "status.state", "COMPLETED"), "artifacts.1.parts.1.data.result", "4711")
	expectText(t, near.node.Do("diary_read", `{"thread":%s}`, meshTask), "entries.#.content", "4711")
	nodetest.Expect(t, far.rpc("1.0", "ListTasks", "{}"), "result.totalSize", "1")
}

func TestCancellingADelegationCancelsTheMeshTaskAndTheRemoteOne(t *testing.T) {
	far := newRig(t)
	far.hold()
	near, begun := delegating(t, far)
	meshTask, id := near.delegate("What is the gate code?")
	remote := gjson.ParseBytes(nodetest.Arguments("%s", <-begun))
	nodetest.Expect(t, near.rpc("1.0", "CancelTask", `{"id":%s}`, id), "result.status.state", `"TASK_STATE_CANCELED"`)
	nodetest.Expect(t, near.node.Do("task_get", `{"task_id":%s}`, meshTask), "status", `"cancelled"`)
	far.await(remote, "status.state", "CANCELED")
}

func TestARemoteFailureFailsTheMeshTask(t *testing.T) {
	near, _ := delegating(t, newRig(t))
	_, id := near.delegate("remember")
	expectText(t, near.await(id, "status.state", "FAILED"), "artifacts.1.parts.1.data.result", "give no fact")
}
