package engine

import (
	"cmp"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

// numbered names both a table whose rows have their positions, and that column. No script can.
const numbered = "\x00position"

// update runs UPDATE or DELETE as a query for the rows concerned: their new values
// and their positions.
func (r *script) update(st *sql.Update) error {
	var columns []sql.Ident
	for _, o := range st.Set {
		columns = append(columns, o.Name)
	}
	t, err := r.target(st.Name, columns)
	if err != nil {
		return err
	}
	if t.Kind != sql.TableObject {
		return sql.Errorf(st.Name, "%s is a stream, whose rows never change", t.Name.Name).Hintf("UPDATE and DELETE are for tables")
	}
	return r.edit(t.Object, func(table *Table) (c Change, err error) {
		objects := append(with(r.catalog.objects, &plan.Object{Create: t.Create, Source: table.Rows}), withPositions(table.Rows))
		q := r.newQuery(t.concerned(st), objects)
		if err := r.fetch(q); err != nil {
			return c, err
		}
		for _, b := range q.hold.batches {
			c.Deleted = append(c.Deleted, b.Cols[len(b.Cols)-1].Ints...)
		}
		slices.Sort(c.Deleted)
		c.Deleted = slices.Compact(c.Deleted)
		if r.changed = int64(len(c.Deleted)); st.Set == nil {
			return c, nil
		}
		whole, _ := newTarget(t.Object, nil) // it names no column
		q.hold.result.Fields = q.hold.result.Fields[:len(t.fields)]
		if c.Inserted, err = r.collect(whole.fetched(q)); err != nil {
			return c, err
		}
		return table.resolve(c, "")
	})
}

func (t target) concerned(st *sql.Update) *sql.Query {
	var columns []sql.Ident
	for _, f := range t.fields {
		if st.Set != nil {
			columns = append(columns, sql.Ident{Span: st.Name.Span, Name: f.Name})
		}
	}
	name := sql.Ident{Span: st.Name.Span, Name: numbered}
	q := sql.SelectFrom(name, append(columns, name)...)
	body := q.Body.(*sql.Select)
	for i, o := range st.Set {
		body.Items[t.into[i]].Expr = o.Value
	}
	body.From.(*sql.Table).Alias, body.Where, q.Span = cmp.Or(st.Alias, st.Name), st.Where, st.Span
	return q
}

func withPositions(rows *connect.Stored) *plan.Object {
	wider := &connect.Stored{Name: rows.Name, Fields: append(slices.Clip(rows.Fields), batch.Field{Name: numbered, Type: batch.Int.Type()})}
	next := int64(0)
	for _, b := range rows.Batches {
		v := batch.NewVector(batch.Int.Type())
		v.Reset(b.Len)
		for i := range v.Ints {
			v.Ints[i], next = next, next+1
		}
		wider.Batches = append(wider.Batches, &batch.Batch{Len: b.Len, Cols: append(slices.Clip(b.Cols), v)})
	}
	return &plan.Object{Create: &sql.Create{Kind: sql.TableObject, Name: sql.Ident{Name: numbered}}, Source: wider}
}
