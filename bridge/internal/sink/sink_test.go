package sink_test

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/nats-io/nats.go"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/bridge/internal/config"
	"github.com/meshbridge/meshbridge/bridge/internal/sink"
	"github.com/meshbridge/meshbridge/internal/nodetest"
	"github.com/meshbridge/meshbridge/internal/testkit"
)

const signingKey = "a key of some length"

// A rig is a real node with the sinks of a real config file.
type rig struct {
	*nodetest.Node
	t    *testing.T
	home string
	set  sink.Set
	stop func()
}

func newRig(t *testing.T, sinks string, values ...any) *rig {
	r := &rig{Node: nodetest.New(t), t: t, home: t.TempDir()}
	for name, content := range map[string]string{
		"config.yaml": "sinks: {" + fmt.Sprintf(sinks, values...) + "}",
		"secret":      "whsec_" + base64.StdEncoding.EncodeToString([]byte(signingKey)) + "\n",
		"password":    testkit.BrokerPassword,
	} {
		must(t, os.WriteFile(filepath.Join(r.home, name), []byte(content), 0o600))
	}
	r.say("mesh", "before")
	r.start()
	return r
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r *rig) start() {
	settings, err := config.LoadHome(r.home)
	must(r.t, err)
	r.set, err = sink.Open(r.t.Context(), r.Node.Node, settings.Sinks, sink.Options{Home: r.home, Version: "test", Logger: slog.New(slog.DiscardHandler)})
	must(r.t, err)
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	running.Go(func() { r.set.Serve(ctx) })
	r.stop = func() { cancel(); running.Wait() }
	r.t.Cleanup(r.stop)
}

func (r *rig) restart() {
	r.stop()
	r.Node = r.Reopen()
	r.start()
}

func (r *rig) say(level, text string) (id string) {
	return r.Do("diary_write", `{"content": %s, "visibility": %s}`, text, level).Get("id").Str
}

// await waits until the first sink is in a state, with a last error that holds a text.
func (r *rig) await(state, problem string) {
	r.t.Helper()
	var got string
	if !testkit.Eventually(func() bool {
		statuses, err := r.set.List(r.t.Context())
		got = fmt.Sprintf("%s %v %v", statuses[0].State, statuses[0].LastError, err)
		return strings.HasPrefix(got, state) && strings.Contains(got, problem)
	}) {
		r.t.Fatalf("got %s, want %s with %q", got, state, problem)
	}
}

// An inbox keeps the first copy of each event, as a receiver is told to.
type inbox struct {
	mu             sync.Mutex
	cursors, texts []string
	copies         int
}

func (in *inbox) take(event []byte) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if cursor := gjson.GetBytes(event, "cursor").Str; !slices.Contains(in.cursors, cursor) {
		in.cursors = append(in.cursors, cursor)
		in.texts = append(in.texts, gjson.GetBytes(event, "text").Str+strings.TrimPrefix(gjson.GetBytes(event, "change").Str, "added"))
	}
	in.copies++
}

func (in *inbox) await(t *testing.T, want string) (copies int) {
	t.Helper()
	var got string
	testkit.Eventually(func() bool {
		in.mu.Lock()
		defer in.mu.Unlock()
		got, copies = strings.Join(in.texts, " "), in.copies
		return len(got) >= len(want)
	})
	if got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
	return copies
}

// receiver checks each signature by the specification, and answers with the status that it is set to.
func receiver(t *testing.T, in *inbox, status *atomic.Int32) (url string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mac := hmac.New(sha256.New, []byte(signingKey))
		fmt.Fprintf(mac, "%s.%s.%s", gjson.GetBytes(body, "cursor").Str, r.Header.Get("webhook-timestamp"), body)
		if r.Header.Get("webhook-signature") != "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)) || r.Header.Get("webhook-id") != gjson.GetBytes(body, "cursor").Str {
			t.Errorf("%s with a bad signature: %v %s", r.Method, r.Header, body)
		}
		answer := int(status.Load())
		switch answer {
		case http.StatusOK:
			in.take(body)
		case 0:
			<-r.Context().Done()
			return
		}
		w.Header().Set("Location", "/login")
		w.WriteHeader(answer)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestAWebhookGetsEachEventOfItsLevelInOrder(t *testing.T) {
	t.Parallel()
	var shared, all, tagged inbox
	var status, healthy, stalled atomic.Int32
	status.Store(http.StatusOK)
	healthy.Store(http.StatusOK)
	hook := func(in *inbox, status *atomic.Int32) string {
		return fmt.Sprintf(`webhook: {url: %q, secret: "${file:secret}"}`, receiver(t, in, status))
	}
	r := newRig(t, `shared: {%s}, all: {see: private, from: start, %s}, stalled: {%s}, tagged: {tag: alarm, changes: added, %s}`,
		hook(&shared, &status), hook(&all, &healthy), hook(new(inbox), &stalled), hook(&tagged, &healthy))
	r.say("mesh", "one")
	r.say("private", "mine")
	r.say("trusted", "ours")
	r.Do("diary_write", `{"content": "two", "visibility": "public", "tags": ["alarm"]}`)
	shared.await(t, "one two")
	all.await(t, "before one mine ours two")
	tagged.await(t, "two")

	status.Store(http.StatusFound)
	leaked := r.say("mesh", "leaked")
	r.say("mesh", "three")
	r.await("failing", "answered 302")
	r.Do("record_erase", `{"id": %s}`, leaked)
	status.Store(http.StatusInternalServerError)
	r.restart()
	r.await("failing", "answered 500")
	delivered := shared.await(t, "one two")
	status.Store(http.StatusOK)
	if copies := shared.await(t, "one two three erased"); copies != delivered+2 {
		t.Errorf("%d copies came, though the first two were acknowledged before the restart", copies)
	}
	r.await("ok", "answered 500")
}

// outage writes before, during and after a broker's restart, and restarts the node in the middle of it.
func outage(r *rig, server *testkit.Broker) (want string) {
	r.say("mesh", "one")
	r.await("ok", "")
	server.Stop()
	r.say("private", "mine")
	texts := []string{"one"}
	for i := range 150 {
		texts = append(texts, fmt.Sprint(i))
		r.say("mesh", fmt.Sprint(i))
	}
	r.await("failing", "broker")
	r.restart()
	server.Start()
	r.say("mesh", "last")
	return strings.Join(texts, " ") + " last"
}

const credentials = `username: ` + testkit.BrokerUser + `, password: "${file:password}"`

func TestMQTTGetsEveryEventThroughARestart(t *testing.T) {
	t.Parallel()
	server := testkit.StartBroker(t, "mqtt")
	var in inbox
	// The broker keeps this session's messages while it is away.
	connect := func() paho.Client {
		client := paho.NewClient(paho.NewClientOptions().AddBroker(server.URL).SetClientID("reader").SetCleanSession(false).SetAutoReconnect(false).
			SetUsername(testkit.BrokerUser).SetPassword(testkit.BrokerPassword).SetDefaultPublishHandler(func(_ paho.Client, m paho.Message) { in.take(m.Payload()) }))
		token := client.Connect()
		token.Wait()
		must(t, token.Error())
		return client
	}
	reader := connect()
	reader.Subscribe("mesh/events", 1, nil).Wait()
	reader.Disconnect(1000)
	want := outage(newRig(t, `out: {mqtt: {url: %q, topic: mesh/events, %s}}`, server.URL, credentials), server)
	defer connect().Disconnect(0)
	in.await(t, want)
}

func TestNATSGetsEveryEventThroughARestart(t *testing.T) {
	t.Parallel()
	server := testkit.StartBroker(t, "nats")
	connect := func() (*nats.Conn, nats.JetStreamContext) {
		conn, err := nats.Connect(server.URL, nats.UserInfo(testkit.BrokerUser, testkit.BrokerPassword), nats.NoReconnect())
		must(t, err)
		t.Cleanup(conn.Close)
		streams, err := conn.JetStream()
		must(t, err)
		return conn, streams
	}
	r := newRig(t, `stored: {nats: {url: %[1]q, subject: mesh.stored, jetstream: true, %[2]s}}, live: {nats: {url: %[1]q, subject: mesh.live, %[2]s}}`, server.URL, credentials)
	r.say("mesh", "early")
	r.await("failing", "no JetStream stream")
	_, streams := connect()
	_, err := streams.AddStream(&nats.StreamConfig{Name: "mesh", Subjects: []string{"mesh.stored"}})
	must(t, err)
	want := outage(r, server)

	var stored, live inbox
	conn, streams := connect()
	_, err = streams.Subscribe("mesh.stored", func(m *nats.Msg) { stored.take(m.Data) })
	must(t, err)
	if copies := stored.await(t, "early "+want); copies != len(strings.Fields(want))+1 {
		t.Errorf("the stream holds %d copies", copies)
	}
	_, err = conn.Subscribe("mesh.live", func(m *nats.Msg) {
		if gjson.GetBytes(m.Data, "text").Str == "heard" {
			live.take(m.Data)
		}
	})
	must(t, err)
	must(t, conn.Flush())
	r.say("mesh", "heard")
	live.await(t, "heard")
}

func TestARefusalThatQuotesAnErasedEventIsNotKept(t *testing.T) {
	t.Parallel()
	arrived, erased := make(chan struct{}), make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		text := gjson.GetBytes(body, "text").Str
		if text == "" { // the erasure's own event, whose answer would replace the detail
			<-r.Context().Done()
			return
		}
		close(arrived)
		<-erased
		http.Error(w, "can't take "+text, http.StatusBadRequest)
	}))
	t.Cleanup(server.Close)
	r := newRig(t, `echo: {webhook: {url: %q, secret: "${file:secret}"}}`, server.URL)
	id := r.say("mesh", "quillwort")
	<-arrived
	r.Do("record_erase", `{"id": %s}`, id)
	close(erased)
	r.await("failing", "answered 400")
	if statuses, err := r.set.List(t.Context()); err != nil || statuses[0].LastError.Detail != "" {
		t.Errorf("it keeps %q, or %v", statuses[0].LastError.Detail, err)
	}
}
