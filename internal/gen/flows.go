package gen

import "github.com/riffledb/riffle/internal/batch"

func flowsKind() Kind {
	return Kind{
		Name: "flows", Format: "csv", Help: "network flows, with a few heavy hitters",
		Params: []Param{perSecond(1000)},
		New:    newFlows,
	}
}

const (
	flowHosts     = 1 << 14 // at each end
	heavyPairs    = 8
	heavyPairLife = 1 << 20 // rows
)

// flows draws both ends of a flow by Zipf's law, but for one flow in eight, which
// is between one of a few heavy pairs and is larger.
type flows struct {
	popularity          zipf
	heavy, pairs, sizes noise
}

func newFlows(s Settings) (*Stream, error) {
	f := &flows{popularity: newZipf(flowHosts, 3), heavy: s.noise("heavy"), pairs: s.noise("pairs"), sizes: s.noise("sizes")}
	routers, protocols := wordsOf("ams,fra,lon,nyc,par,sfo,sin,tyo"), wordsOf("tcp,udp")
	routes, sourcePorts, services, lengths := s.noise("router"), s.noise("src_port"), s.noise("service"), s.noise("bytes")
	const udpFrom = 12
	ports := [...]int64{443, 443, 443, 443, 443, 443, 443, 80, 80, 22, 25, 5432, udpFrom: 53, 53, 123, 443}
	service := func(row int64) int64 { return services.at(row).below(int64(len(ports))) }
	return timed(s, 0,
		newColumn("router", batch.Text, func(v *batch.Vector, c *chunk) {
			v.ShareData(routers.data)
			for i := range v.Spans {
				v.Spans[i] = routers.any(routes.at(c.first + int64(i)))
			}
		}),
		f.addresses("src", s, 10, 0),
		f.addresses("dst", s, 198, 18), // set aside for benchmarks by RFC 2544
		newColumn("src_port", batch.Int, func(v *batch.Vector, c *chunk) {
			for i := range v.Ints {
				v.Ints[i] = 32768 + sourcePorts.at(c.first+int64(i)).below(32768)
			}
		}),
		newColumn("dst_port", batch.Int, func(v *batch.Vector, c *chunk) {
			for i := range v.Ints {
				v.Ints[i] = ports[service(c.first+int64(i))]
			}
		}),
		newColumn("proto", batch.Text, func(v *batch.Vector, c *chunk) {
			v.ShareData(protocols.data)
			for i := range v.Spans {
				v.Spans[i] = protocols.spans[service(c.first+int64(i))/udpFrom]
			}
		}),
		newColumn("packets", batch.Int, func(v *batch.Vector, c *chunk) {
			for i := range v.Ints {
				v.Ints[i] = f.packets(c.first + int64(i))
			}
		}),
		newColumn("bytes", batch.Int, func(v *batch.Vector, c *chunk) {
			for i := range v.Ints {
				row := c.first + int64(i)
				packets := f.packets(row)
				v.Ints[i] = 40*packets + lengths.at(row).below(1460*packets+1) // 40 to 1500 a packet
			}
		}),
	), nil
}

// heavyPair returns the number of the row's heavy pair, if it has one. The pairs are replaced in turn.
func (f *flows) heavyPair(row int64) (int64, bool) {
	slot := f.heavy.at(row).below(8 * heavyPairs)
	generation := (row + slot*(heavyPairLife/heavyPairs)) / heavyPairLife
	return generation*heavyPairs + slot, slot < heavyPairs
}

// addresses returns a column of hosts in the network a.b.0.0/16.
func (f *flows) addresses(name string, s Settings, a, b byte) column {
	hosts := s.noise(name)
	end := f.pairs.table(int64(a))
	return newColumn(name, batch.Inet, func(v *batch.Vector, c *chunk) {
		const size = 6
		v.Data = batch.Sized(v.Data, size*c.n)
		for i := range v.Spans {
			row := c.first + int64(i)
			rank := f.popularity.rank(hosts.at(row))
			if pair, ok := f.heavyPair(row); ok {
				rank = end.at(pair).below(flowHosts)
			}
			host := uint16(rank+1) * 40503 // an odd factor scatters the ranks, one to one
			*(*[size]byte)(v.Data[size*i:]) = [size]byte{4, a, b, byte(host >> 8), byte(host), 32}
			v.Spans[i] = batch.SpanOf(size*i, size)
		}
	})
}

// packets has a Pareto tail: the chance of n or more is about 1/n, up to 4096.
func (f *flows) packets(row int64) int64 {
	n := int64(4096 / uint32(1+f.sizes.at(row).below(4096)))
	if _, ok := f.heavyPair(row); ok {
		n *= 10
	}
	return n
}
