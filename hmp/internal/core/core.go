// Package core asks a language model, HMP's Core, through OpenAI-compatible
// endpoints. Nothing depends on it: without one, each use fails as unavailable.
package core

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/access"
	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/store"
)

// Options configure the Core. With no endpoints there is none.
type Options struct {
	// Endpoints are tried in order, those that are down last.
	Endpoints []Endpoint
	// Sees is the most private level that may be sent to them. Zero means mesh.
	Sees store.Visibility
	// Attempts is how often one endpoint is tried for one question. Zero means 3.
	Attempts int
}

// An Endpoint is one model on one server.
type Endpoint struct {
	// URL is the API's base, such as http://127.0.0.1:11434/v1.
	URL, Model string
	// KeyEnv names an environment variable, or KeyFile a file, that holds the key. It is read at each request.
	KeyEnv, KeyFile string
	// Timeout bounds one request. Zero means a minute.
	Timeout time.Duration
}

// Check says why an endpoint can't be used. It never repeats the URL, which may hold a secret.
func (e Endpoint) Check() error {
	parsed, err := url.Parse(e.URL)
	switch {
	case err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https"):
		return errors.New("url must be the base of an OpenAI-compatible API, such as http://127.0.0.1:11434/v1")
	case parsed.User != nil:
		return errors.New("url must hold no password; give the key with key_env or key_file")
	case e.Model == "":
		return errors.New("model is required, as the server names it")
	case e.KeyEnv != "" && e.KeyFile != "":
		return errors.New("key_env and key_file are both set; keep one")
	}
	return nil
}

// A Client is safe for concurrent use. A nil one stands for no Core.
type Client struct {
	options Options
	servers []*server
	logger  *slog.Logger
}

// New returns nil if there are no endpoints. It sends nothing.
func New(options Options, logger *slog.Logger) (*Client, error) {
	if len(options.Endpoints) == 0 {
		return nil, nil
	}
	options.Sees, options.Attempts = cmp.Or(options.Sees, store.Mesh), cmp.Or(max(options.Attempts, 0), 3)
	c := &Client{options: options, logger: logger}
	// A redirect would carry the question to a server that the user never named.
	client := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	for i, endpoint := range options.Endpoints {
		if err := endpoint.Check(); err != nil {
			return nil, fmt.Errorf("the Core's endpoint %d: %w", i+1, err)
		}
		endpoint.Timeout = cmp.Or(endpoint.Timeout, time.Minute)
		c.servers = append(c.servers, &server{Endpoint: endpoint, client: client})
	}
	return c, nil
}

// ErrNone is the error of every use when no Core is configured.
var ErrNone = fault.New(fault.Unavailable, "no Core is configured; set core.url and core.model in config.yaml")

// Sees returns the most private level that may be sent to the Core.
func (c *Client) Sees() store.Visibility {
	if c == nil {
		return store.Public
	}
	return c.options.Sees
}

// CheckLevel says why something of a level may not be sent to the Core.
func (c *Client) CheckLevel(what string, level store.Visibility) error {
	switch {
	case c == nil:
		return ErrNone
	case level < c.Sees():
		return fault.New(fault.Forbidden, "%s is %s, and the Core sees only %s and wider; the setting core.see changes that", what, level, c.Sees())
	}
	return nil
}

// Reader returns a caller that sees only what both this caller and the Core may.
// It has a name of its own, since a caller always sees what it wrote.
func (c *Client) Reader(caller access.Caller) access.Caller {
	caller.Name, caller.Role, caller.Person = "(the Core)", access.Read, false
	caller.Sees = max(cmp.Or(caller.Sees, store.Public), c.Sees())
	return caller
}
