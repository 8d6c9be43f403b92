package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/meshbridge/meshbridge/bridge/internal/config"
)

// anyName passes for the name of an agent, a hub, an automation or a signer.
const anyName = "0x7e5f4552091a69125d5dfcb7b8c2659029395bdf"

// The stray key stands alone on line 2, which tells its refusal from any other.
var knownKeys = regexp.MustCompile(`line 2: unknown key .*; the keys here are (.*)`)

// listSettings learns each section's keys from the way in which the real parser refuses a stray one.
func listSettings(home string) error {
	for _, key := range config.Keys() {
		fact("variable %s", config.Variable(key))
	}
	if !listSection(home, "config", "%s") {
		return errors.New("the refusal of an unknown key no longer lists the known ones")
	}
	return nil
}

// listSection reports whether there is a section at the place that the document's %s marks.
func listSection(home, path, document string) bool {
	var keys []string
	for _, telling := range []string{"url", "run"} { // an MCP source has other keys for each
		if os.WriteFile(config.Path(home), fmt.Appendf(nil, document, "{\n stray: x,\n "+telling+": x}"), 0o600) != nil {
			return false
		}
		_, refusal := config.LoadHome(home)
		if found := knownKeys.FindStringSubmatch(fmt.Sprint(refusal)); found != nil {
			keys = append(keys, strings.Split(found[1], ", ")...)
		}
	}
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		fact("setting %s.%s", path, key)
		for step, shape := range map[string]string{"": "%s", ".*": `{"` + anyName + `": %s}`, ".[]": "[%s]"} {
			listSection(home, path+"."+key+step, fmt.Sprintf(document, "{"+key+": "+shape+"}"))
		}
	}
	return len(keys) > 0
}
