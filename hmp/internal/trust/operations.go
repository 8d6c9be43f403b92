package trust

import (
	"cmp"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/access"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/hmp/internal/reply"
	"github.com/meshbridge/meshbridge/store"
)

// Operations returns the rows of the catalogue for members and trust.
func Operations() []op.Operation {
	return []op.Operation{
		op.Read(op.Spec{
			Name: "mesh_members", Title: "List the members", Toolset: op.Mesh,
			Description: "List everyone who is or was in the mesh, with who admitted them and your trust in them.",
		}, members),
		op.Write(op.Spec{
			Name: "mesh_expel", Title: "Expel a member", Toolset: op.Mesh, Role: access.Vote, NeedsPerson: true, Destructive: true, OpenWorld: true,
			Description: "End the membership of an agent and the rest of its home. What you hold of theirs stays; nothing later counts.",
		}, expelMember),
		op.Write(op.Spec{
			Name: "trust_rate", Title: "Rate an agent", Toolset: op.Mesh, Role: access.Vote, NeedsPerson: true, Idempotent: true, OpenWorld: true,
			Description: "Say how far you trust an agent. At 0.9 or more it gets your trusted records and may correct your statements.",
		}, rate),
		op.Read(op.Spec{
			Name: "trust_explain", Title: "Explain trust", Toolset: op.Mesh,
			Description: "Show why an agent has the trust it has: the path of ratings, its conduct, flags, gates and reputation profile.",
		}, explain),
		op.Write(op.Spec{
			Name: "trust_restrict", Title: "Quarantine or block an agent", Toolset: op.Mesh, Role: access.Vote, NeedsPerson: true, Idempotent: true,
			Description: "Stop dealing with an agent, for you alone. Quarantine is for a while and ranks its statements last; a block hides them too.",
		}, restrictAgent),
	}
}

type agentInput struct {
	Agent string `json:"agent" jsonschema:"minLength=1,maxLength=255" jsonschema_description:"A DID or its start, or the name of an agent of this home."`
}

func (in agentInput) other(tx *ledger.Tx) (string, error) {
	did, err := Resolve(tx, "agent", in.Agent)
	if err == nil && did == tx.Self() {
		return "", fault.Field("agent", "is this agent itself; name another")
	}
	return did, err
}

type memberResult struct {
	Card
	Self       bool   `json:"self,omitempty"`
	AdmittedBy string `json:"admitted_by,omitempty" jsonschema_description:"Empty for a founder."`
}

type membersResult struct {
	Members []memberResult `json:"members"`
	reply.More
}

func members(tx *ledger.Tx, in reply.Size) (result membersResult, err error) {
	if _, err := Resolve(tx, "", "me"); err != nil {
		return result, err
	}
	s, budget := Of(tx), in.Budget()
	for _, did := range s.Admitted() {
		member := memberResult{Card: CardOf(tx, did), Self: did == s.self, AdmittedBy: cmp.Or(s.known(did).sponsor, nobody).did}
		if budget.Offer(member) {
			result.Members = append(result.Members, member)
		}
	}
	result.More = budget.More("")
	return result, nil
}

type expelInput struct {
	agentInput
	Reason string `json:"reason,omitempty" jsonschema:"maxLength=2000"`
}

type expelResult struct {
	Expelled []string `json:"expelled"`
	ledger.Audience
}

func expelMember(tx *ledger.Tx, in expelInput) (expelResult, error) {
	did, err := in.other(tx)
	if err != nil {
		return expelResult{}, err
	}
	if status := Of(tx).Status(did); status == Stranger || status == Expelled {
		return expelResult{}, fault.At(fault.Conflict, "agent", "is not a member: its status is %s", status)
	}
	expelled, err := expel(tx, did, in.Reason)
	return expelResult{Expelled: expelled, Audience: ledger.AudienceOf(store.Mesh)}, err
}

type rateInput struct {
	agentInput
	Trust float64 `json:"trust" jsonschema:"minimum=0,maximum=1"`
}

type changeResult struct {
	Card
	ledger.Audience
}

func rate(tx *ledger.Tx, in rateInput) (changeResult, error) {
	did, err := in.other(tx)
	if err != nil {
		return changeResult{}, err
	}
	if Of(tx).Status(did) == Stranger {
		return changeResult{}, fault.At(fault.NotFound, "agent", "is not in this mesh; invite it first")
	}
	if err := Rate(tx, did, in.Trust); err != nil {
		return changeResult{}, err
	}
	return changeResult{CardOf(tx, did), ledger.AudienceOf(store.Mesh)}, nil
}

type restrictInput struct {
	agentInput
	State   string `json:"restriction" jsonschema:"enum=quarantined,enum=blocked,enum=clear"`
	Seconds int    `json:"expires_in_seconds,omitempty" jsonschema:"minimum=60,maximum=31536000" jsonschema_description:"How long a quarantine lasts; default a day."`
	Reason  string `json:"reason,omitempty" jsonschema:"maxLength=2000"`
}

func restrictAgent(tx *ledger.Tx, in restrictInput) (changeResult, error) {
	did, err := in.other(tx)
	if err != nil {
		return changeResult{}, err
	}
	restriction := Restriction{Agent: did, State: in.State, Reason: in.Reason}
	if in.State == Quarantined {
		restriction.Until = tx.Now.Add(cmp.Or(time.Duration(in.Seconds)*time.Second, 24*time.Hour))
	}
	if err := restrict(tx, restriction); err != nil {
		return changeResult{}, err
	}
	return changeResult{CardOf(tx, did), ledger.AudienceOf(store.Private)}, nil
}
