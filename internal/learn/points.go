// Package learn holds the algorithms that learn from a stream: clusters, principal
// components and correlations, which are summaries that merge; and classifiers and
// detectors of drift and anomalies, which depend on order. It knows nothing of SQL.
//
// What is learnt depends only on the rows and their order: never on how they are
// cut into batches, on the number of threads, or on a save and load in between.
package learn

import (
	"math"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/batch"
)

// largest is the greatest magnitude that is learnt from, so that no sum of squares overflows.
const largest = 1e100

// Usable reports whether a number can be learnt from. Any other counts as missing.
func Usable(x float64) bool { return math.Abs(x) <= largest }

// Points is rows of numbers, one row after another. A missing number is NaN.
type Points struct {
	width  int
	values []float64
	gaps   []bool // by row: some number is missing
}

// Fill makes p the given rows of columns that are held as Floats or as Ints.
func (p *Points) Fill(cols []*batch.Vector, rows []int32) { p.fill(len(cols), cols, rows) }

// FillWithCategories is Fill with the categories after the numbers. Each of their values
// has a place of its own from 0 to 1, so that a rare one stands alone.
func (p *Points) FillWithCategories(s *Sheet, in *Columns, rows []int32) {
	p.fill(len(in.Numbers)+len(in.Categories), in.Numbers, rows)
	for j, col := range in.Categories {
		for i, hash := range s.hash(col, rows) {
			at := i*p.width + len(in.Numbers) + j
			if p.values[at] = float64(hash>>11) / (1 << 53); col.IsNull(int(rows[i])) {
				p.values[at], p.gaps[i] = math.NaN(), true
			}
		}
	}
}

func (p *Points) fill(width int, cols []*batch.Vector, rows []int32) {
	p.width, p.values, p.gaps = width, batch.Sized(p.values, width*len(rows)), batch.Sized(p.gaps, len(rows))
	clear(p.gaps)
	const block = 64 // rows, so that what is written stays in the cache for the next column
	for from := 0; from < len(rows); from += block {
		part := rows[from:min(from+block, len(rows))]
		for j, col := range cols {
			p.fillColumn(j, from, col, part)
		}
	}
}

func (p *Points) fillColumn(j, from int, col *batch.Vector, rows []int32) {
	out, width := p.values[from*p.width+j:], p.width
	if ints := col.Ints; len(ints) > 0 {
		for i, row := range rows {
			out[i*width] = float64(ints[row])
		}
	} else {
		floats := col.Floats
		for i, row := range rows {
			if out[i*width] = floats[row]; !Usable(floats[row]) {
				out[i*width], p.gaps[from+i] = math.NaN(), true
			}
		}
	}
	if len(col.Nulls) == 0 {
		return
	}
	for i, row := range rows {
		if col.Nulls[row] {
			out[i*width], p.gaps[from+i] = math.NaN(), true
		}
	}
}

// Row returns the numbers of row i, and whether none is missing.
func (p *Points) Row(i int) (x []float64, whole bool) {
	return p.values[i*p.width : (i+1)*p.width], !p.gaps[i]
}

// Bytes returns the memory held.
func (p *Points) Bytes() int { return 8*cap(p.values) + cap(p.gaps) }

// random is the SplitMix64 generator, whose whole state is one word.
type random uint64

func (r *random) next() uint64 {
	*r += 0x9e3779b97f4a7c15
	x := uint64(*r)
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// unit returns a number from 0 up to 1.
func (r *random) unit() float64 { return float64(r.next()>>11) / (1 << 53) }

// below returns a whole number from 0 up to n.
func (r *random) below(n int) int { return int(r.next() >> 32 * uint64(n) >> 32) }

// Workers lends threads.
type Workers interface {
	// Count returns the number of threads, at least 1.
	Count() int
	// Run calls work on each thread with its number, from 0, and waits for all.
	Run(work func(worker int))
}

// Alone is the Workers of the calling thread only.
type Alone struct{}

// Count implements Workers.
func (Alone) Count() int { return 1 }

// Run implements Workers.
func (Alone) Run(work func(worker int)) { work(0) }

// Share calls do for each i from 0 up to n, on whichever worker is free.
func Share(workers Workers, n int, do func(worker, i int)) {
	if n < 2 {
		workers = Alone{}
	}
	var taken atomic.Int64
	workers.Run(func(worker int) {
		for i := int(taken.Add(1)); i <= n; i = int(taken.Add(1)) {
			do(worker, i-1)
		}
	})
}

func encodeFloats(e *batch.Encoder, xs []float64) {
	for _, x := range xs {
		e.Float(x)
	}
}

// decodeFloats appends n finite numbers to xs.
func decodeFloats(d *batch.Decoder, xs []float64, n int) []float64 {
	for range n {
		x := d.Float()
		if !(math.Abs(x) <= math.MaxFloat64) {
			d.Fail()
		}
		xs = append(xs, x)
	}
	return xs
}
