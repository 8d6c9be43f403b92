package cli

import (
	"regexp"
	"slices"
	"strings"

	"github.com/meshbridge/meshbridge/bridge/internal/daemon"
)

// commandsFor are the commands for the operations to which errors send their callers.
var commandsFor = map[string]string{
	"iqp_query": "search", "concept_get": "show", "concept_list": "list", "concept_history": "history",
	"concept_remember": "remember", "concept_publish": "publish", "diary_read": "diary show", "diary_write": "diary write",
	"record_retract": "retract", "record_erase": "erase", "record_share": "share",
	"goal_list": "goal list", "goal_get": "goal show", "goal_edit": "goal edit", "goal_create": "goal create", "goal_adopt": "goal adopt",
	"task_list": "task list", "task_get": "task show", "task_edit": "task edit", "task_claim": "task claim", "task_delegate": "task assign",
	"consensus_list": "consensus list", "consensus_status": "consensus status", "consensus_roll": "consensus roll",
	"consensus_propose": "consensus propose", "consensus_vote": "consensus vote",
	"ethics_check": "ethics check", "ethics_propose": "ethics propose", "ethics_status": "ethics status", "ethics_rules": "ethics rules",
	"ethics_vote": "ethics vote", "consent_list": "consent list", "access_list": "access list", "token_list": "token list",
	"mesh_members": "members", "mesh_status": "status", "trust_rate": "trust rate",
}

// flagsFor are the flags that take a length of time for an argument in seconds.
var flagsFor = map[string]string{"wait_seconds": "--wait", "expires_in_seconds": "--expires", "lease_seconds": "--lease", "emergency_seconds": "--emergency-after"}

// inCommands rewords an operation's advice for someone at the command line. Quoted text is the user's own, and stays.
func inCommands(message string) string {
	if field, rest, _ := strings.Cut(message, ":"); flagsFor[field] != "" {
		message = flagsFor[field] + ", in seconds:" + rest
	}
	return regexp.MustCompile(`"(?:[^"\\]|\\.)*"|meshbridge call \w+|[\w/.-]*_\w+(?:[/.-]\w+)*`).ReplaceAllStringFunc(message, func(word string) string {
		if command, known := commandsFor[word]; known {
			return `"meshbridge ` + command + `"`
		}
		return word
	})
}

// newcomerNote is for a name that may be a slip, since any new name makes an agent. It is empty
// if the agent exists, or is the home's first.
func newcomerNote(agent daemon.Agent) string {
	siblings, _ := agent.Siblings() // the command itself reports a home that can't be read
	var names []string
	for _, sibling := range siblings {
		names = append(names, sibling.Name)
	}
	if len(names) == 0 || slices.Contains(names, agent.Name) {
		return ""
	}
	return "Making a new agent, " + agent.Name + ". To use one that this home has (" + strings.Join(names, ", ") + "), give it as --name."
}
