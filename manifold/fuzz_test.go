package manifold

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

// FuzzHubFrame holds that any task gets a result that a hub would pass on, and
// that one without a listed signature reads nothing private.
func FuzzHubFrame(f *testing.F) {
	const secret = "zqxjv7"
	node, agent := nodetest.New(f), must(New(Options{}))
	node.Do("concept_remember", `{"name":"Safe","facts":[%s]}`, secret)
	go func() { _ = agent.Run(f.Context(), node.Node) }() // With no hubs, it has nothing to fail at.
	<-agent.attached
	from := must(newLink(agent, Hub{URL: "ws://127.0.0.1:1"})) // never dialled
	sealed := must(agent.wallet()).signTask("meshbridge", "concept_get", []byte(`{"concept":"Safe"}`))
	for _, fields := range []string{
		`"command":"iqp_query","args":{"query":"safe"},"timeout_ms":"500"`,
		`"command":"concept_get","args":"{\"concept\":\"Safe\",\"idempotency_key\":7}"`,
		`"command":"concept_get","args":{"signed":` + string(must(json.Marshal(sealed))) + `}`,
		`"command":"cstp_export_bundle","args":null},"signature":"0x00","signer":"0x00","x":{"y":1`,
	} {
		f.Add([]byte(`{"type":"task_request","task":{"id":"t",` + fields + `}}`))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		received := gjson.ParseBytes(data)
		sent := &task{link: from, frame: received, fields: received.Get("task"), arrived: time.Now()}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second) // for tasks that ask to wait
		defer cancel()
		answer := agent.finish(sent, agent.perform(ctx, sent))
		encoded, err := json.Marshal(resultFrame{"task_result", answer}, lenient)
		if err != nil || !gjson.GetBytes(encoded, "result.output.signed.signature").Exists() && sent.request.Operation != "cstp_export_bundle" {
			t.Fatalf("the result %+v can't be sent, or is not signed: %v", answer, err)
		}
		if gjson.GetBytes(answer.Output, "error.kind").Str == string(hmp.KindInternal) {
			t.Errorf("the task failed the node: %s", encoded)
		}
		if strings.Contains(string(encoded), secret) && !strings.Contains(string(data), secret) {
			t.Errorf("the task read a private fact: %s", encoded)
		}
	})
}
