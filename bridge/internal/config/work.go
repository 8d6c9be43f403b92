package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/meshbridge/meshbridge/hmp"
)

// Core configures the models that the node may consult. There are none without a URL.
type Core struct {
	hmp.CoreEndpoint
	Fallbacks []hmp.CoreEndpoint
	Sees      hmp.Visibility
	Attempts  int
}

var (
	defaultCore  = Core{CoreEndpoint: hmp.CoreEndpoint{Timeout: time.Minute}, Sees: hmp.Mesh, Attempts: 3}
	defaultTasks = hmp.TaskOptions{Lease: time.Hour, OfflineAfter: 5 * time.Minute}
)

// Options returns the settings with relative key files placed in the home.
func (c Core) Options(home string) hmp.CoreOptions {
	options := hmp.CoreOptions{Sees: c.Sees, Attempts: c.Attempts}
	if c.URL == "" && c.Model == "" {
		return options
	}
	options.Endpoints = slices.Concat([]hmp.CoreEndpoint{c.CoreEndpoint}, c.Fallbacks)
	for i := range options.Endpoints {
		e := &options.Endpoints[i]
		if e.KeyFile != "" && !filepath.IsAbs(e.KeyFile) {
			e.KeyFile = filepath.Join(home, e.KeyFile)
		}
		if e.Timeout == 0 {
			e.Timeout = c.Timeout
		}
	}
	return options
}

func (c *Config) workSetters() map[string]setter {
	setters := map[string]setter{
		"tasks.lease":         lease(&c.Tasks.Lease),
		"tasks.offline_after": interval(&c.Tasks.OfflineAfter),
		"core.see":            word(&c.Core.Sees),
		"core.attempts":       integer(&c.Core.Attempts, 1, 10),
	}
	for key, set := range endpointSetters(&c.Core.CoreEndpoint) {
		setters["core."+key] = set
	}
	return setters
}

func endpointSetters(e *hmp.CoreEndpoint) map[string]setter {
	return map[string]setter{
		"url": func(value string) error {
			e.URL = value
			if err := (hmp.CoreEndpoint{URL: value, Model: "any"}).Check(); err != nil {
				return errors.New(strings.TrimPrefix(err.Error(), "url "))
			}
			return nil
		},
		"model": text(&e.Model), "key_env": keyVariable(&e.KeyEnv), "key_file": folder(&e.KeyFile), "timeout": interval(&e.Timeout),
	}
}

// decodeCore reads the section's plain keys as given, and its fallbacks.
func (c *Config) decodeCore(keys section) func(string, *yaml.Node) error {
	keys["fallbacks"] = c.decodeFallbacks
	return func(path string, node *yaml.Node) error {
		if err := keys.decode(path, node); err != nil || (c.Core.URL+c.Core.Model == "" && len(c.Core.Fallbacks) == 0) {
			return err
		}
		if err := c.Core.Check(); err != nil {
			return fmt.Errorf("line %d: %s: %w", node.Line, path, err)
		}
		return nil
	}
}

func (c *Config) decodeFallbacks(path string, node *yaml.Node) error {
	if !isEmpty(node) && node.Kind != yaml.SequenceNode {
		return fmt.Errorf(`line %d: %s: expected a list, with "- " before each endpoint's url`, node.Line, path)
	}
	for i, item := range node.Content {
		var endpoint hmp.CoreEndpoint
		keys, path := section{}, fmt.Sprintf("%s[%d]", path, i)
		for key, set := range endpointSetters(&endpoint) {
			keys[key] = set.decode
		}
		if err := keys.decode(path, resolve(item)); err != nil {
			return err
		}
		if err := endpoint.Check(); err != nil {
			return fmt.Errorf("line %d: %s: %w", item.Line, path, err)
		}
		c.Core.Fallbacks = append(c.Core.Fallbacks, endpoint)
	}
	return nil
}

// keyVariable does not repeat a bad value, which is most likely the key itself.
func keyVariable(target *string) setter {
	return func(value string) error {
		switch *target = strings.TrimPrefix(value, "$"); {
		case !regexp.MustCompile(`^[A-Za-z_]\w*$`).MatchString(*target):
			return errors.New("must be the name of an environment variable, such as OPENAI_API_KEY, and not the key")
		case strings.HasPrefix(*target, "MESHBRIDGE_"):
			return errors.New("can't start with MESHBRIDGE_, since a daemon started on demand does not get those variables")
		}
		return nil
	}
}

func lease(target *time.Duration) setter {
	return func(value string) error {
		err := duration(target)(value)
		if err == nil && (*target < time.Second || *target > 30*24*time.Hour) {
			return fmt.Errorf("%.40q is not from 1s to 720h", value)
		}
		return err
	}
}
