package compat_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	sampleInner = `package inner
type Options struct { Depth int; Limits limits }
type limits struct { Most int; Next *limits }
func (Options) Check(strict bool) error { return nil }
`
	sampleOuter = `package outer
import "example.org/sample/internal/inner"
type Options = inner.Options
type Service interface { Call(name string) error }
const Most = 3
func Open(options Options) Service { return nil }
`
)

func TestTheGoAPIMayOnlyGrow(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "go.mod"), "module example.org/sample\n\ngo 1.26\n")
	apiAfter := func(edits ...string) []string {
		edit := strings.NewReplacer(edits...)
		writeFile(t, filepath.Join(dir, "internal/inner/inner.go"), edit.Replace(sampleInner))
		writeFile(t, filepath.Join(dir, "outer/outer.go"), edit.Replace(sampleOuter))
		return sorted(goAPI(t, dir))
	}
	recorded := apiAfter()
	harmless := apiAfter("Depth int;", "Depth int; Width int;", "limits", "bounds", "strict", "exact", "const Most", "func New() {}\nconst Most")
	if broken := breaks(recorded, harmless); len(broken) > 0 || len(harmless) != len(recorded)+2 {
		t.Errorf("additions and private renamings broke %q, and gave %q", broken, harmless)
	}
	harmful := apiAfter("Depth int", "Depth int64", "Most int;", "", "(Options) Check", "(*Options) Check", "string) error }", "string) error; Close() }", "= 3", "= 4", "options Options", "options ...Options")
	want := []string{
		"gone or changed: go outer.Most const untyped int = 3",
		"gone or changed: go outer.Open func(outer.Options) (outer.Service)",
		"gone or changed: go outer.Options.Check value method func(bool) (error)",
		"gone or changed: go outer.Options.Depth field int",
		"gone or changed: go outer.Options.Limits.Most field int",
		"gone or changed: go outer.Service type interface{Call func(string) (error)}",
	}
	if broken := breaks(recorded, harmful); !slices.Equal(broken, want) {
		t.Errorf("got %q, want %q", broken, want)
	}
}

func TestDemandsMayOnlyShrink(t *testing.T) {
	const arguments, optional, required = "operation get.in object", "operation get.in.id optional", "operation get.in.id required"
	for name, c := range map[string]struct {
		recorded, present []string
		broken            bool
	}{
		"an argument becomes required": {[]string{arguments, optional}, []string{arguments, required}, true},
		"a required one is added":      {[]string{arguments}, []string{arguments, required}, true},
		"a required flag is added":     {[]string{"command m.get takes 0 arguments"}, []string{"command m.get takes 0 arguments", "command m.get.--id required"}, true},
		"one becomes optional":         {[]string{arguments, required}, []string{arguments, optional}, false},
		"a new operation requires one": {nil, []string{arguments, required}, false},
	} {
		if broken := breaks(sorted(c.recorded), sorted(c.present)); (len(broken) > 0) != c.broken {
			t.Errorf("%s: %q", name, broken)
		}
	}
}

func TestEditingTheRecordsHidesNothingOnceReleased(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	repository := t.TempDir()
	output(t, repository, "git", "init", "--quiet")
	dir := filepath.Join(repository, "compat")
	commit := func() {
		output(t, dir, "git", "add", "--all")
		output(t, dir, "git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "--quiet", "--message", "step")
	}
	expect := func(want string, mayRecord bool, present ...string) {
		t.Helper()
		if got := strings.Join(judge(t, dir, present, mayRecord), "\n"); !strings.HasPrefix(got, want) || (want == "") != (got == "") {
			t.Errorf("with %q: got %q, want %q", present, got, want)
		}
	}
	snapshot, fixture := filepath.Join(dir, snapshotFile), filepath.Join(dir, fixturesDir, "first", "home.zip")

	writeFile(t, fixture, "draft")
	expect("", true, "route a", "route draft")
	commit()
	expect("gone or changed: route draft", true, "route a")
	check(t, os.Remove(snapshot))
	expect("", true, "route a") // before the mark it can be made afresh
	writeFile(t, fixture, "final")
	writeFile(t, filepath.Join(dir, markFile), "")
	commit()
	expect("not recorded", false, "route a", "route b")
	expect("", true, "route a", "route b")
	commit()
	if altered := alteredFixtures(t, dir); len(altered) > 0 {
		t.Errorf("%q count as altered", altered)
	}

	check(t, os.Remove(filepath.Join(dir, markFile)))
	check(t, os.Remove(fixture))
	writeFile(t, snapshot, "route a\n")
	commit()
	expect("gone or changed: route b", true, "route a")
	if altered := alteredFixtures(t, dir); len(altered) != 1 {
		t.Errorf("want the fixture reported, got %q", altered)
	}
}
