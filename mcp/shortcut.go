package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	wire "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
)

// An encodedLine is a whole message, ready to send.
type encodedLine []byte

// shortcut answers an ordinary tool call, which mcp-go would decode four times
// and encode twice. It returns nil for all else: whatever is malformed, belongs
// to the stateless era, or needs a person.
func (d *door) shortcut(ctx context.Context, r *request) wire.JSONRPCMessage {
	call, ordinary := readToolCall(r.message)
	operation, offered := d.tools[call.name]
	caller := callerFrom(ctx)
	if !ordinary || !offered || !operation.OpenTo(caller) {
		return nil
	}
	result, err := d.service.Call(ctx, hmp.Request{Operation: call.name, Arguments: call.arguments, Caller: caller, Progress: d.progressTo(ctx, call.progressToken)})
	if err != nil && hmp.AsError(err).Kind == hmp.KindNeedsPerson {
		return nil // nothing has changed, so mcp-go may make the call again and ask
	}
	if err != nil || bytes.ContainsRune(result, '\n') {
		return wire.NewJSONRPCResultResponse(wire.NewRequestId(json.RawMessage(r.id)), d.toolResult(call.name, result, err))
	}
	text := operation.Text(result)
	line := make([]byte, 0, 128+len(text)*5/4+len(result))
	line = append(append(line, `{"jsonrpc":"2.0","id":`...), r.id...)
	line, _ = jsontext.AppendQuote(append(line, `,"result":{"content":[{"type":"text","text":`...), text) // it mends invalid UTF-8
	line = append(append(line, `}],"structuredContent":`...), result...)
	return encodedLine(append(line, "}}\n"...))
}

type toolCall struct {
	name          string
	arguments     json.RawMessage
	progressToken wire.ProgressToken
}

// readToolCall accepts only the members that it knows, so that nothing is passed over.
func readToolCall(message []byte) (call toolCall, ordinary bool) {
	if !jsontext.Value(message).IsValid() { // which refuses repeated names too
		return call, false
	}
	members := 0
	ordinary = all(gjson.ParseBytes(message), func(name string, value gjson.Result) bool {
		switch members++; name {
		case "jsonrpc":
			return value.Str == wire.JSONRPC_VERSION
		case "id":
			return value.Type == gjson.String || (len(value.Raw) < 16 && strings.Trim(value.Raw, "0123456789") == "")
		case "method":
			return value.Str == string(wire.MethodToolsCall)
		}
		return name == "params" && all(value, call.readParameter)
	})
	return call, ordinary && members == 4
}

func (c *toolCall) readParameter(name string, value gjson.Result) bool {
	switch name {
	case "name":
		c.name = value.Str
		return true
	case "arguments":
		c.arguments = json.RawMessage(value.Raw)
		return value.IsObject()
	}
	return name == "_meta" && all(value, func(name string, value gjson.Result) bool {
		if name == "progressToken" && value.Type != gjson.Null {
			c.progressToken = json.RawMessage(value.Raw)
		}
		return !strings.HasPrefix(name, "io.modelcontextprotocol/")
	})
}

// all reports whether a value is an object whose every member passes a test.
func all(object gjson.Result, test func(name string, value gjson.Result) bool) bool {
	passed := object.IsObject()
	object.ForEach(func(name, value gjson.Result) bool {
		passed = passed && test(name.Str, value)
		return passed
	})
	return passed
}
