package store_test

import (
	"crypto/ed25519"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/meshbridge/meshbridge/store"
)

func TestParseAllSinglesOutEachBadRecord(t *testing.T) {
	const body = len("tester") + 17 + len("0000")
	var sound [][]byte
	for i := range 1100 {
		seed := make([]byte, ed25519.SeedSize)
		seed[0] = byte(i % 3)
		key := ed25519.NewKeyFromSeed(seed)
		header := store.Header{Kind: "note", Author: "did:test", Key: key.Public().(ed25519.PublicKey), Visibility: store.Mesh, Time: time.Unix(1, 2)}
		r, err := store.Seal(header, "tester", fmt.Appendf(nil, "%04d", i), func(message []byte) []byte { return ed25519.Sign(key, message) })
		must(t, err)
		sound = append(sound, r.Bytes())
	}
	length := len(sound[0])
	places := map[string]int{"nothing": -1, "key": 5, "R": length - body - 60, "S": length - body - 20, "body": length - 1}
	for _, count := range []int{1, 4, 5, 11, len(sound)} {
		for part, place := range places {
			raws, bad := slices.Clone(sound[:count]), count*2/3
			if place >= 0 {
				raws[bad] = slices.Clone(raws[bad])
				raws[bad][place] ^= 1
			}
			records, faults := store.ParseAll(raws)
			for i := range raws {
				if refused := i == bad && place >= 0; (faults[i] != nil) != refused || (records[i] == nil) != refused {
					t.Fatalf("with the %s of record %d of %d altered, record %d gave %v", part, bad, count, i, faults[i])
				} else if !refused && string(records[i].Body) != fmt.Sprintf("%04d", i) {
					t.Fatalf("record %d of %d holds %q", i, count, records[i].Body)
				}
			}
		}
	}
}

// With the neutral point for a key, one signature would fit every record.
func TestAKeyThatSignsAnythingIsRefusedAloneAndInABatch(t *testing.T) {
	neutral := append([]byte{1}, make([]byte, 31)...)
	header := store.Header{Kind: "note", Author: "did:test", Key: neutral, Visibility: store.Mesh}
	r, err := store.Seal(header, "tester", []byte("x"), func([]byte) []byte { return append(slices.Clone(neutral), make([]byte, 32)...) })
	must(t, err)
	for _, count := range []int{1, 40} {
		if _, faults := store.ParseAll(slices.Repeat([][]byte{r.Bytes()}, count)); slices.Contains(faults, nil) {
			t.Errorf("it was accepted among %d", count)
		}
	}
}
