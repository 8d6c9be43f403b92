package a2a

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
	"github.com/google/uuid"

	"github.com/meshbridge/meshbridge/a2a/internal/early"
	"github.com/meshbridge/meshbridge/internal/sleep"
)

const (
	mostHooks       = 8
	longestHook     = 8 << 10
	pushTime        = 10 * time.Second
	firstPushPause  = 250 * time.Millisecond
	mostPushRetries = 11 // about eight minutes in all
)

var errNoPush = fmt.Errorf("%w: the node's owner has listed no address under a2a.push_allow", a2a.ErrPushNotificationNotSupported)

// A hook is where a task's changes of state are posted. They carry no text: a
// token may have been revoked since, and whoever still has one can get the task.
type hook struct {
	Config  a2a.PushConfig      `json:"config"`
	Version a2a.ProtocolVersion `json:"version"`
	// Told is the last state that was delivered, or given up on.
	Told a2a.TaskState `json:"told,omitempty"`
}

func (h hook) configOf(id a2a.TaskID) *a2a.PushConfig {
	h.Config.TaskID = id
	return &h.Config
}

func (p *pusher) hookFor(config *a2a.PushConfig, version a2a.ProtocolVersion) (hook, error) {
	if len(p.allowed) == 0 {
		return hook{}, errNoPush
	}
	added := hook{Config: a2a.PushConfig{ID: cmp.Or(config.ID, uuid.NewString()), URL: config.URL, Token: config.Token, Auth: config.Auth}, Version: version}
	auth := cmp.Or(config.Auth, &a2a.PushAuthInfo{})
	if all := config.ID + config.URL + config.Token + auth.Scheme + auth.Credentials; len(all) > longestHook || strings.ContainsFunc(all, unicode.IsControl) {
		return hook{}, badMessage(a2a.ErrInvalidParams, "pushNotificationConfig", fmt.Sprintf("must be at most %d bytes, with no line breaks", longestHook))
	}
	address, err := url.Parse(config.URL)
	if err != nil || address.Hostname() == "" || (address.Scheme != "http" && address.Scheme != "https") {
		return hook{}, badMessage(a2a.ErrInvalidParams, "url", "must be an http or https address")
	}
	if !p.mightAllow(address) {
		return hook{}, badMessage(a2a.ErrInvalidParams, "url", fmt.Sprintf("%.300s is not listed under a2a.push_allow; ask the node's owner", hostPort(address)))
	}
	return added, nil
}

func (s *Server) addHook(ctx context.Context, t *task, added hook) error {
	defer s.push(t)
	return s.amend(ctx, t, func(r *record, _ *words) error {
		r.Hooks = append(slices.DeleteFunc(r.Hooks, func(h hook) bool { return h.Config.ID == added.Config.ID }), added)
		if len(r.Hooks) > mostHooks {
			return badMessage(a2a.ErrInvalidParams, "pushNotificationConfig", fmt.Sprintf("a task may have %d; delete one first", mostHooks))
		}
		return nil
	})
}

func (h requests) hooked(ctx context.Context, id a2a.TaskID) (*task, error) {
	if len(h.pusher.allowed) == 0 {
		return nil, errNoPush
	}
	if id == "" {
		return nil, badMessage(a2a.ErrInvalidParams, "taskId", "is missing")
	}
	return h.own(ctx, id)
}

func (h requests) CreateTaskPushConfig(ctx context.Context, config *a2a.PushConfig) (*a2a.PushConfig, error) {
	t, err := h.hooked(ctx, config.TaskID)
	if err != nil {
		return nil, err
	}
	added, err := h.pusher.hookFor(config, visitOf(ctx).version)
	if err != nil {
		return nil, err
	}
	return added.configOf(config.TaskID), h.addHook(ctx, t, added)
}

// GetTaskPushConfig gives the latest when no id is named, as early in 0.2 a task had only one.
func (h requests) GetTaskPushConfig(ctx context.Context, request *a2a.GetTaskPushConfigRequest) (*a2a.PushConfig, error) {
	t, err := h.hooked(ctx, request.TaskID)
	if err != nil {
		return nil, err
	}
	for _, found := range slices.Backward(t.now().Hooks) {
		if cmp.Or(request.ID, found.Config.ID) == found.Config.ID {
			return found.configOf(request.TaskID), nil
		}
	}
	return nil, badMessage(a2a.ErrTaskNotFound, "id", "the task has no such push notification config")
}

func (h requests) ListTaskPushConfigs(ctx context.Context, request *a2a.ListTaskPushConfigRequest) (*a2a.ListTaskPushConfigResponse, error) {
	t, err := h.hooked(ctx, request.TaskID)
	if err != nil {
		return nil, err
	}
	list := &a2a.ListTaskPushConfigResponse{Configs: []*a2a.PushConfig{}}
	for _, found := range t.now().Hooks {
		list.Configs = append(list.Configs, found.configOf(request.TaskID))
	}
	return list, nil
}

func (h requests) DeleteTaskPushConfig(ctx context.Context, request *a2a.DeleteTaskPushConfigRequest) error {
	t, err := h.hooked(ctx, request.TaskID)
	if err != nil {
		return err
	}
	return h.amend(ctx, t, func(r *record, _ *words) error {
		r.Hooks = slices.DeleteFunc(r.Hooks, func(found hook) bool { return found.Config.ID == request.ID })
		return nil
	})
}

func (r *record) untold() []hook {
	return slices.DeleteFunc(slices.Clone(r.Hooks), func(h hook) bool { return h.Told == r.State || r.State == a2a.TaskStateSubmitted })
}

// push brings a task's hooks up to date in the background. Each hears the latest state at least once.
func (s *Server) push(t *task) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.pushing && len(t.now().untold()) > 0 {
		t.pushing = s.spawn(func() { s.pushUntilTold(t) })
	}
}

func (s *Server) pushUntilTold(t *task) {
	for failures, last := 0, a2a.TaskStateUnspecified; ; {
		t.mu.Lock()
		r := t.now()
		untold := r.untold()
		pushing := len(untold) > 0 && !t.dropped && s.open.Err() == nil
		t.pushing = pushing
		t.mu.Unlock()
		if !pushing {
			return
		}
		if r.State != last {
			failures, last = 0, r.State
		}
		if !s.pushRound(t, r, untold, failures >= mostPushRetries) {
			sleep.For(s.open, firstPushPause<<min(failures, mostPushRetries))
			failures++
		}
	}
}

// pushRound tries each hook once, and reports whether all are done with.
func (s *Server) pushRound(t *task, r *record, untold []hook, lastTry bool) (done bool) {
	done = true
	for _, h := range untold {
		err := s.pusher.post(s.open, h, r)
		if err != nil && (s.open.Err() != nil || (!lastTry && !errors.Is(err, errNotAllowed) && !errors.Is(err, errRedirected))) {
			done = false
			continue
		} else if err != nil {
			s.logger.Warn("an A2A push notification was given up", "task", r.Name, "error", err)
		}
		err = s.amend(s.open, t, func(now *record, _ *words) error {
			if at := slices.Index(now.Hooks, h); at >= 0 {
				now.Hooks[at].Told = r.State
			}
			return nil
		})
		done = done && err == nil
	}
	return done
}

// notice is a task's state in the form that a version posts.
func notice(version a2a.ProtocolVersion, r *record) any {
	bare := &a2a.Task{ID: r.ID, ContextID: r.ContextID, Status: a2a.TaskStatus{State: r.State, Timestamp: new(r.Updated.Truncate(time.Millisecond))}}
	switch version {
	case early.Version:
		return early.Task(bare)
	case a2av0.Version:
		return a2av0.FromV1Task(bare)
	}
	return a2a.StreamResponse{Event: &a2a.TaskStatusUpdateEvent{TaskID: r.ID, ContextID: r.ContextID, Status: bare.Status}}
}

func (p *pusher) post(ctx context.Context, h hook, r *record) error {
	body, err := json.Marshal(notice(h.Version, r))
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, h.Config.URL, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if h.Config.Token != "" {
		// The libraries differ on the name.
		request.Header.Set("X-A2A-Notification-Token", h.Config.Token)
		request.Header.Set("A2A-Notification-Token", h.Config.Token)
	}
	if auth := h.Config.Auth; auth != nil && auth.Credentials != "" {
		request.Header.Set("Authorization", cmp.Or(auth.Scheme, "Bearer")+" "+auth.Credentials)
	}
	response, err := p.client.Do(request)
	if err != nil {
		return errors.Unwrap(err) // without the URL, which may hold a secret
	}
	response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the webhook answered %d", response.StatusCode)
	}
	return nil
}
