package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/meshbridge/meshbridge/hmp"
)

// A secretSource is where one secret may come from. A passphrase is never an
// argument, which other users and the shell's history would see.
type secretSource struct {
	// flagPrefix and variablePrefix tell this secret's flags and variables from another's.
	flagPrefix, variablePrefix string
	passphraseFile, keyFile    string
}

func presentSecret() *secretSource { return &secretSource{variablePrefix: "MESHBRIDGE_"} }

func (s *secretSource) declare(command *cobra.Command, keyFileUsage string) {
	command.Flags().StringVar(&s.passphraseFile, s.flagPrefix+"passphrase-file", "", "read the "+strings.ReplaceAll(s.flagPrefix, "-", " ")+"passphrase from this `file`")
	if keyFileUsage != "" {
		command.Flags().StringVar(&s.keyFile, s.flagPrefix+"key-file", "", keyFileUsage)
		command.MarkFlagsMutuallyExclusive(s.flagPrefix+"passphrase-file", s.flagPrefix+"key-file")
	}
}

// given returns the secret that the flags name, else the environment's, else none.
func (s *secretSource) given() (secret hmp.Secret, err error) {
	passphraseFile, keyFile := s.passphraseFile, s.keyFile
	if passphraseFile+keyFile == "" {
		passphraseFile, keyFile = os.Getenv(s.variablePrefix+"PASSPHRASE_FILE"), os.Getenv(s.variablePrefix+"KEY_FILE")
		secret.Passphrase = strings.TrimSpace(os.Getenv(s.variablePrefix + "PASSPHRASE"))
	}
	if keyFile != "" {
		secret.KeyFile, err = filepath.Abs(keyFile)
	}
	if passphraseFile != "" && err == nil {
		secret.Passphrase, err = passphraseIn(passphraseFile)
	}
	return secret, err
}

// smallTextFile reads a file in any of the encodings that editors save.
func smallTextFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", invalid("%v", err)
	}
	defer file.Close()
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(file, 1<<20), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return "", invalid("%v", err)
	}
	return string(text), nil
}

func passphraseIn(path string) (string, error) {
	text, err := smallTextFile(path)
	if text = strings.TrimSpace(text); err == nil && (text == "" || strings.ContainsAny(text, "\r\n\x00")) {
		err = invalid("%s must hold a passphrase, as one line of text", path)
	}
	return text, err
}

// askHidden returns "" if there is no terminal to ask on.
func (a *app) askHidden(question string) (string, error) {
	if !isTerminal(a.stdin) {
		return "", nil
	}
	answer, err := a.readHidden(question)
	return strings.TrimSpace(answer), err
}

// chooseSecret returns a secret that is to be set, asking twice if none was given.
func (a *app) chooseSecret(source *secretSource, what string) (hmp.Secret, error) {
	secret, err := source.given()
	if err != nil || secret.KeyFile != "" {
		return hmp.Secret{KeyFile: secret.KeyFile}, err
	}
	if secret.Passphrase == "" {
		if secret.Passphrase, err = a.askHidden(what + ": "); err != nil || secret.Passphrase == "" {
			return secret, cmp.Or(err, invalid("no passphrase was given; type one in a terminal, name a file with --%spassphrase-file, or set %sPASSPHRASE", source.flagPrefix, source.variablePrefix))
		}
		if again, err := a.askHidden("The same again: "); err != nil || again != secret.Passphrase {
			return secret, cmp.Or(err, invalid("the two passphrases differ; nothing was changed"))
		}
	}
	return secret, checkNewPassphrase(secret.Passphrase)
}

func checkNewPassphrase(passphrase string) error {
	const shortest = 8
	if len([]rune(passphrase)) < shortest {
		return invalid("a passphrase needs at least %d characters; several random words make a good one", shortest)
	}
	return nil
}

// place names the agent for the functions of hmp that work on its files.
func (a *app) place() hmp.Options {
	return hmp.Options{Home: a.agent.Home, Name: a.agent.Name, Secret: a.agent.Secret}
}

// environmentSecret returns none for an agent that is not encrypted, since a home may have both kinds.
func (a *app) environmentSecret() (hmp.Secret, error) {
	if encryption, _ := hmp.EncryptionOf(a.place()); encryption.Method == "" { // opening reports any error
		return hmp.Secret{}, nil
	}
	return presentSecret().given()
}

// findSecret sets the secret with which the agent is opened, asking for it if it is needed and was not given.
func (a *app) findSecret(source *secretSource) (encryption hmp.Encryption, err error) {
	if encryption, err = hmp.EncryptionOf(a.place()); err != nil || encryption.Method == "" {
		return encryption, err
	}
	if a.agent.Secret != (hmp.Secret{}) {
		return encryption, nil
	}
	if a.agent.Secret, err = source.given(); err == nil && a.agent.Secret.Passphrase == "" && encryption.KeyFile == "" {
		a.agent.Secret.Passphrase, err = a.askHidden(fmt.Sprintf("Passphrase of agent %q: ", a.agent.Name))
	}
	return encryption, err
}

// needSecret is findSecret for a command that must not stop the daemon unless the secret is right.
func (a *app) needSecret(source *secretSource) (hmp.Encryption, error) {
	encryption, err := a.findSecret(source)
	if err == nil {
		err = hmp.CheckSecret(a.place())
	}
	return encryption, err
}
