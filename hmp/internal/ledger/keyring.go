package ledger

import (
	"errors"
	"fmt"
	"slices"

	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/identity"
	"github.com/meshbridge/meshbridge/store"
)

// receivedSpace marks the records in this agent's name that this store did not write.
const receivedSpace = "received"

func (tx *Tx) adoptIdentity(dir string) (err error) {
	l := tx.ledger
	if l.identity, err = identity.Load(l.options.FS, dir, string(tx.records.Local(nodeSpace, "did"))); err != nil {
		return err
	}
	ring := l.identity.Ring()
	if slices.ContainsFunc(ring, tx.granted) {
		return nil
	}
	root, here := l.identity.Root()
	if !here {
		return fmt.Errorf("%s holds no key that signs for %s; put the keys back from a copy, or with meshbridge key restore", dir, tx.Self())
	}
	tx.records.SetLocal(nodeSpace, "did", []byte(tx.Self()))
	_, err = tx.write(Grants.Name(), Grant{Author: tx.Self(), Key: ring[len(ring)-1].Public()}, root, store.Public, nil)
	return err
}

// Identity returns the agent's key files.
func (l *Ledger) Identity() *identity.Identity { return l.identity }

// Keys returns every agent's grants and revocations.
func (tx *Tx) Keys() KeyBook { return tx.Society().Keys() }

func (tx *Tx) granted(key identity.Key) bool { return tx.Keys().Grant(tx.Self(), key.Public()) != nil }

// SigningKey returns the newest of this machine's keys that has been granted.
func (tx *Tx) SigningKey() identity.Key {
	return tx.newestKey(func(identity.Key) bool { return true })
}

// PeerKey returns the key from which the node's peer id comes.
func (tx *Tx) PeerKey() identity.Key {
	return tx.newestKey(func(key identity.Key) bool { return key.NewPeer })
}

func (tx *Tx) newestKey(fits func(identity.Key) bool) identity.Key {
	ring := tx.ledger.identity.Ring()
	for _, key := range slices.Backward(ring[1:]) {
		if fits(key) && tx.granted(key) {
			return key
		}
	}
	return ring[0]
}

// Signs reports whether this node's key is still good.
func (tx *Tx) Signs() bool { return !tx.Keys().Revoked(tx.Self(), tx.SigningKey().Public()) }

// CanSign says why this node can't write records, or is nil.
func (tx *Tx) CanSign() error {
	if !tx.Signs() {
		return fault.New(fault.Conflict, "this machine's signing key has been revoked, so it can write nothing; meshbridge key rotate makes a new one")
	}
	return nil
}

// Received reports whether a record in this agent's name came from elsewhere: a copy, an earlier machine or a thief.
func (tx *Tx) Received(r *store.Record) bool {
	return tx.records.Local(receivedSpace, string(r.ID[:])) != nil
}

// Adopt stores records that were signed for this agent outside the ledger, as by its root key.
func (tx *Tx) Adopt(records []*store.Record) error {
	for _, r := range records {
		if tx.records.Has(r.ID) {
			continue
		}
		if r.Author != tx.Self() || r.Erased || !tx.Keys().Speaks(r) {
			return errors.New("it is not signed for this agent")
		}
		if err := tx.put(r); err != nil {
			return err
		}
	}
	return nil
}

// Holds reports whether the store has no use for a copy of a record. It has, if
// it erased that record on the word of a key that was then revoked.
func (tx *Tx) Holds(id store.ID) bool {
	if tx.Keys().edition == 0 {
		return tx.records.Has(id)
	}
	r := tx.records.Get(id)
	return r != nil && (!r.Erased || tx.entombed(r))
}
