package op

import (
	"cmp"
	"maps"
	"slices"
	"sort"

	"github.com/riffledb/riffle/internal/batch"
)

// Persist implements batch.Persister.
func (t *Stamp) Persist(c *batch.Codec) {
	c.Int64(&t.rows, &t.first, &t.newest)
	if t.live.Persist(c); t.Unit != nil {
		unit := t.Unit.Load()
		c.Int64(&unit)
		t.Unit.Store(unit)
	}
}

// Persist implements batch.Persister. The windows and ledgers keep their own state.
func (d *Domain) Persist(c *batch.Codec) {
	d.pacer.Persist(c)
	c.Int64(&d.at, &d.first, &d.horizon, &d.Revision, &d.making.end, &d.making.session)
	c.Bool(&d.silent, &d.changed, &d.done)
	c.Int(&d.idle)
	persistMap(c, d.revisions, cmp.Compare, func(n *int64) { c.Int64(n) })
}

// persistMap takes the keys in order, so that equal maps give equal bytes.
func persistMap[K comparable, V any](c *batch.Codec, m map[K]V, compare func(a, b K) int, persist func(*V)) {
	keys := slices.SortedFunc(maps.Keys(m), compare)
	batch.Flat(c, &keys)
	for _, key := range keys {
		value := m[key]
		if persist(&value); c.Loading() {
			m[key] = value
		}
	}
}

func (l *ledger) Persist(c *batch.Codec) {
	l.pool.Persist(c)
	persistMap(c, l.entries, func(a, b refreshID) int {
		return cmp.Or(cmp.Compare(a.end, b.end), cmp.Compare(a.session, b.session))
	}, func(rows *[]int32) { batch.Flat(c, rows) })
	l.order.persistFlat(c)
	c.Int64(&l.horizon)
	flats(c, &l.fresh, &l.stale)
	c.Bool(&l.visiting)
}

func (t *intake) persist(c *batch.Codec, inside []*pane) {
	c.Int64(&t.floor, &t.Bounds.Start, &t.Bounds.End)
	c.Break()
	t.content.persist(c, inside)
}

// persist makes the pane at *at, if it is loading.
func (s *paneStock) persist(c *batch.Codec, at **pane) {
	if c.Loading() {
		*at = &pane{}
		s.count++
	}
	p := *at
	c.Int64(&p.From, &p.To, &p.Enter, &p.Leave, &p.seq, &p.sample)
	flats(c, &p.cells, &p.groups)
}

func (w *paned) Persist(c *batch.Codec) {
	var all []*pane
	one := func(p **pane) {
		w.stock.persist(c, p)
		all = append(all, *p)
	}
	w.past.persist(c, one)
	w.inside.persist(c, one)
	w.waiting.persist(c, one)
	if c.Loading() {
		slices.SortFunc(all, func(a, b *pane) int { return cmp.Compare(a.From, b.From) })
		for _, p := range all {
			w.byStart.add(p)
		}
	}
	w.input.Persist(c)
	c.Int(&w.spent)
	c.Int64(&w.stock.seq, &w.leaveBy, &w.before)
	batch.Flat(c, &w.late)
	w.persist(c, w.inside.all())
}

func (s *sessions) Persist(c *batch.Codec) {
	s.keys.Persist(c)
	batch.Each(c, &s.byKey, func(list *[]*session) {
		batch.Each(c, list, func(at **session) {
			if c.Loading() {
				*at = &session{}
			}
			one := *at
			s.stock.persist(c, &one.pane)
			c.Int32(&one.key)
			c.Int64(&one.revision)
			c.Bool(&one.isOpen)
			c.Int(&one.kept, &one.cost)
		})
	})
	s.open.persist(c, func(at **session) { s.persistPlace(c, at) })
	s.closed.persist(c, func(at **session) { s.persistPlace(c, at) })
	c.Int(&s.spent)
	c.Int64(&s.stock.seq)
	s.persist(c, nil)
}

// persistPlace saves or loads which session an entry is for. Those that have been
// discarded are all alike.
func (s *sessions) persistPlace(c *batch.Codec, at **session) {
	key, i := int32(-1), 0
	if one := *at; one != nil && one.pane != nil {
		list := s.byKey[one.key]
		key, i = one.key, sort.Search(len(list), func(i int) bool { return list[i].From >= one.From })
	}
	c.Int32(&key)
	switch c.Int(&i); {
	case !c.Loading():
	case key < 0 || c.Err() != nil:
		*at = &session{}
	default:
		*at = s.byKey[key][i]
	}
}

func (conduit) persist(*batch.Codec, []*pane) {}

func (r *paneRows) persist(c *batch.Codec, _ []*pane) {
	r.pool.Persist(c)
	flats(c, &r.signs, &r.diff)
	flats(c, &r.rows, &r.dropped)
}

func (s *paneSummaries) persist(c *batch.Codec, inside []*pane) {
	s.groups.Persist(c)
	batch.Flat(c, &s.latest)
	batch.Flat(c, &s.info)
	batch.Flat(c, &s.weights)
	flats(c, &s.members, &s.free)
	c.Int(&s.cells)
	// The calls that needed the chains may not be among those loaded.
	chains := s.chains
	c.Int(&chains.front)
	batch.Flat(c, &chains.ends)
	batch.Flat(c, &chains.next)
	batch.Flat(c, &chains.inFront)
	if c.Loading() && s.chained {
		s.chains, s.chain.items = chains, slices.Clone(inside)
	}
}

func (k *keeper) Persist(c *batch.Codec) {
	k.pool.Persist(c)
	k.keys.Persist(c)
	batch.Flat(c, &k.lists)
	flats(c, &k.next, &k.prev, &k.left)
	k.byTime.persistFlat(c)
	c.Int64(&k.newest, &k.first)
	k.entered.Persist(c)
	batch.Flat(c, &k.gone)
	c.Int(&k.unseen)
}
