package op

import (
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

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
	for _, s := range a.sieves {
		s.grow(a.keys.Cap())
	}
	if a.Signed {
		a.weights = batch.Extend(a.weights, a.keys.Cap())
	}
}

func (a *aggregator) Lane() Lane { return &aggregateLane{a: a, in: a.newInput()} }

type aggregateLane struct {
	a  *aggregator
	in *grouped
}

func (l *aggregateLane) Prepare(b *batch.Batch) error {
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
			a.weights[id] += l.in.b.DiffAt(i)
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
	for _, s := range a.sieves {
		s.clear(ids)
	}
}
