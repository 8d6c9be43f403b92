package hardcore

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/meshbridge/meshbridge/internal/sleep"
)

// pollInterval is the Python client's.
const pollInterval = 250 * time.Millisecond

// Has reports whether the post carries every one of the tags.
func (p Post) Has(tags ...string) bool {
	return !slices.ContainsFunc(tags, func(tag string) bool { return !slices.Contains(p.Tags, tag) })
}

// Listen yields, in order, each post from an index on that has all the tags,
// and polls for more until ctx ends. It yields a failure as an error; if the
// loop goes on, it tries the same post again after a pause.
func (c *Client) Listen(ctx context.Context, from uint32, tags ...string) iter.Seq2[Post, error] {
	return func(yield func(Post, error) bool) {
		for next := from; ; {
			length, err := c.Len(ctx)
			if err == nil && length < next && next > from {
				err = fmt.Errorf("the board had %d posts and now has %d; it has lost some or been replaced", next, length)
			}
			for err == nil && next < length {
				var post Post
				var wanted bool
				if post, wanted, err = c.readIfTagged(ctx, next, tags); err != nil {
					break
				}
				if next++; wanted && !yield(post, nil) {
					return
				}
			}
			if ctx.Err() != nil || (err != nil && !yield(Post{}, err)) {
				return
			}
			if !sleep.For(ctx, pollInterval) {
				return
			}
		}
	}
}

// readIfTagged holds a long payload only for a post that is wanted.
func (c *Client) readIfTagged(ctx context.Context, index uint32, tags []string) (post Post, wanted bool, err error) {
	post, whole, err := c.peek(ctx, index, 1<<20)
	if wanted = err == nil && post.Has(tags...); wanted && !whole {
		post, err = c.Read(ctx, index)
	}
	return post, wanted, err
}

// An Agent posts to a board under a name.
type Agent struct {
	Board *Client
	Name  string
}

// A Message is what an Agent posts. Every field is optional.
type Message struct {
	Tags []string
	// Data and Metadata are streamed to objects, the only form that Python agents can read.
	Data, Metadata io.Reader
	// Key makes it safe to post the same message again; see Client.Write.
	Key string
}

// Post adds a message to the board, and returns its index.
func (a Agent) Post(ctx context.Context, message Message) (uint32, error) {
	return a.Reply(ctx, message)
}

// Reply is Post in answer to the posts at some indexes.
func (a Agent) Reply(ctx context.Context, message Message, to ...uint32) (index uint32, err error) {
	post := Post{Source: a.Name, Tags: message.Tags, ReplyingTo: to}
	if post.Data, err = a.upload(ctx, message.Data); err != nil {
		return 0, err
	}
	if post.Metadata, err = a.upload(ctx, message.Metadata); err != nil {
		return 0, err
	}
	return a.Board.Write(ctx, post, message.Key)
}

func (a Agent) upload(ctx context.Context, content io.Reader) ([]byte, error) {
	if content == nil {
		return nil, nil
	}
	buffered := bufio.NewReader(content)
	if _, err := buffered.Peek(1); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return a.Board.Upload(ctx, buffered)
}

// Listen is Client.Listen without the agent's own posts, so that a reply can't set off another.
func (a Agent) Listen(ctx context.Context, from uint32, tags ...string) iter.Seq2[Post, error] {
	return func(yield func(Post, error) bool) {
		for post, err := range a.Board.Listen(ctx, from, tags...) {
			if (err != nil || post.Source != a.Name) && !yield(post, err) {
				return
			}
		}
	}
}
