package op

import (
	"cmp"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

// groups is what aggregation needs with or without panes: an id for each group,
// a state for each call, and the means to send results. Its owner decides which
// slots of the states belong to which group.
type groups struct {
	*plan.Aggregate
	env    *Env
	in     *plan.Node
	keys   *batch.Keys
	states []agg.State
	ids    []int32 // of the rows being committed
	large  int     // how many of the states grow with their rows

	totalKeys   []*batch.Vector
	totalHashes []uint64

	*results
}

func newGroups(env *Env, n *plan.Node, g *plan.Aggregate, next Operator) *groups {
	s := &groups{Aggregate: g, env: env, in: n.In[0], keys: batch.NewKeys(plan.Types(g.Keys))}
	for _, c := range g.Calls {
		if s.states = append(s.states, c.New()); c.Unbounded {
			s.large++
		}
		if state, can := s.states[len(s.states)-1].(agg.Coarsener); can {
			env.Coarseners = append(env.Coarseners, Coarsener{state, c})
		}
	}
	s.results = newResults(s, n, next)
	s.totalKeys = batch.NewVectors(plan.Types(g.Keys))
	for _, set := range g.Totals {
		for i, key := range s.totalKeys {
			if i == len(g.Keys)-1 {
				key.AppendValue(set)
			} else {
				key.AppendValue(nil)
			}
		}
	}
	s.totalHashes = batch.Hash(nil, s.totalKeys, len(g.Totals))
	s.pinTotals()
	return s
}

// pinTotals makes the groups that exist without rows. They get the first ids.
func (g *groups) pinTotals() {
	g.ids = g.keys.Insert(g.ids, g.totalKeys, g.totalHashes)
	for _, id := range g.ids {
		g.touch(id)
	}
}

func (g *groups) isTotal(group int32) bool { return int(group) < len(g.Totals) }

func (g *groups) bytes() int {
	n := g.keys.Bytes() + g.results.bytes()
	for _, s := range g.states {
		n += s.Bytes()
	}
	return n
}

const groupAdvice = "use a shorter window, fewer groups or an approximate aggregate"

// grouped is a batch that is ready to be added to groups.
type grouped struct {
	keyAt  []int
	keys   []*batch.Vector
	hashes []uint64
	calls  []callInput
}

// callInput is the rows of a batch that pass one call's FILTER.
type callInput struct {
	argAt    []int
	filterAt int
	rows     []int32 // which they are, if there is a filter
	slots    []int32 // of those rows
	args     *batch.Batch
	all      batch.Batch
}

func newGrouped(in *plan.Node, keys []plan.Col, calls []*plan.Summary) *grouped {
	g := &grouped{keyAt: in.Positions(keys), calls: make([]callInput, len(calls))}
	for i, c := range calls {
		g.calls[i].bind(in, c)
	}
	return g
}

func (g *groups) newInput() *grouped { return newGrouped(g.in, g.Keys, g.Calls) }

func (in *grouped) prepare(b *batch.Batch) {
	in.keys = columns(in.keys, b, in.keyAt)
	in.hashes = batch.Hash(in.hashes, in.keys, b.Len)
	for i := range in.calls {
		in.calls[i].prepare(b)
	}
}

func (c *callInput) bind(in *plan.Node, s *plan.Summary) {
	c.argAt, c.filterAt, c.args = in.Positions(s.Inputs), in.Position(s.Filter), &c.all
	if s.Filter != nil {
		c.args = batch.New(plan.Types(s.Inputs))
	}
}

func (c *callInput) prepare(b *batch.Batch) {
	if project(&c.all, b, c.argAt); c.filterAt >= 0 {
		c.rows = trueRows(c.rows, b.Cols[c.filterAt])
		c.args.Gather(&c.all, c.rows)
	}
}

// trueRows returns the rows in which a BOOLEAN vector is true, reusing rows.
func trueRows(rows []int32, v *batch.Vector) []int32 {
	rows = batch.Sized(rows, len(v.Ints))
	n := 0
	for i, x := range v.Ints {
		rows[n] = int32(i)
		if !v.IsNull(i) {
			n += int(x)
		}
	}
	return rows[:n]
}

// find returns the group of each row, valid until the next call.
func (g *groups) find(in *grouped) []int32 {
	g.ids = g.keys.Insert(g.ids, in.keys, in.hashes)
	return g.ids
}

// add adds each row to every state, in the slot that slots gives for its group.
// Large states wait mostly for memory, so several are worth a thread each.
func (g *groups) add(in *grouped, groups []int32, slots slotsOf) error {
	if g.large < 2 || len(groups) < 512 || g.env.Workers.Count() == 1 {
		for call := range g.states {
			if err := in.calls[call].addTo(g.states[call], slots(call, groups)); err != nil {
				return err
			}
		}
		return nil
	}
	var taken atomic.Int32
	errs := make([]error, len(g.states))
	g.env.Workers.Run(func(int) {
		for call := int(taken.Add(1)) - 1; call < len(errs); call = int(taken.Add(1)) - 1 {
			errs[call] = in.calls[call].addTo(g.states[call], slots(call, groups))
		}
	})
	return cmp.Or(errs...)
}

// addTo adds the rows to a state, given a slot for each row of the batch.
func (c *callInput) addTo(state agg.State, slots []int32) error {
	if c.filterAt >= 0 {
		c.slots = batch.Sized(c.slots, len(c.rows))
		for i, row := range c.rows {
			c.slots[i] = slots[row]
		}
		slots = c.slots
	}
	if len(slots) == 0 {
		return nil
	}
	if len(c.args.Diff) > 0 {
		return state.(agg.Retracter).AddSigned(slots, c.args.Cols, c.args.Diff)
	}
	return state.Add(slots, c.args.Cols)
}

// aggregator aggregates an input with no window of its own. A group's id is its slot.
type aggregator struct {
	*groups
	forget  bool    // each refresh starts from nothing
	weights []int64 // by group, if the input is signed: its number of rows
	live    []int32
	dead    []int32
}

func newAggregate(env *Env, n *plan.Node, g *plan.Aggregate, next Operator) Operator {
	in := n.In[0].Flow.Mode
	a := &aggregator{groups: newGroups(env, n, g, next), forget: in == plan.Snapshots}
	a.grow()
	env.Keep(a)
	a.keepCalls(func(int) int { return a.keys.Cap() })
	env.Memory.Open(g.String(), groupAdvice, func() int { return a.bytes() + 8*cap(a.weights) })
	return a
}

func (a *aggregator) grow() {
	for _, s := range a.states {
		s.Grow(a.keys.Cap())
	}
	if a.Signed {
		a.weights = batch.Extend(a.weights, a.keys.Cap())
	}
}

func (a *aggregator) Lane() Lane { return &aggregateLane{a: a, in: a.newInput()} }

type aggregateLane struct {
	a  *aggregator
	in *grouped
	b  *batch.Batch
}

func (l *aggregateLane) Prepare(b *batch.Batch) error {
	l.b = b
	l.in.prepare(b)
	return nil
}

func (l *aggregateLane) Commit() error {
	a := l.a
	ids := a.find(l.in)
	if a.Growing {
		return a.sendWhole(a.keys.Added(), ownSlots)
	}
	a.grow()
	if err := a.add(l.in, ids, ownSlots); err != nil {
		return err
	}
	if a.Signed {
		for i, id := range ids {
			a.weights[id] += l.b.DiffAt(i)
		}
	}
	if a.tracking || a.Signed {
		for _, id := range ids {
			a.touched.add(id)
		}
	}
	return nil
}

func ownSlots(_ int, groups []int32) []int32 { return groups }

func (a *aggregator) End(step Step) (err error) {
	if a.Growing || !step.Refresh {
		return a.out.End(step, nil)
	}
	a.live, a.dead = a.live[:0], a.dead[:0]
	for _, id := range a.touched.ids {
		if a.Signed && !a.isTotal(id) && a.weights[id] == 0 {
			a.dead = append(a.dead, id)
		} else {
			a.live = append(a.live, id)
		}
	}
	if a.tracking {
		err = a.sendChanges(a.live, a.dead, ownSlots)
	}
	a.touched.clear()
	a.clear(a.dead)
	a.keys.Delete(a.dead)
	if !a.tracking {
		a.live = a.keys.IDs(a.live)
		err = a.sendWhole(a.live, ownSlots)
	}
	if a.forget {
		a.clear(a.live)
		a.keys.Reset()
		a.pinTotals()
	}
	return a.out.End(step, err)
}

func (a *aggregator) clear(ids []int32) {
	for _, s := range a.states {
		s.Clear(ids)
	}
}
