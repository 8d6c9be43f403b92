// Package tokens issues the bearer tokens of HTTP callers. Only their hashes are kept.
package tokens

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/access"
	"github.com/meshbridge/meshbridge/hmp/internal/codec"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/store"
)

const space = "token"

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

// A grant is what a token allows.
type grant struct {
	Name    string           `json:"name"`
	Role    access.Role      `json:"role"`
	Sees    store.Visibility `json:"sees"`
	Allow   []string         `json:"allow,omitempty"`
	Project string           `json:"project,omitempty"`
	Created time.Time        `json:"created_at"`
	Expires time.Time        `json:"expires,omitzero"`
}

type stored struct {
	grant
	Hash string `json:"hash"`
}

func hash(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

// Authenticate returns the caller that a token stands for.
func Authenticate(tx *ledger.Tx, token string) (access.Caller, error) {
	raw := tx.State().Local(space, hash(token))
	if raw == nil {
		return access.Caller{}, fault.New(fault.Unauthenticated, "the bearer token is missing, unknown or revoked; make one with: meshbridge token create --role write")
	}
	var s stored
	if err := codec.Unmarshal(raw, &s); err != nil {
		return access.Caller{}, err
	}
	if !s.Expires.IsZero() && tx.Now.After(s.Expires) {
		return access.Caller{}, fault.New(fault.Unauthenticated, "the bearer token expired at %s; make another with: meshbridge token create", s.Expires.Format(time.RFC3339))
	}
	return access.Caller{
		Name: "token:" + s.Name, Role: s.Role, Sees: s.Sees,
		Allow: strings.Join(s.Allow, " "), Project: s.Project, Confined: s.Project != "",
	}, nil
}

func all(tx *ledger.Tx) []stored {
	var tokens []stored
	for raw := range tx.State().Locals(space) {
		var s stored
		tx.Fail(codec.Unmarshal(raw, &s))
		tokens = append(tokens, s)
	}
	slices.SortFunc(tokens, func(a, b stored) int { return strings.Compare(a.Name, b.Name) })
	return tokens
}

type createInput struct {
	Role    access.Role      `json:"role"`
	See     store.Visibility `json:"see,omitempty" jsonschema_description:"The most private level that it may read; default mesh."`
	Name    string           `json:"name,omitempty" jsonschema_description:"Names the caller in records. A later token of the same name sees what this one wrote."`
	Allow   []string         `json:"allow,omitempty" jsonschema:"minItems=1,maxItems=200" jsonschema_description:"The only operations and toolsets that it may use; default all that its role allows."`
	Project string           `json:"project,omitempty" jsonschema:"maxLength=256" jsonschema_description:"The only project that it may write in. It reads that and what has none."`
	Expires op.Moment        `json:"expires,omitzero"`
}

type createResult struct {
	Token string `json:"token" jsonschema_description:"Shown only this once."`
	grant
}

// create does without a retry key, whose stored result would hold the token.
func (c catalogue) create(call *op.Call, in createInput) (result createResult, err error) {
	result.Token = "mb_" + rand.Text() + rand.Text()
	result.grant = grant{
		Name: cmp.Or(in.Name, in.Role.String()+"-"+strings.ToLower(rand.Text()[:8])),
		Role: in.Role, Sees: cmp.Or(in.See, store.Mesh), Expires: in.Expires.End(),
		Allow: slices.Compact(slices.Sorted(slices.Values(in.Allow))), Project: strings.TrimSpace(in.Project),
	}
	if !validName.MatchString(result.Name) {
		return result, fault.Field("name", "must be 1 to 64 letters, digits, dots, hyphens or underscores")
	}
	if !call.Caller.Reads(result.Sees) {
		return result, fault.At(fault.Forbidden, "see", "a token can't see more than its maker")
	}
	if err := c.checkScope(call.Caller, in); err != nil {
		return result, err
	}
	err = call.Update(func(tx *ledger.Tx) error {
		if !result.Expires.IsZero() && !result.Expires.After(tx.Now) {
			return fault.Field("expires", "has passed; give a time after %s", tx.Now.Format(time.RFC3339))
		}
		if slices.ContainsFunc(all(tx), func(s stored) bool { return s.Name == result.Name }) {
			return fault.At(fault.Conflict, "name", "a token is called %q already; revoke it or choose another name", result.Name)
		}
		result.Created = tx.Now.Truncate(time.Second)
		raw, err := codec.Marshal(stored{grant: result.grant, Hash: hash(result.Token)})
		tx.State().SetLocal(space, hash(result.Token), raw)
		return err
	})
	return result, err
}

type listResult struct {
	Tokens []grant `json:"tokens"`
}

func list(tx *ledger.Tx, _ struct{}) (result listResult, _ error) {
	for _, s := range all(tx) {
		result.Tokens = append(result.Tokens, s.grant)
	}
	return result, nil
}

type revokeInput struct {
	Name string `json:"name"`
}

func revoke(tx *ledger.Tx, in revokeInput) (grant, error) {
	for _, s := range all(tx) {
		if s.Name == in.Name {
			tx.State().DeleteLocal(space, s.Hash)
			return s.grant, nil
		}
	}
	return grant{}, fault.At(fault.NotFound, "name", "no token is called %.80q; token_list gives the names", in.Name)
}

// Operations returns the tokens' rows of the catalogue. whole lists all of it, once a call is made.
func Operations(whole func() []op.Operation) []op.Operation {
	return []op.Operation{
		op.Direct(op.Spec{
			Name: "token_create", Title: "Create a token", Toolset: op.Admin, Role: access.Admin, NeedsPerson: true,
			Description: "Make a bearer token for an HTTP caller.",
		}, catalogue(whole).create),
		op.Read(op.Spec{
			Name: "token_list", Title: "List tokens", Toolset: op.Admin, Role: access.Admin,
			Description: "List the tokens' names, roles, levels and scopes.",
		}, list),
		op.Write(op.Spec{
			Name: "token_revoke", Title: "Revoke a token", Toolset: op.Admin, Role: access.Admin, NeedsPerson: true, Destructive: true,
			Description: "Stop a token working. What it wrote stays.",
		}, revoke),
	}
}
