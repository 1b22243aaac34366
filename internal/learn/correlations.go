package learn

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// Pair is two series, by their rows in Series.Names, and Pearson's correlation between them.
type Pair struct {
	A, B        int32
	Correlation float64
}

// Correlated gives emit each pair whose correlation is at least the given one or, if
// absolute, is that far from 0. Pairs come in the order of their names, the lesser as A.
// A step counts if any series has a value in it. A series is its mean in each step; where
// it has no value it keeps the one before, or at the start takes its first. A constant
// series is in no pair.
//
// Series of mean 0 and length 1 that have correlation r are at a squared distance of
// 2 - 2r, and the distance in any part of an orthonormal basis is no more than the whole
// (Zhu and Shasha, StatStream). So series are compared by their Haar coefficients, the
// most telling first, and nearly all pairs are ruled out after a few. The rest are
// computed in full, so no pair is missed and none is invented.
func (s *Series) Correlated(ctx context.Context, least float64, absolute bool, workers batch.Workers, emit func([]Pair) error) error {
	if series, steps := s.Size(); series < 2 || steps < 2 {
		return nil
	}
	g := s.grid(workers)
	g.sketch(least, workers)
	tiles := (len(g.ids) + tile - 1) / tile
	found := make([][]Pair, 8*workers.Count())
	for first := 0; first < tiles; first += len(found) {
		round := found[:min(len(found), tiles-first)]
		batch.Share(workers, len(round), func(_, i int) { round[i] = g.search(round[i][:0], (first+i)*tile, least, absolute) })
		for _, pairs := range round {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := emit(pairs); err != nil {
				return err
			}
		}
	}
	return nil
}

// GridBytes is about what Correlated takes for each series and step.
const GridBytes = 12

// tile is how many series are compared with another at once, and stage how many
// coefficients are taken between two looks at whether any is still near.
const tile, stage = 32, 8

// grid is the series that vary, in the order of their names.
type grid struct {
	ids    []int32
	rows   [][]float64 // of mean 0 and length 1
	depth  int         // how many coefficients are kept, a multiple of stage
	shapes []float32   // those of each row
}

func (s *Series) grid(workers batch.Workers) *grid {
	const block = 16 // series, which are neighbours in each step
	series, steps := s.Size()
	inOrder := slices.SortedFunc(slices.Values(s.steps), func(a, b step) int { return cmp.Compare(a.number, b.number) })
	cells, varies := batch.Sized([]float64(nil), series*steps), make([]bool, series)
	batch.Share(workers, (series+block-1)/block, func(_, i int) {
		from, to := i*block, min((i+1)*block, series)
		var most [block]float64
		for k := range inOrder {
			for id := from; id < to; id++ {
				mean, more := inOrder[k].mean(id)
				if cells[id*steps+k] = mean; more > most[id-from] {
					most[id-from] = more
				}
			}
		}
		for id := from; id < to; id++ {
			varies[id] = standardise(cells[id*steps:][:steps], most[id-from])
		}
	})
	g, ids := &grid{}, batch.Iota(nil, 0, series)
	new(batch.Sorter).Sort(ids, []batch.Order{{}}, s.names.Cols)
	for _, id := range ids {
		if varies[id] {
			g.ids, g.rows = append(g.ids, id), append(g.rows, cells[int(id)*steps:][:steps])
		}
	}
	return g
}

// standardise fills the gaps of a series, and gives it mean 0 and length 1. It reports false
// if the series varies by no more than the rounding of so many additions.
func standardise(row []float64, additions float64) bool {
	first := slices.IndexFunc(row, func(x float64) bool { return !math.IsNaN(x) })
	if first < 0 {
		return false
	}
	origin := row[first]
	var last, total, squares float64
	for i, x := range row {
		if !math.IsNaN(x) {
			last = x - origin
		}
		row[i], total = last, total+last
	}
	mean := total / float64(len(row))
	for _, x := range row {
		squares += (x - mean) * (x - mean)
	}
	if rounding := origin * additions * 0x1p-52; !(squares > rounding*rounding*float64(len(row))) {
		return false
	}
	by := 1 / math.Sqrt(squares)
	for i, x := range row {
		row[i] = (x - mean) * by
	}
	return true
}

// haar returns the coefficients of a row in an orthonormal basis. It uses room, which is twice as long.
func haar(room, row []float64) []float64 {
	out, level := room[:len(row)], room[len(row):]
	for n := len(row); n > 1; row, n = level, (n+1)/2 {
		details := out[(n+1)/2 : n]
		for i := range details {
			a, b := row[2*i], row[2*i+1]
			level[i], details[i] = (a+b)*(1/math.Sqrt2), (a-b)*(1/math.Sqrt2)
		}
		if n%2 == 1 {
			level[n/2] = row[n-1]
		}
	}
	out[0] = level[0]
	return out
}

// sketch sets the shapes. A sample of the rows says which coefficients are the largest.
// Unrelated series differ by about 2 in all, so a share of 1 - least would mostly tell them apart; twice that is kept.
func (g *grid) sketch(least float64, workers batch.Workers) {
	if len(g.rows) == 0 {
		return
	}
	const sample = 256
	steps := len(g.rows[0])
	energy, rooms := make([]float64, steps), make([]float64, 2*steps*workers.Count())
	for i := 0; i < len(g.rows); i += 1 + len(g.rows)/sample {
		for j, c := range haar(rooms, g.rows[i]) {
			energy[j] += c * c
		}
	}
	order := batch.Iota(nil, 0, steps)
	slices.SortStableFunc(order, func(a, b int32) int { return cmp.Compare(energy[b], energy[a]) })
	order = order[:min(steps, 48+int(2*(1-least)*float64(steps)))]
	g.depth = (len(order) + stage - 1) / stage * stage
	g.shapes = batch.Extend(g.shapes, len(g.rows)*g.depth)
	batch.Share(workers, len(g.rows), func(worker, i int) {
		coefficients, shape := haar(rooms[2*steps*worker:], g.rows[i]), g.shapes[i*g.depth:]
		for k, j := range order {
			shape[k] = float32(coefficients[j])
		}
	})
}

// search appends the pairs whose A is among the tile of rows from first on.
func (g *grid) search(pairs []Pair, first int, least float64, absolute bool) []Pair {
	// A correlation of exactly least may be computed as a little less, and sums of float32 stray further.
	least -= 1e-12
	limit := float32(2 - 2*least + 1e-5 + float64(g.depth)*0x1p-21)
	signs := []float32{1, -1}
	if !absolute {
		signs = signs[:1]
	}
	near := make([]uint32, len(g.rows)) // by row: a bit for each of the tile that may be near it
	columns := make([]float32, tile*g.depth)
	for _, sign := range signs {
		for lane := range tile {
			for k, c := range g.shapes[min(first+lane, len(g.rows)-1)*g.depth:][:g.depth] {
				columns[k*tile+lane] = sign * c
			}
		}
		for b := first + 1; b < len(g.rows); b++ {
			near[b] |= nearLanes(columns, g.shapes[b*g.depth:][:g.depth], limit)
		}
	}
	var byLane [tile][]Pair
	for b, lanes := range near {
		for ; lanes != 0; lanes &= lanes - 1 {
			if a := first + bits.TrailingZeros32(lanes); a < b {
				if r := max(-1, min(1, dot(g.rows[a], g.rows[b]))); r >= least || absolute && -r >= least {
					byLane[a-first] = append(byLane[a-first], Pair{g.ids[a], g.ids[b], r})
				}
			}
		}
	}
	for _, some := range byLane {
		pairs = append(pairs, some...)
	}
	return pairs
}

func dot(a, b []float64) float64 {
	var s0, s1, s2, s3 float64
	for ; len(a) >= 4 && len(b) >= 4; a, b = a[4:], b[4:] {
		s0, s1, s2, s3 = s0+a[0]*b[0], s1+a[1]*b[1], s2+a[2]*b[2], s3+a[3]*b[3]
	}
	for i, x := range a {
		s0 += x * b[i]
	}
	return (s0 + s1) + (s2 + s3)
}

// nearLanesGo returns a bit for each of a tile of shapes that is within a squared
// distance of one more. The tile has its shapes' first coefficients, then their second, and so on.
func nearLanesGo(columns, shape []float32, limit float32) (lanes uint32) {
	for lane := 0; lane < tile; lane += 4 {
		var s0, s1, s2, s3 float32
		for from := 0; from < len(shape) && (s0 <= limit || s1 <= limit || s2 <= limit || s3 <= limit); from += stage {
			for k, c := range shape[from : from+stage] {
				four := (*[4]float32)(columns[(from+k)*tile+lane:])
				d0, d1, d2, d3 := four[0]-c, four[1]-c, four[2]-c, four[3]-c
				s0, s1, s2, s3 = s0+d0*d0, s1+d1*d1, s2+d2*d2, s3+d3*d3
			}
		}
		for i, sum := range [...]float32{s0, s1, s2, s3} {
			if sum <= limit {
				lanes |= 1 << (lane + i)
			}
		}
	}
	return lanes
}
