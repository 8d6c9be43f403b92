package graphql

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	gqlerrors "github.com/graph-gophers/graphql-go/errors"
	"github.com/graph-gophers/graphql-go/trace/noop"
	"github.com/graph-gophers/graphql-go/trace/tracer"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/bridge/internal/gateway/web"
	"github.com/meshbridge/meshbridge/hmp"
)

// A query is charged as it runs, so aliases and fragments can't hide its cost.
// Each field costs 1, and so do bytesPerUnit of what is asked, read or answered.
const (
	mostCost     = 50_000
	callCost     = 25
	walkCost     = 1000 // a search or a piece of reasoning, which may cover much of the store
	bytesPerUnit = 200

	// replyBytes is the size of each call's reply. A text is cut at a quarter of it.
	replyBytes = 64_000
	mostItems  = 1000
)

// A session is one query under way.
type session struct {
	ctx     context.Context
	stop    context.CancelCauseFunc
	service hmp.Service
	caller  hmp.Caller
	cost    atomic.Int64

	mu       sync.Mutex
	concepts map[conceptKey]*concept
}

type sessionKey struct{}

func newSession(ctx context.Context, service hmp.Service, caller hmp.Caller) *session {
	s := &session{service: service, caller: caller, concepts: map[conceptKey]*concept{}}
	s.ctx, s.stop = context.WithCancelCause(context.WithValue(ctx, sessionKey{}, s))
	return s
}

func sessionOf(ctx context.Context) *session { return ctx.Value(sessionKey{}).(*session) }

func (s *session) charge(units int) {
	if s.cost.Add(int64(units)) > mostCost && s.ctx.Err() == nil {
		s.stop(&hmp.Error{Kind: hmp.KindTooLarge, Message: fmt.Sprintf("the query costs more than %d; ask for fewer items with first, or for fewer levels", mostCost)})
	}
}

// call runs an operation. Nil arguments count as left out.
func (s *session) call(operation string, cost int, arguments web.Arguments) (gjson.Result, error) {
	if s.ctx.Err() != nil {
		return gjson.Result{}, s.ctx.Err()
	}
	arguments["max_bytes"] = replyBytes
	encoded := arguments.JSON()
	if s.charge(cost + len(encoded)/bytesPerUnit); s.ctx.Err() != nil {
		return gjson.Result{}, s.ctx.Err()
	}
	result, err := s.service.Call(s.ctx, hmp.Request{Operation: operation, Arguments: encoded, Caller: s.caller})
	if err != nil {
		return gjson.Result{}, failure{hmp.AsError(err)}
	}
	s.charge(len(result) / bytesPerUnit)
	return gjson.ParseBytes(result), nil
}

// gather calls an operation until it has as many items of a list as wanted, and returns the last cursor.
func (s *session) gather(operation, list string, cost int, wanted int32, arguments func(left int) web.Arguments) (items []item, next *string, err error) {
	if err := checkFirst(wanted); err != nil {
		return nil, nil, err
	}
	for len(items) < int(wanted) {
		asked := arguments(int(wanted) - len(items))
		if next != nil {
			asked["cursor"] = next
		}
		page, err := s.call(operation, cost, asked)
		if err != nil {
			return nil, nil, err
		}
		items = append(items, item{s, page}.list(list)...)
		if next = (item{s, page}).optional("next_cursor"); next != nil {
			continue
		}
		if page.Get("partial").Bool() && len(items) < int(wanted) {
			// A short list would pass for the whole answer.
			return nil, nil, failure{&hmp.Error{Kind: hmp.KindTooLarge, Message: page.Get("suggestion").Str}}
		}
		break
	}
	return items[:min(len(items), int(wanted))], next, nil
}

func checkFirst(first int32) error {
	if first < 1 || first > mostItems {
		return failure{hmp.AsError(web.Invalid("first", fmt.Sprint("must be from 1 to ", mostItems)))}
	}
	return nil
}

// A failure carries an error's kind into GraphQL's errors.
type failure struct{ cause *hmp.Error }

func (f failure) Error() string { return f.cause.Message }

// Extensions is called by the library.
func (f failure) Extensions() map[string]any { return map[string]any{"kind": f.cause.Kind} }

// tollgate charges for every field, those of the schema's own description included.
type tollgate struct{ noop.Tracer }

// TraceField implements tracer.Tracer.
func (tollgate) TraceField(ctx context.Context, _, _, _ string, _ bool, _ map[string]any) (context.Context, tracer.FieldFinishFunc) {
	sessionOf(ctx).charge(1)
	return ctx, func(*gqlerrors.QueryError) {}
}
