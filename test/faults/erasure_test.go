package faults_test

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestErasureTakesTheCopiesThatVotesAndEthicsMade(t *testing.T) {
	t.Parallel()
	const secret = "quillwort"
	goal := func(n *node) string { return n.Do("goal_create", `{"title": "Survey"}`).Get("id").Str }
	for name, write := range map[string]func(*node) (id string){
		"a proposal with its facts and reasons": func(n *node) string {
			id := n.Do("consensus_propose", `{"title": "Quillwort", "description": %s, "facts": [%s]}`, secret, secret).Get("id").Str
			n.Do("consensus_vote", `{"proposal_id": %s, "vote": "yes", "reason": %s}`, id, secret)
			return id
		},
		"a ballot's reason": func(n *node) string {
			id := n.Do("consensus_propose", `{"title": "Plant"}`).Get("id").Str
			return n.Do("consensus_vote", `{"proposal_id": %s, "vote": "no", "reason": %s}`, id, secret).Get("id").Str
		},
		"a goal that needed consent, and was reworded": func(n *node) string {
			id := n.Do("goal_create", `{"title": %s, "tags": ["personal-data"]}`, secret).Get("id").Str
			n.Do("goal_edit", `{"goal_id": %s, "description": "by the lake"}`, id)
			n.Do("goal_edit", `{"goal_id": %s, "title": "Survey", "description": %s}`, id, secret)
			return id
		},
		"a task that needed consent, and was claimed": func(n *node) string {
			id := n.Do("task_create", `{"goal_id": %s, "title": "Count", "description": %s, "tags": ["personal-data"]}`, goal(n), secret).Get("id").Str
			n.Do("task_claim", `{"task_id": %s}`, id)
			return id
		},
		"a task that a vote on its goal lists": func(n *node) string {
			parent := goal(n)
			id := n.Do("task_create", `{"goal_id": %s, "title": %s}`, parent, secret).Get("id").Str
			n.Do("consensus_propose", `{"kind": "goal", "subject": %s}`, parent)
			return id
		},
	} {
		t.Run(name, func(t *testing.T) {
			disk := vfs.NewMem()
			n := open(t, on(disk))
			other := n.Do("goal_create", `{"title": "Another", "tags": ["personal-data"]}`).Get("id").Str
			id := write(n)
			if len(holding(t, disk, home, secret)) == 0 {
				t.Fatal("the text was never in a file")
			}
			n.Do("record_erase", `{"id": %s}`, id)
			if paths := holding(t, disk, home, secret); len(paths) > 0 {
				t.Errorf("the text is in %q", paths)
			}
			if n.Do("goal_get", `{"goal_id": %s}`, other); n.Do("consent_list", `{"status": "all"}`).Get("consents.#.action").Raw != `["Another"]` {
				t.Error("another goal's consent went too, or this one's stayed")
			}
		})
	}
}
