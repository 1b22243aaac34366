package op

import (
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/window"
)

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

// seriesReader is what is done with the series of one partition.
type seriesReader interface {
	// advance works on the series of some keys, which have new rows, are closed, or have been
	// waiting for the clock. It lets go of the rows that it is done with, by releaseBefore.
	advance(all []series, keys []int32)
	// forget ends a closed series, whose key may then begin another.
	forget(key int32)
}

// ordered is the ordered keyed operator, on which OVER and MATCH_RECOGNIZE stand. It takes
// each key's rows in order, and keeps each row for as long as something holds it. The same
// code serves a sorted table and a stream.
type ordered struct {
	in    *plan.Node
	feed  plan.Feed
	parts []*partition
	// ends says that each refresh ends all the series.
	ends bool
	// clock is a time that no later row is before, if they are Timed.
	clock int64
	times *batch.Vector

	pool    *pool
	holds   []int32 // by row: the series, and whatever else needs it
	arrival *batch.Vector
	count   int64

	ids, unused []int32
}

func newOrdered(in *plan.Node, p *plan.Over) *ordered {
	o := &ordered{in: in, feed: p.Feed, ends: in.Flow.Mode == plan.Snapshots, clock: window.Dawn,
		pool: newPool(plan.Types(in.Cols)), arrival: batch.NewVector(batch.Int.Type())}
	o.times = o.columns(p.Time)[0]
	return o
}

// columns returns where some columns of the input are held; nil for a nil one.
func (o *ordered) columns(cols ...plan.Col) []*batch.Vector {
	held := make([]*batch.Vector, len(cols))
	for i, col := range cols {
		if col != nil {
			held[i] = o.pool.Cols[o.in.Position(col)]
		}
	}
	return held
}

func (o *ordered) bytes() int {
	const perRow = 40 // holds, arrival, and its place in lists
	n := o.pool.Bytes() + perRow*o.pool.Len
	for _, p := range o.parts {
		n += p.bytes()
	}
	return n
}

// lane returns a lane that gives add each batch with rows, and its keys for each partition.
func (o *ordered) lane(add func(*batch.Batch, []keyedRows) error) Lane {
	l := &orderedLane{feed: o.feed, add: add}
	for _, p := range o.parts {
		l.keyed = append(l.keyed, keyedRows{keyed: keyed{at: p.at}})
	}
	return l
}

type orderedLane struct {
	feed  plan.Feed
	add   func(*batch.Batch, []keyedRows) error
	b     *batch.Batch
	keyed []keyedRows
}

func (l *orderedLane) Prepare(b *batch.Batch) error {
	l.b = b
	for i := range l.keyed {
		l.keyed[i].prepare(b, l.feed)
	}
	return nil
}

func (l *orderedLane) Commit() error {
	if l.b.Len == 0 {
		return nil
	}
	return l.add(l.b, l.keyed)
}

// admit copies rows into the pool, and returns their ids for distribute.
func (o *ordered) admit(b *batch.Batch) []int32 {
	o.ids = o.pool.add(o.ids, b)
	o.holds = batch.Extend(o.holds, o.pool.Len)
	o.arrival.Grow(o.pool.Len)
	for i, row := range o.ids {
		o.holds[row], o.arrival.Ints[row] = int32(len(o.parts)), o.count+int64(i)
	}
	o.count += int64(b.Len)
	return o.ids
}

// distribute puts rows at the ends of their series. Those are read by advanceAll, or else at the end of the step.
func (o *ordered) distribute(rows []int32, keys []keyedRows) {
	for i, p := range o.parts {
		p.add(rows, &keys[i])
	}
}

func (o *ordered) advanceAll() {
	for _, p := range o.parts {
		p.advanceTouched()
	}
}

func (o *ordered) hold(row int32) { o.holds[row]++ }

func (o *ordered) release(row int32) {
	if o.holds[row]--; o.holds[row] == 0 {
		o.unused = append(o.unused, row)
	}
}

// releaseBefore takes the rows before a position out of a series.
func (o *ordered) releaseBefore(s *series, at int) {
	for ; s.base < at; s.base++ {
		o.release(s.rows.pop())
	}
}

// reclaim frees the rows that nothing holds. Until then they can still be read.
func (o *ordered) reclaim() {
	o.pool.remove(o.unused)
	o.unused = o.unused[:0]
}

// step does what the end of a step makes due.
func (o *ordered) step(step Step) {
	if o.feed == plan.Timed {
		o.clock = step.Clock
	}
	for _, p := range o.parts {
		if step.Last || step.Refresh && o.ends {
			p.closeAll()
		} else {
			p.tick()
		}
	}
}
