package cogsync

import (
	"context"
	"slices"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/trust"
	"github.com/meshbridge/meshbridge/store"
)

const (
	// maxPushed is the most records worth pushing. A peer pulls a longer backlog at its own pace.
	maxPushed = 2048
	// gatherTime is the longest that collected records wait for company. The
	// collector's own next write, such as the result of a vote, takes them along sooner.
	gatherTime = time.Second
)

// A courier decides where each new record goes. It looks at the store once for
// each change, however many links there are.
type courier struct {
	*Engine
	society *trust.Society
	// early are the requests whose records are stored, but not yet on disk.
	early    []relayed
	gathered []uint32
	due      <-chan time.Time // nil while nothing is gathered
}

// Run pushes new records over the links that are running, until ctx ends.
func (e *Engine) Run(ctx context.Context) {
	c := &courier{Engine: e}
	for overdue := false; ; {
		changed := e.ledger.Changes().Next
		links, requests, from := e.routes.take()
		if len(links) == 0 {
			c, changed = &courier{Engine: e}, nil
		} else if err := e.indexed(ctx, func(tx *ledger.Tx) error { c.round(tx, links, requests, from, overdue); return nil }); err != nil {
			doubt(links) // each then meets the fault itself, and reports it
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
			overdue = false
		case <-e.routes.wake:
			overdue = false
		case <-c.due:
			overdue = true
		}
	}
}

// round deals with the records from a place on, and with what peers have asked to have passed on.
func (c *courier) round(tx *ledger.Tx, links []*Link, requests []relayed, from int, overdue bool) {
	x, society := &c.index, trust.Of(tx)
	backlog := len(x.items)-from > maxPushed
	for _, l := range links {
		l.scope.update(tx, x)
		// What was refused may be let in now.
		unsettled := society != c.society && !l.State().InSync
		if backlog || unsettled || l.scope.widened || (l.scope.selective() && from < len(x.items)) {
			l.scope.widened = false
			l.doubt()
		}
	}
	c.society = society
	c.routes.advance(len(x.items))
	c.passOn(tx, requests)
	var wide []uint32
	if !backlog {
		wide = c.sort(tx, links, from)
	}
	if len(wide) > 0 || overdue {
		c.broadcast(links, append(c.gathered, wide...))
		c.gathered, c.due = nil, nil
	} else if len(c.gathered) > 0 && c.due == nil {
		c.due = time.After(gatherTime)
	}
}

// sort sends on its way each new record that is not simply for everyone, and returns the rest.
func (c *courier) sort(tx *ledger.Tx, links []*Link, from int) (wide []uint32) {
	x, crowded := &c.index, len(links) > branches
	narrow, collected, pulled := map[*Link][]uint32{}, map[*Link][]uint32{}, map[string]bool{}
	for place := uint32(from); int(place) < len(x.items); place++ {
		class, pushed := x.classes[x.items[place].class], c.wasPushed(x.items[place].id)
		own := class.Author == tx.Self() && !pushed
		switch {
		case !forAll(class, tx.Mesh()):
			// No third member may carry it, save from one of its author's devices to another.
			for _, l := range links {
				if l.scope.holds[place] && own {
					narrow[l] = append(narrow[l], place)
				} else if l.scope.holds[place] && l.peer.DID != class.Author {
					l.doubt()
				}
			}
		case pushed:
		case !own:
			pulled[class.Author] = true
		case !crowded:
			wide = append(wide, place)
		default:
			collector := tx.Collector(tx.Raw().At(uint64(place) + 1))
			if via := linkTo(links, collector); via != nil {
				collected[via] = append(collected[via], place)
			} else if collector == tx.Self() {
				c.gathered = append(c.gathered, place)
			} else {
				wide = append(wide, place)
			}
		}
	}
	for l, places := range narrow {
		for _, load := range x.loads(places) {
			c.routes.send(load, []*Link{l}, nil)
		}
	}
	for via, places := range collected {
		for _, load := range x.loads(places) {
			c.routes.sendVia(via, load, links, c.beyond(links))
		}
	}
	c.spreadDoubt(links, pulled)
	return wide
}

func forAll(class trust.Class, mesh store.ID) bool {
	return class.Visibility == store.Public || (class.Visibility == store.Mesh && class.Mesh == mesh)
}

func linkTo(links []*Link, did string) *Link {
	if at := slices.IndexFunc(links, func(l *Link) bool { return l.peer.DID == did }); at >= 0 {
		return links[at]
	}
	return nil
}

// spreadDoubt follows up records that were pulled, which other peers may or may not have. In a crowd
// every check can set off more pulls, so only a few are made, and none if the author is there to make its own.
func (c *courier) spreadDoubt(links []*Link, authors map[string]bool) {
	for author := range authors {
		if len(links) <= branches || linkTo(links, author) == nil {
			doubt(slices.DeleteFunc(slices.Clone(links), func(*Link) bool { return !drawn(len(links)) }))
			return
		}
	}
}

func doubt(links []*Link) {
	for _, l := range links {
		l.doubt()
	}
}

func (c *courier) broadcast(links []*Link, places []uint32) {
	slices.Sort(places)
	seek := c.beyond(links)
	for _, load := range c.index.loads(slices.Compact(places)) {
		c.routes.send(load, links, seek)
	}
}

// beyond names the members to which this node has no link, though another may.
func (c *courier) beyond(links []*Link) (names roster) {
	linked := make(map[string]bool, len(links))
	for _, l := range links {
		linked[l.peer.DID] = true
	}
	for _, did := range c.society.Members() {
		if !linked[did] {
			names = names.with(nameOf(did))
		}
	}
	return names
}

// passOn does as peers have asked, with those of their records that are for all.
func (c *courier) passOn(tx *ledger.Tx, requests []relayed) {
	x := &c.index
	requests, c.early = append(c.early, requests...), nil
	for _, request := range requests {
		var places []uint32
		for _, id := range request.ids {
			if r := tx.Raw().Get(id); r != nil && forAll(trust.ClassOf(r), tx.Mesh()) {
				places = append(places, uint32(r.Seq-1))
			}
		}
		switch {
		case len(places) == 0:
		case int(slices.Max(places)) >= len(x.items):
			c.early = append(c.early, request)
		case request.gather:
			c.gathered = append(c.gathered, places...)
		default:
			for _, load := range x.loads(places) {
				c.routes.send(load, request.to, request.seek)
			}
		}
	}
}
