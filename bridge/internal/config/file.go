package config

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/meshbridge/meshbridge/hmp"
)

// noProject is the key, under projects, of what belongs to none.
const noProject = "-"

// Path returns the place of a home's own file.
func Path(home string) string { return filepath.Join(home, "config.yaml") }

// LoadHome reads a home's file, which need not exist.
func LoadHome(home string) (Config, error) {
	c, err := Load(Path(home))
	if errors.Is(err, fs.ErrNotExist) {
		return Default(), nil
	}
	return c, err
}

// Load reads a file over the defaults.
func Load(path string) (Config, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return Config{}, err
	}
	c := Default()
	c.Digest = fmt.Sprintf("%x", sha256.Sum256(content))
	if err := c.decode(content); err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

func (c *Config) decode(content []byte) error {
	decoder := yaml.NewDecoder(transform.NewReader(bytes.NewReader(content), unicode.BOMOverride(transform.Nop)))
	var settings *yaml.Node
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && settings == nil:
			return nil
		case errors.Is(err, io.EOF):
			return c.decodeRoot(settings)
		case err != nil:
			return explainSyntax(err, content)
		case isEmpty(document.Content[0]):
		case settings != nil:
			return fmt.Errorf("line %d: a second document starts here; remove the --- line", document.Line)
		default:
			settings = document.Content[0]
		}
	}
}

// explainSyntax puts the usual causes in place of YAML's own account of them.
func explainSyntax(err error, content []byte) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if strings.Contains(message, "tab character") || strings.Contains(message, "cannot start any token") {
		for i, line := range strings.Split(string(text), "\n") {
			if strings.HasPrefix(strings.TrimLeft(line, " "), "\t") {
				return fmt.Errorf("line %d: is indented with a tab; YAML allows only spaces there", i+1)
			} else if strings.HasPrefix(line, "```") {
				return fmt.Errorf("line %d: is the edge of a Markdown block; remove it", i+1)
			}
		}
	}
	if strings.Contains(message, "mapping values are not allowed") {
		message += `; check the line's indentation, and put quotes round a value that holds ": "`
	}
	return errors.New(message)
}

// A section says how to read each key of a mapping.
type section map[string]func(path string, value *yaml.Node) error

func (c *Config) decodeRoot(node *yaml.Node) error {
	// An agent's settings go over the home's, wherever the two stand in the file.
	var agents *yaml.Node
	root := section{
		"projects": c.decodeProjects,
		"mesh":     meshSection(&c.Mesh).decode,
		"agents":   func(_ string, value *yaml.Node) error { agents = value; return nil },
	}
	root["automations"], root["sinks"] = c.decodeAutomations, c.decodeSinks
	groups := map[string]section{}
	for key, set := range c.setters() {
		group, name, nested := strings.Cut(key, ".")
		if !nested {
			root[key] = set.decode
			continue
		}
		if group == "mesh" {
			continue
		}
		if groups[group] == nil {
			groups[group] = section{}
			root[group] = groups[group].decode
		}
		groups[group][name] = set.decode
	}
	groups["a2a"]["agents"] = c.decodeA2AAgents
	root["vote"] = c.decodeVote(groups["vote"])
	groups["manifold"]["hubs"], groups["manifold"]["signers"] = c.Manifold.decodeHubs, c.Manifold.decodeSigners
	groups["blackboard"]["remotes"] = c.Blackboard.decodeRemotes
	root["core"] = c.decodeCore(groups["core"])
	if err := root.decode("", node); err != nil || agents == nil {
		return err
	}
	return c.decodeAgents("agents", agents)
}

func (c *Config) decodeProjects(path string, node *yaml.Node) error {
	return eachPair(path, node, func(path string, key, value *yaml.Node) error {
		var defaults hmp.ProjectDefaults
		err := section{"keep": word(&defaults.Keep).decode, "share": word(&defaults.Share).decode}.decode(path, value)
		project := strings.TrimSpace(key.Value)
		if project == noProject {
			project = ""
		}
		c.Projects[project] = defaults
		return err
	})
}

func (s section) decode(path string, node *yaml.Node) error {
	return eachPair(path, node, func(path string, key, value *yaml.Node) error {
		decode, known := s[key.Value]
		if !known {
			return fmt.Errorf("line %d: unknown key %.80q; the keys here are %s", key.Line, path, strings.Join(slices.Sorted(maps.Keys(s)), ", "))
		}
		return decode(path, value)
	})
}

func eachPair(path string, node *yaml.Node, visit func(path string, key, value *yaml.Node) error) error {
	if isEmpty(node) {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		return fmt.Errorf("line %d: %sexpected lines of the form \"key: value\", with a space after the colon", node.Line, withSuffix(path, ": "))
	}
	firstLines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, keyPath := pair[0], withSuffix(path, ".")+pair[0].Value
		if first, repeated := firstLines[key.Value]; repeated {
			return fmt.Errorf("line %d: %.80q is set already, on line %d", key.Line, keyPath, first)
		}
		firstLines[key.Value] = key.Line
		if err := visit(keyPath, key, resolve(pair[1])); err != nil {
			return err
		}
	}
	return nil
}

// decode reads a value, or a list of them as if written with commas.
func (set setter) decode(path string, node *yaml.Node) error {
	return decodeValues(path, node, func(values []string) error { return set.apply(strings.Join(values, ",")) })
}

// decodeValues reads a value or a list. An empty value is refused, since the
// default visibility may be wider than what was meant.
func decodeValues(path string, node *yaml.Node, use func([]string) error) error {
	if isEmpty(node) {
		return fmt.Errorf("line %d: %s: needs a value; remove the line to get the default", node.Line, path)
	}
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		items = node.Content
	}
	var values []string
	for _, item := range items {
		if item = resolve(item); item.Kind != yaml.ScalarNode {
			return fmt.Errorf("line %d: %s: expected a value, with no keys below it", item.Line, path)
		}
		values = append(values, item.Value)
	}
	if err := use(values); err != nil {
		return fmt.Errorf("line %d: %s: %w", node.Line, path, err)
	}
	return nil
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isEmpty(node *yaml.Node) bool { return node.Tag == "!!null" }

func withSuffix(path, suffix string) string {
	if path == "" {
		return ""
	}
	return path + suffix
}
