package engine

import (
	"slices"

	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

// query is one query of a script.
type query struct {
	syntax   *sql.Query
	catalog  catalogAt
	settings plan.Settings
	names    []*sql.Column // for its first columns
	hidden   bool          // its result is not for the user
	sink     Output        // takes its result in place of the user, unless nil
	measured bool          // it is for EXPLAIN ANALYZE

	overload overload

	// These are set by check.
	scans []*plan.Scan
	live  bool
	// solitary is set if it skips bad records of a file. Which those are depends on
	// the columns that are read, so it must not share them with other queries.
	solitary bool

	// These belong to the latest attempt.
	planned *plan.Query
	hold    *hold
	job     *job

	least map[int][]int64 // by file clock: what a survey found
}

func (s *Session) exprEnv() expr.Env { return expr.Env{Zone: s.settings.zone, Now: now()} }

func (s *Session) newQuery(syntax *sql.Query, objects []*plan.Object) *query {
	settings := plan.Settings{Env: s.exprEnv(), Functions: s.config.Functions, Lateness: s.settings.lateness, Sites: s.sites()}
	settings.Evaluate = s.evaluator(objects)
	q := &query{syntax: syntax, catalog: catalogAt{&s.catalog, objects}, settings: settings, least: map[int][]int64{}}
	q.overloaded(s.settings.overload, s.config.Budget)
	return q
}

func (q *query) plan() (*plan.Query, error) { return plan.Plan(q.syntax, q.catalog, q.settings) }

// check plans the query, to find its mistakes and what it reads.
func (q *query) check() (err error) {
	if q.planned, err = q.plan(); err != nil {
		return err
	}
	q.scans = q.planned.Scans()
	q.live = slices.ContainsFunc(q.scans, func(s *plan.Scan) bool { return s.Live }) || q.planned.Global != nil && q.planned.Global.Endless
	q.solitary = !q.live && slices.ContainsFunc(q.scans, func(s *plan.Scan) bool {
		o := q.catalog.opening(s.Source)
		return o != nil && o.options["on_error"] != nil
	})
	return nil
}

func (q *query) done() bool { return q.hold != nil && q.hold.ended }

// shares reports whether two queries read the same source, other than stored rows.
func (q *query) shares(other *query) bool {
	return slices.ContainsFunc(q.scans, func(s *plan.Scan) bool {
		return q.catalog.opening(s.Source) != nil && s.Live == q.live &&
			slices.ContainsFunc(other.scans, func(t *plan.Scan) bool { return t.Source == s.Source })
	})
}

// joins reports whether a query belongs in the pass of others. A live sink does not wait
// for its turn, nor make others wait, since that might be for ever.
func (q *query) joins(group []*query) bool {
	if q.live {
		return slices.ContainsFunc(group, func(other *query) bool { return q.sink != nil || other.sink != nil || q.shares(other) })
	}
	return q.sink == nil && slices.ContainsFunc(group, q.shares)
}

// result describes the rows of the planned query.
func (q *query) result() Result {
	p := q.planned
	fields := p.Fields
	if emit, ok := p.Root.Op.(*plan.Emit); ok && emit.Sign == 0 {
		fields = fields[1:]
	}
	for i, column := range q.names {
		fields[i].Name = column.Name.Name
	}
	return Result{Fields: p.Fields, Zone: q.settings.Env.Zone, Revision: p.Revision, Redraw: p.Redraw, Live: q.live, Mode: p.Mode, Cube: p.Cube}
}
