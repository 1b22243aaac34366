package engine

import (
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
func (r *script) object(name sql.Ident) (*plan.Object, error) {
	if o := r.catalog.find(name.Name); o != nil {
		return o, nil
	}
	var names []string
	for _, o := range r.catalog.objects {
		names = append(names, o.Name.Name)
	}
	return nil, sql.Errorf(name, "there is no stream, table or view %s", name.Name).Suggest(name.Name, names)
}

func (r *script) create(c *sql.Create) (err error) {
	old := r.catalog.find(c.Name.Name)
	switch {
	case old == nil:
	case c.IfNotExists:
		return nil
	case !c.OrReplace:
		return sql.Errorf(c.Name, "there is a %s %s already", old.Kind, old.Name.Name).Hintf("use CREATE OR REPLACE, or another name")
	case old.Kind != c.Kind:
		return sql.Errorf(c.Name, "%s is a %s, so a %s cannot replace it", old.Name.Name, old.Kind, c.Kind).Hintf("drop it first")
	}
	if err := checkDeclaration(c); err != nil {
		return err
	}
	o := &plan.Object{Create: c}
	if c.Kind == sql.TableObject || c.Kind == sql.StreamObject && c.From == nil {
		if o.Source, err = r.firstRows(c); err != nil {
			return err
		}
	}
	objects := r.catalog.with(o)
	if err := r.newQuery(allOf(c.Name), objects).check(); err != nil {
		return err
	}
	if c.Kind == sql.MaterializedViewObject {
		if err := r.newQuery(c.Query, objects).check(); err != nil {
			return err
		}
	}
	for _, user := range r.users(old) {
		if err := r.newQuery(allOf(user.Name), objects).check(); err != nil {
			return sql.Errorf(c.Name, "this would break the %s %s: %v", user.Kind, user.Name.Name, err)
		}
	}
	if r.catalog.objects = objects; old != nil {
		delete(r.catalog.keys, old.Source)
	}
	return nil
}

// checkDeclaration finds the mistakes that planning a use of the object would pass over.
func checkDeclaration(c *sql.Create) error {
	for i, column := range c.Columns {
		if slices.ContainsFunc(c.Columns[:i], func(d *sql.Column) bool { return d.Name.Name == column.Name.Name }) {
			return sql.Errorf(column.Name, "there are two columns named %s", column.Name.Name)
		}
		if column.NotNull && c.Kind == sql.StreamObject && c.From != nil {
			return sql.Errorf(column, "NOT NULL is not supported on a stream that reads a source").Hintf("filter the rows in a view, or use CREATE TABLE")
		}
	}
	for _, option := range c.Options {
		if name := option.Name.Name; isView(c.Kind) {
			return sql.Errorf(option, "a %s takes no options", c.Kind)
		} else if c.From == nil && !slices.Contains([]string{"time", "lateness", "diff", "retain"}, name) {
			return sql.Errorf(option, "a %s with no FROM has no option %s", c.Kind, name).Hintf("its options are time, lateness, diff and retain")
		}
	}
	switch from := c.From; {
	case c.Kind == sql.ViewObject && c.Query.Emit != "":
		return sql.Errorf(c.Name, "a view has no EMIT").Hintf("put it in the query that reads the view, or make the view MATERIALIZED")
	case from == nil && c.Query == nil && len(c.Columns) == 0:
		return sql.Errorf(c.Name, "%s needs columns or a source", c.Name.Name).Hintf("add (name TYPE, ...) or FROM 'path'")
	case from != nil && (from.Window != nil || from.Alias.Name != "" ||
		from.Path == nil && !strings.EqualFold(from.Name.Name, "stdin") && (from.Call == nil || from.Call.Name != "read")):
		return sql.Errorf(from, "a %s is read FROM a path, stdin or read(...), with no alias or window", c.Kind).Hintf("to name a query, use CREATE VIEW")
	}
	return nil
}

// firstRows returns the rows that a stored object starts with.
func (r *script) firstRows(c *sql.Create) (connect.Source, error) {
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
		q = r.newQuery(allOf(c.Name), r.catalog.with(&plan.Object{Create: c}))
	} else if c.Query == nil {
		_, err := positions(rows, c.PrimaryKey)
		return rows, err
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
	return r.extend(c, rows, nil, q)
}

// users returns the views that read an object, which may be nil.
func (r *script) users(o *plan.Object) (users []*plan.Object) {
	for _, v := range r.catalog.objects {
		if o == nil || v == o || !isView(v.Kind) {
			continue
		}
		if q := r.newQuery(v.Query, r.catalog.objects); q.check() == nil && slices.Contains(q.planned.Objects, o) {
			users = append(users, v)
		}
	}
	return users
}

func (r *script) drop(d *sql.Drop) error {
	o, err := r.object(d.Name)
	switch {
	case err != nil && d.IfExists:
		return nil
	case err != nil:
		return err
	case o.Kind != d.Kind:
		return sql.Errorf(d.Name, "%s is a %s", o.Name.Name, o.Kind).Hintf("use DROP %s", strings.ToUpper(string(o.Kind)))
	}
	if users := r.users(o); len(users) > 0 {
		last := users[len(users)-1]
		return sql.Errorf(d.Name, "the %s %s depends on %s", last.Kind, last.Name.Name, o.Name.Name).Hintf("drop that first")
	}
	delete(r.catalog.keys, o.Source)
	r.catalog.objects = slices.DeleteFunc(slices.Clone(r.catalog.objects), named(d.Name.Name))
	return nil
}

func (r *script) subscribe(st *sql.Subscribe) error {
	o, err := r.object(st.Name)
	if err != nil {
		return err
	}
	q := r.newQuery(allOf(st.Name), r.catalog.objects)
	if isView(o.Kind) {
		q.syntax, q.names = o.Query, o.Columns
	}
	return r.enqueue(q)
}
