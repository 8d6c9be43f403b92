package config

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/meshbridge/meshbridge/hardcore"
)

// Blackboard configures the board that the node serves, if Listen is set, and those that it may use.
type Blackboard struct {
	Listen  string
	Expose  bool
	Hosts   []string
	Remotes map[string]string
}

// Check refuses a board that other machines could reach, unless the user has insisted.
func (b Blackboard) Check() error {
	host, _, _ := net.SplitHostPort(b.Listen)
	if ip, _ := netip.ParseAddr(host); b.Listen == "" || b.Expose || ip.IsLoopback() || strings.EqualFold(host, "localhost") {
		return nil
	}
	return fmt.Errorf("a blackboard has no authentication, and other machines could read and write one at %s; use 127.0.0.1, or insist with --blackboard-expose or blackboard.expose", b.Listen)
}

func (b *Blackboard) setters() map[string]setter {
	return map[string]setter{
		"blackboard.listen": func(value string) error {
			_, port, err := net.SplitHostPort(value)
			if _, notPort := strconv.ParseUint(port, 10, 16); err != nil || notPort != nil {
				return fmt.Errorf("%.80q is not HOST:PORT; write it like 127.0.0.1:8080", value)
			}
			b.Listen = value
			return nil
		},
		"blackboard.expose": boolean(&b.Expose),
		"blackboard.hosts":  list(&b.Hosts, bareHost).fromText,
	}
}

func bareHost(target *string) setter {
	return func(value string) error {
		if _, notIP := netip.ParseAddr(value); notIP != nil && !label.MatchString(value) {
			return fmt.Errorf("%.80q is not a host's name; give it with no scheme or port", value)
		}
		*target = value
		return nil
	}
}

func (b *Blackboard) decodeRemotes(path string, node *yaml.Node) error {
	return eachPair(path, node, func(path string, key, value *yaml.Node) error {
		if err := checkLabel(path, key); err != nil {
			return err
		}
		return setter(func(address string) error {
			if key.Value == hardcore.OwnBoard {
				return fmt.Errorf("%q is the name of the node's own board; choose another", hardcore.OwnBoard)
			}
			if b.Remotes == nil {
				b.Remotes = map[string]string{}
			}
			b.Remotes[key.Value] = address
			_, err := hardcore.NewClient(address)
			return err
		}).decode(path, value)
	})
}
