package cli

import (
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

func newInviteCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "invite", Short: "Print a single-use code that lets another machine into the mesh", Args: cobra.NoArgs,
		Long: "Print a single-use code that lets another machine into the mesh. Unless --host is a loopback\n" +
			"address, the node listens on every interface from then on.",
		Example: `  meshbridge invite
  meshbridge invite --device
  meshbridge invite --host desk.example.org:4001 --expires 24h`,
		RunE: func(command *cobra.Command, _ []string) error {
			arguments := fields{}.withFlags(command, "device", "seat", "trust", "host").withSpan(command, "expires", "expires_in_seconds")
			return a.run(command.Context(), "mesh_invite", arguments, func(p printer, invitation gjson.Result) {
				explainInvitation(printer{a.stderr}, invitation)
				p.line("%s", invitation.Get("code"))
			})
		},
	}
	flags := command.Flags()
	flags.Bool("device", false, "it is your own other machine: share everything, private records too")
	flags.Bool("seat", false, "also propose a seat on the voting roll for the joiner")
	flags.Float64("trust", 0, "your `rating` of the joiner, from 0 to 1 (default 0.7, or 1 for a device)")
	flags.String("host", "", "the `address` at which the joiner reaches this machine: a name or IP, and :PORT to choose the port")
	addSpanFlag(command, "expires", time.Hour, "how long the code lasts")
	return command
}

func explainInvitation(p printer, invitation gjson.Result) {
	p.line("The code works once, until %s, for whoever has it. You will trust them %s.", when(invitation.Get("expires")), invitation.Get("trust"))
	if invitation.Get("device").Bool() {
		p.line("It links a device, which gets ALL your records, private ones too.")
	}
	if invitation.Get("seat").Bool() {
		p.line("The joiner will be proposed for a seat. With two seats, nothing is decided unless both vote.")
	}
	p.line("This machine must stay on, and be reachable at one of:")
	for _, address := range invitation.Get("addresses").Array() {
		p.line("  %s", address)
	}
	p.line("On the other machine, run \"meshbridge join\" with the code:")
}

func newJoinCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "join CODE", Short: "Join the mesh of the machine that made a code", Args: takes(1, many),
		Long: "Move every agent of this home into the inviter's mesh. It shows whose mesh that is, and asks first.\n" +
			"All that the home holds stays, and what it published before is shared only with --share.",
		Example: "  meshbridge join CODE\n  meshbridge join CODE --share --yes",
		RunE: func(command *cobra.Command, words []string) error {
			// A code that was wrapped on its way comes as several words.
			arguments := fields{"code": strings.Join(words, ""), "dry_run": true}.withFlags(command, "trust", "share")
			offer, err := a.call(command.Context(), "mesh_join", arguments)
			if err != nil {
				return err
			}
			describe := func(p printer) { describeOffer(p, gjson.ParseBytes(offer), isSet(command, "share")) }
			if isSet(command, "yes") && !a.json {
				describe(printer{a.stderr})
			}
			if err := a.confirm(command, describe); err != nil {
				return err
			}
			arguments["dry_run"] = false
			return a.run(command.Context(), "mesh_join", arguments, printJoined)
		},
	}
	command.Flags().Bool("share", false, "also share what this agent published before")
	command.Flags().Float64("trust", 0, "your `rating` of the inviter, from 0 to 1 (default 0.7, or 1 for a device)")
	addYesFlag(command)
	return command
}

func describeOffer(p printer, offer gjson.Result, share bool) {
	p.line("The invitation is from %s,", claimant(offer.Get("inviter").Str, offer.Get("inviter_name").Str))
	p.line("to mesh %s, which has %s.", offer.Get("mesh"), counted(offer.Get("members").Int(), "member"))
	p.line("Every agent of this home moves there, and keeps what it holds.")
	if left := offer.Get("leaves").Int(); left > 0 {
		p.line("The home leaves its present mesh, and stops syncing with %s there.", counted(left, "member"))
	}
	if share {
		p.line("What this agent published before will be shared with the new mesh.")
	} else {
		p.line("What this agent published before is not shared with the other members, unless you pass --share.")
	}
	if offer.Get("device").Bool() {
		p.line("This links a DEVICE: the inviter gets ALL your records, private ones too. Agree only if it is your own machine.")
	}
}

func printJoined(p printer, result gjson.Result) {
	p.line("Joined mesh %s.", result.Get("mesh"))
	if shared := result.Get("shared").Int(); shared > 0 {
		p.line("Shared %s from before.", counted(shared, "statement"))
	}
	if result.Get("in_sync").Bool() {
		p.line("In sync with the inviter.")
	} else {
		p.line("The first sync goes on in the background; \"meshbridge status\" shows how far it is.")
	}
}

func newLeaveCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "leave", Short: "Take this home out of its mesh; both sides keep what they hold", Args: cobra.NoArgs,
		Example: "  meshbridge leave\n  meshbridge leave --yes",
		RunE: func(command *cobra.Command, _ []string) error {
			err := a.confirm(command, func(p printer) {
				p.line("Every agent of this home leaves the mesh. Both sides keep what they hold, and coming back takes a new invitation.")
			})
			if err != nil {
				return err
			}
			return a.run(command.Context(), "mesh_leave", nil, func(p printer, result gjson.Result) {
				p.line("Left mesh %s.", result.Get("left"))
				if told := result.Get("told").Int(); told > 0 {
					p.line("Told %s, who will pass it on.", counted(told, "member"))
				} else {
					p.line("No member was online to hear of it. They will see this agent as offline until they expel it.")
				}
			})
		},
	}
	addYesFlag(command)
	return command
}
