package wiring

import (
	"context"
	"time"
)

// Boards reaches the configured boards, by name. "" picks the node's own, or the only one.
type Boards interface {
	// Names lists the boards, in order.
	Names() []string
	// Name returns the name of the board that is meant.
	Name(board string) (string, error)
	Len(ctx context.Context, board string) (uint32, error)
	// Read returns a post. If it has all the tags, at most so many bytes of each payload are fetched.
	Read(ctx context.Context, board string, index uint32, tags []string, most int) (post BoardPost, tagged bool, err error)
	// Write appends a post, once for each key where the board allows that.
	Write(ctx context.Context, board string, post BoardPost, key string) (index uint32, err error)
}

// A BoardPost is a board's post, with the bytes that its payloads stand for.
type BoardPost struct {
	Index          uint32
	Source         string
	Time           time.Time
	ReplyingTo     []uint32
	Tags           []string
	Data, Metadata []byte
	// Clipped says that a payload is longer than what was fetched.
	Clipped bool
}
