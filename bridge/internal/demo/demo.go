// Package demo shows real nodes at work through their real doors, and checks
// every reply that it shows.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/meshbridge/meshbridge/internal/testhub"
)

// A scene is one part of the story. It may rely on the scenes before it.
type scene struct {
	title string
	play  func(*stage) error
}

var scenes = []scene{
	{"Publish through one door, find it through another", publishAndQuery},
	{"Vote, and have a stranger check the certificate", voteAndVerify},
	{"Carry a reviewed decision to another node and back", bundleRoundTrip},
	{"Join the two in a mesh, and see what crosses it", crossTheMesh},
	{"Three agents share a goal and vote a concept in", quickStart},
}

// patience only stops a broken demo from hanging.
const patience = 2 * time.Minute

// Run plays every scene in a temporary folder, which it removes. It fails at the first wrong result.
func Run(ctx context.Context, out io.Writer, version string) error {
	return play(ctx, out, version, scenes)
}

func play(ctx context.Context, out io.Writer, version string, scenes []scene) (err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	s := &stage{ctx: ctx, out: out, version: version}
	defer func() { err = errors.Join(err, s.strike()) }()
	if err := s.set(); err != nil {
		return fmt.Errorf("the demo could not start: %w", err)
	}
	for i, scene := range scenes {
		fmt.Fprintf(out, "\n%d. %s\n", i+1, scene.title)
		if err := scene.play(s); err != nil {
			return fmt.Errorf("the demo failed in scene %d: %w", i+1, err)
		}
	}
	fmt.Fprint(out, "\nEvery reply was as expected, and nothing is kept. To give your own agent a memory: meshbridge mcp --help\n")
	return nil
}

// A stage is what the scenes share.
type stage struct {
	ctx     context.Context
	out     io.Writer
	version string

	dir string
	hub *testhub.Hub
	// The two nodes have separate homes, so neither knows the other until they are joined.
	ranger, stranger *actor

	cleanups []func() error
}

func (s *stage) set() (err error) {
	if s.dir, err = os.MkdirTemp("", "meshbridge-demo"); err != nil {
		return err
	}
	s.afterwards(func() error { return os.RemoveAll(s.dir) })
	if s.hub, err = testhub.Start(); err != nil {
		return err
	}
	s.afterwards(s.hub.Close)
	fmt.Fprintf(s.out, "Two nodes in temporary homes, and a Manifold hub at %s:\n", s.hub.RESTURL())
	if s.ranger, err = s.enter("ranger"); err != nil {
		return err
	}
	s.stranger, err = s.enter("stranger")
	return err
}

func (s *stage) afterwards(cleanup func() error) { s.cleanups = append(s.cleanups, cleanup) }

func (s *stage) strike() (err error) {
	for _, cleanup := range slices.Backward(s.cleanups) {
		err = errors.Join(err, cleanup())
	}
	return err
}

// say prints one line of the story, after the name of whoever it is about.
func (s *stage) say(who, format string, values ...any) {
	fmt.Fprintf(s.out, "   %-9s %s\n", who, fmt.Sprintf(format, values...))
}
