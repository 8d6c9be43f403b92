package neighbours

import (
	"context"
	"errors"
	"time"
)

// ListFrom is List over a laptop's interfaces, with the kernel's answers given.
func ListFrom(ctx context.Context, entries, ways []byte) (Listing, error) {
	var badEntries, badWays error
	t := laptopTable()
	t.entries, badEntries = parseEntries(entries)
	t.ways, badWays = parseWays(ways)
	if err := errors.Join(badEntries, badWays); err != nil {
		return Listing{}, err
	}
	return t.list(ctx, Query{SkipLookup: true}, time.Now(), nil)
}
