// Package layout says where an agent's files are in a home.
package layout

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"unicode/utf8"
)

// Counting in the pattern would cost every start several milliseconds.
var validName = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN._-]*$`)

// ValidName reports whether a name will do for a folder, a Manifold agent and a shell word.
func ValidName(name string) bool {
	return validName.MatchString(name) && utf8.RuneCountInString(name) <= 64
}

// AgentDir returns the folder of an agent's keys and store, or says why the name is not allowed.
func AgentDir(home, name string) (string, error) {
	if home == "" {
		return "", errors.New("a node needs a home folder")
	}
	if !ValidName(name) {
		return "", fmt.Errorf("%.80q can't be an agent's name; use up to 64 letters, digits, dots, hyphens and underscores, starting with a letter or digit", name)
	}
	return filepath.Join(home, "agents", name), nil
}
