package hmp_test

import (
	"testing"

	"github.com/meshbridge/meshbridge/internal/custody"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

func TestAVoucherHoldsForOneDIDAndPurpose(t *testing.T) {
	node, other := nodetest.New(t), nodetest.New(t)
	key, proof, err := node.DoorKey(t.Context(), "cards")
	if err != nil {
		t.Fatal(err)
	}
	if vouched, err := custody.VouchedKey(node.DID(), "cards", proof); err != nil || !vouched.Equal(key.Public()) {
		t.Errorf("got %x, %v", vouched, err)
	}
	for _, wrong := range [][3]string{{other.DID(), "cards", proof}, {node.DID(), "tasks", proof}, {node.DID(), "cards", proof[:40]}} {
		if _, err := custody.VouchedKey(wrong[0], wrong[1], wrong[2]); err == nil {
			t.Errorf("%.60q was accepted", wrong)
		}
	}
}

func TestACacheTakesNoTextThatWasReadBeforeAnErasure(t *testing.T) {
	node := nodetest.New(t)
	entry := node.Do("diary_write", `{"content":"the code is 4711"}`)
	before, _ := node.Quoting(t.Context())
	node.Do("record_erase", `{"id":%s}`, entry.Get("id"))
	after, _ := node.Quoting(t.Context())
	cache := node.Cache("test")
	if err := cache.Put(before, "stale", []byte("4711")); err != nil {
		t.Fatal(err)
	}
	if err := cache.Put(after, "fresh", []byte("tea")); err != nil {
		t.Fatal(err)
	}
	if kept, err := cache.All(t.Context()); err != nil || len(kept) != 1 || string(kept[0]) != "tea" {
		t.Errorf("the cache holds %q (%v)", kept, err)
	}
}
