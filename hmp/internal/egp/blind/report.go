package blind

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/egp/action"
	"github.com/meshbridge/meshbridge/hmp/internal/egp/baseline"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/reply"
	"github.com/meshbridge/meshbridge/store"
)

// A Report is a round as results give it.
type Report struct {
	ID     store.ID `json:"id"`
	Status string   `json:"status" jsonschema:"enum=open,enum=counting,enum=accepted,enum=rejected,enum=no_consensus,enum=lapsed,enum=withdrawn"`
	action.Action
	ActionID store.ID  `json:"action_id"`
	Reason   string    `json:"reason,omitempty"`
	Author   string    `json:"author"`
	Trust    float64   `json:"trust"`
	Deadline time.Time `json:"deadline"`

	Teller     string   `json:"teller,omitempty" jsonschema_description:"The one agent that sees who cast which ballot."`
	Seated     int      `json:"seated,omitempty"`
	Members    int      `json:"members,omitempty"`
	Needed     int      `json:"needed,omitempty" jsonschema_description:"The fewest seats that are over two thirds."`
	YourBallot string   `json:"your_ballot,omitempty" jsonschema:"enum=awaited,enum=held,enum=delivered,enum=missed,enum=countersigned,enum=objected" jsonschema_description:"Held means that it has yet to reach the teller."`
	Tally      *totals  `json:"tally,omitempty"`
	Cautions   []string `json:"cautions,omitempty"`
	reply.More
}

type totals struct {
	ID            store.ID   `json:"id"`
	Yes           int        `json:"yes"`
	No            int        `json:"no"`
	Abstain       int        `json:"abstain"`
	Countersigned int        `json:"countersigned"`
	Grounds       []Ground   `json:"grounds"`
	Signers       []string   `json:"signers"`
	Objectors     []string   `json:"objectors"`
	Receipts      []store.ID `json:"receipts"`
}

// A Ground counts the ballots that voted one way on one principle.
type Ground struct {
	Vote      string        `json:"vote"`
	Principle baseline.Name `json:"principle"`
	Ballots   int           `json:"ballots"`
}

// Grounds returns the principles that the ballots name.
func (t Tally) Grounds() (grounds []Ground) {
	counts := map[Ground]int{}
	for _, ballot := range t.Ballots {
		counts[Ground{Vote: ballot.Vote, Principle: ballot.Principle}]++
	}
	for _, vote := range []string{yes, no, abstain} {
		for _, principle := range baseline.Principles() {
			if count := counts[Ground{Vote: vote, Principle: principle.Name}]; count > 0 {
				grounds = append(grounds, Ground{vote, principle.Name, count})
			}
		}
	}
	return grounds
}

// Account gives the totals and grounds in words.
func (t Tally) Account() string {
	parts := []string{t.Totals()}
	for _, ground := range t.Grounds() {
		parts = append(parts, fmt.Sprintf("%d voted %s on the ground of %s", ground.Ballots, ground.Vote, ground.Principle))
	}
	return strings.Join(parts, "; ")
}

// Outcome finishes a sentence that begins "The round".
func (r Round) Outcome() string {
	return map[string]string{
		Open: "is open", Counting: "is being counted and countersigned", Accepted: "accepted the action", Rejected: "rejected the action",
		NoConsensus: "reached no consensus", Lapsed: "lapsed with no result", Withdrawn: "was withdrawn",
	}[r.Status]
}

// Cautions say where a round is less sound or less secret than it seems.
func (r Round) Cautions() (cautions []string) {
	caution := func(applies bool, text string) {
		if applies {
			cautions = append(cautions, text)
		}
	}
	caution(!r.Current, "Its roll is not the mesh's present one, so it permits nothing.")
	caution(r.Seats() < 3, "With fewer than three seats, each voter can tell every vote from the totals.")
	caution(len(r.Counts) > 1, "The teller has published more than one tally, which no honest teller does.")
	if len(r.Counts) == 0 {
		return cautions
	}
	count := r.Counts[0]
	ballots := count.Says.Ballots
	caution(len(count.Objectors) > 0, fmt.Sprintf("%d of the voters say that the teller dropped or changed their ballot.", len(count.Objectors)))
	caution(len(ballots) > len(count.Signers), fmt.Sprintf("%d of the receipts have no countersignature, and count for neither side until they have.", len(ballots)-len(count.Signers)))
	caution(len(ballots) > 1 && !slices.ContainsFunc(ballots, func(b Ballot) bool { return b.Vote != ballots[0].Vote }),
		"The ballots are unanimous, which shows how each countersigner voted.")
	return cautions
}

func (r Round) report(tx *ledger.Tx, budget *reply.Budget) Report {
	q := r.Says
	report := Report{
		ID: r.ID, Status: r.Status, Action: q.Within(budget), ActionID: q.ID(), Reason: budget.ClipTo(q.Reason, 2000),
		Author: r.Author, Trust: tx.Trust(r.Author), Deadline: q.Deadline,
	}
	// A caller below the mesh level learns how its own round ended, but not who took part.
	if tx.Caller.Reads(store.Mesh) {
		report.Teller, report.Seated, report.Members = budget.ClipTo(q.Teller, 200), r.Seats(), r.roll.Franchise(tx).Members
		report.Needed, report.YourBallot, report.Cautions = r.Needed(), r.ownBallot(tx), r.Cautions()
		if len(r.Counts) > 0 && len(r.Counts[0].Says.Ballots) > 0 {
			report.Tally = r.Counts[0].totals(budget)
		}
	}
	report.More = budget.More("")
	return report
}

func (c Count) totals(budget *reply.Budget) *totals {
	t := c.Says
	receipts := make([]store.ID, len(t.Ballots))
	for i, ballot := range t.Ballots {
		receipts[i] = ballot.Receipt
	}
	return &totals{
		ID: c.ID, Yes: t.Count(yes), No: t.Count(no), Abstain: t.Count(abstain), Countersigned: len(c.Signers), Grounds: t.Grounds(),
		Signers: reply.Prefix(budget, c.Signers), Objectors: reply.Prefix(budget, c.Objectors), Receipts: reply.Prefix(budget, receipts),
	}
}
