package tokens_test

import (
	"strings"
	"testing"
	"time"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nodetest"
)

func TestATokenWorksUntilItIsRevokedOrExpires(t *testing.T) {
	clock := nodetest.NewClock(time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC))
	n := nodetest.New(t, clock.Use)
	lasting := n.Do("token_create", `{"role": "write", "name": "ci"}`).Get("token").Str
	brief := n.Do("token_create", `{"role": "read", "see": "public", "expires": "2026-03-01"}`).Get("token").Str
	n = n.Reopen()
	if caller, err := n.Authenticate(t.Context(), lasting); err != nil || caller != (hmp.Caller{Name: "token:ci", Role: hmp.RoleWrite, Sees: hmp.Mesh}) {
		t.Errorf("caller %+v, error %v", caller, err)
	}
	if caller, err := n.Authenticate(t.Context(), brief); err != nil || caller.Sees != hmp.Public {
		t.Errorf("caller %+v, error %v", caller, err)
	}
	if list := n.Do("token_list", `{}`); strings.Contains(list.Raw, lasting) || list.Get("tokens.#").Int() != 2 {
		t.Errorf("list: %s", list)
	}
	n.Refuses(hmp.KindConflict, "token_create", `{"role": "read", "name": "ci"}`)

	n.Do("token_revoke", `{"name": "ci"}`)
	clock.Set(clock.Now().AddDate(0, 0, 1))
	for _, token := range []string{lasting, brief, ""} {
		if _, err := n.Authenticate(t.Context(), token); err == nil || hmp.AsError(err).Kind != hmp.KindUnauthenticated {
			t.Errorf("token %q: %v", token, err)
		}
	}
}

func TestOnlyAPersonMakesTokensAndNoneWiderThanTheirOwn(t *testing.T) {
	n := nodetest.New(t)
	admin := hmp.Caller{Name: "token:admin", Role: hmp.RoleAdmin, Sees: hmp.Mesh}
	n.As(admin).Refuses(hmp.KindNeedsPerson, "token_create", `{"role": "read"}`)
	admin.Person = true
	n.As(admin).Refuses(hmp.KindForbidden, "token_create", `{"role": "read", "see": "private"}`)
}
