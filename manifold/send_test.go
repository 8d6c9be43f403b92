package manifold

import (
	"strings"
	"testing"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
	"github.com/meshbridge/meshbridge/internal/testhub"
)

// newPair returns an agent, and one named "memory" that lets it write. Neither has started.
func newPair(t *testing.T) (sender, memory *rig) {
	memory = newRig(t)
	sender = rigOn(t, memory.hub, "sender")
	memory.options.Signers[sender.wallet().address] = Signer{Role: hmp.RoleWrite}
	return sender, memory
}

func TestOneNodeFindsAnotherAndSendsItSignedWork(t *testing.T) {
	sender, memory := newPair(t)
	memory.options.Capabilities = []string{"archive"}
	sender.start()
	memory.start()
	n, address := sender.node, memory.wallet().address
	nodetest.Expect(t, n.Do("manifold_agents", "{}"), "agents.#.name", `["memory","sender"]`)
	nodetest.Expect(t, n.Do("manifold_capabilities", "{}"), `capabilities.#(capability=="archive").agents`, `["memory@testhub"]`)
	nodetest.Expect(t, n.Do("manifold_peers", `{"hub":"testhub"}`), "count", "0")

	const write = `{"capability":"archive","command":"diary_write","args":{"content":"<é> 9007199254740993","idempotency_key":"k"},"signer":%s}`
	first := n.Do("manifold_send", write, address)
	nodetest.Expect(t, first, "[status,target,signer,sent_signed,output.signed]", `["success","memory@testhub","`+address+`",true]`)
	nodetest.Expect(t, n.Do("manifold_send", write, address), "output.id", first.Get("output.id").Raw)
	nodetest.Expect(t, memory.node.Do("diary_read", "{}"), "entries.#.content", `["<é> 9007199254740993"]`)

	nodetest.Expect(t, n.Do("manifold_send", `{"target":"memory","command":"nothing"}`), "[status,attempts,signer]", `["error",1,"`+address+`"]`)
	nodetest.Expect(t, n.Do("manifold_send", `{"target":"nobody","command":"c","attempts":2}`), "[status,attempts]", `["not_found",2]`)
	nodetest.Expect(t, n.Do("manifold_send", write, sender.wallet().address), "status", `"rejected"`)
	n.Refuses(hmp.KindNotFound, "manifold_send", `{"capability":"none","command":"c"}`)
	n.Refuses(hmp.KindInvalid, "manifold_send", `{"command":"c"}`)
	n.Refuses(hmp.KindInvalid, "manifold_send", `{"target":"memory","command":"c","hub":%s}`, memory.hub.WebSocketURL())
}

func TestARemoteCallerCannotBorrowTheNodesSignatureOrItsHub(t *testing.T) {
	sender, memory := newPair(t)
	sender.start()
	memory.start()
	token := sender.node.As(hmp.Caller{Name: "token", Role: hmp.RoleVote, Sees: hmp.Mesh})
	nodetest.Expect(t, token.Do("manifold_send", `{"target":"memory","command":"diary_write","args":{"content":"x"}}`), "[status,sent_signed]", `["rejected",false]`)
	expectText(t, memory.post(`"command":"manifold_agents"`), "[status,error]", "--manifold-see mesh")
	nodetest.New(t).Refuses(hmp.KindUnavailable, "manifold_agents", "{}")
}

func TestOurWriteIsRetriedThroughARestartAndAppliedOnce(t *testing.T) {
	sender, memory := newPair(t)
	restarted := false
	memory.service = answering(func(request hmp.Request) (string, error) {
		output, err := memory.node.Call(t.Context(), request)
		if !restarted {
			restarted = true
			memory.hub.Restart() // The write is done, and its result is lost.
		}
		return string(output), err
	})
	sender.timing.lastRetry = usualTiming.lastRetry
	sender.start()
	memory.start()
	sent := sender.node.Do("manifold_send", `{"target":"memory","command":"diary_write","args":{"content":"once"},"attempts":10}`)
	if sent.Get("status").Str != success || sent.Get("attempts").Int() < 2 {
		t.Errorf("got %s", sent.Raw)
	}
	nodetest.Expect(t, memory.node.Do("diary_read", "{}"), "entries.#.id", "["+sent.Get("output.id").Raw+"]")
}

func TestAnAPIKeyOpensTheDirectory(t *testing.T) {
	t.Parallel()
	hub := startHub(t, testhub.Options{APIKey: "example-key"})
	with, without := rigOn(t, hub, "with"), rigOn(t, hub, "without")
	with.options.Hubs[0].APIKey = "example-key"
	with.start()
	without.start()
	nodetest.Expect(t, with.node.Do("manifold_agents", "{}"), "count", "2")
	if err := without.node.Refuses(hmp.KindUnavailable, "manifold_agents", "{}"); !strings.Contains(err.Message, "manifold.api_key") {
		t.Error(err)
	}
}

func TestAnUnsignedAnswerIsRefusedWhereASignerIsNamed(t *testing.T) {
	t.Parallel()
	hub := newPuppet(t)
	r := hub.rig("sender")
	r.start()
	go func() {
		for range 2 {
			hub.say(string(nodetest.Arguments(`{"type":"task_result","result":{"id":%s,"status":"success","output":"done"}}`, (<-hub.heard).Get("task.id"))))
		}
	}()
	nodetest.Expect(t, r.node.Do("manifold_send", `{"target":"x","command":"c"}`), "[text,signer]", `["done"]`)
	r.node.Refuses(hmp.KindConflict, "manifold_send", `{"target":"x","command":"c","signer":%s}`, numberedWallet(1).address)
}

func TestWorkIsDelegatedWithItsKey(t *testing.T) {
	sender, memory := newPair(t)
	memory.service = answering(func(request hmp.Request) (string, error) {
		if request.Operation == "refuse" {
			return "", &hmp.Error{Kind: hmp.KindInvalid, Message: "not today, " + request.Caller.Name}
		}
		return string(nodetest.Arguments(`{"did":[%s,%s,%s]}`, request.Operation, request.RetryKey, request.Arguments)), nil
	})
	sender.start()
	memory.start()
	work := hmp.Work{Key: "k", TaskID: "t", Title: "Count", Description: "the tins"}
	if got, want := must((hubPort{sender.agent}).Delegate(t.Context(), "memory@testhub", work)), `{"did":["task","k",{"description":"the tins","task_id":"t","title":"Count"}]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	// A command of the delegator's choice goes unsigned.
	if _, err := (hubPort{sender.agent}).Delegate(t.Context(), "memory/refuse", work); err == nil || !strings.HasSuffix(err.Error(), "not today, manifold") {
		t.Errorf("got %v", err)
	}
}

func TestATaskForAHubThatIsNotKnownYetGoesToNoOther(t *testing.T) {
	sender := newRig(t)
	lab := rigOn(t, startHub(t, testhub.Options{Name: "lab"}), "worker")
	lab.start()
	sender.options.Hubs = append(sender.options.Hubs, Hub{URL: lab.hub.WebSocketURL()})
	sender.launch()
	const task = `{"target":"worker@lab","command":"mesh_status","attempts":1}`
	nodetest.Expect(t, sender.node.Do("manifold_send", task), "[status,executed_by]", `["success","worker@lab"]`)

	sender.stop()
	lab.stop()
	lab.hub.Close()
	sender.launch()
	if refusal := sender.node.Refuses(hmp.KindUnavailable, "manifold_send", task); !strings.Contains(refusal.Message, "has not been reached") {
		t.Error(refusal)
	}
}
