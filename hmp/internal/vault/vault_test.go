package vault

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/meshbridge/meshbridge/internal/files"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, filesystem vfs.FS, path string, content []byte) {
	t.Helper()
	must(t, errors.Join(files.MakeDir(filesystem, filesystem.PathDir(path)), files.Write(filesystem, path, content)))
}

func get(t *testing.T, filesystem vfs.FS, path string) []byte {
	t.Helper()
	content, err := files.Read(filesystem, path)
	must(t, err)
	return content
}

func TestAnyPartOfAFileReadsBackHoweverItWasWritten(t *testing.T) {
	for seed := range uint64(60) {
		random, sealed := rand.New(rand.NewPCG(seed, 0)), under(vfs.NewMem(), "/", newDataKey())
		must(t, sealed.MkdirAll("/d", 0o700))
		path := []string{"/d/1.sst", "/d/1.log"}[seed%2]
		file, err := sealed.Create(path, vfs.WriteCategoryUnspecified)
		must(t, err)
		var want []byte
		for range random.IntN(8) {
			piece := make([]byte, []int{0, 1, fullFrame, random.IntN(3 * fullFrame)}[random.IntN(4)])
			_, _ = rand.NewChaCha8([32]byte{byte(len(want))}).Read(piece)
			want = append(want, piece...)
			if _, err = file.Write(piece); err == nil && random.IntN(4) == 0 {
				err = file.Sync()
			}
			must(t, err)
		}
		must(t, file.Close())
		info, err := sealed.Stat(path)
		if must(t, err); info.Size() != int64(len(want)) || !bytes.Equal(get(t, sealed, path), want) {
			t.Fatalf("seed %d: %d bytes read back as %d others", seed, len(want), info.Size())
		}
		file, err = sealed.Open(path)
		must(t, err)
		from := random.IntN(len(want) + 1)
		got := make([]byte, random.IntN(len(want)-from+1))
		if _, err := file.ReadAt(got, int64(from)); err != nil || !bytes.Equal(got, want[from:from+len(got)]) {
			t.Fatalf("seed %d: at %d: %v", seed, from, err)
		}
	}
}

func TestEveryChangeOrCutIsNoticedAndNoTwoFilesMatch(t *testing.T) {
	plain := vfs.NewMem()
	sealed, text := under(plain, "/", newDataKey()), bytes.Repeat([]byte("secret "), 2*fullFrame/7+9)
	put(t, sealed, "/d/one", text)
	put(t, sealed, "/d/two", text)
	one, two := get(t, plain, "/d/one"), get(t, plain, "/d/two")
	if bytes.Contains(one, []byte("secret")) || bytes.Contains(one, two[200:216]) {
		t.Error("the text shows, or two files share a key stream")
	}
	refused := func(what string, content []byte) {
		put(t, plain, "/d/one", content)
		if _, err := files.Read(sealed, "/d/one"); !pebble.IsCorruptionError(err) {
			t.Fatalf("%s: %v", what, err)
		}
	}
	const size = overhead + fullFrame
	for at := range one {
		if edge := (at - preludeSize + 50) % size; edge < 100 || at%97 == 0 || at > len(one)-100 {
			altered := bytes.Clone(one)
			altered[at] ^= 1
			refused(fmt.Sprint("altered at ", at), altered)
			refused(fmt.Sprint("cut at ", at), one[:at])
		}
	}
	frames := one[preludeSize:]
	refused("frames swapped", bytes.Join([][]byte{one[:preludeSize], frames[size : 2*size], frames[:size], frames[2*size:]}, nil))
}

func TestALogsTornEndIsForgivenButNotDamageToWhatWasSynced(t *testing.T) {
	plain := vfs.NewMem()
	sealed := under(plain, "/", newDataKey())
	must(t, plain.MkdirAll("/d", 0o700))
	log, err := sealed.Create("/d/1.log", vfs.WriteCategoryUnspecified)
	must(t, err)
	for _, entry := range []string{"first ", "second ", strings.Repeat("x", 3*fullFrame)} {
		_, err := io.WriteString(log, entry)
		must(t, errors.Join(err, log.Sync()))
	}
	whole := get(t, plain, "/d/1.log")
	spoil := func(at int) ([]byte, error) {
		put(t, plain, "/d/1.log", bytes.Join([][]byte{whole[:at], make([]byte, 8), whole[at+8:]}, nil))
		return files.Read(sealed, "/d/1.log")
	}
	if text, err := spoil(1000); err != nil || string(text) != "first second " {
		t.Errorf("a hole in the last write gave %.20q, %v", text, err)
	}
	if text, err := spoil(preludeSize + overhead + 6 + headSize); !pebble.IsCorruptionError(err) || string(text) != "first " {
		t.Errorf("a hole in an earlier write gave %.20q, %v", text, err)
	}
}

func TestAPassphraseUnlocksHoweverItsAccentsAreSpelt(t *testing.T) {
	plain := vfs.NewMem()
	put(t, plain, "/a/keys/root.pem", []byte("key"))
	must(t, Change(plain, "/a", Secret{}, Secret{Passphrase: "caf\u00e9 au lait"}))
	if _, err := Open(plain, "/a", Secret{}); !errors.Is(err, ErrNeedsSecret) || !strings.Contains(err.Error(), "meshbridge unlock") {
		t.Errorf("no passphrase: %v", err)
	}
	if err := Change(plain, "/a", Secret{Passphrase: "cafe au lait"}, Secret{}); !errors.Is(err, ErrWrongSecret) {
		t.Errorf("wrong passphrase: %v", err)
	}
	sealed, err := Open(plain, "/a", Secret{Passphrase: "cafe\u0301 au lait"})
	if must(t, err); string(get(t, sealed, "/a/keys/root.pem")) != "key" {
		t.Error("the file did not read back")
	}
}

func TestAChangeOfEncryptionSurvivesAPowerCutAtEveryStep(t *testing.T) {
	contents := map[string]string{"/a/store/FORMAT": "secret 1", "/a/store/1.log": "secret 2", "/a/board/objects/x": strings.Repeat("secret 3", 3000), "/a/store/marker": ""}
	first, second := Secret{KeyFile: "/first"}, Secret{KeyFile: "/second"}
	disk := vfs.NewCrashableMem()
	put(t, disk, "/first", bytes.Repeat([]byte("1"), 32))
	put(t, disk, "/second", bytes.Repeat([]byte("2"), 32))
	for path, content := range contents {
		put(t, disk, path, []byte(content))
	}
	for _, change := range [][2]Secret{{{}, first}, {first, second}, {second, {}}} {
		var cuts []*vfs.MemFS
		watched := errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
			if op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
				cuts = append(cuts, disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50, RNG: rand.New(rand.NewPCG(uint64(len(cuts)), 0))}))
			}
			return nil
		}))
		must(t, Change(watched, "/a", change[0], change[1]))
		for step, cut := range append(cuts, disk.CrashClone(vfs.CrashCloneCfg{})) {
			opened, err := Open(cut, "/a", Secret{}) // the header names the key file
			must(t, err)
			status, _ := Describe(cut, "/a")
			if status.Changing || (step == len(cuts) && status.KeyFile != change[1].KeyFile) {
				t.Fatalf("%v, step %d: left as %+v", change, step, status)
			}
			for path, content := range contents {
				if string(get(t, opened, path)) != content || (status.Method != "" && bytes.Contains(get(t, cut, path), []byte("secret"))) {
					t.Fatalf("%v, step %d: %s is lost or plain", change, step, path)
				}
				if _, err := cut.Stat(path + unfinishedSuffix); err == nil {
					t.Fatalf("%v, step %d: a copy of %s is left", change, step, path)
				}
			}
		}
	}
}
