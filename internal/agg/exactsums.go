package agg

import (
	"math"
	"math/big"

	"github.com/riffledb/riffle/internal/batch"
)

// exactSums is a Retracter, short of a result, for statistics of one or two
// DOUBLE columns. For each slot it keeps the count and exact sums of the values
// and of their products. Values that are not finite are counted apart.
type exactSums struct {
	guard
	width   int      // the number of columns
	factors [][2]int // for each sum, the columns to multiply; -1 stands for 1
	counts  []int64  // by slot: the rows, then each column's +Inf and -Inf, a NaN being both
	sums    []exact  // by slot: one for each of factors
	limbs   int      // the capacity of all the sums
}

func (s *exactSums) countsOf(slot int32) []int64 {
	n := 1 + 2*s.width
	return s.counts[int(slot)*n:][:n]
}

func (s *exactSums) sumsOf(slot int32) []exact {
	return s.sums[int(slot)*len(s.factors):][:len(s.factors)]
}

func (s *exactSums) Grow(n int) {
	s.counts, s.sums = batch.Extend(s.counts, n*(1+2*s.width)), batch.Extend(s.sums, n*len(s.factors))
}

func (s *exactSums) Add(slots []int32, args []*batch.Vector) error {
	for i, slot := range slots {
		s.addRow(slot, args, i, 1)
	}
	return s.err
}

func (s *exactSums) AddSigned(slots []int32, args []*batch.Vector, diff []int64) error {
	for i, slot := range slots {
		s.addRow(slot, args, i, diff[i])
	}
	return s.err
}

func (s *exactSums) addRow(slot int32, args []*batch.Vector, row int, n int64) {
	if anyNull(args[:s.width], row) {
		return
	}
	counts, sums := s.countsOf(slot), s.sumsOf(slot)
	counts[0] = s.add(counts[0], n)
	values := [3]float64{1}
	for i, c := range args[:s.width] {
		if x := c.Floats[row]; math.Abs(x) <= math.MaxFloat64 {
			values[1+i] = x
		} else {
			counts[1+2*i] += n * bit(!math.IsInf(x, -1))
			counts[2+2*i] += n * bit(!math.IsInf(x, 1))
		}
	}
	for i, f := range s.factors {
		s.limbs -= cap(sums[i].limbs)
		sums[i].add(values[1+f[0]], values[1+f[1]], n)
		s.limbs += cap(sums[i].limbs)
	}
}

func (s *exactSums) Merge(to, from []int32) {
	for i, slot := range to {
		counts, sums := s.countsOf(slot), s.sumsOf(slot)
		for j, n := range s.countsOf(from[i]) {
			counts[j] = s.add(counts[j], n)
		}
		for j, x := range s.sumsOf(from[i]) {
			s.limbs -= cap(sums[j].limbs)
			sums[j].combine(x.limbs, x.low, false)
			s.limbs += cap(sums[j].limbs)
		}
	}
}

func (s *exactSums) Clear(slots []int32) {
	for _, slot := range slots {
		for _, x := range s.sumsOf(slot) {
			s.limbs -= cap(x.limbs)
		}
		clear(s.countsOf(slot))
		clear(s.sumsOf(slot))
	}
}

func (s *exactSums) Encode(e *batch.Encoder, slot int32) {
	for _, n := range s.countsOf(slot) {
		e.Int(n)
	}
	for _, x := range s.sumsOf(slot) {
		x.encode(e)
	}
}

func (s *exactSums) Decode(d *batch.Decoder, slot int32) {
	counts, sums := s.countsOf(slot), s.sumsOf(slot)
	for i := range counts {
		counts[i] = d.Int()
	}
	for i := range sums {
		sums[i].decode(d)
		s.limbs += cap(sums[i].limbs)
	}
}

func (s *exactSums) Bytes() int { return bytesOf(s.counts) + bytesOf(s.sums) + 8*s.limbs }

// beyond returns the sum of a column's values that are not finite: 0 if none.
func (s *exactSums) beyond(slot int32, column int) float64 {
	x, counts := 0.0, s.countsOf(slot)[1+2*column:]
	if counts[0] > 0 {
		x += math.Inf(1)
	}
	if counts[1] > 0 {
		x -= math.Inf(1)
	}
	return x
}

// signedSum is sum or avg of DOUBLEs that may be retracted.
type signedSum struct {
	exactSums
	mean bool
}

// newFloatSum returns the state of sum or avg of DOUBLEs.
func newFloatSum(signed, mean bool) State {
	if signed {
		return &signedSum{exactSums{width: 1, factors: [][2]int{{0, -1}}}, mean}
	}
	return &floatSum{mean: mean}
}

func (s *signedSum) Result(out *batch.Vector, slots []int32) error {
	fillFloats(out, slots, func(slot int32) (float64, bool) {
		c := floatTotal{s.beyond(slot, 0), s.countsOf(slot)[0]}
		if c.sum == 0 {
			c.sum = s.sums[slot].float()
		}
		return c.value(s.mean)
	})
	return s.err
}

// signedMoments is a statistic of one or two columns that may be retracted.
// Sums of squares cancel without loss here, because they are exact.
type signedMoments struct {
	exactSums
	finish statistic
}

func newSignedMoments(width int, finish statistic) State {
	factors := [][2]int{{0, -1}, {0, 0}, {1, -1}, {1, 1}, {0, 1}}
	return &signedMoments{exactSums{width: width, factors: factors[:3*width-1]}, finish}
}

func (s *signedMoments) Result(out *batch.Vector, slots []int32) error {
	fillFloats(out, slots, func(slot int32) (float64, bool) {
		n, sums := s.countsOf(slot)[0], s.sumsOf(slot)
		if n <= 0 {
			return 0, false
		}
		column := func(i int) moments {
			if x := s.beyond(slot, i); x != 0 {
				return moments{n, x, math.NaN()}
			}
			return moments{n, quotient(sums[2*i].big(), n), centred(&sums[2*i+1], &sums[2*i], &sums[2*i], n)}
		}
		c := comoments{y: column(0)}
		if s.width == 2 {
			c.x, c.xy = column(1), centred(&sums[4], &sums[0], &sums[2], n)
			if s.beyond(slot, 0)+s.beyond(slot, 1) != 0 {
				c.xy = math.NaN()
			}
		}
		return s.finish(c)
	})
	return s.err
}

// centred returns the sum of products about the means, xy - x y / n.
func centred(xy, x, y *exact, n int64) float64 {
	a, b := xy.big(), x.big()
	a.Mul(a, new(big.Float).SetInt64(n))
	return quotient(a.Sub(a, b.Mul(b, y.big())), n)
}

func quotient(x *big.Float, n int64) float64 {
	q, _ := new(big.Float).SetPrec(53).Quo(x, new(big.Float).SetInt64(n)).Float64()
	return q
}
