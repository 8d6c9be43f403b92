package hubs

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp/internal/access"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/hmp/internal/reply"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

type sendInput struct {
	Target     string    `json:"target,omitempty" jsonschema:"maxLength=256" jsonschema_description:"name or name@hub."`
	Capability string    `json:"capability,omitempty" jsonschema:"maxLength=256" jsonschema_description:"Picks an agent, if there is no target."`
	Command    string    `json:"command" jsonschema:"minLength=1,maxLength=256"`
	Args       op.Object `json:"args,omitzero" jsonschema_description:"Give an idempotency_key here to make it safe to call again."`
	Signer     string    `json:"signer,omitempty" jsonschema:"maxLength=64" jsonschema_description:"The agent's address, if only its signed answer will do."`
	Hub        string    `json:"hub,omitempty" jsonschema:"maxLength=256" jsonschema_description:"A configured hub's label or name."`
	TimeoutMS  int       `json:"timeout_ms,omitempty" jsonschema:"minimum=1,maximum=600000" jsonschema_description:"For each attempt; default 30000."`
	Attempts   int       `json:"attempts,omitempty" jsonschema:"minimum=1,maximum=10" jsonschema_description:"Default 4. Give 1 for an agent that ignores idempotency_key."`
	reply.Size
}

type sendResult struct {
	Target     string    `json:"target"`
	Status     string    `json:"status" jsonschema_description:"success, error, timeout, not_found or rejected."`
	Output     op.Object `json:"output,omitzero"`
	Text       string    `json:"text,omitempty" jsonschema_description:"An output that is not an object, or is too long."`
	Error      string    `json:"error,omitempty"`
	ExecutedBy string    `json:"executed_by,omitempty"`
	Signer     string    `json:"signer,omitempty" jsonschema_description:"The address that signed the answer. Without it, anyone on the hub could have answered."`
	SentSigned bool      `json:"sent_signed"`
	Attempts   int       `json:"attempts"`
	reply.More
}

func (d *Desk) send(call *op.Call, in sendInput) (sendResult, error) {
	task := wiring.HubTask{
		Hub: in.Hub, Target: in.Target, Command: in.Command, Arguments: json.RawMessage(in.Args), To: in.Signer,
		Key: call.OutsideKey(gjson.GetBytes(in.Args, "idempotency_key").String()),
		// Other agents may allow the node more than the node allows this caller.
		Sign:    call.Caller.Local || call.Caller.Role == access.Admin,
		Timeout: time.Duration(cmp.Or(in.TimeoutMS, 30_000)) * time.Millisecond, Attempts: cmp.Or(in.Attempts, 4),
	}
	if in.Target == "" || in.Target == "any" {
		var err error
		if task.Hub, task.Target, err = d.pick(call, in.Hub, in.Capability); err != nil {
			return sendResult{}, err
		}
	}
	answer, err := d.port.Send(call.Context, task)
	if err != nil {
		return sendResult{}, err
	}
	budget := in.Budget()
	result := sendResult{
		Target: task.Target, Status: budget.ClipTo(answer.Status, 40), Error: budget.Clip(answer.Error), ExecutedBy: budget.ClipTo(answer.ExecutedBy, 256),
		Signer: answer.Signer, SentSigned: task.Sign, Attempts: answer.Attempts,
	}
	budget.Spend(result)
	if output := gjson.ParseBytes(answer.Output); output.IsObject() && budget.Offer(op.Object(answer.Output)) {
		result.Output = op.Object(answer.Output)
	} else {
		result.Text = budget.ClipTo(output.String(), in.Bytes()/2)
	}
	result.More = budget.More("")
	return result, nil
}

// pick chooses the same agent each time, so that a repeat goes where the first attempt went.
func (d *Desk) pick(call *op.Call, named, capability string) (hub, target string, err error) {
	if capability == "" {
		return "", "", fault.Field("target", "is required; give an agent's name, or else a capability")
	}
	routes, _, err := fromHubs(call.Context, d.port, named, func(hub string) (routes [][2]string, err error) {
		agents, err := d.port.Agents(call.Context, hub, capability)
		for _, agent := range agents {
			routes = append(routes, [2]string{hub, targetOf(agent)})
		}
		return routes, err
	})
	for _, route := range routes {
		if target == "" || route[1] < target {
			hub, target = route[0], route[1]
		}
	}
	if err == nil && target == "" {
		err = fault.At(fault.NotFound, "capability", "no agent offers %.80q; manifold_capabilities lists what is offered", capability)
	}
	return hub, target, err
}

func targetOf(a wiring.HubAgent) string { return a.Name + "@" + a.Hub }

const success = "success"
