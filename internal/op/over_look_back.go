package op

import (
	"math/bits"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/window"
)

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
