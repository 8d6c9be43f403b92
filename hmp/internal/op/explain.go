package op

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/invopop/jsonschema"

	"github.com/meshbridge/meshbridge/hmp/internal/fault"
)

// expectation says in words what a schema accepts.
func expectation(schema *jsonschema.Schema) string {
	switch schema.Type {
	case "object":
		if len(schema.Required) > 0 {
			return "an object with " + strings.Join(schema.Required, ", ")
		}
		return "an object"
	case "array":
		return "an array, each item " + expectation(schema.Items)
	case "boolean":
		return "true or false"
	case "integer":
		return "a whole number" + bounds(schema)
	case "number":
		return "a number" + bounds(schema)
	}
	if len(schema.Enum) == 0 {
		return "a string"
	}
	choices := make([]string, len(schema.Enum))
	for i, choice := range schema.Enum {
		choices[i] = fmt.Sprint(choice)
	}
	return "one of " + strings.Join(choices, ", ")
}

func bounds(schema *jsonschema.Schema) string {
	switch low, high := schema.Minimum, schema.Maximum; {
	case low != "" && high != "":
		return fmt.Sprintf(" from %s to %s", low, high)
	case low != "":
		return fmt.Sprintf(" of %s or more", low)
	case high != "":
		return fmt.Sprintf(" up to %s", high)
	}
	return ""
}

func unknownField(schema *jsonschema.Schema, path, name string) error {
	var known []string
	for property := schema.Properties.Oldest(); property != nil; property = property.Next() {
		known = append(known, property.Key)
	}
	// The name is the caller's text, so control characters are escaped.
	quoted := fmt.Sprintf("%.60q", name)
	field := join(path, quoted[1:len(quoted)-1])
	if len(known) == 0 {
		return fault.Field(field, "is not known; no arguments are taken here")
	}
	return fault.Field(field, "is not known; the known ones are %s", strings.Join(known, ", "))
}

// decodingFault names the argument whose type refused its text, such as an id or a time.
func decodingFault(err error) error {
	semantic, ok := errors.AsType[*jsonv2.SemanticError](err)
	if !ok || semantic.Err == nil {
		return fault.Field("arguments", "%v", err)
	}
	if known, ok := errors.AsType[*fault.Error](semantic.Err); ok {
		return known
	}
	return fault.Field(cmp.Or(fault.Path("", semantic.JSONPointer.Tokens()), "arguments"), "%v", semantic.Err)
}
