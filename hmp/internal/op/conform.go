package op

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/invopop/jsonschema"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/internal/nesting"
)

var errTooDeep = fault.At(fault.TooLarge, "arguments", "are nested over %d levels deep; flatten them", nesting.Max)

// conformArguments checks arguments against a schema and repairs what hosts
// are known to mangle: arrays, objects, numbers and booleans sent as JSON
// strings, and null or "" for an argument that was meant to be left out.
func conformArguments(schema *jsonschema.Schema, arguments []byte, spec Spec) ([]byte, error) {
	if trimmed := bytes.TrimSpace(arguments); len(trimmed) == 0 || string(trimmed) == "null" {
		arguments = []byte("{}")
	}
	if nesting.Over(arguments, nesting.Max) {
		return nil, errTooDeep
	}
	// encoding/json, unlike gjson, says where the fault is.
	if !json.Valid(arguments) {
		return nil, fault.Field("arguments", "not valid JSON: %v", json.Unmarshal(arguments, new(struct{})))
	}
	c := conformer{in: arguments, ignoreUnknown: spec.IgnoreUnknown, anyCase: spec.AnyCase}
	// Nothing changes the arguments, or keeps a part of the string. ParseBytes would copy them.
	err := c.value(schema, gjson.Parse(unsafe.String(unsafe.SliceData(arguments), len(arguments))), "")
	return c.out, err
}

type conformer struct {
	in, out       []byte
	departed      bool // until then, out is the start of in
	ignoreUnknown bool
	anyCase       bool
}

// emit adds to the output, which takes no memory while it is the same as the input.
func (c *conformer) emit(text string) {
	if end := len(c.out) + len(text); !c.departed && end <= len(c.in) && string(c.in[len(c.out):end]) == text {
		c.out = c.in[:end]
		return
	}
	if !c.departed {
		c.out, c.departed = append(make([]byte, 0, len(c.in)), c.out...), true
	}
	c.out = append(c.out, text...)
}

func (c *conformer) value(schema *jsonschema.Schema, v gjson.Result, path string) error {
	if v.Type == gjson.String && schema.Type != "string" && schema.Type != "" && json.Valid([]byte(v.Str)) {
		if nesting.Over([]byte(v.Str), nesting.Max) {
			return errTooDeep
		}
		if inner := gjson.Parse(strings.TrimSpace(v.Str)); hasType(inner, schema.Type) {
			v = inner
		}
	}
	if !hasType(v, schema.Type) {
		return fault.Field(cmp.Or(path, "arguments"), "must be %s, not %s", expectation(schema), fault.Describe(v))
	}
	switch schema.Type {
	case "object":
		return c.object(schema, v, path)
	case "array":
		return c.array(schema, v, path)
	case "string":
		c.emit(v.Raw)
		return checkString(schema, v.Str, path)
	case "integer":
		c.emit(strconv.FormatInt(v.Int(), 10))
	default:
		c.emit(v.Raw)
	}
	return checkRange(schema, v, path)
}

func (c *conformer) object(schema *jsonschema.Schema, v gjson.Result, path string) (err error) {
	if schema.Properties == nil {
		c.emit(v.Raw)
		return nil
	}
	var given []string
	c.emit("{")
	v.ForEach(func(key, member gjson.Result) bool {
		if c.anyCase {
			key = respell(schema, key)
		}
		property, known := schema.Properties.Get(key.Str)
		switch {
		case !known && !c.ignoreUnknown:
			err = unknownField(schema, path, key.Str)
		case !known || leftOut(property, member):
		case slices.Contains(given, key.Str):
			err = fault.Field(join(path, key.Str), "is given twice; give it once")
		default:
			if len(given) > 0 {
				c.emit(",")
			}
			given = append(given, key.Str)
			c.emit(key.Raw)
			c.emit(":")
			err = c.value(property, member, join(path, key.Str))
		}
		return err == nil
	})
	c.emit("}")
	for _, name := range schema.Required {
		if err == nil && !slices.Contains(given, name) {
			err = fault.Field(join(path, name), "is required; give %s", expectation(schema.Properties.Value(name)))
		}
	}
	return err
}

// respell returns the schema's name for a key that differs from it only in case and underscores.
func respell(schema *jsonschema.Schema, key gjson.Result) gjson.Result {
	if _, exact := schema.Properties.Get(key.Str); exact {
		return key
	}
	bare := strings.ReplaceAll(key.Str, "_", "")
	for name := range schema.Properties.KeysFromOldest() {
		if strings.EqualFold(bare, strings.ReplaceAll(name, "_", "")) {
			return gjson.Parse(strconv.Quote(name))
		}
	}
	return key
}

func leftOut(property *jsonschema.Schema, v gjson.Result) bool {
	freeText := property.Type == "string" && len(property.Enum) == 0
	return v.Type == gjson.Null || (v.Raw == `""` && !freeText)
}

func (c *conformer) array(schema *jsonschema.Schema, v gjson.Result, path string) (err error) {
	count := uint64(0)
	c.emit("[")
	v.ForEach(func(_, item gjson.Result) bool {
		if schema.MaxItems != nil && count == *schema.MaxItems {
			err = fault.At(fault.TooLarge, path, "holds more than %d items; send them in several calls", count)
			return false
		}
		if count > 0 {
			c.emit(",")
		}
		err = c.value(schema.Items, item, path+"["+strconv.FormatUint(count, 10)+"]")
		count++
		return err == nil
	})
	c.emit("]")
	if err == nil && schema.MinItems != nil && count < *schema.MinItems {
		return fault.Field(path, "needs at least %d item(s)", *schema.MinItems)
	}
	return err
}

func checkString(schema *jsonschema.Schema, text, path string) error {
	switch {
	case len(schema.Enum) > 0 && !slices.Contains(schema.Enum, any(text)):
		return fault.Field(path, "must be %s, not %.60q", expectation(schema), text)
	case schema.MinLength != nil && *schema.MinLength > 0 && strings.TrimSpace(text) == "":
		return fault.Field(path, "is blank; give some text")
	case schema.MaxLength != nil && uint64(utf8.RuneCountInString(text)) > *schema.MaxLength:
		return fault.At(fault.TooLarge, path, "has %d characters; the limit is %d", utf8.RuneCountInString(text), *schema.MaxLength)
	}
	return nil
}

func checkRange(schema *jsonschema.Schema, v gjson.Result, path string) error {
	low, lowErr := schema.Minimum.Float64()
	high, highErr := schema.Maximum.Float64()
	if (lowErr == nil && v.Num < low) || (highErr == nil && v.Num > high) {
		return fault.Field(path, "must be %s, not %.40s", expectation(schema), v.Raw)
	}
	return nil
}

func hasType(v gjson.Result, jsonType string) bool {
	switch jsonType {
	case "object":
		return v.IsObject()
	case "array":
		return v.IsArray()
	case "string":
		return v.Type == gjson.String
	case "boolean":
		return v.IsBool()
	case "number":
		return v.Type == gjson.Number
	case "integer":
		return v.Type == gjson.Number && v.Num == math.Trunc(v.Num) && math.Abs(v.Num) <= 1<<53
	}
	return true
}

func join(path, name string) string {
	if path == "" {
		return name
	}
	return path + "." + name
}
