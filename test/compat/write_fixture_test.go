package compat_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/internal/testkit"
)

var newFixture = flag.String("write", "", "write the fixture of this `release` with the present binary, before checking them all")

// A writer lives an agent's short life through the binary, and notes the questions to ask about it.
type writer struct {
	*testkit.Sandbox
	answers
	t     *testing.T
	paths [][]string // for each question
}

func writeFixture(t *testing.T, dir string) {
	if _, err := os.Stat(dir); err == nil {
		t.Fatalf("%s exists; name a new release, or remove it if it was never released", dir)
	}
	w := &writer{Sandbox: testkit.NewSandbox(t, "home"), t: t, answers: answers{Passphrase: "test passphrase of the home", BackupPassphrase: "test passphrase of the backup"}}
	writeFile(t, filepath.Join(w.Home, "config.yaml"), "log_level: warn\nprojects:\n  survey: {keep: trusted}\n")
	w.live()
	w.takeAnswers()

	draft := t.TempDir()
	w.Run("backup", filepath.Join(draft, plainBackup))
	w.Run("backup", filepath.Join(draft, encryptedBackup), "--passphrase-file", secretFile(t, w.BackupPassphrase))
	w.Run("stop")
	w.zipHome(filepath.Join(draft, plainHome))
	w.Run("encrypt", "--passphrase-file", secretFile(t, w.Passphrase))
	w.zipHome(filepath.Join(draft, encryptedHome))
	encoded, err := json.MarshalIndent(w.answers, "", "  ")
	check(t, err)
	writeFile(t, filepath.Join(draft, answersFile), string(encoded)+"\n")
	w.readClean(filepath.Join(draft, answersFile))
	w.readClean(filepath.Join(draft, plainBackup)) // it holds all of the store, uncompressed
	check(t, os.CopyFS(dir, os.DirFS(draft)))
}

func (w *writer) call(operation, format string, values ...any) gjson.Result {
	w.t.Helper()
	return gjson.Parse(w.Run("call", operation, fmt.Sprintf(format, values...)))
}

// keep notes a question. Its paths, parted by spaces, must lead to nothing that changes with the date.
func (w *writer) keep(operation, paths, format string, values ...any) {
	w.Questions = append(w.Questions, question{Operation: operation, Arguments: fmt.Appendf(nil, format, values...), Want: map[string]any{}})
	w.paths = append(w.paths, strings.Fields(paths))
}

func (w *writer) takeAnswers() {
	for i, q := range w.Questions {
		result := w.call(q.Operation, "%s", q.Arguments)
		for _, path := range w.paths[i] {
			answer := result.Get(path)
			if !answer.Exists() || answer.Raw == "[]" {
				w.t.Errorf("%s has nothing at %s: %s", q.Operation, path, result)
			}
			q.Want[path] = answer.Value()
		}
	}
	if w.t.Failed() {
		w.t.FailNow()
	}
}

// readClean reads a file, which must tell nothing of this machine.
func (w *writer) readClean(path string) []byte {
	content, err := os.ReadFile(path)
	check(w.t, err)
	host, _ := os.Hostname()
	traces := []string{w.t.Name(), testkit.Root(), "/ip4/", "/ip6/"} // the test's name is in every temporary path
	if len(host) > 5 {                                               // a shorter one turns up by chance
		traces = append(traces, host)
	}
	for _, trace := range traces {
		if bytes.Contains(content, []byte(trace)) {
			w.t.Fatalf("%s holds %q", path, trace)
		}
	}
	return content
}

// zipHome leaves out the log, and the agent's own card, which holds its address and is written at each start.
func (w *writer) zipHome(file string) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	check(w.t, fs.WalkDir(os.DirFS(w.Home), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || slices.Contains([]string{"daemon.log", "default.json"}, entry.Name()) {
			return err
		}
		member, err := archive.Create(name)
		if err == nil {
			_, err = member.Write(w.readClean(filepath.Join(w.Home, name)))
		}
		return err
	}))
	check(w.t, archive.Close())
	writeFile(w.t, file, packed.String())
}
