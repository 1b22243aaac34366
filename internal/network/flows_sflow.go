package network

import (
	"bytes"
	"encoding/binary"
	"errors"
	"net/netip"

	"github.com/netsampler/goflow2/v2/decoders/sflow"
)

// xdr reads the words of an sFlow datagram. Past the end it gives zeros, and is short.
type xdr struct {
	rest  []byte
	short bool
}

func (x *xdr) bytes(n uint32) []byte {
	if uint64(n) > uint64(len(x.rest)) {
		x.rest, x.short = nil, true
		return nil
	}
	taken := x.rest[:n]
	x.rest = x.rest[n:]
	return taken
}

func (x *xdr) word() uint32 { return uint32(unsigned(x.bytes(4))) }

// sflow walks the samples and their records itself, and has the library decode those that
// it wants: the library gives up at a vendor's own sample, and allocates whatever a count claims.
func (c *collector) sflow(flows []flow, d datagram) (*exporter, []flow, error) {
	x := &xdr{rest: d.data}
	version, family := x.word(), x.word()
	if version != 5 || family != 1 && family != 2 {
		return nil, flows, errors.New("it is not NetFlow 5 or 9, IPFIX or sFlow 5")
	}
	agent, _ := netip.AddrFromSlice(x.bytes(12*family - 8))
	subAgent, sequence, _ := x.word(), x.word(), x.word()
	e, before := c.exporter(exporterID{netip.AddrPortFrom(agent, 0), 0, subAgent}), len(flows)
	for n := x.word(); n > 0 && !x.short; n-- {
		format, sample := x.word(), &xdr{rest: x.bytes(x.word())}
		if format != sflow.SAMPLE_FORMAT_FLOW && format != sflow.SAMPLE_FORMAT_EXPANDED_FLOW {
			continue
		}
		f := flow{exporter: agent}
		f.set(exported, d.at) // sFlow has no clock
		if err := e.readSample(&f, sample, format == sflow.SAMPLE_FORMAT_EXPANDED_FLOW); err != nil {
			return nil, flows[:before], err
		}
		flows = append(flows, f)
	}
	if x.short {
		return nil, flows[:before], errCutShort
	}
	e.countDatagram(sequence, len(flows)-before)
	return e, flows, nil
}

func (e *exporter) readSample(f *flow, x *xdr, expanded bool) error {
	// pair reads a kind and a value, which share a word unless the sample is expanded.
	pair := func(bits int) (kind, value uint32) {
		if kind = x.word(); expanded {
			return kind, x.word()
		}
		return kind >> bits, kind & (1<<bits - 1)
	}
	x.word()
	kind, index := pair(24)
	source, rate, _, drops := uint64(kind)<<32|uint64(index), x.word(), x.word(), x.word()
	for _, which := range []int{inInterface, outInterface} {
		if kind, value := pair(30); kind == 0 { // others stand for a packet that was dropped or sent to several
			f.set(which, int64(value))
		}
	}
	f.set(samplingInterval, int64(rate))
	f.set(packets, 1)
	for n := x.word(); n > 0 && !x.short; n-- {
		header := sflow.RecordHeader{DataFormat: x.word(), Length: x.word()}
		switch data := x.bytes(header.Length); header.DataFormat {
		case sflow.FLOW_TYPE_RAW, sflow.FLOW_TYPE_IPV4, sflow.FLOW_TYPE_IPV6, sflow.FLOW_TYPE_EXT_ROUTER, sflow.FLOW_TYPE_EXT_GATEWAY:
			record, err := sflow.DecodeFlowRecord(&header, bytes.NewBuffer(data))
			if err != nil {
				return err
			}
			f.takeRecord(record.Data)
		}
	}
	if x.short {
		return errCutShort
	}
	if before, ok := e.drops[source]; ok && drops-before < longestGap {
		e.owed += float64(drops - before)
	} else if e.drops == nil || len(e.drops) > mostSamplers {
		e.drops = map[uint64]uint32{}
	}
	e.drops[source] = drops
	return nil
}

func (f *flow) takeRecord(record any) {
	takeIP := func(r sflow.SampledIPBase, service uint32) {
		f.src, _ = netip.AddrFromSlice(r.SrcIP)
		f.dst, _ = netip.AddrFromSlice(r.DstIP)
		for which, value := range map[int]uint32{protocol: r.Protocol, srcPort: r.SrcPort, dstPort: r.DstPort, tcpFlags: r.TcpFlags, typeOfService: service} {
			f.set(which, int64(value))
		}
		if !f.has[octets] {
			f.set(octets, int64(r.Length))
		}
	}
	switch r := record.(type) {
	case sflow.SampledHeader:
		const ethernet, ipv4, ipv6 = 1, 11, 12
		f.set(octets, int64(r.FrameLength))
		if header := r.HeaderData[:min(uint64(r.OriginalLength), uint64(len(r.HeaderData)))]; r.Protocol == ethernet {
			f.takeFrame(header)
		} else if r.Protocol == ipv4 || r.Protocol == ipv6 {
			f.takePacket(header)
		}
	case sflow.SampledIPv4:
		takeIP(r.SampledIPBase, r.Tos)
	case sflow.SampledIPv6:
		takeIP(r.SampledIPBase, r.Priority)
	case sflow.ExtendedRouter:
		f.nextHop, _ = netip.AddrFromSlice(r.NextHop)
	case sflow.ExtendedGateway:
		if f.set(srcAS, int64(r.SrcAS)); len(r.ASPath) > 0 {
			f.set(dstAS, int64(r.ASPath[len(r.ASPath)-1]))
		}
	}
}

// takeFrame reads the start of an Ethernet frame, through any VLAN tags and MPLS labels.
func (f *flow) takeFrame(frame []byte) {
	for at := 12; at+2 <= len(frame); at += 4 {
		switch binary.BigEndian.Uint16(frame[at:]) {
		case 0x8100, 0x88a8:
			continue
		case 0x8847:
			for at += 4; at < len(frame) && frame[at]&1 == 0; {
				at += 4
			}
			f.takePacket(frame[min(at+2, len(frame)):])
		case 0x0800, 0x86dd:
			f.takePacket(frame[at+2:])
		}
		return
	}
}

// takePacket reads the start of an IP packet.
func (f *flow) takePacket(p []byte) {
	var next byte
	var at int
	first := true // of the packet's fragments, so that it has the ports
	switch {
	case len(p) >= 20 && p[0]>>4 == 4:
		f.src, f.dst = netip.AddrFrom4([4]byte(p[12:])), netip.AddrFrom4([4]byte(p[16:]))
		f.set(typeOfService, int64(p[1]))
		next, at, first = p[9], int(p[0]&15)*4, binary.BigEndian.Uint16(p[6:])&0x1fff == 0
	case len(p) >= 40 && p[0]>>4 == 6:
		f.src, f.dst = netip.AddrFrom16([16]byte(p[8:])), netip.AddrFrom16([16]byte(p[24:]))
		f.set(typeOfService, int64(p[0]<<4|p[1]>>4))
		const hopByHop, routing, fragment, destination = 0, 43, 44, 60
		for next, at = p[6], 40; at+8 <= len(p) && (next == hopByHop || next == routing || next == fragment || next == destination); {
			first = first && (next != fragment || binary.BigEndian.Uint16(p[at+2:])>>3 == 0)
			next, at = p[at], at+8+8*int(p[at+1])
		}
	default:
		return
	}
	const tcp, udp, sctp = 6, 17, 132
	if f.set(protocol, int64(next)); first && at+4 <= len(p) && (next == tcp || next == udp || next == sctp) {
		f.set(srcPort, unsigned(p[at:at+2]))
		f.set(dstPort, unsigned(p[at+2:at+4]))
	}
	if first && next == tcp && at+14 <= len(p) {
		f.set(tcpFlags, int64(p[at+13]))
	}
}
