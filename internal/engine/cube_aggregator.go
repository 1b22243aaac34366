package engine

import (
	"context"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/cube"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/window"
)

// aggregator is the aggregations behind a cube: one that makes rows into cells, and
// one for each cuboid that merges the cells of the one before.
type aggregator struct {
	env *op.Env

	own    *gatherLane
	gather input
	cells  map[int64]*frameCells // by the start of a frame that has rows in gather

	rollups []input         // by cuboid
	rolled  []*cube.Builder // by cuboid
	finest  *batch.Batch    // cells of the minimal layer, on their way from one place to another
	picked  *batch.Batch
	buffers []cube.Buffer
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

func (in input) send(b *batch.Batch) error {
	if err := in.lane.Prepare(b); err != nil {
		return err
	}
	return in.lane.Commit()
}

func (in input) refresh() error { return in.End(op.Step{Refresh: true}) }

// taking is an operator that hands each batch to a function.
type taking func(*batch.Batch) error

func (t taking) Lane() op.Lane   { return op.Serial(t) }
func (taking) End(op.Step) error { return nil }

func newAggregator(config Config, planned *plan.Cube) *aggregator {
	types := batch.Types(planned.Fields()[1:])
	a := &aggregator{env: NewSession(config).newJob(context.Background(), nil).env,
		cells:  map[int64]*frameCells{},
		finest: batch.New(types), picked: batch.New(types), buffers: make([]cube.Buffer, len(types))}
	open := func(n *plan.Node, next taking) input {
		o := op.New(a.env, n, nil, next)[0]
		return input{o, o.Lane()}
	}
	a.gather = open(planned.Gather(), a.sortOut)
	a.own = a.newLane()
	for i := range planned.Depths {
		a.rolled = append(a.rolled, &cube.Builder{})
		a.rollups = append(a.rollups, open(planned.Rollup(max(i-1, 0), i), func(b *batch.Batch) error { return a.keep(i, b) }))
	}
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

// keep takes cells of a cuboid, for the part being made and for the next cuboid.
func (a *aggregator) keep(cuboid int, cells *batch.Batch) error {
	if a.rolled[cuboid].Add(cells); cuboid+1 == len(a.rollups) {
		return nil
	}
	return a.rollups[cuboid+1].send(cells)
}

// merge is a cube.Merge.
func (a *aggregator) merge(parts []*cube.Part) (*cube.Part, error) {
	take := a.rollups[0].send
	if len(parts) == 1 { // it has each cell once
		take = func(cells *batch.Batch) error { return a.keep(0, cells) }
	}
	for _, p := range parts {
		for _, piece := range p.Pieces(0) {
			for i, v := range a.finest.Cols {
				if err := piece.Read(i, v, &a.buffers[i]); err != nil {
					return nil, err
				}
			}
			a.finest.Len = piece.Rows()
			if err := take(a.finest); err != nil {
				return nil, err
			}
		}
	}
	for _, rollup := range a.rollups {
		if err := rollup.refresh(); err != nil {
			return nil, err
		}
	}
	return cube.NewPart(a.rolled...), nil
}
