package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

func (r *script) subscribe(st *sql.Subscribe) error {
	q, host := r.newQuery(cmp.Or(st.Query, sql.SelectFrom(st.Name)), r.catalog.objects), r.config.Host
	if st.Query == nil {
		switch o, err := r.object(st.Name); {
		case err != nil:
			return err
		case host != nil && o.Kind == sql.MaterializedViewObject:
			return r.follow(func(ctx context.Context, out Output) error { return host.Subscribe(ctx, o, out) })
		case host == nil && isView(o.Kind):
			q.syntax, q.names = o.Query, o.Columns
			own, err := q.overload.with(o.Options, r.config.Memory)
			if q.overloaded(own, r.config.Budget); err != nil {
				return err
			}
		}
	}
	if r.hosted(q.syntax) {
		return r.watch(q.syntax)
	}
	return r.enqueue(q)
}

// follow gives a result that goes on until the session is interrupted.
func (r *script) follow(run func(context.Context, Output) error) error {
	if err := r.finish(); err != nil {
		return err
	}
	ctx, cancel := r.interruptible(r.ctx)
	defer cancel()
	err := run(ctx, func(result Result) (Sink, error) {
		sink, err := r.out(result)
		return counting{sink, &r.progress}, err
	})
	if r.ctx.Err() == nil && r.interrupted.Err() != nil {
		return ErrInterrupted
	}
	return err
}

func (r *script) watch(q *sql.Query) error {
	if r.readsGlobal(q) {
		return r.followGlobal(q)
	}
	if err := r.checkStanding(q, r.catalog.objects); err != nil {
		return err
	}
	return r.follow(func(ctx context.Context, out Output) error {
		return r.config.Host.Watch(ctx, Standing{Query: q, Settings: r.changedSettings()}, out)
	})
}

// counting counts the rows of a result.
type counting struct {
	Sink
	progress *progress
}

func (c counting) Lane() op.Lane {
	return op.CountLane(c.Sink.Lane(), func(rows int64) { c.progress.rowsOut.Add(rows) })
}

// follows reports whether a query goes on with the rows that a host is yet to get.
func (r *script) follows(q *sql.Query) bool { return q.Emit != "" && r.hosted(q) }

// hosted reports whether a query reads rows that a host keeps.
func (r *script) hosted(syntax *sql.Query) bool {
	q := r.newQuery(syntax, r.catalog.objects)
	return r.config.Host != nil && q.check() == nil &&
		slices.ContainsFunc(q.planned.Objects, func(o *plan.Object) bool { return o.Source != nil || o.Cube != nil && o.Cube.Growing })
}
