package op

import (
	"math"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

// framer finds the frames of the rows of a series, one row after another. Its
// edges only move on, unless the frame wavers, so a row costs constant time.
type framer struct {
	o              *over
	from, to, keep edge
	wavers         bool
}

type edge struct {
	plan.FrameEdge
	keys, limits []*batch.Vector // for ByPeers and ByValue
	plain        bool            // there is one key, laid out in Ints, and it rises
}

// extent is how far a call has come in one series.
type extent struct {
	next           int // the first row with no answer
	from, to, keep int // where the edges stand
	lo, hi         int // the rows that the call has taken in and not let out
}

func newFramer(o *over, f plan.Frame) framer {
	edgeOf := func(p plan.FrameEdge) edge {
		e := edge{FrameEdge: p, keys: o.peers, limits: o.peers}
		if p.Kind == plan.ByValue {
			e.keys, e.limits = o.columns(p.Key), o.columns(p.Limit)
		}
		e.plain = len(e.keys) == 1 && e.keys[0].Type.Kind.Layout() == batch.InInts && !o.Orders[0].Desc
		return e
	}
	return framer{o: o, from: edgeOf(f.From), to: edgeOf(f.To), keep: edgeOf(f.Keep), wavers: f.Wavers}
}

// locate returns the frame [lo, hi) of row x.next among the rows so far, and
// whether no later row can join it.
func (f *framer) locate(s *series, x *extent) (lo, hi int, final bool) {
	end := s.end()
	switch f.to.Kind {
	case plan.Unbounded:
		x.to = end
	case plan.ByRows:
		to := x.next + int(f.to.Rows) + 1
		x.to, final = min(max(to, 0), end), to <= end
	default:
		x.to = f.seek(s, &f.to, x.to, s.row(x.next), 1)
		final = x.to < end || f.settled(s.row(x.next))
	}
	switch f.from.Kind {
	case plan.Unbounded:
	case plan.ByRows:
		x.from = min(max(x.next+int(f.from.Rows), 0), end)
	default:
		x.from = f.seek(s, &f.from, x.from, s.row(x.next), 0)
	}
	if f.wavers && f.keep.Kind != plan.Unbounded {
		x.keep = f.seek(s, &f.keep, x.keep, s.row(x.next), 0)
	}
	return min(x.from, x.to), x.to, final || s.closed
}

// settled reports whether the feed rules out more rows in a row's frame.
func (f *framer) settled(row int) bool {
	switch e := &f.to; {
	case f.o.Feed == plan.Sorted:
		return false
	case !e.Ahead:
		return true
	default:
		return e.Reach > 0 && !e.limits[0].IsNull(row) && e.limits[0].Ints[row] < f.o.clock
	}
}

// seek moves from a position to the first whose key is after a row's limit or,
// if past is 0, is not before it.
func (f *framer) seek(s *series, e *edge, at, row, past int) int {
	end := s.end()
	if key, limit := e.keys[0], e.limits[0]; e.plain && !f.wavers && len(key.Nulls)+len(limit.Nulls) == 0 && limit.Ints[row] < math.MaxInt64 {
		for bound := limit.Ints[row] + int64(past); at < end && key.Ints[s.row(at)] < bound; {
			at++
		}
		return at
	}
	before := func(at int) bool { return batch.CompareRows(f.o.Orders, e.keys, s.row(at), e.limits, row) < past }
	for f.wavers && at > s.base && !before(at-1) {
		at--
	}
	for at < end && before(at) {
		at++
	}
	return at
}

// needed returns the first position that a call at x may read again.
func (f *framer) needed(x *extent) int {
	first := min(x.next, x.hi, x.to)
	if f.wavers {
		return min(first, x.keep)
	}
	if f.from.Kind != plan.Unbounded {
		return min(first, x.from, x.lo)
	}
	return first
}
