package hmp

import (
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/meshbridge/meshbridge/hmp/internal/codec"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
)

// A voucher is a node's signature on a key that it uses in another protocol.
type voucher struct {
	Key ed25519.PublicKey `json:"key"`
	By  ledger.Signature  `json:"by"`
}

func doorPurpose(purpose string) string { return "door key for " + purpose }

func (n inside) DoorKey(ctx context.Context, purpose string) (key ed25519.PrivateKey, proof string, err error) {
	err = n.ledger.View(ctx, ledger.System, func(tx *ledger.Tx) error {
		key = tx.SigningKey().Derive(doorPurpose(purpose))
		public := key.Public().(ed25519.PublicKey)
		encoded, err := codec.Marshal(voucher{public, tx.Sign(doorPurpose(purpose), public)})
		proof = base64.RawURLEncoding.EncodeToString(encoded)
		return err
	})
	return key, proof, err
}

func vouchedKey(did, purpose, proof string) (ed25519.PublicKey, error) {
	var v voucher
	encoded, err := base64.RawURLEncoding.DecodeString(proof)
	if err != nil || codec.Unmarshal(encoded, &v) != nil || len(v.Key) != ed25519.PublicKeySize {
		return nil, errors.New("the voucher is missing or damaged")
	}
	if v.By.DID != did {
		return nil, fmt.Errorf("the voucher is from %.80q", v.By.DID)
	}
	if err := v.By.Verify(doorPurpose(purpose), v.Key); err != nil {
		return nil, err
	}
	return v.Key, nil
}
