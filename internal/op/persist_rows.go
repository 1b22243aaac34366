package op

import (
	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
)

func (a *adapter) Persist(c *batch.Codec) {
	a.rows.Persist(c)
	flats(c, &a.now, &a.sent)
	a.touched.Persist(c)
}

// Persist leaves out what belongs to one call; see keepCalls.
func (g *groups) Persist(c *batch.Codec) {
	g.keys.Persist(c)
	g.touched.Persist(c)
	batch.Flat(c, &g.shown)
}

// keepCalls keeps each call's summaries, and its results as last sent, apart from those
// of the others. slots returns how many slots a call is using.
func (g *groups) keepCalls(slots func(call int) int) {
	last := g.last.Cols[len(g.Keys):]
	for call, state := range g.states {
		var sent []*batch.Vector
		if !g.Calls[call].Expands() {
			sent, last = last[:1], last[1:]
		}
		g.env.States = append(g.env.States, State{Column: len(g.Keys) + call, Persister: persistFunc(func(c *batch.Codec) {
			n := 0
			if !c.Loading() {
				n = slots(call)
			}
			agg.Persist(c, state, n)
			c.Vectors(sent)
		})})
	}
}

func (a *aggregator) Persist(c *batch.Codec) {
	a.groups.Persist(c)
	batch.Flat(c, &a.weights)
}

func (l *limit) Persist(c *batch.Codec) {
	c.Int64(&l.seen)
	c.Bool(&l.done)
}

func (p *pacer) Persist(c *batch.Codec) { c.Int64(&p.last, &p.wait) }

func (p *paced) Persist(c *batch.Codec) {
	p.pacer.Persist(c)
	c.Int64(&p.rows, &p.shown)
}

func (e *eachRow) Persist(c *batch.Codec) { c.Bool(&e.any, &e.done) }

func (s *sorter) Persist(c *batch.Codec) {
	s.held.Persist(c)
	s.bound.Persist(c)
}

func (t *top) Persist(c *batch.Codec) {
	t.keys.Persist(c)
	t.held.Persist(c)
	batch.Flat(c, &t.lists)
	flats(c, &t.arena.entries, &t.out.left)
	for i := range t.arena.free {
		batch.Flat(c, &t.arena.free[i])
	}
	c.Int(&t.live)
	t.out.changed.Persist(c)
}

func (t *timeline) Persist(c *batch.Codec) {
	for n := c.Count(t.run.len()); t.run.len() < n; {
		t.lengthen()
	}
	t.runBytes = 0
	for _, b := range t.run.all() {
		b.Persist(c)
		t.runBytes += b.Bytes()
	}
	c.Int(&t.head)
	t.pool.Persist(c)
	t.keys[len(t.keys)-1].Persist(c)
	t.waiting.persistFlat(c)
	c.Int64(&t.count)
}

func (r *reorder) Persist(c *batch.Codec) {
	r.held.Persist(c)
	c.Int64(&r.sent, &r.clock, &r.floor)
}

func (r *running) Persist(c *batch.Codec) {
	for _, p := range r.parts {
		p.keys.Persist(c)
		c.Int64(&p.sweptAt)
		c.Int(&p.rowsSince)
		for _, l := range p.lookBacks {
			l.pool.Persist(c)
			batch.Flat(c, &l.latest)
			batch.Flat(c, &l.spent)
			l.young.persistFlat(c)
		}
		for _, t := range p.totals {
			agg.Persist(c, t.state, p.keys.Cap())
		}
	}
}

func (p *partition) Persist(c *batch.Codec) {
	p.keys.Persist(c)
	batch.Each(c, &p.series, func(s *series) {
		s.rows.persistFlat(c)
		c.Int(&s.base, &s.sent)
		c.Int64(&s.newest)
		c.Int32(&s.key)
	})
	c.Int32(&p.latest)
	p.wakes.persistFlat(c)
	p.expiries.persistFlat(c)
}

func (o *over) Persist(c *batch.Codec) {
	o.pool.Persist(c)
	c.Vectors(o.whole.Cols[len(o.pool.Cols):])
	o.arrival.Persist(c)
	flats(c, &o.holds, &o.waits, &o.ready, &o.unused)
	c.Int64(&o.clock, &o.count)
	for i, p := range o.parts {
		p.Persist(c)
		for _, call := range o.calls[i] {
			call.Persist(c)
		}
	}
}

func (r *ranker) Persist(c *batch.Codec) { batch.Flat(c, &r.standings) }

func (x *extent) Persist(c *batch.Codec) { c.Int(&x.next, &x.from, &x.to, &x.keep, &x.lo, &x.hi) }

func (n *nth) Persist(c *batch.Codec) {
	batch.Each(c, &n.states, func(x *nthState) {
		x.Persist(c)
		x.found.persistFlat(c)
	})
}

func (f *framed) Persist(c *batch.Codec) {
	batch.Each(c, &f.stacks, func(x *stacks) {
		x.Persist(c)
		x.own.persistFlat(c)
		c.Int(&x.front, &x.busy, &x.shown)
		c.Int32(&x.back)
	})
	c.Int32(&f.slots)
	batch.Flat(c, &f.free)
	c.Int(&f.round, &f.roundSize)
	agg.Persist(c, f.state, int(f.slots))
}
