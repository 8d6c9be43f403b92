package consensus_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/hmp/internal/consensus"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

var expect = nodetest.Expect

func decide(n *nodetest.Node, vote string) gjson.Result {
	id := n.Do("consensus_propose", `{"title": "Adopt Go"}`).Get("id")
	n.Do("consensus_vote", `{"proposal_id": %s, "vote": %s, "confidence": 0.9}`, id, vote)
	return n.Do("consensus_status", `{"proposal_id": %s}`, id)
}

func TestOneSeatDecides(t *testing.T) {
	n := nodetest.New(t)
	for vote, want := range map[string]string{"yes": "accepted", "no": "rejected", "abstain": "open"} {
		status := decide(n, vote)
		expect(t, status, "[status,votes.#.[vote,confidence]]", `["`+want+`",[["`+vote+`",0.9]]]`)
		if status.Get("certificate").Exists() != (want != "open") {
			t.Errorf("%s: certificate %s", vote, status.Get("certificate"))
		}
	}
	expect(t, n.Do("diary_read", `{"entry_type": "consensus_vote"}`), "entries.#", `5`)
}

func TestAVoteIsFinal(t *testing.T) {
	n := nodetest.New(t)
	status := decide(n, "yes")
	id, ballot := status.Get("id"), status.Get("votes.0.id")
	expect(t, n.Do("consensus_vote", `{"proposal_id": %s, "vote": "yes"}`, id), "id", ballot.Raw)
	n.Refuses(hmp.KindConflict, "consensus_vote", `{"proposal_id": %s, "vote": "no"}`, id)
	n.Refuses(hmp.KindConflict, "record_retract", `{"id": %s}`, ballot)
	n.Do("record_erase", `{"id": %s}`, id)
	expect(t, n.Do("consensus_status", `{"proposal_id": %s}`, id), "[status,title]", `["accepted","(its words are erased, or have not arrived)"]`)
	n.Refuses(hmp.KindConflict, "record_erase", `{"id": %s}`, id)
}

func TestVotersStopSigningAtTheDeadline(t *testing.T) {
	clock := nodetest.NewClock(time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC))
	n := nodetest.New(t, clock.Use)
	n.Refuses(hmp.KindInvalid, "consensus_propose", `{"title": "T", "deadline": "2026-02-28"}`)
	id := n.Do("consensus_propose", `{"title": "T", "deadline": "2026-03-01"}`).Get("id")
	clock.Set(clock.Now().AddDate(0, 0, 1))
	expect(t, n.Do("consensus_status", `{"proposal_id": %s}`, id), "status", `"lapsed"`)
	n.Refuses(hmp.KindConflict, "consensus_vote", `{"proposal_id": %s, "vote": "yes"}`, id)
}

func TestOnlyAHomesFirstAgentHasASeat(t *testing.T) {
	first := nodetest.New(t)
	second := nodetest.New(t, func(o *hmp.Options) { *o = first.Options; o.Name = "second" })
	expect(t, second.Do("mesh_status", `{}`), "mesh.[id,weight]", "["+first.Do("mesh_status", `{}`).Get("mesh.id").Raw+",0]")
	id := second.Do("consensus_propose", `{"title": "T"}`).Get("id")
	second.Refuses(hmp.KindForbidden, "consensus_vote", `{"proposal_id": %s, "vote": "yes"}`, id)
}

func TestACertificateHoldsElsewhereUnlessItIsAltered(t *testing.T) {
	n, outsider := nodetest.New(t), nodetest.New(t)
	read := func(status gjson.Result) (certificate consensus.Certificate) {
		if err := json.Unmarshal([]byte(status.Get("certificate").Raw), &certificate); err != nil {
			t.Fatal(err)
		}
		return certificate
	}
	status, another, foreign := decide(n, "no"), read(decide(n, "yes")), read(decide(outsider, "yes"))
	expect(t, n.Do("consensus_verify", `{"certificate": %s}`, read(status)), "[status,own_roll]", `["rejected",true]`)
	expect(t, outsider.Do("consensus_verify", `{"certificate": %s}`, read(status)), "[status,title,own_roll]", `["rejected","Adopt Go",false]`)

	for cause, alter := range map[string]func(*consensus.Certificate){
		"67 is needed":            func(c *consensus.Certificate) { c.Ballots = [][]byte{} },
		"another proposal":        func(c *consensus.Certificate) { c.Ballots = another.Ballots },
		"no grant":                func(c *consensus.Certificate) { c.Grants = foreign.Grants },
		"the proposal pins":       func(c *consensus.Certificate) { c.Roll.Seats[0].Weight++ },
		"the one that was signed": func(c *consensus.Certificate) { c.Ballots[0][len(c.Ballots[0])-3]++ },
	} {
		certificate := read(status)
		alter(&certificate)
		if err := outsider.Refuses(hmp.KindInvalid, "consensus_verify", `{"certificate": %s}`, certificate); !strings.Contains(err.Message, cause) {
			t.Errorf("error %q, want %q", err, cause)
		}
	}
}
