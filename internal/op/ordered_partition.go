package op

import (
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

// partition cuts the rows of an ordered into series by one PARTITION BY.
type partition struct {
	o      *ordered
	reader seriesReader
	at     []int // of the keys in the input
	keys   *batch.Keys
	series []series // by key; a sorted feed has one at a time
	last   ties     // the keys, in the pool, of a sorted feed
	latest int32    // the row that such a feed brought last

	// A series is looked at again when the clock settles the frames of one of its
	// rows, and forgotten when no frame can reach its newest.
	wait, remember  int64
	forgets         bool
	wakes, expiries queue[timed[int32]]

	touched idSet
	ids     []int32
	only    [1]int32 // the key of a sorted feed
}

// partitionBy adds a partition. Unless it is nil, h says how the clock bears on its series.
func (o *ordered) partitionBy(keys []plan.Col, h *plan.Partition, reader seriesReader) {
	p := &partition{o: o, reader: reader, at: o.in.Positions(keys), keys: batch.NewKeys(plan.Types(keys)), last: o.columns(keys...), latest: -1}
	if o.feed == plan.Timed && h != nil {
		p.wait = h.Waits()
		p.remember, p.forgets = h.Remembers()
	}
	o.parts = append(o.parts, p)
}

func (p *partition) bytes() int {
	return p.keys.Bytes() + 80*cap(p.series) + 16*(cap(p.wakes.items)+cap(p.expiries.items))
}

// keyedRows is what can be told of a batch's keys before it is committed.
type keyedRows struct {
	keyed
	starts []int // if the feed is sorted: the rows whose keys differ from those of the row before
}

func (k *keyedRows) prepare(b *batch.Batch, feed plan.Feed) {
	if feed != plan.Sorted {
		k.set(b)
		return
	}
	k.cols, k.starts = columns(k.cols, b, k.at), k.starts[:0]
	for row := 1; row < b.Len; row++ {
		if !ties(k.cols).tie(row-1, row) {
			k.starts = append(k.starts, row)
		}
	}
}

// add puts the rows at the ends of their series.
func (p *partition) add(rows []int32, k *keyedRows) {
	if p.o.feed == plan.Sorted {
		p.addSorted(rows, k.starts)
		return
	}
	p.ids = p.keys.Insert(p.ids, k.cols, k.hashes)
	p.series = batch.Extend(p.series, p.keys.Cap())
	for i, key := range p.ids {
		p.series[key].key = key
		p.series[key].rows.push(rows[i])
		p.touched.add(key)
	}
	if p.wait > 0 || p.forgets {
		p.schedule(rows)
	}
}

func (p *partition) addSorted(rows []int32, starts []int) {
	s, from := byKey(&p.series, 0), 0
	if p.latest >= 0 {
		if !p.last.tie(int(p.latest), int(rows[0])) {
			p.close(p.only[:])
		}
		p.o.release(p.latest)
	}
	for _, to := range starts {
		s.rows.pushAll(rows[from:to])
		p.close(p.only[:])
		from = to
	}
	s.rows.pushAll(rows[from:])
	p.latest = rows[len(rows)-1]
	p.o.hold(p.latest)
	p.reader.advance(p.series, p.only[:])
}

func (p *partition) schedule(rows []int32) {
	for i, key := range p.ids {
		if p.o.times.IsNull(int(rows[i])) {
			continue
		}
		t := p.o.times.Ints[rows[i]]
		if p.series[key].newest = t; p.wait > 0 {
			p.wakes.push(timed[int32]{t + p.wait, key})
		}
		if p.forgets {
			p.expiries.push(timed[int32]{t + p.remember, key})
		}
	}
}

func (p *partition) advanceTouched() {
	p.reader.advance(p.series, p.touched.ids)
	p.touched.clear()
}

// close finishes the series of some keys, and leaves them empty.
func (p *partition) close(keys []int32) {
	for _, key := range keys {
		p.series[key].closed = true
	}
	p.reader.advance(p.series, keys)
	for _, key := range keys {
		s := &p.series[key]
		p.o.releaseBefore(s, s.end())
		p.reader.forget(key)
		*s = series{rows: queue[int32]{items: s.rows.items[:0]}}
	}
}

func (p *partition) closeAll() {
	if p.latest >= 0 {
		p.close(p.only[:])
		p.o.release(p.latest)
		p.latest = -1
	}
	p.ids = p.keys.IDs(p.ids)
	p.close(p.ids)
	p.keys.Reset()
	p.touched.clear()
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
	p.close(p.touched.ids)
	p.keys.Delete(p.touched.ids)
	p.touched.clear()
}
