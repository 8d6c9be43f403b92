package main

import (
	"fmt"
	"os"
	"text/tabwriter"
)

// A target is a result beside the bound that it should keep.
type target struct {
	measure, bound string
	result         float64
	met            bool
}

func atLeast(measure string, result, least float64) target {
	return target{measure, fmt.Sprint("at least ", least), result, result >= least}
}

func atMost(measure string, result, most float64) target {
	return target{measure, fmt.Sprint("at most ", most), result, result <= most}
}

func ratio[T ~int64](a, b T) float64 { return float64(a) / float64(b) }

// printTargets leaves the bounds out unless the run was of the size that they are set for.
func printTargets(apply bool, targets ...target) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, t := range targets {
		switch fmt.Fprintf(table, "%s\t%.2f", t.measure, t.result); {
		case apply && t.met:
			fmt.Fprintf(table, "\t%s\tmet", t.bound)
		case apply:
			fmt.Fprintf(table, "\t%s\tMISSED", t.bound)
		}
		fmt.Fprintln(table)
	}
	table.Flush()
	fmt.Println()
}
