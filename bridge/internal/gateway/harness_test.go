package gateway_test

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/bridge/internal/config"
	"github.com/meshbridge/meshbridge/bridge/internal/gateway"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

// A server is a real gateway on loopback, called with one token.
type server struct {
	*nodetest.Node
	t          *testing.T
	url, token string
	client     *http.Client
	log        *logBuffer
	stop       func()
}

// start takes settings as keys and values in turn. Its token may write, and sees mesh.
func start(t *testing.T, settings ...string) server { return startOn(t, nodetest.New(t), settings...) }

func startOn(t *testing.T, n *nodetest.Node, settings ...string) server {
	t.Helper()
	c := config.Default()
	c.HTTP.Port = 0
	for i := 0; i < len(settings); i += 2 {
		must(t, c.Set(settings[i], settings[i+1]))
	}
	port, err := gateway.Listen(c.HTTP)
	must(t, err)
	s := server{Node: n, t: t, url: port.Direct, client: &http.Client{Transport: &http.Transport{}}, log: &logBuffer{}}
	handler := gateway.NewServer(n.Node, gateway.Options{
		BaseURL: port.URL, Version: "1", Hosts: c.HTTP.Hosts, Toolsets: c.HTTP.Tools, MaxBodyBytes: 1 << 20,
		RequestsPerSecond: c.HTTP.RequestsPerSecond, OIDC: c.OIDC, TLS: port.TLS,
		Logger: slog.New(slog.NewJSONHandler(s.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	})
	ctx, cancel := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- gateway.Serve(ctx, handler, port) }()
	s.stop = sync.OnceFunc(func() {
		s.client.CloseIdleConnections()
		cancel()
		must(t, <-served)
	})
	t.Cleanup(s.stop)
	return s.holding(`{"role": "write"}`)
}

// holding returns the same server, called with a new token.
func (s server) holding(grant string) server {
	return s.showing(s.Do("token_create", grant).Get("token").Str)
}

func (s server) showing(token string) server {
	s.token = token
	return s
}

type answer struct {
	status int
	header http.Header
	text   string
	gjson.Result
}

// open takes a request line such as "GET /v1/diary", and headers as names and values in turn.
func (s server) open(line, body string, headers ...string) *http.Response {
	s.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	must(s.t, err)
	if request.Header.Set("Content-Type", "application/json"); s.token != "" {
		request.Header.Set("Authorization", "Bearer "+s.token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := s.client.Do(request)
	must(s.t, err)
	return response
}

func (s server) send(line, body string, headers ...string) answer {
	s.t.Helper()
	response := s.open(line, body, headers...)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	must(s.t, err)
	return answer{response.StatusCode, response.Header, string(content), gjson.ParseBytes(content)}
}

// expect is send for a request whose status is known.
func (s server) expect(status int, line, body string, headers ...string) answer {
	s.t.Helper()
	a := s.send(line, body, headers...)
	if a.status != status {
		s.t.Fatalf("%s %.200s %q: status %d, want %d: %.500s", line, body, headers, a.status, status, a.text)
	}
	return a
}

func (a answer) has(t *testing.T, path, want string) {
	t.Helper()
	nodetest.Expect(t, a.Result, path, want)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in: %.3000s", part, text)
		}
	}
}

type logBuffer struct {
	mu    sync.Mutex
	lines bytes.Buffer
}

func (b *logBuffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.lines.Write(line)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.lines.String()
}
