package store

import (
	"sync"

	"github.com/cockroachdb/pebble/v2"
)

// Pebble's block cache grows with the store, so that a small store stays small
// in memory and a large one keeps its filters and indexes there.
const (
	leastCache = 32 << 20 // memtables are charged to it, so keep it several times their size
	cacheStep  = 8 << 20
	cacheSteps = 12
	// Past recordsForLeast, each recordsPerStep earn another step.
	recordsForLeast = 500_000
	recordsPerStep  = 60_000
)

type blockCache struct {
	*pebble.Cache
	mu sync.Mutex
	// withheld each give back one step.
	withheld []func()
}

func newBlockCache() *blockCache {
	c := &blockCache{Cache: pebble.NewCache(leastCache + cacheSteps*cacheStep)}
	for range cacheSteps {
		c.withheld = append(c.withheld, c.Reserve(cacheStep))
	}
	return c
}

func (c *blockCache) growFor(records uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.withheld) > 0 && records > recordsForLeast+uint64(cacheSteps-len(c.withheld))*recordsPerStep {
		c.withheld[0]()
		c.withheld = c.withheld[1:]
	}
}
