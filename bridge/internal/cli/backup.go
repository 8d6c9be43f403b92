package cli

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"github.com/spf13/cobra"

	"github.com/meshbridge/meshbridge/bridge/internal/transfer"
	"github.com/meshbridge/meshbridge/hmp"
)

func backupSecret() *secretSource { return &secretSource{variablePrefix: "MESHBRIDGE_BACKUP_"} }

type backupFlags struct {
	recipients               []string
	secret                   *secretSource
	passphrase, plain, force bool
}

func newBackupCommand(a *app) *cobra.Command {
	flags := backupFlags{secret: backupSecret()}
	command := &cobra.Command{
		Use:     "backup FILE",
		Short:   "Copy the whole agent, keys included, into one file while it runs",
		Long:    "Copy the agent's records, local state, keys and blackboard into one file, or to standard output for -.\nWhoever can read the file can be this agent, so encrypt one that leaves the machine.",
		Example: "  meshbridge backup memory.backup\n  meshbridge backup --passphrase memory.backup.age\n  meshbridge backup --recipient age1… - | ssh nas 'cat > memory.age'",
		Args:    takes(1, 1),
		RunE: func(command *cobra.Command, words []string) error {
			recipients, err := a.backupRecipients(flags)
			if err != nil {
				return err
			}
			ctx, stop := untilSignal(command.Context()) // so that the unfinished file is removed
			defer stop()
			return a.backup(ctx, words[0], flags.force, recipients)
		},
	}
	set := command.Flags()
	set.StringArrayVarP(&flags.recipients, "recipient", "r", nil, "encrypt to this age or SSH public `key`; may be repeated")
	set.BoolVarP(&flags.passphrase, "passphrase", "p", false, "encrypt by a passphrase, which is asked for")
	set.BoolVar(&flags.plain, "plain", false, "write an encrypted agent's backup in the clear")
	set.BoolVar(&flags.force, "force", false, "replace the file if it exists")
	flags.secret.declare(command, "")
	command.MarkFlagsMutuallyExclusive("recipient", "passphrase", "plain")
	command.MarkFlagsMutuallyExclusive("recipient", "passphrase-file", "plain")
	return command
}

func (a *app) backupRecipients(flags backupFlags) (recipients []age.Recipient, err error) {
	for _, key := range flags.recipients {
		parsed, err := age.ParseRecipients(strings.NewReader(strings.TrimSpace(key)))
		if ssh, sshErr := agessh.ParseRecipient(key); sshErr == nil {
			parsed, err = []age.Recipient{ssh}, nil
		}
		if err != nil { // the text is not repeated, since it may be the secret half
			return nil, invalid("--recipient: must be a public key that starts with age1, ssh-ed25519 or ssh-rsa")
		}
		recipients = append(recipients, parsed...)
	}
	if len(recipients) > 0 || flags.plain {
		return recipients, nil
	}
	if given, err := flags.secret.given(); err != nil || flags.passphrase || given.Passphrase != "" {
		if err == nil && given.Passphrase == "" {
			given, err = a.chooseSecret(flags.secret, "Passphrase for the backup")
		}
		if err != nil {
			return nil, err
		}
		recipient, err := age.NewScryptRecipient(given.Passphrase)
		return []age.Recipient{recipient}, err
	}
	encryption, err := hmp.EncryptionOf(a.place())
	if encryption.Method != "" {
		return nil, invalid("agent %q is encrypted, and this backup would not be; give --passphrase or --recipient, or else --plain", a.agent.Name)
	}
	return nil, err
}

func (a *app) backup(ctx context.Context, path string, force bool, recipients []age.Recipient) error {
	service, err := a.service()
	if err != nil {
		return err
	}
	var manifest hmp.BackupManifest
	write := func(out io.Writer) (err error) {
		if len(recipients) == 0 {
			manifest, err = service.Backup(ctx, out)
			return err
		}
		sealed, err := age.Encrypt(out, recipients...)
		if err == nil {
			manifest, err = service.Backup(ctx, sealed)
		}
		if err != nil {
			return err
		}
		return sealed.Close()
	}
	if path == "-" && isTerminal(a.stdout) {
		return invalid("a backup is not text; name a file, or redirect the output")
	} else if path == "-" {
		return write(a.stdout)
	}
	if err := transfer.WriteFile(path, force, write); errors.Is(err, fs.ErrExist) {
		return nameTaken(path)
	} else if err != nil {
		return err
	}
	return a.printValue(fields{"file": path, "did": manifest.DID, "records": manifest.Records, "encrypted": len(recipients) > 0}, func(p printer) {
		p.line("Wrote agent %s, with %d records, to %s.", manifest.Name, manifest.Records, path)
		if len(recipients) == 0 {
			p.line("It holds the agent's keys and is not encrypted; --passphrase or --recipient would be.")
		}
	})
}
