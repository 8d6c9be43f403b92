package mcp

import (
	"context"
	"encoding/json"
	"slices"

	wire "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/meshbridge/meshbridge/hmp"
)

func (d *door) addTools() {
	tools := make([]server.ServerTool, 0, len(d.tools))
	for _, operation := range d.tools {
		tools = append(tools, server.ServerTool{Tool: describe(operation), Handler: d.callTool})
	}
	d.server.AddTools(tools...)
}

func describe(operation hmp.Operation) wire.Tool {
	return wire.Tool{
		Name: operation.Name, Title: operation.Title, Description: operation.Description,
		RawInputSchema: operation.InputSchema(), RawOutputSchema: operation.OutputSchema(),
		Annotations: wire.ToolAnnotation{
			Title:        operation.Title, // where clients of 2025-03-26 look for it
			ReadOnlyHint: &operation.ReadOnly, DestructiveHint: &operation.Destructive,
			IdempotentHint: &operation.Idempotent, OpenWorldHint: &operation.OpenWorld,
		},
	}
}

func (d *door) filterTools(ctx context.Context, tools []wire.Tool) []wire.Tool {
	caller := callerFrom(ctx)
	return slices.DeleteFunc(slices.Clone(tools), func(tool wire.Tool) bool { return !d.tools[tool.Name].OpenTo(caller) })
}

// callTool leaves all checking to the catalogue, which repairs what hosts mangle.
func (d *door) callTool(ctx context.Context, call wire.CallToolRequest) (*wire.CallToolResult, error) {
	request := hmp.Request{Operation: call.Params.Name, Arguments: call.Params.RawArguments, Caller: callerFrom(ctx)}
	if meta := call.Params.Meta; meta != nil {
		request.Progress = d.progressTo(ctx, meta.ProgressToken)
	}
	result, err := d.service.Call(ctx, request)
	if err != nil && hmp.AsError(err).Kind == hmp.KindNeedsPerson {
		return d.askPerson(ctx, request, hmp.AsError(err), call.Params.MultiRoundTripParams), nil
	}
	return d.toolResult(request.Operation, result, err), nil
}

// toolResult makes each form complete by itself, since hosts show a model one or the other.
func (d *door) toolResult(name string, result json.RawMessage, err error) *wire.CallToolResult {
	if err != nil {
		failure := hmp.AsError(err)
		if failure.Kind == hmp.KindUnavailable {
			return wire.NewToolResultError(failure.Message + "; try again shortly")
		}
		return wire.NewToolResultError(failure.Message)
	}
	text := d.tools[name].Text(result)
	return &wire.CallToolResult{Content: []wire.Content{wire.NewTextContent(text)}, RawStructuredContent: result}
}

func (d *door) progressTo(ctx context.Context, token wire.ProgressToken) func(hmp.Progress) {
	if token == nil {
		return nil
	}
	last := -1
	return func(progress hmp.Progress) {
		if progress.Done <= last { // the protocol wants each notice to be an advance
			return
		}
		last = progress.Done
		notice := map[string]any{"progressToken": token, "progress": progress.Done}
		if progress.Total > 0 {
			notice["total"] = progress.Total
		}
		if progress.Message != "" {
			notice["message"] = progress.Message
		}
		if err := d.server.SendNotificationToClient(ctx, "notifications/progress", notice); err != nil {
			d.logger.Debug("dropped a progress notice", "error", err)
		}
	}
}
