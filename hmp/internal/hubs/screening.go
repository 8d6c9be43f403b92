package hubs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp/internal/codec"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/hmp/internal/rules"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

// Screening says where a node gets the rules by which it votes on escalations.
type Screening struct {
	// Rules are folders of rules in the guardrails' form. A relative path starts at the home.
	Rules []string
	// From, if set, is the agent to pull the rules from instead, and Signer the address that must sign them.
	From, Signer string
}

const (
	pullTimeout = time.Second
	// pullInterval is how long a profile is used unchecked, when an escalation names none.
	pullInterval = time.Minute
	profileSpace = "screening profile"

	block   = "block"
	allow   = "allow"
	abstain = "abstain"
)

// A profile is rules as they travel. Each is JSON text, which a hub leaves as it is.
type profile struct {
	Digest string   `json:"digest"`
	Rules  []string `json:"rules"`
}

func digestOf(texts []string) string {
	encoded, _ := codec.Marshal(texts) // plain data
	return fmt.Sprintf("%x", sha256.Sum256(encoded))
}

func profileOf(set rules.Set) (p profile, err error) {
	if problems := set.Problems(); len(problems) > 0 {
		first := problems[0]
		return p, fmt.Errorf("the screening rules have a fault, in %s, line %d: %s", filepath.Base(first.File), first.Line, first.Message)
	}
	for _, rule := range set.Rules {
		p.Rules = append(p.Rules, rule.JSON)
	}
	if p.Digest = digestOf(p.Rules); len(p.Rules) == 0 {
		return p, errors.New("this node has no screening rules; its owner can set screening.rules or screening.from")
	}
	return p, nil
}

type profiles struct {
	Screening
	folders rules.Folders

	mu     sync.Mutex // guards the rest, and lets one pull serve all the votes that wait
	pulled rules.Set
	// tried is when the last pull began, and sought the digest that it hoped for.
	tried  time.Time
	sought string
}

func newProfiles(home string, screening Screening) *profiles {
	p := &profiles{Screening: screening}
	for _, path := range screening.Rules {
		if !filepath.IsAbs(path) {
			path = filepath.Join(home, path)
		}
		p.folders.Paths = append(p.folders.Paths, path)
	}
	return p
}

// current returns the rules in force. A validator pulls them if they are not those that are wanted.
func (d *Desk) current(ctx context.Context, wanted string) (rules.Set, profile, error) {
	p := d.profiles
	if p.From == "" {
		set := p.folders.Load()
		own, err := profileOf(set)
		return set, own, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.pulled.Rules) == 0 {
		if err := d.ledger.View(ctx, ledger.System, func(tx *ledger.Tx) error {
			p.pulled = parseProfile(tx.State().Local(profileSpace, p.Signer), p.From)
			return nil
		}); err != nil {
			return rules.Set{}, profile{}, err
		}
	}
	held, unusable := profileOf(p.pulled)
	if unusable == nil && (held.Digest == wanted || (wanted == p.sought && time.Since(p.tried) < pullInterval)) {
		return p.pulled, held, nil
	}
	tried := time.Now()
	if err := d.pull(ctx); err != nil && unusable != nil {
		return rules.Set{}, profile{}, fmt.Errorf("the screening profile could not be pulled from %s: %w", p.From, err)
	} else if err == nil || wanted == "" {
		// A named profile that could not be had is tried for again at the next vote.
		p.tried, p.sought = tried, wanted
	}
	held, err := profileOf(p.pulled)
	return p.pulled, held, err
}

func parseProfile(encoded []byte, from string) (set rules.Set) {
	for i, text := range gjson.GetBytes(encoded, "rules").Array() {
		set.Add(rules.Parse(text.Str, rules.Place{File: from, Line: i + 1}))
	}
	return set
}

// pull fetches the profile as a task, through the hub or else from a member, and keeps it.
func (d *Desk) pull(ctx context.Context) error {
	if d.port == nil {
		return errNoPort
	}
	p := d.profiles
	task := wiring.HubTask{Target: p.From, Command: "screening_profile", Sign: true, To: p.Signer, Timeout: pullTimeout, Attempts: 1}
	result, err := d.port.Send(ctx, task)
	if err != nil || result.Status != success {
		direct, cancel := context.WithTimeout(ctx, pullTimeout)
		defer cancel()
		var first sync.Once
		d.askMembers(direct, task, func(agent wiring.HubStatus) bool { return strings.EqualFold(agent.Address, p.Signer) }, func(_ wiring.HubStatus, got wiring.HubResult, failure error) {
			if failure == nil {
				first.Do(func() { result, err = got, nil; cancel() })
			}
		})
	}
	switch {
	case err != nil:
		return err
	case result.Status != success:
		return fmt.Errorf("%.40s: %.300s", result.Status, result.Error)
	case result.Signer == "" || !strings.EqualFold(result.Signer, p.Signer):
		return errors.New("it is not signed by screening.signer")
	}
	set := parseProfile(result.Output, p.From)
	if _, err := profileOf(set); err != nil {
		return err
	}
	p.pulled = set
	return d.ledger.Update(ctx, ledger.System, func(tx *ledger.Tx) error {
		tx.State().SetLocal(profileSpace, p.Signer, result.Output)
		return nil
	})
}

func (d *Desk) profile(call *op.Call) (profile, error) {
	if err := admit(call); err != nil {
		return profile{}, err
	}
	_, held, err := d.current(call.Context, "")
	if err != nil {
		return profile{}, fault.New(fault.Unavailable, "%v", err)
	}
	return held, nil
}

type voteInput struct {
	Title   string    `json:"title,omitempty" jsonschema:"maxLength=1000"`
	Subject op.Object `json:"subject" jsonschema_description:"The facts that the rules test."`
	Profile string    `json:"profile,omitempty" jsonschema:"maxLength=64" jsonschema_description:"The digest of the profile that the asker holds."`
}

type verdict struct {
	Vote    string `json:"vote" jsonschema:"enum=block,enum=allow,enum=abstain"`
	Reason  string `json:"reason,omitempty"`
	Profile string `json:"profile,omitempty" jsonschema_description:"The digest of the rules that were applied."`
}

// vote reads no memory and no clock, so that validators with one profile agree.
func (d *Desk) vote(call *op.Call, in voteInput) (verdict, error) {
	if err := admit(call); err != nil {
		return verdict{}, err
	}
	set, held, err := d.current(call.Context, in.Profile)
	var found rules.Verdict
	if err == nil {
		facts, _ := rules.Value(gjson.ParseBytes(in.Subject)).(map[string]any)
		found, err = set.Evaluate(facts)
	}
	var reasons []string
	for _, finding := range append(found.Violations, found.Warnings...) {
		reasons = append(reasons, finding.Message)
	}
	v := verdict{Vote: allow, Reason: strings.Join(reasons, "; "), Profile: held.Digest}
	switch {
	case len(found.Violations) > 0:
		v.Vote = block
	case err != nil:
		v.Vote, v.Reason = abstain, err.Error()
	case len(found.Problems) > 0:
		v.Vote, v.Reason = abstain, cmp.Or(found.Problems[0].Rule, "a rule")+": "+found.Problems[0].Message
	}
	v.Reason = fmt.Sprintf("%.500s", v.Reason)
	return v, nil
}
