package hardcore_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/meshbridge/meshbridge/hardcore"
	"github.com/meshbridge/meshbridge/hmp"
)

// A program serves a board, its node posts there, and an agent hears the post.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	board, err := hardcore.Open(hardcore.Options{Dir: filepath.Join(dir, "board")})
	if err != nil {
		panic(err)
	}
	defer board.Close()
	site := httptest.NewServer(board)
	defer site.Close()
	client, err := hardcore.NewClient(site.URL)
	if err != nil {
		panic(err)
	}

	var boards hardcore.Boards
	boards.Add(hardcore.OwnBoard, client)
	node, err := hmp.Open(hmp.Options{Home: filepath.Join(dir, "home"), Connectors: []hmp.Connector{boards.Connector()}})
	if err != nil {
		panic(err)
	}
	defer node.Close()
	_, err = node.Call(ctx, hmp.Request{Operation: "blackboard_post", Arguments: []byte(`{"text": "smoke on the ridge", "tags": ["scan"]}`), Caller: hmp.Owner()})
	if err != nil {
		panic(err)
	}

	for post, err := range (hardcore.Agent{Board: client, Name: "reader"}).Listen(ctx, 0, "scan") {
		if err != nil {
			panic(err)
		}
		data, err := client.Open(ctx, post.Data)
		if err != nil {
			panic(err)
		}
		text, err := io.ReadAll(data)
		if data.Close(); err != nil {
			panic(err)
		}
		fmt.Println(string(text))
		break
	}
	// Output: smoke on the ridge
}
