// Bench measures the built meshbridge binary from outside, as a host uses it.
// Run it from a checkout:
//
//	go run ./bridge/bench BENCHMARK [flags]
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
)

// A benchmark is a subcommand.
type benchmark struct {
	name, summary string
	// declare adds the benchmark's flags, and returns what runs once they are parsed.
	declare func(*flag.FlagSet) func(*workspace) error
}

var benchmarks = []benchmark{
	{"peers", "search, write and start times and memory, beside two other memory servers", peersBenchmark},
	{"writers", "the rate at which 16 hosts write at once", writersBenchmark},
	{"scale", "how times and memory grow from 100,000 to 1,000,000 records", scaleBenchmark},
	{"import", "the rate and memory of importing 100,000 entities", importBenchmark},
	{"mesh", "the delay, rate, memory and traffic of sync between daemons", meshBenchmark},
	{"crowd", "whether 50 daemons converge, and the bytes that each sends beside those of 5", crowdBenchmark},
	{"consensus", "the time from a proposal to its certificate on every node", consensusBenchmark},
	{"events", "the rate of writes while 100 subscribers follow them", eventsBenchmark},
	{"bundles", "the time and memory of exporting and importing decisions", bundlesBenchmark},
	{"manifold", "the round trip of a hub's task, and of a three-validator escalation", manifoldBenchmark},
	{"blackboard", "the memory that large posts take", blackboardBenchmark},
	{"limits", "how soon each door refuses input that is past its limits", limitsBenchmark},
	{"soak", "whether a node stays sound and level under ten minutes of steady use", soakBenchmark},
	{"console", "how soon the console's views are usable, with 100,000 concepts", consoleBenchmark},
	{"recall", "how much of the evidence for a question iqp_query finds", recallBenchmark},
}

// allBenchmark runs the others as they come, and carries on past one that fails.
func allBenchmark(flags *flag.FlagSet) func(*workspace) error {
	skipped := flags.String("skip", "writers,soak", "leave out these `benchmarks`, with commas; peers takes in the first")
	return func(w *workspace) (failures error) {
		for _, b := range benchmarks {
			if b.name == "all" || slices.Contains(strings.Split(*skipped, ","), b.name) {
				continue
			}
			fmt.Printf("\n== %s: %s\n", b.name, b.summary)
			if err := b.run([]string{"-binary", w.binary}); err != nil {
				failures = errors.Join(failures, fmt.Errorf("%s: %w", b.name, err))
			}
		}
		return failures
	}
}

func main() {
	benchmarks = append(benchmarks, benchmark{"all", "all of these in turn", allBenchmark})
	at := slices.IndexFunc(benchmarks, func(b benchmark) bool { return len(os.Args) > 1 && b.name == os.Args[1] })
	if at < 0 {
		fmt.Fprintln(os.Stderr, "usage: go run ./bridge/bench BENCHMARK [flags]")
		for _, b := range benchmarks {
			fmt.Fprintf(os.Stderr, "  %-10s %s\n", b.name, b.summary)
		}
		os.Exit(2)
	}
	if err := benchmarks[at].run(os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b benchmark) run(arguments []string) error {
	flags := flag.NewFlagSet(b.name, flag.ExitOnError)
	binary := flags.String("binary", "", "measure this `executable` instead of building the checkout")
	measure := b.declare(flags)
	if err := flags.Parse(arguments); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("%s takes only flags, not %q", b.name, flags.Arg(0))
	}
	w, err := newWorkspace(*binary)
	if err != nil {
		return err
	}
	return errors.Join(measure(w), w.close())
}
