package keys_test

import (
	"encoding/json"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/custody"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

type node = nodetest.Node

var (
	expect = nodetest.Expect
	settle = nodetest.Settle
)

func crashable(o *hmp.Options) { o.FS = vfs.NewCrashableMem() }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func copyOfHome(n *node) vfs.FS { return n.Options.FS.(*vfs.MemFS).CrashClone(vfs.CrashCloneCfg{}) }

func from(fs vfs.FS) func(*hmp.Options) { return func(o *hmp.Options) { o.FS = fs } }

func publish(n *node, fact string) string {
	return n.Do("concept_publish", `{"name": "Plan", "facts": [%s]}`, fact).Get("fact_ids.0").Str
}

func awaitFacts(want string, nodes ...*node) {
	for _, n := range nodes {
		n.Await("facts.#.text", want, "concept_get", `{"concept": "Plan"}`)
	}
}

func member(n *node, field string) string { return `members.#(did=="` + n.DID() + `").` + field }

func exportKeys(n *node) custody.Keys {
	process := must(age.GenerateX25519Identity())
	return must(custody.OpenKeys([]byte(n.Do("key_export", `{"to": %s}`, process.Recipient().String()).Get("sealed").Str), process))
}

func takeRootAway(n *node) custody.Keys {
	root := exportKeys(n)
	n.Do("key_remove_root", `{"proof": %s}`, must(root.Proof()))
	return root
}

func sign(t *testing.T, root custody.Keys, asked gjson.Result) json.RawMessage {
	t.Helper()
	answer, _, err := root.Sign([]byte(asked.Get("request").Raw))
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

func mentions(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error that says %q", err, want)
	}
}

func TestRotationKeepsEverythingButTheKey(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	nodes := net.Mesh(2)
	a, b := nodes[0], nodes[1]
	publish(a, "before")
	a.Do("concept_remember", `{"name": "Own", "facts": ["private"]}`)
	decided := a.Do("consensus_propose", `{"title": "before"}`).Get("id")
	a.Do("consensus_vote", `{"proposal_id": %s, "vote": "yes"}`, decided)
	code := a.Do("mesh_invite", `{}`).Get("code")

	a.Do("key_rotate", `{}`)
	b.Do("key_rotate", `{}`)
	key := a.Do("key_rotate", `{}`).Get("key").Str
	publish(a, "after")
	late := net.Node()
	late.Do("mesh_join", `{"code": %s}`, code)
	a = a.Reopen()
	next := a.Do("consensus_propose", `{"title": "after"}`).Get("id")
	settle(a, b, late)
	a.Do("consensus_vote", `{"proposal_id": %s, "vote": "yes"}`, next)

	awaitFacts(`["before","after"]`, a, b, late)
	expect(t, a.Do("concept_get", `{"concept": "Own"}`), "facts.#.text", `["private"]`)
	expect(t, a.Do("key_status", `{}`), "keys.#.state", `["rotated","rotated","signing"]`)
	expect(t, a.Do("mesh_members", `{}`), member(b, "[status,trust]"), `["member",0.7]`)
	for _, n := range []*node{a, b, late} {
		n.Await("status", `"accepted"`, "consensus_status", `{"proposal_id": %s}`, decided)
		n.Await("status", `"accepted"`, "consensus_status", `{"proposal_id": %s}`, next)
		document := n.Do("did_document", `{"agent": %s}`, a.DID())
		expect(t, document, "authentication", `["`+a.DID()+"#"+key+`"]`)
		if revoked := document.Get("verificationMethod.#.revoked").Array(); len(revoked) != 2 || !strings.HasPrefix(key, "z6Mk") {
			t.Errorf("document: %s", document.Raw)
		}
	}
	certificate := b.Do("consensus_certificate", `{"proposal_id": %s}`, decided).Get("certificate")
	expect(t, late.Do("consensus_verify", `{"certificate": %s}`, certificate), "status", `"accepted"`)
}

func TestFolderPacksOutlastARotation(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	nodes := nodetest.NewNet(t).Mesh(2, func(o *hmp.Options) { o.Home = t.TempDir() })
	for i, n := range nodes {
		n.Options.Network = nil
		nodes[i] = n.Reopen()
	}
	a, b := nodes[0], nodes[1]
	visit := func(visitors ...*node) {
		for _, n := range visitors {
			expect(t, n.Do("sync_folder", `{"folder": %s}`, folder), "unreadable", `[]`)
		}
	}
	publish(a, "sealed to the old key")
	visit(a)
	b.Do("key_rotate", `{}`)
	a.Do("key_rotate", `{}`)
	visit(b, a)
	publish(a, "sealed to the new key")
	visit(a, b)
	awaitFacts(`["sealed to the old key","sealed to the new key"]`, b)
}

func TestTheRootKeyWorksFromElsewhere(t *testing.T) {
	t.Parallel()
	nodes := nodetest.NewNet(t).Mesh(2)
	a, b := nodes[0], nodes[1]
	stranger := exportKeys(b)
	a.Refuses(hmp.KindConflict, "key_remove_root", `{"proof": %s}`, must(stranger.Proof()))
	root := must(custody.OpenKeys(must(takeRootAway(a).Root())))
	a = a.Reopen()
	expect(t, a.Do("key_status", `{}`), "root_here", `false`)
	mentions(t, a.Refuses(hmp.KindConflict, "key_rotate", `{}`), "--root")

	publish(a, "before the request")
	asked, overtaken := a.Do("key_rotate", `{"offline": true}`), a.Do("key_rotate", `{"offline": true}`)
	publish(a, "while it was away")
	a = a.Reopen()
	_, _, err := stranger.Sign([]byte(asked.Get("request").Raw))
	mentions(t, err, "this is the root key of "+b.DID())
	answer := sign(t, root, asked)
	b.Refuses(hmp.KindInvalid, "key_accept", `{"signed": %s}`, answer)
	mentions(t, a.Refuses(hmp.KindInvalid, "key_accept", `{"signed": %s}`, asked.Get("request")), "meshbridge-key-request/1")
	for range 2 {
		expect(t, a.Do("key_accept", `{"signed": %s}`, answer), "key", asked.Get("key").Raw)
	}
	a.Refuses(hmp.KindConflict, "key_accept", `{"signed": %s}`, sign(t, root, overtaken))

	// What the second key vouched for must outlast that key too.
	a.Do("key_accept", `{"signed": %s}`, sign(t, root, a.Do("key_revoke", `{"offline": true}`)))
	publish(a, "afterwards")
	settle(a, b)
	awaitFacts(`["before the request","while it was away","afterwards"]`, a, b)

	if err := a.Close(); err != nil {
		t.Fatal(err)
	}
	_, err = custody.RestoreKeys(custody.Place{Home: a.Options.Home, FS: a.Options.FS}, stranger)
	mentions(t, err, "nothing was changed")
	if restored := must(custody.RestoreKeys(custody.Place{Home: a.Options.Home, FS: a.Options.FS}, root)); !restored.RootOnly {
		t.Errorf("restored %+v", restored)
	}
	expect(t, a.Reopen().Do("key_rotate", `{}`), "done", `true`)
}

func TestARotationSurvivesAPowerCut(t *testing.T) {
	t.Parallel()
	n := nodetest.New(t, crashable)
	publish(n, "kept")
	key := n.Do("key_rotate", `{}`).Get("key")
	after := nodetest.New(t, from(copyOfHome(n)))
	expect(t, after.Do("key_status", `{}`), `keys.#(state=="signing").key`, key.Raw)
	publish(after, "more")
	awaitFacts(`["kept","more"]`, after)
}

func TestOnlyAPersonAtTheMachineTouchesKeys(t *testing.T) {
	t.Parallel()
	n := nodetest.New(t)
	arguments := map[string]string{
		"key_accept": `{"signed": {}}`, "key_export": `{"to": "x"}`, "key_remove_root": `{"proof": "AA=="}`, "key_release": `{"agent": "x", "to": "x"}`,
	}
	checked := 0
	for _, operation := range hmp.Operations() {
		if name := operation.Name; strings.HasPrefix(name, "key_") {
			checked++
			n.As(hmp.Caller{Name: "token", Role: hmp.RoleAdmin, Sees: hmp.Private, Person: true}).Refuses(hmp.KindForbidden, name, arguments[name])
			n.As(hmp.Caller{Name: "mcp", Role: hmp.RoleVote, Sees: hmp.Private, Local: true, Person: true}).Refuses(hmp.KindForbidden, name, arguments[name])
			n.As(hmp.Caller{Name: "script", Role: hmp.RoleAdmin, Sees: hmp.Private, Local: true}).Refuses(hmp.KindNeedsPerson, name, arguments[name])
		}
	}
	if checked == 0 {
		t.Error("no operation was checked")
	}
	expect(t, n.As(hmp.Caller{Name: "anyone", Role: hmp.RoleRead}).Do("did_document", `{}`), "capabilityDelegation", `["`+n.DID()+`#root"]`)
}
