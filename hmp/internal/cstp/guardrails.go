package cstp

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp/internal/cstp/decision"
	"github.com/meshbridge/meshbridge/hmp/internal/cstp/guard"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/hmp/internal/reply"
	"github.com/meshbridge/meshbridge/hmp/internal/rules"
	"github.com/meshbridge/meshbridge/store"
)

func (s *service) guardrailOperations() []op.Operation {
	return []op.Operation{
		op.Read(method("check_guardrails", "Check guardrails", "Ask whether the guardrails allow an action, before you take it."), s.check),
		op.Read(method("list_guardrails", "List guardrails", "List the rules in force, those that are broken, and imported ones that are not enforced."), s.listGuardrails),
	}
}

type actionInput struct {
	Action  op.Object `json:"action" jsonschema_description:"description (required), category, stakes, confidence from 0 to 1, and context: an object of further facts for the rules."`
	AgentID string    `json:"agentId,omitempty" jsonschema:"maxLength=256"`
	reply.Size
}

var actionShape = decision.ObjectOf(map[string]decision.Shape{
	"description": decision.Words, "category": decision.Text, "stakes": decision.Text, "confidence": decision.Unit, "context": decision.ObjectOf(nil),
}, "description")

// facts flattens an action for the rules. As on a CSTP server, they see its
// description only if the context repeats it.
func (in actionInput) facts() (rules.Facts, error) {
	action := gjson.ParseBytes(in.Action)
	if flaw := actionShape(action); flaw != nil {
		return nil, fault.Field("action"+flaw.Path, "%s", flaw.Cause)
	}
	facts := rules.Facts{"category": action.Get("category").Value(), "stakes": cmp.Or(action.Get("stakes").Str, "medium"), "confidence": action.Get("confidence").Value()}
	context, _ := rules.Value(action.Get("context")).(map[string]any)
	maps.Copy(facts, context)
	for key, value := range action.ForEach {
		switch key.Str {
		case "description", "category", "stakes", "confidence", "context":
		default:
			facts[key.Str] = rules.Value(value)
		}
	}
	return facts, nil
}

func (in actionInput) description() string { return gjson.GetBytes(in.Action, "description").Str }

type finding struct {
	GuardrailID string `json:"guardrailId"`
	Name        string `json:"name"`
	Message     string `json:"message"`
	Severity    string `json:"severity"`
}

type checkResult struct {
	Allowed     bool            `json:"allowed"`
	Violations  []finding       `json:"violations"`
	Warnings    []finding       `json:"warnings"`
	BrokenRules []rules.Problem `json:"brokenRules,omitempty" jsonschema_description:"Rules that could not be applied, and so forbade nothing."`
	Evaluated   int             `json:"evaluated"`
	EvaluatedAt string          `json:"evaluatedAt"`
	Agent       string          `json:"agent"`
	reply.More
}

func (s *service) judge(tx *ledger.Tx, in actionInput, budget *reply.Budget) (checkResult, error) {
	facts, err := in.facts()
	if err != nil {
		return checkResult{}, err
	}
	set := guard.Active(tx, s.folders)
	verdict, err := set.Evaluate(facts)
	if err != nil {
		return checkResult{}, err
	}
	present := func(found []rules.Finding) (findings []finding) {
		for _, f := range found {
			findings = append(findings, finding{f.Rule.ID, cmp.Or(f.Rule.Description, f.Rule.ID), budget.ClipTo(f.Message, in.Bytes()/10), f.Rule.Action})
		}
		return offer(budget, findings)
	}
	return checkResult{
		Allowed: len(verdict.Violations) == 0, Violations: present(verdict.Violations),
		Warnings:    append(present(verdict.Warnings), offer(budget, brokenWarnings(set))...),
		BrokenRules: offer(budget, verdict.Problems), Evaluated: len(set.Rules), EvaluatedAt: decision.Stamp(tx.Now), Agent: serverName,
	}, nil
}

// brokenWarnings repeats the rules that can never apply as warnings, since
// CSTP's own clients know nothing of brokenRules.
func brokenWarnings(set rules.Set) []finding {
	var warnings []finding
	for _, problem := range set.Problems() {
		place := problem.File
		if problem.Line > 0 {
			place += fmt.Sprintf(", line %d", problem.Line)
		}
		message := fmt.Sprintf("%s: a guardrail is broken, and forbids nothing: %s", place, problem.Message)
		warnings = append(warnings, finding{cmp.Or(problem.Rule, problem.File), "Broken guardrail", message, "warn"})
	}
	return warnings
}

// offer returns the items that the budget has room for, and always the first.
func offer[T any](budget *reply.Budget, items []T) []T {
	for i, item := range items {
		if !budget.Offer(item) && i > 0 {
			return items[:i]
		}
	}
	return items
}

func checkNote(in actionInput, allowed bool) note {
	answer := "blocked"
	if allowed {
		answer = "allowed"
	}
	return note{
		thread: thread{AgentID: in.AgentID}, method: "checkGuardrails", kind: "constraint",
		text: fmt.Sprintf("Checked '%s': %s", decision.Cut(in.description(), 100), answer),
	}
}

func (s *service) check(tx *ledger.Tx, in actionInput) (checkResult, error) {
	budget := in.Budget()
	result, err := s.judge(tx, in, budget)
	if err == nil {
		result.More = budget.More("")
		s.notebook.add(tx, checkNote(in, result.Allowed))
	}
	return result, err
}

type listGuardrailsInput struct {
	Scope string `json:"scope,omitempty" jsonschema_description:"Only this project's rules, and those with no scope."`
	reply.Size
}

type listGuardrailsResult struct {
	Guardrails  []listedRule    `json:"guardrails"`
	Count       int             `json:"count"`
	Agent       string          `json:"agent"`
	BrokenRules []rules.Problem `json:"brokenRules,omitempty"`
	Doubts      []rules.Problem `json:"doubts,omitempty" jsonschema_description:"What is applied as written, but was probably not meant."`
	NotEnforced []heldRule      `json:"notEnforced,omitempty" jsonschema_description:"Imported rules."`
	reply.More
}

type listedRule struct {
	ID           string      `json:"id"`
	Description  string      `json:"description"`
	Action       string      `json:"action"`
	Scope        []string    `json:"scope"`
	Conditions   []op.Object `json:"conditions" jsonschema_description:"Each has a field, an operator and a value."`
	Requirements []op.Object `json:"requirements" jsonschema_description:"Each has a field and what is expected."`
	CEL          string      `json:"cel,omitempty"`
	Message      string      `json:"message,omitempty"`
	Record       string      `json:"record,omitempty" jsonschema_description:"An imported rule's record; retract it to drop the rule."`
}

type heldRule struct {
	Record      store.ID  `json:"record"`
	SourceAgent string    `json:"sourceAgent,omitempty"`
	Rule        op.Object `json:"rule"`
}

func listRules(set rules.Set, scope string) []listedRule {
	var listed []listedRule
	for _, rule := range set.Rules {
		if scope != ledger.AllProjects && !rule.Covers(scope) {
			continue
		}
		l := listedRule{ID: rule.ID, Description: rule.Description, Action: rule.Action, Scope: rule.Scope, CEL: rule.CEL, Message: rule.Message}
		if id, imported := strings.CutPrefix(rule.File, guard.RecordPlace); imported {
			l.Record = id
		}
		for _, c := range rule.Conditions {
			l.Conditions = append(l.Conditions, decision.FieldsOf(map[string]any{"field": c.Field, "operator": c.Operator, "value": c.Value}).JSON())
		}
		for _, r := range rule.Requirements {
			l.Requirements = append(l.Requirements, decision.FieldsOf(map[string]any{"field": r.Field, "expected": r.Expected}).JSON())
		}
		listed = append(listed, l)
	}
	return listed
}

func (s *service) listGuardrails(tx *ledger.Tx, in listGuardrailsInput) (listGuardrailsResult, error) {
	set, budget := guard.Active(tx, s.folders), in.Budget()
	listed := listRules(set, in.Scope)
	var held []heldRule
	for _, imported := range guard.Held(tx) {
		held = append(held, heldRule{imported.ID, imported.Says.SourceAgent, imported.Says.Rule.JSON()})
	}
	return listGuardrailsResult{
		Count: len(listed), Agent: serverName, BrokenRules: offer(budget, set.Problems()), Guardrails: offer(budget, listed),
		Doubts: offer(budget, set.Doubts()), NotEnforced: offer(budget, held), More: budget.More(""),
	}, nil
}
