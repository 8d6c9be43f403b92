package manifold

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
	"github.com/meshbridge/meshbridge/internal/testhub"
)

// A testbed is a coordinator that holds the rules, and three validators that pull them. None has started.
type testbed struct {
	*rig
	rules      string
	validators []*rig
}

// newTestbed puts them all in one mesh, if it is given a net.
func newTestbed(t *testing.T, net *nodetest.Net) *testbed {
	t.Parallel()
	hub, b := startHub(t, testhub.Options{}), &testbed{rules: t.TempDir()}
	open := func(name string, screening hmp.Screening) *rig {
		screen := func(o *hmp.Options) { o.Screening = screening }
		if net == nil {
			return rigOn(t, hub, name, screen)
		}
		return rigOver(t, hub, name, func(port func(*hmp.Options)) *nodetest.Node { return net.Node(port, screen) })
	}
	b.rig = open("coordinator", hmp.Screening{Rules: []string{b.rules}})
	b.setLimit(100)
	for i := range 3 {
		v := open(fmt.Sprint("v", i), hmp.Screening{From: "coordinator", Signer: b.wallet().address})
		v.options.Capabilities, v.options.Signers[b.wallet().address] = []string{"aegis-vote"}, Signer{}
		b.options.Signers[v.wallet().address] = Signer{Validator: true}
		b.validators = append(b.validators, v)
	}
	return b
}

func (b *testbed) setLimit(limit int) {
	rule := fmt.Sprintf("- {id: large, condition: 'action.context.value > %d', action: block, message: '{value} is over %[1]d'}", limit)
	if err := os.WriteFile(filepath.Join(b.rules, "rules.yaml"), []byte(rule), 0o600); err != nil {
		b.t.Fatal(err)
	}
}

func (b *testbed) startAll() {
	for _, r := range append(b.validators, b.rig) {
		r.start()
	}
}

// raise takes further arguments, each with a comma before it.
func (b *testbed) raise(subject, more string) gjson.Result {
	return b.node.Do("escalation_raise", `{"title":"Transfer","capability":"aegis-vote","timeout_ms":60000,"subject":`+subject+more+"}")
}

func TestValidatorsVoteByThePulledProfileAndTheOutcomeIsRecorded(t *testing.T) {
	b := newTestbed(t, nil)
	b.startAll()
	raised := b.raise(`{"value":900}`, "")
	nodetest.Expect(t, raised, "[outcome,threshold,validators,votes.#.reason,visibility]", `["blocked",2,3,["900 is over 100","900 is over 100"],"mesh"]`)
	nodetest.Expect(t, b.node.Do("diary_read", "{}"), "entries.#.id", "["+raised.Get("id").Raw+"]")
	recorded := b.node.Do("escalation_get", `{"escalation_id":%s}`, raised.Get("id"))
	nodetest.Expect(t, recorded, "[subject,votes.#]", `[{"value":900},2]`)
	for _, vote := range recorded.Get("votes").Array() {
		payload := vote.Get("proof.payload").Str
		if _, ok := signedBy(vote.Get("signer").Str, payload, vote.Get("proof.signature").Str); !ok || !strings.Contains(payload, outputDigest([]byte(vote.Get("proof.output").Str))) {
			t.Errorf("this proves nothing: %s", vote.Raw)
		}
	}
	nodetest.Expect(t, b.raise(`{"value":5}`, ""), "[outcome,votes.#.vote]", `["allowed",["allow","allow"]]`)
	nodetest.Expect(t, b.raise(`{"amount":5}`, ""), "[outcome,votes.#.vote]", `["undecided",["abstain","abstain","abstain"]]`)

	b.setLimit(1)
	nodetest.Expect(t, b.raise(`{"value":5}`, `,"threshold":3`), "[outcome,votes.#]", `["blocked",3]`)

	// A validator keeps its profile through a restart, when there is nobody to pull it from.
	b.stop()
	v := b.validators[0]
	v.stop()
	v.node = v.node.Reopen()
	v.start()
	nodetest.Expect(t, v.node.Do("escalation_vote", `{"subject":{"value":5}}`), "reason", `"5 is over 1"`)
}

func TestOnlyListedValidatorsCountAndEachOnce(t *testing.T) {
	b := newTestbed(t, nil)
	b.options.Signers[b.validators[1].wallet().address] = Signer{}
	b.options.Signers[numberedWallet(1).address] = Signer{Validator: true}
	// The first validator is on the hub under a second name too, and the third does not know the coordinator.
	twin := rigOver(t, b.hub, "twin", func(func(*hmp.Options)) *nodetest.Node { return b.validators[0].node })
	twin.options.Capabilities, twin.options.Signers = []string{"aegis-vote"}, b.validators[0].options.Signers
	b.validators[2].options.Signers = nil
	b.startAll()
	twin.start()
	raised := b.raise(`{"value":900}`, "")
	nodetest.Expect(t, raised, "[outcome,threshold,votes.#.vote]", `["undecided",2,["block"]]`)
	expectText(t, raised, "uncounted", "is not a validator")
	expectText(t, raised, "uncounted", "see: mesh for "+b.wallet().address)
}

func TestAProfileFromAnImpostorIsNotUsed(t *testing.T) {
	t.Parallel()
	hub := newPuppet(t)
	r := rigOn(t, nil, "v", func(o *hmp.Options) {
		o.Screening = hmp.Screening{From: "coordinator", Signer: numberedWallet(1).address}
	})
	r.options.Hubs = hub.rig("unused").options.Hubs
	r.start()
	go func() {
		fields := (<-hub.heard).Get("task")
		asked := &task{request: hmp.Request{Operation: "screening_profile"}, digest: digestOf(fields.Get("args.signed.payload").Str)}
		answer := result{ID: fields.Get("id").Str, Status: success, Output: []byte(`{"rules":["{\"id\":\"none\",\"condition\":\"false\"}"]}`)}
		answer.Output = numberedWallet(2).signResult(asked, answer)
		hub.say(string(must(json.Marshal(resultFrame{"task_result", answer}))))
	}()
	expectText(t, r.node.Do("escalation_vote", `{"subject":{}}`), "[vote,reason]", `["abstain","the screening profile could not be pulled`)
}

func TestAnEscalationEndsAtItsDeadlineAndIsNotRaisedTwice(t *testing.T) {
	b := newTestbed(t, nil)
	for _, v := range b.validators {
		v.holdCalls()
	}
	b.startAll()
	request := hmp.Request{Operation: "escalation_raise", Caller: hmp.Owner(), RetryKey: "k", Arguments: []byte(`{"title":"T","subject":{},"capability":"aegis-vote","timeout_ms":100}`)}
	first := gjson.ParseBytes(must(b.node.Call(t.Context(), request)))
	nodetest.Expect(t, first, "[outcome,votes.#]", `["undecided",0]`)
	nodetest.Expect(t, gjson.ParseBytes(must(b.node.Call(t.Context(), request))), "id", first.Get("id").Raw)
	b.node.Refuses(hmp.KindInvalid, "escalation_raise", `{"title":"T","subject":{},"capability":"c","threshold":4}`)
	b.validators[0].node.Refuses(hmp.KindUnavailable, "escalation_raise", `{"title":"T","subject":{},"capability":"c"}`)
	nodetest.Expect(t, b.node.Do("diary_read", "{}"), "entries.#", "1")
}

func TestWithTheHubDownMembersAreAskedDirectly(t *testing.T) {
	b := newTestbed(t, nodetest.NewNet(t))
	b.hub.Close()
	b.launch()
	for _, v := range b.validators[:2] {
		v.launch()
		v.node.Join(b.node, "{}").Hear(b.node)
	}
	// Both the votes and the profile go over the mesh.
	raised := b.raise(`{"value":900}`, "")
	nodetest.Expect(t, raised, "[outcome,votes.#.via]", `["blocked",["mesh","mesh"]]`)
	expectText(t, raised, "uncounted", "can't be reached")
	member := b.validators[0]
	nodetest.Expect(t, member.node.Hear(b.node).Do("escalation_get", `{"escalation_id":%s}`, raised.Get("id")), "[outcome,author]", `["blocked","`+b.node.DID()+`"]`)

	unsigned := must(hubPort{member.agent}.Answer(t.Context(), []byte(`{"id":"1","command":"mesh_status"}`)))
	expectText(t, gjson.ParseBytes(unsigned), "[status,error]", `"rejected","a task that comes without a hub must be signed`)
}
