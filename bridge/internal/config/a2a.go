package config

import (
	"cmp"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/meshbridge/meshbridge/internal/layout"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/meshbridge/meshbridge/a2a"
	"github.com/meshbridge/meshbridge/hmp"
)

// A2A configures the A2A server, and names the agents that the node may call.
type A2A struct {
	PushAllow []a2a.PushTarget
	KeepTasks time.Duration
	Agents    map[string]a2a.Remote
}

// Connector returns the way to the agents, or nil if there are none.
func (a A2A) Connector() hmp.Connector {
	if len(a.Agents) == 0 {
		return nil
	}
	return a2a.NewConnector(a.Agents)
}

func pushTargets(target *[]a2a.PushTarget) setter {
	return func(value string) error {
		items := strings.Split(value, ",")
		*target = make([]a2a.PushTarget, len(items))
		for i, item := range items {
			if err := word(&(*target)[i]).apply(item); err != nil {
				return fmt.Errorf("item %d: %w", i+1, err)
			}
		}
		return nil
	}
}

var (
	remoteDID   = regexp.MustCompile(`^did:hmp:Qm[1-9A-HJ-NP-Za-km-z]{44}$`)
	remoteToken = regexp.MustCompile(`^[!-~]+$`)
)

func (c *Config) decodeA2AAgents(path string, node *yaml.Node) error {
	return eachPair(path, node, func(path string, key, value *yaml.Node) error {
		if !layout.ValidName(key.Value) {
			return fmt.Errorf("line %d: %.80q can't name an A2A agent; use up to 64 letters, digits, dots, hyphens and underscores", key.Line, key.Value)
		}
		var remote a2a.Remote
		err := section{
			"url":        remoteURL(&remote.URL).decode,
			"token":      remoteSecret(&remote.Token).decode,
			"token_file": c.remoteSecretFile(&remote.Token).decode,
			"binding":    remoteBinding(&remote.Binding).decode,
			"signed_by":  remoteSigner(&remote).decode,
			"also_at":    list(&remote.AlsoAt, remotePlace).decode,
		}.decode(path, value)
		if err == nil && remote.URL == "" {
			return fmt.Errorf("line %d: %s: needs a url", key.Line, path)
		}
		if c.A2A.Agents == nil {
			c.A2A.Agents = map[string]a2a.Remote{}
		}
		c.A2A.Agents[key.Value] = remote
		return err
	})
}

func remoteURL(target *string) setter {
	return func(value string) error {
		// The value is not repeated, since it may hold a password.
		parsed, err := url.Parse(value)
		if err != nil || parsed.Hostname() == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.User != nil || parsed.RawQuery+parsed.Fragment != "" {
			return errors.New("must be the agent's http:// or https:// address, or its card's, with no password or query")
		}
		*target = value
		return nil
	}
}

func remoteSecret(target *string) setter {
	return func(value string) error {
		if *target != "" {
			return errors.New("give token or token_file, not both")
		}
		if *target = value; !remoteToken.MatchString(value) {
			return errors.New(`must be the token alone, with no "Bearer" or spaces`)
		}
		return nil
	}
}

// remoteSecretFile makes the token a part of the digest, so that the daemon restarts when it changes.
func (c *Config) remoteSecretFile(target *string) setter {
	return func(value string) error {
		var path string
		if err := folder(&path)(value); err != nil || !filepath.IsAbs(path) {
			return cmp.Or(err, errors.New("must be a whole path, or start with ~/"))
		}
		content, err := os.ReadFile(path)
		if err == nil {
			content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
		}
		if err != nil {
			return err
		}
		c.Digest = fmt.Sprintf("%x", sha256.Sum256(append([]byte(c.Digest), content...)))
		return remoteSecret(target).apply(string(content))
	}
}

func remoteBinding(target *string) setter {
	return func(value string) error {
		bindings := map[string]string{"jsonrpc": "JSONRPC", "json-rpc": "JSONRPC", "rest": "HTTP+JSON", "http+json": "HTTP+JSON", "grpc": "GRPC"}
		if *target = bindings[strings.ToLower(value)]; *target == "" {
			return fmt.Errorf("%.40q is not a binding; use jsonrpc, rest or grpc", value)
		}
		return nil
	}
}

func remoteSigner(remote *a2a.Remote) setter {
	return func(value string) (err error) {
		if remoteDID.MatchString(value) {
			remote.DID = value
			return nil
		}
		if block, _ := pem.Decode([]byte(value)); block != nil {
			if remote.Key, err = x509.ParsePKIXPublicKey(block.Bytes); err == nil {
				return nil
			}
		}
		return errors.New(`must be a node's whole DID, or a public key in PEM form on the lines after "signed_by: |"`)
	}
}

func remotePlace(target *string) setter {
	return func(value string) error {
		if host, port, err := net.SplitHostPort(value); err != nil || host == "" || integer(new(int), 1, 65535)(port) != nil {
			return fmt.Errorf("%.80q is not a host and port, such as api.example.org:443", value)
		}
		*target = strings.ToLower(value)
		return nil
	}
}
