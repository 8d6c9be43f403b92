package manifold

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
	"github.com/meshbridge/meshbridge/internal/testhub"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

var quickRetries = timing{firstRetry: 10 * time.Millisecond, lastRetry: 50 * time.Millisecond, ping: time.Minute, patience: time.Minute}

// A rig is an agent, named "memory" unless its options say otherwise, on a test hub and over a real node.
type rig struct {
	t          *testing.T
	hub        *testhub.Hub
	node       *nodetest.Node
	options    Options
	timing     timing
	service    hmp.Service // in the node's place, if set
	registered chan string

	agent *Agent
	port  *struct{ wiring.Hubs } // lets a test set the agent's options after its node has opened
	stop  func()
}

func startHub(t *testing.T, options testhub.Options) *testhub.Hub {
	hub := must(testhub.StartWith(options))
	t.Cleanup(func() {
		if dropped := hub.Dropped(); dropped > 0 {
			t.Errorf("the hub dropped %d malformed frames", dropped)
		}
		hub.Close()
	})
	return hub
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	return rigOn(t, startHub(t, testhub.Options{}), "memory")
}

func rigOn(t *testing.T, hub *testhub.Hub, name string, configure ...func(*hmp.Options)) *rig {
	return rigOver(t, hub, name, func(port func(*hmp.Options)) *nodetest.Node { return nodetest.New(t, append(configure, port)...) })
}

func rigOver(t *testing.T, hub *testhub.Hub, name string, open func(port func(*hmp.Options)) *nodetest.Node) *rig {
	r := &rig{t: t, hub: hub, timing: quickRetries, registered: make(chan string, 1000), port: new(struct{ wiring.Hubs })}
	r.node = open(nodetest.Connect(wiring.Ports{Hubs: r.port}))
	r.options = Options{Name: name, Signers: map[string]Signer{}, OnRegistered: func(hub string) { r.registered <- hub }}
	if hub != nil {
		r.options.Hubs = []Hub{{URL: hub.WebSocketURL(), REST: hub.RESTURL()}}
	}
	return r
}

// start runs the agent until the test ends, and returns the name that it learnt for a hub.
func (r *rig) start() string {
	r.launch()
	return await(r.t, r.registered)
}

func (r *rig) launch() {
	agent := must(New(r.options))
	r.agent, r.port.Hubs, agent.timing = agent, hubPort{agent}, r.timing
	var service hmp.Service = r.node
	if r.service != nil {
		service = r.service
	}
	node := wiring.Inside(r.node.Node)
	ctx, cancel := context.WithCancel(r.t.Context())
	stopped := make(chan error)
	go func() { stopped <- agent.serve(ctx, service, node) }()
	r.stop = sync.OnceFunc(func() {
		if cancel(); await(r.t, stopped) != nil {
			r.t.Error("Run failed")
		}
	})
	r.t.Cleanup(r.stop)
}

func (r *rig) wallet() wallet { return must(newWallet(must(r.node.Secret("ethereum")))) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func await[T any](t *testing.T, source <-chan T) T {
	t.Helper()
	select {
	case value := <-source:
		return value
	case <-time.After(30 * time.Second):
		t.Fatal("nothing arrived")
		panic("unreachable")
	}
}

// post sends a task with these fields through the hub.
func (r *rig) post(fields string, values ...any) gjson.Result {
	reply, err := r.hub.PostTask(r.t.Context(), nodetest.Arguments(`{"target":"memory@testhub",`+fields+`}`, values...))
	if err != nil {
		r.t.Error(err)
	}
	return reply
}

func (r *rig) postLater(fields string) <-chan gjson.Result {
	reply := make(chan gjson.Result, 1)
	go func() { reply <- r.post(fields) }()
	return reply
}

func (r *rig) capabilities() string {
	response, err := http.Get(r.hub.RESTURL() + "/agents?hub=testhub")
	if err != nil {
		r.t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return gjson.GetBytes(body, `agents.#(name=="memory").capabilities`).Raw
}

// dial connects a caller over WebSocket, which chooses its own task ids and has no small body limit.
func (r *rig) dial() (send func(task string, values ...any), receive func() gjson.Result) {
	conn, response, err := websocket.DefaultDialer.Dial(r.hub.WebSocketURL(), nil)
	if err != nil {
		r.t.Fatal(err)
	}
	response.Body.Close()
	r.t.Cleanup(func() { conn.Close() })
	results := make(chan gjson.Result, 1000)
	go func() {
		for _, data, err := conn.ReadMessage(); err == nil; _, data, err = conn.ReadMessage() {
			results <- gjson.GetBytes(data, "result")
		}
	}()
	send = func(task string, values ...any) {
		frame := nodetest.Arguments(`{"type":"task_request","task":{"target":"memory",`+task+`}}`, values...)
		if err := conn.WriteMessage(websocket.TextMessage, frame); err != nil {
			r.t.Fatal(err)
		}
	}
	return send, func() gjson.Result { return await(r.t, results) }
}

// A gate holds each call to the node until it is opened.
type gate struct {
	hmp.Service
	arrived, open chan struct{}
}

func (r *rig) holdCalls() gate {
	g := gate{r.node, make(chan struct{}, 1000), make(chan struct{})}
	r.service = g
	return g
}

func (g gate) Call(ctx context.Context, request hmp.Request) (json.RawMessage, error) {
	g.arrived <- struct{}{}
	select {
	case <-g.open:
		return g.Service.Call(ctx, request)
	case <-ctx.Done():
		return nil, hmp.AsError(ctx.Err())
	}
}

func expectText(t *testing.T, reply gjson.Result, path, want string) {
	t.Helper()
	if !strings.Contains(reply.Get(path).String(), want) {
		t.Errorf("%s should hold %q in %.1000s", path, want, reply.Raw)
	}
}
