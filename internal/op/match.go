package op

import (
	"errors"
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/plan"
)

// recognizer is MATCH_RECOGNIZE on the ordered keyed operator. It tests each batch of rows against
// the conditions that read no match, searches the series that grew (match_search.go), and
// lists what each match shows until there is a batch to send (match_result.go).
type recognizer struct {
	*ordered
	*plan.Match
	env           *Env
	behind, ahead int       // how far PREV and NEXT reach
	attempts      []attempt // by key
	search        searcher
	result        *matchResult
	err           error // until it is returned

	// alarms has a key at most once, at a time no later than WITHIN settles its open match.
	alarms agenda[int32]
	// crowd is the number of keys at which the idle ones are next forgotten.
	crowd int

	// The conditions that are Alone, and the terms that they read: for each shift, the row so far from each.
	alone   *expr.Program
	terms   []*plan.Term
	inputs  []*batch.Vector // of the terms, in the pool
	values  batch.Batch
	shifts  []int
	shifted [][]int32
}

// attempt is how far the search of one series has come.
type attempt struct {
	tested  int   // the rows before this have their truths
	start   int   // the row at which a match is being tried
	covered int   // the rows before this are in a match, or have been passed over
	number  int64 // of the last match
	alarmed bool  // its key's id is among the alarms, perhaps for the key that had the id before
	path
}

// leastCrowd is so many keys that those that come and go are worth forgetting.
const leastCrowd = 1 << 15

func newRecognizer(env *Env, n *plan.Node, p *plan.Match, next Operator) Operator {
	m := &recognizer{ordered: newOrdered(n.In[0], &p.Over), Match: p, env: env, shifts: []int{0}, crowd: leastCrowd}
	m.behind, m.ahead = p.Reach()
	var conds []*expr.Expr
	for _, v := range p.Variables {
		conds = append(conds, v.Alone)
	}
	var layout []int
	for _, t := range termsOf(p.Tested, conds...) {
		m.terms, m.inputs, layout = append(m.terms, t), append(m.inputs, m.columns(t.Of)...), append(layout, t.Result.ID)
		if m.values.Cols = append(m.values.Cols, batch.NewVector(t.Result.Type)); !slices.Contains(m.shifts, t.Shift) {
			m.shifts = append(m.shifts, t.Shift)
		}
	}
	m.alone, m.shifted = expr.Compile(conds, layout), make([][]int32, len(m.shifts))
	m.search, m.result = newSearcher(m), newMatchResult(m, newSender(env, plan.Types(n.Cols), next))
	m.partitionBy(p.Parts[0].Keys, nil, m)
	env.Keep(m)
	env.Memory.Open(p.String(), "add WITHIN or shorten it, or use fewer keys", func() int {
		return m.bytes() + 120*cap(m.attempts) + m.search.bytes() + m.result.bytes()
	})
	return m
}

// termsOf returns those of some terms that the expressions read.
func termsOf(terms []*plan.Term, exprs ...*expr.Expr) []*plan.Term {
	return slices.DeleteFunc(slices.Clone(terms), func(t *plan.Term) bool { return !reads(exprs, t.Result) })
}

func reads(exprs []*expr.Expr, col plan.Col) (found bool) {
	for _, e := range exprs {
		expr.Walk(e, func(e *expr.Expr) { found = found || e == col })
	}
	return found
}

func (m *recognizer) Lane() Lane { return m.lane(m.add) }

func (m *recognizer) add(b *batch.Batch, keys []keyedRows) error {
	rows := m.admit(b)
	m.search.grow(m.pool.Len)
	m.distribute(rows, keys)
	m.advanceAll()
	if keys := m.parts[0].keys; keys.Len() >= m.crowd && m.Forgets() {
		m.forgetIdle(m.parts[0])
		m.crowd = max(leastCrowd, 2*keys.Len())
	}
	if len(m.unused) >= 4*batch.Size {
		m.send()
	}
	return m.failure()
}

// forgetIdle drops the keys that have no open match.
func (m *recognizer) forgetIdle(p *partition) {
	p.ids = slices.DeleteFunc(p.keys.IDs(p.ids), func(key int32) bool { return m.attempts[key].start < p.series[key].end() })
	p.close(p.ids)
	p.keys.Delete(p.ids)
}

func (m *recognizer) End(step Step) error {
	for m.alarms.len() > 0 && m.alarms.first().at < step.Clock {
		key := m.alarms.pop()
		m.attempts[key].alarmed = false
		m.parts[0].touched.add(key)
	}
	m.step(step)
	m.send()
	return m.result.out.End(step, m.failure())
}

// send sends the matches so far, after which the rows that they came from can go.
func (m *recognizer) send() {
	m.result.flush()
	m.reclaim()
}

// fail notes an error, unless it is nil. A consumer that has had enough does not stop the search.
func (m *recognizer) fail(err error) {
	if err != nil && !m.stopped() {
		m.err = err
	}
}

func (m *recognizer) stopped() bool { return m.err != nil && !errors.Is(m.err, ErrEnough) }

func (m *recognizer) failure() (err error) {
	if err = m.err; !m.stopped() {
		m.err = nil
	}
	return err
}

func (m *recognizer) advance(all []series, keys []int32) {
	m.attempts = batch.Extend(m.attempts, len(all))
	m.test(all, keys)
	for _, key := range keys {
		s, x := &all[key], &m.attempts[key]
		for x.start < x.tested && !m.stopped() && m.try(s, x) {
		}
		m.releaseBefore(s, x.start-m.behind)
		if !x.alarmed && x.start < s.end() && m.Feed == plan.Timed && m.Within.Reach > 0 {
			if limit := m.search.limits[0].Ints[s.row(x.start)]; limit >= m.clock {
				x.alarmed = true
				m.alarms.push(limit, key)
			}
		}
	}
}

func (m *recognizer) forget(key int32) { m.attempts[key] = attempt{alarmed: m.attempts[key].alarmed} }

// test finds the variables that each new row could be mapped to, as far as can be told with no match.
func (m *recognizer) test(all []series, keys []int32) {
	for _, key := range keys {
		s, x := &all[key], &m.attempts[key]
		to := s.end()
		if !s.closed {
			to -= m.ahead
		}
		if x.tested >= to {
			continue
		}
		for i, shift := range m.shifts {
			rows := m.shifted[i]
			for at := x.tested; at < to; at++ {
				rows = append(rows, s.rowOrNone(at+shift))
			}
			m.shifted[i] = rows
		}
		x.tested = to
	}
	if rows := m.shifted[0]; len(rows) > 0 && !m.stopped() {
		for i, t := range m.terms {
			m.values.Cols[i].GatherOrNull(m.inputs[i], m.shifted[slices.Index(m.shifts, t.Shift)])
		}
		m.values.Len = len(rows)
		truths, err := m.alone.Eval(&m.values)
		if m.fail(err); err == nil {
			m.search.note(rows, truths)
		}
	}
	for i := range m.shifted {
		m.shifted[i] = m.shifted[i][:0]
	}
}

// rowOrNone returns the row at a position, or -1 if the series has none there.
func (s *series) rowOrNone(at int) int32 {
	if i := s.rows.head + at - s.base; i >= s.rows.head && i < len(s.rows.items) {
		return s.rows.items[i]
	}
	return -1
}

// try settles whether a match starts at x.start, and moves on. It reports false if it must wait.
func (m *recognizer) try(s *series, x *attempt) bool {
	found := m.search.run(s, x)
	if found == undecided || m.search.interrupted(x.length) {
		return false
	}
	next := x.start + 1
	if found == matched {
		x.number, x.covered = x.number+1, max(x.covered, x.start+x.length)
		m.result.add(s, x)
		if x.length > 0 {
			next = m.resumption(s, x)
		}
	} else if x.start >= x.covered {
		m.result.addUnmatched(s, x.start)
	}
	x.start, x.length, x.root = next, 0, choice{}
	return true
}

// resumption returns where the search goes on after a match that has rows.
func (m *recognizer) resumption(s *series, x *attempt) int {
	if m.Resume == nil {
		return x.start + x.length
	}
	at := m.search.locate(s, x, m.Resume)
	if at < 0 {
		m.fail(fmt.Errorf("%s cannot go on from a match that has no such row", m.ResumeText))
	} else if at+m.Resume.Shift == x.start {
		m.fail(fmt.Errorf("%s cannot go on from the first row of a match, since it would find that match again", m.ResumeText))
	}
	return max(at+m.Resume.Shift, x.start+1)
}

func (m *recognizer) Persist(c *batch.Codec) {
	m.pool.Persist(c)
	m.arrival.Persist(c)
	batch.Flat(c, &m.holds)
	c.Int64(&m.clock, &m.count)
	m.parts[0].Persist(c)
	batch.Flat(c, &m.attempts)
	m.alarms.persistFlat(c)
	c.Int(&m.crowd)
	m.search.Persist(c)
}
