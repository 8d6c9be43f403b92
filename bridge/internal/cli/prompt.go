package cli

import (
	"errors"
	"io"
	"os"

	"golang.org/x/term"
)

// readHidden asks on the terminal that is standard input. It reads keys, not lines,
// because an interrupt would end the process with the echo still off.
func (a *app) readHidden(question string) (string, error) {
	descriptor := int(a.stdin.(*os.File).Fd())
	before, err := term.MakeRaw(descriptor)
	if err != nil {
		return "", err
	}
	answer, err := term.NewTerminal(keyboard{a.stdin, a.stderr}, "").ReadPassword(question)
	if restoreErr := term.Restore(descriptor, before); errors.Is(err, io.EOF) { // Ctrl-C or Ctrl-D
		_, _ = io.WriteString(a.stderr, "\n")
		return "", errors.Join(invalid("no passphrase was typed; nothing was changed"), restoreErr)
	} else if err == nil {
		err = restoreErr
	}
	return answer, err
}

// A keyboard gives one byte at a time, so that what is typed ahead stays for the next question.
type keyboard struct {
	in io.Reader
	io.Writer
}

func (k keyboard) Read(into []byte) (int, error) { return k.in.Read(into[:min(len(into), 1)]) }
