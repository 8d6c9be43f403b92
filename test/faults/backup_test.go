package faults_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/custody"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

func backupOf(t *testing.T, n *node) []byte {
	var file bytes.Buffer
	_, err := n.Backup(t.Context(), &file)
	must(t, err)
	return file.Bytes()
}

func restore(t *testing.T, options hmp.Options, file []byte, replace bool) error {
	backup, err := hmp.ReadBackup(bytes.NewReader(file))
	if err != nil {
		return err
	}
	return hmp.Restore(t.Context(), options, backup, hmp.RestoreOptions{Replace: replace})
}

func with(t *testing.T, options hmp.Options, name string) *node {
	n := open(t, options)
	n.Do("concept_remember", `{"name": %s, "facts": %s}`, name, factsOf(name))
	return n
}

// unchanged returns a check that no byte on the disk has changed since.
func unchanged(t *testing.T, disk vfs.FS) func() {
	before := filesIn(t, disk, home)
	return func() {
		t.Helper()
		if !maps.EqualFunc(before, filesIn(t, disk, home), bytes.Equal) {
			t.Error("the home's files have changed")
		}
	}
}

func TestABadOrUnaskedRestoreChangesNothing(t *testing.T) {
	t.Parallel()
	file, disk := backupOf(t, with(t, on(vfs.NewMem()), "saved")), vfs.NewMem()
	must(t, with(t, on(disk), "present").Close())
	defer unchanged(t, disk)()
	expectError(t, restore(t, on(disk), file, false), "--force")
	beside := on(disk)
	beside.Name = "second"
	expectError(t, restore(t, beside, file, true), "another home or mesh")
	expectError(t, restore(t, on(disk), []byte("{}"), true), "not a meshbridge backup")
	expectError(t, restore(t, on(disk), append(bytes.Clone(file), 0), true), "more follows")
	expectError(t, restore(t, on(disk), bytes.Replace(file, []byte("format 1"), []byte("format 2"), 1), true), "backup format 2")
	for at := len(file) - 1; at > 30; at -= len(file) / 8 {
		altered := bytes.Clone(file)
		altered[at] ^= 4
		expectError(t, restore(t, on(disk), altered, true), "altered")
		expectError(t, restore(t, on(disk), file[:at], true), fmt.Sprintf("cut off after %d bytes", at))
	}
}

func TestAPowerCutDuringARestoreLeavesOneAgentOrTheOther(t *testing.T) {
	t.Parallel()
	saved, disk := with(t, on(vfs.NewMem()), "saved"), vfs.NewCrashableMem()
	must(t, with(t, on(disk), "present").Close())
	var cuts []*vfs.MemFS
	watched := errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if (op.Kind == errorfs.OpRename || op.Kind == errorfs.OpRemoveAll) && !strings.Contains(op.Path, "/draft/") {
			cuts = append(cuts, disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50, RNG: rand.New(rand.NewPCG(uint64(len(cuts)), 0))}))
		}
		return nil
	}))
	must(t, restore(t, on(watched), backupOf(t, saved), true))
	for step, cut := range append(cuts, disk.CrashClone(vfs.CrashCloneCfg{})) {
		n := open(t, on(cut))
		if restored := n.DID() == saved.DID(); holds(t, n, "saved") != restored || holds(t, n, "present") == restored || step == len(cuts) && !restored {
			t.Errorf("step %d: a mixture, or the restore was lost", step)
		}
		must(t, n.Close())
	}
}

func TestARestoredAgentSyncsBeforeItVotesAndErasesAgain(t *testing.T) {
	t.Parallel()
	const secret, vote = "quillwort", `{"proposal_id": %s, "vote": %s}`
	net := nodetest.NewNet(t)
	nodes := net.Mesh(2)
	lost, peer := nodes[0], nodes[1]
	entry := lost.Do("diary_write", `{"content": %s, "visibility": "mesh"}`, secret).Get("id")
	proposal := lost.Do("consensus_propose", `{"title": "Go"}`).Get("id")
	file := backupOf(t, lost)
	lost.Do("consensus_vote", vote, proposal, "yes")
	lost.Do("record_erase", `{"id": %s}`, entry)
	nodetest.Settle(lost, peer)
	must(t, lost.Close())

	disk := vfs.NewMem()
	must(t, restore(t, on(disk), file, false))
	alone := open(t, on(disk)).Reopen()
	expectError(t, alone.Refuses(hmp.KindUnavailable, "consensus_vote", vote, proposal, "no"), "consensus_resume")
	if must(t, alone.Close()); len(holding(t, disk, home, secret)) == 0 {
		t.Fatal("the backup did not bring the text back")
	}
	back := net.Node(func(o *hmp.Options) { o.Home, o.FS, o.Uncompressed = home, disk, true }).Hear(peer)
	expectError(t, back.Refuses(hmp.KindConflict, "consensus_vote", vote, proposal, "no"), "voted yes already")
	nodetest.Eventually(t, func() string { return strings.Join(holding(t, disk, home, secret), " ") })

	disk = vfs.NewMem()
	must(t, restore(t, on(disk), file, false))
	overridden := open(t, on(disk))
	nodetest.Expect(t, overridden.Do("consensus_resume", `{}`), "was_waiting", "true")
	overridden.Do("consensus_vote", vote, proposal, "yes")
}

func TestAStaleFolderDoesNotLetARestoredAgentVote(t *testing.T) {
	t.Parallel()
	nodes := nodetest.NewNet(t).Mesh(2)
	proposal := nodes[0].Do("consensus_propose", `{"title": "Go"}`).Get("id")
	disk := vfs.NewMem()
	must(t, errors.Join(restore(t, on(disk), backupOf(t, nodes[0]), false), disk.MkdirAll("/shared", 0o700)))
	alone := open(t, on(disk))
	alone.Do("sync_folder", `{"folder": "/shared"}`)
	alone = alone.Reopen()
	if read := alone.Do("sync_folder", `{"folder": "/shared"}`).Get("packs_read").Int(); read == 0 {
		t.Fatal("it has no packs to read")
	}
	expectError(t, alone.Refuses(hmp.KindUnavailable, "consensus_vote", `{"proposal_id": %s, "vote": "no"}`, proposal), "consensus_resume")
}

func TestAStrayFileAmongTheKeysDoesNotSpoilABackup(t *testing.T) {
	t.Parallel()
	disk := vfs.NewMem()
	n := with(t, on(disk), "Kept")
	stray, err := disk.Create(home+"/agents/default/keys/ethereum copy.key", vfs.WriteCategoryUnspecified)
	must(t, err)
	must(t, stray.Close())
	must(t, restore(t, on(vfs.NewMem()), backupOf(t, n), false))
}

func TestARestoredAgentWithNoMembersVotesAtOnceAndCanBeEncryptedFromTheStart(t *testing.T) {
	t.Parallel()
	disk := vfs.NewMem()
	must(t, hmp.Encrypt(on(disk), keyFile(t, disk)))
	must(t, restore(t, on(disk), backupOf(t, with(t, on(vfs.NewMem()), "quillwort")), false))
	n := open(t, on(disk))
	n.Do("consensus_vote", `{"proposal_id": %s, "vote": "yes"}`, n.Do("consensus_propose", `{"title": "Go"}`).Get("id"))
	if paths := append(holding(t, disk, home, "quillwort"), holding(t, disk, home, "PRIVATE KEY")...); !holds(t, n, "quillwort") || len(paths) > 0 {
		t.Errorf("the concept is lost, or in the clear in %q", paths)
	}
}

func TestKeysAreRestoredIntoAnEncryptedAgent(t *testing.T) {
	t.Parallel()
	old, disk := open(t, on(vfs.NewMem())), vfs.NewMem()
	machine, err := age.GenerateX25519Identity()
	must(t, err)
	keys, err := custody.OpenKeys([]byte(old.Do("key_export", `{"to": %s}`, machine.Recipient().String()).Get("sealed").Str), machine)
	must(t, err)
	must(t, hmp.Encrypt(on(disk), keyFile(t, disk)))
	_, err = custody.RecoveryCode(custody.Place{Home: home, FS: disk})
	must(t, err)
	inTheClear := holding(t, disk, home, "AGE-SECRET-KEY")
	_, err = custody.RestoreKeys(custody.Place{Home: home, FS: disk}, keys)
	must(t, err)
	if inTheClear = append(inTheClear, holding(t, disk, home, "PRIVATE KEY")...); len(inTheClear) > 0 || open(t, on(disk)).DID() != old.DID() {
		t.Errorf("it is another agent, or these are in the clear: %q", inTheClear)
	}
}

func TestRepairRefillsFromAPeer(t *testing.T) {
	t.Parallel()
	nodes := nodetest.NewNet(t).Mesh(2, func(o *hmp.Options) { o.Uncompressed = true })
	n, peer := nodes[0], nodes[1]
	for i := range 40 {
		name := fmt.Sprint("topic", i, "x")
		n.Do("concept_publish", `{"name": %s, "facts": %s}`, name, factsOf(name))
	}
	n = n.Hear(peer).Reopen() // which moves the records into a table
	must(t, n.Close())
	disk := n.Options.FS
	for path, content := range filesIn(t, disk, home) {
		if strings.HasSuffix(path, ".sst") {
			write(t, disk, path, bytes.ReplaceAll(content, []byte("topic20x two"), []byte("rotten bytes")))
		}
	}
	_, err := hmp.Open(on(disk))
	expectError(t, err, "meshbridge repair")
	salvage, err := hmp.Repair(t.Context(), on(disk))
	if must(t, err); salvage.Lost == 0 || salvage.Lost > 20 {
		t.Fatalf("%+v", salvage)
	}
	n = n.Reopen().Hear(peer)
	nodetest.Expect(t, n.Do("store_verify", `{}`), "[faults,awaited]", "[0,0]")
	n.Do("record_erase", `{"id": %s}`, n.Do("concept_get", `{"concept": "topic3x"}`).Get("facts.0.id"))
	if paths := holding(t, disk, home, "rotten bytes"); !holds(t, n, "topic20x") || len(paths) > 0 {
		t.Errorf("the record did not come back, or an erasure left the old files %q", paths)
	}
}

func TestANewerFormatOrAWrongKeyIsRefusedAndNoByteChanges(t *testing.T) {
	t.Parallel()
	for want, spoil := range map[string]struct{ path, from, to string }{
		"store format 2":      {home + "/agents/default/store/FORMAT", "format 1", "format 2"},
		"mesh format 2":       {home + "/mesh.json", `"format":1`, `"format":2`},
		"encryption format 2": {home + "/agents/default/encryption.json", `"format": 1`, `"format": 2`},
		"does not unlock":     {"/key", "k", "j"},
	} {
		disk := vfs.NewMem()
		n := with(t, on(disk), "kept")
		file := backupOf(t, n)
		must(t, n.Close())
		secret := keyFile(t, disk)
		if !strings.HasPrefix(want, "store") {
			must(t, hmp.Encrypt(on(disk), secret))
		}
		write(t, disk, spoil.path, bytes.Replace(filesIn(t, disk, "/")[spoil.path], []byte(spoil.from), []byte(spoil.to), 1))
		check := unchanged(t, disk)
		_, openErr := hmp.Open(on(disk))
		_, repairErr := hmp.Repair(t.Context(), on(disk))
		for _, err := range []error{openErr, repairErr, hmp.Encrypt(on(disk), secret)} {
			if expectError(t, err, want); !errors.Is(err, hmp.ErrNewerFormat) && !errors.Is(err, hmp.ErrWrongSecret) {
				t.Errorf("%v is of no known kind", err)
			}
		}
		if restore(t, on(disk), file, false) == nil {
			t.Errorf("%s: restored over it", want)
		}
		check()
	}
}
