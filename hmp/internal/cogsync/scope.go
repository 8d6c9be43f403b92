package cogsync

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/subtle"
	"encoding/binary"
	"slices"

	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/trust"
	"github.com/meshbridge/meshbridge/store"
)

// A Digest stands for a set of records. It is the sum of their ids, each first
// enciphered under a secret of the two nodes that compare it. A sum can be kept
// up to date and taken over any range; the secret stops a third party from
// making records whose ids cancel out.
type Digest struct {
	Count int      `json:"n"`
	Sum   [16]byte `json:"sum,omitzero"`
}

type digester struct {
	cipher cipher.Block
	block  [aes.BlockSize]byte
}

func newDigester(secret [16]byte) *digester {
	block, _ := aes.NewCipher(secret[:]) // the size is right by its type
	return &digester{cipher: block}
}

func (d *digester) add(digest *Digest, id *store.ID) { d.count(digest, id, 1) }

// count adds an id once, or takes it out if times is -1. It uses CBC-MAC, which is sound for inputs of one fixed length.
func (d *digester) count(digest *Digest, id *store.ID, times int) {
	block := d.block[:]
	d.cipher.Encrypt(block, id[:aes.BlockSize])
	subtle.XORBytes(block, block, id[aes.BlockSize:])
	d.cipher.Encrypt(block, block)
	for at := 0; at < len(block); at += 8 {
		binary.LittleEndian.PutUint64(digest.Sum[at:], binary.LittleEndian.Uint64(digest.Sum[at:])+uint64(times)*binary.LittleEndian.Uint64(block[at:]))
	}
	digest.Count += times
}

// A portion is how much of a class of records is shared.
type portion uint8

const (
	noneShared portion = iota
	allShared
	// someShared is what an expulsion or a revocation has left.
	someShared
)

// A scope is the records that this node and one peer may both hold. Nothing
// outside it is counted, hashed or sent. It is guarded by the index's lock.
type scope struct {
	self, peer string
	wants      [2]Selection // this node's, then the peer's
	digester   *digester

	society  *trust.Society
	erasures int
	shared   []portion // by class
	holds    []bool    // by place
	digest   Digest
	ordered  []uint32 // the places held, in key order; nil until needed
	// widened is set when an older record comes into the scope. The courier clears it.
	widened bool
}

// with brings a scope up to date, and calls use while it stays so.
func (e *Engine) with(ctx context.Context, s *scope, use func(*ledger.Tx) error) error {
	return e.indexed(ctx, func(tx *ledger.Tx) error {
		s.update(tx, &e.index)
		return use(tx)
	})
}

func (s *scope) selective() bool { return !s.wants[0].IsZero() || !s.wants[1].IsZero() }

func (s *scope) update(tx *ledger.Tx, x *index) {
	from := len(s.holds)
	// A new record can draw older ones into a selection, so that has all looked at again too.
	if s.classify(tx, x) || x.erasures != s.erasures || (s.selective() && from < len(x.items)) {
		from, s.erasures = 0, x.erasures
	}
	if from == len(x.items) {
		return
	}
	wanted := make([]bool, len(x.items)-from)
	for i := range wanted {
		it := &x.items[from+i]
		shared := s.shared[it.class]
		wanted[i] = !it.erased && (shared == allShared || (shared == someShared && s.society.Keeps(x.classes[it.class], it.id)))
	}
	if s.selective() {
		x.narrow(tx, wanted, map[string]Selection{s.self: s.wants[0], s.peer: s.wants[1]})
	}
	known := len(s.holds)
	s.holds = append(s.holds, make([]bool, len(x.items)-known)...)
	for i, want := range wanted {
		place, times := from+i, -1
		if want == s.holds[place] {
			continue
		}
		if want {
			times, s.widened = 1, s.widened || place < known
		}
		s.digester.count(&s.digest, &x.items[place].id, times)
		s.holds[place], s.ordered = want, nil
	}
}

// classify works out what is shared of each class, and reports whether that may have changed for an older record.
func (s *scope) classify(tx *ledger.Tx, x *index) (changed bool) {
	var before []portion
	society := trust.Of(tx)
	if society != s.society {
		s.society, before, s.shared = society, s.shared, nil
	}
	if len(s.shared) == len(x.classes) {
		return false
	}
	members := society.Member(s.self) && society.Member(s.peer) && society.Restriction(s.peer, tx.Now) == trust.Clear
	for _, class := range x.classes[len(s.shared):] {
		shared := someShared
		if !members || !society.Shares(class, s.self, s.peer) {
			shared = noneShared
		} else if society.KeepsAll(class) {
			shared = allShared
		}
		s.shared = append(s.shared, shared)
	}
	return !slices.Equal(before, s.shared[:len(before)]) || slices.Contains(before, someShared)
}

func (s *scope) inOrder(x *index) []uint32 {
	if s.ordered == nil {
		s.ordered = make([]uint32, 0, s.digest.Count)
		for _, place := range x.inOrder() {
			if s.holds[place] {
				s.ordered = append(s.ordered, place)
			}
		}
	}
	return s.ordered
}

// has reports whether a stored record is in the scope.
func (s *scope) has(r *store.Record) bool {
	return r != nil && !r.Erased && r.Seq <= uint64(len(s.holds)) && s.holds[r.Seq-1]
}
