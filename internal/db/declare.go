package db

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
	"github.com/riffledb/riffle/internal/store"
)

// host is the database as one session has it.
type host struct {
	*DB
	config  engine.Config
	receipt func() record // of the push that the session makes, or nil
}

// Objects implements engine.Host.
func (h host) Objects(ctx context.Context) []*plan.Object {
	return h.planned(func(o *object) *plan.StoredCube { return o.freshCube(ctx) })
}

// planned returns the objects, with the cubes as cubeOf gives them.
func (h host) planned(cubeOf func(*object) *plan.StoredCube) []*plan.Object {
	objects := h.systemTables()
	for _, o := range h.all() {
		objects = append(objects, &plan.Object{Create: o.create, Source: o.rows(), Cube: cubeOf(o), Global: o.Global != "", System: o.body == h.rejects})
	}
	return objects
}

// Append implements engine.Host.
func (h host) Append(ctx context.Context, o *plan.Object, fill engine.Fill) error {
	s, err := bodyOf[*stream](h.DB, o.Create)
	if err != nil {
		return err
	}
	return s.add(ctx, fill, h.receipt)
}

// Edit implements engine.Host.
func (h host) Edit(ctx context.Context, o *plan.Object, edit func(*engine.Table) (engine.Change, error)) error {
	t, err := bodyOf[*table](h.DB, o.Create)
	if err != nil {
		return err
	}
	return t.edit(ctx, edit)
}

// amendment is a change to the catalog that is being prepared.
type amendment struct {
	*DB
	objects []*object // as they will be
	added   []*object
	removed []*object
	saved   map[int64]saved // what those added start with
	stopped []*flow
	joined  map[*flow]*view
	// undo and done are called if the amendment fails, and in any case.
	undo, done []func()
}

// amend changes the catalog, all at once or not at all.
func (h host) amend(a *amendment, check engine.Check, change func() error) (err error) {
	h.declaring.Lock()
	defer h.declaring.Unlock()
	if h.ctx.Err() != nil {
		return ErrClosed
	}
	a.objects, a.joined = slices.Clone(h.all()), map[*flow]*view{}
	if err = check(h.planned((*object).storedCube)); err == nil {
		err = change()
	}
	if err == nil {
		err = a.checkInputs()
	}
	if err == nil {
		err = h.commit(a.edit)
	}
	if err != nil {
		for _, undo := range a.undo {
			undo()
		}
		for _, f := range a.stopped {
			f.resume(f.views)
		}
		return err
	}
	a.apply()
	return nil
}

// checkInputs reports a view that would be left without a stream or a table that it reads.
// A Check cannot tell what a view reads if it cannot plan it, as when a file of its has gone.
func (a *amendment) checkInputs() error {
	for _, gone := range a.removed {
		for _, o := range a.objects {
			if slices.Contains(o.Inputs, gone.ID) {
				return &sql.Error{Msg: fmt.Sprintf("the %s %s depends on %s", o.create.Kind, o.name(), gone.name()), Hint: "drop that first"}
			}
		}
	}
	return nil
}

func (a *amendment) edit(m *manifest) {
	before := m.Objects
	m.Objects = make([]entry, len(a.objects))
	for i, o := range a.objects {
		m.Objects[i] = entry{o.definition, a.saved[o.ID]}
		if at := slices.IndexFunc(before, func(e entry) bool { return e.ID == o.ID }); at >= 0 {
			m.Objects[i].Saved = before[at].Saved
		}
	}
}

// apply makes the running database agree with the manifest.
func (a *amendment) apply() {
	a.DB.objects.Store(&a.objects)
	for _, o := range a.removed {
		o.close(fmt.Errorf("%s has been dropped or replaced", o.name()))
	}
	if len(bodies[*view](a.added)) > 0 {
		for _, v := range bodies[*view](a.objects) {
			v.established.Store(max(v.established.Load(), v.state.Load()))
		}
	}
	var placed []*view
	for _, f := range a.stopped {
		if f.views = f.without(bodies[*view](a.removed)...); a.joined[f] != nil {
			f.join(a.joined[f])
			placed = append(placed, a.joined[f])
		} else {
			f.resume(f.views)
		}
	}
	for _, o := range a.added {
		if v, ok := o.body.(*view); !ok {
			_ = o.start() // only a view's can fail, and a new one has nothing to cut
		} else if v.Global == "" && !slices.Contains(placed, v) {
			group := slices.DeleteFunc(bodies[*view](a.added), func(other *view) bool { return other != v && !v.twins(other) })
			a.newFlow(group, history{born: v.Born}).launch(nil)
			placed = append(placed, group...)
		}
	}
}

// put adds an object, in the place of any of its name.
func (a *amendment) put(o *object) {
	a.added = append(a.added, o)
	if old := find(a.objects, o.name()); old != nil {
		a.objects[slices.Index(a.objects, old)], a.removed = o, append(a.removed, old)
	} else {
		a.objects = append(a.objects, o)
	}
}

// halt stops the flow of a view, if it is running.
func (a *amendment) halt(v *view) {
	if f := v.flow.Load(); f != nil && !slices.Contains(a.stopped, f) {
		f.stop()
		a.stopped = append(a.stopped, f)
	}
}

// drop removes an object of this site's own.
func (h host) drop(name string, check engine.Check) error {
	a := &amendment{DB: h.DB}
	return h.amend(a, check, func() error {
		o := find(a.objects, name)
		if v, ok := o.body.(*view); ok {
			a.halt(v)
		}
		a.remove(o)
		return nil
	})
}

// declare adds an object of this site's own.
func (h host) declare(ctx context.Context, d *engine.Declaration) error {
	a := &amendment{DB: h.DB, saved: map[int64]saved{}}
	defer func() {
		for _, done := range a.done {
			done()
		}
	}()
	def := definition{ID: h.lastID.Add(1), SQL: sql.Format(d.Create), Settings: d.Settings, Fields: d.Fields}
	if d.Kind == sql.CubeObject {
		return h.declareCube(ctx, a, def, d)
	}
	var o *object
	var err error
	if d.Kind != sql.MaterializedViewObject {
		if o, err = a.prepare(def, d); err != nil {
			return err
		}
	}
	err = h.amend(a, d.Check, func() error {
		if o == nil {
			err = a.putView(ctx, def, d.Create, len(d.Users) == 0)
		} else if a.put(o); d.Kind == sql.SinkObject {
			a.saved[o.ID], err = o.body.(*sink).begin(ctx, a)
		}
		if err != nil {
			return err
		}
		return a.restart(ctx, d.Users)
	})
	if err == nil && h.config.Notice != nil {
		for _, user := range bodies[*view](a.added[1:]) {
			h.config.Notice(fmt.Sprintf("%s reads %s, so it starts again from the rows retained", user.name(), d.Name.Name))
		}
	}
	return err
}

// restart has the materialized views among the users of what is replaced start again.
func (a *amendment) restart(ctx context.Context, users []string) (err error) {
	for _, name := range users {
		if user := find(a.objects, name); err == nil && user.Global == "" && user.create.Kind == sql.MaterializedViewObject {
			err = a.putView(ctx, definition{ID: a.lastID.Add(1), SQL: user.SQL, Settings: user.Settings}, user.create, false)
		}
	}
	return err
}

// prepare makes an object that is no materialized view, and stores its first rows.
func (a *amendment) prepare(def definition, d *engine.Declaration) (*object, error) {
	if d.Kind == sql.StreamObject || d.Kind == sql.TableObject {
		def.Log = def.ID
	}
	if d.Feed != nil {
		def.Time, def.Weight = d.Feed.Info().Time, d.Feed.Info().Weight
	}
	o, err := a.make(def, d.Create)
	if err != nil {
		return nil, err
	}
	switch b := o.body.(type) {
	case *table:
		w := a.folder.NewSnapshot(store.Snapshot{})
		a.done = append(a.done, w.Abandon)
		err = saveSection(w, "table", b.persist(&d.Rows))
		made, finished := w.Finish()
		a.saved[o.ID], err = saved{Snapshot: made}, cmp.Or(err, finished, b.startWith(d.Rows, 0))
	case *stream:
		if d.Fill != nil {
			err = b.fill(d.Fill)
		} else if d.Feed != nil {
			a.done = append(a.done, b.ingest.abandon)
			err = b.ingest.begin(d.Feed)
		}
	}
	return o, err
}

// make is newObject, whose log is deleted unless the manifest comes to name it.
func (a *amendment) make(def definition, c *sql.Create) (*object, error) {
	if def.Log != 0 {
		log, err := a.folder.Log(def.Log)
		if err != nil {
			return nil, err
		}
		a.done = append(a.done, log.Abandon)
	}
	return a.newObject(def, c)
}

// putView adds a materialized view, which joins the flow of others if it is sociable.
func (a *amendment) putView(ctx context.Context, def definition, c *sql.Create, sociable bool) error {
	inputs, err := a.plan(ctx, &def, c)
	if err != nil {
		return err
	}
	def.Log, def.Born = def.ID, a.clock.settled(inputs)
	for _, other := range bodies[*view](a.added) { // so that views which start again together can share a flow
		if slices.Equal(other.inputs, inputs) {
			def.Born = other.Born
		}
	}
	if old := find(a.objects, c.Name.Name); old != nil && c.Kind != sql.CubeObject {
		if err := a.succeed(old.body.(*view), &def); err != nil {
			return err
		}
	}
	o, err := a.make(def, c)
	if err != nil {
		return err
	}
	v := o.body.(*view)
	v.inputs = inputs
	if a.put(o); sociable {
		if f := a.company(v); f != nil {
			v.Made, v.Born, a.joined[f], a.stopped = v.Born, f.born, v, append(a.stopped, f)
		}
	}
	return nil
}

// plan finds what a view reads and gives.
func (a *amendment) plan(ctx context.Context, def *definition, c *sql.Create) ([]*input, error) {
	query := engine.Standing{Query: engine.DefiningQuery(c), Names: c.Columns, Options: c.Options, Settings: def.Settings}
	query.Out = func(r engine.Result) op.Operator {
		def.Fields, def.Mode, def.Revision = r.Fields, r.Mode, r.Revision
		return op.Discard{}
	}
	config := a.flowConfig(a.Memory)
	config.Open = func(string) connect.Source {
		def.Unrepeatable = true
		return nil
	}
	f, err := engine.NewFlow(ctx, config, standingObjects(ctx, a.objects, 0), []engine.Standing{query})
	if err != nil {
		return nil, err
	}
	def.Unrepeatable = def.Unrepeatable || f.FollowsCube()
	inputs := inputsOf(f, a.objects)
	for _, in := range inputs {
		def.Inputs = append(def.Inputs, in.ID)
	}
	return inputs, nil
}

// succeed has a new view carry on the log of the one that it replaces, so that sinks go
// on from where they are.
func (a *amendment) succeed(old *view, def *definition) error {
	a.halt(old)
	if sinks := old.sinks(); len(sinks) == 0 {
		return nil
	} else if old.Mode != def.Mode || !batch.RowOf(old.Fields...).Equal(batch.RowOf(def.Fields...)) {
		return &sql.Error{Msg: fmt.Sprintf("this would change the columns that the sink %s gets from %s", sinks[0].name(), old.name()), Hint: "drop the sink first"}
	}
	last := old.log.Last()
	reached, err := old.withdraw()
	if before := old.Replaced; before != nil { // it may not have caught up with the one that it replaced
		reached = progress{max(reached.Position, before.Position), max(reached.Clock, before.Clock)}
	}
	a.undo = append(a.undo, func() { old.reinstate(last) })
	def.Log, def.From, def.Replaced = old.Log, old.log.Last(), &reached
	a.saved[def.ID] = saved{Output: def.From}
	return err
}
