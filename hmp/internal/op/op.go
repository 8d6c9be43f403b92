// Package op declares operations. An operation is written once, with typed
// input and output, and every door is made from the resulting table.
package op

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"reflect"

	"github.com/meshbridge/meshbridge/hmp/internal/access"
	"github.com/meshbridge/meshbridge/hmp/internal/codec"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
)

// The toolsets. An MCP host gets Core unless it asks for others, so Core stays small.
const (
	Core   = "core"
	Memory = "memory" // the reference memory server's tools
	CSTP   = "cstp"
	Mesh   = "mesh"   // members, trust, sharing and sync
	Work   = "work"   // goals, tasks, votes and ethics
	Agents = "agents" // other agents' networks
	Curate = "curate" // upkeep, audit, import and export
	Admin  = "admin"
)

// A Spec is what doors and documents say about an operation.
type Spec struct {
	// Name uses only a to z, digits and underscores, which every host accepts.
	Name, Title string
	// Description tells a model when to call it.
	Description string
	// Role is the least that a caller needs.
	Role    access.Role
	Toolset string

	// ReadOnly is set by Read. With the next three it makes MCP's hints.
	ReadOnly, Destructive, Idempotent, OpenWorld bool
	// NeedsPerson refuses callers that are not a person. Others may refuse some arguments so.
	NeedsPerson bool
	// WordsQuestion leaves that refusal to the handler, which can tell the person more.
	WordsQuestion bool
	// IgnoreUnknown drops unknown arguments, for operations that mirror another server's.
	IgnoreUnknown bool
	// AnyCase takes an argument's name in camelCase or snake_case, as some servers do.
	AnyCase bool
	// Text, if set, gives a result's text form where that is not its JSON.
	Text func(result json.RawMessage) string
}

// An Operation is one row of the catalogue.
type Operation struct {
	Spec
	input, output reflect.Type
	run           func(*Call, []byte) ([]byte, error)
}

// A Progress notice says how far a long call has come. Total is zero if unknown.
type Progress struct {
	Done    int    `json:"done"`
	Total   int    `json:"total,omitempty"`
	Message string `json:"message,omitempty"`
}

// A Request is a call as a door hands it over.
type Request struct {
	Operation string `json:"operation"`
	// Arguments is a JSON object, or nothing.
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Caller    access.Caller   `json:"caller"`
	// RetryKey, if set, makes a write safe to send again for at least a day.
	RetryKey string `json:"retry_key,omitempty"`
	// Progress, if set, receives notices from long calls.
	Progress func(Progress) `json:"-"`
	// Stream, if set, has events_read deliver batches here until the context ends
	// or Stream fails. It may block, and holds up nobody else. Only a Node honours it.
	Stream func(Batch) error `json:"-"`
}

// A Batch is the next part of a stream. The first is empty, and so is one now
// and then while nothing happens.
type Batch struct {
	// Items may be used only until Stream returns.
	Items []Item
	// Cursor resumes the stream after this batch.
	Cursor string
}

// An Item is one event. Its bytes are shared by all subscribers, so don't change them.
type Item struct {
	Cursor string
	JSON   json.RawMessage
}

// A Call is a request under way.
type Call struct {
	Context context.Context
	Caller  access.Caller
	request Request
	ledger  *ledger.Ledger
}

// View reads as the caller.
func (c *Call) View(read func(*ledger.Tx) error) error {
	return c.ledger.View(c.Context, c.Caller, read)
}

// Update commits one batch as the caller, with no regard to the retry key.
func (c *Call) Update(write func(*ledger.Tx) error) error {
	return c.ledger.Update(c.Context, c.Caller, write)
}

// Report sends a progress notice, if the caller wants them.
func (c *Call) Report(progress Progress) {
	if c.request.Progress != nil {
		c.request.Progress(progress)
	}
}

// Stream returns where the caller wants batches, or nil if it wants one result.
func (c *Call) Stream() func(Batch) error { return c.request.Stream }

// Commit runs write as one batch, exactly once for the call's retry key, and
// returns its result. It is for Direct operations; call it at most once.
func Commit[Out any](c *Call, write func(*ledger.Tx) (Out, error)) (out Out, err error) {
	result, err := c.commit(func(tx *ledger.Tx) ([]byte, error) { return encode(write(tx)) })
	if err != nil {
		return out, err
	}
	return out, codec.Unmarshal(result, &out)
}

func (c *Call) commit(write func(*ledger.Tx) ([]byte, error)) (result []byte, err error) {
	err = c.Update(func(tx *ledger.Tx) error {
		if c.request.RetryKey == "" {
			result, err = write(tx)
			return err
		}
		digest := sha256.Sum256(c.request.Arguments)
		request := append([]byte(c.request.Operation), digest[:]...)
		result, err = tx.Once(c.request.RetryKey, request, func() ([]byte, error) { return write(tx) })
		return err
	})
	return result, err
}

// Read declares an operation that looks at one snapshot. Its role defaults to read.
func Read[In, Out any](spec Spec, handle func(*ledger.Tx, In) (Out, error)) Operation {
	spec.ReadOnly, spec.Idempotent, spec.Role = true, true, max(spec.Role, access.Read)
	return declare[In, Out](spec, func(c *Call, in In) (result []byte, err error) {
		err = c.View(func(tx *ledger.Tx) error {
			result, err = encode(handle(tx, in))
			return err
		})
		return result, err
	})
}

// Write declares an operation that is one durable batch, applied once for each
// retry key. If handle fails, nothing is stored. Its role defaults to write.
func Write[In, Out any](spec Spec, handle func(*ledger.Tx, In) (Out, error)) Operation {
	spec.Role = max(spec.Role, access.Write)
	return declare[In, Out](spec, func(c *Call, in In) ([]byte, error) {
		return c.commit(func(tx *ledger.Tx) ([]byte, error) { return encode(handle(tx, in)) })
	})
}

// Direct declares an operation that opens its own transactions, because it is
// long or waits on something else. It must be safe to repeat, or use Commit.
// Its role defaults to write, or to read if it is marked ReadOnly.
func Direct[In, Out any](spec Spec, handle func(*Call, In) (Out, error)) Operation {
	if spec.Role = max(spec.Role, access.Read); !spec.ReadOnly {
		spec.Role = max(spec.Role, access.Write)
	}
	return declare[In, Out](spec, func(c *Call, in In) ([]byte, error) { return encode(handle(c, in)) })
}

func declare[In, Out any](spec Spec, handle func(*Call, In) ([]byte, error)) Operation {
	return Operation{
		Spec: spec, input: reflect.TypeFor[In](), output: reflect.TypeFor[Out](),
		run: func(c *Call, arguments []byte) ([]byte, error) {
			var in In
			if err := codec.Unmarshal(arguments, &in); err != nil {
				return nil, decodingFault(err)
			}
			return handle(c, in)
		},
	}
}

func encode[Out any](out Out, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return codec.Marshal(out)
}

// Run checks the caller and the arguments, for every door, and runs the operation.
func Run(ctx context.Context, l *ledger.Ledger, o Operation, request Request) (json.RawMessage, error) {
	caller := request.Caller
	if caller.Role < o.Role {
		return nil, fault.New(fault.Forbidden, "%s needs the %s role, and this caller has %q", o.Name, o.Role, caller.Role.String())
	}
	if !o.OpenTo(caller) {
		return nil, fault.New(fault.Forbidden, "%s is outside this caller's scope, which is: %s", o.Name, caller.Allow)
	}
	arguments, err := conformArguments(schemaOf(o.input).tree, request.Arguments, o.Spec)
	if err != nil {
		return nil, err
	}
	if err := checkProject(caller, arguments); err != nil {
		return nil, err
	}
	if o.NeedsPerson && !o.WordsQuestion && !caller.Person {
		return nil, fault.Ask(o.Description, "%s needs a person to agree to it; use the meshbridge command", o.Name)
	}
	return o.run(&Call{Context: ctx, Caller: caller, request: request, ledger: l}, arguments)
}
