package mcp_test

import (
	"context"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
)

// A member that the shortcut does not know sends a call the long way, through mcp-go.
func TestTheShortcutAnswersAsTheLibraryDoes(t *testing.T) {
	service := serviceFunc(func(_ context.Context, request hmp.Request) (json.RawMessage, error) {
		switch gjson.GetBytes(request.Arguments, "do").Str {
		case "fail":
			return nil, &hmp.Error{Kind: hmp.KindUnavailable, Message: "it is \"away\""}
		case "ask":
			return nil, &hmp.Error{Kind: hmp.KindNeedsPerson, Message: "ask"}
		case "indent":
			return json.RawMessage("{\n \"a\": 1\n}"), nil
		}
		return request.Arguments, nil
	})
	for _, id := range []any{0, 7, 999999999999999, "a \"b\" é"} {
		for _, arguments := range []string{`{}`, `{"do":"fail"}`, `{"do":"ask"}`, `{"do":"indent"}`, `{ "text" : "<a> \\ \" \n \u2028 \u0000 😀" }`} {
			call := toolCall(id, "mesh_status", arguments)
			var answers []any
			for _, message := range []string{call, strings.Replace(call, `"params":{`, `"params":{"unknown":1,`, 1)} {
				replies := exchange(t, service, handshake+message)
				delete(replies, "hello")
				for _, reply := range replies {
					answers = append(answers, reply.Value())
				}
			}
			if len(answers) != 2 || !reflect.DeepEqual(answers[0], answers[1]) {
				t.Errorf("%s was answered with %v", call, answers)
			}
		}
	}
}

func TestAMalformedCallNeverReachesTheService(t *testing.T) {
	service := serviceFunc(func(_ context.Context, request hmp.Request) (json.RawMessage, error) {
		t.Errorf("%s was called", request.Operation)
		return json.RawMessage("{}"), nil
	})
	call := toolCall(1, "mesh_status", "{}")
	for _, change := range [][2]string{{`"2.0"`, `"1.0"`}, {`"jsonrpc":"2.0",`, ``}, {"}}}", "}}"}, {"mesh_status", "token_create"}, {`"id":1`, `"id":1,"ID":2`}} {
		replies := exchange(t, service, handshake+strings.Replace(call, change[0], change[1], 1))
		delete(replies, "hello")
		refusals := 0
		for _, reply := range replies {
			if reply.Get("error").Exists() {
				refusals++
			}
		}
		if refusals != 1 {
			t.Errorf("%q got %v", change, replies)
		}
	}
}
