package mcp_test

import (
	"context"
	"log"
	"net/http"
	"os"
	"strings"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/mcp"
)

// A host starts the program, and its model gets the core tools.
func ExampleServeStdio() {
	node, err := hmp.Open(hmp.Options{Home: "memory"})
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()

	model := hmp.Caller{Name: "assistant", Role: hmp.RoleVote, Sees: hmp.Private, Local: true}
	if err := mcp.ServeStdio(context.Background(), node, model, mcp.Options{}, os.Stdin, os.Stdout); err != nil {
		log.Print(err)
	}
}

// The endpoint admits the bearer tokens that the operation token_create makes.
func ExampleNewHandler() {
	node, err := hmp.Open(hmp.Options{Home: "memory"})
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()

	type callerKey struct{}
	callerOf := func(r *http.Request) hmp.Caller { return r.Context().Value(callerKey{}).(hmp.Caller) }
	tools, err := mcp.NewHandler(node, callerOf, mcp.Options{Toolsets: []string{"core", "work"}})
	if err != nil {
		panic(err)
	}
	guarded := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx := hmp.WithAddress(r.Context(), r.RemoteAddr)
		caller, err := node.Authenticate(ctx, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		if err != nil {
			node.NoteRefusal(ctx, hmp.Caller{}, "/mcp", hmp.AsError(err).Kind)
			http.Error(w, err.Error(), http.StatusUnauthorized)
			return
		}
		tools.ServeHTTP(w, r.WithContext(context.WithValue(ctx, callerKey{}, caller)))
	})
	log.Print(http.ListenAndServe("127.0.0.1:8080", http.MaxBytesHandler(guarded, 4<<20)))
}
