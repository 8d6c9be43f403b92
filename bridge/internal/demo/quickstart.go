package demo

import (
	"fmt"
	"path/filepath"

	"github.com/meshbridge/meshbridge/hmp"
)

// quickStart is the one in HMP's specification: three agents of one home, which vote by rules.
func quickStart(s *stage) error {
	var agents []*actor
	for i := range 3 {
		name := fmt.Sprint("agent", i+1)
		node, err := hmp.Open(hmp.Options{Home: filepath.Join(s.dir, "team"), Name: name, Network: &hmp.Network{}, Voting: hmp.Voting{Mode: "rules", Seat: true}})
		if err != nil {
			return err
		}
		s.afterwards(node.Close)
		agents = append(agents, &actor{name: name, node: node})
	}
	first, second, third := s.ownerDoor(agents[0]), s.ownerDoor(agents[1]), s.ownerDoor(agents[2])
	roll, err := s.await(first, "consensus_roll", fields{}, want{"seated": "3"})
	if err != nil {
		return err
	}
	s.say("agent1", "found two others in its home and voted them in: the seats weigh %s", roll.Get("agents.#.weight"))

	goal, err := first.call("goal_create", fields{"title": "Optimize Data Flow"}, want{"visibility": "mesh"})
	if err != nil {
		return err
	}
	task, err := first.call("task_create", fields{"goal_id": goal.Get("id").Str, "title": "Profile the pipeline"}, want{"visibility": "mesh"})
	if err != nil {
		return err
	}
	if _, err := first.call("task_delegate", fields{"task_id": task.Get("id").Str, "assignee": "agent2"}, want{}); err != nil {
		return err
	}
	item, err := s.await(second, "inbox", fields{"kind": "task"}, want{"items.0.id": task.Get("id").Str})
	if err != nil {
		return err
	}
	s.say("agent2", "has in its inbox the task %q, of agent1's goal \"Optimize Data Flow\"", item.Get("items.0.title"))

	const concept = "Data Redundancy Risk"
	proposal, err := first.call("consensus_propose", fields{"title": concept, "wait_seconds": 60}, want{"status": "accepted", "seated": "3"})
	if err != nil {
		return err
	}
	outcome, err := s.await(third, "consensus_status", fields{"proposal_id": proposal.Get("id").Str}, want{"status": "accepted", "votes.#": "3"})
	if err != nil {
		return err
	}
	s.say("agent1", "proposed %q; all three voted by %s: %q", concept, outcome.Get("votes.0.mode"), outcome.Get("votes.0.reason"))

	if _, err := third.call("concept_get", fields{"concept": concept}, want{"vote": proposal.Get("id").Str}); err != nil {
		return err
	}
	const line = `entries.#(content%"Accepted: Data*").content`
	diary, err := s.await(third, "diary_read", fields{"author": "me"}, want{line: "Accepted: " + concept + " (proposal " + proposal.Get("id").Str + ")"})
	if err != nil {
		return err
	}
	s.say("agent3", "now has the concept in its graph, and in its diary \"%.52s…\"", diary.Get(line))
	return nil
}
