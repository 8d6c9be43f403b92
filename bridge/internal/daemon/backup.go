package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/meshbridge/meshbridge/hmp"
)

const (
	// methodBackup is answered with the manifest, after frames that hold the backup.
	// It is no operation, so that no door can reach it, and has a connection to itself.
	methodBackup = "backup"
	// mostStalled stops a reader that has paused from holding up an erasure, and so every call.
	mostStalled = 30 * time.Second
)

type frameWriter struct{ *stream }

func (w frameWriter) Write(content []byte) (int, error) {
	if err := w.conn.SetWriteDeadline(time.Now().Add(mostStalled)); err != nil {
		return 0, err
	}
	return len(content), w.send(1, content, nil)
}

func (s *session) backup(ctx context.Context, rpc *jsonrpc2.Conn, id jsonrpc2.ID) {
	if s.daemon.admit(false) == nil {
		rpc.Close()
		return
	}
	defer s.daemon.calls.Done()
	if manifest, err := s.daemon.Node.Backup(ctx, frameWriter{s.stream}); err == nil {
		_ = rpc.Reply(ctx, id, manifest)
	} else if rpc.ReplyWithError(ctx, id, &jsonrpc2.Error{Message: err.Error()}) != nil {
		rpc.Close()
	}
}

// Backup has the daemon, which it starts if need be, write a backup to out.
func (c *Client) Backup(ctx context.Context, out io.Writer) (manifest hmp.BackupManifest, err error) {
	if _, err := c.connection(ctx); err != nil {
		return manifest, err
	}
	conn, err := c.agent.dial()
	if err != nil {
		return manifest, unavailable(err)
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	rpc := jsonrpc2.NewConn(context.WithoutCancel(ctx), newStream(conn, func(_ uint64, content []byte) {
		if ctx.Err() == nil {
			if _, err := out.Write(content); err != nil {
				fail(err)
			}
		}
	}), &connection{}, quiet)
	defer rpc.Close()
	err = rpc.Call(ctx, methodBackup, nil, &manifest)
	switch refusal, refused := errors.AsType[*jsonrpc2.Error](err); {
	case ctx.Err() != nil:
		return manifest, context.Cause(ctx)
	case refused:
		return manifest, errors.New(refusal.Message)
	case err != nil:
		return manifest, unavailable(fmt.Errorf("the daemon went away during the backup: %w", err))
	}
	return manifest, nil
}

// WhileStopped stops the agent's daemon, and lets none start until work is done.
func (a Agent) WhileStopped(ctx context.Context, work func() error) error {
	if err := a.prepare(); err != nil {
		return err
	}
	return a.control(ctx, func() error {
		if _, err := a.stop(ctx); err != nil {
			return err
		}
		return work()
	})
}

// Prepare makes the agent's folder, closed to other users.
func (a Agent) Prepare() error { return a.prepare() }
