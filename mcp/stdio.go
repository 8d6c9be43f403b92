package mcp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	wire "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
	"golang.org/x/sync/semaphore"

	"github.com/meshbridge/meshbridge/hmp"
)

const (
	// maxMessage bounds one line of input.
	maxMessage = 32 << 20
	// backlog is how many requests, and how many replies, may wait before the host is made to.
	backlog = 4096
	// backlogBytes bounds the waiting requests too.
	backlogBytes = 2 * maxMessage
	// parallelReads may run at once. Anything else runs alone, in the order sent.
	parallelReads = 16
	// patience is how long one slow call may hold up those sent after it.
	patience = 10 * time.Second
)

// ServeStdio serves one host until in ends and all that was read is answered,
// or until ctx ends. It writes only protocol to out.
//
// mcp-go's own stdio transport reorders calls and cancels those under way when
// its input ends, so this one feeds the library's server directly.
func ServeStdio(ctx context.Context, service hmp.Service, caller hmp.Caller, options Options, in io.Reader, out io.Writer) error {
	d, err := newDoor(service, caller.Role, options)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	c := &connection{door: d, session: newSession(ctx), queue: make(chan *request, backlog), queued: semaphore.NewWeighted(backlogBytes)}
	if err := d.server.RegisterSession(ctx, c.session); err != nil {
		return err
	}
	defer d.server.UnregisterSession(ctx, c.session.SessionID())
	ctx = d.server.WithContext(withCaller(ctx, caller), c.session)

	var readErr error
	go func() {
		readErr = c.read(ctx, in)
		c.session.endInput()
		close(c.queue)
	}()
	go func() {
		c.dispatch(ctx)
		c.running.Wait()
		close(c.session.outbox)
	}()
	if err := c.session.write(ctx, out); err != nil || ctx.Err() != nil {
		return err
	}
	return readErr
}

// A connection takes one host's requests in turn.
type connection struct {
	door    *door
	session *session
	queue   chan *request
	queued  *semaphore.Weighted // its bytes
	running sync.WaitGroup
	cancels sync.Map // a request's id as JSON -> context.CancelCauseFunc
}

type request struct {
	ctx     context.Context
	message []byte
	id      string
	method  wire.MCPMethod
	weight  int64
}

var errWithdrawn = errors.New("the host cancelled the request")

func (c *connection) read(ctx context.Context, in io.Reader) error {
	reader := bufio.NewReaderSize(in, 64<<10)
	for ctx.Err() == nil {
		line, err := readLine(reader)
		if len(line) > maxMessage {
			c.session.send(wire.NewJSONRPCError(wire.NewRequestId(gjson.GetBytes(line, "id").Value()), wire.INVALID_REQUEST,
				fmt.Sprintf("a message may hold at most %d MiB; send less at a time", maxMessage>>20), nil))
			// The refusal comes first, since the line may never end.
			for errors.Is(err, bufio.ErrBufferFull) {
				_, err = reader.ReadSlice('\n')
			}
		} else if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))); len(line) > 0 {
			c.accept(ctx, line)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("read from the host: %w", err)
		}
	}
	return ctx.Err()
}

// readLine returns the next line, or the start of one that is too long.
func readLine(reader *bufio.Reader) (line []byte, err error) {
	for {
		part, err := reader.ReadSlice('\n')
		if line = append(line, part...); len(line) > maxMessage || !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}

// accept queues a request, and deals at once with whatever must not wait behind one.
func (c *connection) accept(ctx context.Context, message []byte) {
	fields := gjson.GetManyBytes(message, "id", "method")
	id, method := fields[0].Raw, wire.MCPMethod(fields[1].Str)
	switch {
	case method == "" && c.session.deliver(message):
	case method == wire.MethodNotificationCancelled:
		if cancel, found := c.cancels.Load(gjson.GetBytes(message, "params.requestId").Raw); found {
			cancel.(context.CancelCauseFunc)(errWithdrawn)
		}
	case id == "" || method == wire.MethodPing || method == wire.MethodInitialize:
		c.session.send(c.door.server.HandleMessage(ctx, message))
	case c.queued.Acquire(ctx, int64(len(message))) == nil:
		r := &request{message: message, id: id, method: method, weight: 1}
		if method == wire.MethodToolsCall && !c.door.tools[gjson.GetBytes(message, "params.name").Str].ReadOnly {
			r.weight = parallelReads
		}
		var cancel context.CancelCauseFunc
		r.ctx, cancel = context.WithCancelCause(ctx)
		c.cancels.Store(id, cancel)
		select {
		case c.queue <- r:
		case <-ctx.Done():
		}
	}
}

func (c *connection) dispatch(ctx context.Context) {
	turns := semaphore.NewWeighted(parallelReads)
	// The worker takes a request if it is free. Its stack has grown already, which a new goroutine's must do.
	worker := make(chan func())
	defer close(worker)
	c.running.Go(func() {
		for run := range worker {
			run()
		}
	})
	for r := range c.queue {
		c.queued.Release(int64(len(r.message)))
		if turns.Acquire(ctx, r.weight) != nil {
			continue
		}
		run := func() { c.answer(r, sync.OnceFunc(func() { turns.Release(r.weight) })) }
		select {
		case worker <- run:
		default:
			c.running.Go(run)
		}
	}
}

// yieldKey holds the function by which a request that waits on the host gives up its turn.
type yieldKey struct{}

func (c *connection) answer(r *request, yield func()) {
	defer yield()
	defer time.AfterFunc(patience, yield).Stop()
	ctx, cancel := context.WithCancel(context.WithValue(r.ctx, yieldKey{}, yield))
	defer cancel()
	if r.method == wire.MethodSubscriptionsListen { // lasts as long as the input
		yield()
		defer context.AfterFunc(c.session.input, cancel)()
	}
	var response wire.JSONRPCMessage
	if r.ctx.Err() == nil && r.method == wire.MethodToolsCall {
		response = c.door.shortcut(ctx, r)
	}
	if r.ctx.Err() == nil && response == nil {
		response = c.door.server.HandleMessage(ctx, json.RawMessage(r.message))
	}
	withdrawn := errors.Is(context.Cause(r.ctx), errWithdrawn)
	if release, found := c.cancels.LoadAndDelete(r.id); found {
		release.(context.CancelCauseFunc)(nil)
	}
	if !withdrawn {
		c.session.send(response)
	}
}
