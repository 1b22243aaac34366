package sketch

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// The layout of an HLL sketch in Apache DataSketches. Eight bytes come first: the
// length of the preamble in words of 4 bytes, the version, the family, lgK, the
// logarithm of the length of a table, flags, a count or the least rank, and the
// mode with the width of a register. The Go library trusts these, and gives no
// access to the registers, so they are read here.
const (
	hllFamily, hllVersion = 7, 1

	hllEmpty, hllCompact, hllMerged = 4, 8, 16 // flags

	listMode, setMode, denseMode = 0, 1, 2
	fourBits, sixBits, eightBits = 0, 1, 2

	denseHeader = 40
	escaped     = 15 // a four-bit register whose rank is in the table after them
)

// AppendTo adds the sketch to b as DataSketches writes a compact HLL_8.
func (s *HLL) AppendTo(b []byte) []byte {
	header := func(words, lgTable, flags, count, mode int) []byte {
		return append(b, byte(words), hllVersion, hllFamily, s.lgK, byte(lgTable), byte(flags|hllCompact), byte(count), byte(eightBits<<2|mode))
	}
	if s.registers != nil {
		// The running estimate that DataSketches keeps is lost in a merge, so it is 0.
		b = append(header(denseHeader/4, 0, hllMerged, 0, denseMode), make([]byte, 8)...)
		var sums [2]float64 // of 2^-rank, over the ranks below 32 and the rest
		ranks := s.ranks()
		for rank, n := range ranks {
			sums[rank/32] += math.Ldexp(float64(n), -rank)
		}
		for _, word := range []uint64{math.Float64bits(sums[0]), math.Float64bits(sums[1]), uint64(ranks[0])} {
			b = binary.LittleEndian.AppendUint64(b, word)
		}
		return append(b, s.registers...)
	}
	coupons := s.marks.list()
	for i := range coupons {
		coupons[i] >>= 32
	}
	coupons = slices.Compact(sortKeys(coupons))
	switch n := len(coupons); {
	case n == 0:
		b = header(2, 3, hllEmpty, 0, listMode)
	case n < 8:
		b = header(2, 3, 0, n, listMode)
	default:
		b = binary.LittleEndian.AppendUint32(header(3, max(5, bits.Len(uint(n*4/3))), 0, 0, setMode), uint32(n))
	}
	for _, coupon := range coupons {
		b = binary.LittleEndian.AppendUint32(b, uint32(coupon))
	}
	return b
}

// parseHLL reads any form of HLL sketch, from at least eight bytes.
func parseHLL(b []byte) (*HLL, error) {
	s := &HLL{lgK: b[3], coarse: true}
	start, mode, compact := 4*int(b[0]), b[7]&3, b[5]&hllCompact != 0
	if b[1] != hllVersion || s.lgK < minLgK || s.lgK > maxLgK || mode > denseMode ||
		start != [...]int{8, 12, denseHeader}[mode] || len(b) < start {
		return nil, errCorrupt
	}
	table, count := b[start:], uint32(b[6])
	switch mode {
	case setMode:
		count = binary.LittleEndian.Uint32(b[8:])
	case denseMode:
		var ok bool
		if table, ok = s.unpack(table, b[7]>>2, b[6]); !ok {
			return nil, errCorrupt
		}
		count = binary.LittleEndian.Uint32(b[denseHeader-4:])
	}
	// A table that is not compact has gaps, and one with nothing in it may be left out.
	if len(table)%4 != 0 || !compact && count > 0 && len(table) != 4<<b[4] {
		return nil, errCorrupt
	}
	for word := range slices.Chunk(table, 4) {
		switch coupon := binary.LittleEndian.Uint32(word); {
		case coupon>>addressBits != 0:
			s.mark(uint64(coupon) << 32)
			count--
		case coupon != 0 || compact:
			return nil, errCorrupt
		}
	}
	if count != 0 || mode == denseMode && !s.matchesSums(b) {
		return nil, errCorrupt
	}
	return s, nil
}

// unpack reads the registers, and returns the bytes after them.
func (s *HLL) unpack(b []byte, width, least uint8) (rest []byte, ok bool) {
	m := 1 << s.lgK
	if width > eightBits || least > maxRank {
		return nil, false
	}
	size := [...]int{m / 2, m*3/4 + 1, m}[width]
	if len(b) < size {
		return nil, false
	}
	s.registers = make([]uint8, m)
	for i := range s.registers {
		switch width {
		case fourBits:
			if above := b[i/2] >> (i % 2 * 4) & 15; above != escaped {
				s.registers[i] = least + above
			}
		case sixBits:
			s.registers[i] = uint8(binary.LittleEndian.Uint16(b[i*6/8:])>>(i*6%8)) & maxRank
		default:
			s.registers[i] = b[i]
		}
	}
	return b[size:], slices.Max(s.registers) <= maxRank
}

// matchesSums uses the header's sum of 2^-rank as a checksum of the registers,
// unless a flag says that it is out of date.
func (s *HLL) matchesSums(b []byte) bool {
	const stale = 32
	left := math.Float64frombits(binary.LittleEndian.Uint64(b[16:])) + math.Float64frombits(binary.LittleEndian.Uint64(b[24:]))
	for rank, n := range s.ranks() {
		left -= math.Ldexp(float64(n), -rank)
	}
	return b[5]&stale != 0 || math.Abs(left) < 1e-7
}
