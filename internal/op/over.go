package op

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

// analytic computes one call for the rows of many keys. A new kind of function
// over ordered rows is one of these, and a case in newAnalytic.
type analytic interface {
	// advance answers for as many more rows of a series as it can, which is all of
	// them once that is closed. It returns how many now have their answers, and
	// the first position that it may read again. Neither ever falls.
	advance(s *series) (answered, needed int)
	// forget ends a series, whose key may then begin another.
	forget(key int32)
	// flush writes the answers that advance has put off, so as to work on many at once.
	// Until then, the rows that they come from stay in place.
	flush() error
	bytes() int
	batch.Persister
}

// newAnalytic returns the analytic that puts a call's answers in out, by row.
func newAnalytic(o *over, call *plan.Analytic, out *batch.Vector) analytic {
	switch call.Kind {
	case plan.Nth, plan.NthLast:
		return newNth(o, call, out)
	case plan.Summarise:
		return newFramed(o, call, out)
	case plan.Learn:
		return newLearner(o, call, out)
	}
	return &ranker{Analytic: call, peers: o.peers, out: out}
}

// over computes analytic calls on the ordered keyed operator. It holds each row until every
// call has answered for it, and keeps it for as long after that as some call needs it.
type over struct {
	*ordered
	*plan.Over
	out   *sender
	calls [][]analytic // by partition
	peers ties

	whole batch.Batch // the pool's columns, and then the answers
	waits []int32     // by row: the partitions that have yet to answer

	unread    int // the rows that have come since the series were read
	ready     []int32
	places    []int32
	order     batch.Sorter
	omissions []*omissions // of its learners
}

func newOver(env *Env, n *plan.Node, p *plan.Over, next Operator) Operator {
	switch {
	case len(p.Parts) == 0: // no one reads the answers
		return next
	case p.Running:
		return newRunning(env, n, p, next)
	case p.Whole:
		return newWholeOver(env, n, p, next)
	}
	o := &over{ordered: newOrdered(n.In[0], p), Over: p, out: newSender(env, plan.Types(n.Cols), next)}
	o.whole.Cols, o.peers = slices.Clone(o.pool.Cols), ties(o.columns(p.Keys...))
	for _, part := range p.Parts {
		var calls []analytic
		for _, call := range part.Calls {
			out := batch.NewVector(call.Result.Type)
			calls, o.whole.Cols = append(calls, newAnalytic(o, call, out)), append(o.whole.Cols, out)
		}
		o.calls = append(o.calls, calls)
		o.partitionBy(part.Keys, part, &answerer{o, calls})
	}
	env.Keep(o)
	env.Memory.Open(p.String(), "use a window, shorter frames or fewer keys", o.bytes)
	return o
}

func (o *over) bytes() int {
	n := o.ordered.bytes() + batch.BytesOf(o.whole.Cols[len(o.pool.Cols):])
	for _, calls := range o.calls {
		for _, call := range calls {
			n += call.bytes()
		}
	}
	return n
}

func (o *over) Lane() Lane { return o.lane(o.add) }

func (o *over) add(b *batch.Batch, keys []keyedRows) error {
	rows, parts := o.admit(b), int32(len(o.parts))
	o.waits = batch.Extend(o.waits, o.pool.Len)
	for _, answers := range o.whole.Cols[len(o.pool.Cols):] {
		answers.Grow(o.pool.Len)
	}
	for _, row := range rows {
		o.waits[row] = parts
		o.hold(row) // until it is sent
	}
	o.distribute(rows, keys)
	// A key's state is fetched once for all its new rows, so they are left to gather.
	if o.unread += b.Len; o.unread >= 8*batch.Size {
		o.advanceAll()
		o.unread = 0
	}
	if len(o.ready) < worthThreads*batch.Size {
		return nil
	}
	return o.send()
}

// answerer runs the calls that have one PARTITION BY.
type answerer struct {
	o     *over
	calls []analytic
}

func (a *answerer) advance(all []series, keys []int32) {
	for _, key := range keys {
		s := &all[key]
		sent, needed := s.end(), s.end()
		for _, call := range a.calls {
			answered, first := call.advance(s)
			sent, needed = min(sent, answered), min(needed, first)
		}
		for ; s.sent < sent; s.sent++ {
			a.o.answered(int32(s.row(s.sent)))
		}
		a.o.releaseBefore(s, min(needed, sent))
	}
}

func (a *answerer) forget(key int32) {
	for _, call := range a.calls {
		call.forget(key)
	}
}

// answered notes that one partition's calls have answered for a row.
func (o *over) answered(row int32) {
	if o.waits[row]--; o.waits[row] == 0 {
		o.ready = append(o.ready, row)
	}
}

// send sends the rows that are ready, in the order in which they came.
func (o *over) send() error {
	for _, calls := range o.calls {
		for _, call := range calls {
			if err := call.flush(); err != nil {
				return err
			}
		}
	}
	if o.Feed != plan.Sorted {
		o.sortReady()
	}
	err := o.out.sendRows(&o.whole, o.ready, nil)
	for _, row := range o.ready {
		o.release(row)
	}
	o.reclaim()
	o.ready = o.ready[:0]
	return err
}

// sortReady puts the ready rows in the order of their arrival. Those that came lately, as
// most did, go straight to their places.
func (o *over) sortReady() {
	places, old := fill(o.places, 2*len(o.ready), -1), o.ready[:0]
	first := o.count - int64(len(places))
	for _, row := range o.ready {
		if at := o.arrival.Ints[row] - first; at >= 0 {
			places[at] = row
		} else {
			old = append(old, row)
		}
	}
	o.order.Sort(old, []batch.Order{{}}, []*batch.Vector{o.arrival})
	for at, n := 0, len(old); n < len(o.ready); at++ {
		o.ready[n] = places[at]
		n += int(1 + places[at]>>31)
	}
	o.places = places
}

func (o *over) End(step Step) error {
	o.step(step)
	o.unread = 0
	err := o.out.End(step, o.send())
	for _, omitted := range o.omissions {
		omitted.report(o.out.env, step, err)
	}
	return err
}

// ties is the keys of an ordering.
type ties []*batch.Vector

// tie reports whether two rows have the same keys.
func (t ties) tie(a, b int) bool {
	for _, key := range t {
		var same bool
		switch plain := len(key.Nulls) == 0; {
		case plain && len(key.Ints) > 0:
			same = key.Ints[a] == key.Ints[b]
		case plain && key.Type.Kind == batch.Text:
			same = string(key.Text(a)) == string(key.Text(b))
		default:
			same = batch.Compare(key, a, key, b) == 0
		}
		if !same {
			return false
		}
	}
	return true
}
