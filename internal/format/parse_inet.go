package format

import (
	"bytes"
	"encoding/binary"
	"net/netip"

	"github.com/riffledb/riffle/internal/batch"
)

// ipv4Size is the bytes of such an INET: its family, its address and its prefix length.
const ipv4Size = 6

// plainIPv4s converts rows from one on for as long as they hold an IPv4 address, and returns their number.
func plainIPv4s(dst *batch.Vector, from int, text *batch.Vector) int {
	spans, at := text.Spans[from:], len(dst.Data)
	out := batch.Reserve(dst.Data, ipv4Size*len(spans)+2)
	n := readIPv4s(out[at:cap(out)], spans, text.Data)
	for i := range n {
		dst.Spans[from+i] = batch.SpanOf(at+ipv4Size*i, ipv4Size)
	}
	dst.Data = out[:at+ipv4Size*n]
	return n
}

// readIPv4Bytes writes the INET of each leading span that is an IPv4 address and ends at
// 16 or later, and returns their number. out has room for all, and two bytes more.
func readIPv4Bytes(out []byte, spans []batch.Span, data []byte) int {
	for i, s := range spans {
		var address uint64
		parts, x, digits := 1, uint64(0), 0
		for _, c := range data[s.Off():s.End()] {
			switch {
			case c-'0' <= 9 && x < 26 && (x > 0 || digits == 0):
				x, digits = 10*x+uint64(c-'0'), digits+1
			case c == '.' && digits > 0 && x < 256:
				address, parts, x, digits = address>>8|x<<24, parts+1, 0, 0
			default:
				return i
			}
		}
		if parts != 4 || digits == 0 || x > 255 || s.End() < 16 {
			return i
		}
		binary.LittleEndian.PutUint64(out[ipv4Size*i:], 4|address|x<<32|32<<40)
	}
	return len(spans)
}

// appendParsedInet appends an INET: an address, perhaps with a prefix length.
func appendParsedInet(buf, s []byte) ([]byte, bool) {
	var prefix netip.Prefix
	if bytes.IndexByte(s, '/') >= 0 {
		prefix, _ = netip.ParsePrefix(string(s)) // invalid after an error
	} else if addr, err := netip.ParseAddr(string(s)); err == nil && addr.Zone() == "" {
		prefix = netip.PrefixFrom(addr, addr.BitLen())
	}
	address := prefix.Addr().As16()
	if prefix.Addr().Is4() {
		buf = append(append(buf, 4), address[12:]...)
	} else {
		buf = append(append(buf, 6), address[:]...)
	}
	return append(buf, byte(prefix.Bits())), prefix.IsValid()
}
