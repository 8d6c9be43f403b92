package manifold

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/internal/wiring"
)

// Agents implements wiring.Hubs. Only the whole list needs the hub's HTTP API.
func (a hubPort) Agents(ctx context.Context, hub, capability string) ([]wiring.HubAgent, error) {
	l, err := a.choose(ctx, hub, "")
	if err != nil {
		return nil, err
	}
	if capability == "" {
		listed, err := l.get(ctx, "/agents")
		return agentsIn(listed), err
	}
	s, err := l.current(ctx)
	if err != nil {
		return nil, err
	}
	agents, err := s.lookUp(ctx, capability)
	if err != nil {
		return nil, l.down(err)
	}
	return agents, nil
}

// Peers implements wiring.Hubs.
func (a hubPort) Peers(ctx context.Context, hub string) (peers []wiring.HubPeer, err error) {
	l, err := a.choose(ctx, hub, "")
	if err != nil {
		return nil, err
	}
	listed, err := l.get(ctx, "/peers")
	for _, peer := range listed.Get("peers").Array() {
		peers = append(peers, wiring.HubPeer{Hub: peer.Get("hub").Str, Address: peer.Get("address").Str, Agents: int(peer.Get("agentCount").Int())})
	}
	return peers, err
}

// lookUp sends frames, then asks for the agents with a capability.
func (s *session) lookUp(ctx context.Context, capability string, frames ...any) ([]wiring.HubAgent, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timing.patience)
	defer cancel()
	id := rand.Text()
	response, err := s.ask(ctx, id, append(frames, frame{"type": "capability_query", "capability": capability, "requestId": id})...)
	return agentsIn(response), err
}

func agentsIn(listing gjson.Result) (agents []wiring.HubAgent) {
	for _, entry := range listing.Get("agents").Array() {
		agent := wiring.HubAgent{Name: entry.Get("name").Str, Hub: entry.Get("hub").Str, LastSeen: entry.Get("lastSeen").Str}
		for _, capability := range entry.Get("capabilities").Array() {
			agent.Capabilities = append(agent.Capabilities, capability.String())
		}
		agents = append(agents, agent)
	}
	return agents
}

func (l *link) get(ctx context.Context, path string) (gjson.Result, error) {
	body, err := l.request(ctx, http.MethodGet, path)
	switch {
	case errors.Is(err, errNoREST):
		return body, unavailable("the HTTP API of the Manifold hub %s is not on a usual port; the node's owner can give it with %s", l.label, l.remedy("rest", "URL"))
	case err != nil:
		return body, unavailable("the Manifold hub %s: %v", l.label, err)
	}
	return body, nil
}

var (
	errNoREST = errors.New("the hub's HTTP API is not known")

	// restClient follows no redirect and uses no proxy, so that an API key goes only to its hub.
	restClient = &http.Client{
		Transport:     &http.Transport{IdleConnTimeout: 4 * time.Second}, // the hub hangs up after five
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
)

func (l *link) request(ctx context.Context, method, path string) (body gjson.Result, err error) {
	if l.RESTURL() == "" {
		return body, errNoREST
	}
	ctx, cancel := context.WithTimeout(ctx, l.agent.timing.patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, l.RESTURL()+path, nil)
	if err != nil {
		return body, err
	}
	if l.APIKey != "" {
		request.Header.Set("Authorization", "Bearer "+l.APIKey)
	}
	response, err := restClient.Do(request)
	if err != nil {
		return body, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, largestFrame))
	switch {
	case response.StatusCode == http.StatusUnauthorized && l.Label != "":
		return body, fmt.Errorf("the API key is missing or wrong; set manifold.hubs.%s.api_key", l.Label)
	case response.StatusCode == http.StatusUnauthorized:
		return body, errors.New("the API key is missing or wrong; set manifold.api_key")
	case err == nil && (response.StatusCode != http.StatusOK || !gjson.ValidBytes(data)):
		return body, fmt.Errorf("%s %s gave status %d, not the hub's JSON", method, path, response.StatusCode)
	}
	return gjson.ParseBytes(data), err
}
