package cstp

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/cstp/calibrate"
	"github.com/meshbridge/meshbridge/hmp/internal/cstp/decision"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/reply"
)

const (
	overdue  = "review_outcome"
	drifting = "calibration_drift"
	stale    = "stale_pending"
)

// Both are in the order in which chores are listed.
var (
	priorities = []string{"high", "medium", "low"}
	choreTypes = []string{overdue, drifting, stale}
)

type readyInput struct {
	MinPriority string   `json:"minPriority,omitempty" jsonschema:"enum=low,enum=medium,enum=high"`
	ActionTypes []string `json:"actionTypes,omitempty" jsonschema:"maxItems=16" jsonschema_description:"Any of review_outcome, calibration_drift and stale_pending."`
	Limit       int      `json:"limit,omitempty" jsonschema_description:"Default 20, at most 50."`
	Category    string   `json:"category,omitempty"`
	reply.Size
}

type readyResult struct {
	Actions  []chore  `json:"actions"`
	Total    int      `json:"total"`
	Filtered int      `json:"filtered" jsonschema_description:"How many were below minPriority."`
	Warnings []string `json:"warnings,omitempty"`
	reply.More
}

type chore struct {
	Type       string `json:"type"`
	Priority   string `json:"priority"`
	Reason     string `json:"reason"`
	Suggestion string `json:"suggestion"`
	DecisionID string `json:"decisionId,omitempty"`
	Category   string `json:"category,omitempty"`
	Date       string `json:"date,omitempty"`
	Title      string `json:"title,omitempty"`
	Detail     string `json:"detail,omitempty"`
}

func ready(tx *ledger.Tx, in readyInput) (readyResult, error) {
	briefs := decision.Filter{Category: in.Category, Own: true}.Select(tx)
	chores := slices.DeleteFunc(slices.Concat(reviewChores(briefs, tx.Now), driftChores(briefs, tx.Now)), func(c chore) bool {
		return len(in.ActionTypes) > 0 && !slices.Contains(in.ActionTypes, c.Type)
	})
	result, budget := readyResult{Total: len(chores)}, in.Budget()
	if i := slices.IndexFunc(in.ActionTypes, func(name string) bool { return !slices.Contains(choreTypes, name) }); i >= 0 {
		result.Warnings = []string{fmt.Sprintf("%.60q is not an action type; they are %s", in.ActionTypes[i], strings.Join(choreTypes, ", "))}
	}
	lowest := slices.Index(priorities, cmp.Or(in.MinPriority, "low"))
	chores = slices.DeleteFunc(chores, func(c chore) bool { return slices.Index(priorities, c.Priority) > lowest })
	result.Filtered = result.Total - len(chores)
	result.Actions = offer(budget, mostPressing(chores, clamp(in.Limit, 20, 50)))
	result.More = budget.More("")
	return result, nil
}

func mostPressing(chores []chore, limit int) []chore {
	slices.SortStableFunc(chores, func(a, b chore) int {
		return cmp.Or(slices.Index(priorities, a.Priority)-slices.Index(priorities, b.Priority),
			slices.Index(choreTypes, a.Type)-slices.Index(choreTypes, b.Type), strings.Compare(a.Date, b.Date))
	})
	return chores[:min(len(chores), limit)]
}

func daysSince(day string, now time.Time) int {
	start, _ := time.Parse(time.DateOnly, day) // a brief's days are valid
	return int(now.Sub(start).Hours() / 24)
}

func reviewChores(briefs []decision.Brief, now time.Time) []chore {
	var chores []chore
	for _, b := range (decision.Filter{Statuses: []string{decision.Pending}}).Among(briefs) {
		c := chore{DecisionID: b.ID, Category: b.Category, Date: b.Day, Title: b.Title, Priority: "medium"}
		switch age := daysSince(cmp.Or(b.ReviewBy, b.Day), now); {
		case b.ReviewBy != "" && age > 0:
			c.Type, c.Detail = overdue, fmt.Sprintf("review by %s (%dd overdue)", b.ReviewBy, age)
			c.Reason, c.Suggestion = "Its review was due on "+b.ReviewBy+".", "Review it, saying what happened."
			c.Priority = cmp.Or(map[string]string{"critical": "high", "high": "high", "medium": "medium"}[b.Stakes], "low")
		case b.ReviewBy == "" && age > 30:
			c.Type, c.Detail = stale, fmt.Sprintf("pending %d days", age)
			c.Reason, c.Suggestion = fmt.Sprintf("It has had no outcome for %d days.", age), "Review it, as abandoned if need be."
			if age > 60 {
				c.Priority = "high"
			}
		default:
			continue
		}
		chores = append(chores, c)
	}
	return chores
}

func driftChores(briefs []decision.Brief, now time.Time) []chore {
	groups := map[string][]decision.Brief{}
	for _, b := range briefs {
		groups[b.Category] = append(groups[b.Category], b)
	}
	var chores []chore
	for _, category := range slices.Sorted(maps.Keys(groups)) {
		for _, alert := range calibrate.FindDrift(groups[category], category, now, calibrate.DefaultThresholds).Alerts {
			c := chore{Type: drifting, Priority: "medium", Reason: alert.Message, Suggestion: "Look over the recent " + category + " decisions.", Category: category}
			if math.Abs(alert.ChangePct) >= 40 {
				c.Priority = "high"
			}
			chores = append(chores, c)
		}
	}
	return chores
}
