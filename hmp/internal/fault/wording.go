package fault

import (
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Path writes a JSON pointer's tokens as a field's path below root, such as relations[2].type.
// They are the caller's text, so long ones are cut.
func Path(root string, tokens iter.Seq[string]) string {
	path := []byte(root)
	for token := range tokens {
		if _, err := strconv.Atoi(token); err == nil {
			path = fmt.Appendf(path, "[%s]", token)
		} else {
			path = fmt.Appendf(path, ".%.60s", token)
		}
	}
	return fmt.Sprintf("%.200s", strings.TrimPrefix(string(path), "."))
}

// Describe names a value in an error.
func Describe(value gjson.Result) string {
	switch {
	case value.IsObject():
		return "an object"
	case value.IsArray():
		return "an array"
	case value.Type == gjson.String:
		return fmt.Sprintf("the string %.40q", value.Str)
	}
	return fmt.Sprintf("%.40s", value.Raw)
}
