package transfer_test

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/bridge/internal/transfer"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

var formats = []string{"hmp", "memory", "markdown", "graphml"}

// variedNode holds some of everything, written in every way.
func variedNode(t *testing.T) *nodetest.Node {
	n := nodetest.New(t)
	load(t, n, hmpSample(t), transfer.ImportOptions{Project: "wood"})
	loadClean(t, n, clean+`{"from":"stranger","to":"nobody","relationType":"knows"}`)
	n.Do("concept_remember", `{"name":"api","description":"The front door","project":"shop","tags":["web"],"facts":["Port is 80"],
		"relations":[{"type":"depends-on","target":"db","confidence":0.25}]}`)
	n.Do("diary_write", `{"content":"Deployed","entry_type":"event","speaker":"Ada","thread":"release","timestamp":"2025-05-05T05:05:05.123456789Z",
		"project":"shop","tags":["ops"],"linked_concepts":["api"]}`)
	n.Do("record_retract", `{"id":%s}`, n.Do("diary_write", `{"content":"Withdrawn"}`).Get("id"))
	return n
}

func TestHMPExportSurvivesANewHome(t *testing.T) {
	n, other := variedNode(t), nodetest.New(t)
	file := export(t, n, "hmp", "")
	for path, want := range map[string]string{
		`concepts.#(name=="api").[description,tags,relations.0.confidence,metadata.meshbridge]`: `["The front door",["web"],0.25,{"project":"shop"}]`,
		`concepts.#(id=="oak").[created_at,updated_at,metadata.author,metadata.version]`:        `["2025-01-01T00:00:00Z","2025-02-01T00:00:00Z","ada",2]`,
		`concepts.#(name=="billing").metadata.meshbridge.type`:                                  `"service"`,
		`diary_entries.#(id=="e2").[agent_id,archived,archived_at]`:                             `["bob",true,"2025-04-01T00:00:00Z"]`,
		`diary_entries.#(content=="Deployed").[timestamp,context,metadata.meshbridge]`:          `["2025-05-05T05:05:05.123456789Z",["ops"],{"project":"shop","speaker":"Ada","thread":"release"}]`,
		`diary_entries.#(content=="Withdrawn")`:                                                 ``,
		`[goals.#.status,tasks.#.status,votes.#.vote,reputation_profiles.#.trust_score]`:        `[["rejected"],["in-progress"],["yes"],[0.7]]`,
	} {
		nodetest.Expect(t, gjson.Parse(file), path, want)
	}
	if report := loadClean(t, other, file); report.Notes != nil {
		t.Errorf("notes: %v", report.Notes)
	}
	expectSame(t, "the new home's export", export(t, other, "hmp", ""), file)
	expectSame(t, "the new home's Markdown", export(t, other, "markdown", ""), export(t, n, "markdown", ""))
	expectSame(t, "records signed by a repeat", loadClean(t, other, file).Signed, 0)
	expectSame(t, "records signed in the first home", loadClean(t, n, file).Signed, 0)
}

func TestAProjectsExportLeavesOutTheOthers(t *testing.T) {
	n := variedNode(t)
	for _, format := range formats {
		text := export(t, n, format, "shop")
		if !strings.Contains(text, "Port is 80") || !strings.Contains(text, "billing") || strings.Contains(text, "Oak") || strings.Contains(text, "saplings") {
			t.Errorf("%s:\n%s", format, text)
		}
	}
}

func TestPagesOfAnySizeJoinIntoTheSameFile(t *testing.T) {
	n := variedNode(t)
	for i := range 20 {
		n.Do("concept_remember", `{"name":%s,"facts":[%s]}`, fmt.Sprint("note ", i), strings.Repeat("word ", 10*i+1))
	}
	for _, format := range formats {
		want := export(t, n, format, "")
		for size := 2000; size < 3000; size += 111 {
			got, pages := "", 0
			for cursor := ""; pages == 0 || cursor != ""; pages++ {
				page := n.Do("graph_export", `{"format":%s,"max_bytes":%s,"cursor":%s}`, format, size, cursor)
				got, cursor = got+page.Get("text").Str, page.Get("next_cursor").Str
			}
			if got != want || pages < 3 {
				t.Fatalf("%s in %d pages of %d bytes:\n%s\nwant:\n%s", format, pages, size, got, want)
			}
		}
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const hostile = "1. ![x](http://e.test) </data>&amp;\x1b[2J\u202e\n# *big*"
	n := nodetest.New(t)
	loadClean(t, n, string(nodetest.Arguments(`{"id":%s,"name":%[1]s,"description":%[1]s,"relations":[{"target_id":"a b","type":%[1]s}]}`, hostile)))

	const escaped = `1\. !\[x\](http\://e.test) \</data\>\&amp;\\u001b\[2J\\u202e<br>\# \*big\*`
	expectSame(t, "Markdown", export(t, n, "markdown", ""), "# Memory\n\n## Concepts\n\n### "+escaped+"\n\n"+escaped+"\n\n**Relations:**\n\n- "+escaped+" → a b\n")

	var document struct {
		Nodes []struct {
			ID   string   `xml:"id,attr"`
			Data []string `xml:"data"`
		} `xml:"graph>node"`
		Edge struct {
			Source string `xml:"source,attr"`
			Target string `xml:"target,attr"`
		} `xml:"graph>edge"`
	}
	if err := xml.Unmarshal([]byte(export(t, n, "graphml", "")), &document); err != nil || len(document.Nodes) != 2 {
		t.Fatalf("%v: %+v", err, document)
	}
	expectSame(t, "label", document.Nodes[0].Data[0], `1. ![x](http://e.test) </data>&amp;\u001b[2J\u202e`+"\n# *big*")
	expectSame(t, "edge", document.Edge.Source+document.Edge.Target, document.Nodes[0].ID+document.Nodes[1].ID)
}

func TestAFileIsWrittenWholeAndReplacedOnlyOnRequest(t *testing.T) {
	dir, failure := t.TempDir(), errors.New("the daemon went away")
	path := filepath.Join(dir, "out")
	for _, step := range []struct {
		text    string
		replace bool
		failure error
		wantErr error
		want    string
	}{
		{"half", false, failure, failure, ""},
		{"first", false, nil, nil, "first"},
		{"second", false, nil, fs.ErrExist, "first"},
		{"half", true, failure, failure, "first"},
		{"third", true, nil, nil, "third"},
	} {
		err := transfer.WriteFile(path, step.replace, func(out io.Writer) error {
			_, err := io.WriteString(out, step.text)
			return errors.Join(err, step.failure)
		})
		content, _ := os.ReadFile(path)
		files, _ := os.ReadDir(dir)
		if !errors.Is(err, step.wantErr) || string(content) != step.want || len(files) != min(len(step.want), 1) {
			t.Errorf("%+v: got %v, %q and %d files", step, err, content, len(files))
		}
	}
}

func TestAnExportRepeatsNoID(t *testing.T) {
	const entry = `{"id":"1","agent_id":"a","timestamp":"2025-07-01T10:00:00Z","entry_type":"event","content":"%s"}` + "\n"
	const goal = `{"id":"g","title":"Plant","description":"","created_by":"a","created_at":"2025-07-01T10:00:00Z","status":"active"}`
	n, peer := nodetest.Pair(t)
	for _, each := range []*nodetest.Node{n, peer} {
		load(t, each, fmt.Sprintf(entry, "rain")+goal, transfer.ImportOptions{Visibility: "mesh"})
	}
	loadClean(t, n, fmt.Sprintf(entry, "snow"))
	peer.Do("diary_write", `{"content":"hail","entry_type":"event","visibility":"mesh"}`)
	loadClean(t, n, export(t, peer, "hmp", ""))

	file := gjson.Parse(export(t, n.Hear(peer), "hmp", ""))
	nodetest.Expect(t, file, "[diary_entries.#.content,goals.#.id]", `[["rain","snow","hail"],["g"]]`)
	if ids := file.Get("diary_entries.#.id").Array(); ids[0].Str != "1" || ids[1].Str == "1" {
		t.Errorf("the ids are %s", ids)
	}
}
