package graph_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

var (
	expect = nodetest.Expect
	model  = hmp.Caller{Name: "mcp", Role: hmp.RoleVote, Sees: hmp.Private, Local: true}
)

func remote(name string, sees hmp.Visibility) hmp.Caller {
	return hmp.Caller{Name: name, Role: hmp.RoleWrite, Sees: sees}
}

func inProject(n *nodetest.Node, project string) *nodetest.Node {
	caller := model
	caller.Project = project
	return n.As(caller)
}

func TestAConceptGathersWhatIsSaidOfIt(t *testing.T) {
	n := nodetest.New(t)
	first := n.Do("concept_publish", `{"name": "Fire Risk", "description": "old", "tags": ["safety"], "facts": ["high in summer"]}`)
	expect(t, first, "[visibility,created,facts_added]", `["mesh",true,1]`)
	second := n.Do("concept_publish", `{"name": " fire  risk", "description": "new", "facts": ["high in summer", "low in rain"],
		"relations": [{"type": "Depends_on", "target": "Weather", "confidence": 0.8}]}`)
	expect(t, second, "[id,created,facts_added,fact_ids.0]", fmt.Sprintf(`[%s,false,1,%s]`, first.Get("id").Raw, first.Get("fact_ids.0").Raw))

	for _, name := range []string{"Fire Risk", "FIRERISK", strings.ToUpper(first.Get("id").Str)} {
		n = n.Reopen()
		expect(t, n.Do("concept_get", `{"concept": %s}`, name), "[name,description,tags,facts.#.text,relations.#.type,relations.#.target,disputes]",
			`["Fire Risk","new",["safety"],["high in summer","low in rain"],["depends-on"],["Weather"],[]]`)
	}
	expect(t, n.Do("concept_get", `{"concept": "weather"}`), "incoming.#.[source,confidence]", `[["Fire Risk",0.8]]`)
	expect(t, n.Do("iqp_query", `{"query": "old"}`), "results", `[]`)
}

func TestTheSameNameMeetsAcrossAgents(t *testing.T) {
	const publish = `{"name": "Fire Risk"}`
	expect(t, nodetest.New(t).Do("concept_publish", publish), "id", nodetest.New(t).Do("concept_publish", publish).Get("id").Raw)
}

func TestSayingItAgainWritesNothing(t *testing.T) {
	n := nodetest.New(t)
	const concept = `{"name": "A", "description": "d", "tags": ["t"], "facts": ["f"], "relations": [{"type": "is-a", "target": "B", "confidence": 0.5}]}`
	n.Do("concept_remember", concept)
	before := n.Do("mesh_status", `{}`).Get("records").Raw
	n.Do("concept_remember", concept)
	expect(t, n.Do("mesh_status", `{}`), "records", before)

	n.As(model).Do("concept_remember", concept)
	n.Do("concept_remember", `{"name": "A", "relations": [{"type": "is-a", "target": "B", "confidence": 0.9}]}`)
	expect(t, n.Do("concept_get", `{"concept": "A"}`), "[facts.#.text,relations.#.target]", `[["f"],["B"]]`)
}

func TestProjectsKeepNamesApart(t *testing.T) {
	n := nodetest.New(t)
	shop, blog := inProject(n, "shop"), inProject(n, "blog")
	shop.Do("concept_remember", `{"name": "Database", "facts": ["runs Postgres"]}`)
	blog.Do("concept_remember", `{"name": "Database", "facts": ["runs SQLite"]}`)
	blog.Do("concept_remember", `{"name": "Editor", "facts": ["runs Vim"], "project": "-"}`)
	expect(t, shop.Do("concept_get", `{"concept": "database"}`), "facts.#.text", `["runs Postgres"]`)
	expect(t, shop.Do("concept_get", `{"concept": "Editor"}`), "facts.#.text", `["runs Vim"]`)
	expect(t, shop.Do("diary_read", `{}`), "entries.#.content", `["runs Vim","runs Postgres"]`)
	expect(t, n.Do("diary_read", `{}`), "entries.#", `3`)
	if err := n.Refuses(hmp.KindInvalid, "concept_get", `{"concept": "Database"}`); !strings.Contains(err.Message, `"shop"`) || !strings.Contains(err.Message, `"blog"`) {
		t.Errorf("the error does not list the candidates: %v", err)
	}
	n.Refuses(hmp.KindInvalid, "concept_remember", `{"name": "X", "project": "*"}`)
}

func TestAProjectCanSetItsDefaults(t *testing.T) {
	n := nodetest.New(t, func(o *hmp.Options) {
		o.Projects = map[string]hmp.ProjectDefaults{"team": {Keep: hmp.Mesh}, "client": {Share: hmp.Trusted}}
	})
	expect(t, inProject(n, "team").Do("concept_remember", `{"name": "A"}`), "visibility", `"mesh"`)
	expect(t, inProject(n, "client").Do("concept_publish", `{"name": "A"}`), "visibility", `"trusted"`)
	expect(t, inProject(n, "client").Do("concept_remember", `{"name": "B"}`), "visibility", `"private"`)
}

func TestReplacementKeepsThePast(t *testing.T) {
	clock := nodetest.NewClock(time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC))
	n := nodetest.New(t, clock.Use)
	old := n.Do("concept_remember", `{"name": "api", "facts": ["port is 80", "api uses Redis"]}`).Get("fact_ids.0")
	clock.Set(clock.Now().AddDate(0, 0, 5))
	for range 2 {
		n.Do("concept_remember", `{"name": "api", "facts": ["port is 8080"], "replaces": [%s]}`, old)
	}
	n.Do("concept_remember", `{"name": "api", "facts": ["api uses Postgres"]}`)

	expect(t, n.Do("concept_get", `{"concept": "api"}`), "[facts.#.text,disputes]", `[["api uses Redis","port is 8080","api uses Postgres"],[]]`)
	expect(t, n.Do("iqp_query", `{"query": "port"}`), "results.#.text", `["port is 8080"]`)
	expect(t, n.Do("concept_history", `{"concept": "api", "contains": "PORT"}`), "history.#.[text,standing,retired.time]",
		`[["port is 8080","current"],["port is 80","replaced","2026-03-06T09:00:00Z"]]`)
	expect(t, n.Do("concept_get", `{"concept": "api", "as_of": "2026-03-01"}`), "facts.#.[text,standing]",
		`[["port is 80","current"],["api uses Redis","current"]]`)
	n.Refuses(hmp.KindNotFound, "concept_get", `{"concept": "api", "as_of": "2026-02-28"}`)
}

func TestAWrongClockDoesNotBlockACorrection(t *testing.T) {
	clock := nodetest.NewClock(time.Date(2099, 1, 1, 0, 0, 0, 0, time.UTC))
	n := nodetest.New(t, clock.Use)
	n.Do("concept_publish", `{"name": "Shared", "description": "wrong"}`)
	n.Do("concept_remember", `{"name": "Kept", "description": "wrong"}`)
	clock.Set(clock.Now().AddDate(-73, 0, 0))
	for _, name := range []string{"Shared", "Kept"} {
		n.Do("concept_publish", `{"name": %s, "description": "right"}`, name)
		expect(t, n.Do("concept_get", `{"concept": %s}`, name), "description", `"right"`)
	}
}

func TestRivalReplacementsAreADisputeUntilOneGoes(t *testing.T) {
	n := nodetest.New(t)
	replace := func(text string, id any) any {
		return n.Do("concept_remember", `{"name": "api", "facts": [%s], "replaces": [%s]}`, text, id).Get("fact_ids.0")
	}
	standings := func(want string) {
		t.Helper()
		expect(t, n.Do("concept_get", `{"concept": "api"}`), "[facts.#.[text,standing],disputes.#.kind]", want)
	}
	original := n.Do("concept_remember", `{"name": "api", "facts": ["port is 80"]}`).Get("fact_ids.0")
	replace("port is 82", replace("port is 81", original))
	standings(`[[["port is 82","current"]],[]]`)
	rival := replace("port is 90", original)
	standings(`[[["port is 82","disputed"],["port is 90","disputed"]],["rivals","rivals"]]`)
	replace("port is 82", rival)
	standings(`[[["port is 82","current"]],[]]`)
}

func TestRetractionAndItsUndoing(t *testing.T) {
	n := nodetest.New(t)
	saved := n.Do("concept_remember", `{"name": "A", "facts": ["f", "g"], "relations": [{"type": "causes", "target": "B"}]}`)
	n.As(model).Do("concept_remember", `{"name": "A", "facts": ["f"]}`)
	expect(t, n.Do("record_retract", `{"id": %s, "reason": "wrong"}`, saved.Get("fact_ids.0")), "retracted", `2`)
	expect(t, n.Do("concept_get", `{"concept": "A"}`), "facts.#.text", `["g"]`)

	retired := n.Do("concept_history", `{"concept": "A", "contains": "f"}`).Get("history.0.retired")
	expect(t, retired, "reason", `"wrong"`)
	n.Do("record_retract", `{"id": %s}`, retired.Get("id"))
	expect(t, n.Do("concept_get", `{"concept": "A"}`), "facts.#.text", `["f","g"]`)

	n.Do("record_retract", `{"id": %s}`, saved.Get("id"))
	n.Refuses(hmp.KindNotFound, "concept_get", `{"concept": "A"}`)
	expect(t, n.Do("concept_get", `{"concept": "B"}`), "incoming", `[]`)
	expect(t, n.Do("concept_history", `{"concept": "A"}`), `history.#(standing!="retracted")#`, `[]`)
	n.Do("concept_remember", `{"name": "A", "facts": ["f"]}`)
	expect(t, n.Do("concept_get", `{"concept": "A"}`), "facts.#.text", `["f"]`)
}

func TestASnapshotRetractsOnlyTheCallersOtherFacts(t *testing.T) {
	n := nodetest.New(t)
	scanner := n.As(remote("scanner", hmp.Mesh))
	n.Do("concept_publish", `{"name": "Devices", "facts": ["router is upstairs"]}`)
	scanner.Do("concept_publish", `{"name": "Devices", "facts": ["printer", "laptop"], "snapshot": true}`)
	expect(t, scanner.Do("concept_publish", `{"name": "Devices", "facts": ["laptop", "phone"], "snapshot": true}`), "[facts_added,facts_retired]", `[1,1]`)
	expect(t, n.Do("concept_get", `{"concept": "Devices"}`), "facts.#.text", `["router is upstairs","laptop","phone"]`)
	scanner.Refuses(hmp.KindInvalid, "concept_publish", `{"name": "Devices", "snapshot": true}`)
	scanner.Do("concept_publish", `{"name": "Devices", "facts": [], "snapshot": true}`)
	expect(t, n.Do("concept_get", `{"concept": "Devices"}`), "facts.#.text", `["router is upstairs"]`)
}

func TestNothingPrivateShowsThroughWhatIsShared(t *testing.T) {
	n := nodetest.New(t)
	kept := n.Do("concept_remember", `{"name": "Plan", "description": "MARKER", "tags": ["MARKER"], "facts": ["MARKER fact"]}`)
	hidden := n.Do("concept_remember", `{"name": "MARKER target"}`).Get("id")
	shared := n.Do("concept_publish", `{"name": "Plan", "facts": ["is due in May"], "relations": [{"type": "causes", "target": %s}]}`, hidden)
	n.Do("concept_remember", `{"name": "Plan", "facts": ["MARKER correction"], "replaces": [%s]}`, shared.Get("fact_ids.0"))
	n.Do("concept_remember", `{"id": %s, "name": "MARKER name"}`, kept.Get("id"))
	n.Do("concept_publish", `{"name": "Plan", "facts": ["has a budget"]}`)
	n.Do("concept_publish", `{"name": "Other", "relations": [{"type": "supports", "target": %s}]}`, kept.Get("id"))

	member := n.As(remote("member", hmp.Mesh))
	for operation, arguments := range map[string]string{
		"concept_get": `{"concept": "Plan"}`, "concept_history": `{"concept": "Plan"}`, "diary_read": `{}`,
		"iqp_query": `{"query": "marker plan other"}`,
	} {
		if result := member.Do(operation, arguments).Raw; strings.Contains(result, "MARKER") || !strings.Contains(result, "is due in May") {
			t.Errorf("%s shows a member %s", operation, result)
		}
	}
	hiddenErr := member.Refuses(hmp.KindNotFound, "record_retract", `{"id": %s}`, kept.Get("fact_ids.0"))
	absent := strings.Repeat("0", 64)
	absentErr := member.Refuses(hmp.KindNotFound, "record_retract", `{"id": %s}`, absent)
	if strings.Replace(hiddenErr.Message, kept.Get("fact_ids.0").Str, absent, 1) != absentErr.Message {
		t.Errorf("hidden and absent can be told apart: %q, %q", hiddenErr, absentErr)
	}
	n.As(remote("stranger", hmp.Public)).Refuses(hmp.KindNotFound, "concept_get", `{"concept": "Plan"}`)
}

func TestARemoteCallerSeesAndChangesOnlyItsOwn(t *testing.T) {
	n := nodetest.New(t)
	al, bo := n.As(remote("al", hmp.Mesh)), n.As(remote("bo", hmp.Mesh))
	own := al.Do("concept_remember", `{"name": "Note", "facts": ["one", "two"]}`)
	bo.Refuses(hmp.KindNotFound, "concept_get", `{"concept": "Note"}`)
	n.Do("record_retract", `{"id": %s}`, own.Get("fact_ids.0"))
	expect(t, al.Do("concept_get", `{"concept": "Note"}`), "facts.#.[text,caller]", `[["two","al"]]`)

	shared := al.Do("concept_publish", `{"name": "Rule", "facts": ["be kind"]}`).Get("fact_ids.0")
	bo.Refuses(hmp.KindForbidden, "record_retract", `{"id": %s}`, shared)
	bo.Refuses(hmp.KindForbidden, "concept_publish", `{"name": "Rule", "facts": ["be quick"], "replaces": [%s]}`, shared)
	expect(t, n.Do("concept_get", `{"concept": "Rule"}`), "facts.#.text", `["be kind"]`)
}

func TestOnlyAPersonErasesOrWritesInPublic(t *testing.T) {
	n := nodetest.New(t)
	saved := n.As(model).Do("concept_remember", `{"name": "Keys", "facts": ["token is hunter2", "kept in a vault"]}`)
	n.As(model).Refuses(hmp.KindNeedsPerson, "concept_publish", `{"name": "Keys", "visibility": "public"}`)
	n.As(model).Refuses(hmp.KindNeedsPerson, "record_erase", `{"id": %s}`, saved.Get("fact_ids.0"))

	n.Do("record_erase", `{"id": %s}`, saved.Get("fact_ids.0"))
	expect(t, n.Do("concept_history", `{"concept": "Keys"}`), "history.#.text", `["kept in a vault",""]`)
	expect(t, n.Do("iqp_query", `{"query": "hunter2"}`), "results", `[]`)
	n.Do("concept_remember", `{"name": "Keys", "facts": ["token is hunter2"]}`)
	expect(t, n.Do("iqp_query", `{"query": "hunter2"}`), "results.#", `1`)

	expect(t, n.Do("record_erase", `{"id": %s}`, saved.Get("id")), "erased", `3`)
	n.Reopen().Refuses(hmp.KindNotFound, "concept_history", `{"concept": "Keys"}`)
}

func TestAFailedWriteChangesNothing(t *testing.T) {
	n := nodetest.New(t)
	before := n.Do("mesh_status", `{}`).Get("records").Raw
	for arguments, field := range map[string]string{
		`{"name": "A", "facts": ["ok", " "]}`:                                        "facts[1]",
		`{"name": "A", "facts": ["ok"], "replaces": ["nonsense"]}`:                   "replaces[0]",
		`{"name": "A", "replaces": ["` + strings.Repeat("a", 64) + `"]}`:             "replaces",
		`{"name": "A", "facts": ["ok"], "relations": [{"type": "x", "target": ""}]}`: "relations[0].target",
	} {
		if err := n.Refuses(hmp.KindInvalid, "concept_remember", arguments); err.Field != field {
			t.Errorf("%s: field %q, want %q", arguments, err.Field, field)
		}
	}
	expect(t, n.Do("mesh_status", `{}`), "records", before)
}

func TestALargeConceptComesInSmallPages(t *testing.T) {
	n := nodetest.New(t)
	var facts []string
	var relations []map[string]string
	for i := range 150 {
		facts = append(facts, fmt.Sprint("fact ", i, strings.Repeat(" long", i%50*i)))
		relations = append(relations, map[string]string{"type": "related-to", "target": fmt.Sprint("T", i)})
	}
	saved := n.Do("concept_remember", `{"name": "Hub", "description": %s, "facts": %s, "relations": %s}`, strings.Repeat("é", 60_000), facts, relations)
	if len(saved.Raw) > 10_000 {
		t.Errorf("the write's reply takes %d bytes", len(saved.Raw))
	}
	for operation, lists := range map[string]string{"concept_get": "[facts.#.id,relations.#.id]|@flatten", "concept_history": "history.#.id"} {
		seen := map[string]bool{}
		for cursor, first := "", true; first || cursor != ""; first = false {
			page := n.Do(operation, `{"concept": "Hub", "cursor": %s}`, cursor)
			if cursor = page.Get("next_cursor").Str; len(page.Raw) > 10_000 || (cursor != "" && !page.Get("note").Exists()) {
				t.Fatalf("%s: a page of %d bytes, with the note %q", operation, len(page.Raw), page.Get("note"))
			}
			for _, id := range page.Get(lists).Array() {
				if seen[id.Str] {
					t.Fatalf("%s repeats %s", operation, id)
				}
				seen[id.Str] = true
			}
		}
		if want := map[string]int{"concept_get": 300, "concept_history": 301}[operation]; len(seen) != want {
			t.Errorf("%s listed %d statements, want %d", operation, len(seen), want)
		}
	}
	if whole := n.Do("concept_get", `{"concept": "Hub", "max_bytes": 4000000}`); whole.Get("truncated").Bool() || len(whole.Get("description").Str) != 120_000 {
		t.Error("max_bytes does not give the whole concept")
	}
}

func TestRetirementsHoldAfterReopening(t *testing.T) {
	n := nodetest.New(t)
	ids := n.Do("concept_remember", `{"name": "A", "facts": ["gone", "old"]}`).Get("fact_ids")
	n.Do("record_retract", `{"id": %s}`, ids.Get("0"))
	for _, rival := range []string{"one", "two"} {
		n.Do("concept_remember", `{"name": "A", "facts": [%s], "replaces": [%s]}`, rival, ids.Get("1"))
	}
	expect(t, n.Reopen().Do("concept_get", `{"concept": "A"}`), "facts.#.[text,standing]", `[["one","disputed"],["two","disputed"]]`)
}
