package dropin_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

func create(n *nodetest.Node, name string, observations ...string) {
	n.Do("create_entities", `{"entities":[{"name":%s,"entityType":"thing","observations":%s}]}`, name, append([]string{}, observations...))
}

func host(project string, inferred bool) hmp.Caller {
	return hmp.Caller{Name: "host", Role: hmp.RoleWrite, Sees: hmp.Private, Local: true, Project: project, ProjectInferred: inferred}
}

func TestTheToolsAndConceptsShareOneGraph(t *testing.T) {
	n := nodetest.New(t)
	n.Do("concept_remember", `{"name":"api","facts":["Uses Redis"],"relations":[{"type":"depends-on","target":"Redis"}]}`)
	n.Do("add_observations", `{"observations":[{"entityName":"api","contents":["Uses Redis","Listens on 80"]}]}`)
	nodetest.Expect(t, n.Do("open_nodes", `{"names":["api","API"]}`), "@this",
		`{"entities":[{"name":"api","entityType":"","observations":["Uses Redis","Listens on 80"]}],"relations":[{"from":"api","to":"Redis","relationType":"depends-on"}]}`)
	nodetest.Expect(t, n.Do("concept_get", `{"concept":"api"}`), "[facts.#.text,facts.1.visibility]", `[["Uses Redis","Listens on 80"],"private"]`)

	n.Do("delete_entities", `{"entityNames":["api"]}`)
	_ = n.Refuses(hmp.KindNotFound, "concept_get", `{"concept":"api"}`)
	if history := n.Do("concept_history", `{"concept":"api"}`).Raw; !strings.Contains(history, "Listens on 80") {
		t.Errorf("a delete should keep the history: %s", history)
	}
	create(n, "api", "Listens on 80")
	nodetest.Expect(t, n.Do("search_nodes", `{"query":"ON 8"}`), "[entities.#.observations,relations]", `[[["Listens on 80"]],[]]`)
}

func TestAnUnknownEntityFailsTheWholeCall(t *testing.T) {
	n := nodetest.New(t)
	create(n, "a")
	n.Do("create_relations", `{"relations":[{"from":"a","to":"ghost","relationType":"sees"}]}`)
	err := n.Refuses(hmp.KindNotFound, "add_observations", `{"observations":[{"entityName":"a","contents":["x"]},{"entityName":"ghost","contents":["y"]}]}`)
	if err.Message != "Entity with name ghost not found" {
		t.Error(err)
	}
	nodetest.Expect(t, n.Do("read_graph", `{}`), "entities.#.observations", `[[]]`)
	if err := n.Refuses(hmp.KindTooLarge, "create_entities", `{"entities":[{"name":%s,"entityType":"","observations":[]}]}`, strings.Repeat("x", 5000)); err.Field != "entities[0].name" {
		t.Error(err)
	}
}

func TestOnlyAGivenProjectDividesTheMemory(t *testing.T) {
	n := nodetest.New(t)
	create(n.As(host("shop", false)), "db", "Postgres")
	create(n.As(host("blog", false)), "db", "SQLite")
	create(n.As(host("shop", true)), "Ada")
	nodetest.Expect(t, n.As(host("blog", false)).Do("read_graph", `{}`), "entities.#.[name,observations]", `[["db",["SQLite"]],["Ada",[]]]`)
	nodetest.Expect(t, n.As(host("blog", true)).Do("read_graph", `{}`), "entities.#.name", `["db","db","Ada"]`)
	n.As(host("blog", false)).Do("delete_entities", `{"entityNames":["db"]}`)
	nodetest.Expect(t, n.Do("open_nodes", `{"names":["db"]}`), "entities.#.observations", `[["Postgres"]]`)
}

func TestTheOldNameOfARenamedConceptIsFree(t *testing.T) {
	n := nodetest.New(t)
	id := n.Do("concept_remember", `{"name":"old","facts":["first"],"relations":[{"type":"likes","target":"tea"}]}`).Get("id")
	n.Do("concept_remember", `{"id":%s,"name":"new"}`, id)
	create(n, "old", "second")
	nodetest.Expect(t, n.Do("read_graph", `{}`), "[entities.#.[name,observations],relations.#.from]", `[[["new",["first"]],["tea",[]],["old",["second"]]],["new"]]`)
	n.Do("delete_entities", `{"entityNames":["old"]}`)
	nodetest.Expect(t, n.Do("read_graph", `{}`), "entities.#.name", `["new","tea"]`)
}

func TestAFactAboutTwoConceptsOutlivesOne(t *testing.T) {
	n := nodetest.New(t)
	n.Do("diary_write", `{"content":"They met","linked_concepts":["Ada","Bob"]}`)
	n.Do("delete_entities", `{"entityNames":["Ada"]}`)
	create(n, "Ada")
	nodetest.Expect(t, n.Do("read_graph", `{}`), "entities.#.[name,observations]", `[["Bob",["They met"]],["Ada",[]]]`)
}

func TestDeletingAnotherAgentsStatementSaysThatItStays(t *testing.T) {
	n, peer := nodetest.Pair(t)
	peer.Do("concept_publish", `{"name":"api","facts":["Uses Redis"]}`)
	n.Hear(peer)
	nodetest.Expect(t, n.Do("delete_observations", `{"deletions":[{"entityName":"api","observations":["Uses Redis"]}]}`),
		"message", `"Observations deleted, but 1 statement(s) by other agents stay and are now disputed"`)
}

func TestSearchListsWordMatchesApartAndHidesWhatIsPrivate(t *testing.T) {
	n := nodetest.New(t)
	create(n, "login", "tokens expire after 15 minutes")
	create(n, "faq", "When do tokens expire? Ask Ada")
	create(n, "lunch", "soup")
	nodetest.Expect(t, n.Do("search_nodes", `{"query":"when do tokens expire"}`), "[entities.#.name,related.#.name]", `[["faq"],["login"]]`)
	guest := n.As(hmp.Caller{Name: "guest", Role: hmp.RoleRead, Sees: hmp.Mesh})
	nodetest.Expect(t, guest.Do("search_nodes", `{"query":"tokens"}`), "@this", `{"entities":[],"relations":[]}`)
	n.Do("delete_observations", `{"deletions":[{"entityName":"login","observations":["tokens expire after 15 minutes"]}]}`)
	nodetest.Expect(t, n.Do("search_nodes", `{"query":"tokens expire"}`), "[entities.#.name,related]", `[["faq"]]`)
}

func TestSearchFindsWhatAVoteAcceptedAfterAnEarlierSearch(t *testing.T) {
	n := nodetest.New(t)
	proposal := n.Do("consensus_propose", `{"title":"gate","facts":["the code is 4711"]}`).Get("id")
	nodetest.Expect(t, n.Do("search_nodes", `{"query":"4711"}`), "entities", `[]`)
	n.Do("consensus_vote", `{"proposal_id":%s,"vote":"yes"}`, proposal)
	nodetest.Expect(t, n.Do("search_nodes", `{"query":"4711"}`), "entities.#.name", `["gate"]`)
}

func TestOneEntityMayBeNamedManyTimesInACall(t *testing.T) {
	n := nodetest.New(t)
	create(n, "log", "a")
	nodetest.Expect(t, n.Do("add_observations", `{"observations":[{"entityName":"log","contents":["a","b"]},{"entityName":"log","contents":["b","c","d"]}]}`),
		"results.#.addedObservations", `[["b"],["c","d"]]`)
	n.Do("delete_observations", `{"deletions":[{"entityName":"log","observations":["a"]},{"entityName":"log","observations":["c"]}]}`)
	nodetest.Expect(t, n.Do("read_graph", `{}`), "entities.#.observations", `[["b","d"]]`)
}

func TestSearchFindsSubstringsOfAnyLengthInStoredOrder(t *testing.T) {
	n := nodetest.New(t)
	create(n, "z")
	create(n, "ΟΔΟΣ", "用户喜欢绿茶")
	create(n, "db", "PostgreSQL")
	n.Do("add_observations", `{"observations":[{"entityName":"z","contents":["MySQL"]}]}`)
	n.Do("create_relations", `{"relations":[{"from":"ghost","to":"db","relationType":"q"},{"from":"ΟΔΟΣ","to":"ghost","relationType":"r"}]}`)
	for query, want := range map[string]string{
		"": `[["z","ΟΔΟΣ","db"],["q","r"]]`, "Q": `[["z","db"],["q"]]`, "sql": `[["z","db"],["q"]]`,
		"喜欢": `[["ΟΔΟΣ"],["r"]]`, "δος": `[["ΟΔΟΣ"],["r"]]`, "ghost": `[[],[]]`,
	} {
		nodetest.Expect(t, n.Do("search_nodes", `{"query":%s}`, query), "[entities.#.name,relations.#.relationType]", want)
	}
}

func TestAnEntityTooLargeForOneReplyComesInParts(t *testing.T) {
	n := nodetest.New(t)
	var want []string
	for i := range 8 {
		want = append(want, fmt.Sprint(i, strings.Repeat("<", 100_000)))
	}
	created := n.Do("create_entities", `{"entities":[{"name":"big","entityType":"","observations":%s}]}`, want)
	nodetest.Expect(t, created, "[entities,truncated]", `[[],true]`)
	n.Do("create_relations", `{"relations":[{"from":"big","to":"small","relationType":"dwarfs"}]}`)
	for _, operation := range []string{"read_graph", "search_nodes", "open_nodes"} {
		var got []string
		replies, relations := 0, 0
		for cursor := ""; replies == 0 || cursor != ""; replies++ {
			page := n.Do(operation, `{"query":"big","names":["big"],"cursor":%s}`, cursor)
			for _, text := range page.Get("entities.0.observations").Array() {
				got = append(got, text.Str)
			}
			cursor, relations = page.Get("next_cursor").Str, relations+len(page.Get("relations").Array())
		}
		if !slices.Equal(got, want) || replies != 2 || relations != 1 {
			t.Errorf("%s gave %d observations and %d relations in %d replies", operation, len(got), relations, replies)
		}
	}
}
