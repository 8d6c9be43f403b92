package backup

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/internal/files"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

// board returns the agent's blackboard, or nil if it has none. One that is there
// but not open is an error, or it would be left out in silence.
func (a Agent) board() (wiring.KeptBoard, error) {
	if a.Boards != nil && a.Boards.Kept() != nil {
		return a.Boards.Kept(), nil
	}
	dir := a.FS.PathJoin(a.Dir, wiring.BoardFolder)
	if names, _ := a.FS.List(dir); len(names) == 0 {
		return nil, nil
	}
	return nil, fault.New(fault.Unavailable, "the blackboard in %s is not open; if that lasts, the daemon's log says why. To go on without it, stop the daemon and move that folder", dir)
}

func (a Agent) writeBoard(ctx context.Context, w *partWriter) error {
	board, err := a.board()
	if board == nil {
		return err
	}
	return board.Dump(ctx, func(name string, content []byte) error { return w.write(part{boardPart, []byte(name), content}) })
}

var boardFileName = regexp.MustCompile(`^(\w{1,100}/)?\w[\w.-]{0,99}$`)

// A boardWriter joins each run of parts with one name into a file.
type boardWriter struct {
	fs        vfs.FS
	dir, name string
	file      vfs.File
}

func (w *boardWriter) write(p part) (err error) {
	if string(p.name) != w.name {
		if err := w.close(); err != nil {
			return err
		}
		w.name = string(p.name)
		if err := files.MakeDir(w.fs, w.fs.PathDir(w.path())); err != nil {
			return err
		}
		if w.file, err = files.CreatePrivate(w.fs, w.path()); err != nil {
			return err
		}
	}
	_, err = w.file.Write(p.content)
	return err
}

func (w *boardWriter) path() string {
	return w.fs.PathJoin(append([]string{w.dir}, strings.Split(w.name, "/")...)...)
}

func (w *boardWriter) close() error {
	file := w.file
	if w.file = nil; file == nil {
		return nil
	}
	return errors.Join(file.Sync(), file.Close(), files.SyncDir(w.fs, w.fs.PathDir(w.path())))
}
