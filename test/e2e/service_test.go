//go:build linux

package e2e_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/internal/testkit"
)

// serviceStandIn is a systemctl that runs the unit's command, and does not restart it.
const serviceStandIn = `#!/bin/sh
[ -e "$HOME/no-bus" ] && { echo 'Failed to connect to bus' >&2; exit 1; }
for name; do :; done
unit="$HOME/.config/systemd/user/$name"
pid() { cat "$HOME/$name.pid" 2>/dev/null || echo 0; }
halt() { running=$(pid); [ "$running" = 0 ] || kill "$running"; while [ "$(pid)" != 0 ]; do sleep 0.05; done; }
value() { sed -n "s/^$1=//p" "$unit" | sed 's/%%/%/g; s/\$\$/\\$/g' | tr '\n' ' '; }
case $2 in
show) echo "MainPID=$(pid)" ;;
disable) halt ;;
restart)
  halt
  (
    eval "exec env -i $(value Environment) $(value ExecStart)" &
    echo $! > "$HOME/new.pid"; mv "$HOME/new.pid" "$HOME/$name.pid"
    wait $!
    rm -f "$HOME/$name.pid"
  ) </dev/null >/dev/null 2>&1 &
esac
`

type serviceSandbox struct {
	*testkit.Sandbox
	t   *testing.T
	bin string
}

// newServiceSandbox comes before t.Parallel, since a script can't be run if a process was forked while it was written.
func newServiceSandbox(t *testing.T) serviceSandbox {
	t.Helper()
	s := serviceSandbox{testkit.NewSandbox(t, "my 100% $HOME"), t, t.TempDir()}
	check(t, os.WriteFile(filepath.Join(s.bin, "systemctl"), []byte(serviceStandIn), 0o700))
	return s
}

func (s serviceSandbox) command(words ...string) *exec.Cmd {
	command := s.Command(append([]string{"service", "--json"}, words...)...)
	command.Env = append(command.Env, "PATH="+s.bin+":/usr/bin:/bin")
	return command
}

func (s serviceSandbox) service(words ...string) gjson.Result {
	s.t.Helper()
	return gjson.Parse(testkit.Output(s.t, s.command(words...)))
}

func (s serviceSandbox) refusesToInstall(because string, flags ...string) {
	s.t.Helper()
	output, err := s.command(append([]string{"install"}, flags...)...).CombinedOutput()
	units, _ := filepath.Glob(filepath.Join(s.UserHome, ".config/systemd/user/*"))
	if err == nil || !strings.Contains(string(output), because) || len(units) > 0 {
		s.t.Errorf("want a refusal with %q and no unit; got %v, %q and %s", because, err, units, output)
	}
}

func TestAServiceFromInstallToUninstall(t *testing.T) {
	s := newServiceSandbox(t)
	t.Parallel()
	onDemand := daemonPID(t, s.Sandbox)
	printed := s.service("install", "--port", "0", "--print")
	if s.service("status").Get("installed").Bool() {
		t.Error("--print installed it")
	}

	first := s.service("install", "--port", "0")
	if pid := int(first.Get("pid").Int()); pid == onDemand || pid != daemonPID(t, s.Sandbox) || first.Get("outdated").Bool() {
		t.Errorf("want the service in place of process %d; got %s", onDemand, first)
	}
	if unit, _ := os.ReadFile(first.Get("file").Str); len(unit) == 0 || string(unit) != printed.Get("content").Str {
		t.Errorf("printed %s, but wrote:\n%s", printed, unit)
	}
	if s.service("status", "--name", "other").Get("installed").Bool() {
		t.Error("another agent has the service too")
	}

	taken, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	ownPort := fmt.Sprint(taken.Addr().(*net.TCPAddr).Port)
	if output, err := s.command("install", "--port", ownPort).CombinedOutput(); err == nil || daemonPID(t, s.Sandbox) != int(first.Get("pid").Int()) {
		t.Errorf("a taken port did not leave the running service alone: %s", output)
	}
	check(t, taken.Close())
	for range 2 {
		s.service("install", "--port", ownPort)
	}

	check(t, os.WriteFile(filepath.Join(s.Home, "config.yaml"), []byte("http: {port: 0}\n"), 0o600))
	if status := s.service("status"); !status.Get("outdated").Bool() {
		t.Errorf("after an edit: %s", status)
	}
	if second := s.service("install"); !second.Get("running").Bool() || second.Get("outdated").Bool() {
		t.Errorf("installed again: %s", second)
	}

	s.Run("stop")
	if status := s.service("status"); status.Get("running").Bool() || !status.Get("installed").Bool() {
		t.Errorf("after stop: %s", status)
	}
	if !s.service("uninstall").Get("removed").Bool() || s.service("uninstall").Get("removed").Bool() || s.service("status").Get("installed").Bool() {
		t.Error("want it removed, and only once")
	}
}

func TestAServiceThatCouldNotRunIsNotInstalled(t *testing.T) {
	s := newServiceSandbox(t)
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer taken.Close()
	s.refusesToInstall("could not listen", "--port", fmt.Sprint(taken.Addr().(*net.TCPAddr).Port))
	s.Serve()
	s.refusesToInstall("is running for", "--port", "0")
	s.Run("stop")
	check(t, os.WriteFile(filepath.Join(s.Home, "mesh.json"), []byte("damaged"), 0o600))
	s.refusesToInstall("ended as it started", "--port", "0")
	check(t, os.WriteFile(filepath.Join(s.UserHome, "no-bus"), nil, 0o600))
	s.refusesToInstall("systemd is not running", "--port", "0")
}

func TestAServiceUnlocksItsAgentFromAFile(t *testing.T) {
	s := newServiceSandbox(t)
	t.Parallel()
	const passphrase = "seven quiet herons"
	check(t, os.WriteFile(filepath.Join(s.UserHome, "pass phrase"), []byte(passphrase), 0o600))
	s.Run("encrypt", "--passphrase-file", "pass phrase")
	s.refusesToInstall("--passphrase-file", "--port", "0")
	installed := s.service("install", "--port", "0", "--passphrase-file", "pass phrase")
	s.Run("remember", "Heron", "stands still")
	if unit, err := os.ReadFile(installed.Get("file").Str); err != nil || strings.Contains(string(unit), passphrase) {
		t.Errorf("the unit is %s: %v", unit, err)
	}
}
