package neighbours

import (
	"encoding/binary"
	"net/netip"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// tick is the kernel's USER_HZ, in which it gives ages.
const tick = 10 * time.Millisecond

var native = binary.NativeEndian

// dump asks the kernel for a table.
func dump[Row any](request int, parse func(answer []byte) ([]Row, error)) ([]Row, error) {
	answer, err := syscall.NetlinkRIB(request, unix.AF_INET)
	if err != nil {
		return nil, err
	}
	return parse(answer)
}

// eachRow gives each row's fixed part and attributes.
func eachRow(answer []byte, headerSize int, use func(header []byte, attributes map[uint16][]byte)) error {
	messages, err := syscall.ParseNetlinkMessage(answer)
	for _, message := range messages {
		if len(message.Data) < headerSize || message.Header.Type == unix.NLMSG_DONE {
			continue
		}
		attributes := map[uint16][]byte{}
		for rest := message.Data[headerSize:]; len(rest) >= unix.SizeofRtAttr; {
			size := int(native.Uint16(rest))
			if size < unix.SizeofRtAttr || size > len(rest) {
				break
			}
			attributes[native.Uint16(rest[2:])] = rest[unix.SizeofRtAttr:size]
			rest = rest[min((size+3)&^3, len(rest)):]
		}
		use(message.Data[:headerSize], attributes)
	}
	return err
}

// number returns the nth 32-bit number of an attribute, or zero.
func number(attribute []byte, n int) uint32 {
	if len(attribute) < 4*(n+1) {
		return 0
	}
	return native.Uint32(attribute[4*n:])
}

// readEntries takes netlink's table rather than /proc/net/arp, which has no ages:
// a small table is never pruned, so a device that has left would stay for ever.
func readEntries() ([]entry, error) { return dump(unix.RTM_GETNEIGH, parseEntries) }

func readWays() ([]way, error) { return dump(unix.RTM_GETROUTE, parseWays) }

func parseEntries(answer []byte) (entries []entry, err error) {
	const confirmed, updated = 0, 2 // in struct nda_cacheinfo
	err = eachRow(answer, unix.SizeofNdMsg, func(header []byte, attributes map[uint16][]byte) {
		ip, valid := netip.AddrFromSlice(attributes[unix.NDA_DST])
		state, ages := native.Uint16(header[8:]), attributes[unix.NDA_CACHEINFO]
		if valid && ip.Is4() && state&(unix.NUD_FAILED|unix.NUD_INCOMPLETE) == 0 {
			entries = append(entries, entry{
				link: int(number(header, 1)), ip: ip, mac: attributes[unix.NDA_LLADDR], fixed: state&(unix.NUD_PERMANENT|unix.NUD_NOARP) != 0,
				age: time.Duration(min(number(ages, confirmed), number(ages, updated))) * tick,
			})
		}
	})
	return entries, err
}

func parseWays(answer []byte) (ways []way, err error) {
	const prefixLength, tableID = 1, 4 // in struct rtmsg
	err = eachRow(answer, unix.SizeofRtMsg, func(header []byte, attributes map[uint16][]byte) {
		if router, valid := netip.AddrFromSlice(attributes[unix.RTA_GATEWAY]); valid && header[prefixLength] == 0 && header[tableID] == unix.RT_TABLE_MAIN {
			ways = append(ways, way{link: int(number(attributes[unix.RTA_OIF], 0)), router: router, metric: number(attributes[unix.RTA_PRIORITY], 0)})
		}
	})
	return ways, err
}
