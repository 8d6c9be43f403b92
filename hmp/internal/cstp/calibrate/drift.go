package calibrate

import (
	"fmt"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/cstp/decision"
)

// Thresholds say how much worse the recent decisions must be, as a share of the older figure.
type Thresholds struct {
	Brier, Accuracy float64
	Minimum         int
}

// DefaultThresholds are those of checkDrift.
var DefaultThresholds = Thresholds{Brier: 0.2, Accuracy: 0.15, Minimum: DefaultMinimum}

// Drift compares the last 30 days with all the time before them.
type Drift struct {
	Detected   bool     `json:"driftDetected"`
	Recent     *Window  `json:"recent" jsonschema:"nullable"`
	Historical *Window  `json:"historical" jsonschema:"nullable"`
	Alerts     []Alert  `json:"alerts"`
	Advice     []Advice `json:"recommendations"`
}

// A Window is the calibration of one period.
type Window struct {
	Window     string  `json:"window"`
	BrierScore float64 `json:"brierScore"`
	Accuracy   float64 `json:"accuracy"`
	Decisions  int     `json:"decisions"`
}

// An Alert is one figure that has got worse.
type Alert struct {
	Type            string  `json:"type"`
	Category        *string `json:"category" jsonschema:"nullable"`
	RecentValue     float64 `json:"recentValue"`
	HistoricalValue float64 `json:"historicalValue"`
	ChangePct       float64 `json:"changePct"`
	Severity        string  `json:"severity"`
	Message         string  `json:"message"`
}

// DaysAgo returns a day before now's.
func DaysAgo(now time.Time, days int) string { return now.AddDate(0, 0, -days).Format(time.DateOnly) }

// FindDrift looks at the decisions of one category, or of all. The day on which
// the two periods meet counts in both.
func FindDrift(briefs []decision.Brief, category string, now time.Time, limits Thresholds) Drift {
	period := func(from, to string) tally {
		kept := decision.Filter{Category: category, Statuses: []string{decision.Reviewed}, From: from, To: to}.Among(briefs)
		return tallyOf(kept[:min(len(kept), most)])
	}
	recent, earlier := period(DaysAgo(now, 30), DaysAgo(now, 0)), period("", DaysAgo(now, 30))
	var advice adviceList
	switch fewer := min(recent.count, earlier.count); {
	case fewer < limits.Minimum:
		advice.add("insufficient_data", info, "Each period needs %d reviewed decisions; the last 30 days have %d, and the time before has %d.",
			limits.Minimum, recent.count, earlier.count)
		return Drift{Advice: advice}
	case fewer < fewest:
		advice.add("calculation_error", warning, "No figure can be worked out from fewer than %d reviewed decisions.", fewest)
		return Drift{Advice: advice}
	}
	drift := Drift{Recent: recent.window("30d"), Historical: earlier.window("90d+")}
	alert := func(kind, what string, is, was, worsening, least, threshold, grave float64) bool {
		if was <= 0.001 || worsening < least || worsening/was <= threshold {
			return false
		}
		a := Alert{Type: kind, RecentValue: is, HistoricalValue: was, ChangePct: Round((is-was)/was*100, 1), Severity: warning}
		if worsening/was > grave {
			a.Severity = "error"
		}
		if a.Message = fmt.Sprintf("%s went from %.3f to %.3f in the last 30 days", what, was, is); category != "" {
			a.Category, a.Message = &category, a.Message+", for "+category+" decisions"
		}
		drift.Detected, drift.Alerts = true, append(drift.Alerts, a)
		return true
	}
	is, was := drift.Recent, drift.Historical
	if alert("brier_degradation", "The Brier score", is.BrierScore, was.BrierScore, is.BrierScore-was.BrierScore, 0.03, limits.Brier, 0.5) {
		advice.add("recalibrate", info, "Your confidence has predicted less well of late. Check it against recent outcomes.")
	}
	if alert("accuracy_drop", "Accuracy", is.Accuracy, was.Accuracy, was.Accuracy-is.Accuracy, 0.05, limits.Accuracy, 0.25) {
		advice.add("review_process", info, "Fewer decisions have worked out of late. Read the lessons of those that failed.")
	}
	drift.Advice = advice
	return drift
}

func (t tally) window(name string) *Window {
	return &Window{name, Round(t.brier(), 3), Round(t.accuracy(), 3), t.count}
}
