package db

import (
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/op"
)

// weigh fails if a view's result passes its memory, or if all views and tables together pass the
// database's and one of this flow is to blame.
func (f *flow) weigh() error {
	used := f.reader.Used()
	var largest *view
	for i, v := range f.views {
		if adapted, known := f.reader.Adapted(i), v.adapted.Load(); known == nil || *known != adapted {
			v.adapted.Store(new(adapted))
		}
		held := v.held.Load()
		used += held
		if v.state.Store(f.reader.Bytes(i) + held); largest == nil || v.state.Load() > largest.state.Load() {
			largest = v
		}
	}
	f.used.Store(used)
	if limit := largest.memory; limit > 0 && largest.state.Load() > limit {
		return &viewError{largest, overMemory("the view passed its memory limit of", limit, largest)}
	}
	if limit := f.db.Memory; limit > 0 && f.db.kept() > limit {
		if v := f.db.mostGrown(); slices.Contains(f.views, v) {
			return &viewError{v, overMemory("the views and tables together passed the memory limit of", limit, v)}
		}
	}
	return nil
}

// mostGrown returns the running view that has grown most since a view was last made, or
// nil. So a newcomer that does not fit fails, and not a larger view that did.
func (d *DB) mostGrown() (most *view) {
	growth := func(v *view) int64 { return v.state.Load() - v.established.Load() }
	for _, v := range bodies[*view](d.all()) {
		if v.flow.Load() != nil && (most == nil || growth(v) > growth(most)) {
			most = v
		}
	}
	return most
}

// kept returns the memory that the views and the tables hold.
func (d *DB) kept() (bytes int64) {
	for _, f := range d.running() {
		bytes += f.used.Load()
	}
	for _, o := range d.all() {
		if t, ok := o.body.(*table); ok {
			bytes += t.latest.Load().bytes()
		}
	}
	return bytes
}

// room reports why a change that leaves a table with more rows cannot be made.
func (d *DB) room(c engine.Change) error {
	growth := -len(c.Deleted)
	for _, b := range c.Inserted {
		growth += b.Len
	}
	if d.Memory == 0 || growth <= 0 || d.kept()+bytesOf(c.Inserted) <= d.Memory {
		return nil
	}
	return &engine.DataError{Cause: engine.Oversized,
		Err: fmt.Errorf("with these rows the views and tables would pass the memory limit of %s; use a stream, or raise --memory", op.Size(d.Memory))}
}

// mostAtOnce returns the most bytes of records that one write, or one step of a view, may make.
func (d *DB) mostAtOnce() int64 {
	if d.Memory == 0 {
		return 4 << 30
	}
	return min(d.Memory/2, 4<<30)
}

func overMemory(what string, limit int64, v *view) error {
	return fmt.Errorf("%s %s, with %s in %s: give it a shorter window, fewer groups or an approximate aggregate, or raise the limit",
		what, op.Size(limit), op.Size(v.state.Load()), v.name())
}
