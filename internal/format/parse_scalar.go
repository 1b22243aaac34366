package format

import (
	"bytes"
	"encoding/hex"
	"net/netip"
)

func parseBoolText(s []byte) (int64, bool) {
	var lower [len("false")]byte
	if len(s) > len(lower) {
		return 0, false
	}
	for i, c := range s {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		lower[i] = c
	}
	switch string(lower[:len(s)]) {
	case "true", "t", "yes", "y", "1":
		return 1, true
	case "false", "f", "no", "n", "0":
		return 0, true
	}
	return 0, false
}

// appendParsedBytes appends a BYTEA, in whose text \xAB stands for one byte.
func appendParsedBytes(buf, s []byte) ([]byte, bool) {
	for {
		plain, escape, found := bytes.Cut(s, []byte{'\\'})
		if buf = append(buf, plain...); !found {
			return buf, true
		}
		if len(escape) < 3 || escape[0] != 'x' {
			return nil, false
		}
		var err error
		if buf, err = hex.AppendDecode(buf, escape[1:3]); err != nil {
			return nil, false
		}
		s = escape[3:]
	}
}

// plainIPv4 reads the commonest INET several times faster than netip does.
func plainIPv4(s []byte) (a [4]byte, ok bool) {
	part, x, digits := 0, 0, 0
	for _, c := range s {
		switch {
		case c-'0' <= 9 && x < 26 && (x > 0 || digits == 0):
			x, digits = 10*x+int(c-'0'), digits+1
		case c == '.' && digits > 0 && x < 256 && part < 3:
			a[part], part, x, digits = byte(x), part+1, 0, 0
		default:
			return a, false
		}
	}
	a[3] = byte(x)
	return a, part == 3 && digits > 0 && x < 256
}

// appendParsedInet appends an INET: an address, perhaps with a prefix length.
func appendParsedInet(buf, s []byte) ([]byte, bool) {
	if a, ok := plainIPv4(s); ok {
		return append(buf, 4, a[0], a[1], a[2], a[3], 32), true
	}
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
