package daemon

import (
	"runtime/debug"
	"testing"
)

func TestTheVersionIsThatOfThisModule(t *testing.T) {
	const dirty = "v1.2.4-0.20260102000000-aaaaaaaaaaaa+dirty"
	embedder := debug.Module{Path: "example.org/other", Version: "v1.9.9"}
	for name, c := range map[string]struct {
		stamp *debug.BuildInfo
		want  string
	}{
		"at a tag":         {&debug.BuildInfo{Main: debug.Module{Path: modulePath, Version: "v1.2.3"}}, "v1.2.3"},
		"in a dirty tree":  {&debug.BuildInfo{Main: debug.Module{Path: modulePath, Version: dirty}}, dirty},
		"not stamped":      {&debug.BuildInfo{Main: debug.Module{Path: modulePath, Version: "(devel)"}}, "devel"},
		"outside a module": {nil, "devel"},
		"embedded":         {&debug.BuildInfo{Main: embedder, Deps: []*debug.Module{{Path: modulePath, Version: "v1.2.3"}}}, "v1.2.3"},
		"embedded from a folder": {&debug.BuildInfo{Main: embedder, Deps: []*debug.Module{
			{Path: modulePath, Version: "v1.2.3", Replace: &debug.Module{Path: "../meshbridge", Version: "(devel)"}},
		}}, "devel"},
	} {
		if got := versionIn(c.stamp); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
