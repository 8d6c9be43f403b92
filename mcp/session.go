package mcp

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	wire "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/tidwall/gjson"
)

// A session is the server's side of a stdio connection: what the host said of
// itself, and all that goes to it.
type session struct {
	outbox        chan any
	notifications chan wire.JSONRPCNotification
	stopped       <-chan struct{}
	// input ends when the host can send no more.
	input    context.Context
	endInput context.CancelFunc
	answers  sync.Map // our request's id -> chan []byte

	initialised  atomic.Bool
	client       atomic.Value // wire.Implementation
	capabilities atomic.Value // wire.ClientCapabilities
}

var (
	_ server.SessionWithClientInfo  = (*session)(nil)
	_ server.SessionWithElicitation = (*session)(nil)
)

func newSession(ctx context.Context) *session {
	s := &session{outbox: make(chan any, backlog), notifications: make(chan wire.JSONRPCNotification, 128), stopped: ctx.Done()}
	s.input, s.endInput = context.WithCancel(ctx)
	return s
}

func (s *session) SessionID() string { return "stdio" }
func (s *session) Initialize()       { s.initialised.Store(true) }
func (s *session) Initialized() bool { return s.initialised.Load() }

func (s *session) NotificationChannel() chan<- wire.JSONRPCNotification { return s.notifications }

func (s *session) SetClientInfo(client wire.Implementation)        { s.client.Store(client) }
func (s *session) SetClientCapabilities(c wire.ClientCapabilities) { s.capabilities.Store(c) }

func (s *session) GetClientInfo() wire.Implementation {
	client, _ := s.client.Load().(wire.Implementation)
	return client
}

func (s *session) GetClientCapabilities() wire.ClientCapabilities {
	capabilities, _ := s.capabilities.Load().(wire.ClientCapabilities)
	return capabilities
}

func (s *session) send(message any) {
	if message == nil {
		return
	}
	select {
	case s.outbox <- message:
	case <-s.stopped:
	}
}

// write sends the outbox to the host until it is closed or ctx ends.
func (s *session) write(ctx context.Context, out io.Writer) error {
	buffer := bufio.NewWriterSize(out, 64<<10)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	for open := true; open; {
		var message any
		var err error
		select {
		case message = <-s.notifications:
		case message, open = <-s.outbox:
			for len(s.notifications) > 0 && err == nil { // a call's progress goes before its result
				err = encoder.Encode(<-s.notifications)
			}
		case <-ctx.Done():
			return nil
		}
		if open && err == nil {
			err = encode(buffer, encoder, message)
		}
		if len(s.outbox) == 0 && err == nil {
			err = buffer.Flush()
		}
		if err != nil {
			return fmt.Errorf("write to the host: %w", err)
		}
	}
	return nil
}

func encode(out io.Writer, encoder *json.Encoder, message any) error {
	if line, encoded := message.(encodedLine); encoded {
		_, err := out.Write(line)
		return err
	}
	return encoder.Encode(message)
}

// RequestElicitation asks a handshake-era host's user, while other calls go on.
func (s *session) RequestElicitation(ctx context.Context, request wire.ElicitationRequest) (*wire.ElicitationResult, error) {
	if yield, ok := ctx.Value(yieldKey{}).(func()); ok {
		yield()
	}
	id, answers := rand.Text(), make(chan []byte, 1)
	s.answers.Store(id, answers)
	defer s.answers.Delete(id)
	s.send(map[string]any{"jsonrpc": wire.JSONRPC_VERSION, "id": id, "method": wire.MethodElicitationCreate, "params": request.Params})
	select {
	case answer := <-answers:
		return parseAnswer(answer)
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-s.input.Done():
		if len(answers) > 0 {
			return parseAnswer(<-answers)
		}
		return nil, errors.New("the host left before its user answered")
	}
}

func parseAnswer(message []byte) (*wire.ElicitationResult, error) {
	if failure := gjson.GetBytes(message, "error"); failure.IsObject() {
		return nil, fmt.Errorf("the host could not ask its user: %s", failure.Get("message").Str)
	}
	var response struct{ Result wire.ElicitationResult }
	if err := json.Unmarshal(message, &response); err != nil {
		return nil, fmt.Errorf("read the user's answer: %w", err)
	}
	return &response.Result, nil
}

// deliver hands a response to the request that awaits it, if any still does.
// It reports whether the message was a response.
func (s *session) deliver(message []byte) bool {
	fields := gjson.GetManyBytes(message, "id", "result", "error")
	if !fields[1].Exists() && !fields[2].Exists() {
		return false
	}
	if answers, awaited := s.answers.LoadAndDelete(fields[0].Str); awaited {
		answers.(chan []byte) <- message
	}
	return true
}
