package hmp

import (
	"context"
	"io"

	"github.com/meshbridge/meshbridge/hmp/internal/backup"
	"github.com/meshbridge/meshbridge/store"
)

type (
	// A BackupManifest says what a backup is of.
	BackupManifest = backup.Manifest
	// A BackupReader is a backup that is being read, for one Check or Restore.
	BackupReader = backup.Reader
	// RestoreOptions say what a restore may do.
	RestoreOptions = backup.RestoreOptions
	// A Salvage says what a repair saved.
	Salvage = store.Salvage
)

// ErrNewerFormat is wrapped by the refusal of a store, home or backup that a newer version wrote.
var ErrNewerFormat = store.ErrNewer

// Backup writes one snapshot of the agent, with its keys and blackboard, and not encrypted.
// Calls go on meanwhile, but an erasure waits for it and they for the erasure,
// so out must not stall.
func (n *Node) Backup(ctx context.Context, out io.Writer) (BackupManifest, error) {
	return backup.Write(ctx, n.files, n.ledger, out)
}

// ReadBackup starts on what Backup wrote.
func ReadBackup(in io.Reader) (*BackupReader, error) { return backup.Read(in) }

// Restore makes the backup's agent, under options.Name. It changes nothing unless
// the whole backup is sound. If Encrypt has been run there, the agent is encrypted.
func Restore(ctx context.Context, options Options, from *BackupReader, how RestoreOptions) error {
	_, files, err := options.unlock()
	if err != nil {
		return err
	}
	return backup.Restore(ctx, files, from, how)
}

// Repair rebuilds the store of an agent that is not open from all that is sound
// in it. What was lost comes back as the agent syncs, if a peer has it.
func Repair(ctx context.Context, options Options) (Salvage, error) {
	_, files, err := options.unlock()
	if err != nil {
		return Salvage{}, err
	}
	return backup.Repair(ctx, files)
}
