package cogsync

import (
	"fmt"
	"slices"
	"testing"
)

func openLinks(r *routes, count int) []*Link {
	for i := range count {
		did := fmt.Sprint("did:hmp:", i)
		r.add(&Link{peer: Peer{DID: did}, name: nameOf(did), unsure: make(chan struct{}, 1)}, 0)
	}
	return r.all()
}

// expectCovered fails unless each link is sent the load, or is in the share of one that is, just once.
func expectCovered(t *testing.T, links []*Link) (pushes int) {
	t.Helper()
	times := map[*Link]int{}
	for _, l := range links {
		for _, p := range l.outbox.waiting {
			pushes++
			for _, reached := range append([]*Link{l}, p.share...) {
				times[reached]++
			}
		}
	}
	for _, l := range links {
		if times[l] != 1 {
			t.Errorf("of %d peers, %s is covered %d times", len(links), l.peer.DID, times[l])
		}
	}
	return pushes
}

var oneRecord = load{places: []uint32{0}, size: 1}

func TestALoadGoesToAFewPeersWhoCoverTheRestOnce(t *testing.T) {
	for _, peers := range []int{1, 4, 6, 7, 19, 49, 1000} {
		r := &routes{}
		links := openLinks(r, peers)
		r.send(oneRecord, links, nil)
		if pushes := expectCovered(t, links); pushes != min(peers, branches) {
			t.Errorf("%d pushes for %d peers", pushes, peers)
		}
	}
}

func TestOthersTakeOverARelaysShare(t *testing.T) {
	for fault, happen := range map[string]func(*routes, *Link, []*parcel, []errand){
		"it goes before answering": func(r *routes, relay *Link, _ []*parcel, _ []errand) { r.remove(relay) },
		"it goes just after": func(r *routes, relay *Link, parcels []*parcel, errands []errand) {
			relay.answered(parcels, errands, pushReply{})
			r.remove(relay)
		},
		"it reaches none of them": func(_ *routes, relay *Link, parcels []*parcel, errands []errand) {
			relay.answered(parcels, errands, pushReply{Unreached: errands[0].To})
		},
		"it does not answer": func(_ *routes, relay *Link, _ []*parcel, _ []errand) {
			relay.outbox.sent = relay.outbox.sent.Add(-relayPatience)
			relay.bypass()
		},
	} {
		t.Run(fault, func(t *testing.T) {
			e := &Engine{}
			links := openLinks(&e.routes, 49)
			e.routes.send(oneRecord, links, nil)
			at := slices.IndexFunc(links, func(l *Link) bool { return len(l.outbox.waiting) > 0 })
			links[at].engine = e
			parcels, errands := links[at].nextParcels()
			errands[0].Count = 1
			happen(&e.routes, links[at], parcels, errands)
			expectCovered(t, slices.Delete(slices.Clone(links), at, at+1))
		})
	}
}

func TestAPeerWithASelectionIsNoRelay(t *testing.T) {
	r := &routes{}
	links := openLinks(r, 20)
	for _, l := range links[1:] {
		l.peer.Selection.Summary = true
	}
	r.send(oneRecord, links, nil)
	expectCovered(t, links)
	if share := links[0].outbox.waiting[0].share; len(share) != len(links)-branches {
		t.Errorf("the one full peer has a share of %d", len(share))
	}
}
