package ndp

import (
	"errors"
	"io/fs"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp/internal/codec"
	"github.com/meshbridge/meshbridge/internal/files"
	"github.com/meshbridge/meshbridge/store"
)

const charterFormat = 1

func (c charter) encode() ([]byte, error) {
	c.Format = charterFormat
	return codec.Marshal(c)
}

// CheckCharter refuses the content of a mesh.json that a newer version wrote.
func CheckCharter(name string, content []byte) error {
	if format := int(gjson.GetBytes(content, "format").Int()); format > charterFormat {
		return store.NewerFormat(name, "mesh", format, charterFormat)
	}
	return nil
}

// CheckHome refuses a home that a newer version has laid out. It changes nothing.
func CheckHome(filesystem vfs.FS, home string) error {
	path := filesystem.PathJoin(home, "mesh.json")
	content, err := files.Read(filesystem, path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return CheckCharter(path, content)
}
