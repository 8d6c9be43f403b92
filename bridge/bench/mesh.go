package main

import (
	"crypto/ed25519"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	// differences is even: each of two members makes half.
	differences = 10

	liveTarget       = 20 * time.Millisecond
	syncRateTarget   = 0.7
	syncMemoryTarget = 400 // MB
	mendingTarget    = 100 // KB
)

// A meshRun has an author, who writes the bulk of the records, and two other
// members. While it writes, the two take turns to add one record, each with
// nobody else online. Each then syncs with its own copy of the author's store, so
// they hold the same bulk and differ by records that are spread evenly through it.
type meshRun struct {
	author *member
	others [2]*member
	notes  *noteMaker
	// apart are the names of the concepts that each of the others wrote alone.
	apart [2][]string
}

func meshBenchmark(flags *flag.FlagSet) func(*workspace) error {
	records := flags.Int("records", 100_000, "how many records the first sync brings")
	samples := flags.Int("samples", 200, "timed writes")
	return func(w *workspace) error {
		concepts := *records / recordsPerNote / differences
		if min(concepts, *samples) < 1 {
			return fmt.Errorf("--records must be at least %d, and --samples at least 1", differences*recordsPerNote)
		}
		r := &meshRun{author: &member{home: w.newHome()}, others: [2]*member{{home: w.newHome()}, {home: w.newHome()}}, notes: newNoteMaker()}
		err := inTurn(r.meet, func() error { return r.writeApart(concepts) }, r.firstSyncs, r.mend, func() error { return r.writeLive(*samples) })
		return errors.Join(err, r.leaveAll())
	}
}

// inTurn stops at the first step that fails.
func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (r *meshRun) leaveAll() error {
	return errors.Join(r.author.leave(), r.others[0].leave(), r.others[1].leave())
}

func (r *meshRun) meet() error {
	first, second := r.others[0], r.others[1]
	return inTurn(r.author.arrive, first.arrive, second.arrive,
		func() error { return first.join(r.author) },
		func() error { return second.join(r.author) },
		func() error {
			return errors.Join(first.awaitSync(second), second.awaitSync(r.author), first.awaitSync(r.author))
		},
		r.leaveAll)
}

func (r *meshRun) writeApart(conceptsPerTurn int) error {
	file := filepath.Join(r.author.home.workspace.dir, "memory.jsonl")
	for turn := range differences {
		side, name := turn%2, fmt.Sprint("apart-", turn)
		r.apart[side] = append(r.apart[side], name)
		writer := r.others[side]
		err := inTurn(
			func() error { return writeMemoryFile(file, r.notes.take(conceptsPerTurn)) },
			func() error { _, err := r.author.home.run("import", file, "--visibility", "mesh"); return err },
			r.author.home.stop, writer.arrive,
			func() error {
				_, _, err := writer.client.call("concept_publish", map[string]any{"name": name})
				return err
			},
			writer.leave)
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *meshRun) firstSyncs() error {
	store := filepath.Join(r.author.home.dir, "agents", "default", "store")
	backup := filepath.Join(r.author.home.workspace.dir, "backup")
	return inTurn(
		func() error { return os.CopyFS(backup, os.DirFS(store)) },
		func() error { return r.firstSync(0) },
		func() error { return errors.Join(os.RemoveAll(store), os.Rename(backup, store)) },
		func() error { return r.firstSync(1) })
}

// firstSync times from starting the member's daemon until the digests are equal.
func (r *meshRun) firstSync(side int) error {
	m := r.others[side]
	verifying := verifyingRate()
	if err := r.author.arrive(); err != nil {
		return err
	}
	started := time.Now()
	if err := inTurn(m.arrive, func() error { return m.awaitSync(r.author) }); err != nil {
		return err
	}
	took := time.Since(started)
	sender, senderErr := r.author.home.daemonMemory()
	receiver, receiverErr := m.home.daemonMemory()
	if err := errors.Join(senderErr, receiverErr, m.expect(r.apart[1-side], false), r.leaveAll()); err != nil {
		return err
	}
	verifying = max(verifying, verifyingRate())
	rate := float64(m.gained) / took.Seconds()
	fmt.Printf("first sync  %d records in %.1f s: %.0f/s, against %.0f verifications/s on one core\n", m.gained, took.Seconds(), rate, verifying)
	fmt.Printf("            ratio %.2f (target: %.2f or more)\n", rate/verifying, syncRateTarget)
	fmt.Printf("            sender %v, receiver %v (target: each under %d MB)\n", sender, receiver, syncMemoryTarget)
	return nil
}

func verifyingRate() float64 {
	key, id := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), make([]byte, 32)
	public, signature := key.Public().(ed25519.PublicKey), ed25519.Sign(key, id)
	return bestRate(func() { ed25519.Verify(public, id, signature) })
}

// mend counts from before either daemon starts, so the count includes connecting.
func (r *meshRun) mend() error {
	first, second := r.others[0], r.others[1]
	before, beforeErr := loopbackBytes()
	err := inTurn(first.arrive, second.arrive, func() error { return errors.Join(first.awaitSync(second), second.awaitSync(first)) })
	after, afterErr := loopbackBytes()
	if all := slices.Concat(r.apart[:]...); err == nil {
		err = errors.Join(first.expect(all, true), second.expect(all, true))
	}
	if err != nil {
		return err
	}
	if err := errors.Join(beforeErr, afterErr); err != nil {
		fmt.Printf("mending     the bytes can be counted only on Linux: %v\n", err)
		return nil
	}
	fmt.Printf("mending     %d differences among %d records in %.1f KB (target: under %d)\n", differences, first.shared, float64(after-before)/1e3, mendingTarget)
	fmt.Println("            that is all that crossed loopback, with TCP/IP headers and any other program's traffic")
	return nil
}

// writeLive times from sending a write to one member until a search on the other returns it.
func (r *meshRun) writeLive(samples int) error {
	writer, reader := r.others[0], r.others[1]
	var times timings
	for _, n := range r.notes.take(samples) {
		started := time.Now()
		if _, _, err := writer.client.call("concept_publish", map[string]any{"name": n.name, "facts": n.facts}); err != nil {
			return err
		}
		if err := await(n.name+" to arrive", time.Millisecond/2, func() (bool, error) { return reader.finds(n.rareWord, n.name) }); err != nil {
			return err
		}
		times = append(times, time.Since(started))
	}
	fmt.Printf("live        a write is readable on the peer in %.1f ms at p50, %.1f at p99 (target: p50 under %v)\n",
		milliseconds(times.percentile(50)), milliseconds(times.percentile(99)), liveTarget)
	if err := errors.Join(writer.awaitSync(reader), reader.awaitSync(writer)); err != nil {
		return err
	}
	fmt.Printf("at the end  the digests are equal, over %d records\n", reader.shared)
	return nil
}
