package gateway

import (
	"net/http"
	"slices"
	"sync"

	"github.com/meshbridge/meshbridge/bridge/internal/gateway/web"
	"github.com/meshbridge/meshbridge/hmp"
)

const (
	sessionHeader = "Mcp-Session-Id"
	mostSessions  = 1024
)

type mcpSession struct {
	id      string
	handler http.Handler
}

// mcpSessions bound each caller's sessions, since many clients never end theirs.
type mcpSessions struct {
	mu       sync.Mutex
	byCaller map[string][]mcpSession // oldest first
	owners   map[string]string       // by session
}

// serve notes the session that a request begins or ends.
func (s *mcpSessions) serve(handler http.Handler, w http.ResponseWriter, r *http.Request) {
	caller, given := callerOf(r).Name, r.Header.Get(sessionHeader)
	if s.isAnothers(caller, given) {
		web.WriteProblem(w, &hmp.Error{Kind: hmp.KindNotFound, Message: "this caller has no such session; begin a new one"})
		return
	}
	handler.ServeHTTP(w, r)
	if made := w.Header().Get(sessionHeader); r.Method == http.MethodDelete {
		s.end(caller, given)
	} else if made != "" && made != given {
		if oldest, full := s.begin(caller, mcpSession{made, handler}); full {
			ending := r.Clone(r.Context())
			ending.Method, ending.Header = http.MethodDelete, http.Header{sessionHeader: {oldest.id}}
			oldest.handler.ServeHTTP(unheard{}, ending)
		}
	}
}

// isAnothers keeps a session's id from being enough to hear its questions to a person, or to answer them.
func (s *mcpSessions) isAnothers(caller, id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	owner, known := s.owners[id]
	return known && owner != caller
}

func (s *mcpSessions) begin(caller string, session mcpSession) (oldest mcpSession, full bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byCaller == nil {
		s.byCaller, s.owners = map[string][]mcpSession{}, map[string]string{}
	}
	s.byCaller[caller], s.owners[session.id] = append(s.byCaller[caller], session), caller
	held := s.byCaller[caller]
	if full = len(held) > mostSessions; full {
		oldest, held = held[0], held[1:]
		delete(s.owners, oldest.id)
	}
	s.byCaller[caller] = held
	return oldest, full
}

func (s *mcpSessions) end(caller, id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.owners, id)
	if held := slices.DeleteFunc(s.byCaller[caller], func(session mcpSession) bool { return session.id == id }); len(held) > 0 {
		s.byCaller[caller] = held
	} else {
		delete(s.byCaller, caller)
	}
}

// unheard takes the reply to a request that no client made.
type unheard struct{}

func (unheard) Header() http.Header             { return http.Header{} }
func (unheard) Write(reply []byte) (int, error) { return len(reply), nil }
func (unheard) WriteHeader(int)                 {}
