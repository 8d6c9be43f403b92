// Package mcpcall calls the tools of other people's MCP servers.
package mcpcall

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	wire "github.com/mark3labs/mcp-go/mcp"
)

// A ToolCall is one call of another server's tool, in a session of its own. The
// client offers the server nothing in return: no roots, sampling or elicitation.
type ToolCall struct {
	Tool      string
	Arguments map[string]any
	// Version is reported to the server.
	Version string
}

// A ToolResult is what a tool that succeeded gave.
type ToolResult struct {
	// Structured is nil unless the tool gave structured content.
	Structured json.RawMessage
	// Text is its text parts, each on a line.
	Text string
}

// A ToolError is a tool's own report that it failed.
type ToolError struct{ Text string }

func (e *ToolError) Error() string { return e.Text }

// The library would log what servers say.
var silence = slog.New(slog.DiscardHandler)

// OverStdio calls a server that the caller has started, and closes its input.
// Whoever starts it limits its time and its output.
func (c ToolCall) OverStdio(ctx context.Context, fromServer io.Reader, toServer io.WriteCloser) (ToolResult, error) {
	pipes := transport.NewIO(fromServer, toServer, nil)
	transport.WithCommandLogger(silence)(pipes)
	return c.over(ctx, pipes)
}

// OverHTTP calls a server by streamable HTTP or, if it is older than that, by SSE.
// The client given supplies credentials and limits.
func (c ToolCall) OverHTTP(ctx context.Context, url string, web *http.Client) (ToolResult, error) {
	streamable, err := transport.NewStreamableHTTP(url, transport.WithHTTPBasicClient(web), transport.WithHTTPLogger(silence))
	if err != nil {
		return ToolResult{}, err
	}
	result, err := c.over(ctx, streamable)
	if !errors.Is(err, transport.ErrLegacySSEServer) {
		return result, err
	}
	events, err := transport.NewSSE(url, transport.WithHTTPClient(web), transport.WithSSELogger(silence))
	if err != nil {
		return ToolResult{}, err
	}
	return c.over(ctx, events, client.WithLegacyProtocolOnly()) //nolint:staticcheck // servers on this old transport know no newer handshake
}

func (c ToolCall) over(ctx context.Context, link transport.Interface, options ...client.ClientOption) (ToolResult, error) {
	session := client.NewClient(link, options...)
	defer session.Close()
	if err := session.Start(ctx); err != nil {
		return ToolResult{}, err
	}
	var greeting wire.InitializeRequest
	greeting.Params.ClientInfo = wire.Implementation{Name: "meshbridge", Version: c.Version}
	if _, err := session.Initialize(ctx, greeting); err != nil {
		return ToolResult{}, err
	}
	// Listing also tells the library which arguments the tool wants as headers.
	if err := c.checkOffered(ctx, session); err != nil {
		return ToolResult{}, err
	}
	var request wire.CallToolRequest
	request.Params.Name, request.Params.Arguments = c.Tool, c.Arguments
	if c.Arguments == nil {
		request.Params.Arguments = map[string]any{}
	}
	result, err := session.CallTool(ctx, request)
	if err != nil {
		return ToolResult{}, err
	}
	return resultOf(result)
}

func (c ToolCall) checkOffered(ctx context.Context, session *client.Client) error {
	listed, err := session.ListTools(ctx, wire.ListToolsRequest{})
	if err != nil {
		return err
	}
	var names []string
	for _, tool := range listed.Tools {
		if tool.Name == c.Tool {
			return nil
		}
		names = append(names, tool.Name)
	}
	return fmt.Errorf("the server has no tool %q; it has %s", c.Tool, strings.Join(names, ", "))
}

func resultOf(result *wire.CallToolResult) (ToolResult, error) {
	var texts []string
	for _, part := range result.Content {
		if text, ok := wire.AsTextContent(part); ok {
			texts = append(texts, text.Text)
		}
	}
	text := strings.Join(texts, "\n")
	switch {
	case result.IsError:
		return ToolResult{}, &ToolError{text}
	case result.StructuredContent == nil:
		return ToolResult{Text: text}, nil
	}
	return ToolResult{Structured: result.RawStructuredContent, Text: text}, nil
}
