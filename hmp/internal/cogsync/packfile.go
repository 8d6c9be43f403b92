package cogsync

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"golang.org/x/crypto/ssh"

	"github.com/meshbridge/meshbridge/hmp/internal/codec"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/store"
)

// A pack file is an age file holding an envelope as JSON. age authenticates to
// the last byte, so a half-copied file is simply unreadable until it is whole.
const (
	packFormat     = "meshbridge-pack/1"
	packKeyPurpose = "meshbridge pack key"
	maxPackFile    = 2 * maxPackContent
)

type envelope struct {
	Format string `json:"format"`
	// To gives the key of each DID that can read the file, its writer among them.
	To        map[string]ed25519.PublicKey `json:"to"`
	Pack      []byte                       `json:"pack"`
	Signature ledger.Signature             `json:"signature"`
}

func (e envelope) signedContent() []byte {
	sum := sha256.Sum256(e.Pack)
	content := sum[:]
	for _, did := range slices.Sorted(maps.Keys(e.To)) {
		content = fmt.Appendf(content, "%q %x\n", did, []byte(e.To[did]))
	}
	return content
}

// PackKey returns the public key that others encrypt this agent's packs to.
func PackKey(tx *ledger.Tx) ed25519.PublicKey {
	return tx.SigningKey().Derive(packKeyPurpose).Public().(ed25519.PublicKey)
}

func sealPack(tx *ledger.Tx, records []*store.Record, readers map[string]ed25519.PublicKey) ([]byte, error) {
	e := envelope{Format: packFormat, To: readers, Pack: Pack(records)}
	var recipients []age.Recipient
	for _, key := range readers {
		recipient, err := RecipientOf(key)
		if err != nil {
			return nil, err
		}
		recipients = append(recipients, recipient)
	}
	e.Signature = tx.Sign(packFormat, e.signedContent())
	content, err := codec.Marshal(e)
	if err != nil {
		return nil, err
	}
	sealed, err := age.EncryptReader(bytes.NewReader(content), recipients...)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(sealed)
}

// RecipientOf returns what encrypts to a pack key.
func RecipientOf(key ed25519.PublicKey) (age.Recipient, error) {
	public, err := ssh.NewPublicKey(key)
	if err != nil {
		return nil, err
	}
	return agessh.NewEd25519Recipient(public)
}

// PackIdentities opens what was encrypted to any pack key that this machine has had.
func PackIdentities(l *ledger.Ledger) (identities []age.Identity, err error) {
	for _, key := range l.Identity().Ring() {
		identity, err := agessh.NewEd25519Identity(key.Derive(packKeyPurpose))
		if err != nil {
			return nil, err
		}
		identities = append(identities, identity)
	}
	return identities, nil
}

var errNotForUs = errors.New("the pack is for other agents")

func openPack(l *ledger.Ledger, file io.Reader) (e envelope, raws [][]byte, err error) {
	identities, err := PackIdentities(l)
	if err != nil {
		return e, nil, err
	}
	opened, err := age.Decrypt(io.LimitReader(file, maxPackFile), identities...)
	if _, foreign := errors.AsType[*age.NoIdentityMatchError](err); foreign {
		return e, nil, errNotForUs
	} else if err != nil {
		return e, nil, err
	}
	content, err := io.ReadAll(opened)
	if err != nil {
		return e, nil, err
	}
	if err := codec.Unmarshal(content, &e); err != nil || e.Format != packFormat {
		return e, nil, fmt.Errorf("its format is %.40q, and this version reads %s", e.Format, packFormat)
	}
	if err := e.Signature.Verify(packFormat, e.signedContent()); err != nil {
		return e, nil, err
	}
	raws, err = Unpack(e.Pack)
	return e, raws, err
}
