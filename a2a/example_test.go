package a2a_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/meshbridge/meshbridge/a2a"
	"github.com/meshbridge/meshbridge/hmp"
)

// One node serves A2A, and another calls it.
func Example() {
	home, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(home)
	library, err := hmp.Open(hmp.Options{Home: home, Name: "library"})
	if err != nil {
		panic(err)
	}
	defer library.Close()
	server, err := a2a.NewServer(library, a2a.Options{Name: "library"})
	if err != nil {
		panic(err)
	}
	defer server.Close()

	// With no Guard, anyone who reaches the port is this caller.
	visitor := hmp.Caller{Name: "visitor", Role: hmp.RoleWrite, Sees: hmp.Public}
	mux := http.NewServeMux()
	server.Mount(mux, a2a.Gate{Caller: func(*http.Request) hmp.Caller { return visitor }})
	site := httptest.NewServer(mux)
	defer site.Close()

	agents := a2a.NewConnector(map[string]a2a.Remote{"library": {URL: site.URL}})
	reader, err := hmp.Open(hmp.Options{Home: home, Name: "reader", Connectors: []hmp.Connector{agents}})
	if err != nil {
		panic(err)
	}
	defer reader.Close()
	result, err := reader.Call(context.Background(), hmp.Request{
		Operation: "a2a_send", Arguments: []byte(`{"agent": "library", "text": "remember the gate is shut"}`), Caller: hmp.Owner(),
	})
	if err != nil {
		panic(err)
	}
	var task struct{ State string }
	if err := json.Unmarshal(result, &task); err != nil {
		panic(err)
	}
	fmt.Println(task.State)
	// Output: completed
}
