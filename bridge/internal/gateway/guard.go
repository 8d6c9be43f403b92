package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/meshbridge/meshbridge/bridge/internal/gateway/issuer"
	"github.com/meshbridge/meshbridge/bridge/internal/gateway/stream"
	"github.com/meshbridge/meshbridge/bridge/internal/gateway/web"
	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/nesting"
)

const (
	// bodyTime is how long a client may take to send its body.
	bodyTime = time.Minute
	// recheckEvery is how long a request outlives its token, at most.
	recheckEvery = time.Second
)

// callerOf returns the caller that guard has checked.
func callerOf(r *http.Request) hmp.Caller { return web.PassOf(r).Caller }

// A refusal answers a request whose token is missing or not valid.
type refusal func(http.ResponseWriter, *http.Request, *hmp.Error)

// guard admits a request that has a valid token, is within its caller's rate and has a body within the limit.
func (g *gateway) guard(next http.Handler) http.Handler { return g.guardWith(g.challenge, next) }

// guardWith is guard for a protocol that refuses a token in its own words.
func (g *gateway) guardWith(refuseToken refusal, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		token := bearerToken(r)
		caller, err := g.authenticate(r.Context(), token)
		visitOf(r).caller = caller.Name
		if tooFast := g.limits.admit(caller.Name, visitOf(r).address); tooFast != nil {
			err = tooFast
		}
		var release func()
		if err == nil {
			release, err = g.held.hold(holderOf(caller.Name, ""), r)
		}
		var body []byte
		if err == nil {
			defer release()
			body, err = g.readBody(w, r)
		}
		if err != nil {
			failure := hmp.AsError(err)
			if g.node.NoteRefusal(r.Context(), caller, r.Pattern, failure.Kind); failure.Kind == hmp.KindUnauthenticated {
				refuseToken(w, r, failure)
			} else {
				web.WriteProblem(w, failure)
			}
			return
		}
		setReadDeadline(w, time.Time{})
		ctx, end := g.whileValid(r.Context(), caller, token)
		defer end()
		r = r.WithContext(ctx)
		r.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, r)
	})
}

// open is for a route that needs no token.
func (g *gateway) open(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := g.limits.admit("", visitOf(r).address); err != nil {
			web.WriteProblem(w, err)
			return
		}
		release, err := g.held.hold(holderOf("", visitOf(r).address), r)
		if err != nil {
			web.WriteProblem(w, err)
			return
		}
		defer release()
		next.ServeHTTP(w, r)
	})
}

func (g *gateway) authenticate(ctx context.Context, token string) (hmp.Caller, error) {
	if g.issuer != nil && issuer.IsJWT(token) {
		return g.issuer.Authenticate(ctx, token)
	}
	return g.node.Authenticate(ctx, token)
}

// whileValid returns an admitted request's context, which ends once its token
// has expired or been revoked. So no door's stream or wait outlasts its token.
func (g *gateway) whileValid(parent context.Context, caller hmp.Caller, token string) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	check := func() error {
		_, err := g.authenticate(ctx, token)
		return err
	}
	// Most requests are over before this starts.
	watch := time.AfterFunc(recheckEvery, func() {
		for ticks := time.Tick(recheckEvery); ctx.Err() == nil; {
			if err := check(); err != nil {
				cancel(err)
			}
			select {
			case <-ticks:
			case <-ctx.Done():
			}
		}
	})
	return web.WithPass(ctx, web.Pass{Caller: caller, Check: check}), func() {
		watch.Stop()
		cancel(nil)
	}
}

// challenge refuses a token as RFC 6750 says, and shows an MCP client where to get one.
func (g *gateway) challenge(w http.ResponseWriter, r *http.Request, cause *hmp.Error) {
	challenge := `Bearer realm="meshbridge"`
	if bearerToken(r) != "" {
		challenge += `, error="invalid_token"`
	}
	if g.issuer != nil {
		challenge += ", " + g.issuer.Challenge(r.URL.Path)
	}
	w.Header().Set("WWW-Authenticate", challenge)
	web.WriteProblem(w, cause)
}

func bearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return stream.OfferedToken(r)
	}
	return strings.TrimSpace(token)
}

// readBody reads it all before any door does, so that every route refuses a
// large body alike, whether or not its length was declared.
func (g *gateway) readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "identity") {
		return nil, web.Invalid("Content-Encoding", "is not supported; send the body uncompressed")
	}
	limit := g.options.MaxBodyBytes
	if r.ContentLength <= limit {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
		if err == nil {
			return body, checkNesting(r, body)
		}
		if crowded, ok := errors.AsType[*hmp.Error](err); ok {
			return nil, crowded
		}
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); !tooLarge {
			return nil, &hmp.Error{Kind: hmp.KindInvalid, Message: "the body did not arrive whole: " + err.Error()}
		}
	}
	return nil, &hmp.Error{Kind: hmp.KindTooLarge, Message: fmt.Sprintf(
		"the body is over the limit of %d MiB; send less, use the meshbridge command, or raise http.max_body_mb", limit>>20)}
}

// checkNesting spares the doors' own parsers. A gRPC message is not JSON, and its library has a limit.
func checkNesting(r *http.Request, body []byte) error {
	const envelope = 16 // the levels that a door's protocol may put round the arguments
	isGRPC := strings.HasSuffix(r.Pattern, ".A2AService/")
	if isGRPC || !nesting.Over(body, nesting.Max+envelope) {
		return nil
	}
	return &hmp.Error{Kind: hmp.KindTooLarge, Message: fmt.Sprintf("the body is nested over %d levels deep; flatten it", nesting.Max)}
}

func setReadDeadline(w http.ResponseWriter, deadline time.Time) {
	_ = http.NewResponseController(w).SetReadDeadline(deadline) // fails only on a closed connection
}
