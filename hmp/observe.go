package hmp

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp/internal/audit"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
)

type addressKey struct{}

// WithAddress tells the audit trail where the calls under a context come from.
func WithAddress(ctx context.Context, address string) context.Context {
	return context.WithValue(ctx, addressKey{}, address)
}

// NoteRefusal adds to the audit trail a request that a door turned away before any
// operation. route must be the door's own words, never the request's.
func (n *Node) NoteRefusal(ctx context.Context, caller Caller, route string, why ErrorKind) {
	n.note(ctx, audit.Act{Caller: caller.Name, Action: route, Outcome: string(why)})
}

func (n *Node) note(ctx context.Context, act audit.Act) {
	act.Address, _ = ctx.Value(addressKey{}).(string)
	n.audit.Note(act)
}

// observe returns what counts and audits a call, once. A stream may last for
// days, so it is noted as soon as it starts.
func (n *Node) observe(ctx context.Context, operation op.Operation, request *Request) (finish func(json.RawMessage, error)) {
	var once sync.Once
	started, caller := time.Now(), request.Caller
	finish = func(result json.RawMessage, err error) {
		once.Do(func() {
			act := audit.Act{Caller: caller.Name, Action: cmp.Or(operation.Name, "unknown"), Outcome: audit.OK}
			if err != nil {
				act.Outcome = string(AsError(err).Kind)
			}
			n.meter.count(act.Action, act.Outcome, time.Since(started))
			if strings.HasPrefix(operation.Name, "token_") {
				act.Subject = gjson.GetBytes(result, "name").Str
			}
			if !caller.Local || (!operation.ReadOnly && (operation.Role == RoleAdmin || operation.Destructive)) {
				n.note(ctx, act)
			}
		})
	}
	if stream := request.Stream; stream != nil {
		request.Stream = func(batch Batch) error {
			finish(nil, nil)
			return stream(batch)
		}
	}
	return finish
}
