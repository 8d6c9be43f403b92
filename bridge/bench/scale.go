package main

import (
	"errors"
	"flag"
	"fmt"
)

const (
	targetRecords = 1_000_000
	scaleFactor   = 10
)

// scaleBenchmark times two stores side by side, one of them ten times the other's size.
func scaleBenchmark(flags *flag.FlagSet) func(*workspace) error {
	records := flags.Int("records", targetRecords, "how many records the larger store holds")
	return func(w *workspace) (err error) {
		concepts := []int{*records / recordsPerNote / scaleFactor, *records / recordsPerNote}
		if concepts[0] < 1 {
			return fmt.Errorf("--records must be at least %d", recordsPerNote*scaleFactor)
		}
		homes := []*home{w.newHome(), w.newHome()}
		stores := []*contender{newMeshbridge(homes[0]), newMeshbridge(homes[1])}
		small, large := stores[0], stores[1]
		defer func() { err = errors.Join(err, small.stop(), large.stop()) }()
		for _, i := range []int{1, 0} {
			loaded, err := writeTogether(homes[i], stores[i], concepts[i])
			if err != nil {
				return err
			}
			fmt.Println(loaded)
		}
		if err := inTurn(small.start, large.start, func() error { return timeTasks(stores, concepts) }, large.stop); err != nil {
			return err
		}
		daemon, err := homes[1].daemonMemory()
		if err != nil {
			return err
		}
		start, err := large.timeStart(homes[1].stop)
		if err != nil {
			return err
		}
		for t, name := range taskNames {
			fmt.Printf("%-10s", name)
			for i, store := range stores {
				fmt.Printf("  %5.2f / %5.2f ms at %d records", milliseconds(store.times[t].percentile(50)), milliseconds(store.times[t].percentile(99)), concepts[i]*recordsPerNote)
			}
			fmt.Println()
		}
		fmt.Printf("Times are at p50 / p99. With no daemon, the larger store gives its first result in %.0f ms.\n\n", milliseconds(start))
		growth := func(t task, percentile float64) float64 {
			return ratio(large.times[t].percentile(percentile), small.times[t].percentile(percentile))
		}
		printTargets(*records == targetRecords,
			atMost("growth of a write at p50", growth(writeTask, 50), 1.5),
			atMost("growth of a get at p50", growth(getTask, 50), 1.5),
			atMost("growth of a rare word at p99", growth(rareWordTask, 99), 10),
			atMost("growth of a question at p99", growth(questionTask, 99), 10),
			atMost("peak of daemon and mcp, loading included, in MB", megabytes(daemon.largest()+large.peak), 1000))
		return nil
	}
}
