package store_test

import (
	"errors"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/meshbridge/meshbridge/store"
)

func TestWritersSeeOnlyCommittedValuesOfTheHotSpace(t *testing.T) {
	s := openWith(t, store.Options{FS: vfs.NewMem(), Derive: byWords, HotSpace: "hot"})
	refusal := errors.New("refused")
	for name, change := range map[string]struct {
		write func(*store.Tx)
		want  string
	}{
		"set":    {func(tx *store.Tx) { tx.SetLocal("hot", "name", []byte("new")) }, "new"},
		"delete": {func(tx *store.Tx) { tx.DeleteLocal("hot", "name") }, ""},
		"drop":   {func(tx *store.Tx) { tx.DropLocals("hot") }, ""},
		"erase":  {func(tx *store.Tx) { tx.EraseLocals("h") }, ""},
	} {
		expect := func(tx *store.Tx, want string) {
			if got := string(tx.Local("hot", "name")); got != want {
				t.Errorf("%s: read %q, want %q", name, got, want)
			}
		}
		must(t, s.Update(func(tx *store.Tx) error { tx.SetLocal("hot", "name", []byte("old")); return nil }))
		for _, outcome := range []error{refusal, nil} {
			err := s.Update(func(tx *store.Tx) error {
				expect(tx, "old")
				change.write(tx)
				expect(tx, change.want)
				return outcome
			})
			if !errors.Is(err, outcome) {
				t.Fatal(err)
			}
		}
		must(t, s.Update(func(tx *store.Tx) error { expect(tx, change.want); return nil }))
	}
}
