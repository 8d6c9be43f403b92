package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

func newTokenCommand(a *app) *cobra.Command {
	return parentCommand("token", "Manage the bearer tokens of HTTP callers",
		newTokenCreateCommand(a), newTokenListCommand(a), newTokenRevokeCommand(a))
}

func newTokenCreateCommand(a *app) *cobra.Command {
	var role, see, project string
	var allow []string
	command := &cobra.Command{
		Use:   "create [LABEL] --role ROLE",
		Short: "Make a token, and print it this once",
		Long:  "Make a token, and print it this once. Its label names the caller in every record that it writes.",
		Example: `  TOKEN=$(meshbridge token create --role write)
  meshbridge token create dashboard --role read --see public --expires 30d
  meshbridge token create ci --role write --allow core,events_read --project payroll`,
		Args: takes(0, 1),
		RunE: func(command *cobra.Command, words []string) error {
			arguments := fields{"role": role, "see": see, "allow": strings.Fields(strings.Join(allow, " ")), "project": project}.withFlags(command, "expires")
			if len(allow) == 0 {
				delete(arguments, "allow")
			}
			// A shell variable that turns out empty must not make a token with no scope.
			for flag, value := range map[string]string{"allow": strings.Join(allow, ""), "project": project} {
				if command.Flag(flag).Changed && value == "" {
					return invalid("--%s: is empty; give a value, or leave the flag out", flag)
				}
			}
			if len(words) > 0 {
				arguments["name"] = words[0]
			}
			return a.run(command.Context(), "token_create", arguments, func(p printer, token gjson.Result) {
				p.line("%s", token.Get("token"))
				if isTerminal(a.stdout) {
					a.note("Token %s has the %s role and sees %s. It will not be shown again.", token.Get("name"), token.Get("role"), token.Get("sees"))
				}
			})
		},
	}
	command.Flags().StringVar(&role, "role", "", "the `role` of its caller: read, write, vote or admin")
	command.Flags().StringVar(&see, "see", "", "the most private `level` that it may read: public, mesh (the default), trusted or private")
	addMomentFlag(command, "expires", hence, "the `time` when it stops working")
	command.Flags().StringSliceVar(&allow, "allow", nil, "the only operations and toolsets that it may use, as `names` with commas between")
	command.Flags().StringVar(&project, "project", "", "confine it to this `project`")
	cobra.CheckErr(command.MarkFlagRequired("role"))
	offer(command, "role", roles...)
	offer(command, "see", levels...)
	return command
}

func newTokenListCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the tokens' labels, roles, levels and scopes", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.run(command.Context(), "token_list", nil, func(p printer, result gjson.Result) {
				tokens := result.Get("tokens").Array()
				if len(tokens) == 0 {
					p.line("There are no tokens. Make one with: meshbridge token create --role write")
					return
				}
				p.table(func(p printer) {
					p.line("LABEL\tROLE\tSEES\tALLOWED\tPROJECT\tCREATED\tEXPIRES")
					for _, token := range tokens {
						var allowed []string
						for _, name := range token.Get("allow").Array() {
							allowed = append(allowed, name.Str)
						}
						p.line("%s\t%s\t%s\t%s\t%s\t%s\t%s", token.Get("name"), token.Get("role"), token.Get("sees"),
							cmp.Or(strings.Join(allowed, ","), "all"), cmp.Or(token.Get("project").Str, "any"), when(token.Get("created_at")), when(token.Get("expires")))
					}
				})
			})
		},
	}
}

func newTokenRevokeCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "revoke LABEL", Short: "Stop a token working; what it wrote stays", Args: takes(1, 1),
		Example: "  meshbridge token revoke dashboard",
		RunE: func(command *cobra.Command, words []string) error {
			return a.run(command.Context(), "token_revoke", fields{"name": words[0]}, func(p printer, token gjson.Result) {
				p.line("Revoked %s.", token.Get("name"))
			})
		},
	}
}
