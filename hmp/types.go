package hmp

import (
	"context"
	"encoding/json"

	"github.com/meshbridge/meshbridge/hmp/internal/access"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/store"
)

// A Service runs operations. It is all that a door needs: a Node is one, and so
// is a connection to the daemon that owns one.
type Service interface {
	// Call returns the operation's result, a JSON object. Its errors are *Error.
	Call(context.Context, Request) (json.RawMessage, error)
}

type (
	// A Request names an Operation, its Arguments as a JSON object, and its Caller.
	// With a RetryKey, a write is safe to send again.
	Request = op.Request
	// A Progress notice says how far a long call has come.
	Progress = op.Progress
	// A Batch is the next part of a stream of events; see Request.Stream.
	Batch = op.Batch
	// A BatchItem is one event of a Batch.
	BatchItem = op.Item
	// A Caller is whoever a door says is calling: its Name, its Role, and the most
	// private level that it Sees. The zero value may do nothing.
	Caller = access.Caller
	// A Role is how much a caller may do. Each includes those before it, and zero allows nothing.
	Role = access.Role
	// Visibility says who may read a record. A greater value reaches more readers, and zero chooses none.
	Visibility = store.Visibility
	// An Error is a failed call, with a message that is fit to show.
	Error = fault.Error
	// An ErrorKind says what a caller can do about an Error.
	ErrorKind = fault.Kind
)

// The roles, weakest first.
const (
	RoleRead  = access.Read
	RoleWrite = access.Write
	RoleVote  = access.Vote
	RoleAdmin = access.Admin
)

// The levels, narrowest first.
const (
	Private = store.Private
	Trusted = store.Trusted
	Mesh    = store.Mesh
	Public  = store.Public
)

// The kinds of error.
const (
	KindInvalid          = fault.Invalid
	KindUnknownOperation = fault.UnknownOperation
	KindNotFound         = fault.NotFound
	KindUnauthenticated  = fault.Unauthenticated
	KindForbidden        = fault.Forbidden
	KindNeedsPerson      = fault.NeedsPerson
	KindConflict         = fault.Conflict
	KindTooLarge         = fault.TooLarge
	KindUnavailable      = fault.Unavailable
	KindInternal         = fault.Internal
)

// ErrLocked is wrapped by Open's error when another process has the agent open.
var ErrLocked = store.ErrLocked

// AsError returns the *Error in a non-nil err, or classifies an error that has none.
func AsError(err error) *Error { return fault.From(err) }

// Owner returns the caller that stands for the person who owns the node.
func Owner() Caller {
	return Caller{Name: "owner", Role: RoleAdmin, Sees: Private, Local: true, Person: true}
}
