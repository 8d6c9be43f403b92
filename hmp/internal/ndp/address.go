package ndp

import (
	"cmp"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/meshbridge/meshbridge/hmp/internal/fault"
)

const loopback = "127.0.0.1"

// A name's last label is never all digits, so a mistyped IP address does not pass for one.
var validHostName = regexp.MustCompile(`^([A-Za-z0-9_-]+\.)*[A-Za-z0-9_-]*[A-Za-z][A-Za-z0-9_-]*\.?$`)

// parseHost reads where an invitation says that this machine is. An empty host
// means all its addresses, and port 0 leaves the choice to the node.
func parseHost(text string) (host string, port int, err error) {
	host = strings.TrimSpace(text)
	bad := fault.Field("host", "%.80q is not a name or IP address, such as 192.168.1.20 or desk.example.org:4001", host)
	if name, digits, err := net.SplitHostPort(host); err == nil {
		number, err := strconv.ParseUint(digits, 10, 16)
		if err != nil {
			return "", 0, bad
		}
		host, port = name, int(number)
	}
	switch ip := net.ParseIP(strings.Trim(host, "[]")); {
	case host == "" || ip.IsUnspecified():
		return "", port, nil
	case strings.EqualFold(strings.TrimSuffix(host, "."), "localhost") || ip.IsLoopback():
		return loopback, port, nil
	case ip != nil:
		return ip.String(), port, nil
	case validHostName.MatchString(host):
		return host, port, nil
	}
	return "", 0, bad
}

// reachAt changes an exposure to fit an invitation. The user has probably opened
// a firewall for a port that they name, so no other will do in its place.
func (m *Mesh) reachAt(e *exposure, host string, port int) error {
	e.Open = e.Open || host != loopback
	// A second home on this machine must not cost the others the address at which they find it.
	aside := host == loopback && e.Host != "" && e.Host != loopback
	if !aside && (host != "" || e.Host == loopback) {
		e.Host, e.HostPort = host, 0
	}
	running := m.currentStation()
	switch {
	case port == 0:
	case len(m.network.Listen) > 0 || m.network.NewHost != nil:
		if !aside {
			e.HostPort = port
		}
	case running != nil && running.port() == port:
		e.NamedPort = port
	default:
		if free, err := freePort(m.listenIP(*e), port); err != nil || free != port {
			return fault.At(fault.Conflict, "host", "port %d is in use, or closed to this user; choose another", port)
		}
		e.NamedPort = port
	}
	return nil
}

// listenIP is where the node listens unless it is configured. A relay on loopback would be of no use.
func (m *Mesh) listenIP(e exposure) string {
	if e.Open || m.network.RelayFor != "" {
		return "0.0.0.0"
	}
	return loopback
}

// invitationAddresses keeps a code short: one transport, and loopback only as a last resort.
func (s *station) invitationAddresses(host string, port int) []multiaddr.Multiaddr {
	const most = 6
	addresses := parseAddresses(s.addresses())
	short := slices.DeleteFunc(slices.Clone(addresses), func(a multiaddr.Multiaddr) bool {
		return !strings.Contains(a.String(), "/p2p-circuit") && (manet.IsIPLoopback(a) || strings.Contains(a.String(), "/udp/"))
	})
	switch {
	case host == loopback && s.exposure.Host != loopback:
		short = parseAddresses([]string{fmt.Sprintf("/ip4/%s/tcp/%d", loopback, cmp.Or(port, s.port()))})
	case host != "":
		short = parseAddresses(s.givenAddresses())
	case len(short) == 0:
		short = addresses
	}
	return short[:min(len(short), most)]
}

// likeliestFirst orders a machine's addresses, since a code and a profile have room for only a few.
func likeliestFirst(a, b multiaddr.Multiaddr) int {
	doubt := func(address multiaddr.Multiaddr) (doubt int) {
		switch ip, err := manet.ToIP(address); {
		case err != nil:
		case ip.IsLoopback():
			doubt = 4
		case ip[len(ip)-1] == 1: // a bridge for containers or virtual machines, of which this is the gateway
			doubt = 2
		}
		if strings.Contains(address.String(), "/udp/") {
			doubt++
		}
		return doubt
	}
	return cmp.Or(cmp.Compare(doubt(a), doubt(b)), cmp.Compare(a.String(), b.String()))
}
