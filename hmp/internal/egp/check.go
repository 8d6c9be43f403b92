package egp

import (
	"github.com/meshbridge/meshbridge/hmp/internal/egp/action"
	"github.com/meshbridge/meshbridge/hmp/internal/egp/baseline"
	"github.com/meshbridge/meshbridge/hmp/internal/egp/blind"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/reply"
	"github.com/meshbridge/meshbridge/store"
)

type checkResult struct {
	ID       store.ID `json:"id" jsonschema_description:"The evaluation, in the diary."`
	ActionID store.ID `json:"action_id"`
	Allowed  bool     `json:"allowed"`
	Why      string   `json:"why"`
	Next     string   `json:"next"`
	Verdict
	ledger.Audience
	reply.More
}

func (j *Judge) check(tx *ledger.Tx, in action.Action) (checkResult, error) {
	a, err := action.Given(tx, in)
	if err != nil {
		return checkResult{}, err
	}
	e := j.evaluate(tx, Intent{Action: a})
	id, err := e.record(tx)
	if err != nil {
		return checkResult{}, err
	}
	budget := reply.Size{}.Budget()
	result := checkResult{
		ID: id, ActionID: e.ID(), Allowed: e.Decision == Allow, Why: budget.Clip(e.Why()), Next: e.next() + ".",
		Verdict: e.Verdict, Audience: ledger.AudienceOf(store.Private),
	}
	result.Findings = nil
	budget.Spend(result)
	for _, finding := range e.Findings {
		if budget.Offer(finding) {
			result.Findings = append(result.Findings, finding)
		}
	}
	if result.More = budget.More(""); result.Truncated {
		result.Note = "Some was left out: explain gives all of it."
	}
	return result, nil
}

type roundInput struct {
	ActionID store.ID `json:"action_id" jsonschema_description:"From ethics_check, or from the refusal that asked for a round."`
	blind.Terms
}

type roundResult struct {
	blind.Report
	ledger.Audience
}

func (j *Judge) proposeRound(tx *ledger.Tx, in roundInput) (roundResult, error) {
	checked, found := Evaluations.Read(tx.First(EvaluationsOf(in.ActionID)))
	if !found {
		return roundResult{}, fault.At(fault.NotFound, "action_id", "no action with the id %s has been checked; call ethics_check first", in.ActionID)
	}
	if denial, denied := j.denial(tx, checked.Says.Action); denied {
		return roundResult{}, fault.New(fault.Forbidden, "no vote can allow this action. %s", denial.sentence())
	}
	report, err := blind.Propose(tx, checked.Says.Action, in.Terms)
	return roundResult{report, ledger.AudienceOf(store.Mesh)}, err
}

type listResult struct {
	Principles []baseline.Principle `json:"principles"`
	Rules      []rule               `json:"rules" jsonschema_description:"Shared rules for a caller that sees the mesh level, and vendor rules for one that sees the private."`
	reply.More
}

func (j *Judge) list(tx *ledger.Tx, in reply.Size) (listResult, error) {
	var visible []rule
	if tx.Caller.Reads(store.Mesh) {
		visible = j.sharedRules(tx)
	}
	if tx.Caller.Reads(store.Private) {
		visible = append(visible, j.vendorRules(tx)...)
	}
	result, budget := listResult{Principles: baseline.Principles()}, in.Budget()
	budget.Spend(result)
	for _, r := range visible {
		if r.Condition, r.Message = budget.Clip(r.Condition), budget.Clip(r.Message); budget.Offer(r) {
			result.Rules = append(result.Rules, r)
		}
	}
	result.More = budget.More("")
	return result, nil
}
