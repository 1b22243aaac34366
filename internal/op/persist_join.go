package op

import "github.com/riffledb/riffle/internal/batch"

func (m *meeting) Persist(c *batch.Codec) {
	m.steps[0].Persist(c)
	m.steps[1].Persist(c)
	c.Bool(&m.ahead, &m.closed)
}

func (u *union) Persist(c *batch.Codec) {
	u.meeting.Persist(c)
	u.table.Persist(c)
	u.coming.Persist(c)
}

func (j *joinCore) Persist(c *batch.Codec) {
	j.meeting.Persist(c)
	c.Int64(&j.passed[0], &j.passed[1])
	for _, r := range j.stored {
		if r.distinct == nil {
			r.Persist(c)
		} else {
			r.distinct.Persist(c)
			c.Int(&r.Len)
			batch.Flat(c, &r.count)
		}
		r.keys.Persist(c)
		batch.Flat(c, &r.chains)
		batch.Flat(c, &r.links)
	}
}

func (j *probeJoin) Persist(c *batch.Codec) {
	j.joinCore.Persist(c)
	j.complete.Store(c.If(j.complete.Load()))
	j.held.Persist(c)
	batch.Flat(c, &j.matched)
	c.Bool(&j.isSorted)
	flats(c, &j.sorted.ids, &j.sorted.starts, &j.sorted.furthest)
	if j.Lookup {
		j.contents.hashes.Persist(c)
		flats(c, &j.contents.first, &j.contents.next)
	}
}

func (j *symmetricJoin) Persist(c *batch.Codec) {
	j.joinCore.Persist(c)
	c.Int64(&j.clock)
	for side := range j.sides {
		s := &j.sides[side]
		batch.Flat(c, &s.tallies)
		s.touched.Persist(c)
		s.expiries.persistFlat(c)
		t := &s.timed
		batch.Flat(c, &t.spans)
		c.Int64(&t.newest.time, &t.newest.until, &t.disorder.time, &t.disorder.until, &t.longest)
	}
}

func (j *sweepJoin) Persist(c *batch.Codec) {
	j.joinCore.Persist(c)
	j.waiting.persistFlat(c)
	j.later.Persist(c)
	c.Int64(&j.arrived, &j.taken)
	c.Bool(&j.fresh)
	flats(c, &j.resting, &j.before)
}
