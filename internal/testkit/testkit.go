// Package testkit runs the built binary and the npm clients from tests, away
// from the real home.
package testkit

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
)

var binaryDir string

// Main is the TestMain of a package that uses Binary.
func Main(m *testing.M) {
	var err error
	if binaryDir, err = os.MkdirTemp("", "meshbridge-test"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaryDir)
	m.Run()
}

// Root returns the checkout's folder.
func Root() string {
	dir, _ := os.Getwd()
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

// DependOnSources looks at every file of the checkout. "go test" notes that, and so
// won't report a cached result for a binary or script that has since changed.
func DependOnSources() error {
	return filepath.WalkDir(Root(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != Root() && (entry.Name() == "node_modules" || strings.HasPrefix(entry.Name(), ".")) {
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		if err == nil {
			_, err = os.Stat(path)
		}
		return err
	})
}

var build = sync.OnceValues(func() (string, error) {
	if err := DependOnSources(); err != nil {
		return "", err
	}
	if built := os.Getenv("MESHBRIDGE_TEST_BINARY"); built != "" {
		return built, nil
	}
	path := filepath.Join(binaryDir, "meshbridge")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	command := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, ".")
	command.Dir = Root()
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return path, nil
})

// Binary returns the path of meshbridge, built once for the package's tests
// unless MESHBRIDGE_TEST_BINARY gives the absolute path of one.
func Binary(t testing.TB) string {
	t.Helper()
	if binaryDir == "" {
		t.Fatal("call testkit.Main from TestMain")
	}
	path, err := build()
	if err != nil {
		t.Fatalf("build meshbridge: %v", err)
	}
	return path
}

// A Sandbox is a meshbridge home and a user's home folder that last for one test.
type Sandbox struct {
	Home, UserHome string
	t              testing.TB
}

// NewSandbox makes a sandbox whose daemons are stopped when the test ends.
// homeName is the home's path below a temporary folder.
func NewSandbox(t testing.TB, homeName string) *Sandbox {
	t.Helper()
	s := &Sandbox{Home: filepath.Join(t.TempDir(), homeName), UserHome: t.TempDir(), t: t}
	stop := s.Command("stop", "all")
	t.Cleanup(func() {
		if output, err := stop.CombinedOutput(); err != nil {
			t.Errorf("stop all: %v\n%s", err, output)
		}
	})
	return s
}

// realPlaces start the variables that lead to the user's own data, or to an MCP host's.
var realPlaces = []string{"MESHBRIDGE_", "XDG_", "CLAUDE_CONFIG_DIR=", "CODEX_HOME=", "GEMINI_CLI_HOME=", "MEMORY_FILE_PATH=", "NPM_CONFIG_CACHE="}

// Env returns the test's environment with every path to the real home replaced.
func (s *Sandbox) Env() []string {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return slices.ContainsFunc(realPlaces, func(prefix string) bool { return strings.HasPrefix(strings.ToUpper(variable), prefix) })
	})
	for _, name := range []string{"HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"} {
		env = append(env, name+"="+s.UserHome)
	}
	return append(env, "MESHBRIDGE_HOME="+s.Home)
}

// Command prepares meshbridge to run in the sandbox.
func (s *Sandbox) Command(arguments ...string) *exec.Cmd {
	s.t.Helper()
	command := exec.Command(Binary(s.t), arguments...)
	command.Env, command.Dir = s.Env(), s.UserHome
	return command
}

// Run runs meshbridge, which must succeed, and returns its standard output.
func (s *Sandbox) Run(arguments ...string) string {
	s.t.Helper()
	return Output(s.t, s.Command(arguments...))
}

// Output runs a command, which must succeed, and returns its standard output.
func Output(t testing.TB, command *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		t.Fatalf("%.500s: %v\n%s%s", command, err, stdout, &stderr)
	}
	return string(stdout)
}

// Unavailable skips a test that can't run here, or fails it if the variable is set.
func Unavailable(t testing.TB, variable, reason string) {
	t.Helper()
	if os.Getenv(variable) != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// InteropDir returns the folder of the npm clients. If they are not installed
// it skips the test, or fails it when MESHBRIDGE_REQUIRE_INTEROP is set.
func InteropDir(t testing.TB) string {
	t.Helper()
	dir := filepath.Join(Root(), "test", "interop")
	if _, err := os.Stat(filepath.Join(dir, "node_modules")); err != nil {
		Unavailable(t, "MESHBRIDGE_REQUIRE_INTEROP", "needs Node 22 and the npm clients: run npm ci in test/interop")
	}
	return dir
}
