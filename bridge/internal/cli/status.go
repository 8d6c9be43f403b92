package cli

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/bridge/internal/daemon"
)

func newStatusCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "Show the agent's identity, mesh, peers and daemon", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			status, err := a.call(command.Context(), "mesh_status", fields{"max_bytes": pageBytes})
			if err != nil {
				return err
			}
			info, err := a.client.Connect(command.Context())
			if err != nil {
				return err
			}
			report := fields{"home": a.agent.Home, "daemon": fields{"pid": info.PID, "version": info.Version, "url": info.URL, "log": a.agent.LogPath()}}
			if err := json.Unmarshal(status, &report); err != nil {
				return err
			}
			return a.printValue(report, func(p printer) { printStatus(p, gjson.ParseBytes(status), a.agent, info) })
		},
	}
}

func printStatus(p printer, status gjson.Result, agent daemon.Agent, info daemon.Info) {
	p.line("Agent    %s, %s", status.Get("name"), status.Get("did"))
	p.line("Home     %s", agent.Home)
	p.line("Records  %d", status.Get("records").Int())
	p.line("Mesh     %s", status.Get("mesh.id"))
	p.line("Voting   %s; your weight is %s", counted(status.Get("mesh.seated").Int(), "seat"), status.Get("mesh.weight"))
	p.line("Daemon   process %d, %s", info.PID, joinPresent(", ", info.Version, labelled("serving at", info.URL)))
	for _, address := range status.Get("mesh.addresses").Array() {
		p.line("Address  %s", address)
	}
	for _, problem := range status.Get("mesh.problems").Array() {
		p.line("Problem  %s", problem)
	}
	printCoreStatus(p, status.Get("core"))
	p.line("Mode     %s, with %s", status.Get("mode"), counted(status.Get("peers.#").Int(), "peer"))
	if status.Get("mode").Str == "emergency" {
		p.line("         the seats that are online weigh too little to decide a vote")
	}
	for _, peer := range status.Get("peers").Array() {
		printPeer(p, peer)
	}
}

func printPeer(p printer, peer gjson.Result) {
	p.line("Peer     %s", who(peer))
	p.line("         %s; %s", syncState(peer), standing(peer))
	roles, capabilities := strings.Join(texts(peer.Get("roles")), ", "), strings.Join(texts(peer.Get("capabilities")), ", ")
	if claims := joinPresent("; ", labelled("the roles", roles), labelled("the capabilities", capabilities)); claims != "" {
		p.line("         claims %s", claims)
	}
	if problem := peer.Get("problem"); problem.Exists() {
		p.line("         problem: %s", problem)
	}
}

func syncState(peer gjson.Result) string {
	switch {
	case !peer.Get("online").Bool() && !peer.Get("last_met").Exists():
		return "offline, never met directly"
	case !peer.Get("online").Bool():
		return "offline, last met " + when(peer.Get("last_met"))
	case peer.Get("status").Str != "member":
		return "online, for queries only"
	case !peer.Get("in_sync").Bool():
		return fmt.Sprintf("online, digests differ: %d to receive and %d to send", peer.Get("to_receive").Int(), peer.Get("to_send").Int())
	case peer.Get("selective").Bool():
		return "in sync: digests equal over a selection of " + counted(peer.Get("shared").Int(), "record")
	}
	return "in sync: digests equal over " + counted(peer.Get("shared").Int(), "record")
}
