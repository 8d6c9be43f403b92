// Package login has the system's service manager run an agent's daemon from the user's login on.
package login

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// retrySeconds is the pause after a failure. Tries never end, since a port may come free or a key's drive be mounted.
const retrySeconds = 10

// A Job is what a service runs.
type Job struct {
	// Command is the program's absolute path, and its arguments.
	Command     []string
	Environment map[string]string
	// Log takes the standard error, where the manager has no journal.
	Log string
}

// A State is what the manager knows of a service.
type State struct {
	// Installed says that its file is there.
	Installed bool
	// PID is 0 unless it is running.
	PID int
}

// A manager is systemd or launchd, bound to one service.
type manager interface {
	render(Job) (string, error)
	// pid fails if the manager can't be reached.
	pid(context.Context) (int, error)
	// start has the file take effect, now and at each login, in place of any earlier one.
	start(context.Context) error
	stop(context.Context) error
	// forget follows the file's removal.
	forget(context.Context) error
}

// A Service stands for one agent of one home, whether or not it is installed.
type Service struct {
	// Name is how the manager knows it.
	Name string
	File string
	// Errors says where to read why it failed.
	Errors string

	manager manager
}

var unfitForName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// For returns an agent's service on a system, as runtime.GOOS names it. It touches no file.
func For(system, home, agent string) (Service, error) {
	userHome, err := os.UserHomeDir()
	if err != nil {
		return Service{}, err
	}
	place := sha256.Sum256([]byte(filepath.Join(home, agent)))
	name := fmt.Sprintf("meshbridge-%s-%x", unfitForName.ReplaceAllString(agent, "_"), place[:4])
	switch system {
	case "linux":
		return systemdService(userHome, name), nil
	case "darwin":
		return launchdService(userHome, name), nil
	}
	return Service{}, fmt.Errorf(`a service needs systemd on Linux or launchd on macOS, and this is %s; have the system run "meshbridge serve" at login, or leave the daemon to start on demand`, system)
}

// Render returns the content of the service's file.
func (s Service) Render(job Job) (string, error) {
	texts := append(slices.Clone(job.Command), job.Log)
	for _, value := range job.Environment {
		texts = append(texts, value)
	}
	for _, text := range texts {
		if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			return "", fmt.Errorf("a service's file can't hold %q, which has a control character or is not UTF-8; use another path", text)
		}
	}
	return s.manager.render(job)
}

// State asks the manager.
func (s Service) State(ctx context.Context) (state State, err error) {
	state.Installed = s.installed()
	state.PID, err = s.manager.pid(ctx)
	return state, err
}

func (s Service) installed() bool {
	_, err := os.Lstat(s.File)
	return !errors.Is(err, fs.ErrNotExist)
}

// Install writes the file and starts the service, or starts it afresh.
func (s Service) Install(ctx context.Context, job Job) error {
	content, err := s.Render(job)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(s.File), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(s.File, []byte(content), 0o644); err != nil {
		return err
	}
	return s.manager.start(ctx)
}

// Uninstall stops the service and removes its file. It reports whether there was one.
func (s Service) Uninstall(ctx context.Context) (removed bool, err error) {
	if !s.installed() {
		return false, nil
	}
	if err := s.manager.stop(ctx); err != nil {
		return false, err
	}
	if err := os.Remove(s.File); err != nil {
		return false, err
	}
	return true, s.manager.forget(ctx)
}

// run returns a program's standard output, or an error with its complaint.
func run(ctx context.Context, program string, arguments ...string) (string, error) {
	output, err := exec.CommandContext(ctx, program, arguments...).Output()
	if failure, ran := errors.AsType[*exec.ExitError](err); ran {
		err = fmt.Errorf("%s %s: %w: %s", program, strings.Join(arguments, " "), err, bytes.TrimSpace(failure.Stderr))
	}
	return string(output), err
}

// numberIn returns the pattern's first group, or 0.
func numberIn(text, pattern string) (number int) {
	if found := regexp.MustCompile(pattern).FindStringSubmatch(text); found != nil {
		number, _ = strconv.Atoi(found[1])
	}
	return number
}
