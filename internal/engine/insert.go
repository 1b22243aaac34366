package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

// DataError refuses the rows that a statement would store.
type DataError struct {
	Cause Cause
	Err   error
}

// Cause is what is wrong with some rows.
type Cause uint8

// The causes.
const (
	Malformed Cause = iota // a record cannot be read, or a value does not fit its column
	Missing                // a value is NULL that must not be
	Duplicate              // a primary key is taken
	Oversized              // there are too many to take at once
)

// Error implements error.
func (e *DataError) Error() string { return e.Err.Error() }

// Unwrap returns the error that says where and why.
func (e *DataError) Unwrap() error { return e.Err }

// target is a stream or a table that rows are about to be added to.
type target struct {
	*plan.Object
	fields []batch.Field
	into   []int // the field that each of the given columns goes to
	loaded bool  // the rows come in the order of some input, so their numbers mean something
}

// newTarget returns the target for rows of the named columns, or of all if none are.
func newTarget(o *plan.Object, columns []sql.Ident) (t target, err error) {
	t = target{Object: o, fields: o.Source.Info().Fields}
	if t.into, err = positions(o.Name.Name, t.fields, columns); len(columns) == 0 {
		for i := range t.fields {
			t.into = append(t.into, i)
		}
	}
	return t, err
}

func (r *script) target(name sql.Ident, columns []sql.Ident) (target, error) {
	o, err := r.object(name)
	if err != nil {
		return target{}, err
	}
	if o.System || o.Kind != sql.TableObject && (o.Kind != sql.StreamObject || o.From != nil) {
		return target{}, sql.Errorf(name, "the %s %s gets its rows from its definition", o.Kind, o.Name.Name).
			Hintf("INSERT goes into a table, or a stream with no FROM")
	}
	return newTarget(o, columns)
}

// positions returns where the named columns of an object are.
func positions(object string, fields []batch.Field, columns []sql.Ident) (at []int, err error) {
	var names []string
	for _, f := range fields {
		names = append(names, f.Name)
	}
	for _, c := range columns {
		i := format.IndexName(names, c.Name)
		if i < 0 {
			return nil, sql.Errorf(c, "%s has no column %s", object, c.Name).Suggest(c.Name, names)
		} else if slices.Contains(at, i) {
			return nil, sql.Errorf(c, "%s is named twice", c.Name)
		}
		at = append(at, i)
	}
	return at, nil
}

func (r *script) insert(st *sql.Insert) error {
	t, err := r.target(st.Name, st.Columns)
	if err != nil {
		return err
	}
	if st.OnConflict != "" && len(t.PrimaryKey) == 0 {
		return sql.Errorf(st.Name, "%s has no primary key, so no row can conflict with another", t.Name.Name)
	}
	q := r.newQuery(st.Query, r.catalog.objects)
	q.settings.Shedding.Unmarked = true
	if err := r.fetch(q); err != nil {
		return err
	}
	return r.store(t, st.OnConflict, t.fetched(q))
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
	if err := r.runNow(q); err != nil {
		return err
	}
	if q.hold.notify(); q.hold.result.Revision {
		q.hold.result.Fields = q.hold.result.Fields[:len(q.hold.result.Fields)-1]
	}
	return nil
}

// fetched returns what sends the rows of a fetched query, as rows of the target.
func (t target) fetched(q *query) Fill {
	return func(to op.Operator) error {
		given := q.hold.result.Fields
		if len(given) != len(t.into) {
			return sql.Errorf(q.syntax, "this gives %d columns, and %s takes %d", len(given), t.Name.Name, len(t.into))
		}
		to, err := t.converting(q.settings.Env, given, to)
		if err != nil {
			return sql.Errorf(q.syntax, "%v", err)
		}
		batches, env := q.hold.batches, q.hold.session.newEnv(q.job.env.Context, nil)
		return op.NewOutlet(env, to).SendEach(len(batches), func(_, i int) (b *batch.Batch, _ error) {
			b, batches[i] = batches[i], nil
			return b, nil
		})
	}
}

// collector keeps a copy of the rows that it is sent, up to a limit of bytes unless that is 0.
type collector struct {
	op.Discard
	batches      []*batch.Batch
	bytes, limit int64
	claim        func(int64) error
}

func (c *collector) Lane() op.Lane {
	return op.Serial(func(b *batch.Batch) error {
		b = b.Clone()
		if c.batches, c.bytes = append(c.batches, b), c.bytes+int64(b.Bytes()); c.limit > 0 && c.bytes > c.limit {
			return &DataError{Oversized, fmt.Errorf("the rows take more than the memory limit of %s; use a stream, or raise --memory", op.Size(c.limit))}
		}
		return c.claim(c.bytes)
	})
}

func (r *script) collect(fill Fill) ([]*batch.Batch, error) {
	c := &collector{limit: r.config.Memory, claim: Claim(r.ctx)}
	err := fill(c)
	return c.batches, err
}

// store adds to a target all the rows that fill sends, or none.
func (r *script) store(t target, conflict sql.Conflict, fill Fill) error {
	if host := r.config.Host; host != nil && t.Kind == sql.StreamObject {
		return host.Append(r.ctx, t.Object, func(to op.Operator) error { return fill(op.Count(&r.changed, to)) })
	}
	rows, err := r.collect(fill)
	if err != nil {
		return err
	}
	return r.edit(t.Object, func(table *Table) (Change, error) {
		c, err := table.resolve(Change{Inserted: rows}, conflict)
		for _, b := range c.Inserted {
			r.changed += int64(b.Len)
		}
		return c, err
	})
}

// edit applies the change that a function returns.
func (r *script) edit(o *plan.Object, change func(*Table) (Change, error)) error {
	if host := r.config.Host; host != nil {
		return host.Edit(r.ctx, o, change)
	}
	table := r.catalog.tables[o.Create]
	c, err := change(table)
	if err == nil {
		table.Apply(c)
		r.catalog.objects = with(r.catalog.objects, &plan.Object{Create: o.Create, Source: table.Rows})
	}
	return err
}

// Load adds to a stream or a table all the rows of a source, or none, and returns
// their number. open is told the named columns, or all if none are, and returns a
// source with as many. Their types may differ, if they can be cast.
func (s *Session) Load(ctx context.Context, name sql.Ident, columns []sql.Ident, open func([]batch.Field) (connect.Source, error)) (int64, error) {
	return s.script(ctx, nil, func(r *script) error { return r.load(name, columns, open) })
}

func (r *script) load(name sql.Ident, columns []sql.Ident, open func([]batch.Field) (connect.Source, error)) error {
	t, err := r.target(name, columns)
	if err != nil {
		return err
	}
	var wanted []batch.Field
	for _, i := range t.into {
		wanted = append(wanted, t.fields[i])
	}
	source, err := open(wanted)
	if err != nil {
		return err
	}
	given := source.Info().Fields
	if t.loaded = true; source.Info().Endless || len(given) != len(wanted) {
		return sql.Errorf(name, "%s takes a source that ends, with %d columns", t.Name.Name, len(wanted))
	}
	return r.store(t, "", func(to op.Operator) error {
		to, err := t.converting(r.exprEnv(), given, to)
		if err != nil {
			return sql.Errorf(name, "%v", err)
		}
		ctx, refuse := context.WithCancelCause(r.ctx)
		defer refuse(nil)
		err = r.drain(ctx, &Upstream{Source: source}, func(x connect.Reject) { refuse(&DataError{Malformed, x.Reason}) }, to)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	})
}
