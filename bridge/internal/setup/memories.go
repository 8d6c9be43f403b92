package setup

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const memoryVariable = "MEMORY_FILE_PATH"

// FindMemories returns the reference memory server's files: those beside each
// copy of it that npx or a host runs, and those that any host's settings name.
func FindMemories(m Machine) []string {
	installs := npxInstalls(m)
	names := []string{"memory.jsonl", "memory.json", m.Getenv(memoryVariable)}
	for _, entry := range allServers(m) {
		names = append(names, m.expand(member[string](entry, "env", memoryVariable)))
		for _, argument := range stringsOf(member[[]any](entry, "args")) {
			if strings.HasSuffix(filepath.ToSlash(argument), "memory/dist/index.js") {
				installs = append(installs, filepath.Dir(m.expand(argument)))
			}
		}
	}
	var candidates []string
	for _, name := range names {
		if filepath.IsAbs(name) {
			candidates = append(candidates, name)
			continue
		}
		for _, install := range installs { // the server resolves a relative name against its own folder
			candidates = append(candidates, filepath.Join(install, name))
		}
	}
	slices.Sort(candidates)
	var found []string
	for _, path := range slices.Compact(candidates) {
		if holdsMemories(path) && !slices.ContainsFunc(found, func(other string) bool { return sameFile(path, other) }) {
			found = append(found, path)
		}
	}
	return found
}

func npxInstalls(m Machine) (installs []string) {
	caches := []string{filepath.Join(m.UserHome, ".npm"), m.Getenv("npm_config_cache"), m.Getenv("NPM_CONFIG_CACHE")}
	if m.OS == "windows" {
		caches = append(caches, filepath.Join(m.localAppData(), "npm-cache"))
	}
	for _, cache := range caches {
		installs = append(installs, glob(cache, "_npx/*/node_modules/@modelcontextprotocol/server-memory/dist")...)
	}
	return installs
}

// allServers returns the entries of every host whose settings can be read.
func allServers(m Machine) (entries []any) {
	for _, host := range hosts {
		f, err := readFile(host.settings(m))
		if err != nil {
			continue
		}
		scopes := []any{f.values}
		for _, project := range member[map[string]any](f.values, "projects") { // where Claude Code adds one by default
			scopes = append(scopes, project)
		}
		for _, scope := range scopes {
			for _, entry := range member[map[string]any](scope, host.servers) {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

// expand fills in the variables that hosts allow in their settings.
func (m Machine) expand(text string) string {
	return os.Expand(text, func(name string) string {
		if name == "userHome" {
			return m.UserHome
		}
		if value := m.Getenv(strings.TrimPrefix(name, "env:")); value != "" {
			return value
		}
		return "${" + name + "}"
	})
}

// holdsMemories goes by content, since other servers use the same variable.
func holdsMemories(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 64<<10))
	return bytes.Contains(start, []byte(`"entityType"`)) || bytes.Contains(start, []byte(`"relationType"`))
}
