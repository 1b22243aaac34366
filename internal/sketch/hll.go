package sketch

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// HLL is a HyperLogLog sketch of the number of distinct values. It is a function
// of the set of values alone, however it was merged.
type HLL struct {
	// marks holds a word for each value, until registers take less room. Its high
	// half is a DataSketches coupon: 6 bits of rank, then 26 of address.
	marks     set
	registers []uint8
	lgK       uint8 // there are 2^lgK registers
	coarse    bool  // some marks are bare coupons, which two values may share
}

const (
	minLgK, maxLgK = 4, 21
	addressBits    = 26
	maxRank        = 63
	hllDeviation   = 1.04 // over the square root of the number of registers
)

// NewHLL returns a sketch whose estimate has this relative accuracy.
func NewHLL(a Accuracy) (HLL, error) {
	lgK := math.Ceil(math.Log2(hllDeviation * hllDeviation * a.samples()))
	if lgK > maxLgK {
		return HLL{}, ErrTooFine
	}
	return HLL{lgK: uint8(max(lgK, 7))}, nil // with fewer, the error is far from normal
}

// Add counts a value.
func (s *HLL) Add(d Digest) {
	rank := uint8(bits.LeadingZeros64(d.hi|2) + 1)
	if s.registers == nil {
		s.mark(uint64(rank)<<(64-6) | d.lo%(1<<addressBits)<<32 | d.lo>>32)
		return
	}
	s.raise(d.lo, rank)
}

func (s *HLL) raise(address uint64, rank uint8) {
	r := &s.registers[address&uint64(len(s.registers)-1)]
	*r = max(*r, rank)
}

func (s *HLL) mark(m uint64) {
	if s.registers != nil {
		s.raise(m>>32, uint8(m>>(64-6)))
		return
	}
	if s.marks.add(m); s.marks.n >= s.markLimit() {
		s.fold(s.lgK)
	}
}

func (s *HLL) markLimit() int { return max(listMax, 1<<s.lgK/16) }

// fold moves all that is held into 2^lgK registers, no more than there are.
func (s *HLL) fold(lgK uint8) {
	old := *s
	*s = HLL{lgK: lgK, registers: make([]uint8, 1<<lgK)}
	s.absorb(&old)
}

// absorb raises the registers by all that another sketch holds.
func (s *HLL) absorb(from *HLL) {
	var room [512]uint64
	for cells := range slices.Chunk(from.marks.cells, len(room)) {
		for _, m := range packed(room[:], cells) {
			s.raise(m>>32, uint8(m>>(64-6)))
		}
	}
	for part := range slices.Chunk(from.registers, 1<<s.lgK) {
		raiseAll(s.registers, part)
	}
}

// raiseAll raises each register to its fellow in from, and reports whether all of those are ranks.
func raiseAll(to, from []uint8) bool {
	const ones = 0x0101010101010101
	var all uint64
	for i := 0; i+8 <= min(len(to), len(from)); i += 8 {
		// Eight registers at once: a byte's top bit survives the subtraction where a >= b.
		const tops = 0x80 * ones
		a, b := binary.LittleEndian.Uint64(to[i:i+8:i+8]), binary.LittleEndian.Uint64(from[i:i+8:i+8])
		keep := ((a | tops) - b) & tops >> 7 * 0xff
		binary.LittleEndian.PutUint64(to[i:i+8:i+8], a&keep|b&^keep)
		all |= b
	}
	return all&^(maxRank*ones) == 0
}

// Merge gives the union, at the lesser precision of the two.
func (s *HLL) Merge(from *HLL) error {
	lgK := min(s.lgK, from.lgK)
	if s.registers == nil && from.registers == nil {
		s.lgK, s.coarse = lgK, s.coarse || from.coarse
		if s.marks.merge(&from.marks); s.marks.n >= s.markLimit() {
			s.fold(lgK)
		}
		return nil
	}
	if len(s.registers) != 1<<lgK {
		s.fold(lgK)
	}
	s.absorb(from)
	return nil
}

// Distinct estimates the number of distinct values.
func (s *HLL) Distinct() Interval[float64] {
	if s.registers == nil {
		n, shared := float64(s.marks.n), 0.0
		if s.coarse { // two values have one address and one rank once in 3 x 2^26 times
			shared = n * n / (6 << addressBits)
		}
		return Interval[float64]{n + shared, n, math.Round(n + shared + z95*math.Sqrt(shared))}
	}
	// Ertl, "New cardinality estimation algorithms for HyperLogLog sketches", which
	// needs no table of corrections. No real count reaches the greatest rank.
	ranks, m := s.ranks(), float64(len(s.registers))
	sum := 0.0
	for rank := maxRank; rank > 0; rank-- {
		sum = (sum + float64(ranks[rank])) / 2
	}
	empty := float64(ranks[0]) / m
	if empty == 1 {
		return Interval[float64]{}
	}
	sum += m * empty
	for weight := m; empty > 0; weight *= 2 {
		empty *= empty
		sum += weight * empty
	}
	n, spread := m*m/(2*math.Ln2*(1+1.079/m)*sum), z95*hllDeviation/math.Sqrt(m)
	return Interval[float64]{n, math.Floor(n / (1 + spread)), math.Ceil(n / (1 - spread))}
}

// ranks counts the registers of each rank.
func (s *HLL) ranks() (ranks [maxRank + 1]int) {
	var counts [8][maxRank + 1]int32 // several, so that a count need not wait for the one before
	for r := s.registers; len(r) >= 8; r = r[8:] {
		counts[0][r[0]&maxRank]++
		counts[1][r[1]&maxRank]++
		counts[2][r[2]&maxRank]++
		counts[3][r[3]&maxRank]++
		counts[4][r[4]&maxRank]++
		counts[5][r[5]&maxRank]++
		counts[6][r[6]&maxRank]++
		counts[7][r[7]&maxRank]++
	}
	for i := range counts {
		for rank, n := range &counts[i] {
			ranks[rank] += int(n)
		}
	}
	return ranks
}

// Bytes returns the memory held.
func (s *HLL) Bytes() int { return sizeOf[HLL]() + 8*cap(s.marks.cells) + cap(s.registers) }

// Encode writes the sketch, keeping the whole of each mark.
func (s *HLL) Encode(e *batch.Encoder) {
	s.marks.encode(e)
	e.Bytes(s.registers)
}

// Decode reads what Encode wrote into an empty sketch.
func (s *HLL) Decode(d *batch.Decoder) { _ = s.MergeEncoded(d) }

// MergeEncoded is Merge of the sketch that Decode would read. It returns nil.
func (s *HLL) MergeEncoded(d *batch.Decoder) error {
	marks := d.Count()
	if s.registers == nil {
		s.marks.reserve(min(marks, s.markLimit()))
	}
	for range marks {
		m := d.Uint64()
		if m>>(64-6) == 0 {
			d.Fail()
			return nil
		}
		s.mark(m)
	}
	registers := d.Bytes()
	if len(registers) == 0 {
		return nil
	}
	if s.registers == nil {
		s.fold(s.lgK)
	}
	if len(registers) != len(s.registers) || !raiseAll(s.registers, registers) {
		d.Fail()
	}
	return nil
}
