package config

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v3"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/layout"
)

// For returns the settings as they apply to one agent of the home.
func (c Config) For(agent string) Config {
	if own, found := c.agentMeshes[agent]; found {
		c.Mesh = own
	}
	return c
}

// Network returns Mesh with its relative folders placed in the home.
func (c Config) Network(home string) *hmp.Network {
	network := c.Mesh
	network.Folders = slices.Clone(network.Folders)
	for i, path := range network.Folders {
		if !filepath.IsAbs(path) {
			network.Folders[i] = filepath.Join(home, path)
		}
	}
	return &network
}

// A listSetter takes a value as items. So an item of a YAML list can hold a
// comma, as a concept's name may, and an agent's [] can empty the home's list.
type listSetter func(items []string) error

func (set listSetter) fromText(value string) error { return set(strings.Split(value, ",")) }

func (set listSetter) decode(path string, node *yaml.Node) error {
	if node.Kind == yaml.SequenceNode {
		return decodeValues(path, node, set)
	}
	return setter(set.fromText).decode(path, node)
}

func meshSettings(n *hmp.Network) map[string]listSetter {
	settings := map[string]listSetter{
		"listen":              list(&n.Listen, text),
		"peers":               list(&n.Peers, text),
		"bootstrap":           list(&n.Bootstrap, text),
		"relays":              list(&n.Relays, text),
		"relay_for":           single(func(value string) error { n.RelayFor = strings.ToLower(value); return nil }),
		"mdns":                single(func(value string) error { n.MDNS = new(bool); return boolean(n.MDNS)(value) }),
		"roles":               list(&n.Roles, text),
		"capabilities":        list(&n.Capabilities, text),
		"select.projects":     list(&n.Select.Projects, text),
		"select.tags":         list(&n.Select.Tags, text),
		"select.concepts":     list(&n.Select.Concepts, text),
		"select.depth":        single(integer(&n.Select.Depth, 0, 8)),
		"select.summary":      single(boolean(&n.Select.Summary)),
		"folders":             list(&n.Folders, folder),
		"folder_interval":     single(interval(&n.FolderInterval)),
		"heartbeat":           single(interval(&n.Heartbeat)),
		"requests_per_second": single(integer(&n.RequestsPerSecond, 1, 1_000_000)),
		"storage_quota":       single(size(&n.StorageQuota)),
	}
	// Checking after each change lets the message give the line.
	for key, set := range settings {
		settings[key] = func(items []string) error {
			if err := set(items); err != nil {
				return err
			}
			if err := n.Check(); err != nil {
				return errors.New(strings.TrimPrefix(err.Error(), key+": "))
			}
			return nil
		}
	}
	return settings
}

func meshSection(n *hmp.Network) section {
	selection := section{}
	mesh := section{"select": selection.decode}
	for key, set := range meshSettings(n) {
		if name, selects := strings.CutPrefix(key, "select."); selects {
			selection[name] = set.decode
		} else {
			mesh[key] = set.decode
		}
	}
	return mesh
}

func (c *Config) decodeAgents(path string, node *yaml.Node) error {
	return eachPair(path, node, func(path string, key, value *yaml.Node) error {
		if _, err := layout.AgentDir("home", key.Value); err != nil {
			return fmt.Errorf("line %d: agents: %w", key.Line, err)
		}
		if c.agentMeshes == nil {
			c.agentMeshes = map[string]hmp.Network{}
		}
		own := c.Mesh // no setter changes what the two then share
		err := section{"mesh": meshSection(&own).decode}.decode(path, value)
		c.agentMeshes[key.Value] = own
		return err
	})
}

func single(set setter) listSetter {
	return func(items []string) error { return set.apply(strings.Join(items, ",")) }
}

func list(target *[]string, item func(*string) setter) listSetter {
	return func(items []string) error {
		*target = make([]string, len(items))
		for i, value := range items {
			if err := item(&(*target)[i]).apply(value); err != nil {
				return fmt.Errorf("item %d: %w", i+1, err)
			}
		}
		return nil
	}
}

func text(target *string) setter {
	return func(value string) error { *target = value; return nil }
}

func boolean(target *bool) setter {
	return func(value string) error {
		word := strings.ToLower(value)
		if *target = slices.Contains([]string{"true", "yes", "on", "1"}, word); !*target && !slices.Contains([]string{"false", "no", "off", "0"}, word) {
			return fmt.Errorf("%.40q is not true or false", value)
		}
		return nil
	}
}

// interval refuses zero, which reads as "never" and would mean the default.
func interval(target *time.Duration) setter {
	const shortest = 100 * time.Millisecond
	return func(value string) error {
		err := duration(target)(value)
		if err == nil && *target < shortest {
			return fmt.Errorf("%.40q is too short; the least is %v", value, shortest)
		}
		return err
	}
}

// size refuses a comma, which may be a decimal point, and a small number whose unit was forgotten.
func size(target *int64) setter {
	return func(value string) error {
		bytes, err := humanize.ParseBytes(value)
		if err != nil || strings.Contains(value, ",") || bytes < humanize.MByte || bytes > math.MaxInt64 {
			return fmt.Errorf("%.40q is not a size of 1MB or more; write it like 500MB or 1.5GiB", value)
		}
		*target = int64(bytes)
		return nil
	}
}
