package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

func newKeyCommand(a *app) *cobra.Command {
	return parentCommand("key", "Rotate, revoke, back up and recover the agent's keys",
		newKeyListCommand(a), newKeyDocumentCommand(a), newKeyRotateCommand(a), newKeyRevokeCommand(a), newKeySignCommand(a), newKeyAcceptCommand(a),
		newKeyBackupCommand(a), newKeyExportCommand(a), newKeyRemoveRootCommand(a), newKeyRestoreCommand(a),
		newKeyGuardiansCommand(a), newKeyReleaseCommand(a), newKeyRecoverCommand(a))
}

func newKeyListCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the signing keys and the guardians", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.run(command.Context(), "key_status", nil, printKeys)
		},
	}
}

func printKeys(p printer, status gjson.Result) {
	p.line("%s", status.Get("did"))
	if status.Get("root_here").Bool() {
		p.line("The root key is on this machine, so whoever copies the home owns the DID.")
	} else {
		p.line("The root key is kept elsewhere.")
	}
	p.table(func(p printer) {
		p.line("KEY\tSTATE\tGRANTED\tENDED")
		for _, key := range status.Get("keys").Array() {
			p.line("%s\t%s\t%s\t%s", key.Get("key"), key.Get("state"), when(key.Get("granted")), when(key.Get("ended")))
		}
	})
	if guardians := status.Get("guardians"); guardians.Exists() {
		p.line("Any %d of %d guardians can recover it, as of %s.", guardians.Get("threshold").Int(), guardians.Get("shares").Int(), when(guardians.Get("made")))
		for _, member := range guardians.Get("members").Array() {
			p.line("  %s", member)
		}
	}
	for _, ward := range status.Get("guarding").Array() {
		p.line("This agent is a guardian of %s.", ward.Get("did"))
	}
}

func newKeyDocumentCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "document [AGENT]", Short: "Print the W3C DID document of this agent or a member", Args: takes(0, 1),
		RunE: func(command *cobra.Command, words []string) error {
			document, err := a.call(command.Context(), "did_document", fields{"agent": append(words, "")[0]})
			if err != nil {
				return err
			}
			return writeJSON(a.stdout, document)
		},
	}
}

func addKeyChangeFlags(command *cobra.Command) {
	addRootFlags(command)
	command.Flags().String("request", "", "change nothing yet, and write a `file` for \"key sign\" on the machine that has the root key")
	command.MarkFlagsMutuallyExclusive("root", "request")
}

func newKeyRotateCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "rotate", Short: "Change the signing key; the DID, trust, seat and peers stay", Args: cobra.NoArgs,
		Example: "  meshbridge key rotate\n  meshbridge key rotate --root /media/usb/keys.age\n  meshbridge key rotate --request request.json",
		RunE:    func(command *cobra.Command, _ []string) error { return a.changeKeys(command, "key_rotate", fields{}) },
	}
	addKeyChangeFlags(command)
	return command
}

func newKeyRevokeCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "revoke [KEY...]", Short: "Revoke signing keys that were stolen or lost, and make a new one",
		Long: "Revoke the named signing keys, or all that are valid, and make a new one. What this node wrote itself stands.\n" +
			"What the keys signed elsewhere stands only as --received says, and all that has not arrived is void, whatever its date.",
		Example: "  meshbridge key revoke --dry-run\n  meshbridge key revoke --received drop --root keys.age\n  meshbridge key revoke --received keep --since 2026-03-01",
		RunE: func(command *cobra.Command, words []string) error {
			arguments := fields{"keys": words, "dry_run": true}.withFlags(command, "received", "since", "keep", "drop", "force")
			if isSet(command, "dry-run") {
				return a.run(command.Context(), "key_revoke", arguments, describeRevocation)
			}
			plan, err := a.call(command.Context(), "key_revoke", arguments)
			if err != nil {
				return err
			}
			if err := a.confirm(command, func(p printer) { describeRevocation(p, gjson.ParseBytes(plan)) }); err != nil {
				return err
			}
			arguments["dry_run"] = false
			if err = a.changeKeys(command, "key_revoke", arguments); err == nil && gjson.GetBytes(plan, "root_here").Bool() {
				a.note("The root key is in this home. If a thief copied it too, no revocation helps: have this agent expelled, and join as a new one.")
			}
			return err
		},
	}
	flags := command.Flags()
	flags.String("received", "", "what the keys signed elsewhere: `drop` it as a thief's, or keep it as your earlier machine's")
	addMomentFlag(command, "since", ago, "with --received keep, still drop what is dated from this `time` on")
	flags.StringSlice("keep", nil, "`ids` to honour in any case")
	flags.StringSlice("drop", nil, "`ids` to leave out in any case")
	flags.Bool("force", false, "revoke another machine's key without having synced")
	flags.Bool("dry-run", false, "only say what would stand")
	offer(command, "received", "keep", "drop")
	addKeyChangeFlags(command)
	addYesFlag(command)
	return command
}

func describeRevocation(p printer, plan gjson.Result) {
	for _, key := range plan.Get("ended").Array() {
		p.line("This ends the key %s.", key)
	}
	p.line("It honours %s and leaves out %d, besides all that has not arrived here.", counted(plan.Get("honoured").Int(), "record"), plan.Get("left_out").Int())
	p.line("The node gets a new peer id, so unused invitations stop working.")
	doubts := plan.Get("doubts").Array()
	if len(doubts) == 0 {
		return
	}
	p.line("This node did not do these itself (the last %d of %d):", len(doubts), plan.Get("received").Int())
	p.table(func(p printer) {
		for _, d := range doubts {
			fate := "void"
			if d.Get("settled").Bool() {
				fate = "stands, in a final result"
			} else if d.Get("honoured").Bool() {
				fate = "stands"
			}
			p.line("  %s\t%s\t%s\t%s\t%s", fate, when(d.Get("time")), d.Get("kind"), d.Get("id"), d.Get("text"))
		}
	})
}

// changeKeys has the node's own root key sign a change, or the one in --root, or leaves a request.
func (a *app) changeKeys(command *cobra.Command, operation string, arguments fields) error {
	ctx, requestPath := command.Context(), command.Flag("request").Value.String()
	root, err := a.openRoot(command)
	if err != nil {
		return err
	}
	if err := refuseExisting(requestPath); err != nil {
		return err
	}
	if arguments["offline"] = root != nil || requestPath != ""; root == nil && requestPath == "" {
		return a.run(ctx, operation, arguments, printKeyChange)
	}
	result, err := a.call(ctx, operation, arguments)
	if err != nil {
		return err
	}
	request, key := []byte(gjson.GetBytes(result, "request").Raw), gjson.GetBytes(result, "key").Str
	if root != nil {
		answer, _, err := root.Sign(request)
		if err != nil {
			return err
		}
		return a.acceptKeys(command, answer)
	}
	if err := writeNewFile(requestPath, request); err != nil {
		return err
	}
	return a.printValue(fields{"request": requestPath, "key": key}, func(p printer) {
		p.line("Wrote %s, which asks for the key %s. Nothing has changed yet.", requestPath, key)
		p.line("Where the root key is, run \"meshbridge key sign\" on it; then run \"meshbridge key accept\" here on the answer.")
	})
}

func printKeyChange(p printer, result gjson.Result) {
	for _, key := range result.Get("ended").Array() {
		p.line("Ended %s.", key)
	}
	p.line("The signing key is now %s.", result.Get("key"))
}

func (a *app) acceptKeys(command *cobra.Command, answer []byte) error {
	return a.run(command.Context(), "key_accept", fields{"signed": json.RawMessage(answer)}, printKeyChange)
}

func newKeySignCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "sign REQUEST ANSWER --root FILE", Short: "Sign a request with the root key; needs no store or network", Args: takes(2, 2),
		Example: "  meshbridge key sign request.json answer.json --root keys.age",
		RunE: func(command *cobra.Command, paths []string) error {
			request, err := readKeyFile(paths[0])
			if err != nil {
				return err
			}
			if err := refuseExisting(paths[1]); err != nil {
				return err
			}
			root, err := a.openKeys(command, command.Flag("root").Value.String())
			if err != nil {
				return err
			}
			answer, effects, err := root.Sign(request)
			if err != nil {
				return fmt.Errorf("%s: %w", paths[0], err)
			}
			err = a.confirm(command, func(p printer) {
				for _, effect := range effects {
					p.line("%s", effect)
				}
				p.line("Agree only if that new key is the one that your node printed.")
			})
			if err != nil {
				return err
			}
			return a.writeKeyFile(paths[1], answer, root.DID(), `Run "meshbridge key accept" on it, on the node's machine.`)
		},
	}
	addRootFlags(command)
	addYesFlag(command)
	cobra.CheckErr(command.MarkFlagRequired("root"))
	return command
}

func newKeyAcceptCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "accept ANSWER", Short: "Take in what \"key sign\" wrote", Args: takes(1, 1),
		RunE: func(command *cobra.Command, paths []string) error {
			answer, err := readKeyFile(paths[0])
			if err != nil {
				return err
			}
			if !gjson.ValidBytes(answer) || !gjson.ParseBytes(answer).IsObject() {
				return invalid("%s is damaged, or not a file that \"key sign\" wrote", paths[0])
			}
			return a.acceptKeys(command, answer)
		},
	}
}

// maxKeyFile has room for a request that lists a few million records.
const maxKeyFile = 256 << 20

func readKeyFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, invalid("%v", err)
	}
	defer file.Close()
	text, err := readText(io.LimitReader(file, maxKeyFile+1))
	if err != nil {
		return nil, invalid("%v", err)
	} else if len(text) > maxKeyFile {
		return nil, invalid("%s is over %d bytes, which no key file is", path, maxKeyFile)
	}
	return text, nil
}
