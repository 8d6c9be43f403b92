package hasty

import (
	"bytes"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// blockingPipe makes a pipe as a process inherits one.
func blockingPipe(t *testing.T) (reader, writer *os.File) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		t.Fatal(err)
	}
	reader, writer = os.NewFile(uintptr(ends[0]), "reader"), os.NewFile(uintptr(ends[1]), "writer")
	t.Cleanup(func() { reader.Close(); writer.Close() })
	return reader, writer
}

func TestMoreThanAPipeHoldsArrivesWholeAndThenEnds(t *testing.T) {
	reader, writer := blockingPipe(t)
	in, _, restoreIn := Stdio(reader, nil)
	defer restoreIn()
	_, out, restoreOut := Stdio(nil, writer)
	if in == io.Reader(reader) || out == io.Writer(writer) {
		t.Fatal("the pipe was left as it is")
	}
	sent := bytes.Repeat([]byte("0123456789"), 100_000)
	go func() {
		if count, err := out.Write(sent); count != len(sent) || err != nil {
			t.Errorf("wrote %d bytes: %v", count, err)
		}
		restoreOut()
		writer.Close()
	}()
	if got, err := io.ReadAll(in); err != nil || !bytes.Equal(got, sent) {
		t.Fatalf("read %d bytes of %d: %v", len(got), len(sent), err)
	}
}

func TestASharedPipeBlocksAgainAfterwards(t *testing.T) {
	reader, writer := blockingPipe(t)
	_, _, restore := Stdio(reader, writer)
	restore()
	for _, file := range []*os.File{reader, writer} {
		if flags, err := unix.FcntlInt(file.Fd(), unix.F_GETFL, 0); err != nil || flags&unix.O_NONBLOCK != 0 {
			t.Errorf("the %s has flags %o: %v", file.Name(), flags, err)
		}
	}
}

func TestWritingToAHostThatHasGoneFails(t *testing.T) {
	reader, writer := blockingPipe(t)
	_, out, restore := Stdio(nil, writer)
	defer restore()
	reader.Close()
	if _, err := out.Write([]byte("late")); err == nil {
		t.Error("the write succeeded")
	}
}

func TestFilesAndOtherStreamsAreLeftAlone(t *testing.T) {
	file, err := os.Create(t.TempDir() + "/replies")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	text := strings.NewReader("")
	in, out, restore := Stdio(text, file)
	defer restore()
	if in != io.Reader(text) || out != io.Writer(file) {
		t.Errorf("got %T and %T", in, out)
	}
}
