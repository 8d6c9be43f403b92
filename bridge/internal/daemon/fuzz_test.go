package daemon

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/bridge/internal/config"
	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/mcp"
)

// FuzzLocalInput covers what the user's own programs send: frames on the socket, lines
// on stdio, and the config. They share a target to share its time.
func FuzzLocalInput(f *testing.F) {
	const socket, stdio, settings = 0, 1, 2
	f.Add(uint8(socket), slices.Concat(
		frame(1, `{"operation":"echo","caller":{},"wants_progress":true}`+"\n{}"), frame(2, "not JSON"),
		frame(0, `{"jsonrpc":"2.0","id":1,"method":"hello"}`), frame(0, `{"jsonrpc":"2.0","method":"cancel","params":1}`)))
	for _, line := range []string{
		`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"c"}}}`,
		`{"jsonrpc":"2.0","id":"a","method":"tools/call","params":{"name":"concept_get","arguments":{"concept":"x"},"_meta":{"progressToken":1}}}` + "\r\n" +
			`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"a"}}`,
		"\ufeff" + `{"jsonrpc":"2.0","id":2,"method":"prompts/list"}` + "\n[]\n" + `{"jsonrpc":"2.0","id":3,"result":{}}`,
	} {
		f.Add(uint8(stdio), []byte(line))
	}
	comment := regexp.MustCompile(`(?m)^\s*#.*\n`)
	for _, example := range []string{"configs/config", "examples/router/config", "examples/validators/validator", "examples/voting/config"} {
		content, err := os.ReadFile("../../../" + example + ".yaml")
		if err != nil {
			f.Fatal(err)
		}
		f.Add(uint8(settings), comment.ReplaceAll(content, nil))
	}
	f.Add(uint8(settings), []byte("mesh: &m {heartbeat: 5s}\nagents: {b: {mesh: *m}}\nprojects: {'-': {keep: mesh}}\na2a: {agents: {x: {url: 'http://127.0.0.1'}}}\n"))
	path := filepath.Join(f.TempDir(), "config.yaml")
	f.Fuzz(func(t *testing.T, which uint8, input []byte) {
		switch which % 3 {
		case socket:
			fuzzSocket(t, input)
		case stdio:
			fuzzStdio(t, input)
		case settings:
			fuzzSettings(t, path, input)
		}
	})
}

func frame(call uint64, content string) []byte {
	return append(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, call), uint32(len(content))), content...)
}

// eachFrame visits the whole frames, and returns what follows them.
func eachFrame(input []byte, visit func(call uint64, content []byte)) []byte {
	for len(input) >= frameHeaderSize {
		end := frameHeaderSize + int64(binary.BigEndian.Uint32(input[8:]))
		if end > int64(len(input)) {
			break
		}
		visit(binary.BigEndian.Uint64(input), input[frameHeaderSize:end])
		input = input[end:]
	}
	return input
}

// A recording is a connection that plays its input and keeps what is written.
type recording struct {
	net.Conn
	in  io.Reader
	mu  sync.Mutex
	out []byte
}

func (r *recording) Read(p []byte) (int, error)       { return r.in.Read(p) }
func (r *recording) Close() error                     { return nil }
func (r *recording) SetWriteDeadline(time.Time) error { return nil }

func (r *recording) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.out = append(r.out, p...)
	return len(p), nil
}

// fuzzSocket holds that the operation gets only what a whole frame held, and that only whole frames come back.
func fuzzSocket(t *testing.T, input []byte) {
	var sent [][]byte
	rest := eachFrame(input, func(call uint64, content []byte) {
		var message struct{ Method string }
		if _, arguments, _ := bytes.Cut(content, []byte("\n")); call != 0 {
			sent = append(sent, arguments)
		} else if _ = json.Unmarshal(content, &message); message.Method == methodBackup {
			t.Skip("there is no node")
		}
	})
	if len(rest) >= frameHeaderSize && binary.BigEndian.Uint32(rest[8:]) <= maxFrame {
		input = input[:len(input)-len(rest)+frameHeaderSize-1] // room for a gigabyte is slow to make
	}
	d := &Daemon{logger: slog.New(slog.DiscardHandler), connected: t.Context(), leave: func(error) {}}
	d.service = serviceFunc(func(_ context.Context, request hmp.Request) (json.RawMessage, error) {
		if !slices.ContainsFunc(sent, func(arguments []byte) bool { return bytes.Equal(arguments, request.Arguments) }) {
			t.Errorf("the arguments %q were never sent", request.Arguments)
		}
		return request.Arguments, nil
	})
	conn := &recording{in: bytes.NewReader(input)}
	d.serveSession(conn)
	d.calls.Wait()
	conn.mu.Lock()
	defer conn.mu.Unlock()
	results := 0
	torn := eachFrame(conn.out, func(call uint64, content []byte) {
		if call != 0 {
			results++
		} else if !json.Valid(content) {
			t.Errorf("the message %q is not JSON", content)
		}
	})
	if len(torn) > 0 || results > len(sent) {
		t.Errorf("%d calls drew %d results, and then %q", len(sent), results, torn)
	}
}

// fuzzStdio holds that only protocol is written, and that the host is still served afterwards.
func fuzzStdio(t *testing.T, input []byte) {
	const last = "\n" + `{"jsonrpc":"2.0","id":"last","method":"ping"}` + "\n"
	var out bytes.Buffer
	empty := serviceFunc(func(context.Context, hmp.Request) (json.RawMessage, error) { return []byte("{}"), nil })
	check(t, mcp.ServeStdio(t.Context(), empty, hmp.Caller{Role: hmp.RoleVote}, mcp.Options{}, io.MultiReader(bytes.NewReader(input), strings.NewReader(last)), &out))
	served := false
	for line := range bytes.Lines(out.Bytes()) {
		if !json.Valid(line) || gjson.GetBytes(line, "jsonrpc").Str != "2.0" {
			t.Errorf("%q is not JSON-RPC", line)
		}
		served = served || (gjson.GetBytes(line, "id").Str == "last" && gjson.GetBytes(line, "result").Exists())
	}
	if !served {
		t.Errorf("the last ping got no answer in %q", &out)
	}
}

// fuzzSettings holds that a refusal names the file, and that a byte order mark changes nothing.
func fuzzSettings(t *testing.T, path string, content []byte) {
	if bytes.Contains(content, []byte("token_file")) || bytes.ContainsAny(content, "\\\x00") {
		t.Skip("it may name another file to read")
	}
	load := func(content []byte) (config.Config, error) {
		check(t, os.WriteFile(path, content, 0o600))
		return config.Load(path)
	}
	plain, err := load(content)
	if err != nil {
		if !strings.HasPrefix(err.Error(), path+": ") || len(err.Error()) > 2000+4*len(content) {
			t.Errorf("the refusal is %.300q", err)
		}
		return
	}
	if len(content) > 0 && content[0] < 0x80 {
		marked, err := load(append([]byte("\ufeff"), content...))
		if err != nil || !reflect.DeepEqual([]any{plain.Mesh, plain.HTTP, plain.Projects}, []any{marked.Mesh, marked.HTTP, marked.Projects}) {
			t.Errorf("with a byte order mark it gave other settings, or %v", err)
		}
	}
}
