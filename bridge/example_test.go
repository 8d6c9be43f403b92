package bridge_test

import (
	"os"

	"github.com/meshbridge/meshbridge/bridge"
)

// This is the whole of the command's main function.
func ExampleMain() {
	os.Exit(bridge.Main())
}
