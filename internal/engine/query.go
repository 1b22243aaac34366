package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
	"github.com/riffledb/riffle/internal/window"
)

// query is one query being run.
//
// Two things about a file are guessed so that one pass is usually enough: the
// types of its columns, from its first rows, and that it is nearly in time order.
// While the results are held back, a wrong guess only makes the query start again.
type query struct {
	*Session
	ctx      context.Context
	syntax   *sql.Query
	settings plan.Settings
	// disordered is set once the guess about order has failed.
	disordered bool
	least      map[int][]int64 // by file clock: what a survey found
}

func (s *Session) newQuery(ctx context.Context, syntax *sql.Query) *query {
	settings := plan.Settings{Env: expr.Env{Zone: s.settings.zone, Now: now()}, Lateness: s.settings.lateness, Watched: s.config.Watched}
	return &query{Session: s, ctx: ctx, syntax: syntax, settings: settings, least: map[int][]int64{}}
}

func (q *query) plan() (*plan.Query, error) { return plan.Plan(q.syntax, &q.catalog, q.settings) }

func (s *Session) query(ctx context.Context, syntax *sql.Query, out Output) error {
	q := s.newQuery(ctx, syntax)
	for {
		again, err := q.attempt(out)
		if again {
			continue
		}
		if err == nil && s.interrupted.Err() != nil {
			return ErrInterrupted
		}
		return err
	}
}

// attempt runs the query, and reports whether it failed in a way that another attempt will mend.
func (q *query) attempt(out Output) (again bool, err error) {
	planned, err := q.plan()
	if err != nil {
		return false, err
	}
	h := &hold{session: q.Session}
	j := q.newJob(q.ctx, h.reject)
	j.add(planned.Root, h)
	live := slices.ContainsFunc(j.feeds(), (*feed).isLive)
	h.env, j.pastReturn, j.flush = j.env, h.release, h.flush
	h.confirm = func() error { return q.confirmOrder(planned, j) }
	h.open = func() (Sink, error) {
		for _, notice := range planned.Notices {
			q.config.Notice(notice)
		}
		return out(Result{Fields: planned.Fields, Zone: q.settings.Env.Zone, Revision: planned.Revision, Redraw: planned.Redraw})
	}
	if q.disordered || live {
		err = h.confirm()
	}
	if err == nil {
		err = cmp.Or(j.run(), h.flush())
	}
	if err == nil || h.released.Load() {
		return false, err
	}
	if errors.Is(err, window.ErrDisorder) && !q.disordered {
		q.disordered = true
	} else if slices.ContainsFunc(j.feeds(), func(f *feed) bool { return f.source.Widen(err) }) {
		clear(q.least)
	} else {
		return false, err
	}
	q.progress.rowsIn.Add(-j.rowsIn)
	return true, nil
}

// confirmOrder replaces the guess of each file's clock by the truth.
func (q *query) confirmOrder(planned *plan.Query, j *job) error {
	for i, n := range planned.FileClocks() {
		if q.least[i] == nil {
			if err := q.survey(i); err != nil {
				return err
			}
		}
		if q.interrupted.Err() != nil {
			return nil // the survey was cut short, and so is the input
		}
		if err := j.clocks[n.Op.(*plan.Stamp)].File.Know(q.least[i]); err != nil {
			return err
		}
	}
	return nil
}

// survey reads the times of the i'th file clock's input, and nothing else of it.
func (q *query) survey(i int) error {
	planned, err := q.plan()
	if err != nil {
		return err
	}
	n := plan.TimeOnly(planned.FileClocks()[i])
	j := q.newJob(q.ctx, func(connect.Reject) {})
	j.add(n, op.Discard{})
	stamp := j.clocks[n.Op.(*plan.Stamp)]
	stamp.Survey = true
	err = j.run()
	q.progress.rowsIn.Add(-j.rowsIn)
	if err == nil {
		q.least[i] = stamp.Least
	}
	return err
}
