package docs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/meshbridge/meshbridge/internal/testkit"
)

var (
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// anchors are made from headings as GitHub makes them.
func (p page) anchors() (anchors []string) {
	p.each(heading, func(_ int, title string) {
		anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title), ""), " ", "-"))
	})
	return anchors
}

// follow returns the file that a relative link leads to.
func (p page) follow(target string) (path string, _ error) {
	file, anchor, anchored := strings.Cut(target, "#")
	if path = p.path; file != "" {
		path = filepath.Join(filepath.Dir(p.path), file)
	}
	if _, err := os.Stat(filepath.Join(testkit.Root(), path)); err != nil || !anchored {
		return path, err
	}
	other, err := readPage(path)
	if err == nil && !slices.Contains(other.anchors(), anchor) {
		err = fmt.Errorf("%s has no heading #%s", path, anchor)
	}
	return path, err
}

func TestLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	pages, listed := allPages(t), map[string]bool{"README.md": true}
	for _, p := range pages {
		p.each(link, func(line int, target string) {
			if strings.Contains(target, "://") {
				return
			}
			path, err := p.follow(target)
			if err != nil {
				t.Errorf("%s:%d: %v", p.path, line, err)
			}
			listed[path] = listed[path] || p.path == "README.md"
		})
	}
	for _, p := range pages {
		if !listed[p.path] {
			t.Errorf("the README has no link to %s", p.path)
		}
	}
}
