package manifold

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gorilla/websocket"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
	"github.com/meshbridge/meshbridge/internal/testhub"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

// answering stands in for a node, whose operations the recordings do not use.
type answering func(hmp.Request) (string, error)

func (a answering) Call(_ context.Context, request hmp.Request) (json.RawMessage, error) {
	output, err := a(request)
	return []byte(output), err
}

// A puppet is a hub named alpha that registers one agent, and otherwise says only what it is told to.
type puppet struct {
	t      *testing.T
	server *httptest.Server
	heard  chan gjson.Result // tasks, results, and look-ups of "asked"
	// response is what the HTTP API gives next, in the recordings' form.
	response atomic.Pointer[gjson.Result]

	mu   sync.Mutex
	conn *websocket.Conn
}

func newPuppet(t *testing.T) *puppet {
	p := &puppet{t: t, heard: make(chan gjson.Result, 100)}
	p.server = httptest.NewServer(p)
	t.Cleanup(p.server.Close)
	return p
}

func (p *puppet) rig(name string) *rig {
	r := rigOn(p.t, nil, name)
	r.options.Hubs = []Hub{{URL: strings.Replace(p.server.URL, "http", "ws", 1), REST: p.server.URL}}
	return r
}

func (p *puppet) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !websocket.IsWebSocketUpgrade(r) {
		w.WriteHeader(int(p.response.Load().Get("status").Int()))
		fmt.Fprint(w, p.response.Load().Get("body").Raw)
		return
	}
	conn, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer conn.Close()
	p.mu.Lock()
	p.conn = conn
	p.mu.Unlock()
	var name gjson.Result
	for _, data, err := conn.ReadMessage(); err == nil; _, data, err = conn.ReadMessage() {
		if !testhub.Accepts(data) {
			p.t.Errorf("a hub would drop %s", data)
		}
		switch frame := gjson.ParseBytes(data); frame.Get("type").Str {
		case "agent_register":
			name = frame.Get("name")
		case "task_request", "task_result":
			p.heard <- frame
		case "capability_query":
			if frame.Get("capability").Str == "asked" {
				p.heard <- frame
			} else {
				p.say(string(nodetest.Arguments(`{"type":"capability_response","requestId":%s,"agents":[{"name":%s,"hub":"alpha"}]}`, frame.Get("requestId"), name)))
			}
		}
	}
}

func (p *puppet) say(frame string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.conn.WriteMessage(websocket.TextMessage, []byte(frame)); err != nil {
		p.t.Error(err)
	}
}

// TestRecordings plays all that the real hub was recorded to say to our agent: as
// the runner that got each task, and as the caller that got each result or listing.
func TestRecordings(t *testing.T) {
	served, _ := filepath.Glob("../internal/testhub/testdata/*.jsonl")
	unserved, _ := filepath.Glob("../internal/testhub/testdata/unserved/*.jsonl")
	if len(served)+len(unserved) != 10 {
		t.Fatalf("the recordings are %v and %v", served, unserved)
	}
	for _, path := range append(served, unserved...) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			p := newPlayback(t)
			for line := range strings.Lines(string(must(os.ReadFile(path)))) {
				p.play(gjson.Parse(line))
			}
			if p.checked == 0 || len(p.heard)+len(p.registered) > 0 {
				t.Errorf("%d exchanges were checked, with %d stray frames and %d reconnections", p.checked, len(p.heard), len(p.registered))
			}
		})
	}
}

type playback struct {
	*puppet
	agent      *Agent
	registered chan string
	requests   chan hmp.Request
	lastCall   gjson.Result
	checked    int
}

func newPlayback(t *testing.T) *playback {
	p := &playback{puppet: newPuppet(t), requests: make(chan hmp.Request, 1)}
	r := p.rig("diary")
	r.service = answering(func(request hmp.Request) (string, error) {
		if p.requests <- request; request.Operation == "fail" {
			return "", &hmp.Error{Kind: hmp.KindInternal, Message: "boom"}
		}
		return `{"ok":true}`, nil
	})
	r.start()
	p.agent, p.registered = r.agent, r.registered
	return p
}

func (p *playback) play(line gjson.Result) {
	frame := line.Get("frame")
	switch kind := line.Get("dir").Str + " " + frame.Get("type").Str; {
	case kind == "hub->agent task_request":
		p.runTask(frame)
	case kind == "hub->agent task_result":
		p.getResult(frame.Get("result"))
	case kind == "hub->agent capability_response":
		p.checked++
		go func() {
			p.say(strings.Replace(frame.Raw, frame.Get("requestId").Raw, (<-p.heard).Get("requestId").Raw, 1))
		}()
		p.compareAgents(frame, must(hubPort{p.agent}.Agents(p.t.Context(), "", "asked")))
	case strings.HasPrefix(kind, "hub->agent"):
		p.say(frame.Raw)
	case strings.HasPrefix(kind, "http-request"):
		p.lastCall = frame
	case strings.HasPrefix(kind, "http-response") && frame.Get("body.completed_at").Exists(), frame.Get("body.status").Str == "timeout":
		p.getResult(frame.Get("body"))
	case strings.HasPrefix(kind, "http-response"):
		p.getResponse(frame)
	}
}

func (p *playback) runTask(frame gjson.Result) {
	p.checked++
	p.say(frame.Raw)
	task, result := frame.Get("task"), await(p.t, p.heard).Get("result")
	nodetest.Expect(p.t, result, "[id,executed_by]", "["+task.Get("id").Raw+`,"diary@alpha"]`)
	if task.Get("command").Type != gjson.String {
		nodetest.Expect(p.t, result, "[status,output.error.field]", `["error","command"]`)
		return
	}
	request, want := await(p.t, p.requests), `["success",true]`
	if request.Operation == "fail" {
		want = `["error","boom"]`
	}
	nodetest.Expect(p.t, result, "[status,output.ok,error]", want)
	if request.Operation != task.Get("command").Str || !reflect.DeepEqual(gjson.ParseBytes(request.Arguments).Value(), task.Get("args").Value()) ||
		request.Caller != (hmp.Caller{Name: "manifold", Role: hmp.RoleRead, Sees: hmp.Public}) {
		p.t.Errorf("%s became %s %s by %+v", task.Raw, request.Operation, request.Arguments, request.Caller)
	}
}

func (p *playback) getResult(recorded gjson.Result) {
	p.checked++
	go func() {
		fields := recorded.Value().(map[string]any)
		fields["id"] = (<-p.heard).Get("task.id").Str
		p.say(string(nodetest.Arguments(`{"type":"task_result","result":%s}`, fields)))
	}()
	got := must(hubPort{p.agent}.Send(p.t.Context(), wiring.HubTask{Target: "other", Command: "c", Sign: true}))
	if got.Status != recorded.Get("status").Str || !strings.HasPrefix(got.Error, recorded.Get("error").Str) || got.ExecutedBy != recorded.Get("executed_by").Str ||
		!reflect.DeepEqual(gjson.ParseBytes(got.Output).Value(), recorded.Get("output").Value()) || got.Signer != "" {
		p.t.Errorf("%s became %+v", recorded.Raw, got)
	}
	again := got.Status == "timeout" || got.Status == "not_found" || strings.HasPrefix(got.Error, "Rate limit")
	if worthRetrying(got, nil) != again {
		p.t.Errorf("%s should be sent again: %v", recorded.Raw, again)
	}
}

// getResponse covers the routes that the agent uses, and every refusal of a key.
func (p *playback) getResponse(response gjson.Result) {
	p.response.Store(&response)
	ctx := p.t.Context()
	switch path, _, _ := strings.Cut(p.lastCall.Get("path").Str, "?"); {
	case response.Get("status").Int() == http.StatusUnauthorized:
		if _, err := (hubPort{p.agent}).Peers(ctx, ""); err == nil || !strings.Contains(err.Error(), "manifold.api_key") {
			p.t.Errorf("%s became %v", response.Raw, err)
		}
	case path == "/agents":
		p.compareAgents(response.Get("body"), must(hubPort{p.agent}.Agents(ctx, "", "")))
	case path == "/peers":
		got := gjson.ParseBytes(must(json.Marshal(append([]wiring.HubPeer{}, must(hubPort{p.agent}.Peers(ctx, ""))...))))
		nodetest.Expect(p.t, got, "#.[hub,address,agents]", response.Get("body.peers.#.[hub,address,agentCount]").Raw)
	case strings.HasSuffix(path, "/heartbeat"):
		if err := p.agent.links[0].heartbeat(ctx); (err == nil) != (response.Get("status").Int() == http.StatusOK) {
			p.t.Errorf("%s became %v", response.Raw, err)
		}
	default:
		return
	}
	p.checked++
}

func (p *playback) compareAgents(recorded gjson.Result, agents []wiring.HubAgent) {
	got := gjson.ParseBytes(must(json.Marshal(append([]wiring.HubAgent{}, agents...))))
	nodetest.Expect(p.t, got, "#.[name,hub,capabilities,last_seen]", recorded.Get("agents.#.[name,hub,capabilities,lastSeen]").Raw)
}
