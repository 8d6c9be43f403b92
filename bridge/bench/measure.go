package main

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// timings are the durations of repeated calls.
type timings []time.Duration

// percentile uses the nearest rank, so its result is a time that was measured.
func (t timings) percentile(p float64) time.Duration {
	if len(t) == 0 {
		return 0
	}
	rank := int(math.Ceil(p * float64(len(t)) / 100))
	return slices.Sorted(slices.Values(t))[max(rank, 1)-1]
}

// bestRate is that of the best of many short bursts, so that a busy machine can't lower the bar.
func bestRate(work func()) (perSecond float64) {
	const bursts, repeats = 200, 100
	for range bursts {
		started := time.Now()
		for range repeats {
			work()
		}
		perSecond = max(perSecond, repeats/time.Since(started).Seconds())
	}
	return perSecond
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// memory is a process's resident set, in bytes. Only Linux reports the peak.
type memory struct{ current, peak int64 }

func (m memory) largest() int64 { return max(m.current, m.peak) }

func megabytes(bytes int64) float64 { return float64(bytes) / 1e6 }

func (m memory) String() string {
	if m.peak == 0 {
		return fmt.Sprintf("%.0f MB", megabytes(m.current))
	}
	return fmt.Sprintf("%.0f MB (peak %.0f MB)", megabytes(m.current), megabytes(m.peak))
}

var residentLines = regexp.MustCompile(`(?s)VmHWM:\s*(\d+) kB.*VmRSS:\s*(\d+) kB`)

func memoryOf(pid int) (memory, error) {
	if runtime.GOOS != "linux" {
		size, err := output(exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(pid)))
		return memory{current: fromKibibytes(size)}, err
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return memory{}, err
	}
	sizes := residentLines.FindSubmatch(status)
	if sizes == nil {
		return memory{}, fmt.Errorf("process %d has ended", pid)
	}
	return memory{peak: fromKibibytes(sizes[1]), current: fromKibibytes(sizes[2])}, nil
}

func fromKibibytes(digits []byte) int64 {
	count, _ := strconv.ParseInt(strings.TrimSpace(string(digits)), 10, 64)
	return count << 10
}
