package engine

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

// script is one call of Run. Its queries are planned at once but run as late as
// they can be, so that those on one source share a pass over it.
type script struct {
	*Session
	ctx     context.Context
	in      io.Reader // the rows of COPY FROM STDIN, unless nil
	out     Output
	changed int64    // the rows that the latest statement stored, changed or deleted
	waiting []*query // whose results have yet to be given, in order
	sinks   []*connect.Sink
}

func (r *script) exec(statement sql.Statement) error {
	if _, reads := statement.(*sql.Query); !reads && r.config.Host != nil {
		if err := r.finish(); err != nil { // a view or a system table is read as it is at its turn
			return err
		}
	}
	r.catalog.reload()
	if err := r.renewCubes(statement); err != nil {
		return err
	}
	r.changed = 0
	switch st := statement.(type) {
	case *sql.Query:
		if r.follows(st) {
			return r.watch(st)
		}
		return r.enqueue(r.newQuery(st, r.catalog.objects))
	case *sql.Subscribe:
		return r.subscribe(st)
	case *sql.Set:
		if err := r.catchUp(); err != nil {
			return err
		}
		r.catalog.forgetFiles()
		if err := r.Set(st.Name.Name, st.Value.Text); err != nil {
			return sql.Errorf(st, "%v", err)
		}
		return nil
	case *sql.Explain:
		return r.explain(st)
	case *sql.Describe:
		return r.describe(st)
	case *sql.Show:
		return r.show(st)
	case *sql.Create:
		return r.create(st)
	case *sql.Insert:
		return r.insert(st)
	case *sql.Update:
		return r.update(st)
	case *sql.Copy:
		return r.copy(st)
	case *sql.Drop:
		return r.drop(st)
	}
	return sql.Errorf(statement, "this statement is not supported")
}

func (r *script) enqueue(q *query) error {
	r.catalog.beforeStdin = r.finishFiles
	err := q.check()
	if r.catalog.beforeStdin = nil; err == nil {
		r.waiting = append(r.waiting, q)
	}
	return err
}

// finishFiles is finish if no query that waits is live, so that a silent pipe does
// not keep back the results that come before its own.
func (r *script) finishFiles() error {
	if slices.ContainsFunc(r.waiting, func(q *query) bool { return q.live }) {
		return nil
	}
	return r.finish()
}

func textFields(names []string) []batch.Field {
	fields := make([]batch.Field, len(names))
	for i, name := range names {
		fields[i] = batch.Field{Name: name, Type: batch.Text.Type()}
	}
	return fields
}

// answer gives a small table of text.
func (r *script) answer(names []string, rows [][]any) {
	fields := textFields(names)
	h := &hold{session: r.Session, out: r.out, result: Result{Fields: fields, Zone: r.settings.zone}, ended: true}
	h.batches = append(h.batches, batch.Of(batch.Types(fields), rows))
	r.waiting = append(r.waiting, &query{hold: h})
}

// finish runs the queries that wait, and gives their results.
func (r *script) finish() error {
	defer func() { r.waiting = nil }()
	for {
		if err := r.deliver(); err != nil {
			return err
		}
		if r.interrupted.Err() != nil {
			return ErrInterrupted
		}
		if len(r.waiting) == 0 {
			return nil
		}
		if err := r.run(r.company()); err != nil {
			return err
		}
	}
}

// deliver gives the whole results whose turn has come.
func (r *script) deliver() error {
	for len(r.waiting) > 0 && r.waiting[0].done() {
		q := r.waiting[0]
		if r.waiting = r.waiting[1:]; q.hidden {
			continue
		}
		if err := cmp.Or(q.hold.release(), q.hold.flush()); err != nil {
			return err
		}
	}
	return nil
}

// company returns the first query that waits, and those that can share its pass.
func (r *script) company() []*query {
	group, first := []*query{r.waiting[0]}, r.waiting[0]
	for _, q := range r.waiting[1:] {
		if !q.done() && first.live == q.live && !first.solitary && !q.solitary && q.joins(group) {
			group = append(group, q)
		}
	}
	return group
}

// catchUp is finish in the middle of a script. If that uses up a pipe, the
// materialized views on it run as well, and keep their latest refreshes.
func (r *script) catchUp() error {
	views := map[*plan.Object]*query{}
	for _, o := range r.catalog.objects {
		if o.Kind != sql.MaterializedViewObject || o.Source != nil || !slices.ContainsFunc(r.waiting, func(q *query) bool { return q.live }) {
			continue
		}
		q := r.newQuery(sql.SelectFrom(o.Name), r.catalog.objects)
		if err := q.check(); err != nil {
			return err
		}
		others := func(s *plan.Scan) bool { return !isPipe(s.Source) && r.catalog.opening(s.Source) == nil }
		if q.live && !slices.ContainsFunc(q.scans, others) && slices.ContainsFunc(r.waiting, q.shares) {
			q.hidden, views[o], r.waiting = true, q, append(r.waiting, q)
		}
	}
	if err := r.finish(); err != nil {
		return err
	}
	for o, q := range views {
		rows := &connect.Stored{Name: o.Name.Name, Fields: q.hold.result.Fields, Batches: q.hold.batches}
		r.catalog.objects = with(r.catalog.objects, &plan.Object{Create: &sql.Create{Kind: o.Kind, Name: o.Name, Columns: o.Columns, Query: o.Query}, Source: rows})
	}
	return nil
}

// runNow runs a checked query whose result is not for the user, and leaves that in its hold.
func (r *script) runNow(q *query) error {
	if q.hidden = true; q.live {
		r.waiting = append(r.waiting, q)
		return r.catchUp()
	}
	aside := &script{Session: r.Session, ctx: r.ctx, waiting: []*query{q}}
	return aside.finish()
}
