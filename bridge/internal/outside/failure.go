package outside

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/meshbridge/meshbridge/internal/sleep"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

// Fail returns a failure in our own words. It must quote nothing that came from outside.
func Fail(format string, values ...any) error {
	return &wiring.AutomationFailure{Problem: fmt.Sprintf(format, values...)}
}

// Because returns a failure whose detail is err. Nil and a failure are returned as they are.
func Because(problem string, err error) error {
	if err == nil {
		return nil
	}
	if failure, ok := errors.AsType[*wiring.AutomationFailure](err); ok {
		return failure
	}
	detail := err.Error()
	if request, ok := errors.AsType[*url.Error](err); ok {
		detail = request.Err.Error() // without the URL, whose path may be a password
	}
	return &wiring.AutomationFailure{Problem: problem, Detail: detail}
}

// TooLarge is the failure of a source that sent more than it may.
func TooLarge(limit int64) error {
	return Fail("the source sent more than the limit of %s (max_size), and was stopped", humanize.IBytes(uint64(limit)))
}

// Explain returns an error in the form in which it may be kept and shown: dated, short and without secrets.
func (s *Secrets) Explain(err error) *wiring.AutomationFailure {
	const longest = 400
	cause, _ := errors.AsType[*wiring.AutomationFailure](Because("it failed", err))
	// Secrets go first, since one that is cut short would not be found.
	detail := []rune(strings.Join(strings.Fields(s.Hide(cause.Detail, 1)), " "))
	if len(detail) > longest {
		detail = []rune(string(detail[:longest/2]) + " … " + string(detail[len(detail)-longest/2:]))
	}
	return &wiring.AutomationFailure{Time: time.Now().UTC().Truncate(time.Millisecond), Problem: cause.Problem, Detail: string(detail)}
}

// A Meter stops a conversation that has read too much, over all its streams.
type Meter struct {
	// Limit is what a failure names. The protocol around the content has an Allowance on top.
	Limit, Allowance int64
	Stop             context.CancelCauseFunc
	read             atomic.Int64
}

// Count returns a stream that counts towards the limit.
func (m *Meter) Count(stream io.ReadCloser) io.ReadCloser { return metered{stream, m} }

type metered struct {
	io.ReadCloser
	meter *Meter
}

func (m metered) Read(into []byte) (int, error) {
	count, err := m.ReadCloser.Read(into)
	if m.meter.read.Add(int64(count)) > m.meter.Limit+m.meter.Allowance {
		m.meter.Stop(TooLarge(m.meter.Limit))
		return 0, TooLarge(m.meter.Limit)
	}
	return count, err
}

// A Backoff spaces attempts, from a quarter of a second up to a minute. Its zero value is ready.
type Backoff struct{ pause time.Duration }

// Wait pauses, and reports whether the context goes on.
func (b *Backoff) Wait(ctx context.Context) bool {
	b.pause = min(max(2*b.pause, 250*time.Millisecond), time.Minute)
	return sleep.For(ctx, b.pause-rand.N(b.pause/4))
}
