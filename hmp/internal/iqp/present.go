package iqp

import (
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/reply"
	"github.com/meshbridge/meshbridge/internal/textindex"
)

const (
	// shortestExcerpt is where a reply stops shortening texts and leaves results for the next page.
	shortestExcerpt = 240
	longestLabel    = 256
)

type hit struct {
	ID        string    `json:"id"`
	Kind      string    `json:"kind"`
	Name      string    `json:"name"`
	Text      string    `json:"text"`
	Project   string    `json:"project,omitempty"`
	Speaker   string    `json:"speaker,omitempty"`
	Thread    string    `json:"thread,omitempty"`
	Timestamp time.Time `json:"timestamp,omitzero" jsonschema_description:"When it happened, if that is not when it was recorded."`
	Via       string    `json:"via,omitempty" jsonschema_description:"The peer that supplied it; this node does not hold it."`
	Score     float64   `json:"score"`
	ledger.Attribution
}

// present fills a reply from offset on. It would rather shorten the longest
// texts than leave a result out.
func present(best []ranked, offset int, in queryInput) queryResult {
	page := best[min(offset, len(best)):]
	p := presenter{query: in.Query, passages: map[string]int{}}
	size := in.Bytes() / min(max(len(page), 1), 2) * 3 / 5
	for {
		p.budget = in.Budget()
		result := queryResult{Results: p.fit(page, size)}
		if len(result.Results) == len(page) {
			result.More = p.budget.More("")
			return result
		}
		if size <= shortestExcerpt {
			result.Partial, result.More = true, p.budget.More(offsetCursor(offset+len(result.Results)))
			return result
		}
		size = max(size*3/4, shortestExcerpt)
	}
}

type presenter struct {
	query    string
	budget   *reply.Budget
	passages map[string]int // by id, where each long text best matches
}

// fit returns as many hits as there is room for, with texts of at most size bytes.
func (p *presenter) fit(page []ranked, size int) []hit {
	label := func(text string) string { return p.budget.ClipTo(text, max(longestLabel, size/4)) }
	var hits []hit
	for _, r := range page {
		h := hit{
			ID: r.ID, Kind: r.Kind, Name: label(r.Name), Text: p.excerpt(r, size), Project: label(r.Project),
			Speaker: label(r.Speaker), Thread: label(r.Thread), Via: r.via, Score: rounded(r.score), Attribution: r.Attribution,
		}
		if r.EntryType != "" && !r.At.Equal(r.Records[0].Time) {
			h.Timestamp = r.At
		}
		if h.AlsoBy = reply.Prefix(p.budget, h.AlsoBy); !p.budget.Fit(h) {
			break
		}
		hits = append(hits, h)
	}
	return hits
}

// excerpt shortens a text, keeping the part that matches.
func (p *presenter) excerpt(r ranked, size int) string {
	opening := p.budget.ClipTo(r.Text, size)
	if opening == r.Text {
		return opening
	}
	start, known := p.passages[r.ID]
	if !known {
		start = textindex.BestPassage(r.Text, p.query)
		p.passages[r.ID] = start
	}
	if start < len(opening)/4 {
		return opening
	}
	return "…" + p.budget.ClipTo(r.Text[start:], size)
}
