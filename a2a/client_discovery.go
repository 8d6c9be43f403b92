package a2a

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
	"github.com/tidwall/gjson"

	"github.com/meshbridge/meshbridge/a2a/internal/early"
	"github.com/meshbridge/meshbridge/internal/wiring"
)

// An agent is a Remote, with what was last learnt of it.
type agent struct {
	Remote
	name      string
	transport http.RoundTripper
	patience  time.Duration // see answerPatience
	found     atomic.Pointer[discovery]
}

func newAgent(name string, remote Remote) *agent {
	return &agent{Remote: remote, name: name, patience: answerPatience, transport: http.DefaultTransport.(*http.Transport).Clone()}
}

// A discovery is a card, and the way of calling that was chosen from it.
type discovery struct {
	card     wiring.A2ACard
	endpoint a2a.AgentInterface
	// keyHeader is where the card wants an API key. Empty means a bearer token.
	keyHeader string
	expires   time.Time
}

func (a *agent) discover(ctx context.Context) (*discovery, error) {
	if found := a.found.Load(); found != nil && time.Now().Before(found.expires) {
		return found, nil
	}
	ctx, stop := context.WithTimeout(ctx, answerPatience)
	defer stop()
	raw, err := a.fetchCard(ctx)
	if err != nil {
		return nil, err
	}
	raw, signature, err := a.checkSignature(ctx, raw)
	if err != nil {
		return nil, err
	}
	card := gjson.ParseBytes(raw)
	endpoint, err := a.choose(interfacesOf(card))
	if err != nil {
		return nil, err
	}
	found := &discovery{endpoint: endpoint, keyHeader: keyHeaderOf(card), expires: time.Now().Add(cardLifetime), card: wiring.A2ACard{
		Title: card.Get("name").Str, Description: card.Get("description").Str, Signature: signature,
		Binding: string(endpoint.ProtocolBinding), Protocol: string(endpoint.ProtocolVersion),
		Streaming: card.Get("capabilities.streaming").Bool(),
	}}
	if endpoint.ProtocolVersion == early.Version {
		found.card.Protocol, found.card.Streaming = "0.2 or 0.1", false
	}
	for _, skill := range card.Get("skills").Array() {
		found.card.Skills = append(found.card.Skills, wiring.A2ASkill{ID: skill.Get("id").Str, Description: skill.Get("description").Str})
	}
	a.found.Store(found)
	return found, nil
}

var errNoCard = errors.New("has no card")

func (a *agent) fetchCard(ctx context.Context) (card []byte, err error) {
	if strings.HasSuffix(a.URL, ".json") {
		return a.getCard(ctx, a.URL)
	}
	for _, path := range []string{cardPath, olderCardPath} {
		if card, err = a.getCard(ctx, strings.TrimSuffix(a.URL, "/")+path); !errors.Is(err, errNoCard) {
			break
		}
	}
	return card, err
}

func (a *agent) getCard(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set(a2a.SvcParamVersion, string(a2a.Version))
	response, err := a.httpClient("").Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	card, err := io.ReadAll(response.Body)
	if err == nil && (response.StatusCode != http.StatusOK || !gjson.ValidBytes(card) || !gjson.ParseBytes(card).IsObject()) {
		err = fmt.Errorf("%s %w (HTTP %d); set url to the agent's address, or to its card's", address, errNoCard, response.StatusCode)
	}
	return card, err
}

// interfacesOf reads a card of any version. One that gives none is taken as 0.1.
func interfacesOf(card gjson.Result) (offered []a2a.AgentInterface) {
	add := func(entry gjson.Result, binding, version string) {
		protocol := early.Version
		if version != "" {
			protocol = majorMinor(version)
		}
		if protocol == "0.2" {
			protocol = a2av0.Version
		}
		offered = append(offered, a2a.AgentInterface{
			URL: entry.Get("url").Str, Tenant: entry.Get("tenant").Str, ProtocolVersion: protocol,
			ProtocolBinding: cmp.Or(a2a.TransportProtocol(strings.ToUpper(binding)), a2a.TransportProtocolJSONRPC),
		})
	}
	for _, entry := range card.Get("supportedInterfaces").Array() {
		add(entry, entry.Get("protocolBinding").Str, cmp.Or(entry.Get("protocolVersion").Str, string(a2a.Version)))
	}
	if len(offered) == 0 && card.Get("url").Str != "" {
		add(card, card.Get("preferredTransport").Str, card.Get("protocolVersion").Str)
		for _, entry := range card.Get("additionalInterfaces").Array() {
			add(entry, entry.Get("transport").Str, card.Get("protocolVersion").Str)
		}
	}
	return offered
}

func (a *agent) choose(offered []a2a.AgentInterface) (a2a.AgentInterface, error) {
	var refusal error
	for _, version := range []a2a.ProtocolVersion{a2a.Version, a2av0.Version, early.Version} {
		for _, endpoint := range offered {
			binding := endpoint.ProtocolBinding
			spoken := binding == a2a.TransportProtocolJSONRPC || (version != early.Version && slices.Contains(bindings, binding))
			if endpoint.ProtocolVersion != version || !spoken || cmp.Or(a.Binding, string(binding)) != string(binding) {
				continue
			}
			err := a.place(&endpoint)
			if err == nil {
				return endpoint, nil
			}
			refusal = cmp.Or(refusal, err)
		}
	}
	return a2a.AgentInterface{}, cmp.Or(refusal, fmt.Errorf("its card does not offer %s in a version from 0.1 to 1.0", cmp.Or(a.Binding, "JSONRPC, HTTP+JSON or GRPC")))
}

// place makes an endpoint's URL whole, and keeps a card from sending the token
// and the work anywhere that the owner did not name. gRPC may be on another
// port, as it mostly is, and as no other server would mistake it for its own.
func (a *agent) place(endpoint *a2a.AgentInterface) error {
	home, err := url.Parse(a.URL)
	if err != nil {
		return err
	}
	address, overGRPC := endpoint.URL, endpoint.ProtocolBinding == a2a.TransportProtocolGRPC
	if overGRPC && !strings.Contains(address, "://") {
		address = home.Scheme + "://" + address
	}
	target, err := home.Parse(address)
	if err != nil || (target.Scheme != "https" && target.Scheme != home.Scheme) {
		return fmt.Errorf("%w: it sends calls to %.200q, which is not an %s address", errUntrusted, endpoint.URL, home.Scheme)
	}
	if meansItsOwnHost(target.Hostname(), home.Hostname()) {
		target.Host = net.JoinHostPort(home.Hostname(), portOf(target))
	}
	atHome := strings.EqualFold(target.Hostname(), home.Hostname()) && (overGRPC || portOf(target) == portOf(home))
	if !atHome && !slices.Contains(a.AlsoAt, hostPort(target)) {
		return fmt.Errorf("%w: it sends calls to %.200s; if that is right, add it to a2a.agents.%s.also_at", errUntrusted, hostPort(target), a.name)
	}
	endpoint.URL = target.String()
	return nil
}

// meansItsOwnHost reports a card that gives the address that its server listens on.
func meansItsOwnHost(named, home string) bool {
	isLoopback := func(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }
	return net.ParseIP(named).IsUnspecified() || (isLoopback(named) && isLoopback(home))
}

func portOf(address *url.URL) string {
	return cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme])
}

func hostPort(address *url.URL) string {
	return net.JoinHostPort(strings.ToLower(address.Hostname()), portOf(address))
}

// keyHeaderOf returns the header of a card that takes only API keys.
func keyHeaderOf(card gjson.Result) (header string) {
	for _, scheme := range card.Get("securitySchemes").ForEach {
		// The second is how the JavaScript SDK serves the first.
		for _, path := range []string{"apiKeySecurityScheme", "scheme.value"} {
			if inner := scheme.Get(path); inner.Exists() {
				scheme = inner
			}
		}
		if cmp.Or(scheme.Get("location").Str, scheme.Get("in").Str) != "header" {
			return ""
		}
		header = cmp.Or(header, scheme.Get("name").Str)
	}
	return header
}
