package op

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/window"
)

// analytic computes one call for the rows of many keys. A new kind of function
// over ordered rows is one of these, and a case in newAnalytic.
type analytic interface {
	// advance answers for as many more rows of a series as it can, which is all of
	// them once that is closed. It returns how many now have their answers, and
	// the first position that it may read again. Neither ever falls.
	advance(s *series) (answered, needed int)
	// forget ends a series, whose key may then begin another.
	forget(key int32)
	// flush writes the answers that advance has put off, so as to work on many at once.
	// Until then, the rows that they come from stay in place.
	flush() error
	bytes() int
	batch.Persister
}

// newAnalytic returns the analytic that puts a call's answers in out, by row.
func newAnalytic(o *over, call *plan.Analytic, out *batch.Vector) analytic {
	switch call.Kind {
	case plan.Nth, plan.NthLast:
		return newNth(o, call, out)
	case plan.Summarise:
		return newFramed(o, call, out)
	case plan.Learn:
		return newLearner(o, call, out)
	}
	return &ranker{Analytic: call, peers: o.peers, out: out}
}

// series is the rows of one key, in order. Positions count from its first row.
type series struct {
	rows   queue[int32] // from position base on
	base   int
	sent   int   // how many have all their answers
	newest int64 // the time of the last, if they are Timed
	key    int32
	closed bool // no more will come
}

func (s *series) end() int       { return s.base + s.rows.len() }
func (s *series) row(at int) int { return int(s.rows.items[s.rows.head+at-s.base]) }

// byKey returns a key's element of *states, making room for it.
func byKey[T any](states *[]T, key int32) *T {
	if int(key) >= len(*states) {
		*states = batch.Extend(*states, int(key)+1)
	}
	return &(*states)[key]
}

// over is the ordered keyed operator. It takes each key's rows in order, holds
// each row until every call has answered for it, and keeps it for as long after
// that as some call needs it. The same code serves a sorted table and a stream.
type over struct {
	*plan.Over
	in    *plan.Node
	out   *sender
	parts []*partition
	peers ties
	// ends says that each refresh ends all the series.
	ends bool
	// clock is a time that no later row is before, if they are Timed.
	clock int64

	pool    *pool
	whole   batch.Batch // the pool's columns, and then the answers
	holds   []int32     // by row: the series and calls that need it, and one until it is sent
	waits   []int32     // by row: the partitions that have yet to answer
	arrival *batch.Vector
	count   int64

	ids, ready, unused []int32
	order              batch.Sorter
	omissions          []*omissions // of its learners
}

func newOver(env *Env, n *plan.Node, p *plan.Over, next Operator) Operator {
	if len(p.Parts) == 0 { // no one reads the answers
		return next
	}
	in := n.In[0]
	o := &over{Over: p, in: in, out: newSender(env, plan.Types(n.Cols), next), ends: in.Flow.Mode == plan.Snapshots,
		clock: window.Dawn, pool: newPool(plan.Types(in.Cols)), arrival: batch.NewVector(batch.Int.Type())}
	o.whole.Cols, o.peers = slices.Clone(o.pool.Cols), ties(o.columns(p.Keys...))
	for _, part := range p.Parts {
		o.parts = append(o.parts, newPartition(o, part))
	}
	env.Keep(o)
	env.Memory.Open(p.String(), "use a window, shorter frames or fewer keys", o.bytes)
	return o
}

// columns returns where some columns of the input are held; nil for a nil one.
func (o *over) columns(cols ...plan.Col) []*batch.Vector {
	held := make([]*batch.Vector, len(cols))
	for i, col := range cols {
		if col != nil {
			held[i] = o.pool.Cols[o.in.Position(col)]
		}
	}
	return held
}

func (o *over) bytes() int {
	const perRow = 40 // holds, waits, arrival, and its place in lists
	n := o.whole.Bytes() + perRow*o.pool.Len
	for _, p := range o.parts {
		n += p.bytes()
	}
	return n
}

func (o *over) Lane() Lane {
	l := &overLane{over: o, keyed: make([]keyedRows, len(o.Parts))}
	for i, p := range o.Parts {
		l.keyed[i].at = o.in.Positions(p.Keys)
	}
	return l
}

type overLane struct {
	*over
	b     *batch.Batch
	keyed []keyedRows // by partition
}

func (l *overLane) Prepare(b *batch.Batch) error {
	l.b = b
	for i := range l.keyed {
		l.keyed[i].prepare(b, l.Feed)
	}
	return nil
}

func (l *overLane) Commit() error {
	if l.b.Len == 0 {
		return nil
	}
	l.admit(l.b)
	for i, p := range l.parts {
		p.add(l.ids, &l.keyed[i])
	}
	if len(l.ready) < worthThreads*batch.Size {
		return nil
	}
	return l.send()
}

// admit copies rows into the pool, and sets ids.
func (o *over) admit(b *batch.Batch) {
	o.ids = o.pool.add(o.ids, b)
	n, parts := o.pool.Len, int32(len(o.parts))
	o.holds, o.waits = batch.Extend(o.holds, n), batch.Extend(o.waits, n)
	o.arrival.Grow(n)
	for _, answers := range o.whole.Cols[len(o.pool.Cols):] {
		answers.Grow(n)
	}
	for i, row := range o.ids {
		o.holds[row], o.waits[row], o.arrival.Ints[row] = parts+1, parts, o.count+int64(i)
	}
	o.count += int64(b.Len)
}

func (o *over) hold(row int32) { o.holds[row]++ }

func (o *over) release(row int32) {
	if o.holds[row]--; o.holds[row] == 0 {
		o.unused = append(o.unused, row)
	}
}

// answered notes that one partition's calls have answered for a row.
func (o *over) answered(row int32) {
	if o.waits[row]--; o.waits[row] == 0 {
		o.ready = append(o.ready, row)
	}
}

// send sends the rows that are ready, in the order in which they came.
func (o *over) send() error {
	for _, p := range o.parts {
		for _, call := range p.calls {
			if err := call.flush(); err != nil {
				return err
			}
		}
	}
	if o.Feed != plan.Sorted {
		o.order.Sort(o.ready, []batch.Order{{}}, []*batch.Vector{o.arrival})
	}
	err := o.out.sendRows(&o.whole, o.ready, nil)
	for _, row := range o.ready {
		o.release(row)
	}
	o.pool.remove(o.unused)
	o.ready, o.unused = o.ready[:0], o.unused[:0]
	return err
}

func (o *over) End(step Step) error {
	if o.Feed == plan.Timed {
		o.clock = step.Clock
	}
	for _, p := range o.parts {
		if step.Last || step.Refresh && o.ends {
			p.closeAll()
		} else {
			p.tick()
		}
	}
	err := o.out.End(step, o.send())
	for _, omitted := range o.omissions {
		omitted.report(o.out.env, step, err)
	}
	return err
}

// ties is the keys of an ordering.
type ties []*batch.Vector

// tie reports whether two rows have the same keys.
func (t ties) tie(a, b int) bool {
	for _, key := range t {
		if len(key.Ints) > 0 && len(key.Nulls) == 0 {
			if key.Ints[a] != key.Ints[b] {
				return false
			}
		} else if batch.Compare(key, a, key, b) != 0 {
			return false
		}
	}
	return true
}
