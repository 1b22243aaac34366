package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

// evaluator returns a plan.Settings.Evaluate for one query. That may be planned several
// times, and each time gets the same rows.
func (s *Session) evaluator(objects []*plan.Object) func(*sql.Query) (*plan.Rows, error) {
	known := map[string]*plan.Rows{}
	return func(syntax *sql.Query) (*plan.Rows, error) {
		text := sql.Format(syntax)
		if rows := known[text]; rows != nil {
			return rows, nil
		}
		q := s.newQuery(syntax, objects)
		if err := q.check(); err != nil {
			return nil, err
		}
		if q.live || slices.ContainsFunc(q.scans, func(s *plan.Scan) bool { return s.Endless }) {
			return nil, sql.Errorf(syntax, "this is read before the query starts, so it cannot read a live source").
				Hintf("keep its rows in a table or a file")
		}
		if err := (&script{Session: s, ctx: cmp.Or(s.catalog.ctx, context.Background())}).runNow(q); err != nil {
			return nil, err
		}
		known[text] = &plan.Rows{Fields: q.hold.result.Fields, Batches: q.hold.batches, Objects: q.planned.Objects}
		return known[text], nil
	}
}
