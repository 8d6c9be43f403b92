package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/meshbridge/meshbridge/bridge/internal/daemon"
	"github.com/meshbridge/meshbridge/internal/testkit"
)

// A workspace is one run's binary and temporary folder.
type workspace struct {
	dir, binary string
	homes       []*home
}

func newWorkspace(binary string) (w *workspace, err error) {
	w = &workspace{}
	if w.dir, err = os.MkdirTemp("", "meshbridge-bench"); err != nil {
		return nil, err
	}
	if binary != "" {
		w.binary, err = filepath.Abs(binary)
	} else {
		err = w.build()
	}
	if err != nil {
		return nil, errors.Join(err, w.close())
	}
	return w, nil
}

func (w *workspace) build() error {
	w.binary = filepath.Join(w.dir, "meshbridge")
	if runtime.GOOS == "windows" {
		w.binary += ".exe"
	}
	command := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", w.binary, ".")
	command.Dir, command.Env = testkit.Root(), append(os.Environ(), "CGO_ENABLED=0") // as a release is built
	_, err := output(command)
	return err
}

// close stops every home's daemons and removes the folder.
func (w *workspace) close() (err error) {
	for _, h := range w.homes {
		err = errors.Join(err, h.stop())
	}
	return errors.Join(err, os.RemoveAll(w.dir))
}

// command prepares any program to run in the workspace, away from the user's files.
func (w *workspace) command(program string, arguments ...string) *exec.Cmd {
	command := exec.Command(program, arguments...)
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "MESHBRIDGE_") })
	command.Env, command.Dir = append(command.Env, "HOME="+w.dir, "USERPROFILE="+w.dir), w.dir
	return command
}

// A home is an empty meshbridge home that lasts until the workspace closes.
type home struct {
	dir       string
	workspace *workspace
}

func (w *workspace) newHome() *home {
	h := &home{dir: filepath.Join(w.dir, fmt.Sprint("home", len(w.homes))), workspace: w}
	w.homes = append(w.homes, h)
	return h
}

// command prepares meshbridge to run on the home.
func (h *home) command(arguments ...string) *exec.Cmd {
	return h.workspace.command(h.workspace.binary, append([]string{"--home", h.dir}, arguments...)...)
}

// run runs meshbridge and returns its standard output.
func (h *home) run(arguments ...string) ([]byte, error) { return output(h.command(arguments...)) }

// mcp starts "meshbridge mcp", and with it the daemon.
func (h *home) mcp(arguments ...string) (*mcpClient, error) {
	return startMCP(h.command(append([]string{"mcp"}, arguments...)...))
}

func (h *home) stop() error {
	_, err := h.run("stop", "all")
	return err
}

// daemonPID asks the daemon, which must be running.
func (h *home) daemonPID() (int, error) { return h.agentPID("default") }

func (h *home) agentPID(name string) (int, error) {
	agent, err := daemon.Locate(h.dir, name)
	if err != nil {
		return 0, err
	}
	info, running := agent.Probe(context.Background())
	if !running {
		return 0, errors.New("no daemon is running")
	}
	return info.PID, nil
}

// daemonMemory measures the daemon just after greeting it.
func (h *home) daemonMemory() (memory, error) {
	pid, err := h.daemonPID()
	if err != nil {
		return memory{}, err
	}
	return memoryOf(pid)
}

func output(command *exec.Cmd) ([]byte, error) {
	var stderr strings.Builder
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%.300s: %w\n%s", command, err, &stderr)
	}
	return stdout, nil
}
