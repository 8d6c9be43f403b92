package privacy

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/meshbridge/meshbridge/hmp/internal/fault"
	"github.com/meshbridge/meshbridge/hmp/internal/ledger"
	"github.com/meshbridge/meshbridge/hmp/internal/op"
	"github.com/meshbridge/meshbridge/hmp/internal/reply"
	"github.com/meshbridge/meshbridge/hmp/internal/trust"
	"github.com/meshbridge/meshbridge/store"
)

// Requests and their answers are records, so the two agents need not be online together.
const (
	Requests = ledger.Kind[Request]("access_request")
	Answers  = ledger.Kind[Answer]("access_answer")
)

// A Request asks an owner to share something.
type Request struct {
	Owner string `json:"owner" jsonschema:"minLength=1,maxLength=255" jsonschema_description:"The member to ask."`
	Subject
	Reason string `json:"reason,omitempty" jsonschema:"maxLength=2000"`
}

// Check implements ledger.Body.
func (r Request) Check(*store.Header) error {
	if max(len(r.Owner), len(r.ID), len(r.Tag), len(r.Project)) > 1024 {
		return errors.New("a request's names take at most 1024 bytes each")
	}
	return r.check()
}

// An Answer grants or denies a request. It never says whether there was anything to share.
type Answer struct {
	Request store.ID `json:"request"`
	Granted bool     `json:"granted"`
	Reason  string   `json:"reason,omitempty"`
}

// Check implements ledger.Body.
func (Answer) Check(*store.Header) error { return nil }

// Keys implements ledger.Keyed.
func (a Answer) Keys() []store.Key { return []store.Key{answerKey(a.Request)} }

func answerKey(request store.ID) store.Key {
	return store.Key{Space: "access answer", Name: string(request[:])}
}

type requestResult struct {
	ID     store.ID `json:"id"`
	Status string   `json:"status"`
	ledger.Audience
}

func request(tx *ledger.Tx, in Request) (result requestResult, err error) {
	if in.Owner, err = trust.Resolve(tx, "owner", in.Owner); err != nil {
		return result, err
	}
	if in.Owner == tx.Self() || !trust.Of(tx).Member(in.Owner) {
		return result, fault.Field("owner", "must be another member of this mesh; mesh_members lists them")
	}
	written, err := Requests.Write(tx, in, store.Mesh)
	if err != nil {
		return result, err
	}
	return requestResult{ID: written.ID, Status: pending, Audience: ledger.AudienceOf(store.Mesh)}, nil
}

const pending = "pending"

// A RequestStatus is a request with its answer.
type RequestStatus struct {
	ID     store.ID  `json:"id"`
	From   string    `json:"from"`
	Trust  float64   `json:"trust"`
	Owner  string    `json:"owner"`
	Wants  Subject   `json:"wants"`
	Reason string    `json:"reason,omitempty"`
	Time   time.Time `json:"time"`
	Status string    `json:"status" jsonschema:"enum=pending,enum=granted,enum=denied"`
	Answer string    `json:"answer,omitempty"`
}

func statusOf(tx *ledger.Tx, r ledger.Statement[Request]) RequestStatus {
	status := RequestStatus{
		ID: r.ID, From: r.Author, Trust: tx.Trust(r.Author), Owner: r.Says.Owner, Wants: r.Says.Subject, Reason: r.Says.Reason,
		Time: r.Time.Truncate(time.Second), Status: pending,
	}
	answers := slices.DeleteFunc(slices.Collect(Answers.Live(tx, answerKey(r.ID))), func(a ledger.Statement[Answer]) bool { return a.Author != r.Says.Owner })
	for _, a := range ledger.Ordered(answers) {
		status.Status, status.Answer = map[bool]string{true: "granted", false: "denied"}[a.Says.Granted], a.Says.Reason
	}
	return status
}

type listResult struct {
	Requests []RequestStatus `json:"requests"`
	reply.More
}

func listRequests(tx *ledger.Tx, in reply.Paging) (result listResult, err error) {
	places, err := in.Places(store.LastPlace)
	if err != nil {
		return result, err
	}
	budget, next := in.Budget(), ""
	for record := range tx.Between(Requests.All(), places[0], store.FirstPlace) {
		r, _ := Requests.Read(record)
		if (r.Author != tx.Self() && r.Says.Owner != tx.Self()) || !tx.Live(record) {
			continue
		}
		status := statusOf(tx, r)
		if status.Reason, status.Answer = budget.Clip(status.Reason), budget.Clip(status.Answer); !budget.Fit(status) {
			next = reply.Cursor(places...)
			break
		}
		result.Requests, places[0] = append(result.Requests, status), ledger.PlaceOf(record)
	}
	result.More = budget.More(next)
	return result, nil
}

type answerInput struct {
	ID         store.ID         `json:"request_id"`
	Grant      bool             `json:"grant"`
	Visibility store.Visibility `json:"visibility,omitempty" jsonschema_description:"The level to grant it at; default trusted, which needs the asker rated 0.9 or more."`
	Reason     string           `json:"reason,omitempty" jsonschema:"maxLength=2000"`
	DryRun     bool             `json:"dry_run,omitempty" jsonschema_description:"Only say what would be shared."`
}

func answer(call *op.Call, in answerInput) (shareResult, error) {
	change, err := agreed(call, in.DryRun, func(tx *ledger.Tx) (Change, error) {
		r, ok := Requests.Read(tx.Get(in.ID))
		if !ok || r.Says.Owner != tx.Self() {
			return Change{}, fault.At(fault.NotFound, "request_id", "no request to this agent has the id %s; access_list gives them", in.ID)
		}
		if !tx.MayChange(r.Record) {
			return Change{}, fault.New(fault.Forbidden, "a remote caller needs the admin role to answer for this agent")
		}
		change := Change{Audience: ledger.AudienceOf(store.Private)}
		if in.Grant {
			var err error
			if change, err = grant(tx, r, cmp.Or(in.Visibility, store.Trusted)); err != nil {
				return change, err
			}
		}
		earlier := slices.Collect(tx.Find(answerKey(r.ID)))
		_, err := Answers.Write(tx, Answer{Request: r.ID, Granted: in.Grant, Reason: in.Reason}, store.Mesh, append(earlier, r.Record)...)
		return change, err
	})
	return shareResult{change, in.DryRun}, err
}

func grant(tx *ledger.Tx, r ledger.Statement[Request], level store.Visibility) (Change, error) {
	if trust.Of(tx).Level(r.Author) > level {
		return Change{}, fault.At(fault.Conflict, "visibility", "the asker does not get %s records; rate it 0.9 or more with trust_rate, or grant at mesh", level)
	}
	records, err := r.Says.records(tx)
	if err != nil {
		return Change{}, err
	}
	// Granting never takes anything back.
	return relevel(tx, slices.DeleteFunc(records, func(record *store.Record) bool { return record.Visibility > level }), level)
}
