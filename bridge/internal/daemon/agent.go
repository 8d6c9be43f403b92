// Package daemon lets many processes share one agent. Pebble admits a single
// opener, so a daemon owns the store and the rest call it over a socket,
// starting it when there is none.
//
// Two file locks in the agent's folder keep order, and the system releases both
// if their holder dies. The daemon holds daemon.lock for as long as it lives.
// Whoever starts, stops or replaces a daemon holds control.lock meanwhile.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/layout"
	"github.com/meshbridge/meshbridge/internal/sleep"
)

const (
	socketFile      = "daemon.sock"
	lifeLockFile    = "daemon.lock"
	controlLockFile = "control.lock"
	logFile         = "daemon.log"

	// maxSocketPath is the shortest of the systems' limits, less the final zero byte.
	maxSocketPath = 103
	pollInterval  = 5 * time.Millisecond
)

// An Agent is the place of one store, and so of at most one daemon.
type Agent struct {
	Home, Name string
	// Dir holds the agent's keys, store, socket and log.
	Dir string
	// Secret, if set, is handed to any daemon that this process starts.
	Secret hmp.Secret
}

// Locate names an agent of a home, whose path must be absolute. It touches no file.
func Locate(home, name string) (Agent, error) {
	dir, err := layout.AgentDir(home, name)
	return Agent{Home: home, Name: name, Dir: dir}, err
}

// Siblings lists all the agents that exist in a's home.
func (a Agent) Siblings() ([]Agent, error) {
	entries, err := os.ReadDir(filepath.Dir(a.Dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var agents []Agent
	for _, entry := range entries {
		if agent, err := Locate(a.Home, entry.Name()); err == nil && !entry.Type().IsRegular() {
			agents = append(agents, agent)
		}
	}
	return agents, err
}

// LogPath returns the place of the daemon's log.
func (a Agent) LogPath() string { return filepath.Join(a.Dir, logFile) }

// prepare makes the agent's folders and sees that no other user can enter them.
// The socket lies within, so nobody else can open it or plant one.
func (a Agent) prepare() error {
	if err := os.MkdirAll(a.Home, 0o700); err != nil {
		return fmt.Errorf("make the home: %w", err)
	}
	if err := secure(a.Home, holdsOnlyOurFiles); err != nil {
		return err
	}
	if err := os.MkdirAll(a.Dir, 0o700); err != nil {
		return err
	}
	return secure(filepath.Dir(a.Dir), func(string) bool { return true })
}

// holdsOnlyOurFiles keeps a slip such as "--home ~" from changing that folder's mode.
func holdsOnlyOurFiles(home string) bool {
	entries, err := os.ReadDir(home)
	return err == nil && !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return !slices.Contains([]string{"agents", "config.yaml", "mesh.json"}, entry.Name())
	})
}

// withSocketPath calls use with a path to the socket that fits the system's
// limit. The socket itself is always in the agent's folder, so clients agree on
// it whatever their environment.
func (a Agent) withSocketPath(use func(path string) error) error {
	if path := filepath.Join(a.Dir, socketFile); len(path) <= maxSocketPath {
		return use(path)
	}
	return withShortName(a.Dir, func(dir string) error { return use(filepath.Join(dir, socketFile)) })
}

func (a Agent) dial() (conn net.Conn, err error) {
	err = a.withSocketPath(func(path string) error {
		conn, err = net.Dial("unix", path)
		return err
	})
	return conn, err
}

// listen needs daemon.lock, which shows that any socket found is a dead daemon's.
func (a Agent) listen() (listener *net.UnixListener, err error) {
	a.removeSocket()
	err = a.withSocketPath(func(path string) error {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("open the daemon's socket in %s: %w", a.Dir, err)
	}
	listener.SetUnlinkOnClose(false) // the short name is gone by then
	// The folder is the guard; some filesystems can't change a socket's mode.
	_ = os.Chmod(filepath.Join(a.Dir, socketFile), 0o600)
	return listener, nil
}

func (a Agent) removeSocket() { os.Remove(filepath.Join(a.Dir, socketFile)) }

func (a Agent) lifeLock() *flock.Flock { return flock.New(filepath.Join(a.Dir, lifeLockFile)) }

// control runs change while no other process starts or stops the daemon.
func (a Agent) control(ctx context.Context, change func() error) error {
	lock := flock.New(filepath.Join(a.Dir, controlLockFile))
	if _, err := lock.TryLockContext(ctx, pollInterval); err != nil {
		return fmt.Errorf("wait for another process to start or stop the daemon: %w", err)
	}
	defer lock.Close()
	return change()
}

func pause(ctx context.Context) error {
	sleep.For(ctx, pollInterval)
	return context.Cause(ctx)
}
