package wiring

import (
	"context"
	"encoding/json"
	"time"
)

// Hubs reaches the configured hubs. A hub is named by its label or by the
// name that it gives itself, and "" picks one.
type Hubs interface {
	Status(ctx context.Context) (HubStatus, error)
	// Agents lists all agents if capability is empty.
	Agents(ctx context.Context, hub, capability string) ([]HubAgent, error)
	Peers(ctx context.Context, hub string) ([]HubPeer, error)
	// Send returns an error if the task got no result, or one with a false signature.
	Send(ctx context.Context, task HubTask) (HubResult, error)
	// Answer runs a task that a mesh peer's HubTask.Carrier has brought.
	Answer(ctx context.Context, task json.RawMessage) (json.RawMessage, error)
}

// HubStatus says who a node is on its hubs, and how each link stands.
type HubStatus struct {
	Name    string `json:"name"`
	Address string `json:"address" jsonschema_description:"The Ethereum address that signs its tasks and results."`
	// Capabilities are those advertised beside the operations.
	Capabilities []string  `json:"capabilities"`
	Validators   []string  `json:"validators" jsonschema_description:"The addresses whose votes count in its escalations."`
	Hubs         []HubLink `json:"hubs"`
}

// A HubLink is one configured hub.
type HubLink struct {
	Label     string `json:"label" jsonschema_description:"What the hub argument takes."`
	Name      string `json:"name,omitempty"`
	Connected bool   `json:"connected"`
	Problem   string `json:"problem,omitempty"`
}

// A HubAgent is an entry of a hub's directory.
type HubAgent struct {
	Name         string   `json:"name"`
	Hub          string   `json:"hub"`
	Capabilities []string `json:"capabilities"`
	LastSeen     string   `json:"last_seen,omitempty"`
}

// A HubPeer is a hub that another is federated with.
type HubPeer struct {
	Hub     string `json:"hub"`
	Address string `json:"address"`
	Agents  int    `json:"agents"`
}

// A HubTask is work for one agent.
type HubTask struct {
	Hub, Target, Command string
	// Arguments is a JSON object, or nothing.
	Arguments json.RawMessage
	// Key, if set, is the idempotency key of every attempt.
	Key string
	// Sign sends it in the node's name, for the agent with the address To, or else for Target.
	Sign bool
	To   string
	// Timeout is for each of the Attempts.
	Timeout  time.Duration
	Attempts int
	// Carrier, if set, takes the hub's place.
	Carrier func(ctx context.Context, task json.RawMessage) (result json.RawMessage, err error)
}

// A HubResult answers a HubTask.
type HubResult struct {
	// Status is success, error, timeout, not_found or rejected.
	Status, Error, ExecutedBy string
	// Output is without its signature.
	Output json.RawMessage
	// Signer is the address that signed this answer to this task, if any did.
	// Payload and Signature then let others check that.
	Signer, Payload, Signature string
	Attempts                   int
}
