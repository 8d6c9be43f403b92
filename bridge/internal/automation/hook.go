package automation

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/meshbridge/meshbridge/bridge/internal/broker"
	"github.com/meshbridge/meshbridge/bridge/internal/outside"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

// Hooks returns the handler of POST /hooks/{name}. It needs no token: each webhook has a secret of its own.
func (r *Runner) Hooks() http.Handler {
	r.mounted.Store(true)
	return http.HandlerFunc(r.serveHook)
}

// A wrong name and a wrong secret get the same answer.
const stranger = "no webhook has this name and secret; sign the body, or send the secret as a bearer token"

func (r *Runner) serveHook(w http.ResponseWriter, request *http.Request) {
	ctx, j := request.Context(), r.find(request.PathValue("name"))
	if j == nil || j.Source.Kind != Webhook || r.await(ctx) != nil {
		refuse(w, http.StatusUnauthorized, stranger)
		return
	}
	secret, err := j.secrets.Expand(j.Source.Secret)
	if err != nil {
		if j.pace.Allow() {
			j.journal.Update(ctx, func(p *outside.Progress) { p.Ran(j.secrets.Explain(err)) })
		}
		refuse(w, http.StatusUnauthorized, stranger)
		return
	}
	body, err := io.ReadAll(io.LimitReader(request.Body, j.MaxSize+1))
	switch tooLarge := int64(len(body)) > j.MaxSize; {
	case err != nil:
		refuse(w, http.StatusBadRequest, "the body did not arrive whole")
	case !knows(secret, request.Header, body) && tooLarge: // a signature can't be checked
		refuse(w, http.StatusRequestEntityTooLarge, "the body is over the limit")
	case !knows(secret, request.Header, body):
		refuse(w, http.StatusUnauthorized, stranger)
	case !j.pace.Allow():
		j.noteDropped(ctx, 1)
		w.Header().Set("Retry-After", "60")
		refuse(w, http.StatusTooManyRequests, j.tooOften().Error())
	default:
		_, err := j.run(ctx, j.arrived(broker.Message{Payload: body}), false)
		answer(w, err, tooLarge)
	}
}

// answer tells the sender nothing of what is stored, nor whether its reading changed it.
func answer(w http.ResponseWriter, err error, tooLarge bool) {
	switch failure, _ := errors.AsType[*wiring.AutomationFailure](err); {
	case err == nil:
		w.WriteHeader(http.StatusNoContent)
	case oursToBlame(err):
		refuse(w, http.StatusServiceUnavailable, notStored)
	case tooLarge:
		refuse(w, http.StatusRequestEntityTooLarge, failure.Problem)
	default:
		refuse(w, http.StatusUnprocessableEntity, failure.Problem)
	}
}

// knows reports whether the sender has the secret, in any of the three ways that senders show it.
func knows(secret string, header http.Header, body []byte) bool {
	if signer, err := outside.Signer(secret); err == nil && signer.Verify(body, header) == nil {
		return true
	}
	if signature, signed := strings.CutPrefix(header.Get("X-Hub-Signature-256"), "sha256="); signed {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write(body)
		return hmac.Equal([]byte(strings.ToLower(signature)), hex.AppendEncode(nil, mac.Sum(nil)))
	}
	scheme, token, _ := strings.Cut(header.Get("Authorization"), " ")
	given, wanted := sha256.Sum256([]byte(strings.TrimSpace(token))), sha256.Sum256([]byte(secret))
	return strings.EqualFold(scheme, "Bearer") && hmac.Equal(given[:], wanted[:])
}

func refuse(w http.ResponseWriter, status int, detail string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]any{"title": http.StatusText(status), "status": status, "detail": detail}) // fails only if the sender has gone
}
