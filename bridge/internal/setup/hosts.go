// Package setup connects MCP hosts to meshbridge by editing their settings, and
// finds what is wrong with an installation.
package setup

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// A Machine is where hosts keep a user's settings.
type Machine struct {
	// OS is a value of runtime.GOOS.
	OS       string
	UserHome string
	Getenv   func(string) string
}

// ThisMachine describes the user who is running the program.
func ThisMachine() (Machine, error) {
	home, err := os.UserHomeDir()
	return Machine{OS: runtime.GOOS, UserHome: home, Getenv: os.Getenv}, err
}

// folder returns the value of a variable, or else a place in the user's home.
func (m Machine) folder(variable string, fallback ...string) string {
	return cmp.Or(m.Getenv(variable), filepath.Join(m.UserHome, filepath.Join(fallback...)))
}

// appSettings is where Electron programs keep their settings.
func (m Machine) appSettings() string {
	switch m.OS {
	case "darwin":
		return filepath.Join(m.UserHome, "Library", "Application Support")
	case "windows":
		return m.folder("APPDATA", "AppData", "Roaming")
	}
	return m.folder("XDG_CONFIG_HOME", ".config")
}

func (m Machine) localAppData() string { return m.folder("LOCALAPPDATA", "AppData", "Local") }

// glob matches below dir, whose own name may hold any character.
func glob(dir, pattern string) []string {
	matches, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are constants
	for i, match := range matches {
		matches[i] = filepath.Join(dir, match)
	}
	return matches
}

// A Host is a program that starts MCP servers.
type Host struct {
	Name, Title string
	// Next says what the user must do before a change takes effect.
	Next string

	settings func(Machine) string
	// servers is the key under which its settings list them.
	servers string
	// serverType is the entry's "type", for a host that wants one.
	serverType string
	// folderVariable is given by a host that starts servers outside the project's folder.
	folderVariable string
	// strictJSON marks a host that reads no comments or trailing commas.
	strictJSON bool
	hook       *hookFormat
}

// hosts are those that can be set up.
var hosts = []Host{{
	Name: "claude-code", Title: "Claude Code", Next: "Start a new Claude Code session; /mcp shows the server.",
	settings: func(m Machine) string { return filepath.Join(m.folder("CLAUDE_CONFIG_DIR"), ".claude.json") },
	servers:  "mcpServers", serverType: "stdio", strictJSON: true,
	hook: &hookFormat{
		file: func(m Machine) string {
			return filepath.Join(m.folder("CLAUDE_CONFIG_DIR", ".claude"), "settings.json")
		},
		event: "SessionStart", grouped: true, timeout: hookSeconds, namesShell: true,
	},
}, {
	Name: "claude-desktop", Title: "Claude Desktop", Next: "Quit Claude Desktop fully and start it again.",
	settings: claudeDesktopSettings, servers: "mcpServers", strictJSON: true,
}, {
	Name: "cursor", Title: "Cursor", Next: "Restart Cursor.",
	settings: func(m Machine) string { return filepath.Join(m.UserHome, ".cursor", "mcp.json") },
	servers:  "mcpServers", serverType: "stdio", folderVariable: "${workspaceFolder}",
	hook: &hookFormat{
		file:  func(m Machine) string { return filepath.Join(m.UserHome, ".cursor", "hooks.json") },
		event: "sessionStart", versioned: true, timeout: hookSeconds, contextKey: "additional_context",
	},
}, {
	Name: "vscode", Title: "VS Code", Next: "In VS Code, run \"MCP: List Servers\" and start meshbridge.",
	settings: func(m Machine) string { return filepath.Join(m.appSettings(), "Code", "User", "mcp.json") },
	servers:  "servers", serverType: "stdio",
	hook: &hookFormat{
		file:  func(m Machine) string { return filepath.Join(m.UserHome, ".copilot", "hooks", "meshbridge.json") },
		event: "SessionStart", timeout: hookSeconds,
	},
}, {
	Name: "codex", Title: "Codex", Next: "Start a new Codex session. It runs a new hook only once you have reviewed and trusted it.",
	settings: func(m Machine) string { return filepath.Join(m.folder("CODEX_HOME", ".codex"), "config.toml") },
	servers:  "mcp_servers",
	hook: &hookFormat{
		file:  func(m Machine) string { return filepath.Join(m.folder("CODEX_HOME", ".codex"), "hooks.json") },
		event: "SessionStart", grouped: true, timeout: hookSeconds,
	},
}, {
	Name: "gemini", Title: "Gemini CLI", Next: "Start a new Gemini CLI session; /mcp shows the server.",
	settings: geminiSettings, servers: "mcpServers",
	hook: &hookFormat{file: geminiSettings, event: "SessionStart", grouped: true, timeout: hookSeconds * 1000},
}}

// claudeDesktopSettings prefers a packaged (MSIX) install's private copy of
// AppData, which hides the documented file from it.
func claudeDesktopSettings(m Machine) string {
	const name = "claude_desktop_config.json"
	if m.OS == "windows" {
		if packaged := glob(m.localAppData(), "Packages/Claude_*/LocalCache/Roaming/Claude"); len(packaged) > 0 {
			return filepath.Join(packaged[0], name)
		}
	}
	return filepath.Join(m.appSettings(), "Claude", name)
}

func geminiSettings(m Machine) string {
	return filepath.Join(m.folder("GEMINI_CLI_HOME"), ".gemini", "settings.json")
}

// HostNames lists the names that FindHost accepts.
func HostNames() []string {
	var names []string
	for _, host := range hosts {
		names = append(names, host.Name)
	}
	return names
}

// FindHost returns the host of that name.
func FindHost(name string) (Host, error) {
	at := slices.Index(HostNames(), strings.ToLower(name))
	if at < 0 {
		return Host{}, fmt.Errorf("%.40q is not a known host; use %s", name, strings.Join(HostNames(), ", "))
	}
	return hosts[at], nil
}

// HasHooks reports whether the host can run a command when a session starts.
func (h Host) HasHooks() bool { return h.hook != nil }
