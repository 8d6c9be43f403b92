package docs_test

import (
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/meshbridge/meshbridge/internal/testhub"
)

// programs are all that a block may run. The others are part of any POSIX system, but for curl.
var programs = []string{"meshbridge", "curl", "cat", "cp", "echo", "export", "grep", "head", "ls", "mkdir", "mv", "printf", "rm", "unset"}

var (
	address = regexp.MustCompile(`\w+://[^/\s"']+|\b(?:\d+\.){3}\d+`)
	local   = regexp.MustCompile(`^(\w+://)?127\.0\.0\.1(:\d+)?$`)
)

// escape says why a step might reach beyond its sandbox and loopback. Such a step is never run.
func (s step) escape() string {
	text := s.text
	for _, call := range s.calls {
		host, _ := flagValue(call, "--host")
		said := " " + strings.Join(call, " ") + " "
		switch {
		case !slices.Contains(programs, call[0]):
			return "it needs " + call[0]
		case call[0] == "curl" && !slices.ContainsFunc(call, func(word string) bool { return strings.HasPrefix(word, "http://127.0.0.1:") }):
			return "it does not call http://127.0.0.1:PORT"
		case slices.ContainsFunc(call, func(word string) bool { return strings.HasPrefix(word, "/") }):
			return "it names an absolute path"
		case slices.Contains(call, "invite") && !local.MatchString(host), slices.Contains(call, "--blackboard-expose"), slices.Contains(call, "--listen"):
			return "it listens beyond loopback"
		case !slices.Contains(call, "--print") && (strings.Contains(said, " setup wifi ") || slices.Contains(call, "neighbours") || slices.Contains(call, "service")):
			return "it uses this machine's network or its service manager"
		}
		if public, given := flagValue(call, "--url"); given && slices.Contains(call, "serve") {
			text = strings.Replace(text, public, "", 1) // it is only printed
		}
	}
	for _, named := range address.FindAllString(text, -1) {
		if !local.MatchString(named) {
			return "it names " + named
		}
	}
	return ""
}

func TestNothingRunsBeyondTheSandbox(t *testing.T) {
	t.Parallel()
	for command, escapes := range map[string]bool{
		"meshbridge invite": true, "X=$(meshbridge invite --host 10.0.0.1)": true, "meshbridge invite --host 127.0.0.1": false,
		"meshbridge serve --listen ::": true, "meshbridge serve --manifold ws://hub.example.org": true, "curl example.org": true,
		"curl http://127.0.0.1:7457/healthz": false, "meshbridge setup wifi": true, "meshbridge service install": true,
		"sudo dpkg -i x.deb": true, "meshbridge backup /media/usb/b": true, "meshbridge serve --url https://example.org": false,
	} {
		if steps, err := parseShell(command); err != nil || (steps[0].escape() != "") != escapes {
			t.Errorf("%s: %v; want %v", command, err, escapes)
		}
	}
}

// The ports that pages take for granted.
const (
	gatewayPort = "7457"
	hubPort     = "8768"
	hubRESTPort = "8777"
)

var portNumber = regexp.MustCompile(`(127\.0\.0\.1:|--port[ =])([1-9]\d*)`)

// ports gives a free port in place of each that a page names, and the test hub in place of a Manifold hub.
type ports struct {
	t      *testing.T
	actual map[string]string
}

func (p ports) replace(text string) string {
	return portNumber.ReplaceAllStringFunc(text, func(match string) string {
		parts := portNumber.FindStringSubmatch(match)
		return parts[1] + p.standIn(parts[2])
	})
}

func (p ports) standIn(named string) string {
	switch {
	case p.actual[named] != "":
	case named == hubPort || named == hubRESTPort:
		hub, err := testhub.Start()
		if err != nil {
			p.t.Fatal(err)
		}
		p.t.Cleanup(func() { hub.Close() })
		p.actual[hubPort], p.actual[hubRESTPort] = portNumber.FindStringSubmatch(hub.WebSocketURL())[2], portNumber.FindStringSubmatch(hub.RESTURL())[2]
	default:
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			p.t.Fatal(fmt.Errorf("find a port for %s: %w", named, err))
		}
		defer listener.Close()
		p.actual[named] = strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	}
	return p.actual[named]
}
