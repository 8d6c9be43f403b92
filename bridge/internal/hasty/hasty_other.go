//go:build !linux

package hasty

import (
	"io"
	"net"
)

// Conn returns conn.
func Conn(conn net.Conn) io.ReadWriter { return conn }

// Stdio returns in and out.
func Stdio(in io.Reader, out io.Writer) (_ io.Reader, _ io.Writer, restore func()) {
	return in, out, func() {}
}
