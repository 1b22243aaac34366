package mine

import (
	"context"
	"math"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// Contrast gives out the smallest sets that mark out the transactions of slot in
// from those of slot out, as Abuzaid and others' DIFF operator does. A set
// qualifies if q.MinCount of in hold it, and if a transaction that holds it is at
// least ratio times as likely to be in as one that does not. It is a result if no
// subset qualifies. Its count is that in in, and Itemsets.Noted gives that in out.
// Only MinCount, MaxSize and Room are read from q; results come as Mine's do.
func (m *Miner) Contrast(ctx context.Context, s *Store, in, out int32, q Query, ratio Ratio, threads batch.Workers, to Consumer) error {
	q = Query{MinCount: q.MinCount, MaxSize: q.MaxSize, Room: q.Room}.withDefaults()
	flagged, others, r := &s.bags[in], &s.bags[out], &m.root
	if flagged.rows+others.rows > math.MaxUint32 {
		return errTooLarge
	}
	defer m.release()
	if err := m.prepare(ctx, q, threads, to); err != nil || q.MinCount > flagged.rows {
		return err
	}
	r.open(s, flagged, uint32(q.MinCount))
	c := contrast{
		worker: m.workers[0], open: &m.table, ratio: ratio, split: r.width,
		flagged: uint64(flagged.rows), total: uint64(flagged.rows + others.rows),
	}
	if r.collect(others); 16*len(r.items)*r.width > q.Room {
		return ErrTooMany
	}
	r.label(to)
	r.renumber()
	if err := r.build(len(r.items), threads); err != nil {
		return err
	}
	m.job.minCount, m.job.maxSize = uint32(q.MinCount), q.MaxSize
	m.table.reset()
	c.extend(0, nil, &r.head, len(r.items), nil)
	return m.finish(m.job.err)
}

// A contrast searches the open sets: those that are frequent among the flagged
// transactions, do not qualify, have only open subsets, and are rarer than all of
// these. Any other set has no superset that is a result. The search reaches every
// set after its subsets. A bitmap covers the flagged transactions and then the rest.
type contrast struct {
	*worker
	open           *setTable // with the number of transactions that hold each
	ratio          Ratio
	split          int // the word of a bitmap at which the rest start
	flagged, total uint64
	tried, subset  []uint32
}

// extend tries a set with each of the first n items of a level, and searches below
// those that are open. The set's bitmap is pivot, unless it is empty.
func (c *contrast) extend(depth int, set []uint32, from *level, n int, pivot []uint64) {
	l := c.level(depth)
	l.items, l.width = l.items[:0], from.width
	for j := 0; j < n && !c.stopped; j++ {
		kept, bitmap := len(l.items), from.bitmap(j)
		if len(set) == 0 {
			pivot = bitmap
		}
		c.tried = joined(c.tried, set, from.items[j])
		l.bits = batch.Reserve(l.bits[:kept*l.width], l.width)[:(kept+1)*l.width]
		if c.try(l.bitmap(kept), bitmap, pivot) {
			l.items = append(l.items, from.items[j])
		}
	}
	var larger []uint32
	for i := 1; i < len(l.items) && !c.stopped; i++ {
		larger = joined(larger, set, l.items[i])
		c.extend(depth+1, larger, l, i, l.bitmap(i))
	}
}

// joined returns a set with one more member, reusing dst.
func joined(dst, set []uint32, x Label) []uint32 {
	at, _ := slices.BinarySearch(set, uint32(x))
	return append(append(append(dst[:0], set[:at]...), uint32(x)), set[at:]...)
}

// try judges the set in c.tried, whose bitmap it leaves in dst as the intersection
// of two, and reports whether to search below it.
func (c *contrast) try(dst, x, y []uint64) bool {
	in := c.countBoth(dst[:c.split], x, y)
	if in < uint64(c.minCount) {
		return false
	}
	set, rarest := c.tried, c.total
	for k := 0; k < len(set) && len(set) > 1; k++ {
		c.subset = lacking(c.subset, set, k)
		at := c.open.find(c.subset)
		if at < 0 {
			return false
		}
		rarest = min(rarest, uint64(c.open.value(at)))
	}
	out := c.countBoth(dst[c.split:], x[c.split:], y[c.split:])
	switch held := in + out; {
	case held == rarest:
	case c.ratio.atMost(in*(c.total-held), held*(c.flagged-in)):
		c.putNoted(c.root.name(c.draft(len(set)+noteLabels), set), int64(in), int64(out))
	case c.open.bytesWith(1, len(set)) > c.room:
		c.stop(ErrTooMany)
	case len(set) < c.maxSize:
		c.open.add(set, uint32(held))
		return true
	}
	return false
}

// countBoth fills dst with the intersection of two bitmaps, and counts its bits.
func (c *contrast) countBoth(dst, x, y []uint64) uint64 {
	if len(dst) == 0 {
		return 0
	}
	c.spend(len(dst) + nodeWork)
	c.found = resize(c.found, 1)
	intersect(dst, x, y[:len(dst)], c.found, 0, 0)
	return uint64(c.found[0])
}
