package manifold_test

import (
	"context"
	"log"
	"os"
	"os/signal"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/manifold"
)

// A node answers a hub's tasks until it is interrupted, and its own operations can reach the hub's agents.
func Example() {
	agent, err := manifold.New(manifold.Options{
		Name: "memory",
		Hubs: []manifold.Hub{{URL: "ws://127.0.0.1:8768", Role: hmp.RoleRead, Sees: hmp.Public}},
	})
	if err != nil {
		log.Fatal(err)
	}
	node, err := hmp.Open(hmp.Options{Home: "memory", Connectors: []hmp.Connector{agent.Connector()}})
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := agent.Run(ctx, node); err != nil {
		log.Print(err)
	}
}
