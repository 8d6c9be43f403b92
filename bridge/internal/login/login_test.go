//go:build unix

package login

import (
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var awkward = Job{
	Command:     []string{"/opt/my $tools 100%/meshbridge", "serve", "--home", `/data/a "b" \c $HOME %h <é>&`},
	Environment: map[string]string{"PATH": "/usr/bin:/opt/$x %y"},
	Log:         "/data/a&b/daemon.log",
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newService has a temporary home, and nothing on the PATH but a script that stands in for the manager.
func newService(t *testing.T, system, script string) (s Service, calls func() string) {
	t.Helper()
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("PATH", home)
	program := map[string]string{"linux": "systemctl", "darwin": "launchctl"}[system]
	check(t, os.WriteFile(filepath.Join(home, program), []byte("#!/bin/sh\necho \"$*\" >> \"$HOME/calls\"\n"+script), 0o700))
	s, err := For(system, "/data", "default")
	check(t, err)
	return s, func() string {
		made, _ := os.ReadFile(filepath.Join(home, "calls"))
		os.Remove(filepath.Join(home, "calls"))
		return strings.NewReplacer(s.File, "FILE", s.Name, "NAME", fmt.Sprintf("gui/%d", os.Getuid()), "GUI", "\n", "; ").Replace(string(made))
	}
}

func TestAUnitKeepsItsWordsLiteral(t *testing.T) {
	s, _ := newService(t, "linux", "")
	unit, err := s.Render(awkward)
	check(t, err)
	for _, line := range []string{
		`ExecStart="/opt/my $tools 100%%/meshbridge" "serve" "--home" "/data/a \"b\" \\c $$HOME %%h <é>&"`,
		`Environment="PATH=/usr/bin:/opt/$x %%y"`, "Restart=on-failure", "WantedBy=default.target",
	} {
		if !strings.Contains(unit, "\n"+line+"\n") {
			t.Errorf("no line %s in:\n%s", line, unit)
		}
	}
	for _, command := range [][]string{{`/opt/it's/meshbridge`}, {"/bin/meshbridge", "/data\nUser=root"}, {"/bin/meshbridge", "/caf\xe9"}} {
		if _, err := s.Render(Job{Command: command}); err == nil {
			t.Errorf("%q was accepted", command)
		}
	}
}

func TestAPropertyListKeepsItsWordsLiteral(t *testing.T) {
	s, _ := newService(t, "darwin", "")
	content, err := s.Render(awkward)
	check(t, err)
	var list struct {
		Texts       []string `xml:"dict>string"`
		Command     []string `xml:"dict>array>string"`
		Environment []string `xml:"dict>dict>string"`
	}
	check(t, xml.Unmarshal([]byte(content), &list))
	want := slices.Concat([]string{s.Name, awkward.Log}, awkward.Command, []string{awkward.Environment["PATH"]})
	if got := slices.Concat(list.Texts, list.Command, list.Environment); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEachAgentOfEachHomeHasItsOwnService(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	seen := map[string]bool{}
	for _, place := range [][2]string{{"/a", "default"}, {"/b", "default"}, {"/a", "é"}, {"/a", "è"}} {
		s, err := For("darwin", place[0], place[1])
		check(t, err)
		if seen[s.Name] || unfitForName.MatchString(s.Name) {
			t.Errorf("%q gets the name %q", place, s.Name)
		}
		seen[s.Name] = true
	}
	if _, err := For("windows", "/a", "default"); err == nil || !strings.Contains(err.Error(), "meshbridge serve") {
		t.Errorf("on Windows: %v", err)
	}
}

// The job is still there for one "print" after a bootout.
const launchctl = `state=; [ -e "$HOME/state" ] && read state < "$HOME/state"
case "$1 $2" in
"print gui/"*/*) [ "$state" = leaving ] && echo > "$HOME/state"; [ -n "$state" ] || exit 113; printf 'job = {\n\tpid = 4711\n}\n' ;;
bootstrap*) [ -z "$state" ] || exit 5; echo loaded > "$HOME/state" ;;
bootout*) echo leaving > "$HOME/state" ;;
esac`

func TestInstallingTwiceAndUninstalling(t *testing.T) {
	const bootOut = "print GUI/NAME; bootout GUI/NAME; print GUI/NAME; print GUI/NAME; "
	for system, c := range map[string]struct{ script, folder, reinstall, uninstall string }{
		"linux": {
			"echo MainPID=4711", ".config/systemd/user",
			"--user daemon-reload; --user enable NAME; --user restart NAME; ", "--user disable --now NAME; --user daemon-reload; ",
		},
		"darwin": {launchctl, "Library/LaunchAgents", bootOut + "enable GUI/NAME; bootstrap GUI FILE; ", bootOut},
	} {
		t.Run(system, func(t *testing.T) {
			s, calls := newService(t, system, c.script)
			check(t, s.Install(t.Context(), awkward))
			if state, err := s.State(t.Context()); err != nil || state != (State{true, 4711}) || filepath.Dir(s.File) != filepath.Join(os.Getenv("HOME"), c.folder) {
				t.Errorf("%s is %+v: %v", s.File, state, err)
			}
			calls()
			check(t, s.Install(t.Context(), awkward))
			if got := calls(); got != c.reinstall {
				t.Errorf("installing again ran %s", got)
			}
			for _, want := range []string{c.uninstall, ""} {
				removed, err := s.Uninstall(t.Context())
				if got := calls(); err != nil || got != want || removed != (want != "") || s.installed() {
					t.Errorf("uninstalling ran %q, want %q; removed %v: %v", got, want, removed, err)
				}
			}
		})
	}
}

func TestAManagerOutOfReachIsReported(t *testing.T) {
	for _, system := range []string{"linux", "darwin"} {
		s, _ := newService(t, system, "echo no bus >&2; exit 1")
		if _, err := s.State(t.Context()); err == nil || !strings.Contains(err.Error(), "no bus") {
			t.Errorf("%s: %v", system, err)
		}
	}
}
