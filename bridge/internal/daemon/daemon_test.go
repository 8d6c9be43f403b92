package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/meshbridge/meshbridge/hmp"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newAgent(t *testing.T) Agent {
	t.Helper()
	agent, err := Locate(filepath.Join(t.TempDir(), strings.Repeat("é ", 50)+"home"), "default")
	check(t, err)
	return agent
}

type serviceFunc func(context.Context, hmp.Request) (json.RawMessage, error)

func (f serviceFunc) Call(ctx context.Context, request hmp.Request) (json.RawMessage, error) {
	return f(ctx, request)
}

// start runs a daemon in this process, whose calls go to answer, and returns a client of it.
func start(t *testing.T, answer serviceFunc) (*Daemon, *Client) {
	t.Helper()
	d, err := Start(t.Context(), newAgent(t), Options{Node: hmp.Options{Logger: slog.New(slog.DiscardHandler)}})
	check(t, err)
	d.mu.Lock() // which each session takes before it reads the field
	d.service = answer
	d.mu.Unlock()
	client := NewClient(d.agent, "")
	t.Cleanup(func() {
		client.Close()
		check(t, d.Close())
	})
	return d, client
}

func TestARequestCrossesUnchanged(t *testing.T) {
	sent := hmp.Request{
		Operation: "echo", Arguments: []byte("{ \"z\": 9007199254740993, \"not JSON\xff"), RetryKey: "mine",
		Caller: hmp.Caller{Name: "é", Role: hmp.RoleVote, Local: true, Project: "p", ProjectInferred: true},
	}
	_, client := start(t, func(_ context.Context, got hmp.Request) (json.RawMessage, error) {
		if got.Operation != sent.Operation || got.Caller != sent.Caller || got.RetryKey != sent.RetryKey {
			t.Errorf("got %+v", got)
		}
		got.Progress(hmp.Progress{Done: 1, Total: 2, Message: "half"})
		got.Progress(hmp.Progress{Done: 2})
		return got.Arguments, nil
	})
	var notices []hmp.Progress
	sent.Progress = func(notice hmp.Progress) { notices = append(notices, notice) }
	result, err := client.Call(t.Context(), sent)
	if err != nil || string(result) != string(sent.Arguments) || !slices.Equal(notices, []hmp.Progress{{Done: 1, Total: 2, Message: "half"}, {Done: 2}}) {
		t.Errorf("got %q, %v, after %v", result, err, notices)
	}
}

func TestAnErrorCrossesUnchanged(t *testing.T) {
	want := hmp.Error{Kind: hmp.KindNeedsPerson, Field: "id", Message: "ask", Effect: "it goes"}
	_, client := start(t, func(context.Context, hmp.Request) (json.RawMessage, error) { return nil, &want })
	if _, err := client.Call(t.Context(), hmp.Request{}); err == nil || *hmp.AsError(err) != want {
		t.Errorf("got %#v", err)
	}
}

func TestCancellingOrHangingUpReachesTheOperation(t *testing.T) {
	begun, ended := make(chan struct{}), make(chan struct{})
	d, client := start(t, func(ctx context.Context, _ hmp.Request) (json.RawMessage, error) {
		begun <- struct{}{}
		<-ctx.Done()
		ended <- struct{}{}
		return nil, ctx.Err()
	})
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-begun; cancel() }()
	if _, err := client.Call(ctx, hmp.Request{}); hmp.AsError(err).Kind != hmp.KindUnavailable {
		t.Errorf("got %v", err)
	}
	<-ended

	go func() { <-begun; client.Close() }()
	if _, err := client.Call(t.Context(), hmp.Request{}); hmp.AsError(err).Kind != hmp.KindUnavailable {
		t.Errorf("got %v", err)
	}
	<-ended
	if _, running := d.agent.Probe(t.Context()); !running {
		t.Error("the daemon no longer answers")
	}
}

func TestALostReplyIsAskedForAgainWithTheSameKey(t *testing.T) {
	var d *Daemon
	var client *Client
	attempts := make(chan struct{}, maxHangUps)
	d, client = start(t, func(ctx context.Context, request hmp.Request) (json.RawMessage, error) {
		result, err := d.Node.Call(ctx, request)
		if attempts <- struct{}{}; len(attempts) < 3 {
			conn, _ := client.connection(ctx)
			conn.rpc.Close()
		}
		return result, err
	})
	_, err := client.Call(t.Context(), hmp.Request{Operation: "diary_write", Arguments: []byte(`{"content":"once"}`), Caller: hmp.Owner()})
	check(t, err)
	diary, err := d.Node.Call(t.Context(), hmp.Request{Operation: "diary_read", Caller: hmp.Owner()})
	check(t, err)
	if copies := strings.Count(string(diary), `"once"`); copies != 1 || len(attempts) != 3 {
		t.Errorf("%d copies after %d attempts", copies, len(attempts))
	}
}

func TestALargeMessageIsCopiedOnceEachWay(t *testing.T) {
	_, client := start(t, func(_ context.Context, request hmp.Request) (json.RawMessage, error) { return request.Arguments, nil })
	arguments := make([]byte, 32<<20)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	result, err := client.Call(t.Context(), hmp.Request{Arguments: arguments})
	runtime.ReadMemStats(&after)
	if copies := float64(after.TotalAlloc-before.TotalAlloc) / float64(len(arguments)); err != nil || len(result) != len(arguments) || copies > 2.5 {
		t.Errorf("%d bytes came back in %.1f copies: %v", len(result), copies, err)
	}
}

func TestASecondDaemonGivesWay(t *testing.T) {
	d, _ := start(t, nil)
	if _, err := Start(t.Context(), d.agent, d.options); !errors.Is(err, ErrRunning) {
		t.Errorf("got %v", err)
	}
}

func TestAGarbledFrameEndsOnlyItsConnection(t *testing.T) {
	d, client := start(t, nil)
	conn, err := d.agent.dial()
	check(t, err)
	defer conn.Close()
	_, err = conn.Write([]byte("GET / HTTP/1.1\r\n\r\n"))
	check(t, err)
	check(t, conn.SetReadDeadline(time.Now().Add(time.Minute)))
	_, err = conn.Read(make([]byte, 1))
	if failure, isNet := errors.AsType[net.Error](err); err == nil || (isNet && failure.Timeout()) {
		t.Errorf("the daemon did not hang up: %v", err)
	}
	_, err = client.Connect(t.Context())
	check(t, err)
}

func TestWhichBuildIsNewer(t *testing.T) {
	early, late := time.Unix(1, 0), time.Unix(2, 0)
	for _, pair := range [][2]Build{
		{{"1.10.0", early}, {"1.9.0", late}},
		{{"1.0.0", late}, {"1.0.0", early}},
		{{unversioned, late}, {"2.0.0", early}},
		{{"0.0.0-20260102000000-aaaaaaaaaaaa+dirty", early}, {"0.0.0-20260101000000-bbbbbbbbbbbb", late}},
	} {
		if newer, older := pair[0], pair[1]; !newer.NewerThan(older) || older.NewerThan(newer) || newer.NewerThan(newer) {
			t.Errorf("want only %v newer than %v", newer, older)
		}
	}
}

func TestTheLogStaysSmall(t *testing.T) {
	agent := newAgent(t)
	log, err := agent.OpenLog()
	check(t, err)
	defer log.Close()
	line := []byte(strings.Repeat("x", 4095) + "\n")
	for range 3*maxLogSize/len(line) + 1 {
		_, err := log.Write(line)
		check(t, err)
	}
	for path, want := range map[string]int{agent.LogPath(): len(line), agent.LogPath() + ".1": maxLogSize} {
		if content, err := os.ReadFile(path); err != nil || len(content) != want {
			t.Errorf("%s holds %d bytes, want %d: %v", filepath.Base(path), len(content), want, err)
		}
	}
}

func TestLeavingStaysForWorkButNotForAWait(t *testing.T) {
	d, err := Start(t.Context(), newAgent(t), Options{Node: hmp.Options{Logger: slog.New(slog.DiscardHandler)}})
	check(t, err)
	begun, outcomes := make(chan struct{}), make(chan error, 1)
	d.mu.Lock()
	d.service = serviceFunc(func(ctx context.Context, request hmp.Request) (json.RawMessage, error) {
		if begun <- struct{}{}; request.Operation == "wait" {
			<-ctx.Done()
		} else {
			<-d.Leaving().Done()
		}
		return []byte("{}"), ctx.Err()
	})
	d.mu.Unlock()
	conn, err := d.agent.connect(t.Context())
	check(t, err)
	call := func(operation, arguments string) {
		_, err := conn.call(t.Context(), hmp.Request{Operation: operation, Arguments: []byte(arguments)})
		outcomes <- err
	}
	go call("wait", `{"wait_seconds": 300}`)
	<-begun
	d.calls.Wait() // what Close stays for; it would hang here if the wait counted
	go call("work", `{"wait_seconds": 0}`)
	<-begun
	check(t, d.Close())
	if one, other := <-outcomes, <-outcomes; (one == nil) == (other == nil) || !errors.Is(errors.Join(one, other), errHungUp) {
		t.Errorf("got %v and %v; want an answer, and a hang-up that has the client ask again", one, other)
	}
}
