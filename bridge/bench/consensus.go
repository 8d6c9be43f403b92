package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

var certificateTargets = map[int]time.Duration{4: 50 * time.Millisecond, 20: 500 * time.Millisecond}

func consensusBenchmark(flags *flag.FlagSet) func(*workspace) error {
	nodes := flags.Int("nodes", 0, "how many seats vote (default: 4, then 20)")
	samples := flags.Int("samples", 50, "timed proposals")
	return func(w *workspace) error {
		if *nodes < 0 || *samples < 1 {
			return errors.New("--nodes and --samples must be at least 1")
		}
		if *nodes > 0 {
			return timeVotes(w, *nodes, *samples)
		}
		return errors.Join(timeVotes(w, 4, *samples), timeVotes(w, 20, *samples))
	}
}

// timeVotes runs a daemon for each seat, and times from sending a proposal until every one has given out its certificate.
func timeVotes(w *workspace, nodes, samples int) (err error) {
	h := w.newHome()
	voters, err := startVoters(h, nodes)
	defer func() {
		for _, voter := range voters {
			err = errors.Join(err, voter.close())
		}
		err = errors.Join(err, h.stop())
	}()
	if err != nil {
		return err
	}
	var times timings
	before, beforeErr := processorTime(h, nodes)
	for i := range samples {
		started := time.Now()
		proposal, _, err := voters[i%nodes].call("consensus_propose", map[string]any{"title": fmt.Sprint("Concept ", i), "description": "What the seats agree it is."})
		if err != nil {
			return err
		}
		var waits errgroup.Group
		for _, voter := range voters {
			waits.Go(func() error { return awaitCertificate(voter, proposal.Get("id").Str) })
		}
		if err := waits.Wait(); err != nil {
			return err
		}
		times = append(times, time.Since(started))
	}
	fmt.Printf("proposal to certificate on all of %d nodes: p50 %.1f ms, p95 %.1f ms", nodes, milliseconds(times.percentile(50)), milliseconds(times.percentile(95)))
	if target, set := certificateTargets[nodes]; set {
		fmt.Printf("; target: p50 under %v", target)
	}
	fmt.Println()
	if after, err := processorTime(h, nodes); err == nil && beforeErr == nil {
		fmt.Printf("    the daemons together took %.0f ms of CPU for each\n", milliseconds(after-before)/float64(samples))
	}
	return nil
}

// processorTime is what the voters' daemons have used so far. Only Linux tells.
func processorTime(h *home, nodes int) (total time.Duration, err error) {
	const tick, userField = 10 * time.Millisecond, 11
	for i := range nodes {
		pid, err := h.agentPID(fmt.Sprint("agent", i))
		if err != nil {
			return 0, err
		}
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		if err != nil {
			return 0, err
		}
		afterName := string(stat[strings.LastIndexByte(string(stat), ')')+1:])
		for _, field := range strings.Fields(afterName)[userField : userField+2] {
			ticks, _ := strconv.Atoi(field)
			total += time.Duration(ticks) * tick
		}
	}
	return total, nil
}

func startVoters(h *home, nodes int) (voters []*mcpClient, err error) {
	if err := errors.Join(os.MkdirAll(h.dir, 0o700), os.WriteFile(filepath.Join(h.dir, "config.yaml"), []byte("vote: {mode: rules, seat: true}\n"), 0o600)); err != nil {
		return nil, err
	}
	for i := range nodes {
		voter, err := h.mcp("--name", fmt.Sprint("agent", i), "--tools", "all")
		if err != nil {
			return voters, err
		}
		voters = append(voters, voter)
		if _, _, err := voter.call("mesh_status", struct{}{}); err != nil {
			return voters, err
		}
	}
	for _, voter := range voters {
		err := await("every agent to be seated and in sync", 100*time.Millisecond, func() (bool, error) {
			status, _, err := voter.call("mesh_status", map[string]any{"max_bytes": 1_000_000})
			return status.Get("mesh.seated").Int() == int64(nodes) && len(status.Get("peers.#(in_sync==true)#").Array()) == nodes-1, err
		})
		if err != nil {
			return voters, err
		}
	}
	return voters, nil
}

func awaitCertificate(voter *mcpClient, id string) error {
	status, _, err := voter.call("consensus_status", map[string]any{"proposal_id": id, "wait_seconds": 60, "max_bytes": 1_000_000})
	if err == nil && (status.Get("status").Str != "accepted" || !status.Get("certificate").Exists()) {
		err = fmt.Errorf("proposal %s is %s, with no certificate of acceptance", id, status.Get("status"))
	}
	return err
}
