package agg

import (
	"math/big"

	"github.com/riffledb/riffle/internal/learn"
	"github.com/riffledb/riffle/internal/sketch"
)

// Coarsener is a State that can give up accuracy for memory and time.
type Coarsener interface {
	State
	// Coarsen lets the error be 2^level times what was asked for, as far as the answer
	// stays of use, and shrinks what is held to match. The bounds of results widen with
	// it. A lower level restores the accuracy for the rows to come.
	Coarsen(level int)
}

// each changes every sketch that is held, shared or not, in a way that keeps its meaning.
func (s *sketches[T, P]) each(change func(*T)) {
	resize := func(x *T) {
		s.held -= P(x).Bytes()
		change(x)
		s.held += P(x).Bytes()
	}
	for _, x := range s.at {
		if x != nil {
			resize(x)
		}
	}
	for x, l := range s.links {
		if l.loose {
			resize(x)
		}
	}
}

// Coarsen implements Coarsener.
func (s quantileEstimates) Coarsen(level int) {
	s.empty.Coarsen(&s.asked, level)
	s.each(func(q *sketch.Quantiles) { q.Coarsen(&s.asked, level) })
}

// Coarsen implements Coarsener. The error stays under the support, so that no frequent
// item is missed, and leaves room for a top.
func (s *itemSketches) Coarsen(level int) {
	least := 2 * min(s.top, 1<<24)
	if s.support != nil {
		least = min(least, 1+int(1/asFloat(s.support)))
	}
	s.empty.Coarsen(level, int64(least))
	s.each((*sketch.Heavy).Shrink)
}

// Coarsen implements Coarsener. The error stays under the support, so that no frequent
// set is missed.
func (s *lossyItemsets) Coarsen(level int) {
	most := big.NewRat(1, 20)
	if s.query.support != nil {
		most.Mul(s.query.support, big.NewRat(9, 10))
	}
	epsilon := new(big.Rat).Mul(s.asked, big.NewRat(1<<level, 1))
	if epsilon.Cmp(most) > 0 {
		epsilon = most
	}
	if epsilon.Cmp(s.asked) < 0 {
		epsilon = s.asked
	}
	s.counter.SetError(ratioOf(epsilon), level > 0)
}

// Coarsen implements Coarsener.
func (s *clusterings) Coarsen(level int) {
	size := max(s.asked>>level, 2*s.k)
	s.empty.Resize(size)
	s.each(func(m *learn.MicroClusters) { m.Resize(size) })
}
