package main

import (
	"archive/zip"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/tidwall/gjson"
)

func TestAManifestNamesTheProgramInItsBundle(t *testing.T) {
	t.Chdir("../..")
	binary, bundle := filepath.Join(t.TempDir(), "built"), filepath.Join(t.TempDir(), "out.mcpb")
	if err := os.WriteFile(binary, []byte("the program"), 0o600); err != nil {
		t.Fatal(err)
	}
	for system, want := range map[string]string{
		"darwin":  `["1.2.3",["darwin"],"${__dirname}/server/meshbridge"]`,
		"windows": `["1.2.3",["win32"],"${__dirname}/server/meshbridge.exe"]`,
	} {
		if err := pack("1.2.3", system, binary, bundle); err != nil {
			t.Fatal(err)
		}
		archive, err := zip.OpenReader(bundle)
		if err != nil {
			t.Fatal(err)
		}
		manifest, _ := fs.ReadFile(archive, "manifest.json")
		if got := gjson.GetBytes(manifest, "[version,compatibility.platforms,server.mcp_config.command]").Raw; got != want || !gjson.ValidBytes(manifest) {
			t.Errorf("got %s, want %s, from:\n%s", got, want, manifest)
		}
		entry := gjson.GetBytes(manifest, "server.entry_point").Str
		program, _ := fs.ReadFile(archive, entry)
		if info, err := fs.Stat(archive, entry); err != nil || info.Mode() != 0o755 || string(program) != "the program" {
			t.Errorf("%s holds %q as %v: %v", entry, program, info, err)
		}
		archive.Close()
	}
}
