package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	concurrentWriters = 16
	recordsPerNote    = 1 + factsPerNote
)

// A writersResult is how fast several hosts wrote at once.
type writersResult struct {
	records int
	took    time.Duration
	signing float64 // signatures a second
}

func writersBenchmark(flags *flag.FlagSet) func(*workspace) error {
	concepts := flags.Int("concepts", 20_000, "how many concepts they write between them")
	return func(w *workspace) error {
		h := w.newHome()
		result, err := writeTogether(h, newMeshbridge(h), *concepts)
		if err == nil {
			fmt.Println(result)
			printTargets(true, result.target())
		}
		return err
	}
}

// writeTogether has several hosts, each with its own stdio process and one call at a time, write a contender's next notes.
func writeTogether(h *home, c *contender, concepts int) (result writersResult, err error) {
	var hosts []*mcpClient
	defer func() {
		for _, host := range hosts {
			err = errors.Join(err, host.close())
		}
	}()
	for range concurrentWriters {
		host, err := h.mcp()
		if err != nil {
			return result, err
		}
		hosts = append(hosts, host)
	}
	// The hosts share the server's cores, so they do as little as they can while the clock runs.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	calls := make(chan []byte, concepts)
	for id := range concepts {
		call := c.write(c.notes.next())
		message, err := encodeRequest(int64(id+2), "tools/call", map[string]any{"name": call.tool, "arguments": call.arguments})
		if err != nil {
			return result, err
		}
		calls <- message
	}
	close(calls)
	created, added := []byte(`"created":true`), fmt.Appendf(nil, `"facts_added":%d`, factsPerNote)

	signing := signingRate()
	started := time.Now()
	var writers errgroup.Group
	for _, host := range hosts {
		writers.Go(func() error {
			for call := range calls {
				reply, err := host.exchange(call)
				if err != nil {
					return err
				}
				if !bytes.Contains(reply, created) || !bytes.Contains(reply, added) {
					return fmt.Errorf("a write did not make %d records: %s", recordsPerNote, reply)
				}
			}
			return nil
		})
	}
	err = writers.Wait()
	took := time.Since(started)
	return writersResult{concepts * recordsPerNote, took, max(signing, signingRate())}, err
}

func (r writersResult) rate() float64 { return float64(r.records) / r.took.Seconds() }

func (r writersResult) String() string {
	return fmt.Sprintf("%d writers stored %d records at %.0f a second; one core signs %.0f a second.", concurrentWriters, r.records, r.rate(), r.signing)
}

func (r writersResult) target() target {
	return atLeast("concurrent writers, as a share of one core's signing rate", r.rate()/r.signing, 0.5)
}
