package engine

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

func isView(kind sql.ObjectKind) bool {
	return kind == sql.ViewObject || kind == sql.MaterializedViewObject
}

// object returns the object of a name, which must exist.
func (r *script) object(name sql.Ident) (*plan.Object, error) { return lookUp(r.catalog.objects, name) }

func lookUp(objects []*plan.Object, name sql.Ident) (*plan.Object, error) {
	if o := find(objects, name.Name); o != nil {
		return o, nil
	}
	var names []string
	for _, o := range objects {
		names = append(names, o.Name.Name)
	}
	return nil, sql.Errorf(name, "there is no stream, table or view %s", name.Name).Suggest(name.Name, names)
}

// errNeedless ends a statement that IF EXISTS or IF NOT EXISTS has made needless.
var errNeedless = errors.New("there is nothing to do")

func unlessNeedless(err error) error {
	if errors.Is(err, errNeedless) {
		return nil
	}
	return err
}

func (r *script) create(c *sql.Create) (err error) {
	if err := cmp.Or(checkName(c, r.catalog.objects), checkDeclaration(c)); err != nil {
		return unlessNeedless(err)
	}
	o, d := &plan.Object{Create: c}, &Declaration{Create: c, Settings: r.changedSettings()}
	d.Check = func(objects []*plan.Object) error {
		if d.Fields != nil {
			o.Source = &connect.Stored{Name: c.Name.Name, Fields: d.Fields}
		}
		d.Users = nil
		for _, user := range r.users(find(objects, c.Name.Name), objects) {
			d.Users = append(d.Users, user.Name.Name)
		}
		return r.checkAmong(o, objects)
	}
	if c.Kind == sql.CubeObject {
		return r.createCube(o, d)
	}
	if d.Global, err = r.globalView(c); err != nil {
		return err
	}
	var table *Table
	if c.Kind == sql.TableObject || c.Kind == sql.StreamObject && c.From == nil {
		if table, err = r.firstRows(c); err != nil {
			return err
		}
		d.Fields, d.Rows = table.Rows.Fields, table.Rows.Batches
	}
	switch host := r.config.Host; {
	case host != nil && c.Kind == sql.StreamObject && c.From != nil:
		return unlessNeedless(r.declareSourced(d))
	case host != nil:
		return unlessNeedless(host.Declare(r.ctx, d))
	}
	if err := d.Check(r.catalog.objects); err != nil {
		return err
	}
	r.catalog.forget(c.Name.Name)
	if table != nil {
		o.Source, r.catalog.tables[c] = table.Rows, table
	}
	if c.Kind == sql.SinkObject {
		if err := r.startSink(c); err != nil {
			return err
		}
	}
	r.catalog.objects = with(r.catalog.objects, o)
	return nil
}

// forget lets go of the rows of an object that is dropped or replaced.
func (c *catalog) forget(name string) {
	if o := find(c.objects, name); o != nil {
		delete(c.tables, o.Create)
	}
}

// firstRows returns the rows that a stored object starts with.
func (r *script) firstRows(c *sql.Create) (*Table, error) {
	rows := &connect.Stored{Name: c.Name.Name}
	for _, column := range c.Columns {
		t, err := format.TypeNamed(column.Type)
		if err != nil {
			return nil, sql.Errorf(column.Type, "%v", err)
		}
		rows.Fields = append(rows.Fields, batch.Field{Name: column.Name.Name, Type: t})
	}
	q := r.newQuery(c.Query, r.catalog.objects)
	if c.From != nil {
		q = r.newQuery(sql.SelectFrom(c.Name), with(r.catalog.objects, &plan.Object{Create: c}))
	} else if c.Query == nil {
		return NewTable(c, rows)
	}
	if err := r.fetch(q); err != nil {
		return nil, err
	}
	if rows.Fields == nil {
		for _, f := range q.hold.result.Fields {
			if slices.ContainsFunc(rows.Fields, func(g batch.Field) bool { return g.Name == f.Name }) {
				return nil, sql.Errorf(c.Name, "there are two columns named %s", f.Name).Hintf("rename one with AS")
			}
			if f.Type.Kind == batch.Null {
				f.Type = batch.Text.Type()
			}
			rows.Fields = append(rows.Fields, f)
		}
	}
	table, err := NewTable(c, rows)
	if err != nil {
		return nil, err
	}
	whole, _ := newTarget(&plan.Object{Create: c, Source: rows}, nil) // it names no column
	var first Change
	if first.Inserted, err = r.collect(whole.fetched(q)); err != nil {
		return nil, err
	}
	if first, err = table.resolve(first, ""); err == nil {
		table.Apply(first)
	}
	return table, err
}

// users returns those of some objects that read one, which may be nil.
func (r *script) users(o *plan.Object, objects []*plan.Object) (users []*plan.Object) {
	for _, v := range objects {
		switch {
		case o == nil || v == o:
		case v.Kind == sql.SinkObject && named(v.From.Name.Name)(o):
			users = append(users, v)
		case v.Query != nil && v.Kind != sql.TableObject:
			if q := r.newQuery(DefiningQuery(v.Create), objects); q.check() == nil && slices.Contains(q.planned.Objects, o) {
				users = append(users, v)
			}
		}
	}
	return users
}

func (r *script) drop(d *sql.Drop) error {
	check := func(objects []*plan.Object) error {
		o, err := lookUp(objects, d.Name)
		switch {
		case err != nil && d.IfExists:
			return errNeedless
		case err != nil:
			return err
		case o.System:
			return sql.Errorf(d.Name, "%s is riffle's own", o.Name.Name)
		case o.Kind != d.Kind:
			return sql.Errorf(d.Name, "%s is a %s", o.Name.Name, o.Kind).Hintf("use DROP %s", strings.ToUpper(string(o.Kind)))
		}
		if users := r.users(o, objects); len(users) > 0 {
			last := users[len(users)-1]
			return sql.Errorf(d.Name, "the %s %s depends on %s", last.Kind, last.Name.Name, o.Name.Name).Hintf("drop that first")
		}
		return nil
	}
	if host := r.config.Host; host != nil {
		return unlessNeedless(host.Drop(r.ctx, d.Name.Name, check))
	}
	if err := check(r.catalog.objects); err != nil {
		return unlessNeedless(err)
	}
	r.catalog.forget(d.Name.Name)
	r.catalog.objects = slices.DeleteFunc(slices.Clone(r.catalog.objects), named(d.Name.Name))
	return nil
}
