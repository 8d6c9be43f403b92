package main

import (
	"bufio"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

const (
	entitiesPerRelation = 5
	importRateTarget    = 1.0 / 3
	importMemoryTarget  = 500 // MB
)

func importBenchmark(flags *flag.FlagSet) func(*workspace) error {
	entities := flags.Int("entities", 100_000, "how many entities the file holds")
	return func(w *workspace) error {
		path := filepath.Join(w.dir, "memory.jsonl")
		records, err := writeImportFile(path, *entities)
		if err != nil {
			return err
		}
		signing := signingRate()
		h := w.newHome()
		took, command, err := timeImport(h, path, records)
		if err != nil {
			return err
		}
		daemon, err := h.daemonMemory()
		if err != nil {
			return err
		}
		signing = max(signing, signingRate())
		rate := float64(records) / took.Seconds()
		commandPeak, daemonPeak := command.largest(), daemon.largest()
		fmt.Printf("imported  %d entities as %d signed records in %.1f s: %.0f records/s\n", *entities, records, took.Seconds(), rate)
		fmt.Printf("signing   %.0f signatures/s on one core\n", signing)
		fmt.Printf("ratio     %.2f (target: %.2f or more)\n", rate/signing, importRateTarget)
		fmt.Printf("memory    %.0f MB at peak: command %.0f, daemon %.0f (target: under %d)\n",
			megabytes(commandPeak+daemonPeak), megabytes(commandPeak), megabytes(daemonPeak), importMemoryTarget)
		return nil
	}
}

// writeImportFile writes entities and then relations, and returns how many records they make.
func writeImportFile(path string, entities int) (records int, err error) {
	maker := newNoteMaker()
	notes := maker.take(entities)
	if err := writeMemoryFile(path, notes); err != nil {
		return 0, err
	}
	file, err := os.OpenFile(path, os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		return 0, err
	}
	out := bufio.NewWriter(file)
	relations := entities / entitiesPerRelation
	for i := 0; i < relations && err == nil; i++ {
		from, to := notes[i*entitiesPerRelation], notes[maker.random.IntN(entities)]
		err = json.NewEncoder(out).Encode(map[string]string{"type": "relation", "from": from.name, "to": to.name, "relationType": "depends on"})
	}
	return entities*recordsPerNote + relations, errors.Join(err, out.Flush(), file.Close())
}

func signingRate() float64 {
	key, id := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), make([]byte, 32)
	return bestRate(func() { copy(id, ed25519.Sign(key, id)) })
}

// timeImport runs the command on a new home, so the time includes starting the
// daemon. It returns the command's memory at its largest.
func timeImport(h *home, path string, records int) (took time.Duration, largest memory, err error) {
	result, took, largest, err := watch(h.command("import", path, "--json"))
	if signed := gjson.Get(result, "signed").Int(); err == nil && signed != int64(records) {
		err = fmt.Errorf("the import made %d records, not %d", signed, records)
	}
	return took, largest, err
}

// watch runs a command, and returns its output, its time and its memory at its largest.
func watch(command *exec.Cmd) (result string, took time.Duration, largest memory, err error) {
	var stdout, stderr strings.Builder
	command.Stdout, command.Stderr = &stdout, &stderr
	started := time.Now()
	if err := command.Start(); err != nil {
		return "", 0, largest, err
	}
	ended := make(chan error)
	go func() { ended <- command.Wait() }()
	for running := true; running; {
		select {
		case err = <-ended:
			took, running = time.Since(started), false
		case <-time.After(50 * time.Millisecond):
			if now, err := memoryOf(command.Process.Pid); err == nil {
				largest = memory{current: max(largest.current, now.current), peak: now.peak}
			}
		}
	}
	if err != nil {
		return "", 0, largest, fmt.Errorf("%s: %w\n%s", command, err, &stderr)
	}
	return stdout.String(), took, largest, nil
}
