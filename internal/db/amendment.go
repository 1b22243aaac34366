package db

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/sql"
	"github.com/riffledb/riffle/internal/store"
)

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

func (d *DB) newAmendment() *amendment { return &amendment{DB: d, saved: map[int64]saved{}} }

// close deletes what the amendment has written, unless the manifest has come to name it.
func (a *amendment) close() {
	for _, done := range a.done {
		done()
	}
}

// newSnapshot stores the one section that a new object starts with.
func (a *amendment) newSnapshot(name string, persist func(*batch.Codec)) (store.Snapshot, error) {
	w := a.folder.NewSnapshot(store.Snapshot{})
	a.done = append(a.done, w.Abandon)
	err := saveSection(w, name, persist)
	made, failed := w.Finish()
	return made, cmp.Or(err, failed)
}

// amend changes the catalog, all at once or not at all.
func (a *amendment) amend(check engine.Check, change func() error) (err error) {
	a.declaring.Lock()
	defer a.declaring.Unlock()
	if a.ctx.Err() != nil {
		return ErrClosed
	}
	a.objects, a.joined = slices.Clone(a.all()), map[*flow]*view{}
	if err = check(a.planned((*object).storedCube)); err == nil {
		err = change()
	}
	if err == nil {
		err = a.checkInputs()
	}
	if err == nil {
		err = a.commit(a.edit)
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
	before := *m
	m.Objects = make([]entry, len(a.objects))
	for i, o := range a.objects {
		m.Objects[i] = entry{o.definition, a.saved[o.ID]}
		if at := before.index(o.ID); at >= 0 {
			m.Objects[i].Saved = before.Objects[at].Saved
		}
	}
}

// apply makes the running database agree with the manifest.
func (a *amendment) apply() {
	a.DB.objects.Store(&a.objects)
	for _, o := range a.removed {
		o.close(o.gone())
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

func (a *amendment) remove(o *object) {
	a.objects, a.removed = slices.DeleteFunc(a.objects, func(other *object) bool { return other == o }), append(a.removed, o)
}
