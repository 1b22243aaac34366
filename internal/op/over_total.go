package op

import (
	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

// total gives a small summary of each key's rows so far. A key's id is its slot. For a
// batch, each row has two more after those: one for itself, and one for its answer.
type total struct {
	state agg.Scalar
	in    callInput
	out   *batch.Vector
	peers bool // a row's total takes in the later rows that tie with it, which are in its batch

	results         *batch.Vector
	slots, to, from []int32
}

func newTotal(in *plan.Node, call *plan.Analytic, out *batch.Vector) *total {
	t := &total{state: call.Summary.New().(agg.Scalar), out: out, peers: call.Frame.To.Kind == plan.ByPeers, results: batch.NewVector(out.Type)}
	t.in.bind(in, call.Summary)
	return t
}

func (t *total) add(b *batch.Batch, keys []int32, used int, order ties) error {
	n := len(keys)
	t.slots, t.to, t.from = batch.Iota(t.slots, used, used+2*n), batch.Sized(t.to, 2*n), batch.Sized(t.from, 2*n)
	own, answers := t.slots[:n], t.slots[n:]
	t.state.Grow(used + 2*n)
	defer t.state.Clear(t.slots)
	t.in.prepare(b)
	if err := t.in.addTo(t.state, own); err != nil {
		return err
	}
	for first, end := 0, 0; first < n; first = end {
		for end++; t.peers && end < n && order.tie(first, end); {
			end++
		}
		for i := first; i < end; i++ { // all these rows are added, and then all are answered
			t.to[first+i], t.from[first+i], t.to[end+i], t.from[end+i] = keys[i], own[i], answers[i], keys[i]
		}
	}
	t.state.Merge(t.to, t.from)
	if err := t.state.Result(t.results, answers); err != nil {
		return err
	}
	t.out.Reset(0)
	t.out.AppendRange(t.results, 0, n)
	return nil
}
