package mesh_test

import (
	"testing"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

func share(n *node, id any, level string) {
	n.Do("record_share", `{"id": %s, "visibility": %s}`, id, level)
}

func TestADiaryEntryStaysOneThingAcrossLevels(t *testing.T) {
	t.Parallel()
	owner, peer := nodetest.Pair(t)
	id := owner.Do("diary_write", `{"content": "quokka sighting"}`).Get("id")
	for _, level := range []string{"mesh", "private", "mesh"} {
		share(owner, id, level)
		knows(peer.Hear(owner), "quokka", map[string]string{"mesh": `["quokka sighting"]`, "private": `[]`}[level])
		knows(owner, "quokka", `["quokka sighting"]`)
	}
	owner.Do("record_erase", `{"id": %s}`, peer.Do("iqp_query", `{"query": "quokka"}`).Get("results.0.id"))
	owner.Refuses(hmp.KindNotFound, "record_get", `{"id": %s}`, id)
	knows(peer, "quokka", `[]`)
}

func TestNarrowingKeepsDescriptionsAndTakesLinkedEntries(t *testing.T) {
	t.Parallel()
	owner, peer := nodetest.Pair(t)
	owner.Do("concept_publish", `{"name": "Falcon", "description": "first"}`)
	owner.Do("concept_publish", `{"name": "Falcon", "description": "second"}`)
	owner.Do("diary_write", `{"content": "kicked off", "entry_type": "event", "linked_concepts": ["Falcon"], "visibility": "mesh"}`)
	settle(owner, peer)
	share(owner, "Falcon", "private")
	knows(peer, "falcon", `[]`)
	expect(t, owner.Do("concept_history", `{"concept": "Falcon"}`), `history.#(text!="")#.[text,standing]`, `[["second","current"],["first","retracted"]]`)
	expect(t, owner.Do("diary_read", `{"concept": "Falcon"}`), "entries.#.visibility", `["private"]`)
}

func TestSharingAFactKeepsAPrivateNamePrivate(t *testing.T) {
	t.Parallel()
	owner, peer := nodetest.Pair(t)
	concept := owner.Do("concept_publish", `{"name": "Alpha"}`).Get("id")
	share(owner, owner.Do("concept_remember", `{"id": %s, "name": "Secret", "facts": ["harmless"]}`, concept).Get("fact_ids.0"), "mesh")
	expect(t, peer.Hear(owner).Do("iqp_query", `{"query": "harmless secret"}`), "results.#.name", `["Alpha"]`)
}

func TestAFactCorrectedInPrivateCanStillBeWithdrawnFromTheMesh(t *testing.T) {
	t.Parallel()
	owner, peer := nodetest.Pair(t)
	for name, c := range map[string]struct {
		withdraw func(name, old, correction string)
		want     string
	}{
		"retracted": {func(_, old, _ string) { owner.Do("record_retract", `{"id": %s}`, old) }, `[]`},
		"shared":    {func(_, _, correction string) { share(owner, correction, "mesh") }, `["port is 8080"]`},
		"listed": {func(name, _, _ string) {
			owner.Do("concept_publish", `{"name": %s, "facts": ["port is 8080"], "snapshot": true}`, name)
		}, `["port is 8080"]`},
	} {
		old := publish(owner, name, "port is 80")
		c.withdraw(name, old, owner.Do("concept_remember", `{"name": %s, "facts": ["port is 8080"], "replaces": [%s]}`, name, old).Get("fact_ids.0").Str)
		expect(t, peer.Hear(owner).Do("concept_get", `{"concept": %s}`, name), "facts.#.text", c.want)
		expect(t, owner.Do("concept_get", `{"concept": %s}`, name), "facts.#.[text,standing]", `[["port is 8080","current"]]`)
	}
}

func TestCorrectionsOfTrustedRecordsReachTheirReaders(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	author := net.Node()
	friend, device := net.Node().Join(author, `{"trust": 0.9}`), net.Node().Join(author, `{"device": true}`)
	ids := author.Do("concept_publish", `{"name": "Pay", "facts": ["one", "two", "three"], "visibility": "trusted"}`).Get("fact_ids")
	settle(author, friend, device)
	friend.Refuses(hmp.KindConflict, "record_retract", `{"id": %s}`, ids.Get("2"))
	device.Do("record_erase", `{"id": %s}`, ids.Get("0"))
	device.Do("record_retract", `{"id": %s}`, ids.Get("1"))
	settle(author, friend, device)
	awaitFacts(friend, "Pay", `["three"]`)
}

func TestLeavingChangesNoStandingAndAnErasureFollowsBack(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	host := net.Node()
	guest := net.Node().Join(host, `{}`)
	rate(guest, host, 0.9)
	old, regretted := publish(guest, "db", "is MySQL"), publish(guest, "db", "has a weak password")
	host.Hear(guest).Do("concept_publish", `{"name": "db", "facts": ["is Postgres"], "replaces": [%s]}`, old)
	guest.Hear(host).Do("mesh_leave", `{}`)
	guest.Do("record_erase", `{"id": %s}`, regretted)
	awaitFacts(guest, "db", `["is Postgres"]`)
	settle(guest.Join(host, `{}`), host)
	awaitFacts(host, "db", `["is Postgres"]`)
}

func TestAnExpulsionSparesWhatTheExpellerCouldNotSee(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	host := net.Node()
	laptop := net.Node().Join(host, `{}`)
	phone := net.Node().Join(laptop, `{"device": true}`)
	laptop.Do("concept_remember", `{"name": "Mine", "facts": ["all mine"]}`)
	settle(host, laptop, phone)
	host.Do("mesh_expel", `{"agent": %s}`, laptop.DID())
	phone.Await(member(laptop.DID(), "status"), `"expelled"`, "mesh_members", `{}`)
	expect(t, phone.Do("concept_get", `{"concept": "Mine"}`), "facts.#.text", `["all mine"]`)

	host.Do("trust_restrict", `{"agent": %s, "restriction": "blocked"}`, phone.DID())
	expect(t, host.As(hmp.Caller{Name: "token", Role: hmp.RoleRead, Sees: hmp.Mesh}).Do("mesh_members", `{}`), "members.#.restriction", `[]`)
}

func TestErasingAConceptTakesTheReasonsGivenAndCountsWhatNamesIt(t *testing.T) {
	t.Parallel()
	n := nodetest.New(t)
	saved := n.Do("concept_remember", `{"name": "Vault", "facts": ["opens with a word"]}`)
	n.Do("record_retract", `{"id": %s, "reason": "the word was hunter2"}`, saved.Get("fact_ids.0"))
	n.Do("diary_write", `{"content": "audited", "entry_type": "event", "linked_concepts": ["Vault"]}`)
	retirement := n.Do("concept_history", `{"concept": "Vault"}`).Get("history.0.retired.id")
	expect(t, n.Do("record_erase", `{"id": %s}`, saved.Get("id")), "remaining", `1`)
	n.Refuses(hmp.KindNotFound, "record_get", `{"id": %s}`, retirement)
}
