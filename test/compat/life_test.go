package compat_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/meshbridge/meshbridge/internal/testkit"
)

// live makes what a new fixture holds. Add each new kind of record here.
func (w *writer) live() {
	w.learn()
	w.meetAPeer()
	w.erase() // rewrites the tables, so that what follows is only in the log
	w.call("key_rotate", "{}")
	w.keep("key_status", "did root_here keys.#.key keys.#.state", "{}")
	w.keepADiary()
	w.decide()
	w.vote()
	w.work()
	w.answers.Token = w.call("token_create", `{"role": "read", "name": "dashboard"}`).Get("token").Str
	w.call("token_create", `{"role": "write", "name": "retired"}`)
	w.call("token_revoke", `{"name": "retired"}`)
	w.keep("token_list", "tokens.#.name tokens.#.role tokens.#.sees", "{}")
	w.keep("concept_list", "concepts.#.id concepts.#.name concepts.#.visibility", `{"order": "oldest"}`)
	w.keep("mesh_status", "did name mesh.id mesh.seated", "{}")
}

func (w *writer) learn() {
	facts := w.call("concept_publish", `{
		"name": "Fire Risk", "description": "How likely a wildfire is", "tags": ["wildfire", "weather"],
		"facts": ["the alarm sounds at 35 °C", "wind from the east is harmless", "dry grass burns first"],
		"relations": [{"type": "causes", "target": "Evacuation"}]}`).Get("fact_ids").Array()
	w.call("concept_publish", `{"name": "Fire Risk", "facts": ["the alarm sounds at 32 °C"], "replaces": [%q]}`, facts[0])
	w.call("record_retract", `{"id": %q, "reason": "it was a guess"}`, facts[1])
	w.call("concept_remember", `{"name": "Café Ünïcode 火", "facts": ["línea uno\nline two 🔥"]}`)
	w.call("concept_remember", `{"name": "Transect", "project": "survey", "facts": ["plot seven is flooded"]}`)
	w.call("concept_publish", `{"name": "Ranger Station", "visibility": "public", "facts": ["it opens at dawn"]}`)
	widened := w.call("concept_remember", `{"name": "Lookout", "facts": ["the tower has ninety steps"]}`).Get("id")
	w.call("record_share", `{"id": %q, "visibility": "mesh"}`, widened)

	const concept = "id name author visibility facts.#.id facts.#.text facts.#.author facts.#.visibility facts.#.recorded"
	w.keep("concept_get", concept+" description tags relations.#.type relations.#.target", `{"concept": "Fire Risk"}`)
	w.keep("concept_get", concept, `{"concept": "Transect", "project": "survey"}`)
	for _, name := range []string{"Café Ünïcode 火", "Ranger Station", "Lookout"} {
		w.keep("concept_get", concept, `{"concept": %q}`, name)
	}
	w.keep("concept_history", "history.#.id history.#.text history.#.standing", `{"concept": "Fire Risk"}`)
	w.keep("iqp_query", "results.0.id results.0.text", `{"query": "which plots are flooding"}`)
}

func (w *writer) meetAPeer() {
	const seen = "smoke was seen on the north ridge"
	w.Run("--name", "scout", "publish", "Fire Risk", seen)
	if !testkit.Eventually(func() bool { return strings.Contains(w.Run("show", "Fire Risk"), seen) }) {
		w.t.Fatal("the peer's fact did not arrive")
	}
	w.Run("--name", "scout", "stop")
	w.forgetPeer("scout")
	w.call("trust_rate", `{"agent": %q, "trust": 0.7}`, w.call("mesh_members", "{}").Get(`members.#(name=="scout").did`))
	w.keep("mesh_members", `members.#(name=="scout").did members.#(name=="scout").status members.#(name=="scout").trust`, "{}")
	w.keep("iqp_query", "results.0.text results.0.author", `{"query": "smoke on the ridge"}`)
}

// forgetPeer removes a sibling and its address, so that opening the fixture calls nobody.
func (w *writer) forgetPeer(name string) {
	var card map[string]any
	path := filepath.Join(w.Home, "peers", name+".json")
	content, err := os.ReadFile(path)
	check(w.t, errors.Join(err, json.Unmarshal(content, &card), os.RemoveAll(filepath.Join(w.Home, "agents", name))))
	delete(card, "addresses")
	content, err = json.Marshal(card)
	check(w.t, err)
	writeFile(w.t, path, string(content))
}

func (w *writer) erase() {
	w.Erased = "the gate code is marmalade"
	id := w.call("concept_remember", `{"name": "Gate", "facts": [%q, "it swings inwards"]}`, w.Erased).Get("fact_ids.0")
	w.call("record_erase", `{"id": %q}`, id)
	w.keep("concept_get", "facts.#.text", `{"concept": "Gate"}`)
	w.keep("iqp_query", "results.#", `{"query": "marmalade"}`)
}

func (w *writer) keepADiary() {
	id := w.call("diary_write", `{"content": "The ridge looked hazy", "entry_type": "hypothesis", "timestamp": "2024-07-01T09:30:00Z",
		"speaker": "ranger", "thread": "patrol", "tags": ["haze"], "linked_concepts": ["Fire Risk"]}`).Get("id")
	w.call("diary_write", `{"content": "It was only pollen", "entry_type": "reflection", "thread": "patrol"}`)
	w.keep("diary_read", "entries.#.id entries.#.content entries.#.entry_type entries.#.timestamp", `{"thread": "patrol"}`)
	w.keep("diary_get", "content speaker tags linked_concepts.#.name", `{"id": %q}`, id)
}

func (w *writer) decide() {
	first := w.call("cstp_record_decision", `{"decision": "Patrol on foot", "category": "process", "confidence": 0.6}`).Get("id")
	second := w.call("cstp_record_decision", `{"decision": "Patrol by drone", "category": "tooling", "confidence": 0.8, "stakes": "high",
		"tags": ["patrol"], "reasons": [{"type": "empirical", "text": "it covers more ground"}]}`).Get("id")
	w.call("cstp_link_decisions", `{"sourceId": %q, "targetId": %q, "edgeType": "supersedes"}`, second, first)
	w.call("cstp_review_decision", `{"id": %q, "outcome": "success", "lessons": "carry spare batteries"}`, second)
	w.keep("cstp_get_decision", "decision.decision decision.confidence decision.stakes decision.reasons.#.text decision.outcome decision.lessons", `{"id": %q}`, second)
	w.keep("cstp_get_neighbors", "neighbors.#.node.id neighbors.#.edge.edgeType", `{"nodeId": %q}`, second)
}

func (w *writer) vote() {
	for _, ballot := range [][2]string{{"Firebreak", "yes"}, {"Bonfire Night", "no"}} {
		id := w.call("consensus_propose", `{"title": %q, "facts": ["it was put to the vote"]}`, ballot[0]).Get("id")
		w.call("consensus_vote", `{"proposal_id": %q, "vote": %q, "confidence": 0.9}`, id, ballot[1])
		w.keep("consensus_status", "status title tally.yes tally.no votes.#.id votes.#.vote", `{"proposal_id": %q}`, id)
		w.keep("consensus_verify", "status", `{"certificate": %s}`, w.call("consensus_certificate", `{"proposal_id": %q}`, id).Get("certificate").Raw)
	}
	w.keep("concept_get", "name facts.#.text", `{"concept": "Firebreak"}`)
	w.keep("consensus_roll", "id number total", "{}")
}

func (w *writer) work() {
	goal := w.call("goal_create", `{"title": "Clear the north ridge", "priority": "high"}`).Get("id")
	task := w.call("task_create", `{"title": "Cut the grass", "goal_id": %q}`, goal).Get("id")
	w.call("task_create", `{"title": "Cart it away", "goal_id": %q, "dependencies": [%q]}`, goal, task)
	w.call("task_claim", `{"task_id": %q}`, task)
	w.call("task_update", `{"task_id": %q, "status": "completed", "note": "done before noon"}`, task)
	w.keep("goal_get", "title status priority progress.completed tasks.#.title tasks.#.status", `{"goal_id": %q}`, goal)
	w.keep("task_get", "title status holder.agent holder.lease history.#.id", `{"task_id": %q}`, task)
}
