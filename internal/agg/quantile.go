package agg

import (
	"cmp"
	"math"
	"math/big"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

func median() *Function {
	return &Function{
		Name: "median", Usage: "median(x)", Args: 1,
		Doc: "The exact middle value: `quantile_cont` at 0.5, or `quantile_disc` for a type such as TEXT.",
		Bind: func(c Call) (*Aggregate, error) {
			q := quantiles{fractions: []*big.Rat{big.NewRat(1, 2)}, signed: c.Signed}
			if t, err := interpolable("median", c.Args[0]); err == nil {
				return q.interpolating(t), nil
			}
			return q.bind(c.Args[0]), nil
		},
		Examples: examplesOn(batch.Int, batch.Float, batch.Decimal, batch.Timestamp, batch.Text, batch.Interval),
	}
}

func quantileCont() *Function {
	f := quantileFunction("quantile_cont", func(q quantiles, t batch.Type) (*Aggregate, error) {
		t, err := interpolable("quantile_cont", t)
		return q.interpolating(t), err
	})
	f.Doc = "The exact quantile, interpolated between two values; for an array of fractions, an array."
	return f
}

func quantileDisc() *Function {
	f := quantileFunction("quantile_disc", func(q quantiles, t batch.Type) (*Aggregate, error) { return q.bind(t), nil })
	f.Aliases = []string{"quantile"}
	f.Doc = "The least value with a share p of the values at or below it; for an array of fractions, an array."
	return f
}

func quantileFunction(name string, bind func(quantiles, batch.Type) (*Aggregate, error)) *Function {
	return &Function{
		Name: name, Usage: name + "(x, p)", Args: 1, Params: []string{"p"},
		Bind: func(c Call) (*Aggregate, error) {
			fractions, list, err := c.Quantiles("p")
			if err != nil {
				return nil, err
			}
			return bind(quantiles{fractions: fractions, list: list, signed: c.Signed}, c.Args[0])
		},
		Examples: func() []Call {
			one := Param{Type: batch.Float.Type(), Value: 0.3}
			several := Param{Type: batch.ArrayOf(batch.Float.Type()), Value: []any{0.9, 0.0, 0.25, 1.0}}
			return []Call{callOn(batch.Float).with("p", one), callOn(batch.Int).with("p", several), callOn(batch.Interval).with("p", several)}
		},
	}
}

// interpolable returns the type as which an argument is read to interpolate it.
func interpolable(name string, t batch.Type) (batch.Type, error) {
	t, err := accept(name, t, batch.Float, batch.Int, batch.Decimal, batch.Timestamp, batch.Date, batch.Time, batch.Interval)
	if t.Kind == batch.Date {
		t = batch.Timestamp.Type()
	}
	return t, err
}

// quantiles says which quantiles a call wants.
type quantiles struct {
	fractions   []*big.Rat
	rounded     []float64 // the fractions, if interpolating
	list        bool      // the result is an array
	interpolate bool
	signed      bool
}

func (q quantiles) interpolating(t batch.Type) *Aggregate {
	q.interpolate = true
	for _, p := range q.fractions {
		x, _ := p.Float64()
		q.rounded = append(q.rounded, x)
	}
	if t.Kind == batch.Int {
		t = batch.Float.Type()
	}
	return q.bind(t)
}

func (q quantiles) bind(arg batch.Type) *Aggregate {
	a := &Aggregate{Args: []batch.Type{arg}, Type: arg, Unbounded: true}
	if q.list {
		a.Type = batch.ArrayOf(arg)
	}
	a.New = func() State {
		switch layout := arg.Kind.Layout(); {
		case layout != batch.InInts && layout != batch.InFloats:
			return &bagQuantiles{newBag([]batch.Type{arg}, 1), q}
		case q.signed:
			return newOrderedQuantiles(arg, q)
		default:
			return &pileQuantiles{piles{floats: layout == batch.InFloats}, q}
		}
	}
	return a
}

// place returns where quantile i lies among n sorted values: a part of the way
// from the value at k, counted from 0, to the next.
func (q *quantiles) place(i int, n int64) (k int64, part float64) {
	if !q.interpolate {
		return max(ShareOf(q.fractions[i], n), 1) - 1, 0
	}
	whole, part := math.Modf(q.rounded[i] * float64(n-1))
	return min(int64(whole), n-1), part
}

// write resets out to the result of each slot. size readies a slot and returns
// its number of values; value then appends the one at a place.
func (q *quantiles) write(out *batch.Vector, slots []int32, size func(slot int32) int64, value func(to *batch.Vector, k int64, part float64)) {
	out.Reset(0)
	for row, slot := range slots {
		n, to := size(slot), out
		if n == 0 {
			out.AppendValue(nil)
			continue
		}
		if q.list {
			to = out.Elem
			out.Grow(row + 1)
			out.Spans[row] = batch.SpanOf(to.Len(), len(q.fractions))
		}
		for i := range q.fractions {
			k, part := q.place(i, n)
			value(to, k, part)
		}
	}
}

// pileQuantiles selects among values of fixed width.
type pileQuantiles struct {
	piles
	quantiles
}

func (s *pileQuantiles) Result(out *batch.Vector, slots []int32) error {
	sel := selectors.Get().(*selector)
	defer sel.release()
	s.write(out, slots, func(slot int32) int64 {
		sel.start(&s.at[slot], len(s.fractions))
		return int64(s.at[slot].len())
	}, func(to *batch.Vector, k int64, part float64) {
		x, next := sel.pair(int(k))
		appendBetween(to, x, next, part)
	})
	return nil
}

// appendBetween appends the value a part of the way from x up to y, which for DOUBLEs are ranks.
func appendBetween(to *batch.Vector, x, y int64, part float64) {
	row := to.Len()
	if to.Grow(row + 1); to.Type.Kind == batch.Float {
		to.Floats[row] = betweenFloats(rankFloat(x), rankFloat(y), part)
	} else {
		to.Ints[row] = betweenInts(x, y, part, to.Type.Kind)
	}
}

// betweenFloats returns the number a part of the way from x up to y. It never
// falls as part rises.
func betweenFloats(x, y, part float64) float64 {
	switch gap := y - x; {
	case part == 0 || x == y:
		return x
	case math.IsInf(gap, 0):
		return x*(1-part) + y*part
	default:
		return min(x+gap*part, y)
	}
}

// betweenInts is betweenFloats that rounds a DECIMAL down and a time to the nearest.
func betweenInts(x, y int64, part float64, kind batch.Kind) int64 {
	gap := uint64(y - x)
	step := float64(gap) * part
	if kind != batch.Decimal {
		step = math.Round(step)
	}
	return x + int64(min(uint64(step), gap))
}

// bagQuantiles sorts the distinct values of any other type.
type bagQuantiles struct {
	*bag
	quantiles
}

func (s *bagQuantiles) Result(out *batch.Vector, slots []int32) error {
	var l listing
	var sizes guard
	var sorter listSorter
	s.write(out, slots, func(slot int32) (n int64) {
		s.bag.list(&l, slot)
		sorter.sort(&l, []batch.Order{{}}, s.cols)
		for i, count := range l.counts {
			n = sizes.add(n, max(count, 0))
			l.counts[i] = n
		}
		return n * bit(sizes.err == nil)
	}, func(to *batch.Vector, k int64, part float64) {
		at := func(k int64) int32 {
			i, _ := slices.BinarySearch(l.counts, min(k+1, l.counts[len(l.counts)-1]))
			return l.ids[i]
		}
		if part == 0 {
			appendRow(to, s.cols[0], at(k))
			return
		}
		lengths := s.cols[0].Fields[0].Ints
		x := betweenInts(lengths[at(k)], lengths[at(k+1)], part, batch.Interval)
		to.AppendValue(batch.Period{Days: x / batch.Day, Micros: x % batch.Day})
	})
	return cmp.Or(s.err, sizes.err)
}
