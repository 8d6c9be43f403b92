package hardcore

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

func nodeWithBoards(t *testing.T) (n *nodetest.Node, own, lab rig) {
	t.Parallel()
	own, lab, boards := newRig(t, Options{}), newRig(t, Options{}), new(Boards)
	boards.Add(OwnBoard, own.Client)
	boards.Add("lab", lab.Client)
	return nodetest.New(t, nodetest.Connect(boards.Connector())), own, lab
}

func TestOperationsPostListenAndReply(t *testing.T) {
	n, own, lab := nodeWithBoards(t)
	n.Do("blackboard_post", `{"data_base64":"AAEC","metadata":"raw"}`)
	nodetest.Expect(t, n.Do("blackboard_post", `{"text":"scan 12 is ready","tags":["scan"],"board":"lab"}`), "[board,index]", `["lab",0]`)
	go func() {
		for post := range lab.Listen(t.Context(), 0, "scan") {
			_, _ = lab.Write(t.Context(), Post{Source: "reader", Tags: []string{"finding"}, ReplyingTo: []uint32{post.Index}, Data: append(lab.content(post.Data), ", and clear"...)}, "")
		}
	}()
	const fields = "[next,posts.#.[index,source,text,replying_to]]"
	nodetest.Expect(t, n.Do("blackboard_read", `{"board":"lab","replying_to":0,"wait_seconds":60}`), fields, `[2,[[1,"reader","scan 12 is ready, and clear",[0]]]]`)
	n.As(hmp.Caller{Name: "ci", Role: hmp.RoleWrite, Sees: hmp.Mesh}).Do("blackboard_reply", `{"board":"lab","to":[1],"text":"thanks"}`)
	nodetest.Expect(t, n.Do("blackboard_read", `{"board":"lab","from":-1}`), fields, `[3,[[2,"meshbridge/default/ci","thanks",[1]]]]`)
	nodetest.Expect(t, n.Do("blackboard_read", `{"board":"lab","tags":["finding"]}`), "[next,posts.#.index]", `[3,[1]]`)
	nodetest.Expect(t, n.Do("blackboard_read", `{"board":"lab","limit":1}`), "[next,truncated]", `[1,true]`)
	nodetest.Expect(t, n.Do("blackboard_read", `{"from":5,"wait_seconds":0.01}`), "[next,posts.#]", `[5,0]`)
	nodetest.Expect(t, n.Do("blackboard_read", "{}"), "posts.#.[data_base64,metadata]", `[["AAEC","raw"]]`)
	if length := must(own.Len(t.Context())); length != 1 {
		t.Errorf("the node's own board has %d posts", length)
	}
}

func TestLongPostsAreClippedAndPaged(t *testing.T) {
	n, own, _ := nodeWithBoards(t)
	for range 10 {
		must(own.Write(t.Context(), Post{Data: []byte("x" + strings.Repeat("火", 100_000))}, ""))
	}
	for next := int64(0); next < 10; {
		page := n.Do("blackboard_read", `{"from":%s}`, next)
		if len(page.Raw) > 10_000 || page.Get("posts.0.index").Int() != next || !strings.HasPrefix(page.Get("posts.0.text").Str, "x火") || !page.Get("posts.0.clipped").Bool() {
			t.Fatalf("from %d, %d bytes: %.300s", next, len(page.Raw), page.Raw)
		}
		next += page.Get("posts.#").Int()
		nodetest.Expect(t, page, "next", string(nodetest.Arguments("%s", next)))
	}
}

func TestAPostIsKeptInTheDiaryOnce(t *testing.T) {
	n, own, _ := nodeWithBoards(t)
	must(Agent{own.Client, "scanner"}.Post(t.Context(), Message{Tags: []string{"scan"}, Data: strings.NewReader("the lesion is 4 mm wide")}))
	kept := n.Do("blackboard_keep", `{"index":0}`)
	nodetest.Expect(t, kept, "[added,visibility]", `[true,"private"]`)
	nodetest.Expect(t, n.Do("blackboard_keep", `{"index":0}`), "[added,id]", "[false,"+kept.Get("id").Raw+"]")
	nodetest.Expect(t, n.Do("iqp_query", `{"query":"lesion"}`), "results.#.id", "["+kept.Get("id").Raw+"]")

	request := hmp.Request{Operation: "blackboard_post", Arguments: []byte(`{"text":"noted","keep":true}`), Caller: hmp.Owner(), RetryKey: "k"}
	for range 2 {
		nodetest.Expect(t, gjson.ParseBytes(must(n.Call(t.Context(), request))), "index", "1")
	}
	nodetest.Expect(t, n.Do("blackboard_keep", `{"index":1}`), "added", "false")
	nodetest.Expect(t, n.Do("diary_read", `{"thread":"blackboard local"}`), "entries.#.[speaker,content]", `[["meshbridge/default","noted"],["scanner","the lesion is 4 mm wide"]]`)
}

func TestOperationsRefuseClearly(t *testing.T) {
	n, own, lab := nodeWithBoards(t)
	n.Refuses(hmp.KindInvalid, "blackboard_post", `{"text":"x","board":%s}`, lab.base)
	n.Refuses(hmp.KindInvalid, "blackboard_post", `{}`)
	n.Refuses(hmp.KindInvalid, "blackboard_post", `{"data_base64":"!"}`)
	n.Refuses(hmp.KindInvalid, "blackboard_reply", `{"to":[-1],"text":"x"}`)
	n.Refuses(hmp.KindNotFound, "blackboard_reply", `{"to":[0],"text":"x"}`)
	n.Refuses(hmp.KindNotFound, "blackboard_keep", `{"index":0}`)
	n.As(hmp.Caller{Name: "manifold", Role: hmp.RoleAdmin, Sees: hmp.Public}).Refuses(hmp.KindForbidden, "blackboard_read", "{}")
	if must(own.Len(t.Context()))+must(lab.Len(t.Context())) > 0 {
		t.Error("something was posted")
	}
	gone := httptest.NewServer(own.board)
	gone.Close()
	boards := new(Boards)
	unreachable := nodetest.New(t, nodetest.Connect(boards.Connector()))
	unreachable.Refuses(hmp.KindUnavailable, "blackboard_read", "{}")
	boards.Add("gone", must(NewClient(gone.URL)))
	unreachable.Refuses(hmp.KindUnavailable, "blackboard_read", "{}")
}
