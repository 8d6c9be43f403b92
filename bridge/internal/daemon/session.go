package daemon

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/jsonrpc2"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
)

// mostCalls may be under way on one connection.
const mostCalls = 4096

// A session is the daemon's end of one client's connection. Only the user can
// open the socket, so a client is believed when it names its caller.
type session struct {
	daemon  *Daemon
	stream  *stream
	cancels sync.Map // call id -> context.CancelFunc
	running atomic.Int32
	// worker takes a call if it is free. Its stack has grown already, which a
	// new goroutine spends a tenth of a small call doing.
	worker chan func()
}

func (d *Daemon) serveSession(conn net.Conn) {
	d.countClients(+1)
	defer d.countClients(-1)
	s := &session{daemon: d, worker: make(chan func())}
	ctx, cancelCalls := context.WithCancel(context.WithoutCancel(d.connected))
	s.stream = newStream(conn, func(call uint64, content []byte) { s.startCall(ctx, call, content) })
	// Hanging up comes before cancelling, so that a call cut short is sent again rather than failed.
	rpc := jsonrpc2.NewConn(context.WithoutCancel(d.connected), s.stream, s, quiet)
	defer context.AfterFunc(d.connected, func() { rpc.Close() })()
	go func() {
		<-rpc.DisconnectNotify()
		conn.Close()
		cancelCalls()
	}()
	for {
		select {
		case run := <-s.worker:
			run()
		case <-ctx.Done():
			return
		}
	}
}

// Handle implements jsonrpc2.Handler. A reply can fail only if the client has gone.
func (s *session) Handle(ctx context.Context, rpc *jsonrpc2.Conn, request *jsonrpc2.Request) {
	switch request.Method {
	case methodCancel:
		var call uint64
		_ = decodeParams(request, &call) // no call has id 0
		if cancel, running := s.cancels.Load(call); running {
			cancel.(context.CancelFunc)()
		}
	case methodHello:
		_ = rpc.Reply(ctx, request.ID, s.daemon.info)
	case methodBackup:
		s.backup(ctx, rpc, request.ID)
	case methodStop:
		s.daemon.leave(errors.New("asked to stop"))
	default:
		if !request.Notif {
			_ = rpc.ReplyWithError(ctx, request.ID, &jsonrpc2.Error{Code: jsonrpc2.CodeMethodNotFound, Message: "it has no method " + request.Method})
		}
	}
}

func (s *session) startCall(ctx context.Context, id uint64, content []byte) {
	line, arguments, _ := bytes.Cut(content, []byte("\n"))
	var params callParams
	if err := json.Unmarshal(line, &params); err != nil {
		s.fail(id, &hmp.Error{Kind: hmp.KindInternal, Message: "the daemon refused the call: " + err.Error()})
		return
	}
	if s.running.Load() >= mostCalls {
		s.fail(id, unavailable(fmt.Errorf("%d calls are under way on this connection; wait for some to end", mostCalls)))
		return
	}
	call := s.daemon.admit(isWaiting(arguments))
	if call == nil {
		return
	}
	s.running.Add(1)
	request := hmp.Request{Operation: params.Operation, Arguments: arguments, Caller: params.Caller, RetryKey: params.RetryKey}
	if params.WantsProgress {
		request.Progress = func(progress hmp.Progress) {
			_ = s.stream.notify(methodProgress, progressParams{Call: id, Progress: progress})
		}
	}
	callContext, cancel := context.WithCancel(ctx)
	s.cancels.Store(id, cancel)
	run := func() {
		defer call.Done()
		defer s.running.Add(-1)
		defer s.cancels.Delete(id)
		defer cancel()
		s.answer(callContext, id, request)
	}
	select {
	case s.worker <- run:
	default:
		go run()
	}
}

// isWaiting reports whether a call is to sit and wait for news, which it can do as well at the next daemon.
func isWaiting(arguments []byte) bool {
	return len(arguments) < 4096 && gjson.GetBytes(arguments, "wait_seconds").Float() > 0
}

func (s *session) answer(ctx context.Context, id uint64, request hmp.Request) {
	started := time.Now()
	result, err := s.daemon.service.Call(ctx, request)
	if len(result) > MaxAttachment {
		err = tooLarge("the result is")
	}
	if err != nil {
		// The message, and an unknown operation's name, can quote the user.
		s.daemon.logger.Debug("call failed", "kind", hmp.AsError(err).Kind, "took", time.Since(started))
		s.fail(id, err)
		return
	}
	_ = s.stream.send(id, result, nil)
	s.daemon.logger.Debug("call answered", "operation", request.Operation, "took", time.Since(started))
}

func (s *session) fail(id uint64, err error) {
	_ = s.stream.notify(methodFailed, failedParams{Call: id, Error: hmp.AsError(err)})
}
