package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/meshbridge/meshbridge/hmp"
)

func decoded(content string) (Config, error) {
	c := Default()
	err := c.decode([]byte(content))
	return c, err
}

func TestTheSampleShowsEveryDefault(t *testing.T) {
	const path = "../../../configs/config.yaml"
	got, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	want := Default()
	want.Digest, want.Projects[""] = got.Digest, hmp.ProjectDefaults{Keep: hmp.Private, Share: hmp.Mesh}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	sample, _ := os.ReadFile(path)
	manual, _ := os.ReadFile("../../../docs/configuration.md")
	for _, key := range Keys() {
		if !strings.Contains(string(sample), key[strings.LastIndex(key, ".")+1:]+": ") || !strings.Contains(string(manual), Variable(key)) {
			t.Errorf("the sample or the manual leaves out %s", key)
		}
	}
}

func TestAFileMeansTheSameHoweverItIsSaved(t *testing.T) {
	const clean = "http:\n  port: 8080\n  tools: [core, memory]\nprojects:\n  café: {share: trusted}\n"
	want := Default()
	want.HTTP.Port, want.HTTP.Tools, want.Projects["café"] = 8080, []string{"core", "memory"}, hmp.ProjectDefaults{Share: hmp.Trusted}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, content := range map[string]string{
		"clean":      clean,
		"Notepad":    "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"PowerShell": wide,
		"markers":    "---\n" + clean + "---\n",
		"typed":      "mcp:\nhttp:\n    port: '8080'\n    tools: Memory, core\nprojects:\n  \"café\":\n    share: Trusted # not all\n",
		"JSON":       `{"http": {"port": 8080, "tools": ["memory", "core"]}, "projects": {"café": {"share": "trusted"}}}`,
	} {
		if got, err := decoded(content); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestAMistakeIsNamedWithItsLine(t *testing.T) {
	for content, want := range map[string]string{
		"vote:\n  rules: [{when: 'true', vote: yes}]": `line 2: vote: has rules but no mode`,
		"```yaml\nlog_level: info":                    `line 1: is the edge of a Markdown block`,
		"port: 80":                                    `line 1: unknown key "port"; the keys here are `,
		"\nprojects:\n  a:\n    shared: mesh":         `line 4: unknown key "projects.a.shared"; the keys here are keep, share`,
		"projects:\n  a: {keep: secret}":              `line 2: projects.a.keep: "secret" is not a level`,
		"projects:\n  a:\n    share:":                 `line 3: projects.a.share: needs a value`,
		"projects:\n  a: private":                     `line 2: projects.a: expected lines of the form`,
		"http:\n  port:80":                            `line 2: http: expected lines of the form`,
		"http:\n  port: 70000":                        `line 2: http.port: "70000" is not a whole number from 0 to 65535`,
		"http:\n  port: {a: 1}":                       `line 2: http.port: expected a value`,
		"idle_timeout: 10":                            `line 1: idle_timeout: "10" is not a length of time`,
		"manifold: {url: 'http://a:secret@b'}":        `line 1: manifold.url: must be a hub's WebSocket address`,
		"manifold: {allow: ''}":                       `line 1: manifold.allow: needs a value`,
		"log_level: info\nlog_level: warn":            `line 2: "log_level" is set already, on line 1`,
		"log_level: info\n---\nlog_level: warn":       `line 2: a second document`,
		"http:\n\tport: 80":                           `line 2: is indented with a tab`,
		"http:\n  port: 80\n\turl: x":                 `line 3: is indented with a tab`,
		"core:\n  model: a: b":                        `line 2: mapping values are not allowed in this context; check`,
	} {
		if _, err := decoded(content); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", content, err, want)
		}
	}
}

func TestFindHome(t *testing.T) {
	user := t.TempDir()
	t.Setenv("HOME", user)
	t.Setenv("USERPROFILE", user)
	t.Setenv("MESHBRIDGE_HOME", "~/from environment")
	t.Chdir(user)
	for given, want := range map[string]string{"": "from environment", "~/given": "given", "relative": "relative", "~other": "~other"} {
		if got, err := FindHome(given); err != nil || got != filepath.Join(user, want) {
			t.Errorf("%q: got %q, %v", given, got, err)
		}
	}
}
