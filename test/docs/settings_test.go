package docs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/internal/testkit"
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
}

func sampleConfigs(t *testing.T) []string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(testkit.Root(), "examples", "*", "config.yaml"))
	if len(paths) == 0 {
		t.Fatal("there are no examples")
	}
	return append(paths, filepath.Join(testkit.Root(), "configs", "config.yaml"))
}

// somePeer is a well-formed libp2p id.
const somePeer = "12D3KooWD3eckifWpRn9wQpMG9R9hX3sD158z7EqHWmweQAJU5SA"

// configFault uses doctor, which starts no daemon, so the hosts that settings name are never called.
func configFault(t *testing.T, settings string) string {
	t.Helper()
	box := testkit.NewSandbox(t, "home")
	writeFile(t, filepath.Join(box.Home, "config.yaml"), strings.ReplaceAll(settings, "PEER_ID", somePeer))
	report, _ := box.Command("doctor", "--json").Output()
	if finding := gjson.GetBytes(report, `findings.#(subject=="config")`); finding.Get("verdict").Str != "ok" {
		return fmt.Sprintf("doctor says %q", finding.Get("detail").Str)
	}
	return ""
}

func guardrailsFault(t *testing.T, rules string) string {
	t.Helper()
	box := testkit.NewSandbox(t, "home")
	writeFile(t, filepath.Join(box.Home, "guardrails", "rules.yaml"), rules)
	if listed := box.Run("call", "cstp_list_guardrails"); gjson.Get(listed, "count").Int() == 0 || gjson.Get(listed, "brokenRules").Exists() {
		return listed
	}
	return ""
}

func vendorRulesFault(t *testing.T, rules string) string {
	t.Helper()
	box := testkit.NewSandbox(t, "home")
	writeFile(t, filepath.Join(box.Home, "config.yaml"), "ethics: {rules: rules.yaml}")
	writeFile(t, filepath.Join(box.Home, "rules.yaml"), rules)
	if listed := gjson.Get(box.Run("call", "ethics_rules"), "rules"); len(listed.Array()) == 0 || len(listed.Get("#.broken").Array()) > 0 {
		return "the rules are " + listed.Raw
	}
	return ""
}

func TestSettingsAndRulesLoad(t *testing.T) {
	t.Parallel()
	expectSound := func(place string, fault func(*testing.T, string) string, text string) {
		t.Run(place, func(t *testing.T) {
			t.Parallel()
			if found := fault(t, text); found != "" {
				t.Error(found)
			}
		})
	}
	for _, p := range allPages(t) {
		for _, b := range p.blocks {
			fault := configFault
			if _, marked := b.mark("guardrails"); marked {
				fault = guardrailsFault
			} else if _, marked := b.mark("vendor rules"); marked {
				fault = vendorRulesFault
			}
			if b.language == "yaml" {
				expectSound(fmt.Sprint(p.path, ":", b.line), fault, b.text)
			}
		}
	}
	for _, path := range sampleConfigs(t) {
		expectSound(filepath.Base(filepath.Dir(path)), configFault, readFile(t, path))
	}
	expectSound("ethics", vendorRulesFault, readFile(t, filepath.Join(testkit.Root(), "examples", "ethics", "rules.yaml")))
	if configFault(t, "http: {prot: 80}") == "" || vendorRulesFault(t, "- {id: a, effect: allow, condition: 'true'}") == "" {
		t.Error("a mistake was not caught")
	}
}
