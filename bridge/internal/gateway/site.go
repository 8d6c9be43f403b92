package gateway

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/meshbridge/meshbridge/bridge/internal/gateway/web"
	"github.com/meshbridge/meshbridge/hmp"
)

var loopbackNames = []string{"127.0.0.1", "localhost", "::1"}

// A site is the names that the server goes by.
type site struct {
	names []string
	// origin is that of the public address, which may be a proxy's.
	origin string
}

func newSite(options Options) site {
	s := site{names: slices.Concat(loopbackNames, options.Hosts)}
	if public, err := url.Parse(options.BaseURL); err == nil && public.Host != "" {
		s.names, s.origin = append(s.names, strings.ToLower(public.Hostname())), public.Scheme+"://"+public.Host
	}
	return s
}

// refuseForeigners keeps other sites' pages out. A page can reach the port by its
// address, which its Origin gives away, or by pointing its own name there,
// which its Host does. Any port may be named, so that tunnels work.
func (g *gateway) refuseForeigners(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// This also bounds the server's reading of a body that no handler wants.
		setReadDeadline(w, time.Now().Add(bodyTime))
		w.Header().Set("X-Content-Type-Options", "nosniff")
		refuse := func(header, message string) {
			g.node.NoteRefusal(r.Context(), hmp.Caller{}, header, hmp.KindForbidden)
			web.WriteProblem(w, &hmp.Error{Kind: hmp.KindForbidden, Field: header, Message: header + ": " + message})
		}
		switch {
		case !g.site.isHost(r):
			refuse("Host", "must be 127.0.0.1, localhost, the address that was called, or a name in http.hosts")
		case slices.ContainsFunc(r.Header.Values("Origin"), func(origin string) bool { return !g.site.isOrigin(origin, r) }):
			refuse("Origin", "must be absent, or this server's own address")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isHost also accepts the IP address that the request came in on, which no page can borrow.
func (s site) isHost(r *http.Request) bool {
	name := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	named, err := netip.ParseAddr(name)
	local, isTCP := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return slices.Contains(s.names, name) || (err == nil && isTCP && named.WithZone("") == local.AddrPort().Addr().Unmap().WithZone(""))
}

func (s site) isOrigin(origin string, r *http.Request) bool {
	if s.origin != "" && strings.EqualFold(origin, s.origin) {
		return true
	}
	scheme, host := "http", &url.URL{Host: r.Host}
	if r.TLS != nil {
		scheme = "https"
	}
	page, err := url.Parse(origin)
	return err == nil && page.Scheme == scheme && page.Port() == host.Port() &&
		(strings.EqualFold(page.Hostname(), host.Hostname()) || (isLoopback(page) && isLoopback(host)))
}

func isLoopback(address *url.URL) bool {
	return slices.Contains(loopbackNames, strings.ToLower(address.Hostname()))
}
