package shed

import (
	"math"
	"math/bits"
)

// chance returns a random word that depends on the seed and the row's number alone.
func chance(seed uint64, row int64) uint64 {
	hi, lo := bits.Mul64(uint64(row)*0x9e3779b97f4a7c15^seed^0xa0761d6478bd642f, 0xe7037ed1a0b428db)
	hi, lo = bits.Mul64(hi^lo, 0x8ebc6af09c88c6e3)
	return hi ^ lo
}

// Stratum is some rows that are sampled together.
type Stratum struct {
	left, wanted uint64
	below        uint64 // unless 0, each row is kept by itself if its chance is under this
	// Weight is that of each kept row.
	Weight float64
}

// Counted returns a stratum of n rows, of which a share rate is kept, and one at
// least. Every choice of so many is as likely, and their weights come to n exactly:
// the rows that are shed still count.
func Counted(n int, rate float64) Stratum {
	wanted := max(math.Round(rate*float64(n)), 1)
	return Stratum{left: uint64(n), wanted: uint64(wanted), Weight: float64(n) / wanted}
}

// Independent returns a stratum in which each row has the chance rate, which is
// below 1, whatever other rows there are.
func Independent(rate float64) Stratum {
	return Stratum{below: max(uint64(math.Ldexp(rate, 64)), 1), Weight: 1 / rate}
}

// Draw appends to kept those of the stratum's next rows that are kept. The rows have
// these numbers, and their positions count from first.
func (s *Stratum) Draw(kept []int32, seed uint64, numbers []int64, first int) []int32 {
	if s.below > 0 {
		for i, row := range numbers {
			if chance(seed, row) < s.below {
				kept = append(kept, int32(first+i))
			}
		}
		return kept
	}
	left, wanted := s.left, s.wanted
	for i, row := range numbers {
		if place, _ := bits.Mul64(chance(seed, row), left); place < wanted {
			kept, wanted = append(kept, int32(first+i)), wanted-1
		}
		left--
	}
	s.left, s.wanted = left, wanted
	return kept
}
