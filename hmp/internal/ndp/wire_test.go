package ndp_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/hmp/internal/cogsync"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/internal/nodetest"
	"github.com/meshbridge/meshbridge/store"
)

func TestAPrivateMarkerReachesNoUnlinkedPeer(t *testing.T) {
	t.Parallel()
	const marker = "zq7marker"
	net := nodetest.NewNet(t)
	owner := net.Node()
	secret := owner.Do("concept_remember", `{"name": %s, "description": %s, "tags": [%s], "project": %s, "facts": [%s]}`, marker, marker, marker, marker, "topic "+marker)
	friend, device := net.Node().Join(owner, `{"trust": 1}`), net.Node().Join(owner, `{"device": true}`)
	edge := net.Node(func(o *hmp.Options) { o.Network.Select = hmp.Selection{Tags: []string{"other"}} }).Join(owner, `{"trust": 1}`)
	prober := takeOver(t, net, owner)

	shared := owner.Do("concept_publish", `{"name": "Topic", "facts": ["topic in common"], "relations": [{"type": "causes", "target": %s}]}`, secret.Get("id"))
	owner.Do("concept_remember", `{"name": "Topic", "description": %s, "facts": [%s], "replaces": [%s]}`, marker, marker, shared.Get("fact_ids.0"))
	owner.Do("diary_write", `{"content": "about it", "linked_concepts": [%s], "visibility": "mesh"}`, secret.Get("id"))
	owner.Do("cstp_record_decision", `{"decision": %s, "concepts": ["Topic"]}`, marker)
	nodetest.Settle(owner, friend, device, edge)
	nodetest.Expect(t, edge.Do("iqp_query", `{"query": "topic zq7", "scope": "mesh", "kind": "fact"}`), "results.#.text", `["topic in common"]`)

	prober.enter(owner)
	prober.succeeds("iqp.ask", question("topic zq7"))
	prober.succeeds("sync.compare", []object{{"n": 0}})
	prober.succeeds("sync.fetch", slices.Concat(rawID(t, secret.Get("fact_ids.0").Str), rawID(t, shared.Get("fact_ids.0").Str)))
	prober.isRefused("iqp.ask", object{"query": "topic", "author": "zq7"}, "not an agent")

	for name, streams := range map[string][][]byte{"friend": friend.Heard(), "edge": edge.Heard(), "prober": {prober.heard}, "device": device.Heard()} {
		var text []byte
		for _, stream := range streams {
			text = append(text, plain(stream)...)
		}
		// The device and the shared fact show that this search can find what is there.
		if bytes.Contains(text, []byte(marker)) != (name == "device") || !bytes.Contains(text, []byte("topic in common")) {
			t.Errorf("%s heard the marker: %t, and the shared fact: %t", name, bytes.Contains(text, []byte(marker)), bytes.Contains(text, []byte("topic in common")))
		}
	}
	for name, n := range map[string]*nodetest.Node{"friend": friend, "edge": edge, "device": device} {
		must(t, n.Close())
		held := false
		newActor(t, n.Options.FS).with(func(tx *ledger.Tx) {
			for r := range tx.Raw().Since(0) {
				held = held || bytes.Contains(r.Bytes(), []byte(marker))
			}
		})
		if held != (name == "device") {
			t.Errorf("%s's store holds the marker: %t", name, held)
		}
	}
}

func TestAFormerDeviceIsSentNothingPrivateByOneThatNeverHeardItLeave(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	desk := net.Node()
	laptop := net.Node().Join(desk, `{"device": true}`).Hear(desk)
	net.Partition([]*nodetest.Node{desk}, []*nodetest.Node{laptop})
	laptop.Do("mesh_leave", `{}`)
	desk.Do("concept_remember", `{"name": "Topic", "facts": ["is private"]}`)
	desk.Do("concept_publish", `{"name": "Topic", "facts": ["is shared"]}`)
	net.Heal()
	var text []byte
	for _, stream := range laptop.Join(desk, `{}`).Hear(desk).Heard() {
		text = append(text, plain(stream)...)
	}
	if private, shared := bytes.Contains(text, []byte("is private")), bytes.Contains(text, []byte("is shared")); private || !shared {
		t.Errorf("it heard the private fact: %t, and the shared one: %t", private, shared)
	}
}

func TestFiftyStrangersReadOnlyWhatIsPublicAndChangeNothing(t *testing.T) {
	t.Parallel()
	nodes := nodetest.NewNet(t).Mesh(2)
	host := nodes[0]
	for _, level := range []string{"private", "trusted", "mesh", "public"} {
		host.Do("concept_publish", `{"name": %s, "facts": [%s], "visibility": %s}`, "L"+level, "topic is-"+level, level)
	}
	const state = `{"concept": "Lpublic"}`
	before := host.Do("mesh_members", `{}`).Raw + host.Do("concept_history", state).Raw
	mesh := host.Do("mesh_status", `{}`).Get("mesh.id").Str
	for range 50 {
		stranger := newActor(t, vfs.NewMem()).dial(host)
		// It even knows the mesh's id, and has admitted itself to it.
		stranger.with(func(tx *ledger.Tx) { tx.SetMesh(store.ID(rawID(t, mesh))) })
		var grant *store.Record
		write := stranger.fact("planted", store.Public)
		stranger.with(func(tx *ledger.Tx) { grant = tx.GrantFor(write) })
		pack := cogsync.Pack([]*store.Record{grant, write, stranger.fact("planted", store.Mesh)})

		stranger.succeeds("ndp.hello", stranger.hello())
		stranger.isRefused("ndp.introduce", object{"credentials": pack}, "not a member")
		stranger.isRefused("sync.push", object{"pack": pack}, "not a member")
		stranger.isRefused("sync.compare", []object{{"n": 0}}, "not a member")
		stranger.isRefused("ndp.join", object{"secret": make([]byte, 16)}, "does not know this code")
		stranger.succeeds("iqp.ask", question("topic"))
		heard := string(plain(stranger.heard))
		for _, hidden := range []string{"is-private", "is-trusted", "is-mesh", nodes[1].DID(), mesh, string(rawID(t, mesh))} {
			if strings.Contains(heard, hidden) || !strings.Contains(heard, "is-public") {
				t.Fatalf("a stranger heard %q, or not what is public:\n%q", hidden, heard)
			}
		}
	}
	if after := host.Do("mesh_members", `{}`).Raw + host.Do("concept_history", state).Raw; after != before {
		t.Errorf("before: %s\nafter: %s", before, after)
	}
	nodetest.Expect(t, host.Do("iqp_query", `{"query": "planted"}`), "results", `[]`)
	nodetest.Settle(nodes...)
}

func TestAHelloMustBeFreshTrueAndOfAKnownVersion(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	host := net.Node()
	member := takeOver(t, net, host).dial(host)
	recorded := member.hello()

	impostor := newActor(t, vfs.NewMem()).dial(host)
	impostor.isRefused("ndp.hello", recorded, "does not prove its DID")
	borrowed := impostor.hello()
	proof := borrowed["proof"].(ledger.Signature)
	proof.DID = member.ledger.DID()
	borrowed["proof"], borrowed["document"] = proof, recorded["document"]
	impostor.isRefused("ndp.hello", borrowed, "does not prove its DID")
	future := impostor.hello()
	future["versions"] = []int{2, 3}
	impostor.isRefused("ndp.hello", future, "[2 3] and [1]; upgrade the older")

	// A member's credentials are no use to anyone else.
	impostor.succeeds("ndp.hello", impostor.hello())
	impostor.isRefused("ndp.introduce", member.introduction(), "not a member")
	member.succeeds("ndp.hello", recorded)
	member.isRefused("ndp.hello", recorded, "only once")
}

func TestBadRecordsAreRejectedWithoutHoldingUpTheRest(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	host := net.Node()
	member := takeOver(t, net, host).enter(host)
	good := member.fact("sound", store.Mesh)
	seal := func(change func(*store.Header), body string) *store.Record {
		header := good.Header
		change(&header)
		r, err := store.Seal(header, "actor", []byte(body), member.key().Sign)
		must(t, err)
		return r
	}
	push := func(want string, records ...*store.Record) {
		t.Helper()
		nodetest.Expect(t, member.succeeds("sync.push", object{"pack": cogsync.Pack(records)}), "[stored,refused,invalid]", want)
	}
	altered := member.fact("sound as well", store.Mesh)
	altered.Bytes()[len(altered.Bytes())-5] ^= 1
	push(`[2,3,4]`,
		seal(func(h *store.Header) { h.Author = host.DID() }, string(good.Body)),
		seal(func(h *store.Header) { h.Mesh = store.ID{1} }, string(good.Body)),
		member.fact("private", store.Private),
		altered,
		seal(func(h *store.Header) { h.Key = make([]byte, ed25519.PublicKeySize) }, string(good.Body)),
		seal(func(*store.Header) {}, `{"content": "x", "type": "rumour"}`),
		member.fact("withheld", store.Mesh).WithoutBody(),
		seal(func(h *store.Header) { h.Kind = "from the future" }, "anything"),
		good)
	push(`[0,0,0]`, good)
	nodetest.Expect(t, host.Do("concept_get", `{"concept": "Topic"}`), "facts.#.text", `["sound"]`)
	nodetest.Expect(t, host.Do("trust_explain", `{"agent": %s}`, member.ledger.DID()), "[trust,flags]", `[0.5,["sent_invalid_records"]]`)

	// Nor does sending an erased record again bring it back, or another's tombstone erase anything.
	theirs := host.Do("concept_publish", `{"name": "Topic", "facts": ["the host's"]}`).Get("fact_ids.0").Str
	targets, err := json.Marshal(object{"targets": []string{good.ID.String(), theirs}})
	must(t, err)
	push(`[1,0,0]`, seal(func(h *store.Header) { h.Kind = ledger.Tombstones.Name() }, string(targets)))
	push(`[0,0,0]`, good)
	nodetest.Expect(t, host.Do("concept_get", `{"concept": "Topic"}`), "facts.#.text", `["the host's"]`)
	member.isRefused("sync.push", object{"pack": []byte("not a pack")}, "damaged")
}

func TestAStrangerIsHeldToSmallAndFewRequests(t *testing.T) {
	t.Parallel()
	host := nodetest.NewNet(t).Mesh(2)[0]
	stranger := newActor(t, vfs.NewMem()).dial(host)
	stranger.succeeds("ndp.hello", stranger.hello())
	nodetest.Eventually(t, func() string {
		for range 100 {
			if strings.Contains(stranger.call("iqp.ask", question("x")).Get("error.message").Str, "requests a second") {
				return ""
			}
		}
		return "a flood of requests is all answered"
	})
	if reply := stranger.call("iqp.ask", question(strings.Repeat("x", 300<<10))); reply.Exists() {
		t.Errorf("an oversized frame got %s", reply)
	}
}

func TestATangleOfRetractionsIsJudgedWithoutBlowingUp(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	host := net.Node()
	member := takeOver(t, net, host).enter(host)
	// Each names all before it, so there are 2^60 ways down.
	records := []*store.Record{member.fact("tangled", store.Mesh)}
	member.with(func(tx *ledger.Tx) {
		var targets []store.ID
		for range 60 {
			targets = append(targets, records[len(records)-1].ID)
			written, err := ledger.Retirements.Write(tx, ledger.Retirement{Targets: targets}, store.Mesh)
			must(t, err)
			records = append(records, written.Record)
		}
	})
	member.succeeds("sync.push", object{"pack": cogsync.Pack(records)})
	nodetest.Expect(t, host.Do("concept_history", `{"concept": "Topic"}`), "history.#.standing", `["retracted"]`)
}
