package daemon

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// The collector lets garbage reach a share of the live heap. Go's own share, all
// of it, has a small heap collected all the time, and doubles a large one that
// is mostly the text index and cheap to scan. A collection costs by the part
// that holds pointers, so garbage may reach that size.
const (
	leastGarbage = 16 << 20
	leastPercent = 20
	mostPercent  = 400
)

func collectAt(percent uint64) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(int(min(max(percent, leastPercent), mostPercent)))
	}
}

// tendMemory suits the collector to the heap's size, and hands back what a burst of work
// left behind, which Go would keep for minutes. It watches allocation, so it sees every door's work.
func tendMemory(ctx context.Context) {
	const (
		interval   = 2 * time.Second
		quietBytes = 256 << 10 // in one interval
		worthBytes = 8 << 20   // since the last return
	)
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	var atLastTick, atLastReturn uint64
	for ticks := time.Tick(interval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		metrics.Read(samples)
		allocated, live, scanned := samples[0].Value.Uint64(), samples[1].Value.Uint64(), samples[2].Value.Uint64()
		if allocated-atLastTick >= quietBytes {
			collectAt(100 * max(leastGarbage, min(scanned, live)) / max(live, 1))
		}
		if allocated-atLastTick < quietBytes && allocated-atLastReturn > worthBytes {
			debug.FreeOSMemory()
			_ = releaseProgramPages() // failing only leaves them resident
			atLastReturn = allocated
		} else if atLastTick == 0 {
			_ = releaseProgramPages() // a daemon that is busy from the start has no more use for most of them
		}
		atLastTick = allocated
	}
}
