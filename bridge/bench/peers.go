package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"text/tabwriter"
	"time"
)

const (
	// targetConcepts is the size at which the targets beside the peers are set.
	targetConcepts = 100_000
	// settlingTime passes between the last call and measuring an idle process.
	settlingTime = 5 * time.Second
)

// A comparison is meshbridge and its two peers, holding the same notes.
type comparison struct {
	concepts               int
	home                   *home
	ours, reference, fts5  *contender
	daemonPeak, daemonIdle int64
	writers                writersResult
	starts                 [3]time.Duration // in the order of all
	warmStart              time.Duration
}

func peersBenchmark(flags *flag.FlagSet) func(*workspace) error {
	concepts := flags.Int("concepts", 0, "how many concepts each server holds at the start (default: 10,000, then 100,000)")
	return func(w *workspace) error {
		if *concepts != 0 {
			return compareWithPeers(w, *concepts)
		}
		return errors.Join(compareWithPeers(w, targetConcepts/10), compareWithPeers(w, targetConcepts))
	}
}

func compareWithPeers(w *workspace, concepts int) (err error) {
	if concepts < 100 {
		return errors.New("--concepts must be at least 100")
	}
	c := &comparison{concepts: concepts, home: w.newHome()}
	c.ours = newMeshbridge(c.home)
	if c.reference, err = newReference(w, concepts); err != nil {
		return err
	}
	if c.fts5, err = newFTS5(w, concepts); err != nil {
		return err
	}
	err = inTurn(c.load, c.timeCalls, c.timeWriters, c.rest, c.timeStarts)
	if err = errors.Join(err, c.ours.stop(), c.reference.stop(), c.fts5.stop(), c.home.stop()); err == nil {
		c.print()
	}
	return err
}

func (c *comparison) all() []*contender { return []*contender{c.ours, c.reference, c.fts5} }

func (c *comparison) load() error {
	_, err := writeTogether(c.home, c.ours, c.concepts)
	return err
}

func (c *comparison) timeCalls() error {
	return inTurn(c.ours.start, c.reference.start, c.fts5.start, func() error {
		return timeTasks(c.all(), []int{c.concepts, c.concepts, c.concepts})
	})
}

func (c *comparison) timeWriters() (err error) {
	c.writers, err = writeTogether(c.home, c.ours, c.concepts/10)
	return err
}

// rest measures the daemon once it has been left alone. Its peak takes in the loading.
func (c *comparison) rest() error {
	pid, err := c.home.daemonPID()
	if err != nil {
		return err
	}
	time.Sleep(settlingTime)
	used, err := memoryOf(pid)
	c.daemonPeak, c.daemonIdle = used.largest(), used.current
	return err
}

func (c *comparison) timeStarts() (err error) {
	nothing := func() error { return nil }
	if c.warmStart, err = c.ours.timeStart(nothing); err != nil {
		return err
	}
	for i, before := range []func() error{c.home.stop, nothing, nothing} {
		if c.starts[i], err = c.all()[i].timeStart(before); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparison) print() {
	fmt.Printf("%d concepts over stdio, on %s/%s with %d cores. Only meshbridge signs its writes and syncs each to disk.\n\n", c.concepts, runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "\trare word\tquestion\twrite\tanswered\tstart\tpeak MB\t")
	for i, server := range c.all() {
		fmt.Fprintf(table, "%s\t", server.name)
		for _, times := range server.times[:getTask] {
			fmt.Fprintf(table, "%.2f / %.2f\t", milliseconds(times.percentile(50)), milliseconds(times.percentile(99)))
		}
		fmt.Fprintf(table, "%d of %d\t%.0f\t%.0f\t\n", server.answered, server.samples[questionTask], milliseconds(c.starts[i]), megabytes(server.peak))
	}
	table.Flush()
	fmt.Printf("\nTimes are in ms, at p50 / p99. The daemon peaked at %.0f MB, and took %.0f after %v idle.\n", megabytes(c.daemonPeak), megabytes(c.daemonIdle), settlingTime)
	fmt.Printf("%v\n\n", c.writers)

	against := func(a, b *contender, t task) float64 {
		return ratio(a.times[t].percentile(50), b.times[t].percentile(50))
	}
	printTargets(c.concepts == targetConcepts,
		atLeast("rare word, times faster than server-memory", against(c.reference, c.ours, rareWordTask), 200),
		atLeast("question, times faster than FTS5", against(c.fts5, c.ours, questionTask), 25),
		atLeast("write, times faster than server-memory", against(c.reference, c.ours, writeTask), 400),
		atMost("write, as a multiple of FTS5's", against(c.ours, c.fts5, writeTask), 3),
		c.writers.target(),
		atMost("start with no daemon, as a share of the quicker peer's", ratio(c.starts[0], min(c.starts[1], c.starts[2])), 1),
		atMost("start with a daemon, in ms", milliseconds(c.warmStart), 100),
		atMost("peak of daemon and mcp, as a share of server-memory's", ratio(c.daemonPeak+c.ours.peak, c.reference.peak), 0.5))
}
