package interop_test

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/internal/nodetest"
	"github.com/meshbridge/meshbridge/internal/testkit"
)

func TestA2AJavaScriptClients(t *testing.T) {
	dir := testkit.InteropDir(t)
	sandbox := testkit.NewSandbox(t, "home")
	url := sandbox.Serve()
	env := append(sandbox.Env(), "WRITE_TOKEN="+sandbox.Token("write", "mesh"), "READ_TOKEN="+sandbox.Token("read", "mesh"), "MESHBRIDGE="+testkit.Binary(t))
	run := func(t *testing.T, arguments ...string) {
		client := exec.CommandContext(t.Context(), "node", arguments...)
		client.Dir, client.Env = dir, env
		testkit.Output(t, client)
	}

	for _, version := range []string{"1.3.0", "1.3.0-rest", "0.3.14", "0.3.14-rest", "0.2.5"} {
		t.Run(version, func(t *testing.T) {
			run(t, "a2a/check.js", version, url)

			// The node holds the two writes that were allowed, and neither that was refused.
			concept := gjson.Parse(sandbox.Run("call", "concept_get", `{"concept":"Lighthouse `+version+`"}`))
			nodetest.Expect(t, concept, "facts.#", "2")
		})
	}
	t.Run("signature", func(t *testing.T) { run(t, "a2a/signature.js", url) })
}

// a2aAgents starts the JavaScript agents, and returns what they print.
func a2aAgents(t *testing.T) gjson.Result {
	agents := exec.CommandContext(t.Context(), "node", "a2a/agents.js")
	agents.Dir = testkit.InteropDir(t)
	var problems strings.Builder
	agents.Stderr = &problems
	_, _ = agents.StdinPipe() // it ends with the test, even one that is killed
	stdout, err := agents.StdoutPipe()
	if err == nil {
		err = agents.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = agents.Wait() })
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		_ = agents.Wait()
		t.Fatalf("the agents did not start: %s", &problems)
	}
	return gjson.Parse(line)
}

func TestA2AClientAgainstJavaScriptAgents(t *testing.T) {
	served := a2aAgents(t)
	sandbox := testkit.NewSandbox(t, ".")
	config := nodetest.Arguments(`{"a2a": {"agents": {
		"current": {"url": %s, "signed_by": %s}, "current-rest": {"url": %[1]s, "binding": "rest"},
		"older": {"url": %[3]s}, "older-rest": {"url": %[3]s, "binding": "rest"}, "oldest": {"url": %[4]s}}}}`,
		served.Get("current"), served.Get("key"), served.Get("v03"), served.Get("v02"))
	if err := os.WriteFile(filepath.Join(sandbox.Home, "config.yaml"), []byte(strings.ReplaceAll(string(config), "\t", " ")), 0o600); err != nil {
		t.Fatal(err)
	}
	run := func(t *testing.T, arguments ...string) gjson.Result {
		t.Helper()
		return gjson.Parse(testkit.Output(t, sandbox.Command(append(arguments, "--json")...)))
	}
	listed := run(t, "a2a", "agents")
	nodetest.Expect(t, listed, "agents.#.[binding,protocol,signature]",
		`[["JSONRPC","1.0","verified"],["HTTP+JSON","1.0","unchecked"],["JSONRPC","0.3","none"],["HTTP+JSON","0.3","none"],["JSONRPC","0.2 or 0.1","none"]]`)

	for _, agent := range listed.Get("agents.#.agent").Array() {
		t.Run(agent.Str, func(t *testing.T) {
			nodetest.Expect(t, run(t, "a2a", "send", agent.Str, "the ridge is dry"), "[state,text]", `["completed","THE RIDGE IS DRY"]`)

			asked := run(t, "a2a", "send", agent.Str, "ask")
			nodetest.Expect(t, asked, "[state,message]", `["input-required","Shout what?"]`)
			nodetest.Expect(t, run(t, "a2a", "send", agent.Str, "--task-id", asked.Get("task_id").Str, "fire"), "[state,text]", `["completed","FIRE"]`)

			hanging := run(t, "a2a", "send", agent.Str, "--wait", "0s", "hang").Get("task_id").Str
			nodetest.Expect(t, run(t, "a2a", "task", agent.Str, hanging), "[state,message]", `["working","Taking a breath"]`)
			run(t, "a2a", "cancel", agent.Str, hanging)
			nodetest.Expect(t, run(t, "a2a", "task", agent.Str, hanging, "--wait", "1m"), "state", `"canceled"`)
		})
	}

	call := func(operation, arguments string, values ...any) gjson.Result {
		return run(t, "call", operation, string(nodetest.Arguments(arguments, values...)))
	}
	task := call("task_create", `{"goal_id":%s,"title":"warn the valley"}`, call("goal_create", `{"title":"Keep watch"}`).Get("id")).Get("id")
	call("task_delegate", `{"task_id":%s,"assignee":"a2a:current"}`, task)
	nodetest.Expect(t, call("task_get", `{"task_id":%s,"wait_seconds":60}`, task), "[status,result]", `["completed","WARN THE VALLEY"]`)
	nodetest.Expect(t, call("diary_read", `{"thread":%s}`, task), `entries.#(content%"*WARN THE VALLEY*")#|#`, "1")
}
