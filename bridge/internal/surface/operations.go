package main

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
)

func listOperation(operation hmp.Operation) {
	subject := "operation " + operation.Name
	fact("%s role %s", subject, operation.Role)
	fact("%s toolset %s", subject, operation.Toolset)
	if operation.ReadOnly {
		fact("%s read-only", subject)
	}
	listSchema(subject+".in", gjson.ParseBytes(operation.InputSchema()), true)
	listSchema(subject+".out", gjson.ParseBytes(operation.OutputSchema()), false)
}

func listSchema(path string, schema gjson.Result, isInput bool) {
	kind := cmp.Or(schema.Get("type").String(), "any")
	if choices := schema.Get("enum").Array(); len(choices) > 0 {
		kind = "choice"
		for _, choice := range choices {
			fact("%s may be %s", path, choice)
		}
	}
	fact("%s %s", path, kind)
	required := schema.Get("required").Array()
	for name, property := range schema.Get("properties").ForEach {
		listSchema(path+"."+name.Str, property, isInput)
		if isInput {
			need(path+"."+name.Str, slices.ContainsFunc(required, func(r gjson.Result) bool { return r.Str == name.Str }))
		}
	}
	for step, keyword := range map[string]string{".[]": "items", ".*": "additionalProperties"} {
		if inner := schema.Get(keyword); inner.IsObject() {
			listSchema(path+step, inner, isInput)
		}
	}
}
