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
	sieves []*sieve
	plain  []int // the calls that are in no sieve
	large  int   // how many of those, and of the sieves, grow with their rows

	totalKeys   []*batch.Vector
	totalHashes []uint64

	*results
}

func newGroups(env *Env, n *plan.Node, g *plan.Aggregate, next Operator) *groups {
	s := &groups{Aggregate: g, env: env, in: n.In[0], keys: batch.NewKeys(plan.Types(g.Keys))}
	for call, c := range g.Calls {
		state := c.NewState()
		if s.states = append(s.states, state); c.Sieved {
			sieve := s.sieveFor(c, g.Window == nil && len(g.Keys) == 0 && n.Flow.Once)
			sieve.calls, sieve.states = append(sieve.calls, call), append(sieve.states, state)
			continue
		}
		if s.plain = append(s.plain, call); c.Unbounded {
			s.large++
		}
		if state, can := state.(agg.Coarsener); can {
			env.Coarseners = append(env.Coarseners, Coarsener{state, c})
		}
	}
	s.large += len(s.sieves)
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
	for _, s := range g.sieves {
		n += s.bytes()
	}
	return n
}

const groupAdvice = "use a shorter window, fewer groups or an approximate aggregate"

// grouped is a batch that is ready to be added to groups.
type grouped struct {
	keyed
	calls  []callInput
	sieves []*sieveInput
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
	g := &grouped{keyed: keyed{at: in.Positions(keys)}, calls: make([]callInput, len(calls))}
	for i, c := range calls {
		g.calls[i].bind(in, c)
	}
	return g
}

func (g *groups) newInput() *grouped {
	var calls []*plan.Summary
	for _, call := range g.plain {
		calls = append(calls, g.Calls[call])
	}
	in := newGrouped(g.in, g.Keys, calls)
	for _, s := range g.sieves {
		in.sieves = append(in.sieves, g.newSieveInput(s))
	}
	return in
}

func (in *grouped) prepare(b *batch.Batch) {
	in.set(b)
	for i := range in.calls {
		in.calls[i].prepare(b)
	}
	for _, s := range in.sieves {
		s.prepare(b)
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
	g.ids = g.keys.Insert(g.ids, in.cols, in.hashes)
	return g.ids
}

// add adds each row to every state, in the slot that slots gives for its group.
// Large states wait mostly for memory, so several are worth a thread each.
func (g *groups) add(in *grouped, groups []int32, slots slotsOf) error {
	tasks := len(g.sieves) + len(g.plain)
	if g.large < 2 || len(groups) < 512 || g.env.Workers.Count() == 1 {
		for task := range tasks {
			if err := g.addPart(task, in, groups, slots); err != nil {
				return err
			}
		}
		return nil
	}
	var taken atomic.Int32
	errs := make([]error, tasks)
	g.env.Workers.Run(func(int) {
		for task := int(taken.Add(1)) - 1; task < tasks; task = int(taken.Add(1)) - 1 {
			errs[task] = g.addPart(task, in, groups, slots)
		}
	})
	return cmp.Or(errs...)
}

// addPart is add for the i'th of the sieves and the other calls.
func (g *groups) addPart(i int, in *grouped, groups []int32, slots slotsOf) error {
	if i < len(g.sieves) {
		return g.sieves[i].add(in.sieves[i], groups) // they never slide, so a group is its slot
	}
	i -= len(g.sieves)
	return in.calls[i].addTo(g.states[g.plain[i]], slots(g.plain[i], groups))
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
