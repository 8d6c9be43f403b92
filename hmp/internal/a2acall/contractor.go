package a2acall

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/codec"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/internal/sleep"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

const (
	// space holds, for each mesh task, the key of its last delegation and the remote task that this began.
	space          = "a2a delegation"
	longestWork    = 30 * 24 * time.Hour
	cancelPatience = 10 * time.Second
	resumePatience = 5 * time.Minute
)

// A Contractor has mesh tasks done by A2A agents.
type Contractor struct {
	Client wiring.A2AClient
	Ledger *ledger.Ledger
	// Running ends when the node closes.
	Running context.Context
}

// Delegate implements wiring.Contractor. After a restart it goes back to the remote
// task that it began. A task that is taken back or given up is cancelled there too.
func (c Contractor) Delegate(ctx context.Context, agent string, work wiring.Work) (string, error) {
	remoteID, err := c.recall(ctx, work)
	if err != nil {
		return "", err
	}
	seen := func(task wiring.A2ATask) {
		if remoteID == "" && task.ID != "" {
			remoteID = task.ID
			_ = c.remember(ctx, work, remoteID) // without it a restart sends the message again, under the same id
		}
	}
	var task wiring.A2ATask
	if remoteID != "" {
		task, err = c.resume(ctx, agent, remoteID)
	} else {
		message := wiring.A2AMessage{ID: messageID(c.Ledger.DID(), work.Key), Text: strings.TrimSpace(work.Title + "\n\n" + work.Description)}
		task, err = c.Client.Send(ctx, agent, message, longestWork, seen)
	}
	if err == nil {
		return outcome(agent, task)
	}
	if c.Running.Err() == nil && remoteID != "" {
		patience, stop := context.WithTimeout(c.Running, cancelPatience)
		defer stop()
		_, _ = c.Client.Cancel(patience, agent, remoteID) // the mesh has moved on, whatever the agent says
	}
	return "", err
}

// resume waits for an agent that is out of reach at first, as it often is when this machine has just started.
func (c Contractor) resume(ctx context.Context, agent, remoteID string) (wiring.A2ATask, error) {
	started, reached := time.Now(), false
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
		task, err := c.Client.Follow(ctx, agent, remoteID, longestWork, func(wiring.A2ATask) { reached = true })
		if err == nil || reached || fault.From(err).Kind != fault.Unavailable || time.Since(started) > resumePatience || !sleep.For(ctx, pause) {
			return task, err
		}
	}
}

func (c Contractor) recall(ctx context.Context, work wiring.Work) (remoteID string, err error) {
	err = c.Ledger.View(ctx, ledger.System, func(tx *ledger.Tx) error {
		if id, sameKey := strings.CutPrefix(string(tx.State().Local(space, work.TaskID)), work.Key+" "); sameKey {
			remoteID = id
		}
		return nil
	})
	return remoteID, err
}

func (c Contractor) remember(ctx context.Context, work wiring.Work, remoteID string) error {
	return c.Ledger.Update(context.WithoutCancel(ctx), ledger.System, func(tx *ledger.Tx) error {
		tx.State().SetLocal(space, work.TaskID, []byte(work.Key+" "+remoteID))
		return nil
	})
}

func outcome(agent string, task wiring.A2ATask) (string, error) {
	switch task.State {
	case "completed":
	case "input-required":
		return "", fmt.Errorf("A2A agent %s needs input: %.2000q. To answer, call a2a_send with the task_id %.300q", agent, task.Message, task.ID)
	default:
		return "", fmt.Errorf("A2A agent %s left the task %s: %.2000q", agent, task.State, cmp.Or(task.Message, task.Text))
	}
	lines := []string{task.Text}
	for _, data := range task.Data {
		encoded, err := codec.Marshal(data)
		if err != nil {
			return "", err
		}
		lines = append(lines, string(encoded))
	}
	for _, file := range task.Files {
		lines = append(lines, "File: "+file)
	}
	return strings.TrimSpace(strings.Join(lines, "\n")), nil
}
