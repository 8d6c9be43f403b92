package gateway_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
	"github.com/meshbridge/meshbridge/internal/testissuer"
)

func (s server) mcpTools(headers ...string) string {
	s.t.Helper()
	const request = `{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{"_meta":` +
		`{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`
	return s.expect(http.StatusOK, "POST /mcp?tools=all", request, append(headers, "Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/list")...).Get("result.tools.#.name").Raw
}

func TestAnMCPClientIsLedToTheIssuerAndAdmittedWithItsToken(t *testing.T) {
	provider := testissuer.Start(t)
	s := start(t, "oidc.issuer", provider.URL)
	anonymous := s.showing("")
	challenge := anonymous.expect(http.StatusUnauthorized, "POST /mcp", "{}").header.Get("WWW-Authenticate")
	_, place, _ := strings.Cut(challenge, `resource_metadata="`+s.url)
	metadata := anonymous.expect(http.StatusOK, "GET "+strings.TrimSuffix(place, `"`), "")
	metadata.has(t, "[resource,authorization_servers,scopes_supported]", `["`+s.url+`/mcp",["`+provider.URL+`"],["meshbridge:read","meshbridge:write","meshbridge:vote"]]`)

	as := func(changes testissuer.Claims) server {
		if changes["aud"] == nil {
			changes["aud"] = metadata.Get("resource").Str
		}
		return s.showing(provider.Token(changes))
	}
	holds(t, as(testissuer.Claims{}).mcpTools(), "diary_write")
	as(testissuer.Claims{}).expect(http.StatusCreated, "POST /v1/diary", `{"content": "alice's own"}`)
	as(testissuer.Claims{}).expect(http.StatusOK, "GET /v1/diary", "").has(t, "entries.#", "1")
	as(testissuer.Claims{"sub": "bob"}).expect(http.StatusOK, "GET /v1/diary", "").has(t, "entries.#", "0")
	as(testissuer.Claims{"scope": "meshbridge:read"}).expect(http.StatusForbidden, "POST /v1/diary", `{"content": "x"}`)
	as(testissuer.Claims{"scope": "openid"}).expect(http.StatusForbidden, "GET /v1/diary", "")
	for _, refused := range []server{
		as(testissuer.Claims{"exp": 1}), as(testissuer.Claims{"aud": "other"}), as(testissuer.Claims{"iss": "https://other.example"}),
		s.showing(provider.Unsigned("none", testissuer.Claims{"aud": s.url}) + "."),
	} {
		holds(t, refused.expect(http.StatusUnauthorized, "GET /v1/diary", "").header.Get("WWW-Authenticate"), `error="invalid_token"`, "resource_metadata=")
	}
	s.expect(http.StatusOK, "GET /v1/diary", "") // the node's own tokens still work

	without := start(t)
	without.showing(provider.Token(nil)).expect(http.StatusUnauthorized, "GET /v1/diary", "")
	without.expect(http.StatusNotFound, "GET /.well-known/oauth-protected-resource", "")
}

func TestMCPOffersAScopedTokenOnlyItsTools(t *testing.T) {
	if tools := start(t).holding(`{"role": "write", "allow": ["iqp_query", "diary_write"]}`).mcpTools(); tools != `["diary_write","iqp_query"]` {
		t.Error(tools)
	}
}

func TestTheHostAndOriginChecksFollowTheSettings(t *testing.T) {
	s := start(t, "http.hosts", "Desk.lan", "http.url", "https://memory.example.org:443/")
	for _, c := range []struct {
		host, origin string
		status       int
	}{
		{"desk.lan:7457", "", 200}, {"DESK.lan:7457", "http://desk.lan:7457", 200},
		{"memory.example.org", "https://memory.example.org", 200}, {"127.0.0.1:1", "https://memory.example.org", 200},
		{"desk.lan.other.example", "", 403}, {"192.0.2.1", "", 403},
		{"desk.lan:7457", "http://desk.lan:8000", 403}, {"desk.lan:7457", "http://localhost:7457", 403},
		{"memory.example.org", "https://memory.example.org.other.example", 403},
	} {
		headers := []string{"Host", c.host}
		if c.origin != "" {
			headers = append(headers, "Origin", c.origin)
		}
		s.expect(c.status, "GET /v1/diary", "", headers...)
	}
	holds(t, s.mcpTools("Host", "memory.example.org"), "iqp_query")
}

func TestOneCallersRateIsNotAnothers(t *testing.T) {
	s := start(t, "http.requests_per_second", "1")
	for _, greedy := range []server{s.showing("wrong"), s} {
		admitted := 0
		for ; admitted < 1000; admitted++ {
			if a := greedy.send("GET /v1/diary", ""); a.status == http.StatusTooManyRequests {
				a.has(t, "kind", `"rate_limited"`)
				holds(t, a.header.Get("Retry-After"), "1")
				break
			}
		}
		if admitted < 2 || admitted == 1000 {
			t.Errorf("%d requests were admitted", admitted)
		}
	}
	s.holding(`{"role": "read"}`).expect(http.StatusOK, "GET /v1/diary", "")
	s.expect(http.StatusOK, "GET /healthz", "")
}

func TestTheTrailTheLogAndTheMetricsCountRequestsAndQuoteNone(t *testing.T) {
	s := start(t).holding(`{"role": "write", "name": "ci"}`)
	s.expect(http.StatusCreated, "POST /v1/diary", `{"content": "swordfish"}`, "Idempotency-Key", "swordfish")
	s.expect(http.StatusNotFound, "GET /v1/concepts/swordfish?project=swordfish", "")
	s.expect(http.StatusNotFound, "POST /v1/swordfish", "")
	s.expect(http.StatusNotFound, "GET /swordfish", "")
	s.expect(http.StatusForbidden, "GET /v1/diary", "", "Host", "swordfish.example")
	s.showing("mb_swordfish").expect(http.StatusUnauthorized, "GET /v1/concepts/swordfish", "")
	s.sse("?tag=swordfish")

	trail := s.Do("audit_read", `{"limit": 6}`)
	nodetest.Expect(t, trail, "entries.#.[caller,action,outcome]", `[["token:ci","events_read","ok"],["/v1/concepts/{id}","unauthenticated"],["Host","forbidden"],`+
		`["token:ci","unknown","unknown_operation"],["token:ci","concept_get","not_found"],["token:ci","diary_write","ok"]]`)
	nodetest.Expect(t, trail, `entries.#(address!="127.0.0.1")#`, "[]")

	s.expect(http.StatusForbidden, "GET /metrics", "")
	metrics := s.holding(`{"role": "read", "see": "private"}`).expect(http.StatusOK, "GET /metrics", "").text
	holds(t, metrics, `meshbridge_calls_total{operation="diary_write",outcome="ok"} 1`, `meshbridge_call_duration_seconds_count{operation="concept_get"} 1`,
		`meshbridge_http_responses_total{code="401",route="/v1/concepts/{id}"} 1`, "meshbridge_event_subscribers 1", "meshbridge_peers_online 0",
		"meshbridge_store_records "+s.Do("mesh_status", `{}`).Get("records").Raw, "meshbridge_store_bytes ", "go_goroutines ")

	s.stop()
	nodetest.Expect(t, gjson.Get(s.log.String(), `..#(status==201)`), "[route,caller]", `["/v1/diary","token:ci"]`)
	for name, text := range map[string]string{"trail": trail.Raw, "metrics": metrics, "log": s.log.String()} {
		if strings.Contains(text, "swordfish") || strings.Contains(text, s.token) {
			t.Errorf("the %s quotes a request: %s", name, text)
		}
	}
}

func TestMetricsGiveTheVotesToAScraperThatMayReadThem(t *testing.T) {
	s := start(t)
	s.Do("consensus_vote", `{"proposal_id": %s, "vote": "yes"}`, s.Do("consensus_propose", `{"title": "x"}`).Get("id"))
	holds(t, s.holding(`{"role": "read", "see": "private"}`).expect(http.StatusOK, "GET /metrics", "").text, `meshbridge_consensus_proposals{status="accepted"} 1`,
		"meshbridge_consensus_seats 1\n", "meshbridge_consensus_double_votes 0\n", "meshbridge_consensus_participation_ratio 1\n",
		"meshbridge_consensus_agreement_ratio 1\n", "meshbridge_consensus_latency_p50_seconds ", "meshbridge_consensus_latency_p95_seconds ")
	narrow := s.holding(`{"role": "read", "see": "private", "allow": ["node_metrics"]}`)
	if text := narrow.expect(http.StatusOK, "GET /metrics", "").text; strings.Contains(text, "meshbridge_consensus_") {
		t.Error(text)
	}
}

func TestMetricsCountPeers(t *testing.T) {
	s := startOn(t, nodetest.NewNet(t).Mesh(2)[0]).holding(`{"role": "read", "see": "private", "allow": ["node_metrics"]}`)
	holds(t, s.expect(http.StatusOK, "GET /metrics", "").text, "meshbridge_peers 1\n", "meshbridge_peers_online 1\n")
}

func TestHealthFailsWhenTheDiskIsFull(t *testing.T) {
	t.Parallel()
	var full atomic.Bool
	disk := errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if full.Load() && op.Kind == errorfs.OpFileWrite {
			return syscall.ENOSPC
		}
		return nil
	}))
	// The node is opened by hand, since closing it will fail too.
	node, err := hmp.Open(hmp.Options{Home: "/home", FS: disk})
	must(t, err)
	t.Cleanup(func() { node.Close() })
	n := nodetest.New(t).As(hmp.Owner())
	n.Node = node
	s := startOn(t, n)
	s.expect(http.StatusOK, "GET /healthz", "")
	s.expect(http.StatusCreated, "POST /v1/diary", `{"content": "kept"}`)

	full.Store(true)
	nodetest.Eventually(t, func() string {
		if a := s.send("GET /healthz", ""); a.status != http.StatusServiceUnavailable {
			return a.text
		}
		return ""
	})
	holds(t, s.log.String(), "no space left")
	holds(t, s.expect(http.StatusServiceUnavailable, "POST /v1/diary", `{"content": "lost"}`).text, "can't use its disk")
	s.expect(http.StatusOK, "GET /v1/diary", "").has(t, "entries.#.content", `["kept"]`)
}
