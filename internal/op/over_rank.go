package op

import (
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

// ranker computes the functions of a row's place in its series.
type ranker struct {
	*plan.Analytic
	peers     ties
	out       *batch.Vector
	standings []standing // by key
}

type standing struct {
	next  int // the first row with no answer
	first int // the first of the latest rows that tie
	dense int // how many such runs there have been
}

func (r *ranker) advance(s *series) (answered, needed int) {
	if r.Kind > plan.DenseRank && !s.closed { // these need the number of rows
		return 0, 0
	}
	p, end := byKey(&r.standings, s.key), s.end()
	for at := p.next; at < end; at++ {
		row := s.row(at)
		if r.Kind != plan.Number && r.Kind != plan.Ntile && (at == 0 || !r.peers.tie(s.row(at-1), row)) {
			p.first = at
			p.dense++
		}
		switch r.Kind {
		case plan.Number:
			r.out.Ints[row] = int64(at + 1)
		case plan.Rank:
			r.out.Ints[row] = int64(p.first + 1)
		case plan.DenseRank:
			r.out.Ints[row] = int64(p.dense)
		case plan.PercentRank:
			r.out.Floats[row] = float64(p.first) / float64(max(end-1, 1))
		case plan.Ntile:
			r.out.Ints[row] = bucket(int64(at), int64(end), r.N)
		case plan.CumeDist:
			r.out.Floats[row] = r.share(s, at, p.first)
		}
	}
	if p.next = end; r.Kind == plan.Number {
		return end, end
	}
	return end, max(end-1, 0)
}

// share returns the part of a closed series that is no later than a row, given
// the first that ties with it.
func (r *ranker) share(s *series, at, first int) float64 {
	if at > first {
		return r.out.Floats[s.row(first)]
	}
	for at < s.end() && r.peers.tie(s.row(first), s.row(at)) {
		at++
	}
	return float64(at) / float64(s.end())
}

// bucket returns which of n buckets, from 1, has the row at a position. The
// larger buckets come first.
func bucket(at, rows, n int64) int64 {
	size, larger := rows/n, rows%n
	if at < larger*(size+1) {
		return at/(size+1) + 1
	}
	return (at-larger)/size + 1
}

func (r *ranker) forget(key int32) { *byKey(&r.standings, key) = standing{} }
func (*ranker) flush() error       { return nil }
func (r *ranker) bytes() int       { return 24 * cap(r.standings) }
