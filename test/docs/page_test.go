// Package docs_test holds the README and the pages under docs/ to the product. It runs their
// commands, loads their settings and follows their links. docs/architecture.md lists the marks
// by which a page steers it.
package docs_test

import (
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/meshbridge/meshbridge/internal/testkit"
)

func TestMain(m *testing.M) {
	// A shell's background job ignores Ctrl-C, and would hand that on to the pages' commands.
	if signal.Ignored(os.Interrupt) {
		signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	}
	testkit.Main(m)
}

type page struct {
	// path is relative to the checkout.
	path   string
	blocks []block
	// prose has the page's lines, with those of blocks and comments left empty.
	prose []string
}

// A block is fenced text, with the HTML comments that stand just above it.
type block struct {
	language, text string
	line           int
	marks          []string
}

func (b block) isShell() bool { return b.language == "sh" || b.language == "console" }

// mark returns the rest of the comment that opens with a phrase.
func (b block) mark(phrase string) (rest string, found bool) {
	for _, mark := range b.marks {
		if rest, found = strings.CutPrefix(mark, phrase); found {
			return strings.TrimSpace(rest), true
		}
	}
	return "", false
}

func parsePage(path, text string) page {
	p := page{path: path}
	var marks []string
	lines := strings.Split(text, "\n")
	for at := 0; at < len(lines); at++ {
		first, line := at, strings.TrimSpace(lines[at])
		switch {
		case strings.HasPrefix(line, "```"):
			for at++; at < len(lines)-1 && strings.TrimSpace(lines[at]) != "```"; at++ {
			}
			p.blocks = append(p.blocks, block{language: line[3:], text: strings.Join(lines[first+1:at], "\n") + "\n", line: first + 1, marks: marks})
			marks = nil
		case strings.HasPrefix(line, "<!--"):
			for ; at < len(lines)-1 && !strings.HasSuffix(lines[at], "-->"); at++ {
			}
			comment := strings.TrimSpace(strings.Join(lines[first:at+1], "\n"))
			marks = append(marks, strings.TrimSpace(strings.TrimSuffix(comment[len("<!--"):], "-->")))
		default:
			p.prose, marks = append(p.prose, line), nil
		}
		p.prose = append(p.prose, make([]string, at+1-len(p.prose))...)
	}
	return p
}

func readPage(path string) (page, error) {
	text, err := os.ReadFile(filepath.Join(testkit.Root(), path))
	return parsePage(path, strings.ReplaceAll(string(text), "\r\n", "\n")), err
}

func allPages(t *testing.T) (pages []page) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(testkit.Root(), "docs", "*.md"))
	if len(paths) == 0 {
		t.Fatal("there are no pages")
	}
	for _, path := range append(paths, filepath.Join(testkit.Root(), "README.md")) {
		relative, _ := filepath.Rel(testkit.Root(), path)
		p, err := readPage(relative)
		if err != nil {
			t.Fatal(err)
		}
		pages = append(pages, p)
	}
	return pages
}

var (
	codeSpan = regexp.MustCompile("`([^`]+)`")
	link     = regexp.MustCompile(`\]\(([^)\s]+)\)`)
)

// each visits the first group of every match in the prose, which may run over a line's end.
func (p page) each(pattern *regexp.Regexp, visit func(line int, text string)) {
	prose := strings.Join(p.prose, "\n")
	for _, match := range pattern.FindAllStringSubmatchIndex(prose, -1) {
		visit(1+strings.Count(prose[:match[0]], "\n"), strings.ReplaceAll(prose[match[2]:match[3]], "\n", " "))
	}
}

func TestEveryBlockIsOfAKnownKind(t *testing.T) {
	t.Parallel()
	language := regexp.MustCompile(`^(sh|console|yaml|json|js|go|graphql|text|toml|ini|xml)$`)
	mark := regexp.MustCompile(`^(not run( \(.+\))?: \S|before:|waits for sync$|guardrails$|vendor rules$)`)
	for _, p := range allPages(t) {
		for _, b := range p.blocks {
			if !language.MatchString(b.language) {
				t.Errorf("%s:%d: name the block's language: sh for commands, console for commands with output, text for output", p.path, b.line)
			}
			for _, given := range b.marks {
				if !mark.MatchString(given) {
					t.Errorf("%s:%d: %q is not a mark; see docs/architecture.md", p.path, b.line, given)
				}
			}
		}
	}
}
