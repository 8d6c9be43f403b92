package hardcore

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/files"
	"github.com/meshbridge/meshbridge/internal/nodetest"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

const (
	secret   = "quillwort" // nine bytes, so that its base64 is the same wherever it opens a payload
	boardDir = "/home/agents/default/blackboard"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// keeping opens a node with a board in its folder, as the daemon does.
func keeping(t *testing.T, options hmp.Options) (*nodetest.Node, rig) {
	boards := new(Boards)
	n := nodetest.New(t, func(o *hmp.Options) { *o = options }, nodetest.Connect(boards.Connector()))
	r := newRig(t, Options{Dir: boardDir, FS: wiring.Inside(n.Node).FS()})
	boards.Add(OwnBoard, r.Client)
	boards.Keep(r.board)
	return n, r
}

// postEveryWay adds four posts: with the text inline, in an object, too long to be inline, and in the envelope.
func (r rig) postEveryWay(text string) {
	must(r.Write(r.t.Context(), Post{Data: []byte(text + " inline")}, "key"))
	must(Agent{r.Client, "me"}.Post(r.t.Context(), Message{Data: strings.NewReader(text + " linked")}))
	must(r.Write(r.t.Context(), Post{Metadata: []byte(text + strings.Repeat(" long", 300_000))}, ""))
	must(r.Write(r.t.Context(), Post{Source: text, Tags: []string{text}, ReplyingTo: []uint32{0}}, ""))
}

func holding(disk vfs.FS, path string) (paths []string) {
	if info, err := disk.Stat(path); err == nil && info.IsDir() {
		for _, name := range must(disk.List(path)) {
			paths = append(paths, holding(disk, disk.PathJoin(path, name))...)
		}
	} else if content, _ := files.Read(disk, path); bytes.Contains(content, []byte(secret)) || bytes.Contains(content, base64.StdEncoding.AppendEncode(nil, []byte(secret))) {
		paths = append(paths, path)
	}
	return paths
}

func TestAnErasedPostIsInNoFile(t *testing.T) {
	t.Parallel()
	disk := vfs.NewMem()
	n, r := keeping(t, hmp.Options{Home: "/home", FS: disk, Uncompressed: true})
	r.postEveryWay(secret)
	check(t, r.board.disk.posts.Flush())
	r.postEveryWay("other")
	must(Agent{r.Client, "echo"}.Post(t.Context(), Message{Data: strings.NewReader(secret + " linked"), Tags: []string{secret}}))
	_, orphan, _ := strings.Cut(string(must(r.Upload(t.Context(), strings.NewReader(secret+" alone")))), "/obj/")
	entry := n.Do("blackboard_keep", `{"index":0}`).Get("id")
	check(t, wiring.Inside(n.Node).Cache("a door's").Put(t.Context(), "reply", []byte(secret)))
	if before := strings.Join(holding(disk, boardDir), " "); !strings.Contains(before, ".sst") || !strings.Contains(before, ".log") {
		t.Fatalf("the text is only in %s", before)
	}

	n.As(hmp.Caller{Name: "token:root", Role: hmp.RoleAdmin, Sees: hmp.Private}).Refuses(hmp.KindNeedsPerson, "blackboard_erase", `{"indexes":[0]}`)
	n.Refuses(hmp.KindNotFound, "blackboard_erase", `{"indexes":[0,9]}`)
	n.Refuses(hmp.KindNotFound, "blackboard_erase", `{"indexes":[0],"objects":["../FORMAT"]}`)
	n.Refuses(hmp.KindInvalid, "blackboard_erase", `{}`)
	nodetest.Expect(t, n.Do("blackboard_read", `{"limit":1}`), "posts.0.text", `"quillwort inline"`)

	nodetest.Expect(t, n.Do("blackboard_erase", `{"indexes":[3,0,1,2,2]}`), "[erased,shared_with,entries]", `[4,[8],[`+entry.Raw+`]]`)
	nodetest.Expect(t, n.Do("blackboard_read", `{"from":8}`), "posts.0.text", `"quillwort linked"`)
	nodetest.Expect(t, n.Do("blackboard_erase", `{"indexes":[8],"objects":[%s]}`, orphan), "shared_with", `[]`)
	if paths := holding(disk, boardDir); len(paths) > 0 {
		t.Errorf("the text is in %q", paths)
	}
	if cached := must(wiring.Inside(n.Node).Cache("a door's").Get(t.Context(), "reply")); cached != nil {
		t.Errorf("a door still has %q", cached)
	}
	if n.Do("record_erase", `{"id":%s}`, entry); len(holding(disk, "/home")) > 0 {
		t.Errorf("the text is in %q", holding(disk, "/home"))
	}
	if again := must(r.Write(t.Context(), Post{Data: []byte(secret + " inline")}, "key")); again != 0 {
		t.Errorf("a late retry brought the post back, as %d", again)
	}
	r.expect(http.MethodGet, "/read/3", "", http.StatusOK, `"replying_to":[0],"source":"","tags":["erased"]`)
	nodetest.Expect(t, n.Do("blackboard_read", `{"from":4,"limit":2}`), "[length,posts.#.text]", `[9,["other inline","other linked"]]`)
	nodetest.Expect(t, n.Do("store_verify", `{}`), "[sound,posts]", `[true,9]`)
}

func TestAPowerCutDuringAnErasureLeavesThePostsWholeOrGone(t *testing.T) {
	t.Parallel()
	disk := vfs.NewCrashableMem()
	var cutting atomic.Bool
	cuts := make(chan *vfs.MemFS, 1000)
	r := newRig(t, Options{Dir: boardDir, FS: errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if cutting.Load() && (op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData) {
			cuts <- disk.CrashClone(vfs.CrashCloneCfg{})
		}
		return nil
	}))})
	must(Agent{r.Client, secret}.Post(t.Context(), Message{Data: strings.NewReader(secret)}))
	cutting.Store(true)
	must(r.board.erase([]uint32{0}, nil))
	cutting.Store(false)
	cuts <- disk.CrashClone(vfs.CrashCloneCfg{})
	var gone []bool
	for len(cuts) > 0 {
		after := <-cuts
		again := newRig(t, Options{Dir: boardDir, FS: after})
		post := must(again.Read(t.Context(), 0))
		if gone = append(gone, post.Has(erasedTag)); post.Has(erasedTag) && len(holding(after, boardDir)) > 0 {
			t.Errorf("after cut %d the text is in %q", len(gone), holding(after, boardDir))
		} else if !post.Has(erasedTag) && string(again.content(post.Data)) != secret {
			t.Errorf("after cut %d the post is half there", len(gone))
		}
	}
	if gone[0] || !gone[len(gone)-1] {
		t.Errorf("the post was gone after these cuts: %v", gone)
	}
}

func TestABoardIsBackedUpAndEncryptedWithItsAgent(t *testing.T) {
	t.Parallel()
	n, r := keeping(t, hmp.Options{Home: "/home", FS: vfs.NewMem()})
	var before, file bytes.Buffer
	must(nodetest.New(t).Backup(t.Context(), &before))
	r.postEveryWay(secret)
	empty := must(r.Upload(t.Context(), strings.NewReader("")))
	must(n.Backup(t.Context(), &file))

	disk := vfs.NewMem()
	options := hmp.Options{Home: "/home", FS: disk}
	rekey := func(path string) {
		check(t, files.Write(disk, path, bytes.Repeat([]byte(path), 10)))
		check(t, hmp.Encrypt(options, hmp.Secret{KeyFile: path}))
	}
	restore := func(file []byte) error {
		return hmp.Restore(t.Context(), options, must(hmp.ReadBackup(bytes.NewReader(file))), hmp.RestoreOptions{Replace: true})
	}
	rekey("/first")
	if err := restore(file.Bytes()[:file.Len()-100_000]); err == nil || !strings.Contains(err.Error(), "cut off") {
		t.Fatalf("a backup that lacks part of an object gave %v", err)
	}
	check(t, restore(file.Bytes()))
	for round := range uint32(2) {
		restored, board := keeping(t, options)
		for index := range uint32(4) {
			got, want := must(board.Read(t.Context(), index)), must(r.Read(t.Context(), index))
			if got.Source != want.Source || got.Timestamp != want.Timestamp || !slices.Equal(got.Metadata, want.Metadata) || !slices.Equal(board.content(got.Data), r.content(want.Data)) {
				t.Errorf("post %d came back changed", index)
			}
		}
		if len(board.content(empty)) > 0 || must(board.Write(t.Context(), Post{Source: secret}, "")) != 4+round {
			t.Error("the empty object is lost, or the next index is wrong")
		}
		restored.Do("blackboard_erase", `{"indexes":[%s]}`, 4+round)
		nodetest.Expect(t, restored.Do("store_verify", `{}`), "problems", `[]`)
		if paths := holding(disk, "/home"); len(paths) > 0 {
			t.Errorf("in the clear: %q", paths)
		}
		check(t, errors.Join(board.board.Close(), restored.Close()))
		must(hmp.Repair(t.Context(), options))
		rekey("/second")
	}

	unconnected := nodetest.New(t, func(o *hmp.Options) { *o = options })
	if _, err := unconnected.Backup(t.Context(), io.Discard); err == nil || !strings.Contains(err.Error(), "is not open") {
		t.Errorf("a backup that would lack the board gave %v", err)
	}
	check(t, unconnected.Close())
	check(t, restore(before.Bytes()))
	if _, board := keeping(t, options); must(board.Len(t.Context())) != 0 {
		t.Error("the board outlived the agent that a restore replaced")
	}
}

func TestVerifyNamesWhatABoardHasLost(t *testing.T) {
	t.Parallel()
	disk := vfs.NewMem()
	n, r := keeping(t, hmp.Options{Home: "/home", FS: disk})
	r.postEveryWay(secret)
	linked, held := must(r.board.read(1)).objects()[0], must(r.board.read(2)).objects()[0]
	check(t, errors.Join(files.Write(disk, boardDir+"/objects/"+linked, []byte("rot")), disk.Remove(boardDir+"/objects/"+held)))
	report := n.Do("store_verify", `{}`)
	if report.Get("sound").Bool() || !strings.Contains(report.Raw, "post 2 has lost a payload") || !strings.Contains(report.Raw, linked) {
		t.Errorf("verify gave %s", report.Raw)
	}
	if _, err := n.Backup(t.Context(), io.Discard); !errors.Is(err, errAltered) {
		t.Errorf("a backup of a damaged object gave %v", err)
	}
	n.Do("blackboard_erase", `{"indexes":[1,2]}`)
	nodetest.Expect(t, n.Do("store_verify", `{}`), "sound", "true")

	check(t, errors.Join(r.board.Close(), files.Write(disk, boardDir+"/"+formatFile, []byte("meshbridge blackboard format 2\n"))))
	if _, err := Open(Options{Dir: boardDir, FS: disk}); !errors.Is(err, hmp.ErrNewerFormat) {
		t.Errorf("a newer board gave %v", err)
	}
}
