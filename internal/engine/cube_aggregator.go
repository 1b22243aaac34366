package engine

import (
	"context"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/cube"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/window"
)

// aggregator makes rows into the cells of a cube's minimal layer.
type aggregator struct {
	env *op.Env

	own    *gatherLane
	gather input
	cells  map[int64]*frameCells // by the start of a frame that has rows in gather
	picked *batch.Batch          // cells on their way to one frame

	*mergers
}

type frameCells struct {
	cube.Builder
	rows []int32 // of the batch at hand
}

// input is an operator, and a lane into it.
type input struct {
	op.Operator
	lane op.Lane
}

func (in input) send(b *batch.Batch) error { return op.Send(in.lane, b) }

func (in input) refresh() error { return in.End(op.Step{Refresh: true}) }

// taking is an operator that hands each batch to a function.
type taking func(*batch.Batch) error

func (t taking) Lane() op.Lane   { return op.Serial(t) }
func (taking) End(op.Step) error { return nil }

// openAggregation returns the operator of an aggregation, and a lane into it.
func openAggregation(env *op.Env, n *plan.Node, next taking) input {
	o := op.New(env, n, nil, next)[0]
	return input{o, o.Lane()}
}

func newAggregator(config Config, planned *plan.Cube) *aggregator {
	a := &aggregator{env: NewSession(config).newEnv(context.Background(), nil),
		cells: map[int64]*frameCells{}, picked: batch.New(batch.Types(planned.Fields()[1:]))}
	a.gather = openAggregation(a.env, planned.Gather(), a.sortOut)
	a.own, a.mergers = a.newLane(), &mergers{config: config, plan: planned, each: make([]*merger, a.env.Workers.Count())}
	return a
}

// bytes returns the memory of the cells that rows have been added to.
func (a *aggregator) bytes() int { return a.env.Memory.Accounts()[0].Bytes() }

// gatherLane adds each row of a batch to its cell in the frame that holds its time, in the two stages of an op.Lane.
type gatherLane struct {
	*aggregator
	next   op.Lane
	router cube.Router
	starts *batch.Vector
	keyed  batch.Batch
}

func (a *aggregator) newLane() *gatherLane {
	return &gatherLane{aggregator: a, next: a.gather.Lane(), starts: batch.NewVector(batch.Timestamp.Type())}
}

func (l *gatherLane) prepare(rows *batch.Batch, cuts *cube.Cuts) error {
	l.starts.Reset(rows.Len)
	l.router.Starts(cuts, l.starts.Ints, rows.Cols[0].Ints)
	l.keyed.Len, l.keyed.Cols = rows.Len, append(append(l.keyed.Cols[:0], rows.Cols...), l.starts)
	return l.next.Prepare(&l.keyed)
}

func (l *gatherLane) commit() error {
	for _, start := range l.router.Met() {
		if l.cells[start] == nil {
			l.cells[start] = &frameCells{}
		}
	}
	return l.next.Commit()
}

// take returns the cells of the rows since the last call.
func (a *aggregator) take() (frames []cube.Frame, err error) {
	if err := a.gather.refresh(); err != nil {
		return nil, err
	}
	for start, cells := range a.cells {
		frames = append(frames, cube.Frame{From: start, Parts: []*cube.Part{cube.NewPart(&cells.Builder)}})
	}
	clear(a.cells)
	return frames, nil
}

// sortOut hands each cell to its frame.
func (a *aggregator) sortOut(b *batch.Batch) error {
	var met []*frameCells
	var cells *frameCells
	last := window.Dawn
	for row, start := range b.Cols[0].Ints {
		if start != last {
			cells, last = a.cells[start], start
		}
		if cells.rows = append(cells.rows, int32(row)); len(cells.rows) == 1 {
			met = append(met, cells)
		}
	}
	for _, cells := range met {
		a.picked.Gather(&batch.Batch{Len: b.Len, Cols: b.Cols[1:]}, cells.rows)
		cells.Add(a.picked)
		cells.rows = cells.rows[:0]
	}
	return nil
}
