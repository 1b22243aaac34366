package op

import (
	"cmp"
	"maps"
	"slices"
	"sort"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/window"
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

// storedPane is a pane but for its cells and groups, of which it has the numbers.
type storedPane struct {
	window.Pane
	seq, sample   int64
	cells, groups int32
}

// A window may have millions of panes or sessions. They are stored in runs, and those
// of a run are loaded into one allocation, with all their lists that are short.
const (
	runOfPanes = 1024
	shortList  = 64
)

// persist saves some panes and returns them, or returns those that were saved.
func (s *paneStock) persist(c *batch.Codec, panes []*pane) []*pane {
	c.Int64(&s.seq)
	var heads []storedPane
	for from, n := 0, c.Count(len(panes)); from < n && c.Err() == nil; from += runOfPanes {
		var short []int32
		heads = heads[:0]
		for _, p := range panes[from:min(from+runOfPanes, len(panes))] {
			if heads = append(heads, storedPane{p.Pane, p.seq, p.sample, int32(len(p.cells)), int32(len(p.groups))}); len(p.cells) <= shortList {
				short = append(append(short, p.cells...), p.groups...)
			}
		}
		batch.Flat(c, &heads)
		if batch.Flat(c, &short); c.Loading() && c.Err() == nil {
			made := make([]pane, len(heads))
			for i, h := range heads {
				p := &made[i]
				if p.Pane, p.seq, p.sample = h.Pane, h.seq, h.sample; h.cells <= shortList {
					end := h.cells + h.groups
					p.cells, p.groups, short = short[:h.cells:h.cells], short[h.cells:end:end], short[end:]
				}
				panes = append(batch.Reserve(panes, 1), p)
			}
			s.count += len(made)
		}
		for i, h := range heads {
			if h.cells > shortList && c.Err() == nil {
				flats(c, &panes[from+i].cells, &panes[from+i].groups)
			}
		}
	}
	return panes
}

func (w *paned) Persist(c *batch.Codec) {
	all := slices.Concat(w.past.all(), w.inside.all())
	for _, entry := range slices.Concat(w.waiting.sorted.all(), w.waiting.heap) {
		all = append(all, entry.value)
	}
	past, inside, sorted := c.Count(w.past.len()), c.Count(w.inside.len()), c.Count(w.waiting.sorted.len())
	if all = w.stock.persist(c, all); c.Loading() && c.Err() == nil {
		w.past.items, w.inside.items = slices.Clone(all[:past]), slices.Clone(all[past:past+inside])
		waiting := make([]timed[*pane], len(all)-past-inside)
		for i, p := range all[past+inside:] {
			waiting[i] = timed[*pane]{p.From, p}
		}
		w.waiting.set(waiting, sorted)
		slices.SortFunc(all, func(a, b *pane) int { return cmp.Compare(a.From, b.From) })
		for _, p := range all {
			w.byStart.add(p)
		}
	}
	w.input.Persist(c)
	c.Int(&w.spent)
	c.Int64(&w.leaveBy, &w.before)
	batch.Flat(c, &w.late)
	w.persist(c, w.inside.all())
}

// storedSession is a session but for its pane.
type storedSession struct {
	revision, cost int64
	key, kept      int32
	open           int64
}

// sessionPlace says which of a key's sessions one is. All that have been discarded have the key -1.
type sessionPlace struct{ key, i int32 }

func (s *sessions) Persist(c *batch.Codec) {
	s.keys.Persist(c)
	panes, stored := make([]*pane, 0, s.stock.count), make([]storedSession, 0, s.stock.count)
	for _, list := range s.byKey {
		for _, one := range list {
			panes, stored = append(panes, one.pane), append(stored, storedSession{one.revision, int64(one.cost), one.key, int32(one.kept), 0})
			if one.isOpen {
				stored[len(stored)-1].open = 1
			}
		}
	}
	open, closed := make([]timed[sessionPlace], s.open.len()), make([]sessionPlace, s.closed.len())
	for i, entry := range slices.Concat(s.open.sorted.all(), s.open.heap) {
		open[i] = timed[sessionPlace]{entry.at, s.placeOf(entry.value)}
	}
	for i, one := range s.closed.all() {
		closed[i] = s.placeOf(one)
	}
	panes = s.stock.persist(c, panes)
	batch.Flat(c, &stored)
	batch.Flat(c, &open)
	batch.Flat(c, &closed)
	if sorted := c.Count(s.open.sorted.len()); c.Loading() && c.Err() == nil {
		s.remake(panes, stored)
		entries := make([]timed[*session], len(open))
		for i, entry := range open {
			entries[i] = timed[*session]{entry.at, s.at(entry.value)}
		}
		s.open.set(entries, sorted)
		for _, place := range closed {
			s.closed.push(s.at(place))
		}
	}
	c.Int(&s.spent)
	s.persist(c, nil)
}

// remake makes the sessions, which are in the order of their keys.
func (s *sessions) remake(panes []*pane, stored []storedSession) {
	s.byKey = make([][]*session, s.keys.Cap())
	var made []session
	var lists []*session
	for i, one := range stored {
		if i%runOfPanes == 0 {
			made, lists = make([]session, runOfPanes), make([]*session, runOfPanes)
		}
		at := i % runOfPanes
		made[at] = session{pane: panes[i], key: one.key, revision: one.revision, isOpen: one.open != 0, kept: int(one.kept), cost: int(one.cost)}
		if s.byKey[one.key] == nil {
			s.byKey[one.key] = lists[at : at : at+1]
		}
		s.byKey[one.key] = append(s.byKey[one.key], &made[at])
	}
}

func (s *sessions) placeOf(one *session) sessionPlace {
	if one.pane == nil {
		return sessionPlace{key: -1}
	}
	list := s.byKey[one.key]
	return sessionPlace{one.key, int32(sort.Search(len(list)-1, func(i int) bool { return list[i].From >= one.From }))}
}

func (s *sessions) at(p sessionPlace) *session {
	if p.key < 0 {
		return &session{}
	}
	return s.byKey[p.key][p.i]
}

func (conduit) persist(*batch.Codec, []*pane) {}

func (r *paneRows) persist(c *batch.Codec, _ []*pane) {
	r.pool.Persist(c)
	flats(c, &r.signs, &r.diff)
	flats(c, &r.rows, &r.dropped)
}

func (s *paneSummaries) persist(c *batch.Codec, inside []*pane) {
	s.Persist(c)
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
