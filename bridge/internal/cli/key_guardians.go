package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"filippo.io/age"
	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/internal/custody"
)

// A guardianList is those named on the command line. Each outsider has a file and a recipient.
type guardianList struct {
	members, files []string
	outsiders      []age.Recipient
}

func parseGuardians(words []string, folder string) (list guardianList, err error) {
	validName, seen := regexp.MustCompile(`^[\pL\pN][\pL\pN._-]{0,63}$`), map[string]bool{}
	for _, word := range words {
		name, key, outside := strings.Cut(word, "=")
		if !outside && !strings.HasPrefix(strings.ToLower(word), "age") {
			list.members = append(list.members, word)
			continue
		}
		recipients, err := age.ParseRecipients(strings.NewReader(strings.TrimSpace(key)))
		if !outside || !validName.MatchString(name) || err != nil || len(recipients) != 1 {
			return list, invalid("guardian %d is neither a member's DID nor NAME=age1…, with a name of letters and digits and a whole age recipient", slices.Index(words, word)+1)
		}
		name, key = strings.ToLower(name), strings.TrimSpace(key)
		if seen[name] || seen[key] {
			return list, invalid("the name or the key of %s is given twice", name)
		}
		seen[name], seen[key] = true, true
		list.files, list.outsiders = append(list.files, filepath.Join(folder, name+".share")), append(list.outsiders, recipients[0])
		if err := refuseExisting(list.files[len(list.files)-1]); err != nil {
			return list, err
		}
	}
	return list, nil
}

func newKeyGuardiansCommand(a *app) *cobra.Command {
	var threshold int
	var folder string
	command := &cobra.Command{
		Use: "guardians GUARDIAN...", Short: "Split the root key among guardians, of whom any three can recover it", Args: takes(2, many),
		Long: "Split the root key into shares, each sealed to one guardian; five is the usual number. A guardian is a member's DID,\n" +
			"whose share travels by sync, or NAME=age1…, whose share is written to NAME.share for you to hand over.",
		Example: "  meshbridge key guardians QmT5NvUt QmYwAPJz QmPZ9gcC sister=age1… safe=age1…",
		RunE: func(command *cobra.Command, words []string) error {
			list, err := parseGuardians(words, folder)
			if err != nil {
				return err
			}
			return a.entrust(command, list, threshold)
		},
	}
	command.Flags().IntVar(&threshold, "threshold", 3, "how many guardians it takes")
	command.Flags().StringVar(&folder, "folder", ".", "the `folder` for the shares of guardians outside the mesh")
	addRootFlags(command)
	addYesFlag(command)
	return command
}

func (a *app) entrust(command *cobra.Command, list guardianList, threshold int) error {
	members, err := a.call(command.Context(), "key_guardians", fields{"members": list.members})
	if err != nil {
		return err
	}
	keys, err := a.nodeKeys(command)
	if err != nil {
		return err
	}
	answer, shares, err := keys.Entrust(members, list.outsiders, threshold)
	if err != nil {
		return err
	}
	count := len(list.members) + len(list.files)
	err = a.confirm(command, func(p printer) {
		p.line("Any %d of these %d together can become %s, and that can't be taken back:", threshold, count, keys.DID())
		for _, member := range gjson.GetBytes(members, "members.#.did").Array() {
			p.line("  %s", member)
		}
		for _, file := range list.files {
			p.line("  %s", strings.TrimSuffix(filepath.Base(file), ".share"))
		}
	})
	if err != nil {
		return err
	}
	for i, file := range list.files {
		if err := writeNewFile(file, shares[i]); err != nil {
			return err
		}
	}
	if _, err := a.call(command.Context(), "key_accept", fields{"signed": json.RawMessage(answer)}); err != nil {
		return err
	}
	return a.printValue(fields{"threshold": threshold, "shares": count, "files": append([]string{}, list.files...)}, func(p printer) {
		p.line("Any %d of %d guardians can now recover this agent.", threshold, count)
		if len(list.members) > 0 {
			p.line("The members get their shares when they next sync.")
		}
		for _, file := range list.files {
			p.line("Hand %s to its guardian.", file)
		}
	})
}

func newKeyReleaseCommand(a *app) *cobra.Command {
	var code, identityFile string
	command := &cobra.Command{
		Use: "release (AGENT | SHARE --identity FILE) OUTPUT --to CODE", Short: "As a guardian, seal your share to the machine that is recovering", Args: takes(2, 2),
		Example: "  meshbridge key release QmT5NvUt released.age --to age1…\n  meshbridge key release sister.share released.age --identity age-key.txt --to age1…",
		RunE: func(command *cobra.Command, words []string) error {
			if err := refuseExisting(words[1]); err != nil {
				return err
			}
			release := func(dryRun bool) (string, []byte, error) {
				if identityFile != "" {
					return releaseShareFile(words[0], identityFile, code)
				}
				result, err := a.call(command.Context(), "key_release", fields{"agent": words[0], "to": code, "dry_run": dryRun})
				return gjson.GetBytes(result, "did").Str, []byte(gjson.GetBytes(result, "sealed").Str), err
			}
			did, _, err := release(true)
			if err != nil {
				return err
			}
			err = a.confirm(command, func(p printer) {
				p.line("This gives your share of %s's root key to whoever made the code\n%s.", did, code)
				p.line("Check that code with the owner in person or by voice. A message, even one signed by their agent, may be a thief's.")
			})
			if err != nil {
				return err
			}
			_, released, err := release(false)
			if err != nil {
				return err
			}
			return a.writeKeyFile(words[1], released, did, "Send it to the owner by any means; only their new machine can open it.")
		},
	}
	command.Flags().StringVar(&code, "to", "", "the `code` that \"key recover\" printed on the owner's new machine")
	command.Flags().StringVar(&identityFile, "identity", "", "your age key `file`, if your share is a file")
	cobra.CheckErr(command.MarkFlagRequired("to"))
	addYesFlag(command)
	return command
}

func releaseShareFile(path, identityFile, code string) (did string, released []byte, err error) {
	share, err := readKeyFile(path)
	if err != nil {
		return "", nil, err
	}
	text, err := readKeyFile(identityFile)
	if err != nil {
		return "", nil, err
	}
	identities, err := age.ParseIdentities(bytes.NewReader(text))
	if err != nil {
		return "", nil, invalid("%s is not an age key file, as age-keygen writes", identityFile)
	}
	if did, released, err = custody.ReleaseShare(share, code, identities...); err != nil {
		return "", nil, fmt.Errorf("%s: %w", path, err)
	}
	return did, released, nil
}

func newKeyRecoverCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "recover [SHARE...]", Short: "Print a code for the guardians, then become the agent from the shares that they release",
		Example: "  meshbridge key recover\n  meshbridge key recover one.age two.age three.age",
		RunE: func(command *cobra.Command, paths []string) (err error) {
			if _, err := a.needSecret(presentSecret()); err != nil {
				return err
			}
			if len(paths) == 0 {
				return a.printRecoveryCode()
			}
			shares := map[string][]byte{}
			for _, path := range paths {
				if shares[path], err = readKeyFile(path); err != nil {
					return err
				}
			}
			keys, err := custody.RecoverKeys(a.keyPlace(), shares)
			if err != nil {
				return err
			}
			return a.restoreKeys(command, keys)
		},
	}
}

func (a *app) printRecoveryCode() error {
	code, err := custody.RecoveryCode(a.keyPlace())
	if err != nil {
		return err
	}
	return a.printValue(fields{"code": code}, func(p printer) {
		a.note("Give this code to your guardians, for \"meshbridge key release\". Then run this command again with the files that they send.")
		a.note("Until then run no other command as this agent, which would make a new one in its place.")
		p.line("%s", code)
	})
}
