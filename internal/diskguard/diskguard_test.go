package diskguard

import (
	"errors"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestAManifestIsSafeBeforeItsMarkerExists(t *testing.T) {
	disk := vfs.NewCrashableMem()
	guarded := New(disk, nil)
	for _, name := range []string{"/MANIFEST-000002", "/marker.manifest.000002.MANIFEST-000002"} {
		file, err := guarded.Create(name, vfs.WriteCategoryUnspecified)
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(file.Sync(), file.Close()); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := disk.CrashClone(vfs.CrashCloneCfg{}).Stat("/MANIFEST-000002"); err != nil {
		t.Errorf("after a power cut: %v", err)
	}
}
