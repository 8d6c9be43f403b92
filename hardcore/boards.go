package hardcore

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

// OwnBoard names the board that a node serves itself, which operations use unless they name another.
const OwnBoard = wiring.OwnBoard

// answerTime is how long an operation waits for a board's every answer.
const answerTime = 30 * time.Second

// Boards are the boards that a node's operations may use. The zero value has
// none, and it is safe for concurrent use.
type Boards struct {
	mu      sync.Mutex
	clients map[string]*Client
	kept    *Board
}

// Keep gives the node the board in its agent's "blackboard" folder, which its
// backups, store_verify and blackboard_erase then cover. Add it too if it is served.
func (b *Boards) Keep(board *Board) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.kept = board
}

// Add names a board, even after the node has opened.
func (b *Boards) Add(name string, client *Client) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.clients == nil {
		b.clients = map[string]*Client{}
	}
	b.clients[name] = client
}

// Connector lets a node's blackboard operations use the boards. It goes in hmp.Options.Connectors.
func (b *Boards) Connector() hmp.Connector { return wiring.Ports{Boards: boardPort{b}} }

// A boardPort is Boards as a node's operations use them.
type boardPort struct{ *Boards }

// Names implements wiring.Boards.
func (b boardPort) Names() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Sorted(maps.Keys(b.clients))
}

// Kept implements wiring.Boards.
func (b boardPort) Kept() wiring.KeptBoard {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.kept == nil {
		return nil
	}
	return keptBoard{b.kept}
}

// Name implements wiring.Boards.
func (b boardPort) Name(board string) (string, error) {
	name, _, err := b.find(board)
	return name, err
}

func (b *Boards) find(board string) (string, *Client, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	names := slices.Sorted(maps.Keys(b.clients))
	if len(names) == 0 {
		return "", nil, &hmp.Error{Kind: hmp.KindUnavailable, Message: "this node has no blackboard; its owner can serve one with --blackboard, or name one in blackboard.remotes"}
	}
	if board == "" {
		if board = OwnBoard; len(names) == 1 {
			board = names[0]
		}
	}
	if b.clients[board] == nil {
		return "", nil, &hmp.Error{Kind: hmp.KindInvalid, Field: "board", Message: "board: must be the name of a configured board: " + strings.Join(names, ", ")}
	}
	return board, b.clients[board], nil
}

// use runs a request on a board.
func (b *Boards) use(ctx context.Context, board string, request func(context.Context, *Client) error) error {
	name, client, err := b.find(board)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	return classify(name, request(ctx, client))
}

// classify gives a board's failure a kind.
func classify(name string, err error) error {
	if err == nil {
		return nil
	}
	kind := hmp.KindUnavailable
	switch statusOf(err) {
	case http.StatusNotFound:
		kind = hmp.KindNotFound
	case http.StatusRequestEntityTooLarge:
		kind = hmp.KindTooLarge
	}
	return &hmp.Error{Kind: kind, Message: fmt.Sprintf("blackboard %s: %v", name, err)}
}

// Len implements wiring.Boards.
func (b boardPort) Len(ctx context.Context, board string) (length uint32, err error) {
	err = b.use(ctx, board, func(ctx context.Context, client *Client) error {
		length, err = client.Len(ctx)
		return err
	})
	return length, err
}

// Read implements wiring.Boards.
func (b boardPort) Read(ctx context.Context, board string, index uint32, tags []string, most int) (found wiring.BoardPost, tagged bool, err error) {
	err = b.use(ctx, board, func(ctx context.Context, client *Client) error {
		post, _, err := client.peek(ctx, index, max(most, longestLink)+1)
		if tagged = post.Has(tags...); err != nil || !tagged {
			return err
		}
		found = wiring.BoardPost{Index: index, Source: post.Source, ReplyingTo: post.ReplyingTo, Tags: post.Tags, Data: post.Data, Metadata: post.Metadata}
		// Another server's timestamp may count something other than Unix seconds.
		if post.Timestamp > 1e9 && post.Timestamp < 1e10 {
			found.Time = time.UnixMilli(int64(post.Timestamp*1000 + 0.5)).UTC()
		}
		for _, payload := range []*[]byte{&found.Data, &found.Metadata} {
			content, err := client.Open(ctx, *payload)
			if err != nil {
				return err
			}
			*payload, err = io.ReadAll(io.LimitReader(content, int64(most)+1))
			if content.Close(); err != nil {
				return err
			}
			if len(*payload) > most {
				*payload, found.Clipped = (*payload)[:most], true
			}
		}
		return nil
	})
	return found, tagged, err
}

// Write implements wiring.Boards.
func (b boardPort) Write(ctx context.Context, board string, post wiring.BoardPost, key string) (index uint32, err error) {
	err = b.use(ctx, board, func(ctx context.Context, client *Client) error {
		message := Message{Tags: post.Tags, Data: bytes.NewReader(post.Data), Metadata: bytes.NewReader(post.Metadata), Key: key}
		index, err = Agent{client, post.Source}.Reply(ctx, message, post.ReplyingTo...)
		return err
	})
	return index, err
}
