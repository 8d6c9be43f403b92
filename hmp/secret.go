package hmp

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/meshbridge/meshbridge/internal/files"
	"github.com/meshbridge/meshbridge/internal/layout"
)

func (n inside) Secret(name string) ([]byte, error) {
	const size = 32
	if !layout.ValidName(name) {
		return nil, fmt.Errorf("%.80q can't be the name of a key", name)
	}
	path := n.options.FS.PathJoin(n.files.Dir, "keys", name+".key")
	text, err := files.ReadOrCreate(n.options.FS, path, func() ([]byte, error) {
		secret := make([]byte, size)
		_, err := rand.Read(secret)
		return fmt.Appendf(nil, "0x%x\n", secret), err
	})
	if err != nil {
		return nil, err
	}
	secret, err := hex.DecodeString(strings.TrimPrefix(strings.TrimSpace(string(text)), "0x"))
	if err != nil || len(secret) != size {
		return nil, fmt.Errorf("%s must hold %d hexadecimal digits in plain ASCII; put it back from a copy", path, 2*size)
	}
	return secret, nil
}
