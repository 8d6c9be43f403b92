package mesh_test

import (
	"bytes"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/meshbridge/meshbridge/internal/nodetest"
)

func isPush(frame []byte) bool { return bytes.Contains(frame, []byte(`"sync.push"`)) }

// The author has more peers than it sends to, so any other node that pushes is a relay.
func TestARelayThatDropsOutOrDropsRecordsLosesNothing(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	nodes := net.Mesh(9)
	author := nodes[0]
	without := func(n *node) []*node {
		return slices.DeleteFunc(slices.Clone(nodes), func(other *node) bool { return other == n })
	}
	awaitRelay := func(caught *atomic.Pointer[node]) *node {
		nodetest.Eventually(t, func() string {
			if caught.Load() == nil {
				return "nobody has tried to pass the write on"
			}
			return ""
		})
		return caught.Load()
	}

	var dropout, liar atomic.Pointer[node]
	for _, n := range nodes[1:] {
		n.Intercept(func(frame []byte) bool {
			if isPush(frame) && dropout.CompareAndSwap(nil, n) {
				go net.Partition([]*node{n}, without(n))
			}
			return dropout.Load() == n
		})
	}
	publish(author, "Crowd", "first")
	for _, n := range without(awaitRelay(&dropout)) {
		awaitFacts(n, "Crowd", `["first"]`)
	}

	// Now every relay takes its share, stays connected and passes nothing on.
	for _, n := range without(dropout.Load())[1:] {
		n.Intercept(func(frame []byte) bool {
			if isPush(frame) {
				liar.Store(n)
			}
			return isPush(frame)
		})
	}
	publish(author, "Crowd", "second")
	awaitRelay(&liar)
	for _, n := range without(dropout.Load()) {
		awaitFacts(n, "Crowd", `["first","second"]`)
	}
}

func TestInACrowdATrustedRecordStillGoesOnlyFromItsAuthor(t *testing.T) {
	t.Parallel()
	net := nodetest.NewNet(t)
	nodes := net.Mesh(9)
	author, friends, other := nodes[0], nodes[1:8], nodes[8]
	for _, friend := range friends {
		rate(author, friend, 0.9)
	}
	settle(nodes...)
	cutOff := friends[0]
	net.Partition(nodes[:1], []*node{cutOff})
	author.Do("concept_publish", `{"name": "Salary", "facts": ["is modest"], "visibility": "trusted"}`)
	publish(author, "Notice", "for all")
	for _, n := range nodes {
		awaitFacts(n, "Notice", `["for all"]`)
	}
	for _, friend := range friends[1:] {
		knows(friend, "modest", `["is modest"]`)
	}
	settle(nodes[1:]...)
	knows(cutOff, "modest", `[]`)
	knows(other, "modest", `[]`)
	net.Heal()
	knows(cutOff, "modest", `["is modest"]`)
}
