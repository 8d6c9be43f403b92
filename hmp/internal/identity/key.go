package identity

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"

	"github.com/mr-tron/base58"
	voi "github.com/oasisprotocol/curve25519-voi/primitives/ed25519"
)

// A Key signs without giving its private half away.
type Key struct {
	private ed25519.PrivateKey
	// NewPeer marks a signing key that gives the node a new peer id. Later keys
	// keep that id, so that addresses and invitations outlast a rotation.
	NewPeer bool
}

// NewKey makes a key.
func NewKey(newPeer bool) Key {
	seed := make([]byte, ed25519.SeedSize)
	rand.Read(seed)
	return Key{ed25519.NewKeyFromSeed(seed), newPeer}
}

// Public returns the key's public half.
func (k Key) Public() ed25519.PublicKey { return k.private.Public().(ed25519.PublicKey) }

// Sign signs a message. The bytes are those that the standard library would give, but sooner.
func (k Key) Sign(message []byte) []byte { return voi.Sign(voi.PrivateKey(k.private), message) }

// Derive returns a key for another protocol. It is always the same for one
// purpose, and says nothing of this key.
func (k Key) Derive(purpose string) ed25519.PrivateKey {
	mac := hmac.New(sha256.New, k.private.Seed())
	mac.Write([]byte(purpose))
	return ed25519.NewKeyFromSeed(mac.Sum(nil))
}

// DID names a root key by its SHA-256 multihash in base58.
func DID(root ed25519.PublicKey) string {
	sum := sha256.Sum256(root)
	return "did:hmp:" + base58.Encode(append([]byte{0x12, sha256.Size}, sum[:]...))
}

const peerHeader = "Peer-Id"

// Encode writes private keys as PKCS #8 in PEM.
func Encode(keys ...Key) (text []byte) {
	for _, key := range keys {
		der, _ := x509.MarshalPKCS8PrivateKey(key.private) // it fails only for other types of key
		block := &pem.Block{Type: "PRIVATE KEY", Bytes: der}
		if key.NewPeer {
			block.Headers = map[string]string{peerHeader: "new"}
		}
		text = append(text, pem.EncodeToMemory(block)...)
	}
	return text
}

var errNoKey = errors.New("not an Ed25519 private key in PEM form")

// Decode reads at least one key that Encode wrote.
func Decode(text []byte) (keys []Key, err error) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		private, ok := parsed.(ed25519.PrivateKey)
		if !ok {
			return nil, errNoKey
		}
		keys = append(keys, Key{private, block.Headers[peerHeader] != ""})
	}
	if len(keys) == 0 {
		return nil, errNoKey
	}
	return keys, nil
}
