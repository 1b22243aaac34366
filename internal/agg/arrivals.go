package agg

import (
	"cmp"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// arrivals records when the rows of each entry of a bag came, as a queue of
// runs for each. A retraction takes from the front, so it removes the earliest
// equal row. Links are indexes of runs plus one.
type arrivals struct {
	queues []queue // by entry
	runs   []run
	free   int32
	clock  int64
}

type queue struct{ front, back int32 }

// run is n equal rows that came one after another.
type run struct {
	at, n int64
	next  int32
}

// change adds n rows to the back of an entry's queue, or takes -n from its front.
func (a *arrivals) change(id int32, n int64) {
	a.queues = batch.Extend(a.queues, int(id)+1)
	q := &a.queues[id]
	if n > 0 {
		a.push(q, n)
	}
	for n < 0 {
		front := q.front
		r := &a.runs[front-1]
		if r.n += n; r.n > 0 {
			return
		}
		n, q.front = r.n, r.next
		r.next, a.free = a.free, front
	}
}

func (a *arrivals) push(q *queue, n int64) {
	if q.front != 0 && a.runs[q.back-1].at == a.clock {
		a.runs[q.back-1].n += n
		return
	}
	if a.free == 0 {
		a.runs = batch.Extend(a.runs, len(a.runs)+1)
		a.free = int32(len(a.runs))
	}
	link := a.free
	a.clock++
	a.free, a.runs[link-1] = a.runs[link-1].next, run{at: a.clock, n: n}
	if q.front == 0 {
		q.front = link
	} else {
		a.runs[q.back-1].next = link
	}
	q.back = link
}

// earliest and latest return when the rows of a live entry came.
func (a *arrivals) earliest(id int32) int64 { return a.runs[a.queues[id].front-1].at }
func (a *arrivals) latest(id int32) int64   { return a.runs[a.queues[id].back-1].at }

// order rewrites a listing of entries as their runs, in order of arrival, after
// the retractions that have not met their rows.
func (a *arrivals) order(l *listing) {
	type item struct {
		at, n int64
		id    int32
	}
	items := make([]item, 0, len(l.ids))
	for i, id := range l.ids {
		if l.counts[i] < 0 {
			items = append(items, item{int64(i - len(l.ids)), l.counts[i], id})
		}
		for link := a.queues[id].front; link != 0; link = a.runs[link-1].next {
			items = append(items, item{a.runs[link-1].at, a.runs[link-1].n, id})
		}
	}
	slices.SortFunc(items, func(x, y item) int { return cmp.Compare(x.at, y.at) })
	l.reset()
	for _, it := range items {
		l.add(it.id, it.n)
	}
}
