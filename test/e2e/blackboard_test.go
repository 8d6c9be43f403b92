package e2e_test

import (
	"io"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hardcore"
	"github.com/meshbridge/meshbridge/internal/testkit"
)

func TestTheBlackboardIsServedAndSurvivesAKill(t *testing.T) {
	t.Parallel()
	sandbox := testkit.NewSandbox(t, "home")
	start := func() (*hardcore.Client, func()) {
		line, kill := manifoldProcess(t, sandbox.Command("serve", "--port", "0", "--json", "--blackboard", "127.0.0.1:0"), "blackboard")
		client, err := hardcore.NewClient(gjson.Get(line, "blackboard").Str)
		check(t, err)
		return client, kill
	}
	board, kill := start()
	_, err := hardcore.Agent{Board: board, Name: "scanner"}.Post(t.Context(), hardcore.Message{Tags: []string{"scan"}, Data: strings.NewReader("lesion \x1b[2J found")})
	check(t, err)
	sandbox.Run("blackboard", "post", "seen", "--reply-to", "0", "--keep")
	kill()

	board, kill = start() // on another port, which the objects' URLs do not name
	if shown := sandbox.Run("blackboard", "read", "--tag", "scan"); !strings.Contains(shown, `lesion \x1b[2J found`) || strings.Contains(shown, "seen") {
		t.Errorf("the board reads:\n%s", shown)
	}
	post, err := board.Read(t.Context(), 1)
	check(t, err)
	content, err := board.Open(t.Context(), post.Data)
	check(t, err)
	defer content.Close()
	if text, _ := io.ReadAll(content); string(text) != "seen" || len(post.ReplyingTo) != 1 {
		t.Errorf("the reply is %+v, with %q", post, text)
	}
	sandbox.Run("blackboard", "keep", "0")
	if diary := sandbox.Run("diary", "show"); !strings.Contains(diary, "lesion") || !strings.Contains(diary, "seen") {
		t.Errorf("the diary reads:\n%s", diary)
	}
	kill()

	// From here on the board is not served.
	if said := sandbox.Run("blackboard", "erase", "0", "--yes"); !strings.Contains(said, "The diary keeps a copy") {
		t.Errorf("the erasure said:\n%s", said)
	}
	sandbox.Run("backup", "board.backup")
	sandbox.Run("restore", "--force", "board.backup")
	if verdict := sandbox.Run("verify"); !strings.Contains(verdict, "with 2 post(s)") {
		t.Errorf("verify said:\n%s", verdict)
	}
	start()
	if shown := sandbox.Run("blackboard", "read"); strings.Contains(shown, "lesion") || !strings.Contains(shown, "[erased]") || !strings.Contains(shown, "seen") {
		t.Errorf("the restored board reads:\n%s", shown)
	}
}
