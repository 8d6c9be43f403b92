package a2a

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
	"github.com/meshbridge/meshbridge/internal/testkit"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

var callers = map[string]hmp.Caller{
	"writer":  {Name: "token:writer", Role: hmp.RoleWrite, Sees: hmp.Mesh},
	"demoted": {Name: "token:writer", Role: hmp.RoleRead, Sees: hmp.Public},
	"other":   {Name: "token:other", Role: hmp.RoleWrite, Sees: hmp.Mesh},
	"admin":   {Name: "token:admin", Role: hmp.RoleAdmin, Sees: hmp.Private},
}

// A site is the door over a real node, at an address that outlasts a restart.
type site struct {
	t       *testing.T
	url     string
	options Options
	node    *nodetest.Node
	server  *Server
	routes  atomic.Pointer[http.ServeMux]
	// before, if set, runs ahead of each operation.
	before atomic.Pointer[func(context.Context, hmp.Request)]
}

// A rig is a site and one of its callers, whose name is its token.
type rig struct {
	*site
	caller string
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	return openRig(t, nodetest.New(t), Options{})
}

func openRig(t *testing.T, node *nodetest.Node, options Options) *rig {
	s := &site{t: t, node: node, options: options}
	s.open()
	s.url = listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.routes.Load().ServeHTTP(w, r) }))
	t.Cleanup(func() { s.server.Close() })
	return &rig{s, "writer"}
}

func listen(t *testing.T, handler http.Handler) (url string) {
	server := httptest.NewUnstartedServer(handler)
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	t.Cleanup(server.Close)
	return server.URL
}

func (s *site) open() {
	server, err := newServer(hookedNode{s.node.Node, s}, wiring.Inside(s.node.Node), s.options)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(server.Close)
	callerOf := func(r *http.Request) hmp.Caller {
		return callers[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
	}
	guard := func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if callerOf(r).Name == "" {
				http.Error(w, "no token", http.StatusUnauthorized)
				return
			}
			next.ServeHTTP(w, r)
		})
	}
	mux := http.NewServeMux()
	server.Mount(mux, Gate{Guard: guard, Caller: callerOf})
	s.server = server
	s.routes.Store(mux)
}

func (s *site) restart() {
	s.server.abandon() // a crash gives operations no time
	s.server.Close()
	s.before.Store(nil)
	s.node = s.node.Reopen()
	s.open()
}

type hookedNode struct {
	*hmp.Node
	site *site
}

func (n hookedNode) Call(ctx context.Context, request hmp.Request) (json.RawMessage, error) {
	if before := n.site.before.Load(); before != nil {
		(*before)(ctx, request)
	}
	if err := ctx.Err(); err != nil {
		return nil, hmp.AsError(err)
	}
	return n.Node.Call(ctx, request)
}

// hold keeps operations from starting until they are cancelled or released.
func (s *site) hold() (release func()) {
	released := make(chan struct{})
	s.before.Store(new(func(ctx context.Context, _ hmp.Request) {
		select {
		case <-released:
		case <-ctx.Done():
		}
	}))
	return func() { close(released) }
}

func (r *rig) as(caller string) *rig { return &rig{r.site, caller} }

// rpc returns the JSON-RPC response, or for a stream the array of them.
func (r *rig) rpc(version, method, params string, values ...any) gjson.Result {
	r.t.Helper()
	body := nodetest.Arguments(`{"jsonrpc":"2.0","id":1,"method":"`+method+`","params":`+params+`}`, values...)
	request, _ := http.NewRequest(http.MethodPost, r.url+"/a2a", bytes.NewReader(body))
	request.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + r.caller}, "A2a-Version": {version}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		r.t.Fatal(err)
	}
	defer response.Body.Close()
	reply, _ := io.ReadAll(response.Body)
	if response.Header.Get("Content-Type") == "application/json" {
		return gjson.ParseBytes(reply)
	}
	var events []string
	for line := range strings.Lines(string(reply)) {
		if event, ok := strings.CutPrefix(line, "data: "); ok {
			events = append(events, event)
		}
	}
	return gjson.Parse("[" + strings.Join(events, ",") + "]")
}

// send sends parts in a 1.0 message. Like some real clients, it gives every message the same id.
func (r *rig) send(parts string, values ...any) gjson.Result {
	r.t.Helper()
	return r.rpc("1.0", "SendMessage", `{"message":{"messageId":"1","role":"ROLE_USER","parts":[`+parts+`]}}`, values...)
}

func (r *rig) say(text string) (task gjson.Result) {
	r.t.Helper()
	return r.send(`{"text":%s}`, text).Get("result.task")
}

// begin sends a data part without waiting, and returns the task's id.
func (r *rig) begin(data string, values ...any) gjson.Result {
	r.t.Helper()
	reply := r.rpc("1.0", "SendMessage",
		`{"configuration":{"returnImmediately":true},"message":{"messageId":"`+rand.Text()+`","role":"ROLE_USER","parts":[{"data":`+data+`}]}}`, values...)
	if !reply.Get("result.task.id").Exists() {
		r.t.Fatalf("no task began: %s", reply.Raw)
	}
	return reply.Get("result.task.id")
}

// await returns a task once the JSON at a path holds a text.
func (r *rig) await(id gjson.Result, path, want string) (task gjson.Result) {
	r.t.Helper()
	if !testkit.Eventually(func() bool {
		task = r.rpc("1.0", "GetTask", `{"id":%s}`, id).Get("result")
		return strings.Contains(task.Get(path).Raw, want) || a2a.TaskState(task.Get("status.state").Str).Terminal()
	}) || !strings.Contains(task.Get(path).Raw, want) {
		r.t.Fatalf("%s never held %q in %s", path, want, task.Raw)
	}
	return task
}

func expectText(t *testing.T, reply gjson.Result, path, want string) {
	t.Helper()
	if !strings.Contains(reply.Get(path).String(), want) {
		t.Errorf("%s should hold %q in %.2000s", path, want, reply.Raw)
	}
}
