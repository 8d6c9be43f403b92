package ndp

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"strings"
	"testing"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/multiformats/go-multiaddr"

	"github.com/meshbridge/meshbridge/hmp/internal/fault"
)

func FuzzInvitationCode(f *testing.F) {
	sound := code{secret: [16]byte{1}, device: true, node: peer.AddrInfo{
		ID: peer.ID("\x00\x04node"), Addrs: []multiaddr.Multiaddr{multiaddr.StringCast("/ip4/127.0.0.1/tcp/4001"), multiaddr.StringCast("/dns/localhost/tcp/1")},
	}}.String()
	raw, _ := codeEncoding.DecodeString(strings.ToUpper(sound[len(codePrefix):]))
	f.Add([]byte(" `" + sound + "`.\n"))
	f.Add(raw[:len(raw)-crc32.Size])
	f.Fuzz(func(t *testing.T, data []byte) {
		// The second form gets past the checksum.
		summed := binary.BigEndian.AppendUint32(bytes.Clone(data), crc32.ChecksumIEEE(data))
		for _, text := range []string{string(data), codePrefix + codeEncoding.EncodeToString(summed)} {
			c, err := parseCode(text)
			if err != nil {
				if fault.From(err).Field != "code" {
					t.Errorf("the refusal %q names no field", err)
				}
				continue
			}
			again, err := parseCode(c.String())
			if err != nil || c.node.ID == "" || again.secret != c.secret || again.device != c.device || again.node.String() != c.node.String() {
				t.Errorf("%+v came back as %+v: %v", c, again, err)
			}
		}
	})
}

// FuzzPeerFrames holds that frames are cut where their lengths say, and that none is over the limit.
func FuzzPeerFrames(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x02{}\x00\x00\x00\x00\x00\x00\x00\x01"))
	f.Add([]byte("\xff\xff\xff\xff{}"))
	f.Add(append([]byte{0, 0, 0, 65}, make([]byte, 65)...))
	f.Fuzz(func(t *testing.T, stream []byte) {
		const limit = 64
		in := &frames{in: bufio.NewReader(bytes.NewReader(stream))}
		in.limit.Store(limit)
		var joined []byte
		for message, err := in.read(); err == nil; message, err = in.read() {
			if len(message) > limit {
				t.Fatalf("read a frame of %d bytes", len(message))
			}
			joined = append(binary.BigEndian.AppendUint32(joined, uint32(len(message))), message...)
		}
		if !bytes.HasPrefix(stream, joined) {
			t.Errorf("%q was read as %q", stream, joined)
		}
	})
}
