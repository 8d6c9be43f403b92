package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// An mcpClient drives a stdio MCP server, one call at a time. It does as little
// as it can, and the same for every server, so that the times are the server's.
type mcpClient struct {
	command *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Reader
	stderr  strings.Builder
	lastID  int64
}

func startMCP(command *exec.Cmd) (*mcpClient, error) {
	c := &mcpClient{command: command}
	in, inErr := command.StdinPipe()
	out, outErr := command.StdoutPipe()
	command.Stderr = &c.stderr
	if err := errors.Join(inErr, outErr, command.Start()); err != nil {
		return nil, err
	}
	c.in, c.out = in, bufio.NewReaderSize(out, 1<<16)
	_, _, err := c.request("initialize", json.RawMessage(`{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`))
	if err == nil {
		_, err = fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	}
	if err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

// call returns a tool's JSON result, and the time from sending the
// request to holding the whole reply. The arguments are encoded as JSON.
func (c *mcpClient) call(tool string, arguments any) (result gjson.Result, took time.Duration, err error) {
	result, took, err = c.request("tools/call", map[string]any{"name": tool, "arguments": arguments})
	if err == nil && result.Get("isError").Bool() {
		err = fmt.Errorf("%s: %s", tool, result.Get("content.0.text"))
	}
	if structured := result.Get("structuredContent"); structured.Exists() {
		return structured, took, err
	}
	return gjson.Parse(result.Get("content.0.text").Str), took, err
}

func (c *mcpClient) request(method string, params any) (result gjson.Result, took time.Duration, err error) {
	c.lastID++
	message, err := encodeRequest(c.lastID, method, params)
	if err != nil {
		return result, 0, err
	}
	sent := time.Now()
	if _, err := c.in.Write(message); err != nil {
		return result, 0, err
	}
	for {
		line, err := c.out.ReadString('\n')
		took = time.Since(sent)
		switch {
		case err != nil:
			return result, 0, fmt.Errorf("%s: the server hung up: %w", method, err)
		case gjson.Get(line, "id").Int() != c.lastID: // a notice
		case gjson.Get(line, "error").Exists():
			return result, 0, fmt.Errorf("%s: %s", method, gjson.Get(line, "error.message"))
		default:
			return gjson.Get(line, "result"), took, nil
		}
	}
}

func encodeRequest(id int64, method string, params any) ([]byte, error) {
	message, err := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": id, "method": method, "params": params})
	return append(message, '\n'), err
}

// exchange sends an encoded request, and returns the next line, which is good until the next call.
func (c *mcpClient) exchange(message []byte) ([]byte, error) {
	if _, err := c.in.Write(message); err != nil {
		return nil, err
	}
	return c.out.ReadSlice('\n')
}

func (c *mcpClient) pid() int { return c.command.Process.Pid }

// close ends the input, on which a server exits.
func (c *mcpClient) close() error {
	c.in.Close()
	if err := c.command.Wait(); err != nil {
		return fmt.Errorf("%s: %w\n%s", c.command, err, &c.stderr)
	}
	return nil
}
