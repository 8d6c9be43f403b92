package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/meshbridge/meshbridge/internal/sleep"
)

const (
	soakReadings = 60
	// heapSlack has room for the store's write buffer to double, which is on the heap in a build without cgo.
	heapSlack = 12
)

// A gauge is one of the node's own metrics. It is flat if the median of the
// run's last quarter is at most slack above that of the second. The first is for warming up.
type gauge struct {
	name, metric string
	unit, slack  float64
}

var gauges = []gauge{
	{"resident MB", "process_resident_memory_bytes", 1e6, 16},
	{"live heap MB", "go_gc_heap_live_bytes", 1e6, heapSlack},
	{"goroutines", "go_goroutines", 1, 20},
	{"descriptors", "process_open_fds", 1, 8},
}

func (g gauge) judge(values []float64) (medians [4]float64, flat bool) {
	for i := range medians {
		quarter := slices.Sorted(slices.Values(values[i*len(values)/4 : (i+1)*len(values)/4]))
		medians[i] = quarter[len(quarter)/2] / g.unit
	}
	return medians, medians[3] <= medians[1]+g.slack
}

// readings are each metric's values in turn.
type readings map[string][]float64

func (h *house) watch(ctx context.Context, interval time.Duration, lull sync.Locker) (readings, error) {
	taken := readings{}
	scrape, _ := route{method: http.MethodGet, url: h.url + "/metrics", token: h.token, judge: func(_ *http.Response, page []byte) error {
		for _, g := range gauges {
			found := regexp.MustCompile(`(?m)^` + g.metric + ` (\S+)`).FindSubmatch(page)
			if found == nil {
				return fmt.Errorf("the node does not report %s on this system", g.metric)
			}
			value, err := strconv.ParseFloat(string(found[1]), 64)
			if taken[g.metric] = append(taken[g.metric], value); err != nil {
				return err
			}
		}
		return nil
	}}.dial()
	for sleep.For(ctx, interval) {
		lull.Lock()
		err := scrape.send(payload{})
		lull.Unlock()
		if err != nil {
			return nil, err
		}
	}
	return taken, scrape.close()
}

// report also says how small a leak the run could have shown, since a short one passes with a large leak.
func (r readings) report(errands int64) (err error) {
	for _, g := range gauges {
		if len(r[g.metric]) < 4 {
			return errors.New("the run was too short to judge")
		}
		medians, flat := g.judge(r[g.metric])
		fmt.Printf("%-12s by quarter %.0f: %+.0f from the second to the last (target: at most %+.0f)\n", g.name, medians, medians[3]-medians[1], g.slack)
		if !flat {
			err = errors.Join(err, fmt.Errorf("%s kept rising", g.name))
		}
	}
	// Half of the run lies between the two medians.
	fmt.Printf("resolution   a leak of under %d bytes an errand would not show\n", 2*heapSlack*1_000_000/max(errands, 1))
	return err
}
