// Package cli is the command line. Each subject has a file, with a constructor
// listed in newRoot; app.go and output.go hold what the commands share.
package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/meshbridge/meshbridge/hmp"
)

const (
	exitFailed      = 1
	exitUsage       = 2
	exitNotFound    = 3
	exitRefused     = 4
	exitUnavailable = 5
)

var exitCodes = map[hmp.ErrorKind]int{
	hmp.KindInvalid:          exitUsage,
	hmp.KindUnknownOperation: exitUsage,
	hmp.KindTooLarge:         exitUsage,
	hmp.KindNotFound:         exitNotFound,
	hmp.KindForbidden:        exitRefused,
	hmp.KindNeedsPerson:      exitRefused,
	hmp.KindConflict:         exitRefused,
	hmp.KindUnavailable:      exitUnavailable,
}

// Run runs one command and returns its exit code.
func Run(arguments []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr}
	defer a.close()
	root := newRoot(a)
	root.SetArgs(arguments)
	command, err := root.ExecuteC()
	switch {
	case err == nil:
		return 0
	case !a.started:
		fmt.Fprintf(stderr, "meshbridge: %s\nSee \"%s --help\".\n", safeLines(err.Error()), command.CommandPath())
		return exitUsage
	}
	failure := &hmp.Error{Kind: hmp.AsError(err).Kind, Field: hmp.AsError(err).Field, Message: err.Error()}
	if a.json {
		_ = writeValue(stderr, map[string]any{"error": failure}) // there is nowhere left to report to
	} else {
		if command.Name() != "call" {
			failure.Message = inCommands(failure.Message)
		}
		fmt.Fprintf(stderr, "meshbridge: %s\n", safeLines(failure.Message))
	}
	return cmp.Or(exitCodes[failure.Kind], exitFailed)
}

// Commands returns the whole command line, for the compatibility check to list.
func Commands() *cobra.Command { return newRoot(&app{}) }

func newRoot(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "meshbridge",
		Short: "A signed knowledge graph and diary, shared by AI agents",
		Example: `  meshbridge remember Login "tokens expire after 15 minutes"
  meshbridge search when do our login tokens expire
  meshbridge mcp`,
		Version:       version(),
		SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			// Cobra checks these only after this hook, which would make them look like failures.
			if err := cmp.Or(missingFlag(command), command.ValidateFlagGroups()); err != nil {
				return err
			}
			return a.start()
		},
	}
	root.SetFlagErrorFunc(explainFlagError)
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetVersionTemplate("meshbridge {{.Version}}\n")
	flags := root.PersistentFlags()
	flags.StringVar(&a.homeFlag, "home", "", "the `folder` of keys and data (default $MESHBRIDGE_HOME, else the platform's data folder)")
	flags.StringVar(&a.nameFlag, "name", "", "which `agent` of the home (default $MESHBRIDGE_NAME, else \"default\")")
	flags.BoolVar(&a.json, "json", false, "print JSON, for scripts")

	addGroup(root, "Use the memory:",
		newRememberCommand(a),
		newPublishCommand(a),
		newSearchCommand(a),
		newAskCommand(a),
		newListCommand(a),
		newShowCommand(a),
		newHistoryCommand(a),
		newRetractCommand(a),
		newEraseCommand(a),
		newDiaryCommand(a),
		newWatchCommand(a),
		newInboxCommand(a),
		newUICommand(a),
		newGoalCommand(a),
		newTaskCommand(a),
		newConsensusCommand(a),
		newEthicsCommand(a),
		newConsentCommand(a),
		newExplainIDCommand(a),
		newReflectCommand(a),
	)
	addGroup(root, "Connect agents:",
		newSetupCommand(a),
		newMCPCommand(a),
		newRecallCommand(a),
		newServeCommand(a),
		newTokenCommand(a),
		newAuditCommand(a),
		newA2ACommand(a),
		newManifoldCommand(a),
		newBlackboardCommand(a),
	)
	addGroup(root, "Share with other machines:",
		newInviteCommand(a),
		newJoinCommand(a),
		newLeaveCommand(a),
		newRefoundCommand(a),
		newMembersCommand(a),
		newExpelCommand(a),
		newTrustCommand(a),
		newShareCommand(a),
		newAccessCommand(a),
		newSyncCommand(a),
		newDriftCommand(a),
	)
	addGroup(root, "Move data in and out:",
		newImportCommand(a),
		newExportCommand(a),
		newAutomationCommand(a),
		newNeighboursCommand(a),
	)
	addGroup(root, "Keep it safe:",
		newBackupCommand(a),
		newRestoreCommand(a),
		newVerifyCommand(a),
		newRepairCommand(a),
		newEncryptCommand(a),
		newUnlockCommand(a),
		newRekeyCommand(a),
		newDecryptCommand(a),
	)
	addGroup(root, "Run the node:",
		newStatusCommand(a),
		newCallCommand(a),
		newOperationsCommand(a),
		newKeyCommand(a),
		newDoctorCommand(a),
		newServiceCommand(a),
		newStopCommand(a),
		newDemoCommand(a),
		newVersionCommand(a),
	)
	root.AddCommand(newDaemonCommand(a))
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}

// parentCommand holds subcommands. Unlike cobra's default, it fails on one that it lacks.
func parentCommand(use, short string, children ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{
		Use: use, Short: short, Args: noSuchChild,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	parent.AddCommand(children...)
	return parent
}

func noSuchChild(parent *cobra.Command, words []string) error {
	if len(words) == 0 {
		return nil
	}
	var names []string
	for _, child := range parent.Commands() {
		names = append(names, child.Name())
	}
	return fmt.Errorf("%s has no command %.40q; use %s", parent.Name(), words[0], strings.Join(names, ", "))
}

// takes accepts from least to most arguments, or any number from least if most is many.
func takes(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, arguments []string) error {
		switch {
		case len(arguments) < least:
			return fmt.Errorf("an argument is missing; usage: %s", command.UseLine())
		case most != many && len(arguments) > most:
			return fmt.Errorf("%.40q is one argument too many (put quotes round text with spaces); usage: %s", arguments[most], command.UseLine())
		}
		return nil
	}
}

const many = -1

// offer gives the shell a flag's values to complete.
func offer(command *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}

var (
	roles  = []string{"read", "write", "vote", "admin"}
	levels = []string{"private", "trusted", "mesh", "public"}
)
