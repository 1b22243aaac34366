package op

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/window"
)

// running computes the calls of a plan.Over that is Running. Each needs only a value or a
// summary for each key, so no row is held: a batch goes on at once, with its answers beside it.
type running struct {
	*plan.Over
	in    *plan.Node
	out   *Outlet
	parts []*runningPart
	whole batch.Batch // the input's columns, and then the answers
}

// runningPart is the calls that have one PARTITION BY.
type runningPart struct {
	keys      *batch.Keys
	lookBacks []*lookBack // one for each frame
	totals    []*total
	ids       []int32

	// Where every frame is a length of time, the keys that none can reach are looked for
	// once the longest has gone by, and enough rows have come to pay for the look.
	forgets       bool
	span, sweptAt int64
	rowsSince     int

	// As keys come and go, those whose rows come together get ids that are far apart. So now and
	// then they are numbered anew, in the order of the rows since the sweep before.
	sweeps int
	met    []int32
}

const sweepsToRenumber = 12

func newRunning(env *Env, n *plan.Node, p *plan.Over, next Operator) Operator {
	r := &running{Over: p, in: n.In[0], out: NewOutlet(env, next)}
	r.whole.Cols = make([]*batch.Vector, len(r.in.Cols))
	for _, part := range p.Parts {
		t := &runningPart{keys: batch.NewKeys(plan.Types(part.Keys)), sweptAt: window.Dawn}
		t.span, t.forgets = part.Remembers()
		for _, call := range part.Calls {
			out := batch.NewVector(call.Result.Type)
			if r.whole.Cols = append(r.whole.Cols, out); call.Kind == plan.Summarise {
				t.totals = append(t.totals, newTotal(r.in, call, out))
				continue
			}
			at := slices.IndexFunc(t.lookBacks, func(c *lookBack) bool { return c.frame == call.Frame })
			if at < 0 {
				at, t.lookBacks = len(t.lookBacks), append(t.lookBacks, &lookBack{frame: call.Frame, pool: newPool(nil)})
			}
			t.lookBacks[at].enrol(r.in, call, out)
		}
		r.parts = append(r.parts, t)
	}
	env.Keep(r)
	env.Memory.Open(p.String(), "use frames of a length of time, or fewer keys", r.bytes)
	return r
}

func (r *running) bytes() (n int) {
	for _, p := range r.parts {
		n += p.keys.Bytes() + 4*cap(p.met)
		for _, c := range p.lookBacks {
			n += c.pool.bytes() + 16*(cap(c.latest)+cap(c.young.items)) + 4*cap(c.spent)
		}
		for _, t := range p.totals {
			n += t.state.Bytes()
		}
	}
	return n
}

func (r *running) Lane() Lane {
	l := &runningLane{running: r, keyed: make([]keyed, len(r.Parts)), at: r.in.Positions(r.Keys)}
	for i, p := range r.Parts {
		l.keyed[i].at = r.in.Positions(p.Keys)
	}
	return l
}

type runningLane struct {
	*running
	keyed []keyed // by partition
	order ties    // the keys of the ordering
	at    []int   // of those in the input
}

func (l *runningLane) Prepare(b *batch.Batch) error {
	for i := range l.keyed {
		l.keyed[i].set(b)
	}
	l.order = columns(l.order, b, l.at)
	return nil
}

func (l *runningLane) Commit() error {
	b := l.keyed[0].b
	if b.Len == 0 {
		return nil
	}
	for i, p := range l.parts {
		p.ids, p.rowsSince = p.keys.Insert(p.ids, l.keyed[i].cols, l.keyed[i].hashes), p.rowsSince+b.Len
		if p.sweeps == sweepsToRenumber-1 && len(p.met) < 2*p.keys.Len() {
			p.met = append(batch.Reserve(p.met, b.Len), p.ids...)
		}
		for _, c := range p.lookBacks {
			if c.latest = batch.Extend(c.latest, p.keys.Cap()); c.frame.To.Kind == plan.ByRows {
				c.previous(b, p.ids)
			} else {
				c.within(b, p.ids, b.Cols[l.in.Position(l.Time)])
			}
			defer c.free() // the answers are views of what it frees
		}
		for _, t := range p.totals {
			if err := t.add(b, p.ids, p.keys.Cap(), l.order); err != nil {
				return err
			}
		}
	}
	l.whole.Len = b.Len
	copy(l.whole.Cols, b.Cols)
	return l.out.Send(&l.whole)
}

func (r *running) End(step Step) error {
	for _, p := range r.parts {
		if p.forgets && !step.Last && step.Clock > p.sweptAt+p.span && 16*p.rowsSince >= p.keys.Cap() {
			p.sweep(step.Clock)
		}
	}
	return r.out.End(step, nil)
}

// sweep forgets the keys that no row from the clock on can look back to.
func (p *runningPart) sweep(clock int64) {
	p.ids = p.keys.IDs(p.ids)
	for _, c := range p.lookBacks {
		c.mature(clock - c.near())
		p.ids = slices.DeleteFunc(p.ids, func(key int32) bool { return c.latest[key].young > 0 || c.latest[key].time >= clock-c.far() })
	}
	for _, c := range p.lookBacks {
		for _, key := range p.ids {
			c.spent, c.latest[key] = append(c.spent, c.latest[key].row-1), latestRow{}
		}
		c.free()
	}
	p.keys.Delete(p.ids)
	p.sweptAt, p.rowsSince = clock, 0
	if p.sweeps++; p.sweeps == sweepsToRenumber {
		p.renumber()
	}
}

func (p *runningPart) renumber() {
	from, to := p.keys.Renumber(p.met)
	for _, c := range p.lookBacks {
		c.latest = batch.Permuted(c.latest, from)
		for i, y := range c.young.all() {
			c.young.all()[i].key = to[y.key]
		}
	}
	p.sweeps, p.met = 0, nil
}
