// Surface prints what users can rely on besides the Go API, one fact to a line:
// operations, commands, settings and routes. test/compat holds them to what was released.
//
// A line that ends in " required" is a demand on the user, and so may go but
// never appear for something that exists. Any other is a promise, and may only appear.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/meshbridge/meshbridge/bridge/internal/cli"
	"github.com/meshbridge/meshbridge/hmp"
)

func main() {
	scratch, err := os.MkdirTemp("", "meshbridge-surface")
	if err != nil {
		log.Fatal(err)
	}
	for _, operation := range hmp.Operations() {
		listOperation(operation)
	}
	listCommand(cli.Commands())
	if err := errors.Join(listSettings(scratch), listRoutes(scratch), os.RemoveAll(scratch)); err != nil {
		log.Fatal(err)
	}
}

func fact(format string, values ...any) { fmt.Printf(format+"\n", values...) }

// need records whether something must be given.
func need(subject string, required bool) {
	if required {
		fact("%s required", subject)
	} else {
		fact("%s optional", subject)
	}
}
