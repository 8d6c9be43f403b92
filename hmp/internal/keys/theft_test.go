package keys_test

import (
	"bytes"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

// A forger's clock can be set back a year.
type forger struct{ yearsBack atomic.Int32 }

func (f *forger) clock(o *hmp.Options) {
	o.Now = func() time.Time { return time.Now().AddDate(-int(f.yearsBack.Load()), 0, 0) }
}

func (f *forger) backdate(n *node, fact string) string {
	f.yearsBack.Store(1)
	defer f.yearsBack.Store(0)
	return publish(n, fact)
}

// The witness hears the thief before the revocation, and the bystander only after it.
// expectWhole checks that a node verifies, and that a backup of it can be restored and repaired with no loss.
func expectWhole(t *testing.T, n *node) {
	t.Helper()
	expect(t, n.Do("store_verify", `{}`), "problems", `[]`)
	var file bytes.Buffer
	must(n.Backup(t.Context(), &file))
	options := hmp.Options{Home: "/home", FS: vfs.NewMem()}
	if err := hmp.Restore(t.Context(), options, must(hmp.ReadBackup(&file)), hmp.RestoreOptions{}); err != nil {
		t.Fatal(err)
	}
	if salvage := must(hmp.Repair(t.Context(), options)); salvage.Lost > 0 {
		t.Errorf("a repair lost %d records", salvage.Lost)
	}
	restored := nodetest.New(t, func(o *hmp.Options) { *o = options })
	expect(t, restored.Do("store_verify", `{}`), "problems", `[]`)
	expect(t, restored.Do("concept_get", `{"concept": "Plan"}`), "facts.#.text", n.Do("concept_get", `{"concept": "Plan"}`).Get("facts.#.text").Raw)
}

func TestAThiefsWorkIsVoidInAnyOrderOfArrival(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	nodes := net.Mesh(3, crashable)
	owner, witness, bystander := nodes[0], nodes[1], nodes[2]
	root := takeRootAway(owner)
	erased, retracted := publish(owner, "the thief erases this"), publish(owner, "the thief retracts this")
	decided := owner.Do("consensus_propose", `{"title": "decided"}`).Get("id")
	owner.Do("consensus_vote", `{"proposal_id": %s, "vote": "yes"}`, decided)
	open := owner.Do("consensus_propose", `{"title": "open"}`).Get("id")
	settle(nodes...)
	loot := copyOfHome(owner)
	for _, n := range []*node{owner, bystander} {
		if err := n.Close(); err != nil {
			t.Fatal(err)
		}
	}

	var forgery forger
	thief := net.Node(from(loot), forgery.clock)
	settle(thief, witness)
	forgery.backdate(thief, "backdated")
	thief.Do("record_erase", `{"id": %s}`, erased)
	thief.Do("record_retract", `{"id": %s}`, retracted)
	thief.Do("trust_rate", `{"agent": %s, "trust": 0.1}`, witness.DID())
	thief.Do("consensus_vote", `{"proposal_id": %s, "vote": "no"}`, open)
	forged := thief.Do("consensus_certificate", `{"proposal_id": %s}`, open).Get("certificate")
	bundle := thief.Do("cstp_export_bundle", `{}`)
	puppet := net.Node().Join(thief, `{}`)
	sibling := net.Node(from(loot), func(o *hmp.Options) { o.Name = "sibling" })
	publish(puppet, "by a puppet")
	publish(sibling, "by a new agent of the home")
	settle(thief, witness, puppet, sibling)
	witness.Await("status", `"rejected"`, "consensus_status", `{"proposal_id": %s}`, open)
	witness.Await("facts.#", `3`, "concept_get", `{"concept": "Plan"}`)
	thief.Refuses(hmp.KindConflict, "key_rotate", `{}`)

	network := owner.Options.Network
	owner.Options.Network = nil
	owner = owner.Reopen()
	owner.Do("key_accept", `{"signed": %s}`, sign(t, root, owner.Do("key_revoke", `{"offline": true}`)))
	owner.Options.Network = network
	owner = owner.Reopen()
	settle(owner, witness)
	bystander = bystander.Reopen()
	settle(owner, witness, bystander)

	for _, n := range []*node{owner, witness, bystander} {
		n.Await(`facts.#(text%"*thief*")#|#`, `2`, "concept_get", `{"concept": "Plan"}`)
		expect(t, n.Do("concept_get", `{"concept": "Plan"}`), "facts.#.text", `["the thief erases this","the thief retracts this"]`)
		expect(t, n.Do("consensus_status", `{"proposal_id": %s}`, decided), "status", `"accepted"`)
		expect(t, n.Do("consensus_status", `{"proposal_id": %s}`, open), "status", `"open"`)
		members := n.Do("mesh_members", `{}`)
		expect(t, members, member(puppet, "status"), ``)
		expect(t, members, member(sibling, "status"), ``)
		mentions(t, n.Refuses(hmp.KindInvalid, "consensus_verify", `{"certificate": %s}`, forged), "revoked")
	}
	expectWhole(t, witness) // which holds the erased record twice: as a header, and as it came back
	expect(t, bystander.Do("mesh_members", `{}`), member(witness, "trust"), `0.49`)
	expect(t, witness.Reopen().Do("concept_get", `{"concept": "Plan"}`), "facts.#", `2`)
	expect(t, bystander.Do("cstp_import_bundle", `{"bundle": %s}`, bundle), "[signature,signedBy]", `["revoked"]`)
	bystander.Refuses(hmp.KindInvalid, "cstp_import_bundle", `{"bundle": %s, "signedBy": %s}`, bundle, owner.DID())
	nodetest.Eventually(t, func() string {
		if slices.ContainsFunc(thief.Heard(), func(stream []byte) bool { return bytes.Contains(stream, []byte("hello has been revoked")) }) {
			return ""
		}
		return "the thief's hello was never refused"
	})

	owner.Do("consensus_vote", `{"proposal_id": %s, "vote": "yes"}`, open)
	honest := net.Node(from(owner.Options.FS), func(o *hmp.Options) { o.Name = "honest" })
	settle(owner, honest, bystander)
	bystander.Await("status", `"accepted"`, "consensus_status", `{"proposal_id": %s}`, open)
}

func TestTheOwnerJudgesWhatHasArrivedButFinalResultsStand(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	nodes := net.Mesh(2, crashable)
	owner, peer := nodes[0], nodes[1]
	publish(owner, "own")
	settle(nodes...)
	loot := copyOfHome(owner)
	if err := owner.Close(); err != nil {
		t.Fatal(err)
	}
	var forgery forger
	thief := net.Node(from(loot), forgery.clock)
	settle(thief, peer)
	forgery.backdate(thief, "backdated")
	wanted := forgery.backdate(thief, "true all the same")
	passed := thief.Do("consensus_propose", `{"title": "passed"}`).Get("id")
	thief.Do("consensus_vote", `{"proposal_id": %s, "vote": "yes"}`, passed)
	settle(thief, peer)
	if err := thief.Close(); err != nil {
		t.Fatal(err)
	}
	owner = owner.Reopen()
	settle(owner, peer)

	mentions(t, owner.Refuses(hmp.KindConflict, "key_revoke", `{}`), "came from elsewhere")
	plan := owner.Do("key_revoke", `{"dry_run": true, "received": "drop"}`)
	expect(t, plan, `doubts.#(text%"*backdated*").honoured`, `false`)
	expect(t, plan, `doubts.#(kind=="ballot").settled`, `true`)
	owner.Refuses(hmp.KindNotFound, "key_revoke", `{"received": "keep", "drop": ["mistyped"]}`)

	// A rotation honours the thief, and a revocation can take that back.
	old := owner.Do("key_rotate", `{}`).Get("ended.0")
	owner.Do("key_revoke", `{"keys": [%s], "received": "drop", "keep": [%s]}`, old, wanted)
	settle(owner, peer)
	awaitFacts(`["true all the same","own"]`, owner, peer)
	expect(t, peer.Do("consensus_status", `{"proposal_id": %s}`, passed), "status", `"accepted"`)
	expect(t, owner.Do("key_status", `{}`), "keys.#.state", `["revoked","rotated","signing"]`)
}

func TestConcurrentRevocationsHonourWhatEitherDoes(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	nodes := net.Mesh(2, crashable)
	home, peer := copyOfHome(nodes[0]), nodes[1]
	nodes[0].Options.Network = nil
	twins := []*node{nodes[0].Reopen(), nodetest.New(t, from(home))}
	for i, fact := range []string{"first", "second"} {
		publish(twins[i], fact)
		twins[i].Do("key_revoke", `{}`)
		if err := twins[i].Close(); err != nil {
			t.Fatal(err)
		}
		twins[i] = net.Node(from(twins[i].Options.FS))
	}
	awaitFacts(`["first","second"]`, peer, twins[0], twins[1])
	settle(peer, twins[0])
	settle(peer, twins[1])
	expect(t, peer.Do("did_document", `{"agent": %s}`, twins[0].DID()), "authentication.#", `2`)
}
