package learn

import (
	"math"

	"github.com/riffledb/riffle/internal/batch"
)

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
