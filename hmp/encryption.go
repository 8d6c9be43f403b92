package hmp

import (
	"github.com/meshbridge/meshbridge/hmp/internal/ndp"
	"github.com/meshbridge/meshbridge/hmp/internal/vault"
)

type (
	// A Secret unlocks an agent that is encrypted at rest.
	Secret = vault.Secret
	// Encryption says how an agent is encrypted.
	Encryption = vault.Status
)

var (
	// ErrNeedsSecret is wrapped by the error for an encrypted agent with no Secret at hand.
	ErrNeedsSecret = vault.ErrNeedsSecret
	// ErrWrongSecret is wrapped by the error for a Secret that is not the agent's.
	ErrWrongSecret = vault.ErrWrongSecret
)

// EncryptionOf describes an agent's encryption, and needs no Secret.
func EncryptionOf(options Options) (Encryption, error) {
	options, dir, err := options.locate()
	if err != nil {
		return Encryption{}, err
	}
	return vault.Describe(options.FS, dir)
}

// CheckSecret says why options.Secret would not unlock the agent. It changes nothing.
func CheckSecret(options Options) error {
	options, dir, err := options.locate()
	if err != nil {
		return err
	}
	return vault.Check(options.FS, dir, options.Secret)
}

// Encrypt rewrites all the files of an agent that is not open, or does not exist
// yet, so that next unlocks it. The zero Secret decrypts it. If it is encrypted
// already, options.Secret must unlock it. After a crash, Open finishes the change.
func Encrypt(options Options, next Secret) error {
	options, dir, err := options.locate()
	if err == nil {
		err = ndp.CheckHome(options.FS, options.Home)
	}
	if err != nil {
		return err
	}
	return vault.Change(options.FS, dir, options.Secret, next)
}
