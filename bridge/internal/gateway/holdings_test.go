package gateway

import (
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/meshbridge/meshbridge/bridge/internal/gateway/web"
	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/testkit"
)

func TestOneHolderCanTakeOnlyItsShare(t *testing.T) {
	h := newHoldings(0)
	h.bytesEach = 10
	var releases []func()
	send := func(by holder, body string) error {
		r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
		release, err := h.hold(by, r)
		if err == nil {
			releases = append(releases, release)
			_, err = io.ReadAll(r.Body)
		}
		return err
	}
	expect := func(what string, err error, admitted bool) {
		t.Helper()
		if (err == nil) != admitted {
			t.Fatalf("%s: got %v", what, err)
		}
	}
	for range mostRequests {
		expect("a request within the limit", send(holder{caller: "many"}, ""), true)
	}
	expect("one request too many", send(holder{caller: "many"}, ""), false)
	for address := range fullHolders {
		expect("a stranger's share", send(holder{address: strconv.Itoa(address)}, "0123456789"), true)
	}
	expect("more than all strangers may hold", send(holder{address: "late"}, "0"), false)
	expect("a caller's share", send(holder{caller: "large"}, "0123456789"), true)
	expect("a byte too many", send(holder{caller: "large"}, "0"), false)
	for _, release := range releases {
		release()
	}
	if len(h.each) > 0 || h.total[true] != 0 || h.total[false] != 0 {
		t.Errorf("%v and %v are still held", h.each, h.total)
	}
}

func TestAConnectionPastTheLimitIsClosedUntilThereIsRoom(t *testing.T) {
	server := httptest.NewUnstartedServer(nil)
	server.Config = newServer(http.NotFoundHandler(), 1, slog.New(slog.DiscardHandler))
	server.Start()
	defer server.Close()
	served := func() bool {
		response, err := server.Client().Get(server.URL)
		return err == nil && response.Body.Close() == nil
	}
	first, err := net.Dial("tcp", server.Listener.Addr().String())
	if err != nil || served() {
		t.Fatalf("a second connection was served, or the first failed: %v", err)
	}
	if first.Close(); !testkit.Eventually(served) {
		t.Error("the first connection's place was not freed")
	}
}

func TestACallersOldestMCPSessionEndsAtTheLimit(t *testing.T) {
	var sessions mcpSessions
	for i := range mostSessions {
		if _, full := sessions.begin("a", mcpSession{id: strconv.Itoa(i)}); full {
			t.Fatalf("session %d ended another", i)
		}
	}
	sessions.end("a", "0")
	_, afterEnding := sessions.begin("a", mcpSession{id: "x"})
	_, ofAnother := sessions.begin("b", mcpSession{id: "y"})
	if oldest, full := sessions.begin("a", mcpSession{id: "z"}); afterEnding || ofAnother || !full || oldest.id != "1" {
		t.Errorf("got %t, %t, %t and %q", afterEnding, ofAnother, full, oldest.id)
	}
}

func TestAnMCPSessionServesOnlyTheCallerThatBeganIt(t *testing.T) {
	var sessions mcpSessions
	server := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set(sessionHeader, "s") })
	status := func(caller, method, session string) int {
		r := httptest.NewRequestWithContext(web.WithPass(t.Context(), web.Pass{Caller: hmp.Caller{Name: caller}}), method, "/mcp", nil)
		r.Header.Set(sessionHeader, session)
		reply := httptest.NewRecorder()
		sessions.serve(server, reply, r)
		return reply.Code
	}
	status("a", http.MethodPost, "")
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodDelete} {
		if theirs, own := status("b", method, "s"), status("a", method, "s"); theirs != http.StatusNotFound || own != http.StatusOK {
			t.Errorf("%s gave another caller %d, and its own %d", method, theirs, own)
		}
	}
	if len(sessions.byCaller)+len(sessions.owners) > 0 {
		t.Errorf("an ended session left %v and %v", sessions.byCaller, sessions.owners)
	}
}
