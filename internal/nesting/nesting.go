// Package nesting measures the depth of JSON text, so that what is too deep can be refused unparsed.
package nesting

import (
	"bytes"
)

// Max is how deep the arrays and objects of a call's arguments may go.
// Walking a value with gjson takes its size times its depth.
const Max = 128

// Over reports whether JSON text, valid or not, goes deeper than some levels.
func Over(text []byte, levels int) bool {
	if bytes.Count(text, []byte{'['})+bytes.Count(text, []byte{'{'}) <= levels {
		return false
	}
	depth, inString := 0, false
	for i := 0; i < len(text) && depth <= levels; i++ {
		switch c := text[i]; {
		case inString && c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		}
	}
	return depth > levels
}
