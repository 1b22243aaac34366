package op

import (
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

// partition cuts the rows of an over into series by one PARTITION BY, and runs
// the calls that have it.
type partition struct {
	o      *over
	calls  []analytic
	keys   *batch.Keys
	series []series // by key; a sorted feed has one at a time
	last   ties     // the keys, in the pool, of a sorted feed
	latest int32    // the row that such a feed brought last

	// A series is looked at again when the clock settles the frames of one of its
	// rows, and forgotten when no frame can reach its newest.
	times           *batch.Vector
	wait, remember  int64
	forgets         bool
	wakes, expiries queue[timed[int32]]

	touched idSet
	ids     []int32
}

func newPartition(o *over, p *plan.Partition) *partition {
	t := &partition{o: o, keys: batch.NewKeys(plan.Types(p.Keys)), last: o.columns(p.Keys...), latest: -1, times: o.columns(o.Time)[0]}
	if o.Feed == plan.Timed {
		t.wait = p.Waits()
		t.remember, t.forgets = p.Remembers()
	}
	for _, call := range p.Calls {
		out := batch.NewVector(call.Result.Type)
		t.calls, o.whole.Cols = append(t.calls, newAnalytic(o, call, out)), append(o.whole.Cols, out)
	}
	return t
}

func (p *partition) bytes() int {
	n := p.keys.Bytes() + 80*cap(p.series) + 16*(cap(p.wakes.items)+cap(p.expiries.items))
	for _, call := range p.calls {
		n += call.bytes()
	}
	return n
}

// keyedRows is what can be told of a batch's keys before it is committed.
type keyedRows struct {
	at     []int
	keys   []*batch.Vector
	hashes []uint64
	starts []int // if the feed is sorted: the rows whose keys differ from those of the row before
}

func (k *keyedRows) prepare(b *batch.Batch, feed plan.Feed) {
	if k.keys = columns(k.keys, b, k.at); feed != plan.Sorted {
		k.hashes = batch.Hash(k.hashes, k.keys, b.Len)
		return
	}
	k.starts = k.starts[:0]
	for row := 1; row < b.Len; row++ {
		if !ties(k.keys).tie(row-1, row) {
			k.starts = append(k.starts, row)
		}
	}
}

// add puts the rows at the ends of their series.
func (p *partition) add(rows []int32, k *keyedRows) {
	if p.o.Feed == plan.Sorted {
		p.addSorted(rows, k.starts)
		return
	}
	p.ids = p.keys.Insert(p.ids, k.keys, k.hashes)
	p.series = batch.Extend(p.series, p.keys.Cap())
	for i, key := range p.ids {
		p.series[key].key = key
		p.series[key].rows.push(rows[i])
		p.touched.add(key)
	}
	if p.wait > 0 || p.forgets {
		p.schedule(rows)
	}
	p.advanceTouched()
}

func (p *partition) addSorted(rows []int32, starts []int) {
	s, from := byKey(&p.series, 0), 0
	if p.latest >= 0 {
		if !p.last.tie(int(p.latest), int(rows[0])) {
			p.close(s)
		}
		p.o.release(p.latest)
	}
	for _, to := range starts {
		s.rows.pushAll(rows[from:to])
		p.close(s)
		from = to
	}
	s.rows.pushAll(rows[from:])
	p.latest = rows[len(rows)-1]
	p.o.hold(p.latest)
	p.advance(s)
}

// pushAll pushes xs, of which there is at least one.
func (q *queue[T]) pushAll(xs []T) {
	q.push(xs[0])
	q.items = append(batch.Reserve(q.items, len(xs)), xs[1:]...)
}

func (p *partition) schedule(rows []int32) {
	for i, key := range p.ids {
		if p.times.IsNull(int(rows[i])) {
			continue
		}
		t := p.times.Ints[rows[i]]
		if p.series[key].newest = t; p.wait > 0 {
			p.wakes.push(timed[int32]{t + p.wait, key})
		}
		if p.forgets {
			p.expiries.push(timed[int32]{t + p.remember, key})
		}
	}
}

func (p *partition) advanceTouched() {
	for _, key := range p.touched.ids {
		p.advance(&p.series[key])
	}
	p.touched.clear()
}

// advance lets the calls work on a series, and lets go of the rows that they are done with.
func (p *partition) advance(s *series) {
	sent, needed := s.end(), s.end()
	for _, call := range p.calls {
		answered, first := call.advance(s)
		sent, needed = min(sent, answered), min(needed, first)
	}
	for ; s.sent < sent; s.sent++ {
		p.o.answered(int32(s.row(s.sent)))
	}
	if s.closed {
		needed = sent
	}
	for ; s.base < min(needed, sent); s.base++ {
		p.o.release(s.rows.pop())
	}
}

// close finishes a series, and leaves it empty.
func (p *partition) close(s *series) {
	s.closed = true
	p.advance(s)
	for _, call := range p.calls {
		call.forget(s.key)
	}
	*s = series{rows: queue[int32]{items: s.rows.items[:0]}}
}

func (p *partition) closeAll() {
	if p.latest >= 0 {
		p.close(&p.series[0])
		p.o.release(p.latest)
		p.latest = -1
	}
	p.ids = p.keys.IDs(p.ids)
	for _, key := range p.ids {
		p.close(&p.series[key])
	}
	p.keys.Reset()
}

// tick does what the clock has made due.
func (p *partition) tick() {
	for p.wakes.len() > 0 && p.wakes.front().at <= p.o.clock {
		p.touched.add(p.wakes.pop().value)
	}
	p.advanceTouched()
	for p.expiries.len() > 0 && p.expiries.front().at < p.o.clock {
		if key := p.expiries.pop().value; p.series[key].newest+p.remember < p.o.clock {
			p.touched.add(key)
		}
	}
	for _, key := range p.touched.ids {
		p.close(&p.series[key])
	}
	p.keys.Delete(p.touched.ids)
	p.touched.clear()
}
