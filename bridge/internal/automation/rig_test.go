package automation_test

import (
	"context"
	"fmt"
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

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/bridge/internal/automation"
	"github.com/meshbridge/meshbridge/bridge/internal/config"
	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
	"github.com/meshbridge/meshbridge/internal/testkit"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

// A rig is a real node with the automations of a real config file.
type rig struct {
	*nodetest.Node
	t      *testing.T
	home   string
	runner *automation.Runner
	stop   func()
}

// port is the rig's wiring.Automations, which outlasts a restart.
type port struct{ *rig }

func (p port) List(ctx context.Context) (automations, sinks []wiring.AutomationStatus, err error) {
	automations, err = p.runner.List(ctx)
	return automations, nil, err
}

func (p port) Run(ctx context.Context, name string, dryRun bool) (wiring.Differences, error) {
	return p.runner.Run(ctx, name, dryRun)
}

// newRig takes what stands under "automations:", as a format.
func newRig(t *testing.T, entries string, values ...any) *rig {
	t.Helper()
	r := &rig{t: t, home: t.TempDir()}
	r.Node = nodetest.New(t, nodetest.Connect(wiring.Ports{Automations: port{r}}))
	r.configure(entries, values...)
	r.start()
	return r
}

func (r *rig) configure(entries string, values ...any) {
	r.write("config.yaml", "automations:\n "+strings.ReplaceAll(fmt.Sprintf(entries, values...), "\n", "\n "))
}

func (r *rig) write(name, content string) {
	r.t.Helper()
	must(r.t, os.WriteFile(filepath.Join(r.home, name), []byte(content), 0o600))
}

func (r *rig) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(r.home, name))
	return string(content)
}

func (r *rig) start() {
	r.t.Helper()
	settings, err := config.LoadHome(r.home)
	must(r.t, err)
	log, err := os.OpenFile(filepath.Join(r.home, "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(r.t, err)
	r.runner = automation.NewRunner(settings.AutomationsOf("default"), automation.Options{Home: r.home, Version: "test", Logger: slog.New(slog.NewTextHandler(log, nil))})
	must(r.t, r.runner.Attach(r.t.Context(), r.Node.Node))
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	running.Go(func() { r.runner.Serve(ctx) })
	r.stop = func() { cancel(); running.Wait(); log.Close() }
	r.t.Cleanup(r.stop)
}

func (r *rig) restart() {
	r.t.Helper()
	r.stop()
	r.Node = r.Reopen()
	r.start()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r *rig) run(name string) gjson.Result {
	r.t.Helper()
	return r.Do("automation_run", `{"name": %s}`, name)
}

// fails runs an automation that must fail with a message holding some texts.
func (r *rig) fails(name string, texts ...string) string {
	r.t.Helper()
	message := r.Refuses(hmp.KindUnavailable, "automation_run", `{"name": %s}`, name).Message
	expectText(r.t, message, texts...)
	return message
}

func expectText(t *testing.T, got string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			t.Errorf("%q is not in %q", text, got)
		}
	}
}

func (r *rig) status(name string) gjson.Result {
	r.t.Helper()
	return r.Do("automation_list", `{}`).Get(`automations.#(name=="` + name + `")`)
}

func (r *rig) records() int64 { return r.Do("mesh_status", `{"brief": true}`).Get("records").Int() }

// facts returns a concept's facts, sorted, with "; " between them.
func (r *rig) facts(concept string) string {
	var texts []string
	result, _ := r.Try("concept_get", `{"concept": %s}`, concept)
	for _, text := range result.Get("facts.#.text").Array() {
		texts = append(texts, text.Str)
	}
	slices.Sort(texts)
	return strings.Join(texts, "; ")
}

func (r *rig) awaitFacts(concept, want string) {
	r.t.Helper()
	if !testkit.Eventually(func() bool { return r.facts(concept) == want }) {
		r.t.Fatalf("%s has %q, want %q\n%s", concept, r.facts(concept), want, r.Do("automation_list", `{}`).Raw)
	}
}

func (r *rig) awaitStatus(name, path, text string) {
	r.t.Helper()
	if !testkit.Eventually(func() bool { return strings.Contains(r.status(name).Get(path).String(), text) }) {
		r.t.Fatalf("%s never held %q: %s", path, text, r.status(name).Raw)
	}
}

// A page is a web server whose answer the test sets.
type page struct {
	URL    string
	asked  atomic.Int32
	answer atomic.Pointer[http.HandlerFunc]
}

func newPage(t *testing.T, body string) *page {
	p := &page{}
	p.say(body)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.asked.Add(1)
		(*p.answer.Load())(w, r)
	}))
	t.Cleanup(server.Close)
	p.URL = server.URL
	return p
}

func (p *page) handle(answer http.HandlerFunc) { p.answer.Store(&answer) }

func (p *page) say(body string) {
	p.handle(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
}
