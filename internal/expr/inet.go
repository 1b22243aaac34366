package expr

import "net/netip"

func inetFunctions() []function {
	inside := func(inner, outer, margin int) overload {
		return on("INET, INET -> BOOLEAN", bools(func(c *call) bool {
			a, network := c.inet(inner), c.inet(outer)
			return a.Bits() >= network.Bits()+margin && network.Contains(a.Addr())
		}))
	}
	// masked combines each byte of the address with that of its mask.
	masked := func(combine func(b, mask byte) byte, keepLength bool) overload {
		return on("INET -> INET", texts(func(c *call, buf []byte) []byte {
			s := c.text(0)
			address, length := s[1:len(s)-1], int(s[len(s)-1])
			buf = append(buf, s[0])
			for i, b := range address {
				buf = append(buf, combine(b, ^(0xff>>max(length-8*i, 0))))
			}
			if !keepLength {
				length = 8 * len(address)
			}
			return append(buf, byte(length))
		}))
	}
	return []function{
		def("<<=", "a <<= network", "Whether an address or a network is within another, as in src <<= '10.0.0.0/8'.", inside(0, 1, 0)),
		def(">>=", "network >>= a", "Whether a network holds an address or another network.", inside(1, 0, 0)),
		def("<<", "a << network", "Like <<=, but false for networks of one size.", inside(0, 1, 1)),
		def(">>", "network >> a", "Like >>=, but false for networks of one size.", inside(1, 0, 1)),
		def("&&", "a && b", "Whether either network holds the other.",
			on("INET, INET -> BOOLEAN", bools(func(c *call) bool { return c.inet(0).Overlaps(c.inet(1)) }))),
		def("host", "host(a)", "The address as text, without its prefix length.",
			on("INET -> TEXT", texts(func(c *call, buf []byte) []byte { return c.inet(0).Addr().AppendTo(buf) }))),
		def("family", "family(a)", "4 or 6.", on("INET -> BIGINT", ints(func(c *call) int64 { return int64(c.text(0)[0]) }))),
		def("masklen", "masklen(a)", "The length of the prefix, in bits.", on("INET -> BIGINT", ints(func(c *call) int64 { return int64(c.inet(0).Bits()) }))),
		def("set_masklen", "set_masklen(a, bits)", "The address with another prefix length.",
			on("INET, BIGINT -> INET", texts(func(c *call, buf []byte) []byte {
				s := c.text(0)
				if c.int(1) < 0 || c.int(1) > int64(8*(len(s)-2)) {
					c.refuse("needs a length from 0 to 32 for IPv4, or to 128 for IPv6")
				}
				return append(append(buf, s[:len(s)-1]...), byte(c.int(1)))
			}).failing())),
		def("network", "network(a)", "The network: the address with the bits after its prefix cleared.", masked(func(b, mask byte) byte { return b & mask }, true)),
		def("broadcast", "broadcast(a)", "The address with the bits after its prefix set.", masked(func(b, mask byte) byte { return b | ^mask }, true)),
		def("netmask", "netmask(a)", "The mask of the prefix, such as 255.255.0.0.", masked(func(_, mask byte) byte { return mask }, false)),
	}
}

func (c *call) inet(k int) netip.Prefix {
	s := c.text(k)
	address, _ := netip.AddrFromSlice(s[1 : len(s)-1])
	return netip.PrefixFrom(address, int(s[len(s)-1]))
}
