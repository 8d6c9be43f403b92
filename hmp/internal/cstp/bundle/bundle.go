// Package bundle reads and writes the two forms in which decisions travel:
// cstp-bundle/v1 files, and a CSTP server's folder of YAML files. It knows
// nothing of the store.
package bundle

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/meshbridge/meshbridge/hmp/internal/codec"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
)

// Format names the version that is written. Any v1.x is read.
const Format = "cstp-bundle/v1"

// The limits of one bundle or folder.
const (
	MaxBytes      = 1 << 30
	MaxDecisions  = 250_000
	MaxLinks      = 1_000_000
	maxGuardrails = 1000
)

// What can be said of a bundle's signature. One that fails is an error.
const (
	Verified = "verified"
	Unsigned = "unsigned"
	// Unchecked is a signature by an algorithm that this version does not know.
	Unchecked = "unchecked"
	// Revoked is a sound signature by a key that no longer speaks for its DID.
	Revoked = "revoked"
)

const algorithm = "meshbridge-ed25519-jcs"

type signature struct {
	Algorithm string `json:"algorithm"`
	ledger.Signature
}

// Contents are a bundle or folder that has passed every check. Items are JSON objects.
type Contents struct {
	Agent                        string
	Decisions, Links, Guardrails []string
	// Unknown and UnknownPatterns are the members, at the top and under
	// "patterns", that this version has no use for.
	Unknown, UnknownPatterns Members
	Signature, SignedBy      string
	SigningKey               []byte
	// LinksFile is where a folder's links were found, if anywhere.
	LinksFile string
}

// Members are those of a JSON object.
type Members map[string]jsontext.Value

// What is signed is the canonical JSON (RFC 8785) of the bundle without its
// "signature", and with "decisions" and "links" each replaced by the SHA-256 of
// its own canonical JSON, in hex. So the signature outlasts any re-encoding
// that keeps the values, and neither side needs a bundle in one piece.
func (m Members) canonical() ([]byte, error) {
	encoded, err := codec.Marshal(m)
	if err != nil {
		return nil, err
	}
	value := jsontext.Value(encoded)
	err = value.Canonicalize()
	return value, err
}

// A listDigest hashes a list's canonical JSON, an item at a time.
type listDigest struct {
	hash    hash.Hash
	items   int
	scratch jsontext.Value
}

func newListDigest() *listDigest {
	d := &listDigest{hash: sha256.New()}
	d.hash.Write([]byte{'['})
	return d
}

func (d *listDigest) add(item []byte) error {
	if d.items++; d.items > 1 {
		d.hash.Write([]byte{','})
	}
	d.scratch = append(d.scratch[:0], item...)
	err := d.scratch.Canonicalize()
	d.hash.Write(d.scratch)
	return err
}

func (d *listDigest) finish() jsontext.Value {
	d.hash.Write([]byte{']'})
	return jsontext.Value(`"` + hex.EncodeToString(d.hash.Sum(nil)) + `"`)
}
