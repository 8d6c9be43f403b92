package compat_test

import (
	"os/exec"
	"strings"
	"testing"
)

// markFile starts the promises from the commit that first adds it. Removing it later changes nothing.
const markFile = "RELEASED"

// commitsSinceRelease lists the marking commit and then, oldest first, those after it
// that touch a path. There are none before the mark, or where git has no history.
func commitsSinceRelease(t *testing.T, dir, path string) []string {
	t.Helper()
	if exec.Command("git", "-C", dir, "rev-parse", "HEAD").Run() != nil {
		t.Log("there is no git history, so only the files as they stand are checked")
		return nil
	}
	marks := strings.Fields(output(t, dir, "git", "rev-list", "--full-history", "--topo-order", "--reverse", "HEAD", "--", markFile))
	if len(marks) == 0 {
		return nil
	}
	later := output(t, dir, "git", "rev-list", "--full-history", "--ancestry-path", "--topo-order", "--reverse", marks[0]+"..HEAD", "--", path)
	return append(marks[:1], strings.Fields(later)...)
}

// alteredFixtures lists the files of released fixtures that are not as they were first committed.
func alteredFixtures(t *testing.T, dir string) (altered []string) {
	t.Helper()
	seen := map[string]bool{}
	for _, commit := range commitsSinceRelease(t, dir, fixturesDir) {
		for _, fixture := range linesOf(output(t, dir, "git", "ls-tree", "--name-only", commit, fixturesDir+"/")) {
			if !seen[fixture] {
				seen[fixture] = true
				altered = append(altered, linesOf(output(t, dir, "git", "diff", "--name-only", "--relative", commit, "--", fixture))...)
			}
		}
	}
	return altered
}

func TestReleasedFixturesAreUntouched(t *testing.T) {
	for _, file := range alteredFixtures(t, ".") {
		t.Errorf("%s was released, and must stay as it was; put it back, and add a new fixture if you need one", file)
	}
}
