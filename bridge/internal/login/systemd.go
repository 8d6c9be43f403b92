package login

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

type systemd struct{ unit string }

func systemdService(userHome, name string) Service {
	settings := os.Getenv("XDG_CONFIG_HOME")
	if !filepath.IsAbs(settings) {
		settings = filepath.Join(userHome, ".config")
	}
	unit := name + ".service"
	return Service{Name: unit, File: filepath.Join(settings, "systemd", "user", unit), Errors: "journalctl --user --unit " + unit, manager: systemd{unit}}
}

// A daemon that was asked to stop exits with 0, and so stays stopped.
const unitLayout = `# Written by "meshbridge service install", which replaces it each time.
[Unit]
Description=meshbridge, a memory that AI agents share

[Service]
Type=exec
ExecStart=%s
%sRestart=on-failure
RestartSec=%d

[Install]
WantedBy=default.target
`

func (systemd) render(job Job) (string, error) {
	if strings.ContainsAny(job.Command[0], `"'\`) {
		return "", fmt.Errorf("systemd runs no program with a quote or backslash in its path; move %s elsewhere", job.Command[0])
	}
	// systemd expands variables in arguments, but neither in the program's path nor in Environment.
	words := []string{unitWord(job.Command[0])}
	for _, argument := range job.Command[1:] {
		words = append(words, unitWord(strings.ReplaceAll(argument, "$", "$$")))
	}
	var environment strings.Builder
	for _, name := range slices.Sorted(maps.Keys(job.Environment)) {
		fmt.Fprintf(&environment, "Environment=%s\n", unitWord(name+"="+job.Environment[name]))
	}
	return fmt.Sprintf(unitLayout, strings.Join(words, " "), &environment, retrySeconds), nil
}

func unitWord(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(text) + `"`
}

func (s systemd) pid(ctx context.Context) (int, error) {
	shown, err := run(ctx, "systemctl", "--user", "show", "--property=MainPID", s.unit)
	if err != nil {
		return 0, fmt.Errorf("systemd is not running for this user (%w); \"meshbridge service install --print\" shows the command to start in some other way", err)
	}
	return numberIn(shown, `MainPID=(\d+)`), nil
}

func (s systemd) start(ctx context.Context) error {
	for _, words := range [][]string{{"daemon-reload"}, {"enable", s.unit}, {"restart", s.unit}} {
		if err := systemctl(ctx, words...); err != nil {
			return err
		}
	}
	return nil
}

func (s systemd) stop(ctx context.Context) error { return systemctl(ctx, "disable", "--now", s.unit) }

func (systemd) forget(ctx context.Context) error { return systemctl(ctx, "daemon-reload") }

func systemctl(ctx context.Context, words ...string) error {
	_, err := run(ctx, "systemctl", append([]string{"--user"}, words...)...)
	return err
}
