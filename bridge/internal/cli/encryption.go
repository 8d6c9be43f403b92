package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/meshbridge/meshbridge/bridge/internal/transfer"
	"github.com/meshbridge/meshbridge/hmp"
)

const movedKeyUsage = "the key `file`, if it has moved"

func conflict(format string, args ...any) error {
	return &hmp.Error{Kind: hmp.KindConflict, Message: fmt.Sprintf(format, args...)}
}

func newEncryptCommand(a *app) *cobra.Command {
	source := presentSecret()
	command := &cobra.Command{
		Use:     "encrypt",
		Short:   "Encrypt the agent's store and keys, by a passphrase or a key file",
		Long:    "Encrypt the agent's store, keys and blackboard. With no flag it asks for a passphrase.\nWithout the passphrase or key file, nothing can be got back.",
		Example: "  meshbridge encrypt\n  meshbridge encrypt --key-file /media/stick/meshbridge.key",
		Args:    takes(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			if encryption, err := hmp.EncryptionOf(a.place()); err != nil {
				return err
			} else if encryption.Method != "" {
				return conflict("agent %q is encrypted already, by a %s; see meshbridge unlock and meshbridge rekey", a.agent.Name, encryption.Method)
			}
			return a.encryptWith(command.Context(), source)
		},
	}
	source.declare(command, "use the key in this `file`, which is made if need be; keep it away from the home")
	return command
}

func newRekeyCommand(a *app) *cobra.Command {
	present, next := presentSecret(), &secretSource{flagPrefix: "new-", variablePrefix: "MESHBRIDGE_NEW_"}
	command := &cobra.Command{
		Use:     "rekey",
		Short:   "Encrypt the agent afresh, by another passphrase or key file",
		Example: "  meshbridge rekey\n  meshbridge rekey --new-key-file /media/stick/second.key",
		Args:    takes(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			if err := a.needEncrypted(present); err != nil {
				return err
			}
			return a.encryptWith(command.Context(), next)
		},
	}
	present.declare(command, movedKeyUsage)
	next.declare(command, "from now on use the key in this `file`, which is made if need be")
	return command
}

func newDecryptCommand(a *app) *cobra.Command {
	source := presentSecret()
	command := &cobra.Command{
		Use: "decrypt", Short: "Store the agent's files in the clear again", Args: takes(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			if err := a.needEncrypted(source); err != nil {
				return err
			}
			if err := a.agent.WhileStopped(command.Context(), func() error { return hmp.Encrypt(a.place(), hmp.Secret{}) }); err != nil {
				return err
			}
			return a.printValue(fields{"encrypted": false}, func(p printer) { p.line("Agent %s is no longer encrypted.", a.agent.Name) })
		},
	}
	source.declare(command, movedKeyUsage)
	return command
}

func newUnlockCommand(a *app) *cobra.Command {
	source := presentSecret()
	command := &cobra.Command{
		Use:     "unlock",
		Short:   "Start an encrypted agent's daemon, which stays until meshbridge stop",
		Example: "  meshbridge unlock\n  meshbridge unlock --passphrase-file /run/secrets/meshbridge",
		Args:    takes(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			if err := a.needEncrypted(source); err != nil {
				return err
			}
			service, err := a.service()
			if err == nil {
				_, err = service.Connect(command.Context())
			}
			if err != nil {
				return err
			}
			return a.printValue(fields{"unlocked": true}, func(p printer) {
				p.line("Agent %s is unlocked until its daemon ends: meshbridge%s stop", a.agent.Name, a.placeFlags())
			})
		},
	}
	source.declare(command, movedKeyUsage)
	return command
}

func (a *app) needEncrypted(source *secretSource) error {
	encryption, err := a.needSecret(source)
	if err == nil && encryption.Method == "" {
		return conflict("agent %q is not encrypted; see meshbridge encrypt", a.agent.Name)
	}
	return err
}

func (a *app) encryptWith(ctx context.Context, source *secretSource) error {
	next, err := a.chooseSecret(source, "New passphrase")
	if err == nil && next.KeyFile != "" {
		err = a.provideKeyFile(next.KeyFile)
	}
	if err == nil {
		err = a.agent.WhileStopped(ctx, func() error { return hmp.Encrypt(a.place(), next) })
	}
	if err != nil {
		return err
	}
	return a.printValue(fields{"encrypted": true, "key_file": next.KeyFile}, func(p printer) {
		if next.KeyFile != "" {
			p.line("Agent %s is encrypted, and opens by itself while %s is there.", a.agent.Name, next.KeyFile)
		} else {
			p.line("Agent %s is encrypted and locked. To use it: meshbridge%s unlock", a.agent.Name, a.placeFlags())
		}
		p.line("home.key stays in the clear, and lets a thief of the disk join your mesh: after a theft, run meshbridge key revoke.")
	})
}

func (a *app) provideKeyFile(path string) error {
	if inside, err := filepath.Rel(a.agent.Home, path); err == nil && filepath.IsLocal(inside) {
		return invalid("%s is inside the home, so whoever copied the one would have the other; put the key file elsewhere", path)
	}
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	err := transfer.WriteFile(path, false, func(out io.Writer) error {
		_, err := io.WriteString(out, rand.Text()+rand.Text()+"\n")
		return err
	})
	if err != nil {
		return err
	}
	// A power cut must not leave the agent encrypted by a key that has gone. Not every system can sync a folder.
	if folder, err := os.Open(filepath.Dir(path)); err == nil {
		_ = folder.Sync()
		folder.Close()
	}
	a.note("Made the key file %s. Keep a copy: without it nothing can be got back.", path)
	return nil
}

// startsLocked reports whether a daemon failed to start only for want of the agent's secret.
func (a *app) startsLocked() bool { return errors.Is(hmp.CheckSecret(a.place()), hmp.ErrNeedsSecret) }
