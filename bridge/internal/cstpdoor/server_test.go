package cstpdoor_test

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/a2a"
	"github.com/meshbridge/meshbridge/bridge/internal/gateway"
	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

// A server is a real node behind the real gateway, with the recordings' clock and a token named ada.
type server struct {
	*nodetest.Node
	t          *testing.T
	url, token string
}

func newServer(t *testing.T, rules string, configure ...func(*hmp.Options)) *server {
	t.Helper()
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "rules.yaml"), []byte(rules), 0o600); err != nil {
		t.Fatal(err)
	}
	node := nodetest.New(t, append(configure, func(options *hmp.Options) {
		options.Now = func() time.Time { return time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC) }
		options.CSTP.Guardrails = []string{folder}
	})...)
	agent, err := a2a.NewServer(node.Node, a2a.Options{Name: "test", Version: "1"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(agent.Close)
	listener := httptest.NewServer(gateway.NewServer(node.Node, gateway.Options{
		A2A: agent, Version: "1", Toolsets: []string{"core"}, MaxBodyBytes: 1 << 20, Logger: slog.New(slog.DiscardHandler),
	}).Handler)
	t.Cleanup(listener.Close)
	return (&server{Node: node, t: t, url: listener.URL}).as("ada", "write")
}

func (s *server) as(name, role string) *server {
	other := *s
	other.token = s.Do("token_create", `{"name":%s,"role":%s}`, name, role).Get("token").Str
	return &other
}

func (s *server) send(verb, path, authorization, body string) (int, http.Header, gjson.Result) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), verb, s.url+path, strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	if authorization != "" {
		request.Header.Set("Authorization", authorization)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	return response.StatusCode, response.Header, gjson.ParseBytes(answer)
}

// rpc returns the whole response. params is filled as nodetest.Arguments does.
func (s *server) rpc(method, params string, values ...any) gjson.Result {
	s.t.Helper()
	body := `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":` + string(nodetest.Arguments(params, values...)) + `}`
	status, _, response := s.send(http.MethodPost, "/cstp", "Bearer "+s.token, body)
	if status != http.StatusOK {
		s.t.Fatalf("%s: HTTP %d %s", method, status, response.Raw)
	}
	return response
}

func (s *server) result(method, params string, values ...any) gjson.Result {
	s.t.Helper()
	response := s.rpc(method, params, values...)
	if response.Get("error").Exists() {
		s.t.Fatalf("%s: %s", method, response.Raw)
	}
	return response.Get("result")
}

func testdata(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
