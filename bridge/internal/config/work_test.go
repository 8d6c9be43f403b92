package config

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/meshbridge/meshbridge/hmp"
)

func TestTheCoresEndpointsAreReadInOrder(t *testing.T) {
	c, err := decoded(`core:
  fallbacks:
    - {url: "https://example.org/v1", model: b, key_env: $B_KEY, timeout: 5s}
    - {url: "http://127.0.0.1:2/v1", model: c, key_file: c.key}
  url: http://127.0.0.1:1/v1
  model: a
  see: Private
  timeout: 2m
`)
	want := hmp.CoreOptions{Sees: hmp.Private, Attempts: 3, Endpoints: []hmp.CoreEndpoint{
		{URL: "http://127.0.0.1:1/v1", Model: "a", Timeout: 2 * time.Minute},
		{URL: "https://example.org/v1", Model: "b", KeyEnv: "B_KEY", Timeout: 5 * time.Second},
		{URL: "http://127.0.0.1:2/v1", Model: "c", KeyFile: filepath.Join("home", "c.key"), Timeout: 2 * time.Minute},
	}}
	if got := c.Core.Options("home"); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestBadCoreSettingsAreNamedAndNoSecretRepeated(t *testing.T) {
	const sound = "url: 'http://127.0.0.1:1/v1', model: a"
	for content, want := range map[string]string{
		"core: {url: 'http://127.0.0.1:1/v1'}":                "core: model is required",
		"core: {url: 'localhost:11434', model: a}":            "core.url: must be the base",
		"core: {url: 'https://me:sk-secret@example.org'}":     "no password",
		"core: {" + sound + ", key_env: sk-secret}":           "not the key",
		"core: {" + sound + ", key: sk-secret}":               "key_env, key_file",
		"core: {" + sound + ", key_env: K, key_file: k}":      "keep one",
		"core: {" + sound + ", fallbacks: {" + sound + "}}":   "expected a list",
		"core: {" + sound + ", fallbacks: [{model: b}]}":      "core.fallbacks[0]: url must be",
		"core: {fallbacks: [{" + sound + "}]}":                "core: url must be",
		"core: {" + sound + ", key_env: MESHBRIDGE_CORE_KEY}": "started on demand",
		"tasks: {lease: 0s}":                                  "from 1s to 720h",
	} {
		if _, err := decoded(content); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sk-secret") {
			t.Errorf("%s: got %v, want %q", content, err, want)
		}
	}
}
