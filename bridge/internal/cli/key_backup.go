package cli

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"

	"filippo.io/age"
	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/custody"
)

const keyPassphraseVariable = "MESHBRIDGE_KEY_PASSPHRASE"

func addKeyPassphraseFlag(command *cobra.Command) {
	command.Flags().String("passphrase-file", "", "a `file` whose first line is the backup's passphrase (default $"+keyPassphraseVariable+", else ask)")
}

func addRootFlags(command *cobra.Command) {
	command.Flags().String("root", "", "the `file` from \"key backup\" or \"key export\", if the root key is not in the home")
	addKeyPassphraseFlag(command)
}

// keyPassphrase never comes from an argument, which other users and the shell's history would see.
func (a *app) keyPassphrase(command *cobra.Command, prompts ...string) (passphrase string, err error) {
	if path := command.Flag("passphrase-file").Value.String(); path != "" {
		text, err := readKeyFile(path)
		if err != nil {
			return "", err
		}
		passphrase, _, _ = strings.Cut(string(text), "\n")
	} else if passphrase = os.Getenv(keyPassphraseVariable); passphrase == "" {
		if passphrase, err = a.askKeyPassphrase(prompts); err != nil {
			return "", err
		}
	}
	if passphrase = strings.TrimSuffix(passphrase, "\r"); passphrase == "" {
		return "", invalid("the passphrase is empty")
	}
	return norm.NFC.String(passphrase), nil
}

func (a *app) askKeyPassphrase(prompts []string) (string, error) {
	if !isTerminal(a.stdin) {
		return "", invalid("a passphrase is needed: run this on a terminal, pass --passphrase-file, or set %s", keyPassphraseVariable)
	}
	var first string
	for i, prompt := range prompts {
		typed, err := a.readHidden(prompt)
		if err != nil {
			return "", err
		}
		if i > 0 && typed != first {
			return "", invalid("the two passphrases differ, so nothing was written")
		}
		first = typed
	}
	return first, nil
}

// openKeys reads a backup or a bare root key.
func (a *app) openKeys(command *cobra.Command, path string) (custody.Keys, error) {
	text, err := readKeyFile(path)
	if err != nil {
		return nil, err
	}
	var identities []age.Identity
	if bytes.Contains(text, []byte("BEGIN AGE ENCRYPTED FILE")) {
		passphrase, err := a.keyPassphrase(command, "Passphrase of "+safe(path)+": ")
		if err != nil {
			return nil, err
		}
		identity, err := age.NewScryptIdentity(passphrase)
		if err != nil {
			return nil, err
		}
		identities = append(identities, identity)
	}
	keys, err := custody.OpenKeys(text, identities...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return keys, nil
}

// openRoot returns nil without --root.
func (a *app) openRoot(command *cobra.Command) (custody.Keys, error) {
	if path := command.Flag("root").Value.String(); path != "" {
		return a.openKeys(command, path)
	}
	return nil, nil
}

// nodeKeys fetches the agent's keys, sealed to this process alone, and adds the root key in --root.
func (a *app) nodeKeys(command *cobra.Command) (custody.Keys, error) {
	root, err := a.openRoot(command)
	if err != nil {
		return nil, err
	}
	process, err := age.GenerateX25519Identity()
	if err != nil {
		return nil, err
	}
	result, err := a.call(command.Context(), "key_export", fields{"to": process.Recipient().String()})
	if err != nil {
		return nil, err
	}
	keys, err := custody.OpenKeys([]byte(gjson.GetBytes(result, "sealed").Str), process)
	if err == nil && root != nil {
		err = keys.TakeRoot(root)
	}
	if err == nil {
		_, err = keys.Root()
	}
	return keys, err
}

func refuseExisting(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return &hmp.Error{Kind: hmp.KindConflict, Message: path + " exists, and was left as it is; give a new name"}
	}
	return nil
}

// writeNewFile never replaces a file, which may be the only copy of a key.
func writeNewFile(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func (a *app) writeKeyFile(path string, content []byte, did, advice string) error {
	if err := writeNewFile(path, content); err != nil {
		return err
	}
	return a.printValue(fields{"file": path, "did": did}, func(p printer) {
		p.line("Wrote %s, for %s.", path, did)
		p.line("%s", advice)
	})
}

func newKeyBackupCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "backup FILE", Short: "Write the keys to a file, under a passphrase", Args: takes(1, 1),
		Long:    "Write the root key, the signing keys and the way back to the mesh to an age file. It holds no memories.",
		Example: "  meshbridge key backup keys.age\n  meshbridge key backup keys.age --passphrase-file secret.txt",
		RunE: func(command *cobra.Command, paths []string) error {
			if err := refuseExisting(paths[0]); err != nil {
				return err
			}
			keys, err := a.nodeKeys(command)
			if err != nil {
				return err
			}
			passphrase, err := a.keyPassphrase(command, "New passphrase: ", "Again: ")
			if err == nil {
				err = checkNewPassphrase(passphrase)
			}
			if err != nil {
				return err
			}
			recipient, err := age.NewScryptRecipient(passphrase)
			if err != nil {
				return err
			}
			sealed, err := keys.Seal(recipient)
			if err != nil {
				return err
			}
			return a.writeKeyFile(paths[0], sealed, keys.DID(), "Keep it off this machine. Nobody can open it without the passphrase.")
		},
	}
	addRootFlags(command)
	return command
}

func newKeyExportCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "export FILE", Short: "Write the root key alone, as PEM with no passphrase", Args: takes(1, 1),
		Example: "  meshbridge key export /media/encrypted/root.pem",
		RunE: func(command *cobra.Command, paths []string) error {
			if err := refuseExisting(paths[0]); err != nil {
				return err
			}
			keys, err := a.nodeKeys(command)
			if err != nil {
				return err
			}
			root, err := keys.Root()
			if err != nil {
				return err
			}
			return a.writeKeyFile(paths[0], root, keys.DID(), "It is not encrypted: whoever reads it owns the DID.")
		},
	}
	addRootFlags(command)
	return command
}

func newKeyRemoveRootCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "remove-root COPY", Short: "Delete the root key from this machine, after checking a copy of it", Args: takes(1, 1),
		Example: "  meshbridge key remove-root /media/usb/keys.age",
		RunE: func(command *cobra.Command, paths []string) error {
			keys, err := a.openKeys(command, paths[0])
			if err != nil {
				return err
			}
			if own, err := os.Stat(a.agent.Dir + "/keys/root.pem"); err == nil {
				if copied, err := os.Stat(paths[0]); err == nil && os.SameFile(own, copied) {
					return invalid("%s is the root key itself; make a copy with meshbridge key backup", paths[0])
				}
			}
			proof, err := keys.Proof()
			if err != nil {
				return err
			}
			err = a.confirm(command, func(p printer) {
				p.line("The node runs on without its root key. Changing keys or guardians will need %s, so don't lose it.", paths[0])
			})
			if err != nil {
				return err
			}
			return a.run(command.Context(), "key_remove_root", fields{"proof": proof}, func(p printer, _ gjson.Result) {
				p.line("The root key is no longer in the home. Copies of the home from before still have it.")
			})
		},
	}
	addKeyPassphraseFlag(command)
	addYesFlag(command)
	return command
}

func newKeyRestoreCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "restore FILE", Short: "Become the agent in a key backup, or put its root key back", Args: takes(1, 1),
		Example: "  meshbridge key restore keys.age",
		RunE: func(command *cobra.Command, paths []string) error {
			keys, err := a.openKeys(command, paths[0])
			if err != nil {
				return err
			}
			return a.restoreKeys(command, keys)
		},
	}
	addKeyPassphraseFlag(command)
	return command
}

func (a *app) restoreKeys(command *cobra.Command, keys custody.Keys) error {
	if _, err := a.needSecret(presentSecret()); err != nil {
		return err
	}
	if _, err := a.agent.Stop(command.Context()); err != nil {
		return err
	}
	restored, err := custody.RestoreKeys(a.keyPlace(), keys)
	if err != nil {
		return err
	}
	return a.printValue(restored, func(p printer) {
		if restored.RootOnly {
			p.line("The root key of %s is back on this machine.", restored.DID)
			return
		}
		p.line("This agent is now %s, with a new signing key.", restored.DID)
		if restored.InMesh {
			p.line("\"meshbridge status\" starts it, and it calls the members where they were last. If none answers, join with a new invitation.")
		} else {
			p.line("To get back into its mesh, join with a new invitation.")
		}
		p.line("Once it is in sync, end the old machine's key: meshbridge key revoke --received keep")
	})
}

func (a *app) keyPlace() custody.Place {
	return custody.Place{Home: a.agent.Home, Name: a.agent.Name, Passphrase: a.agent.Secret.Passphrase, KeyFile: a.agent.Secret.KeyFile}
}
