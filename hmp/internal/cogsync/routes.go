package cogsync

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

// A record that is for all travels down a tree. Its sender pushes it to a few
// peers, and gives each a share of the others to pass it on to in the same way.
// So every member is sent it once, and none sends it more than a few times.
// Nothing rests on a relay's honesty: comparing digests mends what it drops.
const (
	// branches is the most peers that one node sends a record to, and about how many it checks at a heartbeat.
	branches = 6
	// relayPatience is how long a relay has to answer, and then to stay connected, before others take over its share.
	relayPatience = 2 * time.Second
)

// drawn picks about branches links out of so many, or all if there are no more.
func drawn(links int) bool { return links <= branches || rand.N(links) < branches }

// A name is a short hash of a DID. If two collide, one gets a record twice, or a little late.
type name [4]byte

func nameOf(did string) (n name) {
	binary.BigEndian.PutUint32(n[:], crc32.ChecksumIEEE([]byte(did)))
	return n
}

// A roster is names end to end. Past mostNamed, members are left to the heartbeat.
type roster []byte

const mostNamed = 4096

func (r roster) with(n name) roster {
	if len(r) >= mostNamed*len(n) {
		return r
	}
	return append(r, n[:]...)
}

func (r roster) names() map[name]bool {
	names := map[name]bool{}
	for i := range min(len(r)/len(name{}), mostNamed) {
		names[name(r[i*len(name{}):])] = true
	}
	return names
}

// A load is as many records as fit in one pack, by their places. They are read
// only as they leave, so that what has been erased or withheld meanwhile does not.
type load struct {
	places []uint32
	size   int
}

func (x *index) loads(places []uint32) (loads []load) {
	for _, place := range places {
		if len(loads) == 0 || loads[len(loads)-1].size >= packTarget {
			loads = append(loads, load{})
		}
		last := &loads[len(loads)-1]
		last.places, last.size = append(last.places, place), last.size+int(x.items[place].size)
	}
	return loads
}

// A parcel is a load on its way to one peer.
type parcel struct {
	load
	// share is whom the peer is relied on to pass it to, and seek whom this node can't reach.
	share []*Link
	seek  roster
	// gather has the peer send it to all that it reaches, along with others.
	gather bool
	taken  time.Time
}

// An outbox is one link's parcels. The routes' lock guards it.
type outbox struct {
	open    bool
	waiting []*parcel // until the peer has answered for them
	records int       // in waiting
	sent    time.Time // zero unless an answer is awaited
	// entrusted are those with a share that the peer may not have seen to yet.
	entrusted []*parcel
}

func (o *outbox) late() bool { return !o.sent.IsZero() && time.Since(o.sent) >= relayPatience }

// routes are the links that are running, and all that is on its way over them.
type routes struct {
	wake chan struct{} // the courier's

	mu       sync.Mutex
	links    []*Link // replaced, never changed
	requests []relayed
	offered  int // the courier has seen the places below this
	// order shapes the tree. It holds through a burst, which so arrives in order,
	// and then changes, so that neither the work nor a bad relay stays in one place.
	order    uint32
	lastUsed time.Time
}

func ring(bell chan struct{}) {
	select {
	case bell <- struct{}{}:
	default:
	}
}

// add starts to use a link, whose first check will cover the records up to head.
func (r *routes) add(l *Link, head int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.links) == 0 {
		r.offered = max(r.offered, head)
	}
	r.links, l.outbox.open = append(slices.Clip(r.links), l), true
	ring(r.wake)
}

// remove finds other ways for all that a link's peer may have failed to pass on.
func (r *routes) remove(l *Link) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.links = slices.DeleteFunc(slices.Clone(r.links), func(other *Link) bool { return other == l })
	left := l.outbox
	l.outbox = outbox{}
	for _, p := range slices.Concat(recent(left.entrusted), left.waiting) {
		r.recall(p, nil)
	}
}

func recent(entrusted []*parcel) []*parcel {
	return slices.DeleteFunc(entrusted, func(p *parcel) bool { return len(p.share) == 0 || time.Since(p.taken) > relayPatience })
}

func (r *routes) all() []*Link {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.links
}

func (r *routes) ask(requests []relayed) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests = append(r.requests, requests...)
	ring(r.wake)
}

func (r *routes) take() (links []*Link, requests []relayed, offered int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	requests, r.requests = r.requests, nil
	return r.links, requests, r.offered
}

func (r *routes) advance(offered int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.offered = max(r.offered, offered)
}

// send gets a load to some peers, and through them to any of seek that they reach.
func (r *routes) send(cargo load, to []*Link, seek roster) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.branch(cargo, to, seek)
}

// sendVia is send by way of one of the peers, if that one is fit for it.
func (r *routes) sendVia(collector *Link, cargo load, to []*Link, seek roster) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !collector.relays() || !collector.hasRoom(cargo) {
		r.branch(cargo, to, seek)
		return
	}
	others := slices.DeleteFunc(slices.Clone(to), func(l *Link) bool { return l == collector })
	collector.post(&parcel{load: cargo, share: others, seek: seek, gather: true})
}

// The rest need the lock.

func (r *routes) branch(cargo load, to []*Link, seek roster) {
	if time.Since(r.lastUsed) > time.Second {
		r.order = rand.Uint32()
	}
	r.lastUsed = time.Now()
	var relays, leaves []*Link
	for _, l := range to {
		switch {
		case !l.hasRoom(cargo):
			l.doubt()
		case l.relays():
			relays = append(relays, l)
		default:
			leaves = append(leaves, l)
		}
	}
	rank := func(l *Link) uint32 { return binary.BigEndian.Uint32(l.name[:]) ^ r.order }
	slices.SortFunc(relays, func(a, b *Link) int { return cmp.Compare(rank(a), rank(b)) })
	to = slices.Concat(relays, leaves)
	heads, rest, sharers := to, []*Link(nil), min(len(relays), branches)
	if len(to) > branches && sharers > 0 {
		heads, rest = to[:branches], to[branches:]
	}
	for i, l := range heads {
		p := &parcel{load: cargo, seek: seek}
		if i < sharers {
			p.share = rest[i*len(rest)/sharers : (i+1)*len(rest)/sharers]
		}
		l.post(p)
	}
}

// recall takes back those of a parcel's share that are named, or all if names is nil.
func (r *routes) recall(p *parcel, names map[name]bool) {
	var back, kept []*Link
	for _, l := range p.share {
		if names == nil || names[l.name] {
			back = append(back, l)
		} else {
			kept = append(kept, l)
		}
	}
	if p.share = kept; len(back) > 0 {
		r.branch(p.load, back, p.seek)
	}
}

// relays is false for a peer that holds only a selection, or is slow to answer.
func (l *Link) relays() bool { return l.peer.Selection.IsZero() && !l.outbox.late() }

func (l *Link) hasRoom(cargo load) bool {
	return l.outbox.open && l.outbox.records+len(cargo.places) <= maxPushed
}

func (l *Link) post(p *parcel) {
	l.outbox.waiting, l.outbox.records = append(l.outbox.waiting, p), l.outbox.records+len(p.places)
	ring(l.posted)
}
