package setup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/bridge/internal/config"
	"github.com/meshbridge/meshbridge/bridge/internal/daemon"
	"github.com/meshbridge/meshbridge/hmp"
)

// A Verdict says how much a Finding matters.
type Verdict string

// Only a Fault stops something from working, or exposes data.
const (
	Fine    Verdict = "ok"
	Warning Verdict = "warning"
	Fault   Verdict = "fault"
)

// A Finding is the outcome of one check.
type Finding struct {
	Subject string  `json:"subject"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail"`
	Remedy  string  `json:"remedy,omitempty"`
}

// An examination gathers findings. Nothing in it writes a file or starts a daemon.
type examination struct {
	machine  Machine
	agent    daemon.Agent
	findings []Finding
}

func (e *examination) fine(subject, format string, values ...any) {
	e.report(Fine, subject, "", format, values...)
}

func (e *examination) report(verdict Verdict, subject, remedy, format string, values ...any) {
	e.findings = append(e.findings, Finding{Subject: subject, Verdict: verdict, Detail: fmt.Sprintf(format, values...), Remedy: remedy})
}

// Diagnose checks an agent and every host's way to it, and changes nothing.
func Diagnose(ctx context.Context, m Machine, agent daemon.Agent) []Finding {
	e := &examination{machine: m, agent: agent}
	if e.checkHome() {
		e.checkPermissions()
		e.checkAgent(ctx, e.checkConfig())
	}
	for _, host := range hosts {
		e.checkHost(host)
	}
	return e.findings
}

func (e *examination) checkHome() (exists bool) {
	const remedy = "name a folder of your own with --home or MESHBRIDGE_HOME"
	switch _, err := os.ReadDir(e.agent.Home); {
	case errors.Is(err, fs.ErrNotExist):
		e.fine("home", "%s will be made on first use", e.agent.Home)
	case err != nil:
		e.report(Fault, "home", remedy, "%v", err)
	default:
		e.fine("home", "%s", e.agent.Home)
		return true
	}
	return false
}

// checkPermissions looks at the folder that guards all keys and stores, and at the keys themselves.
func (e *examination) checkPermissions() {
	if e.machine.OS == "windows" { // which has access lists, not modes
		return
	}
	before := len(e.findings)
	check := func(path string, mask fs.FileMode, mode string) {
		info, err := os.Stat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			e.report(Fault, "permissions", "run as the user who owns it", "%v", err)
		case !ownedByUser(info):
			e.report(Fault, "permissions", "run as its owner, or take it back with chown", "%s belongs to another user", path)
		case info.Mode().Perm()&mask != 0:
			e.report(Fault, "permissions", "chmod "+mode+" "+e.machine.quote(path), "%s is open to other users (mode %o)", path, info.Mode().Perm())
		}
	}
	check(e.agent.Home, 0o002, "700")
	check(filepath.Dir(e.agent.Dir), 0o077, "700")
	for _, key := range glob(e.agent.Dir, "keys/*.pem") {
		check(key, 0o077, "600")
	}
	if len(e.findings) == before {
		e.fine("permissions", "keys and stores are closed to other users")
	}
}

func (e *examination) checkConfig() config.Config {
	settings, err := config.LoadHome(e.agent.Home)
	if err == nil {
		err = settings.ApplyEnvironment(e.machine.Getenv)
	}
	switch {
	case err != nil:
		e.report(Fault, "config", "correct or remove that setting", "%v", err)
	case settings.Digest == "":
		e.fine("config", "the defaults, since there is no %s", config.Path(e.agent.Home))
	default:
		e.fine("config", "%s", config.Path(e.agent.Home))
	}
	return settings
}

var statusRequest = hmp.Request{Operation: "mesh_status", Caller: hmp.Owner()}

func (e *examination) checkAgent(ctx context.Context, settings config.Config) {
	info, status, err := e.agent.Ask(ctx, statusRequest)
	switch {
	case errors.Is(err, daemon.ErrNotRunning):
		e.fine("daemon", "not running; it starts when needed")
		e.checkClosedStore(ctx)
		return
	case err != nil:
		e.report(Fault, "daemon", "see "+e.agent.LogPath(), "%v", err)
		return
	case info.URL == "" && info.ConfigDigest != settings.Digest:
		e.report(Warning, "daemon", "meshbridge stop", "process %d started before the config last changed", info.PID)
	default:
		e.fine("daemon", "process %d, %s, logging to %s", info.PID, info.Version, e.agent.LogPath())
	}
	if info.URL != "" {
		e.fine("http", "%s", info.URL)
	}
	e.reportStore(status)
}

func (e *examination) storeDir() string { return filepath.Join(e.agent.Dir, "store") }

func (e *examination) reportStore(status []byte) {
	e.fine("keys", "%s, for %s", filepath.Join(e.agent.Dir, "keys"), gjson.GetBytes(status, "did").Str)
	e.fine("store", "%s: %d records in %.2f MB", e.storeDir(), gjson.GetBytes(status, "records").Int(), float64(sizeOf(e.storeDir()))/1e6)
}

// maxCopiedStore bounds the memory that checking a closed store takes.
const maxCopiedStore = 500e6

func (e *examination) checkClosedStore(ctx context.Context) {
	if _, err := os.Stat(e.storeDir()); errors.Is(err, fs.ErrNotExist) {
		e.fine("store", "%s will be made on first use", e.storeDir())
		return
	}
	if encryption, _ := hmp.EncryptionOf(hmp.Options{Home: e.agent.Home, Name: e.agent.Name}); encryption.Method != "" {
		e.report(Warning, "store", "run \"meshbridge unlock\", and then doctor again", "%s is encrypted by a %s, and its daemon is not running", e.storeDir(), encryption.Method)
		return
	}
	if sizeOf(e.storeDir()) > maxCopiedStore {
		e.report(Warning, "store", "run doctor again while a host or \"meshbridge serve\" is running", "%s is too large to check without its daemon", e.storeDir())
		return
	}
	status, err := e.openCopy(ctx)
	if err != nil {
		e.report(Fault, "store", "keep a copy of "+e.agent.Dir+" before you change anything in it", "%v", err)
		return
	}
	e.reportStore(status)
}

// openCopy opens the agent in memory, because opening a store writes to it.
func (e *examination) openCopy(ctx context.Context) (status []byte, err error) {
	memory := vfs.NewMem()
	if err := memory.MkdirAll(e.agent.Dir, 0o700); err != nil {
		return nil, err
	}
	for _, path := range []string{filepath.Join(e.agent.Home, "mesh.json"), filepath.Join(e.agent.Dir, "keys"), e.storeDir()} {
		if _, err := vfs.Clone(vfs.Default, memory, path, path); err != nil {
			return nil, err
		}
	}
	node, err := hmp.Open(hmp.Options{Home: e.agent.Home, Name: e.agent.Name, FS: memory})
	if err != nil {
		return nil, err
	}
	defer node.Close()
	return node.Call(ctx, statusRequest)
}

func sizeOf(dir string) (size int64) {
	entries, _ := os.ReadDir(dir) // opening the store reports an unreadable folder
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			size += info.Size()
		}
	}
	return size
}
