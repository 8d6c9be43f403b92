package hubs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/codec"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/hmp/internal/reply"
	"github.com/meshbridge/meshbridge/internal/wiring"
	"github.com/meshbridge/meshbridge/store"
)

const escalations = ledger.Kind[escalation]("escalation")

// The outcomes.
const (
	blocked   = "blocked"   // the threshold was met
	allowed   = "allowed"   // so many voted allow that it can't be
	undecided = "undecided" // too few voted either way
)

const largestSubject = 32 << 10

// An escalation is the record of one round of validators' votes.
type escalation struct {
	Title      string    `json:"title"`
	Subject    op.Object `json:"subject"`
	Capability string    `json:"capability"`
	Project    string    `json:"project,omitempty"`
	tally
}

type tally struct {
	Outcome    string   `json:"outcome" jsonschema:"enum=blocked,enum=allowed,enum=undecided"`
	Threshold  int      `json:"threshold"`
	Validators int      `json:"validators" jsonschema_description:"How many are on the allow-list, reached or not."`
	Votes      []ballot `json:"votes"`
	Uncounted  []string `json:"uncounted,omitempty" jsonschema_description:"Who was asked in vain, and why."`
}

type ballot struct {
	Agent  string `json:"agent"`
	Signer string `json:"signer"`
	verdict
	Via   string `json:"via" jsonschema:"enum=hub,enum=mesh"`
	Proof *proof `json:"proof,omitempty"`
}

// A proof is a vote as its validator signed it.
type proof struct {
	Output    string `json:"output"`
	Payload   string `json:"payload"`
	Signature string `json:"signature"`
}

func (t tally) count(vote string) (count int) {
	for _, b := range t.Votes {
		if b.Vote == vote {
			count++
		}
	}
	return count
}

func (t tally) outcome() string {
	switch {
	case t.count(block) >= t.Threshold:
		return blocked
	case t.count(allow) > t.Validators-t.Threshold:
		return allowed
	}
	return undecided
}

// Check implements ledger.Body.
func (e escalation) Check(*store.Header) error {
	known := func(b ballot) bool { return isVote(b.Vote) && (b.Via == viaHub || b.Via == viaMesh) }
	if e.Title == "" || len(e.Title) > 4096 || len(e.Subject) > largestSubject || (len(e.Subject) > 0 && e.Subject[0] != '{') ||
		e.Threshold < 1 || e.Outcome != e.outcome() || slices.ContainsFunc(e.Votes, func(b ballot) bool { return !known(b) }) {
		return errors.New("an escalation needs a title, a subject that is an object of at most 32 KiB, and an outcome that follows from its votes")
	}
	return nil
}

func isVote(vote string) bool { return vote == block || vote == allow || vote == abstain }

// Summary implements ledger.Summarised.
func (e escalation) Summary() ledger.Summary {
	return ledger.Summary{
		Kind: "escalation", Name: e.Title, Project: e.Project, Tags: []string{"escalation", e.Outcome}, EntryType: "event",
		Text: fmt.Sprintf("Escalation %s: %s. Of %d validators, %d voted block and %d allow; %d blocks were needed.",
			e.Outcome, e.Title, e.Validators, e.count(block), e.count(allow), e.Threshold),
	}
}

type raiseInput struct {
	Title      string           `json:"title" jsonschema:"minLength=1,maxLength=1000"`
	Subject    op.Object        `json:"subject" jsonschema_description:"The facts that the validators' rules test."`
	Capability string           `json:"capability" jsonschema:"minLength=1,maxLength=256" jsonschema_description:"What the validators advertise."`
	Threshold  int              `json:"threshold,omitempty" jsonschema:"minimum=1" jsonschema_description:"Votes to block that are needed; default over half of the listed validators."`
	TimeoutMS  int              `json:"timeout_ms,omitempty" jsonschema:"minimum=1,maximum=300000" jsonschema_description:"Default 5000."`
	Hub        string           `json:"hub,omitempty" jsonschema:"maxLength=256" jsonschema_description:"A configured hub's label or name; default all."`
	Project    string           `json:"project,omitempty" jsonschema:"maxLength=256"`
	Visibility store.Visibility `json:"visibility,omitempty" jsonschema_description:"Of the record; default mesh."`
}

type raiseResult struct {
	ID store.ID `json:"id"`
	tally
	ledger.Audience
	reply.More
}

func (d *Desk) raise(call *op.Call, in raiseInput) (raiseResult, error) {
	if result, repeated, err := op.Earlier[raiseResult](call); repeated || err != nil {
		return result, err
	}
	self, err := d.port.Status(call.Context)
	if err != nil {
		return raiseResult{}, err
	}
	e := escalation{Title: strings.TrimSpace(in.Title), Subject: in.Subject, Capability: in.Capability}
	e.Validators = len(self.Validators)
	e.Threshold = cmp.Or(in.Threshold, e.Validators/2+1)
	var level store.Visibility
	// Whatever could stop the outcome being recorded is found before anyone is asked.
	err = call.View(func(tx *ledger.Tx) (err error) {
		if e.Project, err = tx.ProjectFor(in.Project); err != nil {
			return err
		}
		level = tx.ShareLevel(in.Visibility, e.Project)
		return e.checkStart(self, in.Hub, level == store.Public && !tx.Caller.Person)
	})
	if err != nil {
		return raiseResult{}, err
	}
	question := voteInput{Title: e.Title, Subject: e.Subject}
	if _, held, err := d.current(call.Context, ""); err == nil {
		question.Profile = held.Digest
	}
	task := wiring.HubTask{Hub: in.Hub, Command: "escalation_vote", Sign: true, Attempts: 1, Timeout: time.Duration(cmp.Or(in.TimeoutMS, 5000)) * time.Millisecond}
	if task.Arguments, err = codec.Marshal(question); err != nil {
		return raiseResult{}, err
	}
	e.tally = d.poll(call.Context, self, e.Capability, task, e.tally)
	return op.Commit(call, func(tx *ledger.Tx) (raiseResult, error) {
		written, err := escalations.Write(tx, e, level)
		if err != nil {
			return raiseResult{}, err
		}
		budget := reply.Size{}.Budget()
		return raiseResult{ID: written.ID, tally: e.within(budget, false), Audience: ledger.AudienceOf(level), More: budget.More("")}, nil
	})
}

func (e escalation) checkStart(self wiring.HubStatus, hub string, needsPerson bool) error {
	switch {
	case e.Validators == 0:
		return fault.New(fault.Unavailable, "no vote could count; the node's owner must mark some of manifold.signers with validator: true")
	case e.Threshold > e.Validators:
		return fault.Field("threshold", "is more than the %d validators in manifold.signers", e.Validators)
	case len(e.Subject) > largestSubject:
		return fault.At(fault.TooLarge, "subject", "takes %d bytes; the limit is %d", len(e.Subject), largestSubject)
	case hub != "" && !slices.ContainsFunc(self.Hubs, func(link wiring.HubLink) bool { return link.Label == hub || link.Name == hub }):
		return fault.Field("hub", "%.80q is not a configured hub; manifold_status lists them", hub)
	case needsPerson:
		return fault.Ask("The escalation would be public: anyone who asks can read it and keep a copy.",
			"the escalation would be public, so a person must agree to it; use the meshbridge command, or a narrower visibility")
	}
	return nil
}

// within returns as much of the tally as a reply has room for.
func (t tally) within(budget *reply.Budget, proofs bool) tally {
	shown := t
	shown.Votes, shown.Uncounted = nil, reply.Prefix(budget, t.Uncounted)
	budget.Spend(shown)
	for _, b := range t.Votes {
		if !proofs {
			b.Proof = nil
		}
		if budget.Offer(b) {
			shown.Votes = append(shown.Votes, b)
		}
	}
	return shown
}

type getInput struct {
	ID store.ID `json:"escalation_id"`
	reply.Size
}

type getResult struct {
	ID store.ID `json:"id"`
	escalation
	Author string    `json:"author"`
	Trust  float64   `json:"trust"`
	Live   bool      `json:"live" jsonschema_description:"False once it has been retracted."`
	Time   time.Time `json:"time"`
	reply.More
}

func getEscalation(tx *ledger.Tx, in getInput) (getResult, error) {
	s, found := escalations.Read(tx.Get(in.ID))
	if !found {
		return getResult{}, fault.At(fault.NotFound, "escalation_id", "there is no such escalation")
	}
	result := getResult{ID: s.ID, escalation: s.Says, Author: s.Author, Trust: tx.Trust(s.Author), Live: tx.Live(s.Record), Time: s.Time}
	budget := in.Budget()
	budget.Spend(result.Title)
	if result.tally = s.Says.within(budget, true); !budget.Offer(result.Subject) {
		result.Subject = nil
	}
	result.More = budget.More("")
	return result, nil
}
