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
	waiting agenda[arrival]
	arrived int64

	resting []int32 // by key of the early side: its latest resting row, plus one
	before  []int32 // by row of the early side: the one that rested before it, plus one

	due       []timed[arrival]
	late      keyed
	keyIDs    []int32
	rows, ids []int32 // the pairs to send
	gone      [2][]int32
}

type arrival struct {
	number int64 // orders rows with equal times
	id     int32
	side   uint8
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
	return 24*(cap(j.waiting.sorted.items)+cap(j.waiting.heap)+cap(j.due)) + 4*(cap(j.resting)+cap(j.before))
}

func (j *sweepJoin) lane(side int) Lane { return j.keyedLane(side, j.add) }

func (j *sweepJoin) add(side int, k *keyed) error {
	j.setAsideLate(side, k)
	times := j.column(side, k.b, j.Sides[side].Time)
	for row, id := range j.stored[side].add(k) {
		if j.arrived++; times.IsNull(row) {
			j.finish(side, id, -1)
		} else {
			j.waiting.push(times.Ints[row], arrival{j.arrived, id, uint8(side)})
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
	j.takeDue(min(j.steps[0].Clock, j.steps[1].Clock))
	j.sweep()
	for key := 0; step.Last && key < len(j.resting); key++ {
		j.wake(int32(key), -1)
	}
	step.Refresh = step.Refresh || len(j.rows) > 0 && !j.node.Flow.Once
	return j.outcome(j.out.End(step, j.send()))
}

// takeDue lists the rows before a time, in order. Of those with one time, the
// resting side goes first unless the inequality is strict.
func (j *sweepJoin) takeDue(clock int64) {
	for j.due = j.due[:0]; j.waiting.len() > 0 && (j.waiting.first().at < clock || clock == window.Never); j.waiting.pop() {
		j.due = append(j.due, j.waiting.first())
	}
	leftFirst := 1
	if j.AsOf.Forward == j.AsOf.Strict {
		leftFirst = -1
	}
	slices.SortFunc(j.due, func(a, b timed[arrival]) int {
		if a.at != b.at {
			return cmp.Compare(a.at, b.at)
		}
		return cmp.Or(leftFirst*cmp.Compare(a.value.side, b.value.side), cmp.Compare(a.value.number, b.value.number))
	})
	if n := len(j.due); n > 0 {
		j.passed = [2]int64{j.due[n-1].at, j.due[n-1].at}
	}
}

// findKeys returns, for each due row of the later side, the early side's id of its key or -1.
func (j *sweepJoin) findKeys() []int32 {
	stored := j.stored[1-j.early]
	j.keyIDs = j.keyIDs[:0]
	for _, row := range j.due {
		if int(row.value.side) != j.early {
			j.keyIDs = append(j.keyIDs, stored.links[row.value.id].key)
		}
	}
	for i, col := range j.late.cols {
		col.Gather(stored.keys.Cols[i], j.keyIDs)
	}
	j.late.hashes = batch.Hash(j.late.hashes, j.late.cols, len(j.keyIDs))
	return j.late.find(j.keyIDs, j.stored[j.early].keys, j.NullsMatch)
}

func (j *sweepJoin) sweep() {
	early, keys := j.stored[j.early], j.findKeys()
	j.resting, j.before = batch.Extend(j.resting, early.keys.Cap()), batch.Extend(j.before, early.Len)
	for _, row := range j.due {
		side, id := int(row.value.side), row.value.id
		if side == j.early {
			key := early.links[id].key
			if side == 1 {
				j.wake(key, -1)
			}
			j.before[id], j.resting[key] = j.resting[key], id+1
			continue
		}
		key, match := keys[0], int32(-1)
		if keys = keys[1:]; key >= 0 && side == 0 {
			match = j.resting[key] - 1
		} else if key >= 0 {
			j.wake(key, id)
		}
		j.finish(side, id, match)
	}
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
