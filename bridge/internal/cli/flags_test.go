package cli

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/meshbridge/meshbridge/bridge/internal/daemon"
	"github.com/meshbridge/meshbridge/hmp"
)

func TestLengthsOfTime(t *testing.T) {
	for typed, want := range map[string]string{
		"10": "10s", "0.5": "500ms", "0": "0", "90s": "1m30s", "10m": "10m", "2h": "2h", "1h10m": "1h10m", "7d": "168h", "0.5d": "12h",
		"": "", "soon": "", "-1": "", "-2d": "", "1h2d": "", "999999d": "", "NaN": "",
	} {
		var s span
		if err := s.Set(typed); (err != nil) != (want == "") || (err == nil && s.String() != want) {
			t.Errorf("%q: got %s, %v; want %q", typed, s.String(), err, want)
		}
	}
}

func TestTimesAreReadAsTheyArePrinted(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.FixedZone("", 2*60*60))
	for typed, want := range map[string]string{
		"2026-03-01 09:30": "2026-03-01T09:30:00+02:00", "2026-03-01T09:30:05": "2026-03-01T09:30:05+02:00", "2d": "2026-03-08T12:00:00+02:00",
		"2026-03-01T09:30:00Z": "2026-03-01T09:30:00Z", "2026-03-01": "2026-03-01", "2026": "2026", "": "",
	} {
		if got := ago.resolve(typed, now); got != want {
			t.Errorf("%q: got %s, want %s", typed, got, want)
		}
	}
	if got := hence.resolve("90m", now); got != "2026-03-10T13:30:00+02:00" {
		t.Errorf("in 90m: got %s", got)
	}
}

func TestAFlagMeansTheSameInEveryCommand(t *testing.T) {
	types := map[string]string{"wait": "duration", "timeout": "duration", "deadline": "time", "as-of": "time", "dry-run": "bool", "yes": "bool"}
	letters := map[string]string{"limit": "n", "yes": "y", "description": "d"}
	var visit func(*cobra.Command)
	visit = func(command *cobra.Command) {
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			wantType, typed := types[flag.Name]
			wantLetter, lettered := letters[flag.Name]
			if (typed && flag.Value.Type() != wantType) || (lettered && flag.Shorthand != wantLetter) || strings.HasSuffix(flag.Name, "seconds") || flag.Name == "tags" {
				t.Errorf("%s --%s is unlike the others", command.CommandPath(), flag.Name)
			}
		})
		for _, child := range command.Commands() {
			visit(child)
		}
	}
	visit(newRoot(&app{}))
}

func TestAdviceNamesCommands(t *testing.T) {
	const kept = `"say \"iqp_query\""; open notes/task_list or task_list.txt, or meshbridge call task_get; `
	if got := inCommands(kept + "try iqp_query."); got != kept+`try "meshbridge search".` {
		t.Errorf("got %s", got)
	}
	operations := map[string]bool{}
	for _, operation := range hmp.Operations() {
		operations[operation.Name] = true
	}
	for operation, words := range commandsFor {
		if command, _, _ := newRoot(&app{}).Find(strings.Fields(words)); !operations[operation] || command.CommandPath() != "meshbridge "+words {
			t.Errorf("there is no operation %s, or no command %s", operation, words)
		}
	}
}

func TestANewNameIsPointedOut(t *testing.T) {
	home := t.TempDir()
	first, _ := daemon.Locate(home, "agent1")
	slip, _ := daemon.Locate(home, "agnet1")
	before := newcomerNote(first)
	if err := os.MkdirAll(first.Dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if note := newcomerNote(slip); before+newcomerNote(first) != "" || !strings.Contains(note, "new agent, agnet1") || !strings.Contains(note, "(agent1)") {
		t.Errorf("got %q, %q and %q", before, newcomerNote(first), note)
	}
}
