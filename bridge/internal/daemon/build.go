package daemon

import (
	"cmp"
	"os"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"golang.org/x/mod/semver"
)

// A Build says how new a binary is.
type Build struct {
	// Version has no "v", and is shown as it stands wherever a version is reported.
	Version string `json:"version"`
	// Written is the executable's date, which orders builds of one version.
	Written time.Time `json:"written"`
}

const (
	modulePath = "github.com/meshbridge/meshbridge"
	// unversioned is the version of a build that Go did not stamp, such as that of "go run".
	unversioned = "devel"
)

// released is set by the linker in a release; see .goreleaser.yaml.
var released string

// ThisBuild describes the running binary.
var ThisBuild = sync.OnceValue(func() Build {
	stamp, _ := debug.ReadBuildInfo()
	build := Build{Version: strings.TrimPrefix(cmp.Or(released, versionIn(stamp)), "v")}
	if path, err := os.Executable(); err == nil {
		if info, err := os.Stat(path); err == nil {
			build.Written = info.ModTime()
		}
	}
	return build
})

// versionIn finds this module's version, which is not the main module's if another program calls bridge.Main.
func versionIn(stamp *debug.BuildInfo) string {
	if stamp == nil {
		return unversioned
	}
	for _, module := range append([]*debug.Module{&stamp.Main}, stamp.Deps...) {
		if version := cmp.Or(module.Replace, module).Version; module.Path == modulePath && semver.IsValid(version) {
			return version
		}
	}
	return unversioned
}

// NewerThan goes by the executables' dates where the versions can't tell.
func (b Build) NewerThan(other Build) bool {
	ours, theirs := "v"+b.Version, "v"+other.Version
	if !semver.IsValid(ours) || !semver.IsValid(theirs) {
		return b.Written.After(other.Written)
	}
	return cmp.Or(semver.Compare(ours, theirs), b.Written.Compare(other.Written)) > 0
}

// Info is what a daemon says of itself.
type Info struct {
	Build
	PID int `json:"pid"`
	// URL is the gateway's address. Only "serve" has one, and it is never replaced unasked.
	URL string `json:"url,omitempty"`
	// ConfigDigest identifies the file that it started from.
	ConfigDigest string `json:"config_digest,omitempty"`
}
