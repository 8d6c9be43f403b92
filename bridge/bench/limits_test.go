package main

import (
	"testing"

	"github.com/meshbridge/meshbridge/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestEveryDoorRefusesExcessWhileOthersAreServed(t *testing.T) {
	w, err := newWorkspace(testkit.Binary(t))
	if err != nil {
		t.Fatal(err)
	}
	defer w.close()
	if trials, _, err := tryLimits(w); err != nil || len(trials) == 0 {
		t.Errorf("after %d trials: %v", len(trials), err)
	}
}

func TestASteadyRiseIsNotFlatButAWarmUpAndSpikesAre(t *testing.T) {
	for name, series := range map[string]struct {
		values []float64
		flat   bool
	}{
		"warm-up": {[]float64{1, 5, 9, 50, 50, 50, 50, 50, 50, 51, 50, 50}, true},
		"spikes":  {[]float64{50, 50, 50, 50, 99, 50, 50, 50, 50, 50, 50, 99}, true},
		"leak":    {[]float64{50, 52, 54, 56, 58, 60, 62, 64, 66, 68, 70, 72}, false},
	} {
		if _, flat := (gauge{slack: 8, unit: 1}).judge(series.values); flat != series.flat {
			t.Errorf("%s: flat is %t", name, flat)
		}
	}
}

func TestTheSoakFailsIfAnyOneGaugeRises(t *testing.T) {
	for _, rising := range gauges {
		taken := readings{}
		for _, g := range gauges {
			taken[g.metric] = []float64{0, 0, 0, g.slack * g.unit}
		}
		if err := taken.report(1); err != nil {
			t.Fatalf("at the limit: %v", err)
		}
		taken[rising.metric][3] += rising.unit
		if err := taken.report(1); err == nil || err.Error() != rising.name+" kept rising" {
			t.Errorf("past the limit of %s: %v", rising.name, err)
		}
	}
}
