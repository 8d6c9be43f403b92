package keys

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"io"
	"strings"

	"filippo.io/age"
	"filippo.io/age/armor"

	"github.com/meshbridge/meshbridge/hmp/internal/codec"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/identity"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/ndp"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/internal/custody"
)

const (
	kitFormat = "meshbridge-keys/1"
	// removalProof is longer than a record's id, so its signature fits nothing else.
	removalProof = "meshbridge: a copy of this root key has been opened"
	maxSealed    = 16 << 20
)

// A Kit is an agent's private keys in the open, away from its node.
type Kit struct {
	did  string
	root *identity.Key // nil if the node that it came from had none
	ring []identity.Key
	// charter takes a new home back into the agent's mesh.
	charter []byte
}

type kitFile struct {
	Format  string    `json:"format"`
	DID     string    `json:"did"`
	Root    string    `json:"root,omitempty"`
	Signing string    `json:"signing,omitempty"`
	Charter op.Object `json:"charter,omitzero"`
}

var errNoRoot = fault.New(fault.Conflict, "the root key is not on this machine; pass --root with its file")

// OpenKit reads a root key in PEM form, or what Seal wrote.
func OpenKit(text []byte, identities ...age.Identity) (*Kit, error) {
	if roots, err := identity.Decode(text); err == nil {
		return &Kit{did: identity.DID(roots[0].Public()), root: &roots[0]}, nil
	}
	content, err := unseal(text, identities...)
	if errors.Is(err, errNotOurs) {
		return nil, fault.New(fault.Forbidden, "the passphrase is wrong, or this is not a key backup")
	} else if err != nil {
		return nil, err
	}
	return decodeKit(content)
}

func decodeKit(content []byte) (*Kit, error) {
	var file kitFile
	if err := decode(content, kitFormat, &file); err != nil {
		return nil, err
	}
	k := &Kit{did: file.DID, charter: file.Charter}
	k.ring, _ = identity.Decode([]byte(file.Signing)) // there may be none
	if roots, err := identity.Decode([]byte(file.Root)); err == nil {
		k.root, k.did = &roots[0], identity.DID(roots[0].Public())
	}
	return k, nil
}

func (k *Kit) encode() ([]byte, error) {
	file := kitFile{Format: kitFormat, DID: k.did, Signing: string(identity.Encode(k.ring...)), Charter: k.charter}
	if k.root != nil {
		file.Root = string(identity.Encode(*k.root))
	}
	return codec.Marshal(file)
}

// DID returns whose keys they are.
func (k *Kit) DID() string { return k.did }

// TakeRoot copies another kit's root key, which must be the same agent's.
func (k *Kit) TakeRoot(from custody.Keys) error {
	other := from.(*Kit)
	if other.did != k.did {
		return fault.New(fault.Conflict, "that is the root key of %s, and this agent is %s", other.did, k.did)
	}
	k.root = other.root
	return nil
}

// Root returns the root key as PKCS #8 in PEM, unprotected.
func (k *Kit) Root() ([]byte, error) {
	if k.root == nil {
		return nil, errNoRoot
	}
	return identity.Encode(*k.root), nil
}

// Seal returns a backup: an age file in ASCII armour.
func (k *Kit) Seal(to age.Recipient) ([]byte, error) {
	if k.root == nil {
		return nil, errNoRoot
	}
	return k.seal(to)
}

func (k *Kit) seal(to age.Recipient) ([]byte, error) {
	content, err := k.encode()
	if err != nil {
		return nil, err
	}
	return seal(content, to)
}

// Proof is what key_remove_root asks for.
func (k *Kit) Proof() ([]byte, error) {
	if k.root == nil {
		return nil, errNoRoot
	}
	return k.root.Sign([]byte(removalProof)), nil
}

// Sign answers a request from key_rotate or key_revoke with what key_accept
// takes in, and says in lines what that would do.
func (k *Kit) Sign(text []byte) (answer []byte, effects []string, err error) {
	var r request
	if err := decode(text, requestFormat, &r); err != nil {
		return nil, nil, err
	}
	if k.root == nil {
		return nil, nil, errNoRoot
	}
	if r.DID != k.did {
		return nil, nil, fault.New(fault.Conflict, "the request is from %.80q, and this is the root key of %s", r.DID, k.did)
	}
	records, err := r.sign(*k.root)
	if err != nil {
		return nil, nil, fault.New(fault.Invalid, "it is damaged: %v", err)
	}
	answer, err = encodeSigned(records)
	return answer, r.describe(), err
}

func seal(content []byte, to age.Recipient) ([]byte, error) {
	var sealed bytes.Buffer
	armoured := armor.NewWriter(&sealed)
	encrypted, err := age.Encrypt(armoured, to)
	if err != nil {
		return nil, err
	}
	_, err = encrypted.Write(content)
	err = errors.Join(err, encrypted.Close(), armoured.Close())
	return sealed.Bytes(), err
}

var errNotOurs = errors.New("it is sealed to another key")

func unseal(text []byte, identities ...age.Identity) ([]byte, error) {
	if len(text) > maxSealed {
		return nil, fault.New(fault.TooLarge, "it is over %d bytes, which no key file is", maxSealed)
	}
	var content []byte
	opened, err := age.Decrypt(armor.NewReader(bytes.NewReader(text)), identities...)
	if _, foreign := errors.AsType[*age.NoIdentityMatchError](err); foreign {
		return nil, errNotOurs
	} else if known, ok := errors.AsType[*fault.Error](err); ok {
		return nil, known
	} else if err == nil {
		content, err = io.ReadAll(opened)
	}
	if err != nil {
		return nil, fault.New(fault.Invalid, "it is damaged, or not a file that meshbridge key wrote (%.120v)", err)
	}
	return content, nil
}

func parseRecipient(field, text string) (age.Recipient, error) {
	recipient, err := age.ParseX25519Recipient(strings.TrimSpace(text))
	if err != nil { // which may quote the text, and that may be a secret key given by mistake
		return nil, fault.Field(field, "is mistyped; it must be an age recipient, which starts with age1")
	}
	return recipient, nil
}

type exportInput struct {
	To string `json:"to" jsonschema_description:"An age recipient."`
}

type sealedResult struct {
	DID    string `json:"did"`
	Sealed string `json:"sealed,omitempty" jsonschema_description:"An age file."`
}

func (s service) export(call *op.Call, in exportInput) (result sealedResult, err error) {
	to, err := parseRecipient("to", in.To)
	if err != nil {
		return result, err
	}
	k := &Kit{did: s.ledger.DID(), ring: s.ledger.Identity().Ring()}
	if root, here := s.ledger.Identity().Root(); here {
		k.root = &root
	}
	err = call.View(func(tx *ledger.Tx) (err error) {
		k.charter, err = ndp.Charter(tx)
		return err
	})
	if err != nil {
		return result, err
	}
	sealed, err := k.seal(to)
	return sealedResult{k.did, string(sealed)}, err
}

type removeInput struct {
	Proof []byte `json:"proof" jsonschema_description:"A signature by the copy."`
}

type removeResult struct {
	Removed bool `json:"removed" jsonschema_description:"False if it was gone already."`
}

func (s service) removeRoot(_ *op.Call, in removeInput) (removeResult, error) {
	root, here := s.ledger.Identity().Root()
	if here && !ed25519.Verify(root.Public(), []byte(removalProof), in.Proof) {
		return removeResult{}, fault.At(fault.Conflict, "proof", "that copy is not this agent's root key, so nothing was removed")
	}
	return removeResult{here}, s.ledger.Identity().RemoveRoot()
}
