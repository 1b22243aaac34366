package network

import (
	"bytes"
	"encoding/binary"
	"errors"
	"net/netip"

	"github.com/netsampler/goflow2/v2/decoders/netflowlegacy"
)

const mostExporters = 4096

// collector turns datagrams into flows, and remembers what each exporter has said.
type collector struct {
	exporters map[exporterID]*exporter
	heard     int64 // datagrams
}

// exporterID is whatever numbers its datagrams in one sequence.
type exporterID struct {
	from    netip.AddrPort
	version uint32
	domain  uint32
}

type exporter struct {
	heard int64 // when, by the collector's count
	losses
	templated
	drops map[uint64]uint32 // sFlow: the samples that each data source says it has dropped
}

func newCollector() *collector { return &collector{exporters: map[exporterID]*exporter{}} }

// exporter makes room for a new one by forgetting the one that has been silent longest.
func (c *collector) exporter(id exporterID) *exporter {
	e := c.exporters[id]
	if e == nil {
		if len(c.exporters) == mostExporters {
			oldest, heard := id, c.heard+1
			for other, e := range c.exporters {
				if e.heard < heard {
					oldest, heard = other, e.heard
				}
			}
			delete(c.exporters, oldest)
		}
		e = &exporter{}
		c.exporters[id] = e
	}
	c.heard++
	e.heard = c.heard
	return e
}

var errCutShort = errors.New("it is cut short")

// collect appends the flows of a datagram. With an error it may have appended some.
func (c *collector) collect(flows []flow, d datagram) (_ []flow, err error) {
	if len(d.data) < 16 {
		return flows, errCutShort
	}
	var e *exporter
	before := len(flows)
	switch binary.BigEndian.Uint16(d.data) {
	case 0:
		e, flows, err = c.sflow(flows, d)
	case 5:
		e, flows, err = c.netflow5(flows, d)
	case 9, 10:
		e, flows, err = c.templated(flows, d)
	default:
		err = errors.New("it is not NetFlow 5 or 9, IPFIX or sFlow 5")
	}
	if e != nil {
		e.weigh(flows[before:])
	}
	return flows, err
}

func (c *collector) netflow5(flows []flow, d datagram) (*exporter, []flow, error) {
	const headerSize, recordSize = 24, 48
	if len(d.data) < headerSize+recordSize*int(binary.BigEndian.Uint16(d.data[2:])) {
		return nil, flows, errCutShort
	}
	var p netflowlegacy.PacketNetFlowV5
	if err := netflowlegacy.DecodeMessageVersion(bytes.NewBuffer(d.data), &p); err != nil {
		return nil, flows, err
	}
	e := c.exporter(exporterID{d.from, 5, uint32(p.EngineType)<<8 | uint32(p.EngineId)})
	e.countRecords(p.FlowSequence, uint32(p.Count))
	now := int64(p.UnixSecs)*1e6 + int64(p.UnixNSecs/1e3)
	address := func(a netflowlegacy.IPAddress) netip.Addr {
		return netip.AddrFrom4([4]byte{byte(a >> 24), byte(a >> 16), byte(a >> 8), byte(a)})
	}
	for _, r := range p.Records {
		f := flow{exporter: d.from.Addr(), src: address(r.SrcAddr), dst: address(r.DstAddr), nextHop: address(r.NextHop)}
		f.numbers = [numberCount]int64{
			exported: now, started: atUptime(now, p.SysUptime, r.First), ended: atUptime(now, p.SysUptime, r.Last),
			srcPort: int64(r.SrcPort), dstPort: int64(r.DstPort), protocol: int64(r.Proto), packets: int64(r.DPkts), octets: int64(r.DOctets),
			tcpFlags: int64(r.TCPFlags), typeOfService: int64(r.Tos), inInterface: int64(r.Input), outInterface: int64(r.Output),
			srcAS: int64(r.SrcAS), dstAS: int64(r.DstAS), samplingInterval: int64(p.SamplingInterval & 0x3fff), // the top bits are the mode
		}
		for i := range f.has {
			f.has[i] = true
		}
		flows = append(flows, f)
	}
	return e, flows, nil
}

// atUptime returns when an exporter's clock of milliseconds showed then, given what it shows now. It may wrap.
func atUptime(now int64, uptime, then uint32) int64 { return now - int64(int32(uptime-then))*1000 }

// losses follows an exporter's sequence numbers, to make up for the flows that never came.
type losses struct {
	known            bool
	last, lastSize   uint32 // the newest number, and how far that datagram moved the sequence
	votes            int    // for countsAhead, less those against; after a loss one may be wrong
	gapFrom, gapSize uint32 // the latest numbers that were missed

	datagrams, flows float64 // recently, for the mean size of a lost datagram
	owed             float64 // flows that were lost, less those that came after all
}

// countsAhead reports whether a datagram's number includes its own records, as some exporters have it.
func (l *losses) countsAhead() bool { return l.votes > 0 }

// longestGap is the most numbers that count as lost. After more, the exporter has started again.
const longestGap = 1 << 24

// advance takes a datagram that uses size numbers of the sequence, and returns how many
// were missed before it. For one that comes after it was taken for lost, that is negative.
func (l *losses) advance(number, size uint32) float64 {
	if l.known && number-l.gapFrom < l.gapSize {
		return -float64(size)
	}
	step := number - l.last
	if l.known && step == size && step != l.lastSize {
		l.votes = min(l.votes+1, 8)
	} else if l.known && step == l.lastSize && step != size {
		l.votes = max(l.votes-1, -8)
	}
	gap := step - l.lastSize
	if l.countsAhead() {
		gap = step - size
	}
	if !l.known || gap > longestGap {
		gap, l.gapSize = 0, 0
	} else if gap > 0 {
		l.gapFrom, l.gapSize = l.last+1, step-1
	}
	l.known, l.last, l.lastSize = true, number, size
	return float64(gap)
}

func (l *losses) countRecords(number, records uint32) { l.owed += l.advance(number, records) }

func (l *losses) countDatagram(number uint32, flows int) {
	const memory = 0.99
	l.datagrams, l.flows = l.datagrams*memory+1, l.flows*memory+float64(flows)
	l.owed += l.advance(number, 1) * l.flows / l.datagrams
}

// weigh makes each flow stand for those that sampling left out, and for its share of those lost.
func (l *losses) weigh(flows []flow) {
	share := 1.0
	if l.owed > 0 && len(flows) > 0 {
		share, l.owed = 1+l.owed/float64(len(flows)), 0
	}
	for i := range flows {
		f := &flows[i]
		f.set(samplingInterval, max(f.numbers[samplingInterval], 1))
		f.weight = max(f.weight, float64(f.numbers[samplingInterval])) * share
	}
}
