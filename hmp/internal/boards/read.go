package boards

import (
	"encoding/base64"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/hmp/internal/reply"
	"github.com/meshbridge/meshbridge/internal/sleep"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

const (
	pollInterval = 250 * time.Millisecond
	// mostScanned bounds a call that does not wait, on a long board where few posts match.
	mostScanned = 5000
)

type readInput struct {
	From       int64    `json:"from,omitempty" jsonschema:"minimum=-4294967295,maximum=4294967295" jsonschema_description:"The first index to look at; default 0. -10 is ten from the end."`
	Tags       []string `json:"tags,omitempty" jsonschema:"maxItems=64" jsonschema_description:"Only posts that have all of these."`
	ReplyingTo *uint32  `json:"replying_to,omitempty" jsonschema:"minimum=0,maximum=4294967295" jsonschema_description:"Only replies to this post."`
	Limit      int      `json:"limit,omitempty" jsonschema:"minimum=1,maximum=1000" jsonschema_description:"Default 20."`
	Place
	op.Waiting
	reply.Size
}

type shownPost struct {
	Index          uint32    `json:"index"`
	Source         string    `json:"source"`
	Time           time.Time `json:"time,omitzero"`
	Tags           []string  `json:"tags"`
	ReplyingTo     []uint32  `json:"replying_to,omitempty"`
	Text           string    `json:"text,omitempty"`
	DataBase64     string    `json:"data_base64,omitempty" jsonschema_description:"Data that is not text."`
	Metadata       string    `json:"metadata,omitempty"`
	MetadataBase64 string    `json:"metadata_base64,omitempty"`
	Clipped        bool      `json:"clipped,omitempty" jsonschema_description:"Only the start of a payload is here."`
}

type readResult struct {
	Board  string      `json:"board"`
	Posts  []shownPost `json:"posts"`
	Next   uint32      `json:"next" jsonschema_description:"The from of the next call."`
	Length uint32      `json:"length"`
	reply.More
}

func read(b board, in readInput) (result readResult, err error) {
	end, budget := time.Now().Add(in.Wait()), in.Budget()
	if result.Length, err = b.port.Len(b.Context, b.name); err != nil {
		return result, err
	}
	if in.From < 0 {
		in.From = max(in.From+int64(result.Length), 0)
	}
	result.Board, result.Next = b.name, uint32(in.From)
	if in.ReplyingTo != nil {
		result.Next = max(result.Next, *in.ReplyingTo)
	}
	for {
		if err := b.scan(in, budget, &result); err != nil {
			return result, err
		}
		if len(result.Posts) > 0 || !time.Now().Before(end) {
			break
		}
		if !sleep.For(b.Context, min(pollInterval, time.Until(end))) {
			return result, b.Context.Err()
		}
		if result.Length, err = b.port.Len(b.Context, b.name); err != nil {
			return result, err
		}
	}
	if result.More = budget.More(""); result.Next < result.Length {
		result.Truncated, result.Note = true, "There is more: call again with from set to next. "+result.Note
	}
	return result, nil
}

func (b board) scan(in readInput, budget *reply.Budget, result *readResult) error {
	limit := in.Limit
	if limit == 0 {
		limit = 20
	}
	for scanned := 0; result.Next < result.Length && len(result.Posts) < limit && scanned < mostScanned; scanned++ {
		p, tagged, err := b.port.Read(b.Context, b.name, result.Next, in.Tags, in.Bytes()/4)
		if err != nil {
			return err
		}
		if tagged && (in.ReplyingTo == nil || slices.Contains(p.ReplyingTo, *in.ReplyingTo)) {
			shown := show(p, budget)
			if !budget.Fit(shown) {
				return nil
			}
			result.Posts = append(result.Posts, shown)
		}
		result.Next++
	}
	return nil
}

func show(p wiring.BoardPost, budget *reply.Budget) shownPost {
	shown := shownPost{
		Index: p.Index, Source: budget.ClipTo(p.Source, 256), Time: p.Time, Clipped: p.Clipped,
		Tags: reply.Prefix(budget, p.Tags), ReplyingTo: reply.Prefix(budget, p.ReplyingTo),
	}
	if p.Clipped {
		budget.Omit()
	}
	payload := func(content []byte) (text, encoded string) {
		if text, ok := asText(content, p.Clipped); ok {
			return budget.Clip(text), ""
		}
		return "", base64.StdEncoding.EncodeToString(content)
	}
	shown.Text, shown.DataBase64 = payload(p.Data)
	shown.Metadata, shown.MetadataBase64 = payload(p.Metadata)
	return shown
}

// asText allows for a payload that was clipped in the middle of a character.
func asText(content []byte, clipped bool) (string, bool) {
	for cut := 1; clipped && cut < utf8.UTFMax && cut <= len(content); cut++ {
		if tail := content[len(content)-cut:]; utf8.RuneStart(tail[0]) && !utf8.FullRune(tail) {
			content = content[:len(content)-cut]
			break
		}
	}
	return string(content), utf8.Valid(content) && !slices.Contains(content, 0)
}
