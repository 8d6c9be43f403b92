package governance

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/meshbridge/meshbridge/hmp/internal/consensus"
	"github.com/meshbridge/meshbridge/hmp/internal/consensus/agree"
	"github.com/meshbridge/meshbridge/hmp/internal/rules"
	"github.com/meshbridge/meshbridge/store"
)

// Voting says how an agent votes. The zero value leaves every proposal in the inbox.
type Voting struct {
	// Mode is ask, rules or core. Empty means ask.
	Mode string
	// Seat asks the mesh for a seat, if the agent has never had one.
	Seat bool
	// Rules replace the built-in ones. The first that holds decides.
	Rules []VoteRule
	// Sees is the most private level of the graph that rules count evidence in. Zero means mesh.
	Sees store.Visibility
}

// A VoteRule votes one way when its condition holds.
type VoteRule struct {
	// When is CEL over proposal, proposer and graph.
	When string
	// Vote is yes, no or abstain, or ask to leave the proposal in the inbox.
	Vote string
	// Reason goes on the ballot, for the mesh to read.
	Reason string
	// Confidence is from 0 to 1. Zero means 1.
	Confidence float64
}

var builtInRules = []VoteRule{
	{When: `!(proposal.kind in ["concept", "hypothesis", "goal"])`, Vote: consensus.ModeAsk},
	{When: `graph.contradicts > 0`, Vote: agree.No, Reason: "The graph contradicts it."},
	{When: `proposer.trust < 0.4 || !(proposer.seated || proposer.rated)`, Vote: consensus.ModeAsk},
	{When: `graph.supports > 0`, Vote: agree.Yes, Reason: "The graph supports it, and nothing there contradicts it."},
	{When: `proposal.kind != "hypothesis"`, Vote: agree.Yes, Confidence: 0.7, Reason: "I trust its proposer, and nothing in the graph contradicts it."},
}

// Check says what is wrong with the rule.
func (r VoteRule) Check() error {
	_, err := r.compile()
	return err
}

func (r VoteRule) compile() (*rules.Expression, error) {
	if !slices.Contains([]string{agree.Yes, agree.No, agree.Abstain, consensus.ModeAsk}, r.Vote) {
		return nil, fmt.Errorf("%.40q is not a vote; use yes, no, abstain or ask", r.Vote)
	}
	if r.Confidence < 0 || r.Confidence > 1 || len(r.Reason) > consensus.MaxReason {
		return nil, fmt.Errorf("its confidence lies between 0 and 1, and its reason takes at most %d bytes", consensus.MaxReason)
	}
	return rules.Compile(r.When, "proposal", "proposer", "graph")
}

type compiledRule struct {
	VoteRule
	when *rules.Expression
}

func (v Voting) compile() (compiled []compiledRule, err error) {
	if !slices.Contains([]string{consensus.ModeAsk, consensus.ModeRules, consensus.ModeCore}, v.Mode) {
		return nil, fmt.Errorf("%.40q is not a way to vote; use ask, rules or core", v.Mode)
	}
	if v.Mode != consensus.ModeRules {
		return nil, nil
	}
	if len(v.Rules) == 0 {
		v.Rules = builtInRules
	}
	for i, rule := range v.Rules {
		when, err := rule.compile()
		if err != nil {
			return nil, fmt.Errorf("voting rule %d: %w", i+1, err)
		}
		compiled = append(compiled, compiledRule{rule, when})
	}
	return compiled, nil
}

// byRules reports false if the question is left for the inbox, as it is when a rule can't be evaluated.
func (c *Clerk) byRules(q Question) (consensus.Choice, bool) {
	variables := q.variables()
	for i, rule := range c.rules {
		holds, err := rule.when.Holds(variables)
		if err != nil {
			c.logger.Warn("a voting rule can't be evaluated, so the proposal waits in the inbox", "rule", i+1)
			break
		}
		if holds {
			reason := cmp.Or(rule.Reason, fmt.Sprintf("Voting rule %d holds.", i+1))
			return consensus.Choice{Vote: rule.Vote, Confidence: cmp.Or(rule.Confidence, 1), Mode: consensus.ModeRules, Reason: reason}, rule.Vote != consensus.ModeAsk
		}
	}
	return consensus.Choice{}, false
}

// An Adviser is a model that can vote.
type Adviser interface {
	// Sees is the most private level that it may be shown.
	Sees() store.Visibility
	Advise(context.Context, Question) (consensus.Choice, error)
}

// Judge answers a question in this agent's mode. It reports false if that is
// left to the inbox. It may wait on a model, so call it outside any transaction.
func (c *Clerk) Judge(ctx context.Context, q Question) (choice consensus.Choice, answered bool, err error) {
	if c.voting.Mode != consensus.ModeCore {
		choice, answered = c.byRules(q)
		return choice, answered, nil
	}
	choice, err = c.adviser.Advise(ctx, q)
	choice.Mode, choice.Reason = consensus.ModeCore, fmt.Sprintf("%.2000s", choice.Reason)
	return choice, err == nil, err
}
