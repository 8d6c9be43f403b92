package ndp

import (
	"strings"

	"github.com/multiformats/go-multiaddr"
)

// UnknownCodeFromAfar changes a code's secret, and names its loopback address as if it were another machine's.
func UnknownCodeFromAfar(text string) (string, error) {
	c, err := parseCode(text)
	c.secret[0]++
	for i, address := range c.node.Addrs {
		c.node.Addrs[i] = multiaddr.StringCast(strings.Replace(address.String(), "/ip4/"+loopback, "/dns4/localhost", 1))
	}
	return c.String(), err
}
