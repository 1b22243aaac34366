package sketch

import (
	"cmp"
	"container/heap"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// Sample draws items at random, in proportion to their weights. Each item rings
// like an alarm at random times, at a rate that is its weight, and the sample is the
// first rings: of different items or, with replacement, of any. An item's times
// follow from its ticket alone, so samples merge by pooling their items.
type Sample struct {
	packed   []byte  // the items that may be among the first
	deadline float64 // enough have rung by this time
	held     int32
	size     int32
	replace  bool
}

// Draw is an item that is offered to a Sample.
type Draw struct {
	Ticket uint64  // random bits
	Weight float64 // positive and finite
	Place  int64   // orders the result
	Item   []byte
	Times  int // how often it is in a result
}

// Ticket returns the random bits of an item, from a seed, its place and its key.
func Ticket(seed uint64, place int64, key uint64) uint64 {
	return scramble(scramble(seed+uint64(place)*golden) ^ key)
}

// NewSample returns an empty sample of this size.
func NewSample(size int, replace bool) Sample {
	return Sample{size: int32(size), replace: replace, deadline: math.Inf(1)}
}

func uniform(ticket uint64) float64 { return float64(ticket>>11) / (1 << 53) }

// wait returns the time until a ring.
func wait(ticket uint64, weight float64) float64 { return -math.Log1p(-uniform(ticket)) / weight }

// Wants reports whether an item could be drawn, and so should be added.
func (s *Sample) Wants(ticket uint64, weight float64) bool {
	return uniform(ticket) <= s.deadline*weight // the logarithm in wait only adds to it
}

// Add offers an item, and copies it.
func (s *Sample) Add(d Draw) {
	if s.pack(d); s.held > 2*s.size+listMax {
		drawn, last := s.race()
		if s.replace {
			drawn = slices.CompactFunc(drawn, func(a, b Draw) bool { return a.Ticket == b.Ticket && a.Place == b.Place })
		}
		s.packed, s.held, s.deadline = make([]byte, 0, cap(s.packed)), 0, min(s.deadline, last)
		for _, d := range drawn {
			s.pack(d)
		}
	}
}

func (s *Sample) pack(d Draw) {
	var space [40]byte
	e := batch.Encoder{Buf: space[:0]}
	e.Uint64(d.Ticket)
	e.Int(int64(bits.ReverseBytes64(math.Float64bits(d.Weight)))) // a round number is then short
	e.Int(d.Place)
	head := binary.AppendVarint(e.Buf, int64(len(d.Item)))
	s.packed, s.held = append(append(roomFor(s.packed, len(head)+len(d.Item)), head...), d.Item...), s.held+1
}

func unpackDraws(d *batch.Decoder) (draws []Draw) {
	for len(d.Buf) > 0 {
		draws = append(draws, Draw{Ticket: d.Uint64(), Weight: math.Float64frombits(bits.ReverseBytes64(uint64(d.Int()))), Place: d.Int(), Item: d.Bytes()})
	}
	return draws
}

// alarms is a heap of the next ring of each item.
type alarms []alarm

type alarm struct {
	time   float64
	ticket uint64
	draw   *Draw
}

func (a alarms) Len() int           { return len(a) }
func (a alarms) Less(i, j int) bool { return a[i].time < a[j].time }
func (a alarms) Swap(i, j int)      { a[i], a[j] = a[j], a[i] }
func (a *alarms) Push(x any)        { *a = append(*a, x.(alarm)) }
func (a *alarms) Pop() any          { *a = (*a)[:len(*a)-1]; return nil }

// Drawn returns each item of the sample once, by Place.
func (s *Sample) Drawn() []Draw {
	drawn, _ := s.race()
	return drawn
}

// race returns the sample, and the time of its last ring.
func (s *Sample) race() (drawn []Draw, last float64) {
	draws := unpackDraws(&batch.Decoder{Buf: s.packed})
	next := make(alarms, len(draws))
	for i, d := range draws {
		next[i] = alarm{wait(d.Ticket, d.Weight), d.Ticket, &draws[i]}
	}
	heap.Init(&next)
	for rings := int32(0); rings < s.size && len(next) > 0; rings++ {
		a := &next[0]
		a.draw.Times++
		if last = a.time; !s.replace {
			heap.Pop(&next)
			continue
		}
		a.ticket = scramble(a.ticket)
		a.time += wait(a.ticket, a.draw.Weight)
		heap.Fix(&next, 0)
	}
	drawn = slices.DeleteFunc(draws, func(d Draw) bool { return d.Times == 0 })
	slices.SortFunc(drawn, func(a, b Draw) int { return cmp.Or(cmp.Compare(a.Place, b.Place), cmp.Compare(a.Ticket, b.Ticket)) })
	return drawn, last
}

// Merge pools the items of another sample.
func (s *Sample) Merge(from *Sample) error {
	s.deadline = min(s.deadline, from.deadline)
	for _, d := range unpackDraws(&batch.Decoder{Buf: from.packed}) {
		if s.Wants(d.Ticket, d.Weight) {
			s.Add(d)
		}
	}
	return nil
}

// Bytes returns the memory held.
func (s *Sample) Bytes() int { return sizeOf[Sample]() + cap(s.packed) }

// Encode writes the sample.
func (s *Sample) Encode(e *batch.Encoder) { e.Bytes(s.packed) }

// Decode reads what Encode wrote into an empty sample.
func (s *Sample) Decode(d *batch.Decoder) {
	packed := batch.Decoder{Buf: d.Bytes()}
	for _, draw := range unpackDraws(&packed) {
		if packed.Err != nil || !(draw.Weight > 0) {
			d.Fail()
			return
		}
		s.Add(draw)
	}
}
