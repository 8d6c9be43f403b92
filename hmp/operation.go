package hmp

import (
	"encoding/json"

	"github.com/meshbridge/meshbridge/hmp/internal/op"
)

// An Operation describes one row of the catalogue. Only those from Operations are of use.
type Operation struct {
	// Name is what a Request gives. It has only a to z, digits and underscores.
	Name, Title string
	// Description tells a model when to call it.
	Description string
	// Toolset is the group in which MCP offers it.
	Toolset string
	// Role is the least that a caller needs.
	Role Role
	// NeedsPerson says that it refuses every caller that is not a person. Others may refuse some arguments so.
	NeedsPerson bool
	// These are MCP's hints.
	ReadOnly, Destructive, Idempotent, OpenWorld bool

	row op.Operation
}

// Operations returns the catalogue, from which every door is made.
func Operations() []Operation {
	rows := unbound()
	operations := make([]Operation, len(rows))
	for i, row := range rows {
		operations[i] = Operation{
			Name: row.Name, Title: row.Title, Description: row.Description, Toolset: row.Toolset, Role: row.Role, NeedsPerson: row.NeedsPerson,
			ReadOnly: row.ReadOnly, Destructive: row.Destructive, Idempotent: row.Idempotent, OpenWorld: row.OpenWorld, row: row,
		}
	}
	return operations
}

// InputSchema returns the JSON Schema of the arguments.
func (o Operation) InputSchema() json.RawMessage { return o.row.InputSchema() }

// OutputSchema returns the JSON Schema of the result.
func (o Operation) OutputSchema() json.RawMessage { return o.row.OutputSchema() }

// OpenTo reports whether a caller's role and scope let it call the operation.
func (o Operation) OpenTo(caller Caller) bool { return o.row.OpenTo(caller) }

// Text returns a result as a model is to read it, which for most operations is the JSON itself.
func (o Operation) Text(result json.RawMessage) string {
	if o.row.Text == nil {
		return string(result)
	}
	return o.row.Text(result)
}
