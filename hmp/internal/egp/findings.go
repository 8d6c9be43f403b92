package egp

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp/internal/access"
	"github.com/meshbridge/meshbridge/hmp/internal/egp/action"
	"github.com/meshbridge/meshbridge/hmp/internal/egp/baseline"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/rules"
	"github.com/meshbridge/meshbridge/store"
)

// What a principle or rule can say of an action.
const (
	effectAllow   = "allow"
	effectWarn    = "warn"
	effectRound   = "round"
	effectConsent = "consent"
	effectDeny    = "deny"
)

// Where a finding comes from.
const (
	fromPrinciple = "principle"
	fromShared    = "shared"
	fromVendor    = "vendor"
	fromRound     = "round"
	fromPerson    = "person"
)

// A Finding is what one principle, rule, round or person says of an action.
type Finding struct {
	Source string `json:"source" jsonschema:"enum=principle,enum=shared,enum=vendor,enum=round,enum=person"`
	ID     string `json:"id"`
	Effect string `json:"effect" jsonschema:"enum=allow,enum=warn,enum=round,enum=consent,enum=deny"`
	Why    string `json:"why"`
	// Proposal is the vote that adopted a shared rule.
	Proposal store.ID `json:"proposal_id,omitzero"`
	Waived   bool     `json:"waived,omitempty" jsonschema_description:"A shared rule that allows the action has set this one aside."`
}

// sentence gives the finding in words.
func (f Finding) sentence() string {
	if claim, isRule := f.Claim(); isRule {
		return claim + ": " + f.Why
	}
	return f.Why
}

// Claim says what a principle or rule does, but not why. It reports false for a round or a person.
func (f Finding) Claim() (string, bool) {
	subject, isRule := map[string]string{fromPrinciple: "The principle", fromShared: "The shared rule", fromVendor: "The vendor rule"}[f.Source]
	verb := map[string]string{
		effectAllow: "allows it", effectWarn: "warns", effectRound: "asks for a blind round", effectConsent: "asks for a person's consent", effectDeny: "denies it",
	}[f.Effect]
	if f.Waived {
		verb += ", but is waived"
	}
	return subject + " " + f.ID + " " + verb, isRule
}

// findings applies the principles, then the shared rules, then the vendor rules.
func (j *Judge) findings(tx *ledger.Tx, a action.Action) []Finding {
	variables := variablesOf(a, tx.Caller)
	var shared, vendor []Finding
	for _, rule := range j.sharedRules(tx) {
		if finding, fires := rule.apply(variables); fires {
			if !tx.Caller.Reads(store.Mesh) {
				finding.Why, finding.Proposal = "its words are for the mesh's members.", store.ID{}
			}
			shared = append(shared, finding)
		}
	}
	if slices.ContainsFunc(shared, func(f Finding) bool { return f.Effect == effectAllow }) {
		for i, f := range shared {
			shared[i].Waived = f.Effect == effectRound || f.Effect == effectConsent
		}
	}
	for _, rule := range j.vendorRules(tx) {
		if finding, fires := rule.apply(variables); fires {
			vendor = append(vendor, finding)
		}
	}
	return slices.Concat(byPrinciple(a), shared, vendor)
}

func byPrinciple(a action.Action) (findings []Finding) {
	for _, p := range baseline.Principles() {
		add := func(effect string, tags []string) {
			if i := slices.IndexFunc(tags, func(tag string) bool { return slices.Contains(a.Tags, tag) }); i >= 0 {
				findings = append(findings, Finding{Source: fromPrinciple, ID: string(p.Name), Effect: effect, Why: fmt.Sprintf("it is tagged %s. %s", tags[i], p.Text)})
			}
		}
		add(effectDeny, p.Denies)
		add(effectRound, p.Round)
		add(effectConsent, p.Consent)
	}
	return findings
}

// variablesOf gives every key but the context's a value, so that a rule needs has() only there.
func variablesOf(a action.Action, caller access.Caller) map[string]any {
	context := any(map[string]any{})
	if len(a.Context) > 0 {
		context = rules.Value(gjson.ParseBytes(a.Context))
	}
	return map[string]any{"action": map[string]any{
		"description": a.Description, "kind": a.Kind, "tags": append([]string{}, a.Tags...), "project": a.Project, "context": context,
		"caller": map[string]any{"name": caller.Name, "role": caller.Role.String(), "local": caller.Local},
	}}
}

// A rule is a shared or vendor rule, ready to apply.
type rule struct {
	Source    string   `json:"source" jsonschema:"enum=shared,enum=vendor"`
	ID        string   `json:"id"`
	Effect    string   `json:"effect,omitempty"`
	Condition string   `json:"condition,omitempty"`
	Message   string   `json:"message,omitempty"`
	Proposal  store.ID `json:"proposal_id,omitzero"`
	Place     string   `json:"place,omitempty" jsonschema_description:"A vendor rule's file and line."`
	Broken    string   `json:"broken,omitempty" jsonschema_description:"Why it can't be evaluated, and so denies every action."`

	expression *rules.Expression
}

func (r rule) apply(variables map[string]any) (f Finding, fires bool) {
	f = Finding{Source: r.Source, ID: r.ID, Effect: r.Effect, Why: cmp.Or(r.Message, r.Condition), Proposal: r.Proposal}
	err := errors.New(r.Broken)
	if r.Broken == "" {
		fires, err = r.expression.Holds(variables)
	}
	if err != nil {
		f.Effect, f.Why = effectDeny, fmt.Sprintf("it can't be evaluated (%.300v).", err)
		if r.Place != "" {
			f.Why += " See " + r.Place + "."
		}
	}
	return f, fires || err != nil
}

// vendorRules turns whatever is wrong with a file into a broken rule, so that nothing is let through by a slip.
func (j *Judge) vendorRules(tx *ledger.Tx) (found []rule) {
	set := j.vendor.Load()
	place := func(p rules.Place) string {
		switch {
		case !tx.Caller.Reads(store.Private):
			return ""
		case p.Line == 0:
			return p.File
		}
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	for _, problem := range set.Unread {
		broken := problem.Message
		if !tx.Caller.Reads(store.Private) {
			broken = "a file of rules is at fault" // the message can name a path
		}
		found = append(found, rule{Source: fromVendor, ID: cmp.Or(problem.Rule, "file"), Place: place(problem.Place), Broken: broken})
	}
	for _, r := range set.Rules {
		vendor := rule{Source: fromVendor, ID: r.ID, Condition: r.CEL, Message: cmp.Or(r.Message, r.Description), Place: place(r.Place), expression: r.Expression()}
		vendor.Effect, vendor.Broken = vendorEffect(r)
		found = append(found, vendor)
	}
	return found
}

func vendorEffect(r rules.Rule) (effect, broken string) {
	effect = strings.ToLower(gjson.Get(r.JSON, "effect").String())
	switch {
	case r.Broken != nil && r.CEL != "":
		return effect, r.Broken.Error()
	case r.Broken != nil || r.CEL == "":
		return effect, "a rule is a mapping with an id, an effect, and a condition in CEL"
	case effect == effectAllow:
		return effect, "a vendor rule can only tighten, so its effect can't be allow"
	case !slices.Contains([]string{effectDeny, effectRound, effectConsent, effectWarn}, effect):
		return effect, fmt.Sprintf("its effect must be deny, round, consent or warn, not %.40q", effect)
	case len(r.Doubts) > 0:
		return effect, r.Doubts[0]
	}
	return effect, ""
}
