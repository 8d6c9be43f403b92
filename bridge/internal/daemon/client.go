package daemon

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"

	"github.com/meshbridge/meshbridge/hmp"
)

// maxHangUps ends the retries of a call that brings down every daemon it reaches.
const maxHangUps = 6

// A Client is an hmp.Service that calls an agent's daemon. It starts one when
// there is none, and sends a call again if the daemon goes before answering.
// It is safe for concurrent use.
type Client struct {
	agent        Agent
	configDigest string
	keyPrefix    string
	keys         atomic.Uint64

	// turn is a lock, on what follows, for which a caller can stop waiting.
	turn   chan struct{}
	conn   *connection
	closed bool
}

// NewClient returns a client that connects at its first call. A daemon that it
// then finds is replaced if it was started on demand, and by an older binary or
// from a file other than the one with this digest.
func NewClient(agent Agent, configDigest string) *Client {
	ThisBuild() // before an upgrade can change the executable
	return &Client{agent: agent, configDigest: configDigest, keyPrefix: rand.Text(), turn: make(chan struct{}, 1)}
}

// Call implements hmp.Service.
func (c *Client) Call(ctx context.Context, request hmp.Request) (json.RawMessage, error) {
	if len(request.Arguments) > MaxAttachment {
		return nil, tooLarge("the arguments are")
	}
	if request.RetryKey == "" {
		request.RetryKey = c.keyPrefix + strconv.FormatUint(c.keys.Add(1), 36)
	}
	for range maxHangUps {
		conn, err := c.connection(ctx)
		if err != nil {
			return nil, err
		}
		if result, err := conn.call(ctx, request); !errors.Is(err, errHungUp) {
			return result, err
		}
	}
	return nil, unavailable(fmt.Errorf("the daemon went away %d times during this call, which may or may not have taken effect; see %s", maxHangUps, c.agent.LogPath()))
}

// Connect reaches the daemon now, starting it if need be, and describes it.
func (c *Client) Connect(ctx context.Context) (Info, error) {
	conn, err := c.connection(ctx)
	if err != nil {
		return Info{}, err
	}
	return conn.info, nil
}

// Close hangs up, which cancels any calls that are running.
func (c *Client) Close() {
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	c.closed = true
	if c.conn != nil {
		c.conn.rpc.Close()
	}
}

func (c *Client) connection(ctx context.Context) (*connection, error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
	}
	if err := ctx.Err(); err != nil {
		return nil, unavailable(err)
	}
	if c.closed {
		return nil, unavailable(errors.New("the client is closed"))
	}
	if c.conn == nil || c.conn.closed() {
		conn, err := c.reach(ctx)
		if err != nil {
			return nil, unavailable(err)
		}
		c.conn = conn
	}
	return c.conn, nil
}

func (c *Client) reach(ctx context.Context) (conn *connection, err error) {
	if err := c.agent.prepare(); err != nil {
		return nil, err
	}
	if conn, _ = c.connectIfCurrent(ctx); conn != nil {
		return conn, nil
	}
	err = c.agent.control(ctx, func() error {
		conn, err = c.startOrReplace(ctx)
		return err
	})
	return conn, err
}

var errOutdated = errors.New("the daemon is outdated")

// connectIfCurrent judges the daemon only on the first connection. Later, this
// process may be the outdated one, and two could replace each other's for ever.
func (c *Client) connectIfCurrent(ctx context.Context) (*connection, error) {
	conn, err := c.agent.greet(ctx)
	if err != nil {
		return nil, err
	}
	if info := conn.info; c.conn == nil && info.URL == "" && (ThisBuild().NewerThan(info.Build) || info.ConfigDigest != c.configDigest) {
		conn.rpc.Close()
		return nil, errOutdated
	}
	return conn, nil
}

// startOrReplace needs control.lock.
func (c *Client) startOrReplace(ctx context.Context) (*connection, error) {
	conn, err := c.connectIfCurrent(ctx)
	if errors.Is(err, errOutdated) {
		if _, err := c.agent.stop(ctx); err != nil {
			return nil, err
		}
	}
	for attempt := 0; conn == nil; attempt++ {
		if errors.Is(err, errSilent) || attempt == maxHangUps {
			return nil, fmt.Errorf("reach the daemon: %w; see %s", err, c.agent.LogPath())
		}
		if err = c.agent.launch(ctx); err == nil {
			conn, err = c.agent.greet(ctx)
		} else if !errors.Is(err, errDied) {
			return nil, err
		}
	}
	return conn, nil
}

func unavailable(err error) *hmp.Error {
	return &hmp.Error{Kind: hmp.KindUnavailable, Message: err.Error()}
}
