package op

import (
	"cmp"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/window"
)

// sweepJoin is an ASOF join of two streams. Rows wait until both clocks have
// passed them, and are then taken in time order. A row of the earlier side rests
// under its key, and a row of the later side finds there what it matches: the one
// latest right row or, looking forward, all the left rows since the last right row.
type sweepJoin struct {
	*joinCore
	early   int // the side whose rows rest
	waiting [2]agenda[arrival]
	arrived int64

	resting []int32 // by key of the early side: its latest resting row, plus one
	before  []int32 // by row of the early side: the one that rested before it, plus one

	due       [2][]timed[arrival]
	late      keyed
	keyIDs    []int32
	rows, ids []int32 // the pairs to send
	gone      [2][]int32
}

type arrival struct {
	number int64 // orders rows with equal times
	id     int32
}

func newSweepJoin(core *joinCore) *sweepJoin {
	j := &sweepJoin{joinCore: core, early: 1}
	if j.AsOf.Forward {
		j.early = 0
	}
	j.late.cols = batch.NewVectors(plan.Types(j.Sides[0].Keys))
	return j
}

func (j *sweepJoin) bytes() int {
	n := 4 * (cap(j.resting) + cap(j.before))
	for side := range j.waiting {
		n += 24 * (cap(j.waiting[side].sorted.items) + cap(j.waiting[side].heap) + cap(j.due[side]))
	}
	return n
}

func (j *sweepJoin) lane(side int) Lane { return j.keyedLane(side, j.add) }

func (j *sweepJoin) add(side int, k *keyed) error {
	j.setAsideLate(side, k)
	times := j.column(side, k.b, j.Sides[side].Time)
	for row, id := range j.stored[side].add(k) {
		if j.arrived++; times.IsNull(row) {
			j.finish(side, id, -1)
		} else {
			j.waiting[side].push(times.Ints[row], arrival{j.arrived, id})
		}
	}
	return nil
}

// finish is done with a row. match is the right row of a left one, or -1.
func (j *sweepJoin) finish(side int, id, match int32) {
	if j.gone[side] = append(j.gone[side], id); side == 0 && (match >= 0 || j.Sides[0].Fate != plan.Dropped) {
		j.rows, j.ids = append(j.rows, id), append(j.ids, match)
	}
}

func (j *sweepJoin) end(side int, step Step) error {
	step, ok := j.meet(side, step)
	if !ok {
		return nil
	}
	j.takeDue(0, step.Clock)
	j.takeDue(1, step.Clock)
	j.sweep()
	for key := 0; step.Last && key < len(j.resting); key++ {
		j.wake(int32(key), -1)
	}
	step.Refresh = step.Refresh || len(j.rows) > 0 && !j.node.Flow.Once
	return j.outcome(j.out.End(step, j.send()))
}

// takeDue lists the rows of one side that are before a time, in order.
func (j *sweepJoin) takeDue(side int, clock int64) {
	waiting, due := &j.waiting[side], j.due[side][:0]
	for ; waiting.len() > 0 && (waiting.first().at < clock || clock == window.Never); waiting.pop() {
		due = append(due, waiting.first())
	}
	slices.SortFunc(due, func(a, b timed[arrival]) int {
		return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.value.number, b.value.number))
	})
	if j.due[side] = due; len(due) > 0 {
		last := max(j.passed[side], due[len(due)-1].at)
		j.passed = [2]int64{last, last}
	}
}

// findKeys returns, for each due row of the later side, the early side's id of its key or -1.
func (j *sweepJoin) findKeys() []int32 {
	stored := j.stored[1-j.early]
	j.keyIDs = j.keyIDs[:0]
	for _, row := range j.due[1-j.early] {
		j.keyIDs = append(j.keyIDs, stored.links[row.value.id].key)
	}
	for i, col := range j.late.cols {
		col.Gather(stored.keys.Cols[i], j.keyIDs)
	}
	j.late.hashes = batch.Hash(j.late.hashes, j.late.cols, len(j.keyIDs))
	return j.late.find(j.keyIDs, j.stored[j.early].keys, j.NullsMatch)
}

// sweep merges the due rows. Of those with one time, the resting side goes first
// unless the inequality is strict.
func (j *sweepJoin) sweep() {
	stored, early := j.stored[j.early], j.due[j.early]
	j.resting, j.before = batch.Extend(j.resting, stored.keys.Cap()), batch.Extend(j.before, stored.Len)
	for i, key := range j.findKeys() {
		row, match := j.due[1-j.early][i], int32(-1)
		for ; len(early) > 0 && (early[0].at < row.at || early[0].at == row.at && !j.AsOf.Strict); early = early[1:] {
			j.rest(early[0].value.id)
		}
		if key >= 0 && j.AsOf.Forward {
			j.wake(key, row.value.id)
		} else if key >= 0 {
			match = j.resting[key] - 1
		}
		j.finish(1-j.early, row.value.id, match)
	}
	for _, row := range early {
		j.rest(row.value.id)
	}
}

func (j *sweepJoin) rest(id int32) {
	key := j.stored[j.early].links[id].key
	if !j.AsOf.Forward {
		j.wake(key, -1)
	}
	j.before[id], j.resting[key] = j.resting[key], id+1
}

// wake finishes the rows that rest under a key.
func (j *sweepJoin) wake(key, match int32) {
	first := len(j.rows)
	for at := j.resting[key]; at != 0; at = j.before[at-1] {
		j.finish(j.early, at-1, match)
	}
	slices.Reverse(j.rows[first:])
	j.resting[key] = 0
}

// send sends the pairs, and frees the rows that are finished.
func (j *sweepJoin) send() (err error) {
	for i := 0; i < batches(len(j.rows)) && err == nil; i++ {
		j.pairs.take(0, &j.stored[0].Batch, part(j.rows, i))
		j.pairs.take(1, &j.stored[1].Batch, part(j.ids, i))
		err = j.out.Send(&j.pairs.out)
	}
	j.rows, j.ids = j.rows[:0], j.ids[:0]
	for side, stored := range j.stored {
		stored.remove(j.gone[side])
		j.gone[side] = j.gone[side][:0]
	}
	return err
}
