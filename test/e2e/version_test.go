package e2e_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/internal/testkit"
)

func TestEveryDoorReportsTheSameVersion(t *testing.T) {
	t.Parallel()
	sandbox := testkit.NewSandbox(t, "home")
	address := sandbox.Serve()
	stdio := sandbox.Command("mcp")
	stdio.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}` + "\n")
	reported := map[string]string{
		"version": gjson.Get(sandbox.Run("version", "--json"), "version").Str,
		"status":  gjson.Get(sandbox.Run("status", "--json"), "daemon.version").Str,
		"mcp":     gjson.Get(testkit.Output(t, stdio), "result.serverInfo.version").Str,
	}
	for route, field := range map[string]string{
		"/healthz": "version", "/health": "version", "/openapi.json": "info.version", "/.well-known/agent-card.json": "version", "/.well-known/agent.json": "version",
	} {
		response, err := http.Get(address + route)
		check(t, err)
		body, err := io.ReadAll(response.Body)
		response.Body.Close()
		check(t, err)
		reported[route] = gjson.GetBytes(body, field).Str
	}
	want := sandbox.Run("--version")
	for door, version := range reported {
		if "meshbridge "+version+"\n" != want {
			t.Errorf("%s reports %q, and --version %q", door, version, want)
		}
	}
}
