package cstp_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

func TestErasingLeavesNoTextAnywhere(t *testing.T) {
	n, home := onDisk(t)
	id := n.Do("cstp_record_decision", `{"decision":"Acquire Zorblax quietly"}`).Get("id")
	n.Do("cstp_update_decision", `{"id":%s,"updates":{"decision":"Acquire Zorblax in May"}}`, id)
	n.Do("cstp_review_decision", `{"id":%s,"outcome":"failure","lessons":"Zorblax refused"}`, id)
	expect(t, n.Do("iqp_query", `{"query":"Zorblax"}`), "results.#.id", "["+id.Raw+"]")
	expect(t, n.Do("diary_read", `{}`), "entries.#.content", `["Acquire Zorblax in May"]`)
	n.Do("cstp_query_decisions", `{"query":"acquire"}`)
	later := n.Do("cstp_record_decision", `{"decision":"Hire a bank"}`).Get("id")
	n.Do("cstp_link_decisions", `{"sourceId":%s,"targetId":%s,"edgeType":"depends_on","context":"For Zorblax"}`, later, id)
	n.Do("cstp_import_bundle", `{"bundle":{"format":"cstp-bundle/v1","decisions":[{"id":"x","decision":"Wait","related_to":[{"id":%s,"summary":"On Zorblax"}]}]}}`, id)
	n.Do("cstp_record_thought", `{"text":"Zorblax again"}`)
	expect(t, n.Do("cstp_get_decision", `{"id":%s}`, later), "decision.related_to.0.summary", `"Acquire Zorblax in May"`)

	n.Do("record_erase", `{"id":%s}`, id)
	n.Do("cstp_record_decision", `{"decision":"Move on"}`)
	if bundle := n.Do("cstp_export_bundle", `{}`); strings.Contains(bundle.Raw, "Zorblax") || bundle.Get("decisions.#").Int() != 3 {
		t.Error(bundle.Raw)
	}
	if err := errors.Join(n.Close(), filepath.WalkDir(home, func(path string, _ fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte("Zorblax")) {
			t.Errorf("%s still holds the text", path)
		}
		return err
	})); err != nil {
		t.Fatal(err)
	}
}

func TestOthersCanReviewButNotOverwrite(t *testing.T) {
	n, peer := nodetest.Pair(t)
	ada, bo := n.As(token("ada", hmp.Mesh)), n.As(token("bo", hmp.Mesh))
	id := ada.Do("cstp_record_decision", `{"decision":"Pin the linter","visibility":"mesh"}`).Get("id")
	const verdict = "decision.[outcome,reviewed_by,other_reviews.#.outcome]"
	bo.Refuses(hmp.KindForbidden, "cstp_update_decision", `{"id":%s,"updates":{"confidence":0}}`, id)
	bo.Refuses(hmp.KindForbidden, "record_retract", `{"id":%s}`, id)
	bo.Do("cstp_review_decision", `{"id":%s,"outcome":"partial"}`, id)
	expect(t, ada.Do("cstp_get_decision", `{"id":%s}`, id), verdict, `["partial","bo"]`)
	ada.Do("cstp_review_decision", `{"id":%s,"outcome":"success"}`, id)
	bo.Do("cstp_review_decision", `{"id":%s,"outcome":"failure"}`, id)
	expect(t, ada.Do("cstp_get_decision", `{"id":%s}`, id), verdict, `["success","ada",["failure"]]`)

	peer.Hear(n).Do("cstp_review_decision", `{"id":%s,"outcome":"abandoned"}`, id)
	expect(t, n.Hear(peer).Do("cstp_get_decision", `{"id":%s}`, id), verdict, `["success","ada",["failure","abandoned"]]`)
}

func TestAPeersDecisionCannotTakeAnID(t *testing.T) {
	n, peer := nodetest.Pair(t)
	const claim = `{"own":true,"visibility":%s,"bundle":{"format":"cstp-bundle/v1","decisions":[{"id":"x","decision":%s}]}}`
	n.Do("cstp_import_bundle", claim, "private", "Ours")
	peer.Do("cstp_import_bundle", claim, "mesh", "Theirs")
	expect(t, n.Hear(peer).Do("cstp_list_decisions", `{}`), "total", "2")
	expect(t, n.Do("cstp_get_decision", `{"id":"x"}`), "decision.decision", `"Ours"`)
	n.Do("record_retract", `{"id":"x"}`)
	expect(t, n.Do("cstp_list_decisions", `{}`), "decisions.#.decision", `["Theirs"]`)
}

func TestRepliesStaySmall(t *testing.T) {
	n, long := nodetest.New(t), strings.Repeat("cache ", 3000)
	var id gjson.Result
	for range 12 {
		id = n.Do("cstp_record_decision", `{"decision":%s,"context":%s,"pattern":%s,"reasons":[{"text":%s}]}`, long, long, long, long).Get("id")
	}
	for operation, arguments := range map[string]string{
		"cstp_get_decision": `{"id":` + id.Raw + `}`, "cstp_list_decisions": `{}`, "cstp_query_decisions": `{"query":"cache","includeReasons":true}`,
		"cstp_get_session_context": `{"taskDescription":"cache"}`, "cstp_pre_action": `{"action":{"description":"cache"}}`,
	} {
		if result := n.Do(operation, arguments); len(result.Raw) > 10_000 || !result.Get("truncated").Bool() {
			t.Errorf("%s: %d bytes, note %q", operation, len(result.Raw), result.Get("note").Str)
		}
	}
}

func TestEveryProjectAndNone(t *testing.T) {
	n := nodetest.New(t)
	n.Do("cstp_record_decision", `{"decision":"Use Postgres","project":"shop"}`)
	n.Do("cstp_record_decision", `{"decision":"Use tabs"}`)
	for project, want := range map[string]string{"*": "2", "": "2", "shop": "1", "-": "1", "other": "0"} {
		expect(t, n.Do("cstp_list_decisions", `{"project":%s}`, project), "total", want)
		expect(t, n.Do("cstp_get_stats", `{"project":%s}`, project), "total", want)
	}
	expect(t, n.Do("cstp_list_decisions", `{"project":"-"}`), "decisions.0.decision", `"Use tabs"`)
}
