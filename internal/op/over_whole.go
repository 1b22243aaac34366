package op

import (
	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

// wholeOver computes the calls of a plan.Over that is Whole. It is an aggregation that also holds
// the rows of a refresh, and then sends each beside the results of its key.
type wholeOver struct {
	*plan.Over
	in    *plan.Node
	out   *Outlet
	held  *batch.Blocks
	parts []*wholePart
	views perWorker[wholeView]
}

// wholePart is the calls that have one PARTITION BY. A key's id is its slot.
type wholePart struct {
	keys    *batch.Keys
	keyOf   []int32 // by held row
	states  []agg.Scalar
	results []*batch.Vector // of each state, by key
	ids     []int32
}

type wholeView struct {
	*batch.Batch
	rows []int32
}

func newWholeOver(env *Env, n *plan.Node, p *plan.Over, next Operator) Operator {
	o := &wholeOver{Over: p, in: n.In[0], out: NewOutlet(env, next), held: batch.NewBlocks(plan.Types(n.In[0].Cols))}
	o.views = newPerWorker(env, func() *wholeView { return &wholeView{Batch: batch.New(plan.Types(n.Cols))} })
	for _, part := range p.Parts {
		t := &wholePart{keys: batch.NewKeys(plan.Types(part.Keys))}
		for _, call := range part.Calls {
			t.states, t.results = append(t.states, call.Summary.New().(agg.Scalar)), append(t.results, batch.NewVector(call.Result.Type))
		}
		o.parts = append(o.parts, t)
	}
	env.Memory.Open(p.String(), "use a window, or group the rows and join them to the result", o.bytes)
	return o
}

func (o *wholeOver) bytes() int {
	n := o.held.Bytes()
	for _, p := range o.parts {
		n += p.keys.Bytes() + 4*cap(p.keyOf) + batch.BytesOf(p.results)
		for _, s := range p.states {
			n += s.Bytes()
		}
	}
	return n
}

func (o *wholeOver) Lane() Lane {
	l := &wholeLane{wholeOver: o}
	for _, part := range o.Parts {
		var calls []*plan.Summary
		for _, call := range part.Calls {
			calls = append(calls, call.Summary)
		}
		l.inputs = append(l.inputs, newGrouped(o.in, part.Keys, calls))
	}
	return l
}

type wholeLane struct {
	*wholeOver
	inputs []*grouped // by partition
	b      *batch.Batch
}

func (l *wholeLane) Prepare(b *batch.Batch) error {
	l.b = b
	for _, in := range l.inputs {
		in.prepare(b)
	}
	return nil
}

func (l *wholeLane) Commit() error {
	if l.held.Full() {
		return errTooMany
	}
	l.held.Append(l.b)
	for i, p := range l.parts {
		in := l.inputs[i]
		p.ids = p.keys.Insert(p.ids, in.cols, in.hashes)
		p.keyOf = append(batch.Reserve(p.keyOf, len(p.ids)), p.ids...)
		for call, state := range p.states {
			state.Grow(p.keys.Cap())
			if err := in.calls[call].addTo(state, p.ids); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *wholeOver) End(step Step) (err error) {
	if step.Refresh && o.held.Len() > 0 {
		err = o.send()
	}
	return o.out.End(step, err)
}

func (o *wholeOver) send() error {
	defer o.reset()
	for _, p := range o.parts {
		p.ids = p.keys.IDs(p.ids)
		for call, state := range p.states {
			if err := state.Result(p.results[call], p.ids); err != nil {
				return err
			}
		}
	}
	return o.out.SendEach(batches(o.held.Len()), func(worker, i int) (*batch.Batch, error) {
		view := o.views.get(worker)
		view.rows = batch.Iota(view.rows, i*batch.Size, min((i+1)*batch.Size, o.held.Len()))
		o.held.Gather(view.Batch, view.rows)
		answers := view.Cols[len(o.in.Cols):]
		for _, p := range o.parts {
			for _, results := range p.results {
				answers[0].Gather(results, part(p.keyOf, i))
				answers = answers[1:]
			}
		}
		return view.Batch, nil
	})
}

func (o *wholeOver) reset() {
	o.held.Reset()
	for _, p := range o.parts {
		p.ids, p.keyOf = p.keys.IDs(p.ids), p.keyOf[:0]
		for _, state := range p.states {
			state.Clear(p.ids)
		}
		p.keys.Reset()
	}
}
