package engine

import (
	"errors"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
)

// inlet is where the rows of a stream, or the changes of a table, enter a flow.
type inlet struct {
	*feed
	out    *op.Outlet
	given  []int         // the fields that are taken from the caller's batches
	chunks []*chunk      // by worker
	joined []batch.Batch // by worker
	opened []batch.Batch // by worker: rows that came encoded
	cuts   []int
	// followed says that some result changes with the table, and not only with
	// later rows of a stream.
	followed bool
	closed   bool
}

func (f *Flow) openInlets() {
	f.inlets = map[string][]*inlet{}
	for _, feed := range f.job.feeds() {
		o := f.owner(feed.source)
		if o == nil {
			continue
		}
		in := &inlet{feed: feed, out: op.NewOutlet(f.job.env, &feed.tee), given: feed.decoded()}
		workers := f.job.env.Workers.Count()
		in.out.Worth, in.joined, in.opened = 4, make([]batch.Batch, workers), make([]batch.Batch, workers)
		for range workers {
			in.chunks = append(in.chunks, &chunk{feed: feed, rows: &batch.Batch{}, made: map[int]*batch.Vector{}})
		}
		in.followed = slices.ContainsFunc(f.job.graph.Steps, func(step *plan.Step) bool {
			scan, ok := step.Node.Op.(*plan.Scan)
			return ok && scan.Source == feed.source && followed(step)
		})
		name := strings.ToLower(o.Name.Name)
		f.inlets[name] = append(f.inlets[name], in)
	}
}

// followed reports whether the rows of a step reach a result other than by being looked up.
func followed(step *plan.Step) bool {
	return slices.ContainsFunc(step.Out, func(l *plan.Link) bool {
		if l.To == nil {
			return true
		}
		j, joins := l.To.Node.Op.(*plan.Join)
		return (!joins || !j.Lookup || l.Side == 0) && followed(l.To)
	})
}

// Start reads the files and tables, and gives the results that need nothing else. It
// is implied by any other call that brings rows or saves, and does nothing after Load.
func (f *Flow) Start() (err error) {
	defer Rescue(&err)
	if f.started {
		return nil
	}
	f.started = true
	for _, p := range f.job.phases {
		// One at a time, so that their rows come in the same order on every run.
		for _, one := range slices.DeleteFunc(slices.Clone(p.feeds), (*feed).isLive) {
			if err := f.job.pump([]*feed{one}); err != nil {
				return err
			}
		}
	}
	return f.startCubes()
}

// Arrived is rows that came to a stream together.
type Arrived struct {
	// Rows has all the stream's fields. If they are Encoded instead, as by batch.Encoder,
	// it has only their number, and the threads decode what the views read.
	Rows    *batch.Batch
	Encoded []byte
	// FirstRow is the number of the first, from 0, and At the wall clock in microseconds.
	FirstRow, At int64
}

// Feed takes rows of a stream as one step, at the time of the last of them. It keeps
// no reference to them.
func (f *Flow) Feed(stream string, rows []Arrived) error {
	if len(rows) == 0 {
		return nil
	}
	return f.step(stream, rows, rows[len(rows)-1].At, op.Step{})
}

// Tick tells the time to the windows of a stream that has had no rows for quiet microseconds.
func (f *Flow) Tick(stream string, now, quiet int64) error {
	return f.step(stream, nil, now, op.Step{Quiet: quiet})
}

// End says that a stream will have no more rows.
func (f *Flow) End(stream string, now int64) error {
	return f.step(stream, nil, now, op.Step{Refresh: true, Last: true})
}

func (f *Flow) step(stream string, rows []Arrived, now int64, step op.Step) (err error) {
	defer Rescue(&err)
	if err := f.Start(); err != nil {
		return err
	}
	defer func() { f.feeding, f.fed = nil, nil }()
	f.job.env.Now = now
	if err := f.refreshTables(); err != nil {
		return err
	}
	for _, in := range f.inlets[strings.ToLower(stream)] {
		f.feeding, f.fed = in, rows
		if err := in.send(rows); err != nil {
			return err
		}
		if err := f.endStep(in, step); err != nil {
			return err
		}
	}
	return nil
}

// SetTable applies a change to a table: signed rows with all its fields, of which those
// that are retracted must be there. Later rows of streams see the new version, and views
// of tables alone are refreshed.
func (f *Flow) SetTable(name string, change []*batch.Batch, now int64) (err error) {
	defer Rescue(&err)
	if err := f.Start(); err != nil {
		return err
	}
	f.job.env.Now = now
	followed, rows := false, make([]Arrived, len(change))
	for i, b := range change {
		rows[i].Rows = b
	}
	for _, in := range f.inlets[strings.ToLower(name)] {
		if err := in.send(rows); err != nil {
			return err
		}
		if followed = followed || in.followed; !slices.Contains(f.stale, in) {
			f.stale = append(f.stale, in)
		}
	}
	if followed {
		return f.refreshTables()
	}
	return f.job.checkMemory()
}

// refreshTables ends the step of each table that has changed. It is put off for as long
// as no result can tell, since what is computed from a table may cost all its rows.
func (f *Flow) refreshTables() error {
	for _, in := range f.stale {
		if err := f.endStep(in, op.Step{Refresh: true}); err != nil {
			return err
		}
	}
	f.stale = f.stale[:0]
	return nil
}

func (f *Flow) endStep(in *inlet, step op.Step) error {
	if err := f.ctx.Err(); err != nil || in.closed {
		return err
	}
	err := in.out.End(step, nil)
	if in.closed = step.Last || errors.Is(err, op.ErrEnough); err == nil || errors.Is(err, op.ErrEnough) {
		return f.job.checkMemory()
	}
	return err
}

// send joins small batches that follow each other, since each has a cost in every view.
func (in *inlet) send(rows []Arrived) error {
	if in.closed {
		return nil
	}
	in.cuts = in.cuts[:0]
	for i, size := 0, batch.Size; i < len(rows); i++ {
		if size += rows[i].Rows.Len; size > batch.Size || i == 0 {
			in.cuts, size = append(in.cuts, i), rows[i].Rows.Len
		}
	}
	in.cuts = append(in.cuts, len(rows))
	err := in.out.SendEach(len(in.cuts)-1, func(worker, i int) (*batch.Batch, error) {
		parts, joined := rows[in.cuts[i]:in.cuts[i+1]], &in.joined[worker]
		if len(parts) == 1 {
			return in.complete(worker, parts[0])
		}
		joined.Reset()
		for _, part := range parts {
			b, err := in.complete(worker, part)
			if err != nil {
				return nil, err
			}
			if joined.Cols == nil {
				joined.Cols = batch.NewVectors(b.Types())
			}
			joined.Append(b)
		}
		return joined, nil
	})
	if errors.Is(err, op.ErrEnough) {
		return nil
	}
	return err
}

// complete returns the fields of some rows that the scans want, valid until the worker's next call.
func (in *inlet) complete(worker int, a Arrived) (*batch.Batch, error) {
	rows, err := in.open(a, &in.opened[worker])
	if err != nil {
		return nil, err
	}
	c := in.chunks[worker]
	c.firstRow, c.arrival = a.FirstRow, a.At
	c.rows.Len, c.rows.Diff, c.rows.Cols = rows.Len, rows.Diff, c.rows.Cols[:0]
	for _, field := range in.given {
		c.rows.Cols = append(c.rows.Cols, rows.Cols[field])
	}
	return c.complete(), nil
}

// open returns the rows that arrived. If they are encoded, it uses scratch, and only the given fields are not nil.
func (in *inlet) open(a Arrived, scratch *batch.Batch) (*batch.Batch, error) {
	if a.Encoded == nil {
		return a.Rows, nil
	}
	if scratch.Cols == nil {
		*scratch = *batch.Sparse(in.source.Info().Fields, in.given)
	}
	d := batch.Decoder{Buf: a.Encoded}
	d.Batch(scratch)
	return scratch, d.Err
}

// startCubes ends a first step, with no rows, if a view follows a cube. That gives it the cube's history.
func (f *Flow) startCubes() error {
	if !slices.ContainsFunc(f.job.graph.Steps, func(step *plan.Step) bool {
		intake, ok := step.Node.Op.(*plan.CubeIntake)
		return ok && intake.History != nil
	}) {
		return nil
	}
	for _, o := range f.Streams() {
		if err := f.Tick(o.Name.Name, f.views[0].Created, 0); err != nil {
			return err
		}
	}
	return nil
}
