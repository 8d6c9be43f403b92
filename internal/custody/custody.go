// Package custody is the work on keys that needs no running node: their backup,
// their recovery and the checking of vouchers.
//
// The work lies inside package hmp, which exports none of it, and sets these
// functions as it is loaded.
package custody

import (
	"crypto/ed25519"

	"filippo.io/age"
	"github.com/cockroachdb/pebble/v2/vfs"
)

var (
	// OpenKeys reads a root key in PEM form, a key backup, or what key_export sealed.
	OpenKeys func(text []byte, identities ...age.Identity) (Keys, error)
	// RestoreKeys makes an agent from its keys, or gives one its root key back. The
	// agent must not be open. It never replaces another's keys.
	RestoreKeys func(Place, Keys) (Restored, error)
	// RecoveryCode returns the code to which guardians release their shares, for an agent that is to be recovered.
	RecoveryCode func(Place) (string, error)
	// ReleaseShare opens the share of a guardian outside the mesh and seals it to a recovery code. It also says whose it is.
	ReleaseShare func(share []byte, code string, guardian ...age.Identity) (did string, released []byte, err error)
	// RecoverKeys combines the shares that were released to RecoveryCode, given by the names of their files.
	RecoverKeys func(place Place, shares map[string][]byte) (Keys, error)
	// VouchedKey returns the key in a voucher from a node's DoorKey, if that DID made it for that purpose.
	VouchedKey func(did, purpose, proof string) (ed25519.PublicKey, error)
)

// A Place is an agent's files and what unlocks them, as in hmp.Options.
type Place struct {
	Home, Name          string
	Passphrase, KeyFile string
	FS                  vfs.FS
}

// Keys are an agent's private keys in the open, away from its node.
type Keys interface {
	DID() string
	// Root returns the root key in PEM form, and Proof shows that it is at hand.
	Root() ([]byte, error)
	Proof() ([]byte, error)
	// TakeRoot adds the root key that other holds.
	TakeRoot(other Keys) error
	// Seal returns a backup.
	Seal(to age.Recipient) ([]byte, error)
	// Sign answers a node's request with the root key, and says what that does.
	Sign(request []byte) (answer []byte, effects []string, err error)
	// Entrust splits the root key among guardians, and returns the outsiders' shares.
	Entrust(members []byte, outsiders []age.Recipient, threshold int) (answer []byte, shares [][]byte, err error)
}

// A Restored says what putting a kit in place did.
type Restored struct {
	DID string `json:"did"`
	// RootOnly means that the agent was there, and has only got its root key back.
	RootOnly bool `json:"root_only"`
	// InMesh means that the home was given the agent's mesh, and will call its members.
	InMesh bool `json:"in_mesh"`
}
