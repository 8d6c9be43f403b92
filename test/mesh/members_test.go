// Package mesh_test runs real nodes against each other on loopback.
package mesh_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

type node = nodetest.Node

var (
	expect = nodetest.Expect
	settle = nodetest.Settle
	model  = hmp.Caller{Name: "mcp", Role: hmp.RoleVote, Sees: hmp.Private, Local: true}
)

func inHome(fs vfs.FS, name string) func(*hmp.Options) {
	return func(o *hmp.Options) { o.FS, o.Name = fs, name }
}

func publish(n *node, name string, facts ...string) (firstFact string) {
	return n.Do("concept_publish", `{"name": %s, "facts": %s}`, name, facts).Get("fact_ids.0").Str
}

func awaitFacts(n *node, concept, want string) {
	n.Await("facts.#.text", want, "concept_get", `{"concept": %s}`, concept)
}

func member(did, field string) string { return `members.#(did=="` + did + `").` + field }
func peer(did, field string) string   { return `peers.#(did=="` + did + `").` + field }

func TestAgentsOfOneHomeMeetUnaidedEvenWithoutTheirFounder(t *testing.T) {
	t.Parallel()
	net, fs := nodetest.NewNet(t), vfs.NewMem()
	founder := net.Node(inHome(fs, "first"))
	publish(founder, "Plan", "from the founder")
	if err := founder.Close(); err != nil {
		t.Fatal(err)
	}
	a, b := net.Node(inHome(fs, "a")), net.Node(inHome(fs, "b"))
	publish(a, "Plan", "from a")
	a.Do("concept_remember", `{"name": "Plan", "facts": ["a's secret"]}`)
	settle(a, b)
	expect(t, b.Do("concept_get", `{"concept": "Plan"}`), "facts.#.[text,trust]", `[["from a",0.9]]`)
	expect(t, b.Do("mesh_status", `{}`), "[mode,"+peer(founder.DID(), "online")+"]", `["emergency",false]`)

	founder = founder.Reopen()
	settle(founder, a, b)
	awaitFacts(b, "Plan", `["from the founder","from a"]`)
	expect(t, b.Do("mesh_status", `{}`), "mode", `"normal"`)
	if b.Awaited() {
		t.Error("siblings alone keep a daemon up")
	}
}

func TestJoiningSharesNothingOlderUnlessAsked(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	host, quiet, generous := net.Node(), net.Node(), net.Node()
	publish(host, "Team", "meets on Monday")
	publish(quiet, "Old", "quiet's")
	quiet.Do("concept_publish", `{"name": "Close", "visibility": "trusted"}`)
	generous.Do("concept_publish", `{"name": "Old", "description": "carried", "facts": ["generous's"], "relations": [{"type": "is-a", "target": "Older"}]}`)
	generous.Do("concept_remember", `{"name": "Old", "facts": ["never"]}`)

	code := host.Do("mesh_invite", `{}`).Get("code").Str
	expect(t, quiet.Do("mesh_join", `{"code": %s, "dry_run": true}`, code), "[joined,inviter]", `[false,"`+host.DID()+`"]`)
	quiet.Do("mesh_join", `{"code": %s, "trust": 0.9}`, " "+strings.ToUpper(code[:30])+"\r\n"+code[30:])
	generous.Do("mesh_join", `{"code": %s, "share": true}`, host.Do("mesh_invite", `{}`).Get("code"))
	settle(host, quiet, generous)

	expect(t, host.Do("concept_get", `{"concept": "Old"}`), "[description,facts.#.text,relations.#.target]", `["carried",["generous's"],["Older"]]`)
	host.Refuses(hmp.KindNotFound, "concept_get", `{"concept": "Close"}`)
	awaitFacts(quiet, "Team", `["meets on Monday"]`)
	publish(quiet, "Old", "quiet's")
	awaitFacts(host, "Old", `["generous's","quiet's"]`)
	if !host.Awaited() {
		t.Error("a node with members elsewhere may idle out")
	}
}

func TestACodeWorksOnceAndExpires(t *testing.T) {
	t.Parallel()
	var skew atomic.Int64
	net := nodetest.NewNet(t)
	host := net.Node(func(o *hmp.Options) { o.Now = func() time.Time { return time.Now().Add(time.Duration(skew.Load())) } })
	first, second := net.Node(), net.Node()
	refused := func(kind hmp.ErrorKind, code, cause string) {
		t.Helper()
		if err := second.Refuses(kind, "mesh_join", `{"code": %s}`, code); !strings.Contains(err.Message, cause) {
			t.Errorf("error %q, want %q", err, cause)
		}
	}
	host.As(model).Refuses(hmp.KindNeedsPerson, "mesh_invite", `{}`)
	used, stale := host.Do("mesh_invite", `{}`).Get("code").Str, host.Do("mesh_invite", `{"expires_in_seconds": 60}`).Get("code").Str
	first.Do("mesh_join", `{"code": %s}`, used)
	skew.Store(int64(2 * time.Minute))
	refused(hmp.KindConflict, used, "has been used")
	refused(hmp.KindConflict, stale, "expired")
	refused(hmp.KindInvalid, stale[:len(stale)-5], "cut short")
	refused(hmp.KindInvalid, "hello", "not an invitation")
	expect(t, host.Do("mesh_members", `{}`), "members.#", `2`)
}

func TestMembersMeetThroughCredentialsWhenTheInviterIsAway(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	nodes := net.Mesh(2)
	host, early, late := nodes[0], nodes[1], net.Node()
	net.Partition([]*node{early}, []*node{host, late})
	settle(late.Join(host, `{}`), host)
	net.Heal()
	net.Partition([]*node{host}, []*node{early, late})
	publish(late, "News", "late is here")
	awaitFacts(early, "News", `["late is here"]`)
}

func TestAJoinersWholeHomeComesAndGoes(t *testing.T) {
	t.Parallel()
	net, fs := nodetest.NewNet(t), vfs.NewMem()
	host, joiner, sibling := net.Node(), net.Node(inHome(fs, "joiner")), net.Node(inHome(fs, "sibling"))
	for range 2 {
		settle(host, joiner.Join(host, `{}`), sibling)
		publish(sibling, "Note", "kept by all")
		awaitFacts(host, "Note", `["kept by all"]`)
		joiner.Do("mesh_leave", `{}`)
		host.Await("["+member(joiner.DID(), "status")+","+member(sibling.DID(), "status")+"]", `["left","left"]`, "mesh_members", `{}`)
		publish(sibling, "Afterwards", "only at home")
		awaitFacts(joiner, "Afterwards", `["only at home"]`)
		host.Refuses(hmp.KindNotFound, "concept_get", `{"concept": "Afterwards"}`)
		awaitFacts(host, "Note", `["kept by all"]`)
	}
}

func TestAnExpulsionHonoursOnlyWhatItLists(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	nodes := net.Mesh(3)
	host, bystander, rogue := nodes[0], nodes[1], nodes[2]
	publish(rogue, "Topic", "said as a member")
	settle(nodes...)
	bystander.Refuses(hmp.KindForbidden, "mesh_expel", `{"agent": %s}`, rogue.DID())
	rogue.Refuses(hmp.KindForbidden, "mesh_expel", `{"agent": %s}`, host.DID())

	net.Partition([]*node{host}, []*node{bystander, rogue})
	host.Do("mesh_expel", `{"agent": %s}`, rogue.DID())
	publish(rogue, "Topic", "slipped in")
	puppet := net.Node().Join(rogue, `{}`)
	publish(puppet, "Topic", "by a puppet")
	awaitFacts(bystander, "Topic", `["said as a member","slipped in","by a puppet"]`)
	net.Heal()
	settle(host, bystander)
	publish(host, "Topic", "after the expulsion")
	for _, n := range []*node{host, bystander} {
		awaitFacts(n, "Topic", `["said as a member","after the expulsion"]`)
		expect(t, n.Do("mesh_members", `{}`), "[members.#,"+member(rogue.DID(), "status")+"]", `[3,"expelled"]`)
	}
	nodetest.Eventually(t, func() string {
		if status := rogue.Do("mesh_status", `{}`); !strings.Contains(status.Get(peer(host.DID(), "problem")).Str, "expelled") {
			return status.Raw
		}
		return ""
	})
	awaitFacts(rogue, "Topic", `["said as a member","slipped in","by a puppet"]`)

	settle(host, bystander, rogue.Join(host, `{}`))
}

func TestDevicesShareEverythingAndEraseForEachOther(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	desktop, laptop, phone, colleague := net.Node(), net.Node(), net.Node(), net.Node()
	laptop.Do("concept_remember", `{"name": "Diary", "facts": ["from before the link"]}`)
	laptop.Join(desktop, `{"device": true}`)
	phone.Join(laptop, `{"device": true}`)
	colleague.Join(desktop, `{"trust": 1}`)
	shared := publish(desktop, "Oops", "a password")
	settle(desktop, laptop, phone, colleague)
	for _, n := range []*node{desktop, phone} {
		expect(t, n.Do("concept_get", `{"concept": "Diary"}`), "facts.#.[text,trust]", `[["from before the link",1]]`)
	}
	colleague.Refuses(hmp.KindNotFound, "concept_get", `{"concept": "Diary"}`)
	colleague.Refuses(hmp.KindForbidden, "record_erase", `{"id": %s}`, shared)

	phone.Do("record_erase", `{"id": %s}`, shared)
	for _, n := range []*node{desktop, colleague} {
		n.Await(`history.#(kind=="fact")#`, `[]`, "concept_history", `{"concept": "Oops"}`)
	}
	settle(desktop, laptop, phone, colleague)
}

func TestADeviceThatComesBackByAPlainCodeIsNoLongerOne(t *testing.T) {
	t.Parallel()
	for name, part := range map[string]func(net *nodetest.Net, desk, laptop *node){
		"it left":         func(_ *nodetest.Net, _, laptop *node) { laptop.Do("mesh_leave", `{}`) },
		"it was expelled": func(_ *nodetest.Net, desk, laptop *node) { desk.Do("mesh_expel", `{"agent": %s}`, laptop.DID()) },
		"it left unheard": func(net *nodetest.Net, desk, laptop *node) {
			net.Partition([]*node{desk}, []*node{laptop})
			laptop.Do("mesh_leave", `{}`)
			net.Heal()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			net := nodetest.NewNet(t)
			desk := net.Node()
			laptop := net.Node().Join(desk, `{"device": true}`)
			keep := func(n *node, concept, fact string) {
				n.Do("concept_remember", `{"name": %s, "facts": [%s]}`, concept, fact)
			}
			keep(desk, "Safe", "regretted")
			keep(desk, "Safe", "wrong")
			facts := laptop.Hear(desk).Do("concept_get", `{"concept": "Safe"}`).Get("facts.#.id").Array()
			laptop.Do("concept_remember", `{"name": "Safe", "facts": ["corrected"], "replaces": [%s]}`, facts[1])
			settle(desk, laptop)

			part(net, desk, laptop)
			keep(laptop, "Mine", "written while away")
			keep(desk, "Theirs", "written meanwhile")
			desk.Do("record_erase", `{"id": %s}`, facts[0])
			settle(laptop.Join(desk, `{}`), desk)
			desk.Refuses(hmp.KindNotFound, "concept_get", `{"concept": "Mine"}`)
			laptop.Refuses(hmp.KindNotFound, "concept_get", `{"concept": "Theirs"}`)
			expect(t, desk.Do("mesh_members", `{}`), "["+member(laptop.DID(), "trust")+","+member(laptop.DID(), "device")+"]", `[0.7]`)
			awaitFacts(desk, "Safe", `["corrected"]`)
			awaitFacts(laptop, "Safe", `["corrected"]`)

			laptop.Join(desk, `{"device": true}`)
			awaitFacts(desk, "Mine", `["written while away"]`)
			awaitFacts(laptop, "Theirs", `["written meanwhile"]`)
			settle(desk, laptop)
		})
	}
}

func TestAUsedCodeDoesNotBringBackAnAgentThatLeftUnheard(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	host, guest := net.Node(), net.Node()
	code := host.Do("mesh_invite", `{}`).Get("code")
	guest.Do("mesh_join", `{"code": %s}`, code)
	net.Partition([]*node{host}, []*node{guest})
	own := guest.Do("mesh_leave", `{}`).Get("mesh").Raw
	net.Heal()
	if err := guest.Refuses(hmp.KindConflict, "mesh_join", `{"code": %s}`, code); !strings.Contains(err.Message, "has been used") {
		t.Error(err)
	}
	expect(t, guest.Do("mesh_status", `{}`), "mesh.id", own)
}

func TestAJoinerReachesAnInviterWhoseClockWentBack(t *testing.T) {
	t.Parallel()
	var back atomic.Int64
	net := nodetest.NewNet(t)
	inviter := net.Node(func(o *hmp.Options) { o.Now = func() time.Time { return time.Now().Add(-time.Duration(back.Load())) } })
	back.Store(int64(365 * 24 * time.Hour))
	settle(inviter, net.Node().Join(inviter, `{}`))
	inviter = inviter.Reopen() // on a new port, so with a third profile
	settle(inviter, net.Node().Join(inviter, `{}`))
}
