package neighbours_test

import (
	"encoding/binary"
	"encoding/json"
	"slices"
	"testing"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/meshbridge/meshbridge/bridge/internal/mapping"
	"github.com/meshbridge/meshbridge/bridge/internal/neighbours"
)

var native = binary.NativeEndian

func attribute(kind uint16, value ...byte) []byte {
	head := native.AppendUint16(native.AppendUint16(nil, uint16(4+len(value))), kind)
	return slices.Concat(head, value, make([]byte, -len(value)&3))
}

func message(parts ...[]byte) []byte {
	data := slices.Concat(parts...)
	return slices.Concat(native.AppendUint32(nil, uint32(unix.NLMSG_HDRLEN+len(data))), make([]byte, unix.NLMSG_HDRLEN-4), data)
}

// FuzzReading follows a reading from the kernel's tables to the facts that a mapping
// makes. What is not a table goes to the mapping as it is.
func FuzzReading(f *testing.F) {
	link := native.AppendUint32(nil, 2)
	neighbour := func(last byte) []byte {
		return message(make([]byte, 4), link, native.AppendUint32(nil, 0), attribute(unix.NDA_DST, 192, 168, 1, last),
			attribute(unix.NDA_LLADDR, 2, 0, 0, 0, 0, last), attribute(unix.NDA_CACHEINFO, make([]byte, 16)...))
	}
	entries := slices.Concat(neighbour(1), neighbour(20))
	ways := message([]byte{0, 0, 0, 0, unix.RT_TABLE_MAIN}, make([]byte, 7), attribute(unix.RTA_GATEWAY, 192, 168, 1, 1), attribute(unix.RTA_OIF, link...))
	if listing, err := neighbours.ListFrom(f.Context(), entries, ways); len(listing.Devices) != 2 {
		f.Fatalf("the sound tables gave %+v, %v", listing, err)
	}
	f.Add(entries, ways, "devices", `{{label}} is on {{$.network.name}} at {{ip}}`, "seen", uint8(0))
	f.Add([]byte(`{"c":[{"h":"iPad","n":1e3,"t":1700000000},{"t":null}]}`), []byte{}, "c.#(t>0)#", `{{a ?? h|@device ?? "none"}} {{$key}} {{n}}`, "t", uint8(0))
	f.Add([]byte("\ufeffone\r\n\ntwo"), []byte{}, "@this", `{{@this}} on {{$topic}}`, "", uint8(2))
	f.Fuzz(func(t *testing.T, content, ways []byte, each, fact, seen string, format uint8) {
		if listing, err := neighbours.ListFrom(t.Context(), slices.Clone(content), slices.Clone(ways)); err == nil {
			listed := map[string]bool{}
			for _, device := range listing.Devices {
				if listed[device.MAC] || len(device.MAC) != 17 || device.Label == "" {
					t.Errorf("%+v is listed twice, or is no device", device)
				}
				listed[device.MAC] = true
			}
			content, _ = json.Marshal(listing)
		}
		// Paths come from the config, which is UTF-8. A long one can double its result at each step.
		if mapping.Template(fact).Check() != nil || !utf8.ValidString(fact) || !utf8.ValidString(each) || max(len(each), len(fact), len(seen)) > 80 {
			return
		}
		m := mapping.Mapping{
			Format: []string{mapping.JSON, mapping.Text, mapping.Lines}[format%3], Concept: "Devices", Each: each, Facts: []mapping.Template{mapping.Template(fact)}, Seen: seen,
		}
		reading, err := m.Apply(content, "topic")
		if (err == nil) != (reading.Concept == "Devices") || (err != nil && len(reading.Facts) > 0) {
			t.Errorf("it gave %+v, and %v", reading, err)
		}
		if i := slices.IndexFunc(reading.Facts, func(fact string) bool { return !utf8.ValidString(fact) }); i >= 0 {
			t.Errorf("the fact %q is not text", reading.Facts[i])
		}
	})
}
