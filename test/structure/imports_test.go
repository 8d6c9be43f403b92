// Package structure_test holds the tree to its layering.
package structure_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/meshbridge/meshbridge/internal/testkit"
)

const module = "github.com/meshbridge/meshbridge/"

// mayImport lists, for each top-level name, what its source may import besides itself.
var mayImport = map[string][]string{
	"main.go":  {"bridge"},
	"bridge":   {"mcp", "a2a", "manifold", "hardcore", "hmp", "internal"},
	"mcp":      {"hmp"},
	"a2a":      {"hmp", "internal/wiring", "internal/custody", "internal/sleep"},
	"manifold": {"hmp", "internal/wiring", "internal/sleep"},
	"hardcore": {"hmp", "internal/wiring", "internal/diskguard", "internal/files", "internal/sleep"},
	"hmp":      {"store", "internal/wiring", "internal/custody", "internal/files", "internal/layout", "internal/nesting", "internal/sleep", "internal/textindex"},
	"store":    {"internal/diskguard", "internal/files", "internal/textindex"},
	"internal": {"hmp", "store"},
}

func allowed(file, imported string) bool {
	top, _, _ := strings.Cut(file, "/")
	return slices.ContainsFunc(append([]string{top}, mayImport[top]...), func(layer string) bool {
		return imported == layer || strings.HasPrefix(imported, layer+"/")
	})
}

func TestImportsPointOneWay(t *testing.T) {
	checked := 0
	err := fs.WalkDir(os.DirFS(testkit.Root()), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == "node_modules" || (path != "." && strings.HasPrefix(entry.Name(), "."))) {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(testkit.Root(), path), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			if imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module); ours {
				if checked++; !allowed(path, imported) {
					t.Errorf("%s imports %s", path, imported)
				}
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d imports: %v", checked, err)
	}
}

func TestTheRuleRefusesTheWrongDirections(t *testing.T) {
	for file, imported := range map[string]string{"mcp/x.go": "a2a", "a2a/x.go": "store", "store/x.go": "hmp", "hmp/x.go": "bridge/internal/cli", "bridge/x.go": "store"} {
		if allowed(file, imported) {
			t.Errorf("%s may import %s", file, imported)
		}
	}
}
