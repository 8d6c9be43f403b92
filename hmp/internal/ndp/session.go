package ndp

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/sourcegraph/jsonrpc2"
	"golang.org/x/time/rate"

	"github.com/meshbridge/meshbridge/hmp/internal/codec"
	"github.com/meshbridge/meshbridge/hmp/internal/cogsync"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/trust"
)

const (
	maxStrangers     = 128
	strangerRate     = 10 // requests a second
	strangerPatience = time.Minute
	maxInFlight      = 32
)

// A session is one conversation with another node.
type session struct {
	mesh     *Mesh
	remote   peer.ID
	local    peer.ID
	outbound bool
	began    time.Time
	frames   *frames
	conn     *jsonrpc2.Conn
	limiter  *rate.Limiter
	inFlight atomic.Int32
	calls    chan struct{} // this side's own, kept within the peer's limit
	joining  atomic.Bool
	idle     *time.Timer // hangs up on a stranger

	ctx context.Context
	end context.CancelCauseFunc

	// Each channel is closed once the fields after it are set.
	ready      chan struct{} // conn
	greeted    chan struct{}
	greetOnce  sync.Once
	did        string
	key        ed25519.PublicKey
	instance   string
	secret     [16]byte
	introduced chan struct{}
	linkOnce   sync.Once
	theirs     introduction
	sync       *cogsync.Link
}

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// link returns nil until both sides have accepted each other as members.
func (s *session) link() *cogsync.Link {
	if !closed(s.introduced) {
		return nil
	}
	return s.sync
}

func (m *Mesh) accept(stream network.Stream) { m.begin(stream, false) }

func (m *Mesh) open(ctx context.Context, via *station, id peer.ID, joining bool) (*session, error) {
	stream, err := via.host.NewStream(network.WithAllowLimitedConn(ctx, "mesh"), id, protocolID)
	if err != nil {
		return nil, fmt.Errorf("it did not take the call: %w", err)
	}
	s := m.begin(stream, true)
	s.joining.Store(joining)
	if err := s.greet(ctx); err != nil {
		s.end(err)
		return nil, err
	}
	return s, nil
}

func (m *Mesh) begin(stream network.Stream, outbound bool) *session {
	s := &session{
		mesh: m, remote: stream.Conn().RemotePeer(), local: stream.Conn().LocalPeer(), outbound: outbound, frames: newFrames(stream), began: time.Now(),
		limiter: rate.NewLimiter(strangerRate, 2*strangerRate),
		calls:   make(chan struct{}, maxInFlight),
		ready:   make(chan struct{}), greeted: make(chan struct{}), introduced: make(chan struct{}),
	}
	s.ctx, s.end = context.WithCancelCause(m.ctx)
	if outbound {
		s.frames.limit.Store(maxMemberFrame) // this side chose the peer
	}
	s.idle = time.AfterFunc(strangerPatience, func() {
		if !outbound && s.link() == nil {
			s.end(errHungUp)
		}
	})
	s.conn = jsonrpc2.NewConn(s.ctx, s.frames, s, jsonrpc2.OnSend(s.frames.sending), jsonrpc2.OnRecv(s.frames.received),
		jsonrpc2.SetLogger(slog.NewLogLogger(m.options.Logger.Handler(), slog.LevelDebug)))
	close(s.ready)
	if !m.enrol(s) || !m.spawn(s.run) {
		s.end(errHungUp)
		s.close()
	}
	return s
}

var (
	// errHungUp ends a session for a reason that is no problem.
	errHungUp       = errors.New("hung up")
	errDisconnected = errors.New("the connection was lost")
)

func (s *session) close() {
	s.idle.Stop()
	s.frames.Close() // first, since it frees a writer that the connection would wait for
	s.conn.Close()
	s.mesh.dismiss(s)
}

// run introduces this node once the peer is known to be a member, and hangs up
// when that ends. Until then the peer learns nothing of the mesh.
func (s *session) run() {
	defer s.close()
	stopWatching := context.AfterFunc(s.ctx, func() { s.frames.Close() })
	defer stopWatching()
	var judged *trust.Society
	for greeted := s.greeted; ; {
		var changed <-chan struct{}
		if closed(s.greeted) {
			greeted, changed = nil, s.mesh.societyChanged()
			if society := s.mesh.society(); society != judged {
				judged = society
				s.judge(society)
			}
		}
		select {
		case <-s.ctx.Done():
			return
		case <-s.conn.DisconnectNotify():
			s.end(errDisconnected)
		case <-greeted:
		case <-changed:
		}
	}
}

func (s *session) judge(society *trust.Society) {
	switch member := society.Member(s.did); {
	case s.mesh.moving.Load():
	case society.Keys().Revoked(s.did, s.key), society.Restriction(s.did, s.mesh.ledger.Now()) != trust.Clear || (!member && s.link() != nil):
		s.end(errHungUp)
	case member && s.link() == nil && !s.joining.Load():
		if err := s.introduce(society); err != nil {
			s.end(err)
		}
	}
}

// call asks the peer, and gives it up for lost if it stays silent too long.
func (s *session) call(ctx context.Context, method string, params, result any) error {
	patience := max(3*s.mesh.network.Heartbeat, 30*time.Second)
	silence := time.AfterFunc(patience, func() { s.end(fmt.Errorf("it did not answer for %s", patience)) })
	defer silence.Stop()
	encoded, err := codec.Marshal(params)
	if err != nil {
		return err
	}
	select {
	case s.calls <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	// A write can block whatever ctx says, so the call is made apart.
	answer, failed := new(json.RawMessage), make(chan error, 1)
	go func() {
		defer func() { <-s.calls }()
		failed <- s.conn.Call(s.ctx, method, json.RawMessage(encoded), answer)
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err = <-failed:
	}
	if refusal, ok := errors.AsType[*jsonrpc2.Error](err); ok {
		return fmt.Errorf("it refused: %.250s", refusal.Message)
	} else if err != nil {
		return errDisconnected
	}
	return codec.Unmarshal(*answer, result)
}

// Handle implements jsonrpc2.Handler. It must not block, or replies could not be read.
func (s *session) Handle(_ context.Context, _ *jsonrpc2.Conn, request *jsonrpc2.Request) {
	<-s.ready
	s.idle.Reset(strangerPatience)
	if s.inFlight.Add(1) > maxInFlight {
		s.end(errors.New("it sent too many requests at once"))
		s.mesh.spawn(func() { s.observe(trust.OverRate) })
		return
	}
	s.mesh.spawn(func() {
		result, err := s.answer(request)
		s.inFlight.Add(-1)
		if request.Notif {
			return
		}
		if err != nil {
			err = s.conn.ReplyWithError(s.ctx, request.ID, &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidRequest, Message: err.Error()})
		} else {
			err = s.conn.SendResponse(s.ctx, &jsonrpc2.Response{ID: request.ID, Result: &result})
		}
		if err != nil {
			s.end(errDisconnected)
		}
	})
}

func (s *session) answer(request *jsonrpc2.Request) (json.RawMessage, error) {
	// A member is slowed to its quota, which loses nothing. A stranger is refused.
	if s.link() == nil && !s.limiter.Allow() {
		return nil, fmt.Errorf("a stranger may send %d requests a second", strangerRate)
	} else if s.link() != nil {
		if err := s.limiter.Wait(s.ctx); err != nil {
			return nil, err
		}
	}
	params := json.RawMessage("null")
	if request.Params != nil {
		params = *request.Params
	}
	result, err := s.route(request.Method, params)
	if err != nil {
		return nil, err
	}
	return codec.Marshal(result)
}

func (s *session) observe(event string) {
	if closed(s.greeted) && !s.mesh.society().Noticed(s.did, event, s.mesh.ledger.Now()) {
		s.mesh.report("store", s.mesh.update(func(tx *ledger.Tx) error { return trust.Observe(tx, s.did, event) }))
	}
}
