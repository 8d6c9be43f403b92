// Package calibrate measures how well stated confidence predicts outcomes. Its
// arithmetic follows the CSTP server's to the digit, which is why sums run in
// the order given, newest first, and why products are rounded before they are added.
package calibrate

import (
	"math"
	"strconv"

	"github.com/meshbridge/meshbridge/hmp/internal/cstp/decision"
)

const (
	// most is how many of the newest decisions count.
	most = 10_000
	// fewest is how many reviews any figure needs.
	fewest = 3
	// DefaultMinimum is how many reviews an overall figure needs unless asked otherwise.
	DefaultMinimum = 5

	wellCalibrated = "well_calibrated"
	overconfident  = "overconfident"
	underconfident = "underconfident"
)

// Round rounds as Python does: the exact binary value, with ties to even.
func Round(x float64, places int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'f', places, 64), 64)
	return rounded
}

func score(outcome string) float64 {
	switch outcome {
	case "success":
		return 1
	case "partial":
		return 0.5
	}
	return 0
}

// A tally sums reviewed decisions.
type tally struct {
	count                         int
	outcomes, confidence, squares float64
}

func (t *tally) add(b decision.Brief) {
	miss := b.Confidence - score(b.Outcome)
	t.count++
	t.outcomes += score(b.Outcome)
	t.confidence += b.Confidence
	t.squares += float64(miss * miss) // the conversion forbids a fused multiply-add
}

func tallyOf(briefs []decision.Brief) tally {
	var t tally
	for _, b := range briefs {
		if b.IsReviewed() {
			t.add(b)
		}
	}
	return t
}

func (t tally) mean(sum float64) float64 { return sum / float64(max(t.count, 1)) }
func (t tally) accuracy() float64        { return t.mean(t.outcomes) }
func (t tally) brier() float64           { return t.mean(t.squares) }

func interpret(gap float64) string {
	switch {
	case math.Abs(gap) < 0.05:
		return wellCalibrated
	case gap < -0.1:
		return overconfident
	case gap < 0:
		return "slightly_" + overconfident
	case gap > 0.1:
		return underconfident
	}
	return "slightly_" + underconfident
}

// Overall is the calibration of a set of decisions.
type Overall struct {
	BrierScore        float64 `json:"brierScore"`
	Accuracy          float64 `json:"accuracy"`
	TotalDecisions    int     `json:"totalDecisions"`
	ReviewedDecisions int     `json:"reviewedDecisions"`
	CalibrationGap    float64 `json:"calibrationGap"`
	Interpretation    string  `json:"interpretation"`
}

// measure returns nil if fewer than minimum, or three, are reviewed.
func measure(briefs []decision.Brief, minimum int) *Overall {
	t := tallyOf(briefs)
	if t.count < max(minimum, fewest) {
		return nil
	}
	gap := t.accuracy() - t.mean(t.confidence)
	return &Overall{Round(t.brier(), 3), Round(t.accuracy(), 3), len(briefs), t.count, Round(gap, 3), interpret(gap)}
}

// A Bucket compares a range of confidence with how often it came true.
type Bucket struct {
	Bucket         string  `json:"bucket"`
	Decisions      int     `json:"decisions"`
	SuccessRate    float64 `json:"successRate"`
	ExpectedRate   float64 `json:"expectedRate"`
	Gap            float64 `json:"gap"`
	Interpretation string  `json:"interpretation"`
}

var ranges = []struct {
	name                string
	low, high, expected float64
}{{"0.9-1.0", 0.9, 2, 0.95}, {"0.7-0.9", 0.7, 0.9, 0.8}, {"0.5-0.7", 0.5, 0.7, 0.6}, {"0.0-0.5", 0, 0.5, 0.25}}

func bucketsOf(briefs []decision.Brief) []Bucket {
	var buckets []Bucket
	for _, r := range ranges {
		var t tally
		for _, b := range briefs {
			if b.IsReviewed() && b.Confidence >= r.low && b.Confidence < r.high {
				t.add(b)
			}
		}
		if t.count < fewest {
			continue
		}
		gap, interpretation := t.accuracy()-r.expected, underconfident
		if math.Abs(gap) < 0.1 {
			interpretation = wellCalibrated
		} else if gap < 0 {
			interpretation = overconfident
		}
		buckets = append(buckets, Bucket{r.name, t.count, Round(t.accuracy(), 2), r.expected, Round(gap, 2), interpretation})
	}
	return buckets
}

// Spread describes stated confidence, of pending decisions too.
type Spread struct {
	Mean         float64        `json:"mean"`
	StdDev       float64        `json:"stdDev"`
	Min          float64        `json:"min"`
	Max          float64        `json:"max"`
	Count        int            `json:"count"`
	BucketCounts map[string]int `json:"bucketCounts"`
}

var bins = []struct {
	name  string
	below float64
}{{"0.5-0.6", 0.6}, {"0.6-0.7", 0.7}, {"0.7-0.8", 0.8}, {"0.8-0.9", 0.9}, {"0.9-1.0", 2}}

func spreadOf(briefs []decision.Brief) *Spread {
	if len(briefs) == 0 {
		return nil
	}
	counts := map[string]int{}
	for _, bin := range bins {
		counts[bin.name] = 0
	}
	sum, squares, low, high := 0.0, 0.0, 1.0, 0.0
	for _, b := range briefs {
		sum, low, high = sum+b.Confidence, min(low, b.Confidence), max(high, b.Confidence)
		for _, bin := range bins {
			if b.Confidence < bin.below {
				counts[bin.name]++
				break
			}
		}
	}
	mean := sum / float64(len(briefs))
	for _, b := range briefs {
		squares += float64((b.Confidence - mean) * (b.Confidence - mean))
	}
	return &Spread{Round(mean, 3), Round(math.Sqrt(squares/float64(len(briefs))), 3), Round(low, 2), Round(high, 2), len(briefs), counts}
}

// A Report is all that calibration says of a set of decisions.
type Report struct {
	Overall *Overall `json:"overall" jsonschema:"nullable"`
	Buckets []Bucket `json:"byConfidenceBucket"`
	Spread  *Spread  `json:"confidenceStats,omitempty"`
}

// NewReport measures the newest decisions of a list that starts with the newest.
func NewReport(briefs []decision.Brief, minimum int) Report {
	briefs = briefs[:min(len(briefs), most)]
	return Report{measure(briefs, minimum), bucketsOf(briefs), spreadOf(briefs)}
}
