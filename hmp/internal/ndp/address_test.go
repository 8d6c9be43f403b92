package ndp

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
)

func TestParseHost(t *testing.T) {
	for text, want := range map[string]string{
		"": " 0", ":4001": " 4001", "0.0.0.0": " 0", "LocalHost": "127.0.0.1 0", "[::1]:80": "127.0.0.1 80",
		"192.0.2.1:4001": "192.0.2.1 4001", "2001:db8::1": "2001:db8::1 0", "desk.example.org": "desk.example.org 0",
		"192.0.2": "refused", "192.0.2.256": "refused", "desk:70000": "refused", "http://desk": "refused", "a/tcp/1": "refused",
	} {
		host, port, err := parseHost(" " + text + " ")
		got := fmt.Sprint(host, " ", port)
		if err != nil {
			got = "refused"
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestANamedPortIsNeverSwappedForAnother(t *testing.T) {
	taken, err := net.Listen("tcp4", loopback+":0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	err = new(Mesh).reachAt(&exposure{}, loopback, taken.Addr().(*net.TCPAddr).Port)
	if !strings.Contains(fmt.Sprint(err), "is in use") {
		t.Errorf("got %v", err)
	}
}

func TestAnInvitationGivesTheForwardedPortAndEachRelayThatHasAnAddress(t *testing.T) {
	const relay = "/ip4/192.0.2.1/tcp/4001/p2p/12D3KooWDpJ7As7BWAwRMfu1VU2WCqNjvq387JEYKDBj4kx6nXTN"
	m := &Mesh{network: Network{Listen: []string{"/ip4/127.0.0.1/tcp/0"}}}
	s := &station{relays: append(nodesAt([]string{relay}), nodesAt([]string{strings.TrimPrefix(relay, "/ip4/192.0.2.1/tcp/4001")})...)}
	if err := m.reachAt(&s.exposure, "desk.example.org", 9000); err != nil {
		t.Fatal(err)
	}
	if got, want := fmt.Sprint(s.givenAddresses()), "[/dns/desk.example.org/tcp/9000 "+relay+"/p2p-circuit]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBridgesAndLoopbackComeAfterTheMachinesOwnAddress(t *testing.T) {
	want := []string{
		"/ip4/192.168.1.20/tcp/1", "/ip6/2001:db8::20/tcp/1", "/ip4/192.168.1.20/udp/1/quic-v1",
		"/ip4/10.0.3.1/tcp/1", "/ip4/172.17.0.1/tcp/1", "/ip4/127.0.0.1/tcp/1",
	}
	got := parseAddresses(slices.Sorted(slices.Values(want)))
	if slices.SortFunc(got, likeliestFirst); fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v", got)
	}
}

func TestALoopbackInvitationLeavesThePublicAddressAlone(t *testing.T) {
	m := &Mesh{network: Network{Listen: []string{"/ip4/127.0.0.1/tcp/0"}}}
	var e exposure
	if err := errors.Join(m.reachAt(&e, "desk.example.org", 9000), m.reachAt(&e, loopback, 4001)); err != nil {
		t.Fatal(err)
	}
	if e.Host != "desk.example.org" || e.HostPort != 9000 {
		t.Errorf("got %+v", e)
	}
}
