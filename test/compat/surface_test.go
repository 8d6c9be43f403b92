package compat_test

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/meshbridge/meshbridge/internal/testkit"
)

var record = flag.Bool("record", false, "add what is new to "+snapshotFile)

const snapshotFile = "surface.txt"

func TestSurface(t *testing.T) {
	t.Parallel()
	check(t, testkit.DependOnSources())
	present := sorted(goAPI(t, testkit.Root()), linesOf(output(t, testkit.Root(), "go", "run", "./bridge/internal/surface")))
	for _, complaint := range judge(t, ".", present, *record) {
		t.Error(complaint)
	}
}

func sorted(lists ...[]string) []string {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}

func has(sortedFacts []string, fact string) bool {
	_, found := slices.BinarySearch(sortedFacts, fact)
	return found
}

// judge compares the present facts with the folder's snapshot, as it is and as it
// has been since the release. If nothing is broken, it may add the new ones.
func judge(t *testing.T, dir string, present []string, mayRecord bool) (complaints []string) {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, snapshotFile))
	if !errors.Is(err, fs.ErrNotExist) {
		check(t, err)
	}
	recorded := sorted(linesOf(string(content)))
	complaints = breaks(recorded, present)
	for _, commit := range commitsSinceRelease(t, dir, snapshotFile) {
		if output(t, dir, "git", "ls-tree", commit, snapshotFile) != "" {
			complaints = append(complaints, breaks(sorted(linesOf(output(t, dir, "git", "show", commit+":./"+snapshotFile))), present)...)
		}
	}
	added := slices.DeleteFunc(slices.Clone(present), func(fact string) bool { return has(recorded, fact) })
	switch {
	case len(complaints) > 0 || len(added) == 0:
		return sorted(complaints)
	case mayRecord:
		writeFile(t, filepath.Join(dir, snapshotFile), strings.Join(sorted(recorded, added), "\n")+"\n")
		return nil
	}
	return []string{"not recorded; if these are to be kept for good, run: go test ./test/compat -run 'TestSurface$' -record\n" + strings.Join(added[:min(len(added), 50)], "\n")}
}

// breaks lists the promises that are gone, and the new demands on what was already there.
// A fact's first two words are its subject, and the subject's last dot parts it from what holds it.
func breaks(recorded, present []string) (broken []string) {
	const demand = " required"
	subjects := map[string]bool{}
	for _, fact := range recorded {
		subjects[strings.Join(strings.SplitN(fact+" ", " ", 3)[:2], " ")] = true
		if !strings.HasSuffix(fact, demand) && !has(present, fact) {
			broken = append(broken, "gone or changed: "+fact)
		}
	}
	for _, fact := range present {
		if strings.HasSuffix(fact, demand) && !has(recorded, fact) && subjects[fact[:max(strings.LastIndex(fact, "."), 0)]] {
			broken = append(broken, "newly demanded: "+fact)
		}
	}
	return broken
}
