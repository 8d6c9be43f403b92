package config

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/net/http/httpguts"

	"github.com/meshbridge/meshbridge/bridge/internal/broker"
	"github.com/meshbridge/meshbridge/bridge/internal/outside"
	"github.com/meshbridge/meshbridge/internal/layout"
)

// This file reads what automations and sinks have in common. No message repeats a value that may be a secret.

type decoder = func(path string, node *yaml.Node) error

var entryName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// eachEntry visits the entries of a section, whose names go into URLs and records.
func eachEntry(path string, node *yaml.Node, visit func(path, name string, value *yaml.Node) error) error {
	taken := map[string]bool{}
	return eachPair(path, node, func(path string, key, value *yaml.Node) error {
		folded := strings.ToLower(key.Value)
		if !entryName.MatchString(key.Value) || taken[folded] {
			return fmt.Errorf("line %d: %.80q: a name has up to 64 letters, digits, - and _, and differs from the others by more than case", key.Line, path)
		}
		taken[folded] = true
		return visit(path, key.Value, value)
	})
}

// oneValue is setter.decode for text, which a list or a forgotten pair of quotes must not pass for.
func oneValue(set setter) decoder {
	return func(path string, node *yaml.Node) error {
		if node.Kind != yaml.ScalarNode {
			return fmt.Errorf("line %d: %s: expected one value; put quotes round text that starts with { or [, or holds \": \"", node.Line, path)
		}
		return set.decode(path, node)
	}
}

// needs wraps a section's decoder so that it insists on some keys.
func (s section) needs(keys ...string) decoder {
	return func(path string, node *yaml.Node) error {
		if err := s.decode(path, node); err != nil {
			return err
		}
		for _, key := range keys {
			if keyIn(node, key) == nil {
				return fmt.Errorf("line %d: %s: needs %q", node.Line, path, key)
			}
		}
		return nil
	}
}

func (s section) with(more section) section {
	maps.Copy(s, more)
	return s
}

// oneOf decodes an entry that must have exactly one of some keys, and sets kind to it.
func (s section) oneOf(kinds section, kind *string) decoder {
	return func(path string, node *yaml.Node) error {
		if err := s.with(kinds).decode(path, node); err != nil {
			return err
		}
		names := slices.Sorted(maps.Keys(kinds))
		given := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return keyIn(node, name) == nil })
		if len(given) != 1 {
			return fmt.Errorf("line %d: %s: needs exactly one of %s", node.Line, path, strings.Join(names, ", "))
		}
		*kind = given[0]
		return nil
	}
}

func choice(target *string, allowed ...string) setter {
	return func(value string) error {
		at := slices.IndexFunc(allowed, func(word string) bool { return strings.EqualFold(word, value) })
		if at < 0 {
			return fmt.Errorf("%.40q is not one of %s", value, strings.Join(allowed, ", "))
		}
		*target = allowed[at]
		return nil
	}
}

func agentName(target *string) setter {
	return func(value string) error {
		*target = value
		_, err := layout.AgentDir("home", value)
		return err
	}
}

// withSecrets takes text that may refer to secrets.
func withSecrets(target *outside.Text) setter {
	return func(value string) error {
		*target = outside.Text(value)
		return target.Check()
	}
}

var errSecretInFile = errors.New("keep the secret out of this file: write ${env:NAME} or ${file:PATH}")

// secret takes text that must.
func secret(target *outside.Text) setter {
	return func(value string) error {
		if *target = outside.Text(value); !target.HasSecret() {
			return errSecretInFile
		}
		return target.Check()
	}
}

func serverURL(target *outside.Text, schemes ...string) setter {
	return func(value string) error {
		if err := withSecrets(target)(value); err != nil || (target.HasSecret() && target.With("") == "") {
			return err
		}
		const standIn = "0"
		parsed, err := url.Parse(target.With(standIn))
		if err != nil || parsed.Hostname() == "" || !slices.Contains(schemes, parsed.Scheme) {
			return fmt.Errorf("must be an address that starts with %s://", strings.Join(schemes, "://, "))
		}
		if parsed.User != nil {
			return errors.New("give the credentials as username and password, not in the address")
		}
		return nil
	}
}

func endpointSection(e *outside.Endpoint, schemes ...string) section {
	return section{
		"url":      oneValue(serverURL(&e.URL, schemes...)),
		"username": oneValue(withSecrets(&e.Username)),
		"password": oneValue(secret(&e.Password)),
		"ca_file":  oneValue(text(&e.CAFile)),
	}
}

func webSection(e *outside.Endpoint) section {
	return endpointSection(e, "http", "https").with(section{"headers": pairs(&e.Headers, func(name string, value *outside.Text) setter {
		switch strings.ToLower(name) {
		case "authorization", "cookie":
			return secret(value)
		}
		if !httpguts.ValidHeaderFieldName(name) {
			return func(string) error { return errors.New("is not a header's name") }
		}
		return withSecrets(value)
	})})
}

// brokerSection reads a broker, and what MQTT calls a topic and NATS a subject.
func brokerSection(kind string, e *outside.Endpoint, topic *string, subscribing bool, more section) decoder {
	key := map[string]string{broker.MQTT: "topic", broker.NATS: "subject"}[kind]
	return endpointSection(e, broker.Schemes[kind]...).with(more).with(section{key: oneValue(func(value string) error {
		*topic = value
		return broker.CheckTopic(kind, value, subscribing)
	})}).needs("url", key)
}

// pairs reads a mapping whose keys are the user's own.
func pairs[T any](target *map[string]T, item func(key string, value *T) setter) decoder {
	return func(path string, node *yaml.Node) error {
		*target = map[string]T{}
		return eachPair(path, node, func(path string, key, node *yaml.Node) error {
			var value T
			err := oneValue(item(key.Value, &value))(path, node)
			(*target)[key.Value] = value
			return err
		})
	}
}

// entryIn returns a mapping's key and its value, or nil for both.
func entryIn(node *yaml.Node, name string) (key, value *yaml.Node) {
	for pair := range slices.Chunk(node.Content, 2) {
		if node.Kind == yaml.MappingNode && pair[0].Value == name {
			return pair[0], resolve(pair[1])
		}
	}
	return nil, nil
}

func keyIn(node *yaml.Node, name string) *yaml.Node {
	key, _ := entryIn(node, name)
	return key
}
