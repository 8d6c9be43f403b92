package wiring

import (
	"context"
	"crypto/ed25519"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// A Node is what the doors and the daemon use of an *hmp.Node, beyond its exported methods.
type Node interface {
	DID() string
	// Awaited reports whether anyone beyond the node's home counts on it staying up:
	// a member on another machine, someone it has invited, a configured peer or folder,
	// or a contractor at work.
	Awaited() bool
	// Mirror makes the records say what a reading does. It writes only what differs,
	// in one batch. Its errors are *hmp.Error.
	Mirror(context.Context, Reading) (Differences, error)

	// Shelf returns the shelf with a name, which must not be a user's text. Erasure
	// can't find what is on it, so it must not quote records.
	Shelf(space string) Shelf
	// Cache is Shelf for values that quote records: any erasure empties it.
	Cache(space string) Shelf
	// Quoting returns a context under which a Cache's Put does nothing if anything has
	// been erased since. Take it before reading what is to be kept, or an erasure could
	// come between the reading and the Put, and miss the copy.
	Quoting(context.Context) (context.Context, error)
	// FS returns the filesystem for further folders inside the agent's own. What is
	// written there is encrypted whenever the agent is. A file can't be changed once it is closed.
	FS() vfs.FS

	// DoorKey returns the key with which a door signs for one purpose, and a voucher
	// that ties it to the node's DID. The key can't sign records.
	DoorKey(ctx context.Context, purpose string) (key ed25519.PrivateKey, proof string, err error)
	// Secret returns the 32 bytes in the agent's keys/NAME.key, which is hexadecimal
	// and made on first use. It is for a door whose protocol has a kind of key of its own.
	Secret(name string) ([]byte, error)
}

// A Hatch is embedded in hmp.Node, which thereby gains no exported method.
type Hatch struct{ node Node }

// NewHatch returns a hatch that Inside opens on node.
func NewHatch(node Node) Hatch { return Hatch{node} }

func (h Hatch) open() Node { return h.node }

// Inside takes an *hmp.Node.
func Inside(node interface{ open() Node }) Node { return node.open() }

// A Shelf is a door's own durable state, such as its tasks or cursors. It is
// kept in the node's store, and is neither signed nor shared.
type Shelf interface {
	// Get returns nil for a name that has no value.
	Get(ctx context.Context, name string) ([]byte, error)
	// Put is on disk when it returns.
	Put(ctx context.Context, name string, value []byte) error
	Delete(ctx context.Context, names ...string) error
	// All returns the values, without their names and in no order.
	All(ctx context.Context) ([][]byte, error)
}
