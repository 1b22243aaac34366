package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

func (r *script) insert(st *sql.Insert) error {
	o, err := r.object(st.Name)
	if err != nil {
		return err
	}
	rows, stored := o.Source.(*connect.Stored)
	if !stored || isView(o.Kind) {
		return sql.Errorf(st.Name, "the %s %s gets its rows from its definition", o.Kind, o.Name.Name).
			Hintf("INSERT goes into a table, or a stream with no FROM")
	}
	into, err := positions(rows, st.Columns)
	if err != nil {
		return err
	}
	q := r.newQuery(st.Query, r.catalog.objects)
	if err := r.fetch(q); err != nil {
		return err
	}
	more, err := r.extend(o.Create, rows, into, q)
	if err == nil {
		r.catalog.objects = r.catalog.with(&plan.Object{Create: o.Create, Source: more})
	}
	return err
}

// fetch runs a query whose rows are to be stored.
func (r *script) fetch(q *query) error {
	if err := q.check(); err != nil {
		return err
	}
	limited := false
	q.planned.Root.Walk(func(n *plan.Node) {
		_, limit := n.Op.(*plan.Limit)
		limited = limited || limit && n.Flow.Mode == plan.Appends
	})
	if at := slices.IndexFunc(q.scans, func(s *plan.Scan) bool { return s.Endless }); at >= 0 && !limited {
		return sql.Errorf(q.syntax, "%s never ends, so its rows cannot be stored", q.scans[at].Name).Hintf("add a LIMIT, or use a stream or a view")
	}
	err := r.runNow(q)
	if err == nil && q.hold.result.Revision {
		q.hold.result.Fields = q.hold.result.Fields[:len(q.hold.result.Fields)-1]
	}
	return err
}

// positions returns where the named columns are.
func positions(rows *connect.Stored, columns []sql.Ident) (at []int, err error) {
	var names []string
	for _, f := range rows.Fields {
		names = append(names, f.Name)
	}
	for _, c := range columns {
		i := slices.Index(names, c.Name)
		if i < 0 {
			i = slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, c.Name) })
		}
		if i < 0 {
			return nil, sql.Errorf(c, "%s has no column %s", rows.Name, c.Name).Suggest(c.Name, names)
		} else if slices.Contains(at, i) {
			return nil, sql.Errorf(c, "%s is named twice", c.Name)
		}
		at = append(at, i)
	}
	return at, nil
}

// conversion returns what makes rows of an object from those of a fetched query,
// whose columns go to the positions into or, if that is nil, to all in order.
func conversion(rows *connect.Stored, into []int, q *query) (*expr.Program, error) {
	given, wanted := q.hold.result.Fields, len(rows.Fields)
	if into != nil {
		wanted = len(into)
	}
	if len(given) != wanted {
		return nil, sql.Errorf(q.syntax, "this gives %d columns, and %s takes %d", len(given), rows.Name, wanted)
	}
	var exprs []*expr.Expr
	var layout []int
	for i, f := range rows.Fields {
		e, from := expr.Const(f.Type, nil), i
		if into != nil {
			from = slices.Index(into, i)
		}
		if from >= 0 {
			var err error
			if e, err = expr.Cast(q.settings.Env, expr.Column(from, f.Name, given[from].Type), f.Type, false); err != nil {
				return nil, sql.Errorf(q.syntax, "column %s: %v", f.Name, err)
			}
			layout = append(layout, len(layout))
		}
		exprs = append(exprs, e)
	}
	return expr.Compile(exprs, layout), nil
}

// extend returns an object's rows followed by those of a fetched query: all of
// them or, with an error, none. The rows that it is given stay as they are.
func (r *script) extend(c *sql.Create, rows *connect.Stored, into []int, q *query) (connect.Source, error) {
	program, err := conversion(rows, into, q)
	if err != nil {
		return nil, err
	}
	key, err := positions(rows, c.PrimaryKey)
	if err != nil {
		return nil, err
	}
	keys, unchecked := r.catalog.keys[rows], len(rows.Batches)
	if delete(r.catalog.keys, rows); keys == nil {
		unchecked = 0
	}
	more := &connect.Stored{Name: rows.Name, Fields: rows.Fields, Batches: slices.Clone(rows.Batches)}
	for i, b := range q.hold.batches {
		cols, err := program.Eval(b)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", rows.Name, err)
		}
		more.Batches, q.hold.batches[i] = append(more.Batches, (&batch.Batch{Len: b.Len, Cols: cols}).Clone()), nil
	}
	for _, b := range more.Batches[unchecked:] {
		for i, v := range b.Cols {
			if slices.Contains(v.Nulls, true) && (slices.Contains(key, i) || i < len(c.Columns) && c.Columns[i].NotNull) {
				return nil, fmt.Errorf("%s: column %s cannot be NULL", rows.Name, rows.Fields[i].Name)
			}
		}
		if keys, err = r.addKeys(keys, rows.Name, b, key); err != nil {
			return nil, err
		}
	}
	if n := len(more.Batches); n > 1 && more.Batches[n-2].Len+more.Batches[n-1].Len <= batch.Size {
		joined := more.Batches[n-2].Clone()
		joined.Append(more.Batches[n-1])
		more.Batches = append(more.Batches[:n-2], joined)
	}
	if r.catalog.keys == nil {
		r.catalog.keys = map[connect.Source]*batch.Keys{}
	}
	r.catalog.keys[more] = keys
	return more, nil
}

// addKeys adds the primary keys of some rows to keys, which may be nil. They must all be new.
func (r *script) addKeys(keys *batch.Keys, table string, b *batch.Batch, key []int) (*batch.Keys, error) {
	own := batch.Batch{Len: b.Len}
	for _, i := range key {
		own.Cols = append(own.Cols, b.Cols[i])
	}
	if keys == nil {
		keys = batch.NewKeys(own.Types())
	}
	if len(key) == 0 {
		return keys, nil
	}
	next := int32(keys.Len())
	for row, id := range keys.Insert(nil, own.Cols, batch.Hash(nil, own.Cols, b.Len)) {
		if id != next+int32(row) {
			var values []string
			for _, v := range own.Cols {
				values = append(values, string(format.AppendText(nil, v, row, r.settings.zone)))
			}
			return nil, fmt.Errorf("%s: two rows have the primary key (%s)", table, strings.Join(values, ", "))
		}
	}
	return keys, nil
}
