package network

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"net/netip"

	"github.com/netsampler/goflow2/v2/decoders/netflow"
)

// Limits on what one exporter can make a collector hold.
const (
	mostTemplates = 256
	mostFields    = 256
	mostSamplers  = 1024
	mostEarly     = 256 << 10 // bytes of records that wait for their template
)

// templated is what an exporter of NetFlow 9 or IPFIX has said about its records.
type templated struct {
	templates map[uint16]any
	intervals map[int64]float64 // by sampler; anySampler has the latest
	booted    int64             // when its uptime was 0, if it has said

	early      []earlySet
	earlyBytes int
}

const anySampler = -1

// export is what the header of a datagram says of its records.
type export struct {
	from      netip.Addr
	version   uint16
	at        int64
	uptime    uint32
	hasUptime bool
}

// earlySet is records that came before their template.
type earlySet struct {
	export
	netflow.RawFlowSet
}

// AddTemplate implements netflow.NetFlowTemplateSystem, for one exporter. It refuses fields
// of no length, of which a small datagram could decode to any number.
func (t *templated) AddTemplate(_ uint16, _ uint32, id uint16, template any) error {
	var fields []netflow.Field
	switch r := template.(type) {
	case netflow.TemplateRecord:
		fields = r.Fields
	case netflow.NFv9OptionsTemplateRecord:
		fields = r.Options // a scope may well be empty
		if len(r.Scopes) > 8 {
			return errors.New("a template has too many scopes")
		}
	case netflow.IPFIXOptionsTemplateRecord:
		fields = append(r.Scopes[:len(r.Scopes):len(r.Scopes)], r.Options...)
	}
	size := 0
	for _, f := range fields {
		size += min(int(f.Length), 2)
	}
	switch {
	case len(fields) == 0: // withdrawn
		delete(t.templates, id)
		return nil
	case len(fields) > mostFields || size < len(fields):
		return fmt.Errorf("template %d has too many fields, or fields of no length", id)
	case t.templates == nil || t.templates[id] == nil && len(t.templates) == mostTemplates:
		t.templates = map[uint16]any{} // those in use will be sent again
	}
	t.templates[id] = template
	return nil
}

// GetTemplate implements netflow.NetFlowTemplateSystem.
func (t *templated) GetTemplate(_ uint16, _ uint32, id uint16) (any, error) {
	if template := t.templates[id]; template != nil {
		return template, nil
	}
	return nil, netflow.ErrorTemplateNotFound
}

// templateSystem has the two methods that decoding calls.
type templateSystem struct {
	unused
	*templated
}

type unused struct{ netflow.NetFlowTemplateSystem }

func (c *collector) templated(flows []flow, d datagram) (*exporter, []flow, error) {
	word := func(at int) uint32 { return binary.BigEndian.Uint32(d.data[at:]) }
	x := export{from: d.from.Addr(), version: binary.BigEndian.Uint16(d.data)}
	var sequence, domain uint32
	var body []byte
	switch length := int(binary.BigEndian.Uint16(d.data[2:])); {
	case x.version == 9 && len(d.data) >= 20:
		x.uptime, x.hasUptime, x.at, sequence, domain, body = word(4), true, int64(word(8))*1e6, word(12), word(16), d.data[20:]
	case x.version == 10 && length >= 16 && length <= len(d.data):
		x.at, sequence, domain, body = int64(word(4))*1e6, word(8), word(12), d.data[16:length]
	default:
		return nil, flows, errCutShort
	}
	e := c.exporter(exporterID{d.from, uint32(x.version), domain})
	sets, err := netflow.DecodeMessageCommon(bytes.NewBuffer(body), templateSystem{templated: &e.templated}, domain, uint16(len(body)), x.version)
	if err != nil && !errors.Is(err, netflow.ErrorTemplateNotFound) {
		return nil, flows, err // its flows count as lost, when the next datagram shows the gap
	}
	options, counted := 0, err == nil
	for _, set := range sets {
		if s, ok := set.(netflow.OptionsDataFlowSet); ok {
			e.learn(s.Records)
			options += len(s.Records)
		}
	}
	flows, err = e.catchUp(flows), nil
	before := len(flows)
	for _, set := range sets {
		switch s := set.(type) {
		case netflow.DataFlowSet:
			flows = e.appendFlows(flows, x, s.Records)
		case netflow.RawFlowSet:
			err = cmp.Or(err, e.keep(earlySet{x, s}))
		}
	}
	switch came := len(flows) - before; {
	case x.version == 9:
		e.countDatagram(sequence, came)
	case !counted:
		e.known = false
	case e.countsAhead(): // such an exporter counts only flows
		e.countRecords(sequence, uint32(came))
	default:
		e.countRecords(sequence, uint32(came+options))
	}
	return e, flows, err
}

func (t *templated) keep(s earlySet) error {
	size := len(s.Records) + 64
	if t.earlyBytes+size > mostEarly {
		return fmt.Errorf("the exporter has not sent template %d, which its records need; have it send templates more often", s.Id)
	}
	s.Records = bytes.Clone(s.Records)
	t.early, t.earlyBytes = append(t.early, s), t.earlyBytes+size
	return nil
}

// catchUp appends the flows that waited for a template which has now come.
func (t *templated) catchUp(flows []flow) []flow {
	waiting := t.early[:0]
	for _, s := range t.early {
		if t.templates[s.Id] == nil {
			waiting = append(waiting, s)
			continue
		}
		t.earlyBytes -= len(s.Records) + 64
		whole := binary.BigEndian.AppendUint32(nil, uint32(s.Id)<<16|uint32(len(s.Records)+4))
		// One that does not fit its template after all gives the records that do.
		set, _ := netflow.DecodeMessageCommonFlowSet(bytes.NewBuffer(append(whole, s.Records...)), templateSystem{templated: t}, 0, s.version)
		switch set := set.(type) {
		case netflow.DataFlowSet:
			flows = t.appendFlows(flows, s.export, set.Records)
		case netflow.OptionsDataFlowSet:
			t.learn(set.Records)
		}
	}
	t.early = waiting
	return flows
}

// unsigned reads a number of any width, as the protocols allow.
func unsigned(value []byte) (n int64) {
	for _, b := range value {
		n = n<<8 | int64(b)
	}
	return n & math.MaxInt64
}

// sampling is what a record says of how packets were chosen: taken of each population.
type sampling struct {
	sampler                    int64
	taken, skipped, population int64
}

// note takes a field if it is about sampling. Fields go by their numbers in IANA's registry for IPFIX.
func (s *sampling) note(field uint16, n int64) {
	switch field {
	case 48, 302:
		s.sampler = n
	case 34, 50, 310:
		s.population = n
	case 305, 309:
		s.taken = n
	case 306:
		s.skipped = n
	}
}

// interval returns how many packets each stands for, or 0 if the record does not say.
func (s *sampling) interval() float64 {
	return float64(cmp.Or(s.population, s.taken+s.skipped)) / float64(max(s.taken, 1))
}

// learn takes the records in which an exporter describes itself.
func (t *templated) learn(records []netflow.OptionsDataRecord) {
	for _, r := range records {
		s := sampling{sampler: anySampler}
		for _, field := range append(r.ScopesValues, r.OptionsValues...) {
			if value, _ := field.Value.([]byte); field.PenProvided {
				continue
			} else if s.note(field.Type, unsigned(value)); field.Type == 160 {
				t.booted = unsigned(value) * 1000
			}
		}
		if interval := s.interval(); interval > 0 {
			if t.intervals == nil || len(t.intervals) > mostSamplers {
				t.intervals = map[int64]float64{}
			}
			t.intervals[s.sampler], t.intervals[anySampler] = interval, interval
		}
	}
}

func (t *templated) appendFlows(flows []flow, x export, records []netflow.DataRecord) []flow {
	for _, r := range records {
		flows = append(flows, flow{exporter: x.from})
		f, s := &flows[len(flows)-1], sampling{sampler: anySampler}
		f.set(exported, x.at)
		for _, field := range r.Values {
			if value, _ := field.Value.([]byte); !field.PenProvided {
				s.note(field.Type, unsigned(value))
				f.take(field.Type, value)
				t.takeTime(f, x, field.Type, value)
			}
		}
		if f.weight = s.interval(); f.weight == 0 {
			f.weight = cmp.Or(t.intervals[s.sampler], t.intervals[anySampler])
		}
		f.set(samplingInterval, int64(min(f.weight, 1e15)))
	}
	return flows
}

func (f *flow) take(field uint16, value []byte) {
	// A template for both families has zeros in the one that is not used.
	address := func(into *netip.Addr) {
		if a, ok := netip.AddrFromSlice(value); ok && (!into.IsValid() || !a.IsUnspecified()) {
			*into = a
		}
	}
	switch n := unsigned(value); field {
	case 8, 27:
		address(&f.src)
	case 12, 28:
		address(&f.dst)
	case 15, 62:
		address(&f.nextHop)
	case 1:
		f.set(octets, n)
	case 2:
		f.set(packets, n)
	case 23, 85: // sent, or in all: for exporters that give no other count
		f.set(octets, cmp.Or(f.numbers[octets], n))
	case 24, 86:
		f.set(packets, cmp.Or(f.numbers[packets], n))
	case 4:
		f.set(protocol, n)
	case 5:
		f.set(typeOfService, n)
	case 6:
		f.set(tcpFlags, n)
	case 7:
		f.set(srcPort, n)
	case 11:
		f.set(dstPort, n)
	case 10:
		f.set(inInterface, n)
	case 14:
		f.set(outInterface, n)
	case 16:
		f.set(srcAS, n)
	case 17:
		f.set(dstAS, n)
	}
}

// takeTime takes a field if it is the start of a flow, whose numbers are even, or its end.
func (t *templated) takeTime(f *flow, x export, field uint16, value []byte) {
	const secondsFrom1900 = 2208988800
	var at int64
	switch n := unsigned(value); {
	case (field == 21 || field == 22) && x.hasUptime:
		at = atUptime(x.at, x.uptime, uint32(n))
	case (field == 21 || field == 22) && t.booted > 0:
		at = atUptime(x.at, uint32((x.at-t.booted)/1000), uint32(n))
	case field == 150 || field == 151:
		at = n * 1e6
	case field == 152 || field == 153:
		at = n * 1e3
	case field >= 154 && field <= 157 && len(value) == 8: // as NTP has it
		at = int64(binary.BigEndian.Uint32(value)-secondsFrom1900)*1e6 + (n&math.MaxUint32*1e6+1<<31)>>32
	case field == 158 || field == 159:
		at = x.at - n
	default:
		return
	}
	const year9999 = 253402300799e6
	if at >= 0 && at <= year9999 {
		f.set(started+int(field%2), at)
	}
}
