package engine

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/cube"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
	"github.com/riffledb/riffle/internal/window"
)

// builtCube is a cube of a session's own, and what it was made of.
type builtCube struct {
	create   *sql.Create
	read     []*plan.Object
	settings settings
}

func (r *script) createCube(o *plan.Object, d *Declaration) error {
	c := o.Create
	q := r.newQuery(plan.CubeRows(c), r.catalog.objects)
	if err := q.check(); err != nil {
		return err
	}
	o.Cube = storedCube(q.planned.Cube, cube.Empty(q.planned.Cube.Tilt))
	if err := r.checkAmong(o, r.catalog.objects); err != nil {
		return err
	}
	for _, notice := range q.planned.Notices {
		r.config.Notice(notice)
	}
	host, reads := r.config.Host, func(kind sql.ObjectKind) bool {
		return slices.ContainsFunc(q.planned.Objects, func(o *plan.Object) bool { return o.Kind == kind })
	}
	switch endless := slices.ContainsFunc(q.scans, func(s *plan.Scan) bool { return s.Endless }); {
	case host == nil:
		o.Cube.Endless = endless
		return r.keepCube(o, q)
	case endless:
		return sql.Errorf(c.Query, "a cube in a data folder cannot read a live source by itself").
			Hintf("declare it with CREATE STREAM name FROM ..., and read that stream")
	case reads(sql.StreamObject) || reads(sql.MaterializedViewObject):
	case reads(sql.TableObject) && !slices.ContainsFunc(q.scans, func(s *plan.Scan) bool { return r.catalog.opening(s.Source) != nil }):
		return sql.Errorf(c.Query, "a cube cannot follow the changes of a table").Hintf("make it of a stream or a file, which it may join to tables")
	default:
		var err error
		if d.Frames, err = r.build(q); err != nil {
			return err
		}
	}
	d.Inputs = q.planned.Cube.Inputs
	return unlessNeedless(host.Declare(r.ctx, d))
}

func storedCube(planned *plan.Cube, frames *cube.Frames) *plan.StoredCube {
	return &plan.StoredCube{Inputs: planned.Inputs, Tilt: planned.Tilt, Frames: func() (*cube.Frames, error) { return frames, nil }}
}

// keepCube adds a cube to the session's own objects. q is the checked query of its rows.
func (r *script) keepCube(o *plan.Object, q *query) error {
	if !o.Cube.Endless {
		frames, err := r.build(q)
		if err != nil {
			return err
		}
		o.Cube = storedCube(q.planned.Cube, frames)
	}
	r.catalog.objects = with(r.catalog.objects, o)
	r.catalog.cubes = slices.DeleteFunc(r.catalog.cubes, func(b builtCube) bool { return named(b.create.Name.Name)(o) })
	r.catalog.cubes = append(r.catalog.cubes, builtCube{o.Create, q.planned.Objects, r.settings})
	return nil
}

// renewCubes makes again those of the session's own cubes whose streams, tables or views
// have changed, unless a statement is sure not to read them.
func (r *script) renewCubes(statement sql.Statement) error {
	switch st := statement.(type) {
	case *sql.Drop, *sql.Set:
		return nil
	case *sql.Insert:
		if _, constant := st.Query.Body.(*sql.Values); constant {
			return nil
		}
	}
	defer func(own settings) { r.settings = own }(r.settings)
	for _, b := range slices.Clone(r.catalog.cubes) {
		old := find(r.catalog.objects, b.create.Name.Name)
		if old == nil || old.Create != b.create || !slices.ContainsFunc(b.read, func(o *plan.Object) bool { return !slices.Contains(r.catalog.objects, o) }) {
			continue
		}
		r.settings = b.settings
		q := r.newQuery(plan.CubeRows(b.create), r.catalog.objects)
		if err := q.check(); err != nil {
			return err
		}
		o := &plan.Object{Create: b.create, Cube: storedCube(q.planned.Cube, cube.Empty(q.planned.Cube.Tilt))}
		o.Cube.Endless = slices.ContainsFunc(q.scans, func(s *plan.Scan) bool { return s.Endless })
		if err := r.keepCube(o, q); err != nil {
			return err
		}
	}
	return nil
}

// build makes a cube of the rows of a checked query, which end. It starts again if a
// file's columns turn out to be wider than they seemed, or its times to end sooner.
func (r *script) build(q *query) (*cube.Frames, error) {
	if q.live { // the queries before it may read the same pipe
		if err := r.catchUp(); err != nil {
			return nil, err
		}
	}
	for clock := r.foresee(q); ; {
		p := &pass{script: r, queries: []*query{q}, guessed: !q.live}
		if err := p.checkPipes(q); err != nil {
			return nil, err
		}
		q.hold, p.job = &hold{}, r.newJob(r.ctx, p.reject)
		frames, err := p.fillCube(q.planned, clock)
		switch {
		case err == nil && frames.Newest >= clock:
			p.releaseRejects()
			return frames, nil
		case err == nil:
			clock = window.Dawn
		case q.live || !slices.ContainsFunc(p.job.feeds(), func(f *feed) bool { return f.source.Widen(err) }):
			return nil, err
		}
		r.progress.rowsIn.Add(-p.job.rowsIn)
		if err := q.check(); err != nil {
			return nil, err
		}
	}
}

func (p *pass) fillCube(planned *plan.Query, clock int64) (*cube.Frames, error) {
	for _, n := range planned.FileClocks() { // those of joins
		n.Op.(*plan.Stamp).Clock = plan.EndClock
	}
	for _, s := range planned.Scans() {
		if o := p.catalog.opening(s.Source); o != nil && isPipe(o) {
			o.spent = true
		}
	}
	w := NewCubeWriter(p.config, planned.Cube, cube.Empty(planned.Cube.Tilt), true)
	w.expect(clock)
	p.job.env.Memory.Open("The cube", "give it fewer dimensions, larger errors or a shorter keep", w.Bytes)
	if err := p.job.build([]*plan.Node{planned.Root}, []op.Operator{w}); err != nil {
		return nil, err
	}
	if err := p.job.run(); err != nil {
		return nil, err
	}
	if p.interrupted.Err() != nil {
		return nil, ErrInterrupted
	}
	return w.Frames()
}

// CubeShape returns the tilt and the columns of a cube that was declared under the session's settings.
func (s *Session) CubeShape(o *plan.Object) (*cube.Tilt, []plan.CubeColumn, error) {
	return plan.CubeShape(o, plan.Settings{Env: s.exprEnv(), Functions: s.config.Functions})
}

// describedCube returns the cube that DESCRIBE names, or nil.
func (r *script) describedCube(st *sql.Describe) *plan.Object {
	s, _ := st.Query.Body.(*sql.Select)
	if s == nil || s.From == nil || s.From.Range() != st.Query.Span { // only DESCRIBE name has no text for its SELECT
		return nil
	}
	if t, ok := s.From.(*sql.Table); ok {
		if o := find(r.catalog.objects, t.Name.Name); o != nil && o.Cube != nil {
			return o
		}
	}
	return nil
}

func (r *script) describeCube(o *plan.Object) error {
	_, columns, err := r.CubeShape(o)
	var rows [][]any
	for _, c := range columns {
		rows = append(rows, []any{c.Name, c.Type.String(), c.Role})
	}
	if err == nil {
		r.answer([]string{"column_name", "column_type", "role"}, rows)
	}
	return err
}

// DefiningQuery returns the query by which an object reads others.
func DefiningQuery(c *sql.Create) *sql.Query {
	if c.Kind == sql.CubeObject {
		return plan.CubeRows(c)
	}
	return c.Query
}

// checkHistory refuses to replace an object if its user is a cube that a host keeps.
func (r *script) checkHistory(user, replaced *plan.Object) error {
	if user.Cube == nil || !user.Cube.Growing {
		return nil
	}
	return sql.Errorf(replaced.Name, "its history cannot be made again, since the rows may be gone; drop it first")
}

// cubeFields returns the columns that a cube has as a table.
func (r *script) cubeFields(o *plan.Object) (fields []batch.Field) {
	_, columns, _ := r.CubeShape(o) // it was checked when it was declared
	for _, c := range columns {
		if !c.Rows {
			fields = append(fields, batch.Field{Name: c.Name, Type: c.Type})
		}
	}
	return fields
}
