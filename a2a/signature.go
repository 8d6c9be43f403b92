package a2a

import (
	"context"
	"crypto"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acrypto"

	"github.com/meshbridge/meshbridge/internal/custody"
)

// The libraries disagree on what a card's signature covers. Go's takes the card
// as it is served; JavaScript's first reduces it to its non-empty 1.0 fields. So
// a card is signed both ways here, and either is accepted.

const (
	keyPurpose = "a2a card"
	// voucherHeader is the unprotected JWS header that ties the signing key to a DID.
	voucherHeader = "hmpVoucher"
)

// A cardKey signs a node's card.
type cardKey struct {
	id      string
	private ed25519.PrivateKey
	voucher string
}

func (k cardKey) jwks() map[string]any {
	return map[string]any{"keys": []any{map[string]string{
		"kty": "OKP", "crv": "Ed25519", "alg": "EdDSA", "use": "sig", "kid": k.id,
		"x": base64.RawURLEncoding.EncodeToString(k.private.Public().(ed25519.PublicKey)),
	}}}
}

func (k cardKey) sign(card []byte, jwksURL string) (signatures []*a2a.AgentCardSignature, err error) {
	signer, err := a2acrypto.NewSigner(a2acrypto.SignerConfig{PrivateKey: k.private, KeyID: k.id, JWKSURL: jwksURL})
	if err != nil {
		return nil, err
	}
	for _, form := range [][]byte{reduceCard(card), card} {
		signature, err := signer.Sign(context.Background(), form)
		if err != nil {
			return nil, err
		}
		signature.Header = map[string]any{voucherHeader: k.voucher}
		signatures = append(signatures, signature)
	}
	return signatures, nil
}

// checkSignature returns as much of a card as may be relied on, and how far it was checked.
func (a *agent) checkSignature(ctx context.Context, card []byte) (trusted []byte, verdict string, err error) {
	var signed struct{ Signatures []*a2a.AgentCardSignature }
	err = json.Unmarshal(card, &signed)
	switch pinned := a.DID != "" || a.Key != nil; {
	case !pinned && len(signed.Signatures) == 0:
		return card, "none", nil
	case !pinned:
		return card, "unchecked", nil
	case err != nil || len(signed.Signatures) == 0:
		return nil, "", fmt.Errorf("%w: it has no signature, and a2a.agents.%s.signed_by asks for one", errUntrusted, a.name)
	}
	const mostSignatures = 8
	for _, form := range [][]byte{card, reduceCard(card)} {
		for _, signature := range signed.Signatures[:min(len(signed.Signatures), mostSignatures)] {
			keys := a2acrypto.KeyResolverFunc(func(context.Context, string) (crypto.PublicKey, error) { return a.keyFor(signature) })
			if a2acrypto.NewVerifier(a2acrypto.VerifierConfig{KeyResolver: keys}).Verify(ctx, form, signature) == nil {
				return form, "verified", nil
			}
		}
	}
	return nil, "", fmt.Errorf("%w: it has been altered, or was not signed by a2a.agents.%s.signed_by", errUntrusted, a.name)
}

// keyFor never fetches a key: a card's word for where its key is proves nothing.
func (a *agent) keyFor(signature *a2a.AgentCardSignature) (crypto.PublicKey, error) {
	if a.Key != nil {
		return a.Key, nil
	}
	voucher, _ := signature.Header[voucherHeader].(string)
	return custody.VouchedKey(a.DID, keyPurpose, voucher)
}

var currentCardFields = []string{
	"name", "description", "version", "provider", "documentationUrl", "iconUrl", "supportedInterfaces", "capabilities",
	"securitySchemes", "securityRequirements", "defaultInputModes", "defaultOutputModes", "skills",
}

// reduceCard keeps the non-empty 1.0 fields of a JSON object.
func reduceCard(card []byte) []byte {
	var fields map[string]any
	_ = json.Unmarshal(card, &fields) // anything else reduces to null, which no one has signed
	maps.DeleteFunc(fields, func(name string, _ any) bool { return !slices.Contains(currentCardFields, name) })
	schemes, _ := fields["securitySchemes"].(map[string]any)
	for _, scheme := range schemes {
		scheme, _ := scheme.(map[string]any)
		maps.DeleteFunc(scheme, func(name string, _ any) bool { return !strings.HasSuffix(name, "SecurityScheme") })
	}
	reduced, _ := json.Marshal(withoutEmpties(fields)) // it came from JSON
	return reduced
}

func withoutEmpties(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			// An extension's "required" is the one flag for which false is the same as absent.
			if value[name] = withoutEmpties(field); value[name] == nil || (name == "required" && field == false) {
				delete(value, name)
			}
		}
		if len(value) == 0 {
			return nil
		}
	case []any:
		var kept []any
		for _, item := range value {
			if item = withoutEmpties(item); item != nil {
				kept = append(kept, item)
			}
		}
		if kept == nil {
			return nil
		}
		return kept
	case string:
		if value == "" {
			return nil
		}
	}
	return value
}
