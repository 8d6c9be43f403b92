package compat_test

import (
	"archive/zip"
	"encoding/json"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/testkit"
)

// A fixture is a folder of these files. All four hold the same agent.
const (
	fixturesDir = "testdata"

	plainHome, encryptedHome     = "home.zip", "home-encrypted.zip"
	plainBackup, encryptedBackup = "agent.backup", "agent.backup.age"
	answersFile                  = "answers.json"
)

// answers are what a fixture's agent must say, in any later release and at any date.
type answers struct {
	Passphrase       string     `json:"passphrase"`
	BackupPassphrase string     `json:"backup_passphrase"`
	Token            string     `json:"token"`
	Erased           string     `json:"erased"`
	Questions        []question `json:"questions"`
}

type question struct {
	Operation string          `json:"operation"`
	Arguments json.RawMessage `json:"arguments"`
	// Want maps gjson paths in the result to their values, so that results can grow.
	Want map[string]any `json:"want"`
}

type fixture struct {
	answers
	dir string
}

func TestFixtures(t *testing.T) {
	t.Parallel()
	if *newFixture != "" {
		writeFixture(t, filepath.Join(fixturesDir, *newFixture))
	}
	releases, err := os.ReadDir(fixturesDir)
	if len(releases) == 0 {
		t.Fatalf("there are no fixtures: %v", err)
	}
	for _, release := range releases {
		var f fixture
		f.dir, err = filepath.Abs(filepath.Join(fixturesDir, release.Name()))
		check(t, err)
		content, err := os.ReadFile(filepath.Join(f.dir, answersFile))
		check(t, err)
		check(t, json.Unmarshal(content, &f.answers))
		for name, test := range map[string]func(*testing.T, *testkit.Sandbox){
			"home": f.openPlainHome, "encrypted home": f.openEncryptedHome, "backup": f.restorePlain, "encrypted backup": f.restoreEncrypted, "years later": f.openYearsLater,
		} {
			t.Run(release.Name()+"/"+name, func(t *testing.T) {
				t.Parallel()
				test(t, testkit.NewSandbox(t, "home"))
			})
		}
	}
}

func (f fixture) openPlainHome(t *testing.T, s *testkit.Sandbox) {
	unzip(t, filepath.Join(f.dir, plainHome), s.Home)
	f.use(t, s)
}

func (f fixture) openEncryptedHome(t *testing.T, s *testkit.Sandbox) {
	unzip(t, filepath.Join(f.dir, encryptedHome), s.Home)
	if s.Command("status").Run() == nil {
		t.Fatal("it opened without its passphrase")
	}
	f.use(t, s, "MESHBRIDGE_PASSPHRASE="+f.Passphrase)
}

func (f fixture) restorePlain(t *testing.T, s *testkit.Sandbox) {
	s.Run("restore", filepath.Join(f.dir, plainBackup))
	f.use(t, s)
}

func (f fixture) restoreEncrypted(t *testing.T, s *testkit.Sandbox) {
	s.Run("restore", filepath.Join(f.dir, encryptedBackup), "--passphrase-file", secretFile(t, f.BackupPassphrase))
	f.use(t, s)
}

// openYearsLater shows that no answer depends on the date.
func (f fixture) openYearsLater(t *testing.T, s *testkit.Sandbox) {
	unzip(t, filepath.Join(f.dir, plainHome), s.Home)
	node, err := hmp.Open(hmp.Options{Home: s.Home, Now: func() time.Time { return time.Now().AddDate(30, 0, 0) }})
	check(t, err)
	defer node.Close()
	f.ask(t, func(operation string, arguments []byte) string {
		result, err := node.Call(t.Context(), hmp.Request{Operation: operation, Arguments: arguments, Caller: hmp.Owner()})
		check(t, err)
		return string(result)
	})
	_, err = node.Authenticate(t.Context(), f.Token)
	check(t, err)
}

// use verifies the agent, reads it back and writes to it, and finds all that again after a restart.
func (f fixture) use(t *testing.T, s *testkit.Sandbox, environment ...string) {
	run := func(words ...string) string {
		command := s.Command(words...)
		command.Env = append(command.Env, environment...)
		return testkit.Output(t, command)
	}
	run("verify")
	f.ask(t, func(operation string, arguments []byte) string { return run("call", operation, string(arguments)) })
	run("publish", "Written later", "a newer release added this")
	run("stop")
	run("verify")
	exported := run("export")
	if !strings.Contains(exported, "a newer release added this") || strings.Contains(exported, f.Erased) {
		t.Errorf("want the new fact and not the erased one in:\n%s", exported)
	}
	if len(environment) == 0 { // Serve takes no passphrase
		f.presentToken(t, s.Serve())
	}
}

func (f fixture) ask(t *testing.T, call func(operation string, arguments []byte) string) {
	if len(f.Questions) == 0 {
		t.Fatal("the fixture asks nothing")
	}
	for _, q := range f.Questions {
		result := call(q.Operation, q.Arguments)
		for path, want := range q.Want {
			if got := gjson.Get(result, path).Value(); !reflect.DeepEqual(got, want) {
				t.Errorf("%s %s: %s is %v, want %v", q.Operation, q.Arguments, path, got, want)
			}
		}
	}
}

func (f fixture) presentToken(t *testing.T, address string) {
	request, err := http.NewRequest(http.MethodPost, address+"/v1/concept_list", strings.NewReader("{}"))
	check(t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + f.Token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Errorf("the token got %s", response.Status)
	}
}

func secretFile(t *testing.T, secret string) string {
	path := filepath.Join(t.TempDir(), "secret")
	writeFile(t, path, secret)
	return path
}

func unzip(t *testing.T, file, home string) {
	archive, err := zip.OpenReader(file)
	check(t, err)
	defer archive.Close()
	check(t, fs.WalkDir(archive, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.MkdirAll(filepath.Join(home, name), 0o700)
		}
		content, err := fs.ReadFile(archive, name)
		writeFile(t, filepath.Join(home, name), string(content))
		return err
	}))
}
