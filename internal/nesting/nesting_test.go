package nesting

import (
	"strings"
	"testing"
)

func TestOnlyOpenBracketsOutsideStringsAreNesting(t *testing.T) {
	for text, want := range map[string]bool{
		`[[1]]`: false, `[[[1]]]`: true, `[{"a":{}}]`: true, `[[[`: true,
		`["[[[", "\"[[[", {}]`: false, `["\\", [[]]]`: true, "[" + strings.Repeat("[],", 99) + "[]]": false,
	} {
		if got := Over([]byte(text), 2); got != want {
			t.Errorf("%s is nested over 2 levels: got %t", text, got)
		}
	}
}
