// Package nodetest opens real nodes for tests, in memory, and checks every
// result against its operation's output schema.
package nodetest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

// A Node calls an hmp.Node as one caller, the owner unless As says otherwise.
type Node struct {
	*hmp.Node
	inside
	Options hmp.Options
	Caller  hmp.Caller
	t       testing.TB
	port    *port // nil unless it is on a Net
}

// inside lends a Node the methods that doors use, one level below those of hmp.Node.
type inside struct{ wiring.Node }

// Connect adds a connector to a node's options.
func Connect(connector hmp.Connector) func(*hmp.Options) {
	return func(o *hmp.Options) { o.Connectors = append(o.Connectors, connector) }
}

// New opens a node that is closed when the test ends. Its filesystem is a new
// one in memory, unless configure sets another or a Home.
func New(t testing.TB, configure ...func(*hmp.Options)) *Node {
	t.Helper()
	var options hmp.Options
	for _, change := range configure {
		change(&options)
	}
	if options.Home == "" {
		options.Home = "/home"
		if options.FS == nil {
			options.FS = vfs.NewMem()
		}
	}
	node, err := hmp.Open(options)
	if err != nil {
		t.Fatalf("open node: %v", err)
	}
	t.Cleanup(func() {
		if err := node.Close(); err != nil {
			t.Errorf("close node: %v", err)
		}
	})
	return &Node{Node: node, inside: inside{wiring.Inside(node)}, Options: options, Caller: hmp.Owner(), t: t}
}

// Reopen closes the node and opens it again from its files.
func (n *Node) Reopen() *Node {
	n.t.Helper()
	if err := n.Close(); err != nil {
		n.t.Fatalf("close node: %v", err)
	}
	reopened := New(n.t, func(options *hmp.Options) { *options = n.Options })
	reopened.port = n.port
	return reopened
}

// As returns the same node, called by someone else.
func (n *Node) As(caller hmp.Caller) *Node {
	other := *n
	other.Caller = caller
	return &other
}

// Try calls an operation. With values, arguments is a format in which each %s
// stands for one value written as JSON.
func (n *Node) Try(operation, arguments string, values ...any) (gjson.Result, *hmp.Error) {
	n.t.Helper()
	result, err := n.Call(n.t.Context(), hmp.Request{Operation: operation, Arguments: Arguments(arguments, values...), Caller: n.Caller})
	if err != nil {
		return gjson.Result{}, hmp.AsError(err)
	}
	if err := checkResult(operation, result); err != nil {
		n.t.Errorf("%s broke its output schema: %v\n%s", operation, err, result)
	}
	return gjson.ParseBytes(result), nil
}

// Do is Try for a call that must succeed.
func (n *Node) Do(operation, arguments string, values ...any) gjson.Result {
	n.t.Helper()
	result, err := n.Try(operation, arguments, values...)
	if err != nil {
		n.t.Fatalf("%s %.300s: %v", operation, Arguments(arguments, values...), err)
	}
	return result
}

// Refuses is Try for a call that must fail with that kind of error.
func (n *Node) Refuses(kind hmp.ErrorKind, operation, arguments string, values ...any) *hmp.Error {
	n.t.Helper()
	result, err := n.Try(operation, arguments, values...)
	if err == nil || err.Kind != kind {
		n.t.Fatalf("%s %.300s: want a %s error, got %#v %.300s", operation, Arguments(arguments, values...), kind, err, result.Raw)
	}
	return err
}

// Arguments fills a format as Try does. A gjson.Result stands for its own JSON.
func Arguments(format string, values ...any) json.RawMessage {
	if len(values) == 0 {
		return json.RawMessage(format)
	}
	encoded := make([]any, len(values))
	for i, value := range values {
		if result, ok := value.(gjson.Result); ok {
			value = json.RawMessage(result.Raw)
		}
		text, err := json.Marshal(value)
		if err != nil {
			panic(err)
		}
		encoded[i] = text
	}
	return fmt.Appendf(nil, format, encoded...)
}

// Expect fails the test unless the JSON at a gjson path is want.
func Expect(t testing.TB, result gjson.Result, path, want string) {
	t.Helper()
	if got := result.Get(path).Raw; strings.TrimSpace(got) != want {
		t.Errorf("%s = %s, want %s\nin %.2000s", path, got, want, result.Raw)
	}
}

var outputSchemas = sync.OnceValue(func() map[string]func() (*jsonschema.Schema, error) {
	schemas := map[string]func() (*jsonschema.Schema, error){}
	for _, operation := range hmp.Operations() {
		schemas[operation.Name] = sync.OnceValues(func() (*jsonschema.Schema, error) {
			document, err := jsonschema.UnmarshalJSON(bytes.NewReader(operation.OutputSchema()))
			if err != nil {
				return nil, err
			}
			compiler := jsonschema.NewCompiler()
			if err := compiler.AddResource("output.json", document); err != nil {
				return nil, err
			}
			return compiler.Compile("output.json")
		})
	}
	return schemas
})

func checkResult(operation string, result []byte) error {
	schema, err := outputSchemas()[operation]()
	if err != nil {
		return err
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(result))
	if err != nil {
		return err
	}
	return schema.Validate(document)
}
