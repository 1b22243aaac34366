package op

import (
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

// nth gives a value from the N'th row of each frame, counted from its start or
// its end: first_value, last_value, nth_value, lag and lead. It holds at most N
// rows of a key, wherever in the series they lie.
type nth struct {
	*plan.Analytic
	framer
	value, otherwise, out *batch.Vector
	states                []nthState // by key

	answerRows, valueRows, missed []int32 // the answers that are put off
	zeros                         []int32
	null                          *batch.Vector
}

type nthState struct {
	extent
	found queue[candidate]
}

type candidate struct {
	at  int
	row int32
}

func newNth(o *over, call *plan.Analytic, out *batch.Vector) *nth {
	in := o.columns(call.Value, call.Default)
	return &nth{Analytic: call, framer: newFramer(o, call.Frame), value: in[0], otherwise: in[1], out: out, null: batch.VectorOf(out.Type, nil)}
}

func (n *nth) advance(s *series) (answered, needed int) {
	x := byKey(&n.states, s.key)
	for ; x.next < s.end(); x.next++ {
		lo, hi, final := n.locate(s, &x.extent)
		n.move(s, x, lo, hi)
		row, full := int32(s.row(x.next)), int64(x.found.len()) == n.N
		switch {
		case full && n.Kind == plan.Nth:
			n.answerRows, n.valueRows = append(n.answerRows, row), append(n.valueRows, x.found.back().row)
		case !final:
			return x.next, n.needed(&x.extent)
		case full:
			n.answerRows, n.valueRows = append(n.answerRows, row), append(n.valueRows, x.found.front().row)
		default:
			n.missed = append(n.missed, row)
		}
	}
	return x.next, n.needed(&x.extent)
}

// move makes found the first or the last N rows that count in [lo, hi), or all if there are fewer.
func (n *nth) move(s *series, x *nthState, lo, hi int) {
	if lo < x.lo || hi < x.hi {
		n.drop(x, x.hi)
		x.hi = lo
	}
	n.drop(x, lo)
	for x.lo, x.hi = lo, max(x.hi, lo); x.hi < hi; x.hi++ {
		full := int64(x.found.len()) == n.N
		if full && n.Kind == plan.Nth {
			if n.Frame.From.Kind == plan.Unbounded { // they stay the first
				x.hi = hi
			}
			return
		}
		row := int32(s.row(x.hi))
		if n.IgnoreNulls && n.value.IsNull(int(row)) {
			continue
		}
		if full {
			n.o.release(x.found.pop().row)
		}
		n.o.hold(row)
		x.found.push(candidate{x.hi, row})
	}
}

// drop lets go of the rows before a position.
func (n *nth) drop(x *nthState, before int) {
	for x.found.len() > 0 && x.found.front().at < before {
		n.o.release(x.found.pop().row)
	}
}

func (n *nth) forget(key int32) {
	x := byKey(&n.states, key)
	n.drop(x, x.hi)
	x.extent = extent{}
}

func (n *nth) flush() error {
	n.out.Put(n.answerRows, n.value, n.valueRows)
	if n.otherwise != nil {
		n.out.Put(n.missed, n.otherwise, n.missed)
	} else if len(n.missed) > 0 {
		n.zeros = fill(n.zeros, len(n.missed), 0)
		n.out.Put(n.missed, n.null, n.zeros)
	}
	n.answerRows, n.valueRows, n.missed = n.answerRows[:0], n.valueRows[:0], n.missed[:0]
	return nil
}

func (n *nth) bytes() int { return 112*cap(n.states) + 4*(2*cap(n.answerRows)+cap(n.missed)) }
