package network

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
)

// flow is one row: a flow record, or a sampled packet.
type flow struct {
	numbers [numberCount]int64
	has     [numberCount]bool
	// An address that is not valid is NULL.
	exporter, src, dst, nextHop netip.Addr
	weight                      float64
}

// The numbers that a flow may have.
const (
	exported = iota
	started
	ended
	srcPort
	dstPort
	protocol
	packets
	octets
	tcpFlags
	typeOfService
	inInterface
	outInterface
	srcAS
	dstAS
	samplingInterval
	numberCount
)

func (f *flow) set(number int, value int64) { f.numbers[number], f.has[number] = value, true }

// flowColumn fills a vector that has a row for each flow.
type flowColumn struct {
	batch.Field
	fill func(*batch.Vector, []flow)
}

func flowColumns() []flowColumn {
	column := func(name string, kind batch.Kind, fill func(*batch.Vector, []flow)) flowColumn {
		return flowColumn{batch.Field{Name: name, Type: kind.Type()}, fill}
	}
	number := func(name string, kind batch.Kind, which int) flowColumn {
		return column(name, kind, func(v *batch.Vector, flows []flow) {
			for i := range flows {
				if v.Ints[i] = flows[i].numbers[which]; !flows[i].has[which] {
					v.SetNull(i)
				}
			}
		})
	}
	address := func(name string, of func(*flow) netip.Addr) flowColumn {
		return column(name, batch.Inet, func(v *batch.Vector, flows []flow) {
			for i := range flows {
				setAddress(v, i, of(&flows[i]))
			}
		})
	}
	return []flowColumn{
		number("time", batch.Timestamp, exported),
		address("exporter", func(f *flow) netip.Addr { return f.exporter }),
		address("src", func(f *flow) netip.Addr { return f.src }),
		address("dst", func(f *flow) netip.Addr { return f.dst }),
		number("src_port", batch.Int, srcPort), number("dst_port", batch.Int, dstPort),
		column("proto", batch.Text, fillProtocols),
		number("packets", batch.Int, packets), number("bytes", batch.Int, octets),
		number("flow_start", batch.Timestamp, started), number("flow_end", batch.Timestamp, ended),
		number("tcp_flags", batch.Int, tcpFlags), number("tos", batch.Int, typeOfService),
		number("in_interface", batch.Int, inInterface), number("out_interface", batch.Int, outInterface),
		number("src_as", batch.Int, srcAS), number("dst_as", batch.Int, dstAS),
		address("next_hop", func(f *flow) netip.Addr { return f.nextHop }),
		number("sampling_interval", batch.Int, samplingInterval),
		column("weight", batch.Float, func(v *batch.Vector, flows []flow) {
			for i := range flows {
				v.Floats[i] = flows[i].weight
			}
		}),
	}
}

func setAddress(v *batch.Vector, i int, a netip.Addr) {
	var buf [18]byte
	switch whole := a.As16(); {
	case a.Is4():
		v.SetText(i, append(append(append(buf[:0], 4), whole[12:]...), 32))
	case a.Is6():
		v.SetText(i, append(append(append(buf[:0], 6), whole[:]...), 128))
	default:
		v.SetText(i, nil)
		v.SetNull(i)
	}
}

func fillProtocols(v *batch.Vector, flows []flow) {
	names := [256]string{1: "icmp", 2: "igmp", 6: "tcp", 17: "udp", 47: "gre", 50: "esp", 51: "ah", 58: "icmpv6", 89: "ospf", 132: "sctp"}
	var buf [8]byte
	for i := range flows {
		n := uint8(flows[i].numbers[protocol])
		text := append(buf[:0], names[n]...)
		if len(text) == 0 {
			text = strconv.AppendInt(text, int64(n), 10)
		}
		if v.SetText(i, text); !flows[i].has[protocol] {
			v.SetNull(i)
		}
	}
}

// flowSource listens for NetFlow 5 and 9, IPFIX and sFlow, in any mix.
type flowSource struct{ *endpoint }

func openFlows(e *endpoint) (connect.Source, error) {
	e.locate(map[string]string{"netflow": "2055", "ipfix": "4739", "sflow": "6343"}[e.scheme])
	if e.path != "" || e.user != "" || e.password != "" || len(e.hosts) > 1 {
		e.failf("expected only the address to listen on, as in %s://0.0.0.0:2055", e.scheme)
	}
	return &flowSource{e}, e.finish()
}

func (s *flowSource) Info() connect.Info {
	info := connect.Info{Name: s.name, Time: "time", Weight: "weight", CannotWait: true, Live: true, Endless: true}
	for _, c := range flowColumns() {
		info.Fields = append(info.Fields, c.Field)
	}
	return info
}

func (*flowSource) Widen(error) bool              { return false }
func (*flowSource) Discover(string) (bool, error) { return false, nil }

func (s *flowSource) Scan(ctx context.Context, columns []int) (connect.Scan, error) {
	conn, err := s.guard.Listening(s.hosts[0]).ListenPacket(ctx, "udp", s.hosts[0])
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", s.name, err)
	}
	scan := &flowScan{name: s.name, ctx: ctx, conn: conn.(*net.UDPConn), inbox: newInbox[datagram](8192), collector: newCollector()}
	all := flowColumns()
	for _, c := range columns {
		scan.columns = append(scan.columns, all[c])
	}
	_ = scan.conn.SetReadBuffer(8 << 20) // the system may allow less
	go scan.listen()
	return scan, nil
}

type datagram struct {
	from netip.AddrPort
	at   int64
	data []byte
}

type flowScan struct {
	*inbox[datagram]
	*collector
	name    string
	ctx     context.Context
	conn    *net.UDPConn
	columns []flowColumn
	read    atomic.Int64
}

// listen empties the socket. When the inbox is full the system drops datagrams, and the
// exporters' sequence numbers show that as they do any other loss.
func (s *flowScan) listen() {
	buf := make([]byte, 1<<16)
	for {
		n, from, err := s.conn.ReadFromUDPAddrPort(buf)
		if err != nil {
			s.fail(fmt.Errorf("cannot read %s: %w", s.name, err))
			return
		}
		s.read.Add(int64(n))
		s.put(datagram{netip.AddrPortFrom(from.Addr().Unmap(), from.Port()), time.Now().UnixMicro(), slices.Clone(buf[:n])})
	}
}

func (s *flowScan) Progress() (done, total int64) { return s.read.Load(), 0 }

func (s *flowScan) Close() error {
	s.fail(net.ErrClosed)
	return s.conn.Close()
}

func (s *flowScan) Reader() connect.Reader {
	r := &flowReader{scan: s}
	for _, c := range s.columns {
		r.rows.Cols = append(r.rows.Cols, batch.NewVector(c.Type))
	}
	return r
}

type flowReader struct {
	scan    *flowScan
	flows   []flow
	rejects []connect.Reject
	rows    batch.Batch
}

// Claim decodes too, since a datagram's meaning depends on those before it.
func (r *flowReader) Claim() error {
	s := r.scan
	for r.flows, r.rejects = r.flows[:0], nil; len(r.flows)+len(r.rejects) == 0; {
		datagrams, err := s.take(s.ctx, func(d datagram) int { return len(d.data) })
		if err != nil {
			return err
		}
		for _, d := range datagrams {
			if r.flows, err = s.collect(r.flows, d); err != nil {
				reason := fmt.Errorf("%s: a datagram from %s: %w", s.name, d.from.Addr(), err)
				r.rejects = append(r.rejects, connect.Reject{Reason: reason, Record: fmt.Appendf(nil, "%x", d.data)})
			}
		}
	}
	return nil
}

func (r *flowReader) Decode() *batch.Batch {
	r.rows.Len = len(r.flows)
	for i, v := range r.rows.Cols {
		v.Reset(len(r.flows))
		r.scan.columns[i].fill(v, r.flows)
	}
	return &r.rows
}

func (r *flowReader) Settle() (connect.Settled, error) {
	return connect.Settled{Rejects: r.rejects}, nil
}
