package manifold

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

func numberedWallet(number byte) wallet { return must(newWallet(append(make([]byte, 31), number))) }

// signedFields returns a REST task's command and args. change may alter the payload before it is signed.
func signedFields(key wallet, command, args string, change ...func(*signedTask)) string {
	payload := signedTask{Type: taskType, To: "memory", Command: command, Args: []byte(args), Nonce: rand.Text(), Expires: float64(time.Now().Unix() + 600)}
	for _, alter := range change {
		alter(&payload)
	}
	return fmt.Sprintf(`"command":%q,"args":{"signed":%s}`, command, must(json.Marshal(key.seal(payload))))
}

func TestAddressesAreEthereums(t *testing.T) {
	const first = "0x7E5F4552091A69125d5DfCb7b8C2659029395Bdf" // of the private key 1
	if got := numberedWallet(1).address; got != first {
		t.Errorf("got %s, want %s", got, first)
	}
	for _, text := range []string{first, strings.ToLower(first), " 0x" + strings.ToUpper(first[2:])} {
		if got, err := ParseAddress(text); got != first {
			t.Errorf("%s: got %q, %v", text, got, err)
		}
	}
	for _, text := range []string{first[2:], first[:41], first[:41] + "e", first + strings.Repeat("0", 24)} {
		if _, err := ParseAddress(text); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
	if _, err := newWallet(make([]byte, 32)); err == nil {
		t.Error("zero was taken for a key")
	}
}

func TestASignerHasItsRoleAndAStrangerHasNone(t *testing.T) {
	r := newRig(t)
	friend, stranger := numberedWallet(1), numberedWallet(2)
	r.options.Signers[strings.ToLower(friend.address)] = Signer{Role: hmp.RoleWrite}
	r.node.Do("concept_publish", `{"name":"Blend","facts":["tea is blended on Fridays"]}`)
	r.start()
	const write, search = `{"content":"signed words"}`, `{"query":"Fridays"}`

	nodetest.Expect(t, r.post(signedFields(friend, "diary_write", write)), "status", `"success"`)
	nodetest.Expect(t, r.node.Do("diary_read", `{"limit":1}`), "entries.0.caller", `"manifold:`+friend.address+`"`)
	nodetest.Expect(t, r.post(signedFields(friend, "iqp_query", search)), "output.[searched_level,results.0.name]", `["mesh","Blend"]`)
	expectText(t, r.post(signedFields(friend, "consensus_vote", "{}")), "error", "allow: vote for "+friend.address+" in manifold.signers")

	expectText(t, r.post(signedFields(stranger, "diary_write", write)), "error", "allow: write for "+stranger.address+" in manifold.signers, or for everyone with --manifold-allow write")
	nodetest.Expect(t, r.post(signedFields(stranger, "iqp_query", search)), "output.[searched_level,results.#]", `["public",0]`)
	if listed := r.capabilities(); !strings.Contains(listed, "diary_write") {
		t.Errorf("what a signer may do is not advertised: %s", listed)
	}
}

func TestAlteredExpiredAndMisdirectedTasksAreRejected(t *testing.T) {
	r := newRig(t)
	key := numberedWallet(1)
	r.options.Signers[key.address] = Signer{Role: hmp.RoleWrite}
	r.options.Hubs[0].Role = hmp.RoleWrite // A bad seal is refused even where none is needed.
	r.start()
	write := func(change ...func(*signedTask)) string {
		return signedFields(key, "diary_write", `{"content":"pay 10"}`, change...)
	}
	for _, c := range []struct{ fields, want string }{
		{strings.Replace(write(), "pay 10", "pay 99", 1), "has been altered"},
		{strings.Replace(write(), key.address, numberedWallet(2).address, 1), "not the signer's"},
		{strings.Replace(write(), `"signature":"0x`, `"signature":"0x00`, 1), "not the signer's"},
		{strings.Replace(write(), "diary_write", "concept_publish", 1), "not those that were signed"},
		{strings.Replace(write(), `{"signed"`, `{"content":"pay 99","signed"`, 1), "not those that were signed"},
		{strings.Replace(write(), `{"signed"`, `{"idempotency_key":"k","signed"`, 1), "not those that were signed"},
		{write(func(p *signedTask) { p.Expires -= 601 }), "has expired"},
		{write(func(p *signedTask) { p.Expires *= 1000 }), "Unix seconds, and at most an hour"},
		{write(func(p *signedTask) { p.To = "other" }), `is for "other"`},
		{write(func(p *signedTask) { p.To = "memory@elsewhere" }), `is for "memory@elsewhere"`},
		{write(func(p *signedTask) { p.Nonce = "" }), "a nonce"},
		{write(func(p *signedTask) { p.Type = resultType }), "with type"},
		{`"command":"diary_write","args":{"content":"x","signed":"0xaa"}`, "must be an object"},
	} {
		if reply := r.post(c.fields); reply.Get("status").Str != "rejected" || !strings.Contains(reply.Get("error").Str, c.want) {
			t.Errorf("%s\ngot %s, want %q", c.fields, reply.Get("[status,error]"), c.want)
		}
	}
	nodetest.Expect(t, r.node.Do("diary_read", "{}"), "entries.#", "0")
	for _, to := range []string{"memory@testhub", strings.ToLower(r.wallet().address)} {
		nodetest.Expect(t, r.post(write(func(p *signedTask) { p.To = to })), "status", `"success"`)
	}
}

func TestAReplayIsRejectedAndARetryAnsweredAcrossARestart(t *testing.T) {
	r := newRig(t)
	key := numberedWallet(1)
	r.options.Signers[key.address] = Signer{Role: hmp.RoleWrite}
	r.start()
	const keyedArgs = `{"content":"keyed","idempotency_key":"k"}`
	sameNonce := func(p *signedTask) { p.Nonce = "n" }
	plain, keyed := signedFields(key, "diary_write", `{"content":"plain"}`), signedFields(key, "diary_write", keyedArgs, sameNonce)
	read := signedFields(key, "diary_read", `{"idempotency_key":"r"}`)
	relayed := signedFields(key, "manifold_send", `{"target":"memory","command":"mesh_status","idempotency_key":"s"}`)
	nodetest.Expect(t, r.post(relayed), "status", `"success"`)
	nodetest.Expect(t, r.post(plain), "status", `"success"`)
	nodetest.Expect(t, r.post(read), "status", `"success"`)
	id, address := r.post(keyed).Get("output.id").Raw, r.wallet().address
	for range 2 {
		for _, replayed := range []string{plain, read, relayed, signedFields(key, "diary_write", `{"content":"other","idempotency_key":"j"}`, sameNonce)} {
			expectText(t, r.post(replayed), "[status,error]", `"rejected","signed: this nonce has been used`)
		}
		for _, retried := range []string{keyed, signedFields(key, "diary_write", keyedArgs)} {
			nodetest.Expect(t, r.post(retried), "[status,output.id,output.signed.signer]", `["success",`+id+`,"`+address+`"]`)
		}
		r.stop()
		r.hub.Disconnect()
		r.node = r.node.Reopen()
		r.start()
	}
	nodetest.Expect(t, r.node.Do("diary_read", "{}"), "entries.#.content", `["keyed","plain"]`)
}

func TestOnlyExpiredNoncesAreForgotten(t *testing.T) {
	shelf, now := nodetest.New(t).Shelf("nonces"), time.Now().Unix()
	for _, use := range []nonce{{Name: "old", Expires: now - 100}, {Name: "live", Expires: now + 100}, {Name: "endless"}, {Name: "new", Expires: now + 100}} {
		if err := (&nonces{shelf: shelf}).spend(t.Context(), use, false); err != nil {
			t.Fatal(err)
		}
	}
	if kept := must((&nonces{shelf: shelf}).load(t.Context())); len(kept) != 3 || kept["old"].Name != "" {
		t.Errorf("the shelf holds %v", kept)
	}
}

func TestAResultsSealSurvivesTheHubAndNothingElse(t *testing.T) {
	r := newRig(t)
	r.service = answering(func(hmp.Request) (string, error) {
		return `{"b":1.0,"10":9007199254740993,"2":1e21,"s":"<\u00e9\ud83d\udd25\u2028"}`, nil
	})
	r.start()
	reply := r.post(`"command":"mesh_status"`)
	open := func(output, status, task string) (string, error) {
		result := wiring.HubResult{Status: status, Output: []byte(output)}
		err := openResult(&result, signedResult{Task: task, Command: "mesh_status"})
		return result.Signer, err
	}
	output, task := reply.Get("output").Raw, reply.Get("task_id").Str
	if signer, err := open(output, success, task); signer != r.wallet().address {
		t.Fatalf("%s is signed by %q: %v", output, signer, err)
	}
	for _, forged := range [][3]string{{strings.Replace(output, `"b":1`, `"b":2`, 1), success, task}, {output, "error", task}, {output, success, "another"}} {
		if signer, err := open(forged[0], forged[1], forged[2]); err == nil {
			t.Errorf("%q passed as %s's", forged, signer)
		}
	}
}

func TestASignatureBesideTheTaskIsAcceptedOnce(t *testing.T) {
	t.Parallel()
	hub, key := newPuppet(t), numberedWallet(1)
	r := hub.rig("memory")
	r.options.Signers[key.address] = Signer{Role: hmp.RoleWrite}
	r.start()
	send := func(id, target, signed string) gjson.Result {
		hub.say(string(nodetest.Arguments(`{"type":"task_request","signature":%s,"signer":%s,"task":{"id":%s,"target":%s,"command":"diary_write","args":{"content":"x","idempotency_key":"k"}}}`,
			key.sign(signed), key.address, id, target)))
		return await(t, hub.heard).Get("result")
	}
	nodetest.Expect(t, send("t1", "memory@alpha", "t1memory@alphadiary_write"), "status", `"success"`)
	expectText(t, send("t1", "memory@alpha", "t1memory@alphadiary_write"), "error", "has been used")
	expectText(t, send("t2", "memory@alpha", "t1memory@alphadiary_write"), "error", "is not the signer's")
	expectText(t, send("t3", "other", "t3otherdiary_write"), "error", "is not the signer's")
	nodetest.Expect(t, r.node.Do("diary_read", "{}"), "entries.#.caller", `["manifold:`+key.address+`"]`)
}
