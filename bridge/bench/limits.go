package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"text/tabwriter"
	"time"

	"github.com/meshbridge/meshbridge/internal/sleep"
)

const (
	refusalTarget = time.Second
	// memoryCap is for the daemon's peak. A bomb holds twice as much, and an endless input more.
	memoryCap = 256 << 20
	// inTransit allows for what the buffers between the two ends take in before a refusal is noticed.
	inTransit = 16 << 20
)

// An excess is one kind of input that no door should take.
type excess struct {
	name string
	// refusal matches what a door may say. Closing the connection is a refusal too.
	refusal string
	make    func(door) (p payload, applies bool)
}

const hangUp = `EOF|reset|broken pipe|closed|close 100`

var excesses = []excess{
	{"oversized", `over the limit|at most|more than|may take`, func(d door) (payload, bool) { return padded(d, d.size+1), d.size > 0 }},
	{"never-ending", `over the limit|at most|more than|may take`, func(d door) (payload, bool) { return padded(d, -1), d.size > 0 }},
	{"nested", `nested|depth|JSON`, func(d door) (payload, bool) { return nested(d, 2*d.nesting), d.nesting > 0 }},
	{"compressed bomb", `uncompressed|JSON|UTF-8|[Pp]arse|invalid character|over the limit`, func(d door) (payload, bool) {
		return payload{Reader: bytes.NewReader(bomb()), length: int64(len(bomb())), compressed: true}, d.size > 0
	}},
}

type letters struct{}

var manyLetters = bytes.Repeat([]byte{'a'}, 64<<10)

func (letters) Read(into []byte) (int, error) { return copy(into, manyLetters), nil }

// padded is a sound message but for the length of its text, which is endless if negative.
func padded(d door, length int64) payload {
	before, after, _ := bytes.Cut(d.encode(errand{text: "PADDING"}), []byte("PADDING"))
	if length < 0 {
		return payload{Reader: io.MultiReader(bytes.NewReader(before), letters{}), length: -1}
	}
	return payload{Reader: io.MultiReader(bytes.NewReader(before), io.LimitReader(letters{}, length), bytes.NewReader(after)), length: length + int64(len(before)+len(after))}
}

func nested(d door, depth int) payload {
	var value any = "bottom"
	for range depth {
		value = []any{value}
	}
	message := d.encode(errand{text: "nested", extra: value})
	return payload{Reader: bytes.NewReader(message), length: int64(len(message))}
}

// bomb is about half a megabyte of gzip that holds 512 MiB of white space.
var bomb = sync.OnceValue(func() []byte {
	var member bytes.Buffer
	compressor := gzip.NewWriter(&member)
	_, _ = compressor.Write(bytes.Repeat([]byte{' '}, 1<<20)) // a buffer takes all
	compressor.Close()
	return bytes.Repeat(member.Bytes(), 512)
})

// A meter counts what is sent, and breaks off an input that the door has let go on too long.
type meter struct {
	io.Reader
	sent atomic.Int64
	most int64
}

func (m *meter) Read(into []byte) (int, error) {
	if m.sent.Load() > m.most {
		return 0, errors.New("the door read on past its limit")
	}
	count, err := m.Reader.Read(into)
	m.sent.Add(int64(count))
	return count, err
}

// A trial is one excess at one door.
type trial struct {
	door, excess string
	sent         int64
	took         time.Duration
	refusal      string
}

func (e excess) try(d door, p payload) (t trial, err error) {
	t = trial{door: d.name, excess: e.name}
	l, err := d.dial()
	if err != nil {
		return t, err
	}
	counted := &meter{Reader: p.Reader, most: d.size + inTransit}
	p.Reader = counted
	started := time.Now()
	refusal := l.send(p)
	t.sent, t.took, t.refusal = counted.sent.Load(), time.Since(started), fmt.Sprint(refusal)
	switch {
	case refusal == nil:
		err = errors.New("it was accepted")
	case regexp.MustCompile(e.refusal).MatchString(t.refusal):
		// It needed no more than the meter lets through. A door that skips the rest may drain that before its reply is read.
	case t.sent > counted.most:
		err = fmt.Errorf("%d bytes went in with no refusal", t.sent)
	case !regexp.MustCompile(hangUp).MatchString(t.refusal):
		err = fmt.Errorf("it failed for another cause: %w", refusal)
	}
	counted.sent.Store(math.MaxInt64 / 2) // ends an endless input
	_ = l.close()                         // the door may have closed it
	return t, err
}

// tryLimits sends every excess to every door of a new node. It fails unless each
// is refused after a bounded number of bytes, another caller is served all the
// while, each door still works afterwards, and the node keeps under memoryCap.
func tryLimits(w *workspace) (trials []trial, peak memory, err error) {
	rudeHub, hubFrames := startRudeHub()
	defer rudeHub.Close()
	h, err := openHouse(w, fmt.Sprintf("    rude: {url: %q}\n", "ws"+strings.TrimPrefix(rudeHub.URL, "http")))
	if err != nil {
		return nil, peak, err
	}
	defer h.stop()
	// A lone agent opens no port for peers. One with a sibling opens one on loopback.
	if _, err := h.home.run("--name", "sibling", "status"); err != nil {
		return nil, peak, err
	}
	stopBystander, err := h.startBystander(50 * time.Millisecond)
	if err != nil {
		return nil, peak, err
	}
	var failures []error
	for _, d := range append(h.doors(), h.eventSocketDoor(), hubFrames, h.peerDoor()) {
		for _, e := range excesses {
			if p, applies := e.make(d); applies {
				t, err := e.try(d, p)
				if trials = append(trials, t); err != nil {
					failures = append(failures, fmt.Errorf("%s input at %s: %w", e.name, d.name, err))
				}
			}
		}
	}
	for _, d := range append(h.doors(), h.peerDoor()) {
		failures = append(failures, d.visit(errand{text: "afterwards", concept: "Afterwards"}))
	}
	if peak, err = h.home.daemonMemory(); max(peak.peak, peak.current) > memoryCap {
		err = fmt.Errorf("the daemon took %v, which is over the cap of %d MiB", peak, memoryCap>>20)
	}
	return trials, peak, errors.Join(append(failures, err, stopBystander())...)
}

// visit runs one errand on a connection of its own.
func (d door) visit(e errand) error {
	l, err := d.dial()
	if err != nil {
		return fmt.Errorf("%s: %w", d.name, err)
	}
	return errors.Join(d.ask(l, e), l.close())
}

// startBystander has another caller search and write until it is stopped. The writes give the event streams something to send.
func (h *house) startBystander(interval time.Duration) (stop func() error, err error) {
	token, err := h.newToken()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	failed := make(chan error, 1)
	go func() {
		var err error
		for round := 0; err == nil && sleep.For(ctx, interval); round++ {
			err = errors.Join(h.restDoor(token).visit(errand{text: "still there"}), h.socketDoor().visit(errand{concept: "Bystander", text: fmt.Sprint("round ", round)}))
		}
		failed <- err
	}()
	return func() error {
		cancel()
		if err := <-failed; err != nil {
			return fmt.Errorf("another caller was not served: %w", err)
		}
		return nil
	}, nil
}

func limitsBenchmark(*flag.FlagSet) func(*workspace) error {
	return func(w *workspace) error {
		trials, peak, err := tryLimits(w)
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "door\tinput\tKiB sent\tms\trefusal")
		var slowest time.Duration
		for _, t := range trials {
			slowest = max(slowest, t.took)
			fmt.Fprintf(table, "%s\t%s\t%d\t%.0f\t%.120s\n", t.door, t.excess, t.sent>>10, milliseconds(t.took), strings.Join(strings.Fields(t.refusal), " "))
		}
		table.Flush()
		fmt.Printf("\nslowest of %d refusals  %.0f ms (target: under %.0f ms)\ndaemon  %v (cap: %d MiB)\n", len(trials), milliseconds(slowest), milliseconds(refusalTarget), peak, memoryCap>>20)
		return err
	}
}
