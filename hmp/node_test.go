package hmp_test

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/layout"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

func TestAnIdentityIsMadeOnceAndGuarded(t *testing.T) {
	options := hmp.Options{Home: filepath.Join(t.TempDir(), "new home")}
	n := nodetest.New(t, func(o *hmp.Options) { *o = options })
	did := n.DID()
	if _, err := hmp.Open(options); !errors.Is(err, hmp.ErrLocked) {
		t.Errorf("second opener: %v", err)
	}
	if n = n.Reopen(); !strings.HasPrefix(did, "did:hmp:Qm") || n.DID() != did {
		t.Errorf("DID %s became %s", did, n.DID())
	}
	rootKey := filepath.Join(options.Home, "agents", "default", "keys", "root.pem")
	for path, want := range map[string]os.FileMode{options.Home: 0o700, rootKey: 0o600} {
		if info, err := os.Stat(path); err != nil || (runtime.GOOS != "windows" && info.Mode().Perm() != want) {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
	if err := errors.Join(n.Close(), os.RemoveAll(filepath.Dir(rootKey))); err != nil {
		t.Fatal(err)
	}
	if _, err := hmp.Open(options); err == nil || !strings.Contains(err.Error(), did) {
		t.Errorf("opening without the keys: %v", err)
	}
}

func TestAnAgentsNameCanNotLeaveTheHome(t *testing.T) {
	for _, name := range []string{"..", "a/b", `a\b`, "a@hub", "-x", "a b"} {
		if _, err := layout.AgentDir("/home", name); err == nil {
			t.Errorf("%q was accepted", name)
		}
	}
}

func TestTheFirstWriteSurvivesAPowerCut(t *testing.T) {
	fs := vfs.NewCrashableMem()
	n := nodetest.New(t, func(o *hmp.Options) { o.FS = fs })
	n.Do("concept_remember", `{"name": "A", "facts": ["kept"]}`)
	after := nodetest.New(t, func(o *hmp.Options) { o.FS = fs.CrashClone(vfs.CrashCloneCfg{}) })
	nodetest.Expect(t, after.Do("concept_get", `{"concept": "A"}`), "facts.#.[text,trust]", `[["kept",1]]`)
}
