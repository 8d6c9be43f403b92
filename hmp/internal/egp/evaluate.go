package egp

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/egp/action"
	"github.com/meshbridge/meshbridge/hmp/internal/egp/blind"
	"github.com/meshbridge/meshbridge/hmp/internal/egp/consent"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/store"
)

// Evaluations are the diary's log of what was judged.
const Evaluations = ledger.Kind[Evaluation]("ethics_evaluation")

// The decisions.
const (
	Allow        = "allow"
	Deny         = "deny"
	NeedsRound   = "needs_round"
	NeedsConsent = "needs_consent"
)

// logAgainAfter keeps a caller that polls from filling the diary.
const logAgainAfter = time.Hour

// An Evaluation is a judgement of one action at one moment.
type Evaluation struct {
	action.Action
	Verdict
}

// A Verdict says what was decided, and on what.
type Verdict struct {
	Decision string `json:"decision" jsonschema:"enum=allow,enum=deny,enum=needs_round,enum=needs_consent"`
	// DecidedBy is absent if nothing had anything to say.
	DecidedBy *Finding  `json:"decided_by,omitempty"`
	Findings  []Finding `json:"findings"`
	Round     store.ID  `json:"round_id,omitzero"`
	Consent   store.ID  `json:"consent_id,omitzero"`
}

// Check implements ledger.Body.
func (e Evaluation) Check(h *store.Header) error {
	if h.Visibility != store.Private {
		return errors.New("an evaluation is private")
	}
	return e.Action.Check()
}

// Keys implements ledger.Keyed.
func (e Evaluation) Keys() []store.Key { return []store.Key{EvaluationsOf(e.ID())} }

// EvaluationsOf is the key of the evaluations of the action with an id.
func EvaluationsOf(actionID store.ID) store.Key { return action.Key("evaluations", actionID) }

// Summary implements ledger.Summarised.
func (e Evaluation) Summary() ledger.Summary {
	text := fmt.Sprintf("Ethics check of %q: %s. %s", e.Headline(), strings.ReplaceAll(e.Decision, "_", " "), e.Why())
	return ledger.Summary{Kind: "evaluation", Text: text, Project: e.Project, EntryType: "event"}
}

// Why gives the deciding finding in words.
func (v Verdict) Why() string {
	if v.DecidedBy == nil {
		return "No principle or rule stands in its way."
	}
	return v.DecidedBy.sentence()
}

func (v *Verdict) decide(decision string, by Finding) { v.Decision, v.DecidedBy = decision, &by }

// hear adds what a round or a person has said.
func (v *Verdict) hear(source string, id store.ID, decision, why string) {
	finding := Finding{Source: source, ID: id.String(), Effect: decision, Why: why}
	v.Findings = append(v.Findings, finding)
	v.decide(decision, finding)
}

func (v Verdict) first(effect string) (Finding, bool) {
	i := slices.IndexFunc(v.Findings, func(f Finding) bool { return f.Effect == effect && !f.Waived })
	if i < 0 {
		return Finding{}, false
	}
	return v.Findings[i], true
}

// denial returns the first principle or rule that denies an action outright.
func (j *Judge) denial(tx *ledger.Tx, a action.Action) (Finding, bool) {
	return Verdict{Findings: j.findings(tx, a)}.first(effectDeny)
}

// evaluate writes nothing. A denial stands whatever a round or a person would
// say, and the round comes before the person, who can then read its result.
func (j *Judge) evaluate(tx *ledger.Tx, intent Intent) Evaluation {
	e := Evaluation{Action: intent.Action, Verdict: Verdict{Decision: Allow, Findings: j.findings(tx, intent.Action)}}
	if denial, denied := e.first(effectDeny); denied {
		e.decide(Deny, denial)
		return e
	}
	if permit, permitted := e.first(effectAllow); permitted {
		e.decide(Allow, permit)
	}
	// A round binds even if no rule asked for it.
	if r, held := blind.For(tx, tx.Self(), e.ID()); held {
		e.weighRound(tx, r)
	} else if r, serves := j.roundOnOrigin(tx, intent, e.Findings); serves {
		e.weighRound(tx, r)
	} else if demand, demanded := e.first(effectRound); demanded {
		e.decide(NeedsRound, demand)
	}
	if e.Decision == Allow {
		e.weighConsent(tx)
	}
	return e
}

// roundOnOrigin returns the round that accepted an intent's origin, provided that
// every rule which asks for a round now asked for that one too.
func (j *Judge) roundOnOrigin(tx *ledger.Tx, intent Intent, findings []Finding) (r blind.Round, serves bool) {
	demands := slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.Effect != effectRound || f.Waived })
	if intent.Origin == nil || len(demands) == 0 {
		return r, false
	}
	r, _ = blind.For(tx, intent.OriginBy, intent.Origin.ID())
	earlier := j.findings(tx, *intent.Origin)
	return r, r.Status == blind.Accepted && !slices.ContainsFunc(demands, func(demand Finding) bool { return !slices.Contains(earlier, demand) })
}

func (e *Evaluation) weighRound(tx *ledger.Tx, r blind.Round) {
	e.Round = r.ID
	said := "The blind round " + r.Outcome()
	if r.Decided() && tx.Caller.Reads(store.Mesh) {
		said += " (" + r.Counts[0].Says.Account() + ")"
	}
	switch r.Status {
	case blind.Accepted:
		e.hear(fromRound, r.ID, Allow, said+".")
	case blind.Rejected:
		e.hear(fromRound, r.ID, Deny, said+".")
	case blind.NoConsensus, blind.Lapsed:
		e.hear(fromRound, r.ID, Deny, said+", and without consensus the answer is no.")
	default:
		e.decide(NeedsRound, Finding{Source: fromRound, ID: r.ID.String(), Effect: effectRound, Why: said + "."})
	}
}

// weighConsent likewise lets a person's answer bind even if no rule asked for it.
func (e *Evaluation) weighConsent(tx *ledger.Tx) {
	demand, demanded := e.first(effectConsent)
	c, asked := consent.For(tx, e.Action)
	if asked {
		e.Consent = c.ID
	}
	switch {
	case c.Status == consent.Given:
		e.hear(fromPerson, c.ID, Allow, "A person has given consent.")
	case c.Status == consent.Refused:
		e.hear(fromPerson, c.ID, Deny, "A person has refused consent.")
	case demanded:
		e.decide(NeedsConsent, demand)
	case asked:
		e.decide(NeedsConsent, Finding{Source: fromPerson, ID: c.ID.String(), Effect: effectConsent, Why: "A person has been asked for consent, and has yet to answer."})
	}
}

// request is what the person is asked, with all that was said of the action.
func (e Evaluation) request() consent.Request {
	var reasons []string
	for _, finding := range e.Findings {
		if finding.Effect != effectRound && !finding.Waived {
			reasons = append(reasons, finding.sentence())
		}
	}
	return consent.Request{Action: e.Action, Reason: strings.Join(reasons, " "), Round: e.Round, Seconds: int(consent.DefaultLifetime.Seconds())}
}

// record asks for the consent that the evaluation needs, if any, and logs it.
func (e *Evaluation) record(tx *ledger.Tx) (store.ID, error) {
	if e.Decision == NeedsConsent {
		c, err := consent.Ask(tx, e.request())
		if err != nil {
			return store.ID{}, err
		}
		e.Consent = c.ID
	}
	for r := range tx.Between(EvaluationsOf(e.ID()), store.LastPlace, store.Place{Order: tx.Now.Add(-logAgainAfter).UnixNano()}) {
		if last, ok := Evaluations.Read(r); ok && tx.Wrote(r) {
			if v := last.Says; v.Decision == e.Decision && v.Round == e.Round && v.Consent == e.Consent && slices.Equal(v.Findings, e.Findings) {
				return last.ID, nil
			}
			break
		}
	}
	written, err := Evaluations.Write(tx, *e, store.Private)
	if err != nil {
		return store.ID{}, err
	}
	return written.ID, nil
}
