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
	"github.com/riffledb/riffle/internal/sql"
)

// drop removes an object of this site's own.
func (h host) drop(name string, check engine.Check) error {
	a := h.newAmendment()
	defer a.close()
	return a.amend(check, func() error {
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
	a := h.newAmendment()
	defer a.close()
	def := definition{ID: h.lastID.Add(1), SQL: sql.Format(d.Create), Settings: d.Settings, Fields: d.Fields}
	if d.Kind == sql.CubeObject {
		return a.declareCube(ctx, def, d)
	}
	var o *object
	var err error
	if d.Kind != sql.MaterializedViewObject {
		if o, err = a.prepare(def, d); err != nil {
			return err
		}
	}
	err = a.amend(d.Check, func() error {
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
	if d.Upstream != nil {
		def.Time, def.Weight = d.Upstream.Info().Time, d.Upstream.Info().Weight
	}
	o, err := a.make(def, d.Create)
	if err != nil {
		return nil, err
	}
	switch b := o.body.(type) {
	case *table:
		made, failed := a.newSnapshot(tableSection, b.persist(&d.Rows))
		a.saved[o.ID], err = saved{Snapshot: made}, cmp.Or(failed, b.startWith(d.Rows, 0))
	case *stream:
		if d.Fill != nil {
			err = b.fill(d.Fill)
		} else if d.Upstream != nil {
			a.done = append(a.done, b.ingest.abandon)
			err = b.ingest.begin(d.Upstream)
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
