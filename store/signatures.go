package store

import (
	"crypto/ed25519"
	"fmt"
	"runtime"
	"sync"

	voi "github.com/oasisprotocol/curve25519-voi/primitives/ed25519"
)

// Records' signatures are checked by RFC 8032's cofactored equation. Unlike the
// standard library's, it judges a signature the same alone and in a batch, so
// nodes can't come to differ over a crafted one.

const (
	// fewSignatures are checked sooner one by one than as a batch.
	fewSignatures = 4
	// mostInBatch bounds the work that one bad signature wastes.
	mostInBatch = 512
)

// Parse reads a record from elsewhere and checks that it is well formed and
// signed. Whether the key speaks for the author is for the caller to decide.
// The record keeps raw.
func Parse(raw []byte) (*Record, error) {
	records, faults := ParseAll([][]byte{raw})
	return records[0], faults[0]
}

// ParseAll is Parse for many records, on every core and at far less cost for each.
// It returns a record or a fault for each.
func ParseAll(raws [][]byte) (records []*Record, faults []error) {
	records, faults = make([]*Record, len(raws)), make([]error, len(raws))
	if len(raws) <= fewSignatures {
		parseBatch(raws, records, faults)
		return records, faults
	}
	workers := runtime.GOMAXPROCS(0)
	size := min(len(raws)/workers+1, mostInBatch)
	var parsers sync.WaitGroup
	for worker := range workers {
		parsers.Go(func() {
			for start := worker * size; start < len(raws); start += workers * size {
				end := min(start+size, len(raws))
				parseBatch(raws[start:end], records[start:end], faults[start:end])
			}
		})
	}
	parsers.Wait()
	return records, faults
}

func parseBatch(raws [][]byte, records []*Record, faults []error) {
	var whole []*Record
	for i, raw := range raws {
		if records[i], faults[i] = decodeWhole(raw); faults[i] == nil {
			whole = append(whole, records[i])
		}
	}
	allSigned := len(whole) > fewSignatures && verifyTogether(whole)
	for i, r := range records {
		if faults[i] == nil && !allSigned && !voi.Verify(voi.PublicKey(r.Key), r.ID[:], r.signature()) {
			faults[i] = fmt.Errorf("record %s: the signature is wrong", r.ID)
		}
		if faults[i] != nil {
			records[i] = nil
		}
	}
}

func verifyTogether(records []*Record) bool {
	batch := voi.NewBatchVerifierWithCapacity(len(records))
	keys := map[string]*voi.ExpandedPublicKey{}
	for _, r := range records {
		key, known := keys[string(r.Key)]
		if !known {
			var err error
			if key, err = voi.NewExpandedPublicKey(voi.PublicKey(r.Key)); err != nil {
				return false
			}
			keys[string(r.Key)] = key
		}
		batch.AddExpanded(key, r.ID[:], r.signature())
	}
	return batch.VerifyBatchOnly(nil)
}

func (r *Record) signature() []byte { return r.raw[r.bodyAt-ed25519.SignatureSize : r.bodyAt] }
