package hmp

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"os"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp/internal/cstp/bundle"
	"github.com/meshbridge/meshbridge/hmp/internal/yamljson"
	"github.com/meshbridge/meshbridge/internal/textindex"
)

func sample(f *testing.F, name string) []byte {
	content, err := os.ReadFile("internal/cstp/testdata/" + name)
	check(f, err)
	return content
}

func FuzzBundle(f *testing.F) {
	n := furnishedNode(f)
	signed, err := n.Call(f.Context(), Request{Operation: "cstp_export_bundle", Caller: Owner()})
	check(f, err)
	f.Add([]byte(signed))
	f.Add(sample(f, "bundle-v1.example.json"))
	f.Add([]byte("\ufeff" + `{"decisions":[{"id":"0000000a","decision":"d","confidence":0.5}],"links":null,"patterns":null,"format":"cstp-bundle/v1.2"}`))
	f.Fuzz(func(t *testing.T, file []byte) {
		contents, err := bundle.Read(bytes.NewReader(file))
		if err != nil {
			if failure := AsError(err); failure.Field == "" || failure.Kind == KindInternal {
				t.Errorf("the refusal names no place: %#v", failure)
			}
			return
		}
		for _, item := range slices.Concat(contents.Decisions, contents.Links, contents.Guardrails) {
			if !json.Valid([]byte(item)) || !gjson.Parse(item).IsObject() {
				t.Errorf("%.200q is not an object", item)
			}
		}
		answer(t, n, Owner(), "cstp_import_bundle", slices.Concat([]byte(`{"bundle":`), file, []byte(`}`)))
	})
}

// FuzzYAML holds that what is read as JSON can be written and read again, unchanged.
func FuzzYAML(f *testing.F) {
	f.Add(sample(f, "decision-on-disk.yaml"))
	f.Add([]byte("a: &a {x: [1, 1e3, .5, no, ~, 0x1f, 12e45678]}\nb:\n  <<: *a\n  y: |\n    text\n---\n- '1'\n"))
	f.Add([]byte("a: &a [*a, *a]"))
	f.Fuzz(func(t *testing.T, file []byte) {
		documents, _ := yamljson.Read(bytes.NewReader(file))
		for _, document := range documents {
			first, err := yamljson.ToJSON(document)
			if err != nil || !gjson.Parse(first).IsObject() {
				continue
			}
			if !json.Valid([]byte(first)) {
				t.Fatalf("%.300q is not JSON", first)
			}
			if len(first) > 1<<16 {
				continue // aliases have made it slow to compare
			}
			written, err := yamljson.FromJSON([]byte(first))
			check(t, err)
			again, err := yamljson.Read(bytes.NewReader(written))
			if err != nil || len(again) != 1 {
				t.Fatalf("%.300q was written as %.300q: %v", first, written, err)
			}
			second, err := yamljson.ToJSON(again[0])
			if err != nil || !bytes.Equal(byValue(first), byValue(second)) {
				t.Errorf("%.300q came back as %.300q: %v", first, second, err)
			}
		}
	})
}

// byValue spells equal numbers alike.
func byValue(text string) []byte {
	encoded, _ := json.Marshal(gjson.Parse(text).Value())
	return encoded
}

// FuzzTextCheckpoint gives its input a right checksum, or none would be read.
func FuzzTextCheckpoint(f *testing.F) {
	index := textindex.New()
	for seq, text := range []string{"fires burn forests", "Is the forest dry?", "fire again"} {
		index.Add(textindex.Doc{Seq: uint64(seq + 1), Name: "Fire", Text: text, Speaker: "Bo", Tags: []string{"t"}, Links: []string{"l"}, Same: text})
	}
	var saved bytes.Buffer
	_, err := index.WriteTo(&saved)
	check(f, err)
	f.Add(saved.Bytes()[8:])
	// Each promises 2^27-1 classes, documents or terms, and holds none.
	for _, counts := range []string{"\xff\xff\xff\x3f\x00\x00", "\x00\xff\xff\xff\x3f\x00", "\x00\x00\xff\xff\xff\x3f"} {
		f.Add(append([]byte{textindex.Version}, counts...))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		head := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(len(content))), crc32.ChecksumIEEE(content))
		loaded, err := textindex.Read(bytes.NewReader(append(head, content...)))
		if err != nil {
			return
		}
		var again bytes.Buffer
		_, err = loaded.WriteTo(&again)
		check(t, err)
		reloaded, err := textindex.Read(&again)
		check(t, err)
		found := func(index *textindex.Index) (seqs []uint64) {
			for hit := range index.Search(textindex.Query{Text: "did Bo say the forrest fire is dry"}) {
				seqs = append(seqs, hit.Seq)
			}
			return slices.Sorted(slices.Values(seqs))
		}
		if first, second := found(loaded), found(reloaded); !slices.Equal(first, second) {
			t.Errorf("found %v, and %v once saved again", first, second)
		}
	})
}
