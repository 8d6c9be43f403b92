package mesh_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

func onDisk(t *testing.T) func(*hmp.Options) {
	return func(o *hmp.Options) { o.Home = t.TempDir() }
}

func offline(n *node) *node {
	n.Options.Network = nil
	return n.Reopen()
}

func packsIn(t *testing.T, folder string) []string {
	t.Helper()
	packs, err := filepath.Glob(filepath.Join(folder, "*", "*.pack"))
	must(t, err)
	return packs
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestNodesThatAreNeverOnlineTogetherConvergeThroughAFolder(t *testing.T) {
	t.Parallel()
	net, folder := nodetest.NewNet(t), t.TempDir()
	// Each meets the first for a moment, to join, and never any other.
	first := net.Node(onDisk(t))
	nodes := []*node{nil}
	for range 3 {
		nodes = append(nodes, offline(net.Node(onDisk(t)).Join(first, `{}`)))
	}
	nodes[0] = offline(first)
	visit := func(n *node) gjson.Result { return n.Do("sync_folder", `{"folder": %s}`, folder) }
	visitAll := func() {
		for _, n := range slices.Concat(nodes, nodes) {
			visit(n)
		}
	}
	rate(nodes[0], nodes[1], 0.9)
	nodes[0].Do("concept_publish", `{"name": "Close", "facts": ["MARKER for one"], "visibility": "trusted"}`)
	nodes[0].Do("concept_remember", `{"name": "Own", "facts": ["MARKER for none"]}`)
	var ids []string
	for i, n := range nodes {
		ids = append(ids, publish(n, "Log", fmt.Sprint("MARKER from ", i)))
	}
	visitAll()

	// A pack that is still being copied holds up nothing, and counts once it is whole.
	before := packsIn(t, folder)
	publish(nodes[3], "Log", "late")
	visit(nodes[3])
	late := slices.DeleteFunc(packsIn(t, folder), func(path string) bool { return slices.Contains(before, path) })[0]
	whole, err := os.ReadFile(late)
	must(t, err)
	for _, length := range []int{0, 100, len(whole) - 1} {
		must(t, os.WriteFile(late, whole[:length], 0o600))
		expect(t, visit(nodes[2]), "[received,unreadable.#]", `[0,1]`)
	}
	must(t, os.WriteFile(late, whole, 0o600))
	expect(t, visit(nodes[2]), "[received,unreadable.#]", `[1,0]`)

	nodes[1].Do("record_erase", `{"id": %s}`, ids[1])
	nodes[2].Do("concept_publish", `{"name": "Log", "facts": ["corrected"], "replaces": [%s]}`, ids[2])
	if visit(nodes[1]).Get("packs_removed").Int() == 0 {
		t.Error("the erased record is still in the folder")
	}
	// A lost pack is made again by whoever has its records.
	must(t, os.Remove(packsIn(t, folder)[0]))
	visitAll()
	for i, n := range nodes {
		expect(t, n.Do("concept_get", `{"concept": "Log"}`), "facts.#.text", `["MARKER from 0","MARKER from 3","late","corrected"]`)
		if _, err := n.Try("concept_get", `{"concept": "Close"}`); (err == nil) != (i <= 1) {
			t.Errorf("node %d and the trusted concept: %v", i, err)
		}
		if _, err := n.Try("concept_get", `{"concept": "Own"}`); (err == nil) != (i == 0) {
			t.Errorf("node %d and the private concept: %v", i, err)
		}
		expect(t, visit(n.Reopen()), "[received,sent,refused]", `[0,0,0]`)
	}
	for _, pack := range packsIn(t, folder) {
		if content, err := os.ReadFile(pack); err != nil || bytes.Contains(content, []byte("MARKER")) || bytes.Contains(content, []byte("did:hmp")) {
			t.Errorf("%s is not opaque: %v", pack, err)
		}
	}
}

func TestPacksAreWrittenAgainForAMembersNewKey(t *testing.T) {
	t.Parallel()
	net, folder := nodetest.NewNet(t), t.TempDir()
	a := net.Node(onDisk(t))
	b := offline(net.Node(onDisk(t)).Join(a, `{}`))
	a = offline(a)
	visit := func(n *node) gjson.Result { return n.Do("sync_folder", `{"folder": %s}`, folder) }
	publish(a, "Note", "sealed to the old key")
	visit(a)
	first := packsIn(t, folder)
	b.Do("key_rotate", `{}`)
	visit(b)
	if sent := visit(a).Get("sent").Int(); sent == 0 || len(first) == 0 {
		t.Errorf("%d records of %d packs were sealed to the new key", sent, len(first))
	}
	expect(t, visit(b), "sent", "0")
	expect(t, visit(a), "sent", "0")
}

func TestAConfiguredFolderSyncsContinuously(t *testing.T) {
	t.Parallel()
	net, folder := nodetest.NewNet(t), t.TempDir()
	watch := func(o *hmp.Options) {
		o.Network.Folders, o.Network.FolderInterval = []string{folder}, 20*time.Millisecond
	}
	a := net.Node(onDisk(t), watch)
	b := net.Node(onDisk(t), watch).Join(a, `{}`)
	net.Partition([]*node{a}, []*node{b})
	publish(a, "Note", "by way of the folder")
	awaitFacts(b, "Note", `["by way of the folder"]`)
	a.Refuses(hmp.KindInvalid, "sync_folder", `{"folder": %s}`, filepath.Join(folder, "unmounted"))
}
