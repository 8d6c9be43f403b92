package audit_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

func TestTheTrailSaysWhoDidWhatAndQuotesNothing(t *testing.T) {
	n := nodetest.New(t)
	token := n.Do("token_create", `{"role": "write", "name": "ci"}`).Get("token").Str
	n.Do("diary_write", `{"content": "the owner's everyday writes are records already"}`)
	caller, _ := n.Authenticate(t.Context(), token)
	remote := n.As(caller)
	for range 3 {
		remote.Do("diary_write", `{"content": "swordfish"}`)
	}
	remote.Refuses(hmp.KindNotFound, "concept_get", `{"concept": "swordfish"}`)
	remote.Refuses(hmp.KindUnknownOperation, "swordfish", `{}`)
	remote.Refuses(hmp.KindForbidden, "audit_read", `{}`)
	n.NoteRefusal(hmp.WithAddress(t.Context(), "192.0.2.7"), hmp.Caller{}, "/mcp", hmp.KindUnauthenticated)

	n = n.Reopen()
	trail := n.Do("audit_read", `{}`)
	nodetest.Expect(t, trail, "entries.#.[caller,address,action,subject,outcome,count]", `[["192.0.2.7","/mcp","unauthenticated",1],`+
		`["token:ci","audit_read","forbidden",1],["token:ci","unknown","unknown_operation",1],["token:ci","concept_get","not_found",1],`+
		`["token:ci","diary_write","ok",3],["owner","token_create","ci","ok",1]]`)
	if strings.Contains(trail.Raw, token) || strings.Contains(trail.Raw, "swordfish") {
		t.Errorf("the trail quotes a call: %s", trail)
	}
	nodetest.Expect(t, n.Do("audit_read", `{"caller": "token:ci", "failed": true}`), "entries.#", "3")
	n.As(hmp.Caller{Name: "token:admin", Role: hmp.RoleAdmin, Sees: hmp.Mesh}).Refuses(hmp.KindForbidden, "audit_read", `{}`)
}

func TestRepeatsMergeForAMinuteAndPagesJoinUp(t *testing.T) {
	clock := nodetest.NewClock(time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC))
	n := nodetest.New(t, clock.Use)
	for _, later := range []time.Duration{0, 30 * time.Second, 31 * time.Second} {
		n = n.Reopen()
		clock.Set(clock.Now().Add(later))
		n.NoteRefusal(t.Context(), hmp.Caller{}, "again", hmp.KindForbidden)
	}
	nodetest.Expect(t, n.Do("audit_read", `{}`), "entries.#.count", "[1,2]")

	for i := range 250 {
		n.NoteRefusal(t.Context(), hmp.Caller{Name: fmt.Sprint(i)}, "many", hmp.KindForbidden)
	}
	want := 249
	for cursor := ""; ; {
		page := n.Do("audit_read", `{"action": "many", "limit": 33, "cursor": %s}`, cursor)
		for _, e := range page.Get("entries").Array() {
			nodetest.Expect(t, e, "caller", fmt.Sprintf(`"%d"`, want))
			want--
		}
		if cursor = page.Get("next_cursor").Str; cursor == "" {
			break
		}
	}
	if want != -1 {
		t.Errorf("%d entries were never listed", want+1)
	}
}
