package docs_test

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/meshbridge/meshbridge/internal/testkit"
)

// A reader follows one page from top to bottom, on a machine that is new to meshbridge.
type reader struct {
	t     *testing.T
	box   *testkit.Sandbox
	ports ports
	// scratch holds the shell's variables from one step to the next, and each step's output.
	scratch string
	// ids are what the placeholders in shown output turned out to be.
	ids map[string]string
}

func newReader(t *testing.T) *reader {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("the pages' commands are for a POSIX shell")
	}
	r := &reader{t: t, box: testkit.NewSandbox(t, "home"), ports: ports{t, map[string]string{}}, scratch: t.TempDir(), ids: map[string]string{}}
	for _, browser := range []string{"xdg-open", "open"} {
		writeFile(t, filepath.Join(r.scratch, browser), "#!/bin/sh\n")
	}
	writeFile(t, filepath.Join(r.scratch, "variables"), "")
	if err := os.CopyFS(filepath.Join(r.box.UserHome, "examples"), os.DirFS(filepath.Join(testkit.Root(), "examples"))); err != nil {
		t.Fatal(err)
	}
	return r
}

// A process is a step under way.
type process struct {
	*exec.Cmd
	outputPath string
	ended      chan struct{}
}

func (p process) output() string {
	text, _ := os.ReadFile(p.outputPath) // it was made before the start
	// A terminal would echo the answer.
	return strings.ReplaceAll(string(text), "[y/N] ", "[y/N] y\n")
}

func (p process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

func (r *reader) start(script string) process {
	output, err := os.CreateTemp(r.scratch, "output")
	if err != nil {
		r.t.Fatal(err)
	}
	defer output.Close()
	for placeholder, id := range r.ids {
		script = regexp.MustCompile(`\b`+placeholder+`\b`).ReplaceAllLiteralString(script, id)
	}
	p := process{exec.Command("sh", "-eac", `. "$0"`+"\n"+r.ports.replace(script)+"\n"+`export -p >"$0"`, filepath.Join(r.scratch, "variables")), output.Name(), make(chan struct{})}
	p.Dir, p.Stdin, p.Stdout, p.Stderr = r.box.UserHome, strings.NewReader("y\n"), output, output
	p.Env = append(r.box.Env(), "TZ=UTC", "no_proxy=*", "MESHBRIDGE_HTTP_PORT="+r.ports.standIn(gatewayPort),
		"PATH="+strings.Join([]string{r.scratch, filepath.Dir(testkit.Binary(r.t)), os.Getenv("PATH")}, string(os.PathListSeparator)))
	if err := p.Start(); err != nil {
		r.t.Fatal(err)
	}
	go func() { _ = p.Wait(); close(p.ended) }() // ProcessState has the outcome
	r.t.Cleanup(func() {
		_ = p.Process.Kill() // most have ended
		<-p.ended
	})
	return p
}

var (
	placeholder = regexp.MustCompile(`\b[A-Z]+_ID\b`)
	exitRemark  = regexp.MustCompile(`exits with (\d)`)
)

// shows reports whether the output has the shown lines, in order. In those, … stands for anything,
// a run of spaces for any other, and a placeholder such as GOAL_ID for an id, which later steps then use.
func (r *reader) shows(s step, output string) bool {
	var lines, names []string
	for _, line := range s.shown {
		line = regexp.MustCompile(" +").ReplaceAllString(strings.ReplaceAll(regexp.QuoteMeta(line), "…", ".*"), " +")
		lines = append(lines, "^"+placeholder.ReplaceAllStringFunc(line, func(name string) string {
			names = append(names, name)
			return `([0-9a-f-]{8,})`
		})+" *$")
	}
	for named, actual := range r.ports.actual {
		output = strings.ReplaceAll(output, "127.0.0.1:"+actual, "127.0.0.1:"+named)
	}
	match := regexp.MustCompile("(?m)" + strings.Join(lines, "(?s:.*?)")).FindStringSubmatch(output)
	for i, name := range names {
		if match != nil {
			r.ids[name] = match[i+1]
		}
	}
	return match != nil
}

func (r *reader) mismatch(s step, p process, problem string) error {
	return fmt.Errorf("%s\n%s\nIt printed:\n%s\nThe page shows:\n%s", s.text, problem, p.output(), cmp.Or(strings.Join(s.shown, "\n"), "(no output)"))
}

// finish runs a step that ends by itself.
func (r *reader) finish(s step) error {
	// A page's curl must not pass on an HTTP error.
	p, want := r.start(`curl() { command curl --fail "$@"; }`+"\n"+s.text), "0"
	if !testkit.Eventually(p.hasEnded) {
		return r.mismatch(s, p, `did not end; if it is not meant to, end the line with "# until Ctrl-C"`)
	}
	if remark := exitRemark.FindStringSubmatch(s.remark); remark != nil {
		want = remark[1]
	}
	if got := strconv.Itoa(p.ProcessState.ExitCode()); got != want {
		return r.mismatch(s, p, "exited with "+got+", not "+want)
	}
	if !r.shows(s, p.output()) {
		return r.mismatch(s, p, "printed something else")
	}
	return nil
}

// linger runs a step that goes on until it is stopped. One in the background stays for the rest of the page.
func (r *reader) linger(s step) error {
	if len(s.shown) == 0 && slices.Contains(s.calls[0], "serve") {
		s.shown = []string{"Serving at …"}
	}
	p := r.start("exec env " + s.text)
	if !testkit.Eventually(func() bool { return p.hasEnded() || (p.output() != "" && r.shows(s, p.output())) }) {
		return r.mismatch(s, p, "printed something else")
	}
	if p.hasEnded() {
		return r.mismatch(s, p, "ended by itself")
	}
	if s.background {
		return nil
	}
	// One that has no handler for the signal has no exit code.
	if err := p.Process.Signal(os.Interrupt); err != nil || !testkit.Eventually(p.hasEnded) || p.ProcessState.ExitCode() > 0 {
		return r.mismatch(s, p, "did not stop cleanly at Ctrl-C")
	}
	return nil
}

func (r *reader) take(s step, patient bool) (err error) {
	if why := s.escape(); why != "" {
		return fmt.Errorf("%s\ncan't be run here, as %s. Change it, or put <!-- not run: WHY --> above the block", s.text, why)
	}
	if _, missing := exec.LookPath("curl"); missing != nil && slices.ContainsFunc(s.calls, func(call []string) bool { return call[0] == "curl" }) {
		testkit.Unavailable(r.t, "MESHBRIDGE_REQUIRE_INTEROP", "the rest of the page needs curl")
	}
	if strings.Contains(s.remark, "on the new machine") {
		r.box.Home = testkit.NewSandbox(r.t, "home").Home
		writeFile(r.t, filepath.Join(r.scratch, "variables"), readFile(r.t, filepath.Join(r.scratch, "variables"))+"MESHBRIDGE_HOME='"+r.box.Home+"'\n")
	}
	if s.background || strings.Contains(s.remark, "until Ctrl-C") {
		return r.linger(s)
	}
	testkit.Eventually(func() bool {
		err = r.finish(s)
		return err == nil || !patient
	})
	return err
}

// toRun returns a block's hidden preparations, and then its steps that are not marked otherwise.
func (b block) toRun() ([]step, error) {
	if !b.isShell() {
		return nil, nil
	}
	before, _ := b.mark("before:")
	hidden, hiddenErr := parseShell(before + "\n")
	shown, err := b.steps()
	return slices.Concat(hidden, slices.DeleteFunc(shown, b.skips)), errors.Join(hiddenErr, err)
}

func follow(t *testing.T, p page) error {
	t.Helper()
	var r *reader
	for _, b := range p.blocks {
		steps, err := b.toRun()
		_, patient := b.mark("waits for sync")
		for i := 0; i < len(steps) && err == nil; i++ {
			if r == nil {
				r = newReader(t)
			}
			t.Log(steps[i].text)
			err = r.take(steps[i], patient)
		}
		if err != nil {
			return fmt.Errorf("%s:%d: %w", p.path, b.line, err)
		}
	}
	return nil
}

func TestCommandsRunAsShown(t *testing.T) {
	t.Parallel()
	for _, p := range allPages(t) {
		t.Run(strings.TrimSuffix(filepath.Base(p.path), ".md"), func(t *testing.T) {
			t.Parallel()
			if err := follow(t, p); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestAWrongPageFails(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"```sh\nmeshbridge version extra\n```":                   "exited with 2, not 0",
		"```sh\nmeshbridge version # exits with 3\n```":          "exited with 0, not 3",
		"```sh\nV=$(meshbridge no-such-command)\n```":            "exited with 2",
		"```console\n$ printf 'a\\nb\\n'\nb\na\n```":             "printed something else",
		"```console\n$ V=kept\n$ echo $V\nlost\n```":             "It printed:\nkept",
		"```sh\nmeshbridge serve --vote maybe &\n```":            "ended by itself",
		"<!-- not run (go): why -->\n```sh\ngo vet\nnpm ci\n```": "as it needs npm",
	} {
		if err := follow(t, parsePage("page", text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
