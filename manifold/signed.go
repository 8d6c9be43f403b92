package manifold

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/hmp"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

const (
	// signedField holds a seal, within a task's args or a result's output. A hub strips it anywhere else.
	signedField = "signed"
	taskType    = "manifold.task"
	resultType  = "manifold.result"

	longestLife  = time.Hour
	usualLife    = 5 * time.Minute
	longestNonce = 128
)

// A seal is signed text. Its payload is JSON in a string, since a hub re-encodes all other JSON.
type seal struct {
	Payload   string `json:"payload"`
	Signature string `json:"signature"`
	Signer    string `json:"signer"`
}

// A signedTask is a task's payload. Fields may be added, but none may change its meaning.
type signedTask struct {
	Type string `json:"type"`
	// To is the agent's address or its name, so that no other agent takes the task.
	To      string          `json:"to"`
	Command string          `json:"command"`
	Args    json.RawMessage `json:"args,omitempty"`
	Nonce   string          `json:"nonce"`
	Expires float64         `json:"expires"` // in Unix seconds
}

// A signedResult is a result's payload.
type signedResult struct {
	Type    string `json:"type"`
	Task    string `json:"task"`
	Command string `json:"command"`
	// Request is the digest of the task's payload, if it had one.
	Request string `json:"request,omitempty"`
	Status  string `json:"status"`
	// Output is the digest of the output without its seal, in RFC 8785's form, which survives a hub.
	Output string `json:"output_sha256"`
}

func (w wallet) seal(payload any) seal {
	text, _ := json.Marshal(payload) // plain data, and JSON that has been parsed
	return seal{Payload: string(text), Signature: w.sign(string(text)), Signer: w.address}
}

func digestOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

func outputDigest(output []byte) string {
	canonical := jsontext.Value(slices.Clone(output))
	if len(output) == 0 || canonical.Canonicalize(lenient) != nil {
		canonical = jsontext.Value(cmp.Or(string(output), "{}"))
	}
	return digestOf(string(canonical))
}

func (w wallet) signResult(t *task, r result) []byte {
	payload := signedResult{Type: resultType, Task: r.ID, Command: t.request.Operation, Request: t.digest, Status: r.Status, Output: outputDigest(r.Output)}
	return withField(r.Output, signedField, w.seal(payload))
}

func (w wallet) signTask(to, command string, args []byte) seal {
	return w.seal(signedTask{Type: taskType, To: to, Command: command, Args: args, Nonce: rand.Text(), Expires: float64(time.Now().Add(usualLife).Unix())})
}

func unauthenticated(format string, values ...any) *hmp.Error {
	return problem(hmp.KindUnauthenticated, signedField, format, values...)
}

// openSigned checks a task's seal and returns the arguments within it.
func (a *Agent) openSigned(t *task, outer map[string]json.RawMessage) (arguments map[string]json.RawMessage, use nonce, err error) {
	var s seal
	if json.Unmarshal(outer[signedField], &s) != nil || s.Payload == "" {
		return nil, use, unauthenticated("must be an object with the strings payload, signature and signer")
	}
	signer, ok := signedBy(s.Signer, s.Payload, s.Signature)
	if !ok {
		return nil, use, unauthenticated("the signature is not the signer's, or the payload has been altered")
	}
	var p signedTask
	if json.Unmarshal([]byte(s.Payload), &p) != nil || p.Type != taskType || p.Nonce == "" || len(p.Nonce) > longestNonce || p.Expires == 0 {
		return nil, use, unauthenticated(`the payload must be JSON with type %q, to, command, args, a nonce (a string of up to %d bytes) and expires (Unix seconds)`, taskType, longestNonce)
	}
	t.signer, t.digest = signer, digestOf(s.Payload)
	if arguments, err = argumentsOf(gjson.ParseBytes(p.Args)); err != nil {
		return nil, use, err
	}
	delete(outer, signedField)
	switch left := p.Expires - float64(time.Now().Unix()); {
	case p.Command != t.request.Operation || !agree(outer, arguments):
		err = unauthenticated("the task's command or args are not those that were signed")
	case !a.isCalled(t, p.To):
		key, _ := a.wallet()
		err = unauthenticated("the task is for %.80q, and this agent is %s, or %s", p.To, a.options.Name, key.address)
	case left <= 0:
		err = unauthenticated("the task has expired; sign it again")
	case left > longestLife.Seconds():
		err = unauthenticated("expires must be in Unix seconds, and at most an hour from now")
	}
	return arguments, nonce{Name: digestOf(signer + p.Nonce), Seal: digestOf(s.Signature), Expires: int64(p.Expires) + 1}, err
}

// agree reports whether the plain arguments, which are there for agents that ignore seals, are among the signed ones.
func agree(plain, signed map[string]json.RawMessage) bool {
	for name, value := range plain {
		if signed[name] == nil || !reflect.DeepEqual(gjson.ParseBytes(value).Value(), gjson.ParseBytes(signed[name]).Value()) {
			return false
		}
	}
	return true
}

func (a *Agent) isCalled(t *task, to string) bool {
	key, _ := a.wallet() // No task arrives unless it has been read.
	name, hub, qualified := strings.Cut(to, "@")
	if qualified && t.link != nil && name == a.options.Name {
		// A task can outrun the answer that gives the name of the hub. The first dial soon ends either way.
		_, _ = t.link.current(context.Background())
		return hub == t.link.status().Name
	}
	return to == a.options.Name || strings.EqualFold(to, key.address)
}

// openBeside checks a signature that stands beside the task and covers only its id,
// target and command. Today's hubs strip it. It has no expiry, so it is remembered for ever.
func (a *Agent) openBeside(t *task) (use nonce, err error) {
	holder := t.frame
	if !holder.Get("signature").Exists() {
		if holder = t.fields; !holder.Get("signature").Exists() {
			return use, nil
		}
	}
	target := t.fields.Get("target").Str
	message := t.fields.Get("id").Str + target + t.request.Operation
	signer, ok := signedBy(holder.Get("signer").Str, message, holder.Get("signature").Str)
	if !ok || !a.isCalled(t, target) {
		return use, problem(hmp.KindUnauthenticated, "signature", "is not the signer's over this task's id, target and command")
	}
	t.signer = signer
	return nonce{Name: digestOf(signer + " beside " + message)}, nil
}

var errForged = errors.New("its answer has a signature that is false, or is for another task")

// openResult takes the seal out of a result's output, and checks it against what the task would make it.
func openResult(r *wiring.HubResult, want signedResult) error {
	var fields map[string]json.RawMessage
	var s seal
	if json.Unmarshal(r.Output, &fields) != nil || json.Unmarshal(fields[signedField], &s) != nil || s.Signature == "" {
		return nil //nolint:nilerr // An answer with no seal is no error.
	}
	delete(fields, signedField)
	r.Output, _ = json.Marshal(fields) // Each value has just been parsed.
	want.Type, want.Status, want.Output = resultType, r.Status, outputDigest(r.Output)
	var got signedResult
	signer, ok := signedBy(s.Signer, s.Payload, s.Signature)
	if !ok || json.Unmarshal([]byte(s.Payload), &got) != nil {
		return errForged
	}
	if got.Status != success && got.Request == "" {
		// The task was refused before its seal, or even its command, was read.
		want.Request, want.Command = "", got.Command
	}
	if got != want {
		return errForged
	}
	r.Signer, r.Payload, r.Signature = signer, s.Payload, s.Signature
	return nil
}
