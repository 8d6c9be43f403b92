// Package config finds the home and reads the settings. A setting has one key
// and one parser, whether it comes from the file, the environment or a flag.
package config

import (
	"encoding"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/meshbridge/meshbridge/bridge/internal/automation"
	"github.com/meshbridge/meshbridge/bridge/internal/sink"
	"github.com/meshbridge/meshbridge/hmp"
)

// A Config is every setting. configs/config.yaml explains each.
type Config struct {
	IdleTimeout time.Duration
	Compress    bool
	LogLevel    slog.Level
	LogJSON     bool
	MCP         MCP
	HTTP        HTTP
	OIDC        OIDC
	A2A         A2A
	Manifold    Manifold
	Screening   hmp.Screening
	Blackboard  Blackboard
	CSTP        hmp.CSTPOptions
	Ethics      hmp.EthicsOptions
	Projects    map[string]hmp.ProjectDefaults
	Mesh        hmp.Network
	Vote        hmp.Voting
	Core        Core
	Tasks       hmp.TaskOptions
	Automations []automation.Automation
	Sinks       []sink.Sink

	// agentMeshes replace Mesh for the agents that have settings of their own.
	agentMeshes map[string]hmp.Network

	// Digest identifies the file's bytes. It is empty if there is no file.
	Digest string
}

// MCP configures the stdio server.
type MCP struct{ Tools []string }

// Default returns the settings of a home with no file.
func Default() Config {
	return Config{
		Compress:    true,
		IdleTimeout: 10 * time.Minute,
		MCP:         MCP{Tools: []string{"core"}},
		HTTP:        defaultHTTP(),
		OIDC:        defaultOIDC(),
		A2A:         A2A{KeepTasks: 24 * time.Hour},
		Manifold:    Manifold{Allow: hmp.RoleRead, See: hmp.Public},
		Core:        defaultCore,
		Tasks:       defaultTasks,
		CSTP:        hmp.CSTPOptions{Visibility: hmp.Private},
		Vote:        hmp.Voting{Mode: "ask", Sees: hmp.Mesh},
		Projects:    map[string]hmp.ProjectDefaults{},
	}
}

// A setter parses a value into its place, or says what would be right.
type setter func(string) error

func (c *Config) setters() map[string]setter {
	setters := map[string]setter{
		"idle_timeout":    duration(&c.IdleTimeout),
		"compress":        boolean(&c.Compress),
		"log_level":       logLevel(&c.LogLevel),
		"mcp.tools":       toolsets(&c.MCP.Tools),
		"a2a.push_allow":  pushTargets(&c.A2A.PushAllow),
		"a2a.keep_tasks":  interval(&c.A2A.KeepTasks),
		"cstp.guardrails": folders(&c.CSTP.Guardrails),
		"cstp.bundles":    folder(&c.CSTP.Bundles),
		"cstp.visibility": word(&c.CSTP.Visibility),
		"ethics.rules":    folders(&c.Ethics.Rules),
	}
	maps.Copy(setters, c.httpSetters())
	maps.Copy(setters, voteSettings(&c.Vote))
	maps.Copy(setters, c.manifoldSetters())
	maps.Copy(setters, c.Blackboard.setters())
	maps.Copy(setters, c.workSetters())
	for key, set := range meshSettings(&c.Mesh) {
		setters["mesh."+key] = set.fromText
	}
	return setters
}

// Keys lists the settings that Set accepts.
func Keys() []string { return slices.Sorted(maps.Keys(new(Config).setters())) }

// Set changes the setting with a key such as "http.port".
func (c *Config) Set(key, value string) error {
	set, known := c.setters()[key]
	if !known {
		return fmt.Errorf("there is no setting %q", key)
	}
	return set.apply(value)
}

func (set setter) apply(value string) error {
	if value = strings.TrimSpace(value); value == "" {
		return errors.New("needs a value")
	}
	return set(value)
}

// Variable returns the name of the environment variable for a key.
func Variable(key string) string {
	return "MESHBRIDGE_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}

// ApplyEnvironment overrides each setting whose variable is set.
func (c *Config) ApplyEnvironment(getenv func(string) string) error {
	for _, key := range Keys() {
		if value := getenv(Variable(key)); value != "" {
			if err := c.Set(key, value); err != nil {
				return fmt.Errorf("%s: %w", Variable(key), err)
			}
		}
	}
	return nil
}

func word(target encoding.TextUnmarshaler) setter {
	return func(value string) error { return target.UnmarshalText([]byte(strings.ToLower(value))) }
}

func logLevel(target *slog.Level) setter {
	return func(value string) error {
		if target.UnmarshalText([]byte(value)) != nil {
			return fmt.Errorf("%.40q is not a level; use debug, info, warn or error", value)
		}
		return nil
	}
}

func duration(target *time.Duration) setter {
	return func(value string) (err error) {
		if *target, err = time.ParseDuration(value); err != nil || *target < 0 {
			return fmt.Errorf("%.40q is not a length of time; write it like 90s, 10m or 2h", value)
		}
		return nil
	}
}

func integer(target *int, least, most int) setter {
	return func(value string) (err error) {
		if *target, err = strconv.Atoi(value); err != nil || *target < least || *target > most {
			return fmt.Errorf("%.40q is not a whole number from %d to %d", value, least, most)
		}
		return nil
	}
}

// folder takes a path that is absolute, starts at ~, or lies in the home.
func folder(target *string) setter {
	return func(value string) error {
		*target = value
		if rest, personal := strings.CutPrefix(filepath.ToSlash(value), "~/"); personal {
			user, err := os.UserHomeDir()
			*target = filepath.Join(user, rest)
			return err
		}
		return nil
	}
}

func folders(target *[]string) setter {
	return func(value string) (err error) {
		*target = strings.Split(value, ",")
		for i, path := range *target {
			err = errors.Join(err, folder(&(*target)[i]).apply(path))
		}
		return err
	}
}

func toolsets(target *[]string) setter {
	return func(value string) (err error) {
		*target, err = ParseToolsets(value)
		return err
	}
}

// Toolsets lists the names that ParseToolsets accepts.
func Toolsets() []string {
	names := []string{"all"}
	for _, operation := range hmp.Operations() {
		names = append(names, operation.Toolset)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// ParseToolsets reads names separated by commas, and returns them sorted and without repeats.
func ParseToolsets(list string) ([]string, error) {
	known := Toolsets()
	names := strings.Fields(strings.ReplaceAll(strings.ToLower(list), ",", " "))
	if len(names) == 0 {
		return nil, fmt.Errorf("names no toolset; use %s", strings.Join(known, ", "))
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("%.40q is not a toolset; use %s", name, strings.Join(known, ", "))
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
