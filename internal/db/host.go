package db

import (
	"context"

	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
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
func (d *DB) planned(cubeOf func(*object) *plan.StoredCube) []*plan.Object {
	objects := d.systemTables()
	for _, o := range d.all() {
		objects = append(objects, &plan.Object{Create: o.create, Source: o.rows(), Cube: cubeOf(o), Global: o.Global != "", System: o.body == d.rejects})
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

// Declare implements engine.Host.
func (h host) Declare(ctx context.Context, d *engine.Declaration) error {
	old := find(h.all(), d.Name.Name)
	if old != nil && d.OrReplace && old.create.Kind == d.Kind && (old.Global != "") != (d.Global != nil) {
		return sql.Errorf(d.Name, "a global view and a local one cannot replace each other").Hintf("drop %s first", sql.QuoteName(old.name()))
	}
	switch {
	case h.sites == nil:
		return h.declare(ctx, d)
	case d.Global != nil:
		if err := d.Check(h.Objects(ctx)); err != nil {
			return err
		}
		return h.sites.Declare(ctx, d.Name.Name, sql.Format(d.Create), d.Global, d.OrReplace)
	case plan.IsShared(d.Create) && d.Fields != nil && (old == nil || d.OrReplace):
		if err := h.sites.Admit(ctx, d.Outline()); err != nil {
			return err
		}
	}
	defer h.sites.Changed(ctx)
	return h.declare(ctx, d)
}

// Drop implements engine.Host.
func (h host) Drop(ctx context.Context, name string, check engine.Check) error {
	if h.sites == nil {
		return h.drop(name, check)
	}
	if o := find(h.all(), name); o != nil && o.Global != "" {
		if err := check(h.Objects(ctx)); err != nil {
			return err
		}
		return h.sites.Withdraw(ctx, name)
	}
	defer h.sites.Changed(ctx)
	return h.drop(name, check)
}
