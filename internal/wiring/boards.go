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
	// Kept returns the board in the agent's BoardFolder, served or not, or nil if none is open.
	Kept() KeptBoard
}

const (
	// OwnBoard names the board that a node serves itself.
	OwnBoard = "local"
	// BoardFolder, within an agent's, holds that board.
	BoardFolder = "blackboard"
)

// A KeptBoard is a board that a node looks after as it does its store.
type KeptBoard interface {
	// Erase destroys posts and objects. It returns the other posts for whose sake an object stays.
	Erase(indexes []uint32, objects []string) (sharers []uint32, err error)
	// Dump emits files from which the board can be opened again, each as a run of
	// parts. A name has at most one folder, before a slash. Erasures wait for it.
	Dump(ctx context.Context, emit func(name string, part []byte) error) error
	// Verify reads every post and object. Damage goes to fault, and is not an error.
	Verify(ctx context.Context, fault func(problem string)) (posts int, err error)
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
