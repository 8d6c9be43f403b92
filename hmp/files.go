package hmp

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/meshbridge/meshbridge/hmp/internal/backup"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/ndp"
	"github.com/meshbridge/meshbridge/hmp/internal/vault"
	"github.com/meshbridge/meshbridge/internal/layout"
	"github.com/meshbridge/meshbridge/store"
)

// locate fills in the defaults, and finds the agent's folder.
func (o Options) locate() (Options, string, error) {
	o.Name = cmp.Or(o.Name, "default")
	o.FS = cmp.Or(o.FS, vfs.Default)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	if o.Now == nil {
		o.Now = time.Now
	}
	dir, err := layout.AgentDir(o.Home, o.Name)
	return o, dir, err
}

// unlock returns the options with the filesystem through which the agent's files can be read.
func (o Options) unlock() (Options, backup.Agent, error) {
	o, dir, err := o.locate()
	if err == nil {
		err = ndp.CheckHome(o.FS, o.Home)
	}
	if err != nil {
		return o, backup.Agent{}, err
	}
	plain := o.FS
	o.FS, err = vault.Open(plain, dir, o.Secret)
	o.Secret = Secret{}
	return o, backup.Agent{
		FS: o.FS, Home: o.Home, Name: o.Name, Dir: dir, Encrypted: o.FS != plain,
		Store:      store.Options{FS: o.FS, Logger: o.Logger, Uncompressed: o.Uncompressed},
		OpenLedger: func(dir string) (*ledger.Ledger, error) { return ledger.Open(dir, o.forLedger()) },
	}, err
}
