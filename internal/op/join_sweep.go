package op

import (
	"cmp"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/window"
)

// sweepJoin is an ASOF join of two streams. Rows wait until the clocks say that nothing
// can come before them, and are then taken in time order. A row of the earlier side rests
// under its key, and a row of the later side finds there what it matches: the one
// latest right row or, looking forward, all the left rows since the last right row.
type sweepJoin struct {
	*joinCore
	early   int             // the side whose rows rest
	waiting agenda[arrival] // of that side
	arrived int64
	later   *timeline // the rows of the other side
	taken   int64     // the latest time that either side has come to
	fresh   bool      // rows have been sent in this step

	resting []int32 // by key of the early side: its latest resting row, plus one
	before  []int32 // looking forward, by left row: the one that rested before it, plus one

	due    []timed[arrival]
	late   keyed
	keyIDs []int32
	paired [2][]int32 // to be sent: stored rows of the early side, beside rows of a batch of the other
	gone   []int32
	timed  *batch.Batch
}

type arrival struct {
	number int64 // orders rows with equal times
	id     int32
}

func newSweepJoin(core *joinCore) *sweepJoin {
	j := &sweepJoin{joinCore: core, early: 1, taken: window.Dawn}
	if j.AsOf.Forward {
		j.early = 0
	}
	in := j.node.In[1-j.early]
	types, timeAt := plan.Types(in.Cols), in.Position(j.Sides[1-j.early].Time)
	j.later = newTimeline(j.env, types, timeAt, []int{timeAt}, []batch.Order{{}}, false)
	j.late, j.timed = newKeyed(j.node, 1-j.early), batch.New(types)
	return j
}

func (j *sweepJoin) bytes() int {
	return j.later.bytes() + 4*(cap(j.resting)+cap(j.before)) + 24*(cap(j.waiting.sorted.items)+cap(j.waiting.heap)+cap(j.due))
}

func (j *sweepJoin) lane(side int) Lane {
	if side == j.early {
		return j.keyedLane(side, j.addEarly)
	}
	return Serial(j.addLater)
}

func (j *sweepJoin) addEarly(side int, k *keyed) error {
	j.setAsideLate(side, k)
	times := j.column(side, k.b, j.Sides[side].Time)
	for row, id := range j.stored[side].add(k) {
		if j.arrived++; times.IsNull(row) {
			j.finish(id, -1)
		} else {
			j.waiting.push(times.Ints[row], arrival{j.arrived, id})
		}
	}
	return j.send(&j.stored[1-side].Batch)
}

func (j *sweepJoin) addLater(b *batch.Batch) error {
	side := 1 - j.early
	b = j.timely(side, b)
	times := j.column(side, b, j.Sides[side].Time)
	if !slices.Contains(times.Nulls, true) {
		j.later.add(b)
		return nil
	}
	j.keyIDs = j.keyIDs[:0]
	for row, null := range times.Nulls {
		if !null {
			j.keyIDs = append(j.keyIDs, int32(row))
		} else if side == 0 {
			j.pair(int32(row), -1)
		}
	}
	j.timed.Gather(b, j.keyIDs)
	j.later.add(j.timed)
	return j.send(b)
}

// pair is done with a left row. match is its right row, or -1.
func (j *sweepJoin) pair(left, match int32) {
	if match >= 0 || j.Sides[0].Fate != plan.Dropped {
		j.paired[0], j.paired[1] = append(j.paired[0], left), append(j.paired[1], match)
	}
}

// finish is done with a row of the early side. match is the right row of a left one, or -1.
func (j *sweepJoin) finish(id, match int32) {
	if j.gone = append(j.gone, id); j.early == 0 {
		j.pair(id, match)
	}
}

func (j *sweepJoin) end(side int, step Step) error {
	step, ok := j.meet(side, step)
	if !ok {
		return nil
	}
	err := j.sweep()
	for key := 0; step.Last && j.early == 0 && key < len(j.resting); key++ {
		j.wake(int32(key), -1)
	}
	if err == nil {
		err = j.send(&j.stored[1-j.early].Batch)
	}
	j.drop()
	for side, own := range j.steps { // a row at its own clock is never late
		j.passed[side] = max(j.passed[side], min(j.taken, max(own.Clock, window.Dawn+1)-1))
	}
	step.Refresh, j.fresh = step.Refresh || j.fresh && !j.node.Flow.Once, false
	return j.outcome(j.out.End(step, err))
}

// sweep merges the rows that are due. Of those with one time, the resting side goes first
// unless the inequality is strict. The side that goes second need not wait for its time to pass.
func (j *sweepJoin) sweep() (err error) {
	early, late := j.steps[j.early].Clock, j.steps[1-j.early].Clock
	if j.AsOf.Strict {
		early = min(early, late)
		late = through(early)
	} else {
		early = min(early, through(late))
		late = early
	}
	due, stored := j.takeDue(early), j.stored[j.early]
	if j.resting = batch.Extend(j.resting, stored.keys.Cap()); j.AsOf.Forward {
		j.before = batch.Extend(j.before, stored.Len)
	}
	for i := range j.later.take(late) {
		b := j.later.due(0, i)
		if due = j.merge(due, b); err == nil {
			err = j.send(b)
		}
		j.drop()
	}
	j.taken = max(j.taken, j.later.release())
	for _, row := range due {
		j.rest(row.value.id)
	}
	return err
}

// takeDue lists the rows of the early side that are before a time, in order.
func (j *sweepJoin) takeDue(clock int64) []timed[arrival] {
	waiting, due := &j.waiting, j.due[:0]
	inOrder := len(waiting.heap) == 0
	for ; waiting.len() > 0 && (waiting.first().at < clock || clock == window.Never); waiting.pop() {
		due = append(due, waiting.first())
	}
	if !inOrder {
		slices.SortFunc(due, func(a, b timed[arrival]) int {
			return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.value.number, b.value.number))
		})
	}
	if j.due = due; len(due) > 0 {
		j.taken = max(j.taken, due[len(due)-1].at)
	}
	return due
}

// merge matches a batch of the later side, and returns the early rows that come after it.
func (j *sweepJoin) merge(early []timed[arrival], b *batch.Batch) []timed[arrival] {
	j.late.set(b)
	j.keyIDs = j.late.find(j.keyIDs, j.stored[j.early].keys, j.NullsMatch)
	times := j.column(1-j.early, b, j.Sides[1-j.early].Time).Ints
	for row, key := range j.keyIDs {
		for t := times[row]; len(early) > 0 && (early[0].at < t || early[0].at == t && !j.AsOf.Strict); early = early[1:] {
			j.rest(early[0].value.id)
		}
		switch {
		case j.early == 0 && key >= 0:
			j.wake(key, int32(row))
		case j.early == 0:
		case key >= 0:
			j.pair(int32(row), j.resting[key]-1)
		default:
			j.pair(int32(row), -1)
		}
	}
	return early
}

func (j *sweepJoin) rest(id int32) {
	key := j.stored[j.early].links[id].key
	if last := j.resting[key]; j.AsOf.Forward {
		j.before[id] = last
	} else if last != 0 {
		j.gone = append(j.gone, last-1)
	}
	j.resting[key] = id + 1
}

// wake finishes the rows that rest under a key.
func (j *sweepJoin) wake(key, match int32) {
	first := len(j.paired[0])
	for at := j.resting[key]; at != 0; at = j.before[at-1] {
		j.finish(at-1, match)
	}
	slices.Reverse(j.paired[0][first:])
	j.resting[key] = 0
}

// send sends the pairs, whose rows of the later side are those of b.
func (j *sweepJoin) send(b *batch.Batch) (err error) {
	defer j.drop()
	for i := 0; i < batches(len(j.paired[0])) && err == nil; i++ {
		j.pairs.take(j.early, &j.stored[j.early].Batch, part(j.paired[j.early], i))
		j.pairs.take(1-j.early, b, part(j.paired[1-j.early], i))
		j.fresh, err = true, j.out.Send(&j.pairs.out)
	}
	return err
}

// drop forgets the pairs, and frees the rows that are finished.
func (j *sweepJoin) drop() {
	j.stored[j.early].remove(j.gone)
	j.paired[0], j.paired[1], j.gone = j.paired[0][:0], j.paired[1][:0], j.gone[:0]
}
