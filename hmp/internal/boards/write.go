package boards

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/codec"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/graph"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/internal/wiring"
	"github.com/meshbridge/meshbridge/store"
)

// longestKept is the most of a post's text that its diary entry holds.
const longestKept = 256 << 10

type postInput struct {
	Text       string   `json:"text,omitempty"`
	DataBase64 string   `json:"data_base64,omitempty" jsonschema_description:"Bytes, in place of text."`
	Metadata   string   `json:"metadata,omitempty"`
	Tags       []string `json:"tags,omitempty" jsonschema:"maxItems=64" jsonschema_description:"What listeners filter on."`
	Keep       bool     `json:"keep,omitempty" jsonschema_description:"Also keep it as a diary entry."`
	Place
}

type replyInput struct {
	To []uint32 `json:"to" jsonschema:"minItems=1,maxItems=64,minimum=0,maximum=4294967295" jsonschema_description:"The indexes of the posts that it answers."`
	postInput
}

type postResult struct {
	Board    string `json:"board"`
	Index    uint32 `json:"index"`
	Audience string `json:"audience"`
	Entry    *kept  `json:"entry,omitempty"`
}

func post(b board, in postInput) (postResult, error) { return answer(b, replyInput{postInput: in}) }

func answer(b board, in replyInput) (postResult, error) {
	if result, repeated, err := op.Earlier[postResult](b.Call); repeated || err != nil {
		return result, err
	}
	p, err := b.compose(in)
	if err != nil {
		return postResult{}, err
	}
	if p.Index, err = b.port.Write(b.Context, b.name, p, b.OutsideKey("")); err != nil {
		return postResult{}, err
	}
	return op.Commit(b.Call, func(tx *ledger.Tx) (postResult, error) {
		result := postResult{Board: b.name, Index: p.Index, Audience: "anyone who can reach the board"}
		if !in.Keep {
			return result, nil
		}
		// The post is out already, so a default that needs a person must not fail the call.
		entry, err := b.record(tx, p, tx.Caller.Project, min(tx.KeepLevel(0, tx.Caller.Project), store.Mesh))
		result.Entry = &entry
		return result, err
	})
}

func (b board) compose(in replyInput) (p wiring.BoardPost, err error) {
	p = wiring.BoardPost{Tags: in.Tags, ReplyingTo: in.To, Data: []byte(in.Text), Metadata: []byte(in.Metadata)}
	switch {
	case in.Text != "" && in.DataBase64 != "":
		return p, fault.Field("data_base64", "can't be given beside text; give one of them")
	case in.Text == "" && in.DataBase64 == "" && in.Metadata == "" && len(in.Tags)+len(in.To) == 0:
		return p, fault.Field("text", "is missing, and the post would be empty; give text, data_base64 or tags")
	case in.DataBase64 != "":
		if p.Data, err = base64.StdEncoding.DecodeString(in.DataBase64); err != nil {
			return p, fault.Field("data_base64", "must be standard, padded base64")
		}
	}
	if len(in.To) > 0 {
		length, err := b.port.Len(b.Context, b.name)
		if err != nil {
			return p, err
		}
		for i, index := range in.To {
			if index >= length {
				return p, fault.At(fault.NotFound, fmt.Sprintf("to[%d]", i), "there is no post %d; the board has %d, counted from 0", index, length)
			}
		}
	}
	return p, b.View(func(tx *ledger.Tx) error {
		if p.Source = "meshbridge/" + tx.AgentName(); !tx.Caller.Local {
			p.Source += "/" + tx.Caller.Name
		}
		return nil
	})
}

type keepInput struct {
	Index uint32 `json:"index" jsonschema:"minimum=0,maximum=4294967295"`
	Place
	Project    string           `json:"project,omitempty" jsonschema:"maxLength=256"`
	Visibility store.Visibility `json:"visibility,omitempty"`
}

type kept struct {
	ID store.ID `json:"id"`
	ledger.Audience
	Added bool `json:"added" jsonschema_description:"False if the diary had it already."`
}

func keep(b board, in keepInput) (kept, error) {
	p, _, err := b.port.Read(b.Context, b.name, in.Index, nil, longestKept)
	if err != nil {
		return kept{}, err
	}
	return op.Commit(b.Call, func(tx *ledger.Tx) (kept, error) {
		project, err := tx.ProjectFor(in.Project)
		if err != nil {
			return kept{}, err
		}
		return b.record(tx, p, project, tx.KeepLevel(in.Visibility, project))
	})
}

// record writes a post's diary entry, unless this caller has one that reaches as far.
func (b board) record(tx *ledger.Tx, p wiring.BoardPost, project string, level store.Visibility) (kept, error) {
	entry := graph.Entry{
		Content: describe(p), Type: "event", Speaker: fmt.Sprintf("%.256s", p.Source), Thread: threadOf(b.name), Project: project,
	}
	if p.Time.Before(tx.Now.Add(time.Hour)) {
		entry.At = p.Time
	}
	for _, tag := range p.Tags[:min(len(p.Tags), 64)] {
		if clean, err := graph.CleanTags([]string{tag}); err == nil {
			entry.Tags = append(entry.Tags, clean...)
		}
	}
	// A board that is kept in memory reuses its indexes, so the content is part of the id.
	entry.OutsideID = fmt.Sprintf("%s%d/%.8x", outsidePrefix(b.name), p.Index, sha256.Sum256([]byte(entry.Speaker+"\x00"+entry.Content)))
	for s := range graph.Entries.Live(tx, graph.OutsideKey(entry.OutsideID)) {
		if tx.Wrote(s.Record) && s.Visibility >= level && s.Says.Project == project {
			return kept{ID: s.ID, Audience: ledger.AudienceOf(s.Visibility)}, nil
		}
	}
	var err error
	if entry.Metadata, err = codec.Marshal(map[string]any{"board": b.name, "index": p.Index, "replying_to": p.ReplyingTo[:min(len(p.ReplyingTo), 64)]}); err != nil {
		return kept{}, err
	}
	written, err := graph.Entries.Write(tx, entry, level)
	if err != nil {
		return kept{}, err
	}
	return kept{ID: written.ID, Audience: ledger.AudienceOf(level), Added: true}, nil
}

func describe(p wiring.BoardPost) string {
	content := p.Data
	if len(bytes.TrimSpace(content)) == 0 {
		content = p.Metadata
	}
	clipped := len(content) > longestKept || (len(content) == longestKept && p.Clipped)
	text, isText := asText(content[:min(len(content), longestKept)], clipped)
	switch {
	case !isText:
		return fmt.Sprintf("Post %d holds binary data, which stays on the board.", p.Index)
	case clipped:
		return text + "…"
	}
	return cmp.Or(strings.TrimSpace(text), fmt.Sprintf("Post %d has no payload.", p.Index))
}
