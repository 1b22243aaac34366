package op

import (
	"math/bits"
	"slices"

	"github.com/riffledb/riffle/internal/agg"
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

// lookBack gives values from the last row of a frame that ends before the present row: one
// row before, or a length of time. In the second case a row is young for that long, and
// only then becomes the latest of its key.
type lookBack struct {
	frame  plan.Frame
	calls  []lookBackCall
	at     []int       // of the values, in the input
	pool   *pool       // of the values
	latest []latestRow // by key
	young  queue[youngRow]
	spent  []int32 // rows of the pool that are no key's latest any more

	values              batch.Batch
	rows, found, missed []int32
	marks               []uint64
}

type lookBackCall struct {
	out       *batch.Vector
	defaultAt int
}

type latestRow struct {
	time  int64
	row   int32 // in the pool, plus one
	young int32 // how many of the key's rows are
}

type youngRow struct {
	time     int64
	key, row int32
}

func (c *lookBack) enrol(in *plan.Node, call *plan.Analytic, out *batch.Vector) {
	c.calls, c.at = append(c.calls, lookBackCall{out, in.Position(call.Default)}), append(c.at, in.Position(call.Value))
	c.pool.Cols = append(c.pool.Cols, batch.NewVector(out.Type))
}

// near and far are how long before a row its frame ends and starts.
func (c *lookBack) near() int64 { return c.frame.To.Reach - 1 }
func (c *lookBack) far() int64  { return c.frame.From.Reach - 1 }

func (c *lookBack) store(b *batch.Batch) {
	c.rows, c.found = c.pool.add(c.rows, project(&c.values, b, c.at)), batch.Sized(c.found, b.Len)
}

// previous answers each row from the one before it.
func (c *lookBack) previous(b *batch.Batch, keys []int32) {
	c.store(b)
	for i, key := range keys {
		c.found[i], c.latest[key].row = c.latest[key].row-1, c.rows[i]+1
	}
	for _, row := range c.found {
		if row >= 0 {
			c.spent = append(c.spent, row)
		}
	}
	c.answer(b)
}

// within answers each row from the last in a range of time. Rows with no time come at
// the end, in one batch, and each has all those of its key as its frame.
func (c *lookBack) within(b *batch.Batch, keys []int32, times *batch.Vector) {
	c.store(b)
	c.young.reserve(len(keys))
	for i, key := range keys {
		t := times.Ints[i]
		if times.IsNull(i) {
			t = window.Never
		}
		c.young.items = append(c.young.items, youngRow{t, key, c.rows[i]})
		c.latest[key].young++
	}
	added := c.young.items[len(c.young.items)-len(keys):]
	for i := 0; i < len(added); {
		t, from, to := added[i].time, window.Dawn, window.Never
		if t != window.Never {
			to = t - c.near()
		}
		if t != window.Never && c.frame.From.Kind != plan.Unbounded {
			from = t - c.far()
		}
		for c.mature(to); i < len(added) && added[i].time == t; i++ {
			latest := c.latest[added[i].key]
			if c.found[i] = latest.row - 1; latest.time < from {
				c.found[i] = -1
			}
		}
	}
	c.answer(b)
}

// mature makes each young row up to a time the latest of its key.
func (c *lookBack) mature(until int64) {
	for _, y := range c.young.all() {
		if y.time > until {
			return
		}
		latest := &c.latest[y.key]
		if latest.row != 0 {
			c.spent = append(c.spent, latest.row-1)
		}
		*latest = latestRow{y.time, y.row + 1, latest.young - 1}
		c.young.head++
	}
}

func (c *lookBack) answer(b *batch.Batch) {
	for i, call := range c.calls {
		if call.out.GatherOrNull(c.pool.Cols[i], c.found); call.defaultAt < 0 {
			continue
		}
		c.missed = c.missed[:0]
		for row, found := range c.found {
			if found < 0 {
				c.missed = append(c.missed, int32(row))
			}
		}
		call.out.Put(c.missed, b.Cols[call.defaultAt], c.missed)
	}
}

// free gives the spent rows back to the pool, many at a time and in order. Rows that come together
// then stay near each other, where reusing each place at once would in time scatter them.
func (c *lookBack) free() {
	if 4*len(c.spent) < c.pool.Len {
		return
	}
	c.marks = fill(c.marks, c.pool.Len/64+1, 0)
	for _, row := range c.spent {
		c.marks[row>>6] |= 1 << (row & 63)
	}
	c.spent = c.spent[:0]
	for i, word := range c.marks {
		for ; word != 0; word &= word - 1 {
			c.spent = append(c.spent, int32(64*i+bits.TrailingZeros64(word)))
		}
	}
	c.pool.remove(c.spent)
	c.spent = c.spent[:0]
}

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
