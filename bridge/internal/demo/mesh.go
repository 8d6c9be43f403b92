package demo

import (
	"encoding/json"
	"time"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/sleep"
)

func crossTheMesh(s *stage) error {
	if err := inviteAndJoin(s); err != nil {
		return err
	}
	const fact, question = "Smoke is rising beyond the west gully", "where is the smoke?"
	saved, err := s.ranger.mcp.call("concept_publish", fields{"name": "Smoke Sighting", "facts": []string{fact}}, want{"visibility": "mesh"})
	if err != nil {
		return err
	}
	s.say("MCP", "published %q on the ranger's node", saved.Get("name"))

	found, err := s.await(s.stranger.a2a, "iqp_query", fields{"query": question, "kind": "fact"}, want{"results.0.text": fact, "results.0.author": s.ranger.node.DID()})
	if err != nil {
		return err
	}
	s.say("A2A", "asked the stranger's node %q and got %q, with trust %s", question, found.Get("results.0.text"), found.Get("results.0.trust"))

	// The owner sees every level, so what it can't find is not there.
	owner := s.ownerDoor(s.stranger)
	status, err := s.await(owner, "mesh_status", fields{}, want{"peers.0.did": s.ranger.node.DID(), "peers.0.in_sync": "true"})
	if err != nil {
		return err
	}
	s.say("stranger", "compared digests with the ranger: they are equal, over %s records", status.Get("peers.0.shared"))

	hidden, err := owner.call("iqp_query", fields{"query": secretQuestion, "scope": "mesh"}, want{"results.#": "0", "partial": "false"})
	if err != nil {
		return err
	}
	s.say("stranger", "asked the whole mesh %q and got %s results: the private concept did not cross", secretQuestion, hidden.Get("results.#"))
	return nil
}

func inviteAndJoin(s *stage) error {
	invitation, err := s.ownerDoor(s.ranger).call("mesh_invite", fields{"host": "127.0.0.1"}, want{"addresses.#": "1"})
	if err != nil {
		return err
	}
	s.say("ranger", "made the single-use code %.16s…, and listens at %s", invitation.Get("code"), invitation.Get("addresses.0"))

	joined, err := s.ownerDoor(s.stranger).call("mesh_join", fields{"code": invitation.Get("code").Str}, want{"joined": "true", "inviter": s.ranger.node.DID()})
	if err != nil {
		return err
	}
	s.say("stranger", "used it to join the mesh of %.20s…", joined.Get("inviter"))
	return nil
}

// ownerDoor calls a node as the command line does, for what needs a person.
func (s *stage) ownerDoor(a *actor) door { return s.doorFor(a, hmp.Owner()) }

func (s *stage) doorFor(a *actor, caller hmp.Caller) door {
	return door{a.name + "'s " + caller.Name, func(operation string, arguments fields) ([]byte, error) {
		encoded, err := json.Marshal(arguments)
		if err != nil {
			return nil, err
		}
		return a.node.Call(s.ctx, hmp.Request{Operation: operation, Arguments: encoded, Caller: caller})
	}}
}

// await repeats a read until sync has made its result as wanted.
func (s *stage) await(d door, operation string, arguments fields, wanted want) (gjson.Result, error) {
	for {
		result, err := d.call(operation, arguments, wanted)
		if err == nil {
			return result, nil
		}
		if !sleep.For(s.ctx, 20*time.Millisecond) {
			return result, err
		}
	}
}
