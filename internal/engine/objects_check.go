package engine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

// checkName reports why a declaration cannot have its name.
func checkName(c *sql.Create, objects []*plan.Object) error {
	switch old := find(objects, c.Name.Name); {
	case old == nil:
	case c.IfNotExists:
		return errNeedless
	case old.System:
		return sql.Errorf(c.Name, "%s is riffle's own", old.Name.Name).Hintf("use another name")
	case !c.OrReplace:
		return sql.Errorf(c.Name, "there is a %s %s already", old.Kind, old.Name.Name).Hintf("use CREATE OR REPLACE, or another name")
	case old.Kind != c.Kind:
		return sql.Errorf(c.Name, "%s is a %s, so a %s cannot replace it", old.Name.Name, old.Kind, c.Kind).Hintf("drop it first")
	}
	return nil
}

// checkAmong reports why an object cannot be added to others.
func (r *script) checkAmong(o *plan.Object, before []*plan.Object) error {
	if err := checkName(o.Create, before); err != nil {
		return err
	}
	after := with(before, o)
	if err := r.checkUse(o, after); err != nil {
		return err
	}
	for _, user := range r.users(find(before, o.Name.Name), before) {
		if err := cmp.Or(r.checkHistory(user, o), r.checkUse(user, after)); err != nil {
			return sql.Errorf(o.Name, "this would break the %s %s: %v", user.Kind, user.Name.Name, err)
		}
	}
	return nil
}

// checkUse reports why one of some objects cannot be used.
func (r *script) checkUse(o *plan.Object, objects []*plan.Object) error {
	if o.Kind == sql.CubeObject {
		return r.newQuery(plan.CubeRows(o.Create), objects).check()
	}
	if o.Kind == sql.SinkObject {
		view, err := lookUp(objects, o.From.Name)
		if err == nil && view.Kind != sql.MaterializedViewObject {
			return sql.Errorf(o.From, "%s is a %s, and a sink reads a materialized view", view.Name.Name, view.Kind).
				Hintf("make one with CREATE MATERIALIZED VIEW name AS SELECT * FROM %s", sql.QuoteName(view.Name.Name))
		}
		return err
	}
	if err := r.newQuery(sql.SelectFrom(o.Name), objects).check(); err != nil || o.Kind != sql.MaterializedViewObject {
		return err
	}
	return r.checkStanding(o.Query, objects)
}

// checkStanding reports why a query cannot be kept running.
func (r *script) checkStanding(syntax *sql.Query, objects []*plan.Object) error {
	q := r.newQuery(syntax, objects)
	if err := q.check(); err != nil {
		return err
	}
	for _, o := range q.planned.Objects {
		if o.System && o.Kind == sql.TableObject && r.config.Host != nil {
			return sql.Errorf(syntax, "%s is worked out when it is read, so it cannot be followed", o.Name.Name).Hintf("use a plain SELECT")
		}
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
		if err := checkShared(c, option); err != nil {
			return err
		}
		if err := checkOption(c, option); err != nil {
			return err
		}
	}
	switch from := c.From; {
	case c.Kind == sql.SinkObject:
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
