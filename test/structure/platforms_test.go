package structure_test

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/meshbridge/meshbridge/internal/testkit"
)

// A listed package is a part of what "go list -json" prints.
type listed struct {
	ImportPath, Dir string
	GoFiles         []string
	ImportMap       map[string]string

	checked map[string]*types.Package
}

// Import implements types.Importer.
func (l listed) Import(path string) (*types.Package, error) {
	if vendored, found := l.ImportMap[path]; found {
		path = vendored
	}
	return l.checked[path], nil
}

// Cross-compiling takes minutes for each system. Checking types, and of the dependencies only their declarations, takes seconds.
func TestTheProgramTypeChecksForOtherSystems(t *testing.T) {
	if os.Getenv("MESHBRIDGE_CHECK_PLATFORMS") == "" {
		t.Skip("set MESHBRIDGE_CHECK_PLATFORMS=1, as .ci/run does")
	}
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // nearly all that it allocates stays in use
	files, parsed := token.NewFileSet(), map[string]*ast.File{}
	parse := func(path string) *ast.File {
		if parsed[path] == nil {
			var err error
			if parsed[path], err = parser.ParseFile(files, path, nil, parser.SkipObjectResolution); err != nil {
				t.Fatal(err)
			}
		}
		return parsed[path]
	}
	for system, processor := range map[string]string{"windows": "amd64", "darwin": "arm64"} {
		list := exec.Command("go", "list", "-deps", "-json=ImportPath,Dir,GoFiles,ImportMap", ".")
		list.Dir, list.Env = testkit.Root(), append(os.Environ(), "GOOS="+system, "GOARCH="+processor, "CGO_ENABLED=0")
		checked, ours := map[string]*types.Package{}, 0
		for packages := json.NewDecoder(strings.NewReader(testkit.Output(t, list))); packages.More(); {
			p := listed{checked: checked}
			if err := packages.Decode(&p); err != nil {
				t.Fatal(err)
			}
			var sources []*ast.File
			for _, name := range p.GoFiles {
				sources = append(sources, parse(filepath.Join(p.Dir, name)))
			}
			settings := types.Config{Importer: p, Sizes: types.SizesFor("gc", processor), IgnoreFuncBodies: true, Error: func(error) {}}
			if strings.HasPrefix(p.ImportPath+"/", module) {
				ours++
				settings.IgnoreFuncBodies, settings.Error = false, func(err error) { t.Errorf("on %s: %v", system, err) }
			}
			checked[p.ImportPath], _ = settings.Check(p.ImportPath, files, sources, nil) // Error has had them
			checked["unsafe"] = types.Unsafe
		}
		if ours == 0 {
			t.Errorf("nothing was checked for %s", system)
		}
	}
}
