package db

import (
	"context"
	"slices"
	"sync"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/cube"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/store"
)

// frames is the contents of a cube. One that is made of a stream is kept by a view, whose
// rows go here and not to a log. One that was made of a file is a body by itself.
type frames struct {
	inert
	owner *object
	tilt  *cube.Tilt

	mu      sync.Mutex
	stored  *cube.Frames // as last loaded or saved
	planned *plan.Cube
	writer  *engine.CubeWriter // nil until the view takes a step
	// archives are those of stored. They belong to whoever takes its checkpoints.
	archives []store.Snapshot
}

func newCube(o *object) (body, error) {
	f := &frames{owner: o}
	s, err := o.session(engine.Config{})
	if err == nil {
		f.tilt, _, err = s.CubeShape(&plan.Object{Create: o.create, Cube: &plan.StoredCube{Inputs: o.CubeInputs}})
	}
	if err != nil {
		return nil, err
	}
	if f.stored = cube.Empty(f.tilt); len(o.Inputs) == 0 {
		return f, nil
	}
	v, err := newView(o)
	if err == nil {
		v.out.cube = f
	}
	return v, err
}

// cube returns the contents of a cube, and its view if it has one. Both are nil for any other object.
func (o *object) cube() (*frames, *view) {
	if v, ok := o.body.(*view); ok && v.out.cube != nil {
		return v.out.cube, v
	}
	f, _ := o.body.(*frames)
	return f, nil
}

// storedCube returns a cube as the planner sees it, or nil for another object.
func (o *object) storedCube() *plan.StoredCube {
	f, v := o.cube()
	if f == nil {
		return nil
	}
	return &plan.StoredCube{Inputs: o.CubeInputs, Tilt: f.tilt, Frames: f.now, Growing: v != nil}
}

// freshCube is storedCube with frames that have all the rows that are durable when they
// are first asked for. ctx ends the wait for those.
func (o *object) freshCube(ctx context.Context) *plan.StoredCube {
	c := o.storedCube()
	f, v := o.cube()
	if v == nil {
		return c
	}
	c.Frames = sync.OnceValues(func() (*cube.Frames, error) {
		err := v.caughtUp(ctx)
		switch {
		case err == nil:
			return f.now()
		case o.db.ctx.Err() != nil:
			return nil, ErrClosed
		case ctx.Err() != nil:
			return nil, ctx.Err()
		}
		c.Notice = "this answer lacks the latest rows, since " + err.Error()
		last, _ := f.now() // what it has is worth having
		return last, nil
	})
	return c
}

// now returns the frames with the rows of all the steps that the view has published.
func (f *frames) now() (*cube.Frames, error) {
	f.mu.Lock()
	stored, writer := f.stored, f.writer
	f.mu.Unlock()
	if writer == nil {
		return stored, nil
	}
	return writer.Frames()
}

// plan takes the plan of the view's rows. Like absorb and bytes, it does nothing if f is nil.
func (f *frames) plan(planned *plan.Cube) {
	if f == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.planned = planned
}

// begin starts a step of the view.
func (f *frames) begin() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.writer == nil {
		_, v := f.owner.cube()
		// The times in a file may lie in the future. Those that are pushed or heard must not age the cube.
		trusted := !slices.ContainsFunc(v.inputs, func(in *input) bool {
			s, ok := in.body.(*stream)
			return ok && (s.create.From == nil || s.ingest != nil)
		})
		config := f.owner.db.flowConfig(v.memory)
		config.Notice = func(text string) { f.owner.db.Log.Warn(text, "cube", f.owner.name()) }
		f.writer = engine.NewCubeWriter(config, f.planned, f.stored, trusted)
	}
	f.writer.Abandon()
}

// lane returns a way in for the rows of a step.
func (f *frames) lane() op.Lane { return f.writer.Lane() }

// absorb makes the rows of the step part of the cube.
func (f *frames) absorb() error {
	if f == nil {
		return nil
	}
	return f.writer.End(op.Step{})
}

func (f *frames) bytes() int64 {
	if f == nil {
		return 0
	}
	return int64(f.writer.Bytes())
}

// Persist saves or loads the frames. Saving moves the cold ones to archives.
func (f *frames) Persist(c *batch.Codec) {
	shelf := f.owner.db.shelf
	var stored *cube.Frames
	if c.Loading() {
		stored = shelf.Load(f.tilt, c)
	} else {
		var err error
		if stored, err = f.now(); err != nil {
			c.Fail(err)
			return
		}
		f.archives = shelf.Save(stored, c)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stored = stored
}

// archived returns the archives that the view's checkpoint needs.
func (v *view) archived() []store.Snapshot {
	if v.out.cube == nil {
		return nil
	}
	return v.out.cube.archives
}

func (f *frames) load(from saved) error {
	return f.owner.db.loadSection(from.Snapshot, cubeSection, f.Persist)
}

// declareCube adds a cube, and waits until it has the rows that its stream retains.
func (a *amendment) declareCube(ctx context.Context, def definition, d *engine.Declaration) error {
	def.CubeInputs = d.Inputs
	var o *object
	if d.Frames != nil {
		var err error
		if o, err = a.storeCube(def, d); err != nil {
			return err
		}
	}
	err := a.amend(d.Check, func() error {
		if old := find(a.objects, d.Name.Name); old != nil {
			if _, v := old.cube(); v != nil {
				a.halt(v)
			}
		}
		if o != nil {
			a.put(o)
		} else if err := a.putView(ctx, def, d.Create, false); err != nil {
			return err
		}
		return a.restart(ctx, d.Users)
	})
	if err != nil || o != nil {
		return err
	}
	_, v := find(a.objects, d.Name.Name).cube()
	return v.caughtUp(ctx)
}

// storeCube makes a cube that has all its frames already.
func (a *amendment) storeCube(def definition, d *engine.Declaration) (*object, error) {
	o, err := a.make(def, d.Create)
	if err != nil {
		return nil, err
	}
	f, _ := o.cube()
	f.stored = d.Frames
	made, err := a.newSnapshot(cubeSection, f.Persist)
	a.saved[o.ID] = saved{Snapshot: made, Archives: f.archives}
	return o, err
}

// archivesOf returns the archives that a manifest must keep: those of its checkpoints, and
// the spare ones, which only a query under way may still read.
func (d *DB) archivesOf(m *manifest) (all []store.Snapshot, spare int) {
	for _, e := range m.Objects {
		all = append(all, e.Saved.Archives...)
	}
	for _, s := range d.shelf.InUse() {
		if d.ctx.Err() == nil && !slices.Contains(all, s) {
			all, spare = append(all, s), spare+1
		}
	}
	return all, spare
}

// freeArchives deletes the spare archives that nothing reads any more.
func (d *DB) freeArchives() error {
	if _, spare := d.archivesOf(d.manifest.Load()); spare < d.manifest.Load().spare {
		return d.commit(func(*manifest) {})
	}
	return nil
}
