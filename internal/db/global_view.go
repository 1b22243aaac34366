package db

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/store"
)

// GlobalViews returns the id of each global view that the database has a copy of.
func (d *DB) GlobalViews() (ids []string) {
	for _, o := range d.all() {
		if o.Global != "" {
			ids = append(ids, o.Global)
		}
	}
	return ids
}

func (d *DB) globalView(id string) *view {
	if at := slices.IndexFunc(d.all(), func(o *object) bool { return o.Global == id }); at >= 0 {
		return d.all()[at].body.(*view)
	}
	return nil
}

func anyway([]*plan.Object) error { return nil }

// AddGlobal makes the copy of a global view, in place of any other global view of its name.
func (d *DB) AddGlobal(id, text string, query *engine.Global) error {
	planned, result, err := query.Plan(d.sites.Site())
	if err != nil {
		return err
	}
	def := definition{ID: d.lastID.Add(1), SQL: text, Settings: query.Settings, Fields: result.Fields, Mode: plan.Snapshots, Revision: result.Revision,
		Born: d.clock.now(), Global: id, Reads: planned.Stream()}
	named, err := d.parseObject(def)
	if err != nil {
		return err
	}
	a := d.newAmendment()
	defer a.close()
	return a.amend(anyway, func() error {
		def.Log = def.ID
		if old := find(a.objects, named.name()); old != nil && old.Global == "" {
			return fmt.Errorf("the global view %s cannot be read here, since this site has a %s of that name", named.name(), old.create.Kind)
		} else if old != nil && a.succeed(old.body.(*view), &def) != nil {
			a.dropSinks(old.body.(*view))
		} else if def.Replaced != nil {
			def.Replaced.Position = math.MaxInt64 // its position is at the hub, where it says nothing of the rows
		}
		o, err := a.make(def, named.create)
		if err == nil {
			a.put(o)
		}
		return err
	})
}

// dropSinks removes the sinks of a view that another site has dropped or changed.
func (a *amendment) dropSinks(v *view) {
	for _, s := range v.sinks() {
		a.Log.Warn("a sink is dropped with the global view that it read", "sink", s.name(), "view", v.name())
		a.remove(find(a.objects, s.name()))
	}
}

// RemoveGlobal drops the copy of a global view, if there is one.
func (d *DB) RemoveGlobal(id string) error {
	a := d.newAmendment()
	defer a.close()
	return a.amend(anyway, func() error {
		if v := d.globalView(id); v != nil {
			a.dropSinks(v)
			a.remove(v.object)
		}
		return nil
	})
}

// GlobalRefresh is one result of a global view.
type GlobalRefresh struct {
	Number        int64 // rises from one to the next
	End, Revision int64
	Rows          []*batch.Batch
	Err           error // in place of rows
}

// Publish gives a refresh to the copy of a global view, unless that has had it. After a crash
// the copy is as it was at its checkpoint, and takes the later ones again.
func (d *DB) Publish(id string, r GlobalRefresh) (err error) {
	d.declaring.Lock()
	defer d.declaring.Unlock()
	v := d.globalView(id)
	if v == nil || r.Number <= v.reached.Position || d.ctx.Err() != nil {
		return nil
	}
	v.out.begin(false)
	if r.Err == nil {
		lane := v.out.Lane()
		for _, b := range r.Rows {
			err = cmp.Or(err, op.Send(lane, b))
		}
		err = cmp.Or(err, v.out.End(op.Step{Refresh: true, Clock: r.End}))
	}
	if err = cmp.Or(err, v.publish(r.Number)); err != nil {
		return err
	}
	v.mu.Lock()
	if r.End >= v.reached.Clock {
		if v.failure = nil; r.Err != nil {
			v.failure = fmt.Errorf("the latest refresh of %s failed: %w", v.name(), r.Err)
		}
	}
	v.state.Store(v.held.Load())
	v.mu.Unlock()
	if v.owesSinks() {
		return v.saveGlobal()
	}
	return nil
}

// saveGlobal takes a checkpoint of a global view if it has changed. The caller holds declaring.
func (v *view) saveGlobal() error {
	before, now := v.saved(), saved{Output: v.log.Last()}
	if now.Position = max(before.Position, v.needs.Load()); now.Position == before.Position && now.Output == before.Output {
		return nil
	}
	return v.db.snapshot(before.Snapshot, v.section(), v.Persist, func(m *manifest, s store.Snapshot) {
		now.Snapshot = s
		m.save(v.ID, now)
	})
}
