package calibrate

import "github.com/meshbridge/meshbridge/hmp/internal/cstp/decision"

// A Profile sums up a whole history.
type Profile struct {
	TotalDecisions    int      `json:"totalDecisions"`
	Reviewed          int      `json:"reviewed"`
	OverallAccuracy   *float64 `json:"overallAccuracy,omitzero"`
	BrierScore        *float64 `json:"brierScore,omitzero"`
	Tendency          string   `json:"tendency,omitempty"`
	StrongestCategory string   `json:"strongestCategory,omitempty"`
	WeakestCategory   string   `json:"weakestCategory,omitempty"`
	ActiveSince       string   `json:"activeSince,omitempty"`
}

// reviewedByCategory also returns the categories, that of the newest decision first.
func reviewedByCategory(briefs []decision.Brief) (groups map[string][]decision.Brief, order []string) {
	groups = map[string][]decision.Brief{}
	for _, b := range briefs {
		if !b.IsReviewed() {
			continue
		}
		if groups[b.Category] == nil {
			order = append(order, b.Category)
		}
		groups[b.Category] = append(groups[b.Category], b)
	}
	return groups, order
}

// NewProfile ranks categories by their share of full successes.
func NewProfile(briefs []decision.Brief) Profile {
	t := tallyOf(briefs)
	p := Profile{TotalDecisions: len(briefs), Reviewed: t.count}
	if len(briefs) > 0 {
		p.ActiveSince = briefs[len(briefs)-1].Day
	}
	if t.count > 0 {
		p.OverallAccuracy, p.BrierScore = new(Round(t.accuracy(), 3)), new(Round(t.brier(), 3))
		p.Tendency = interpret(*p.OverallAccuracy - t.mean(t.confidence))
	}
	groups, order := reviewedByCategory(briefs)
	best, worst := -1.0, 2.0
	for _, category := range order {
		if len(groups[category]) < fewest {
			continue
		}
		share := float64(countOutcome(groups[category], "success")) / float64(len(groups[category]))
		if share > best {
			best, p.StrongestCategory = share, category
		}
		if share < worst {
			worst, p.WeakestCategory = share, category
		}
	}
	return p
}

func countOutcome(briefs []decision.Brief, outcome string) (count int) {
	for _, b := range briefs {
		if b.IsReviewed() && b.Outcome == outcome {
			count++
		}
	}
	return count
}

// ByCategory measures each category that has enough reviewed decisions.
func ByCategory(briefs []decision.Brief) map[string]Overall {
	groups, _ := reviewedByCategory(briefs)
	measured := map[string]Overall{}
	for category, group := range groups {
		if overall := measure(group, fewest); overall != nil {
			measured[category] = *overall
		}
	}
	return measured
}
