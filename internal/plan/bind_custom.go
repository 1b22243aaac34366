package plan

import (
	"errors"
	"slices"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
)

// Functions are those that a program has added to its engine, by name in lower case.
// A stored plan knows them by their names alone.
type Functions struct {
	Scalars    map[string]*expr.Custom
	Aggregates map[string]*agg.Function
}

// Has reports whether a name is that of a function, one of these or one that is built in.
func (f Functions) Has(name string) bool {
	_, err := expr.Bind(expr.Env{}, name)
	return !errors.Is(err, expr.ErrUnknown) || f.Scalars[name] != nil || f.aggregateNamed(name) != nil ||
		slices.Contains(append(analyticNames(), "lower_bound", "upper_bound", "sample_rate", "grouping", "grouping_id", "unnest", "row"), name)
}

// aggregateNamed returns the aggregate of a name, or nil.
func (f Functions) aggregateNamed(name string) *agg.Function {
	if custom := f.Aggregates[name]; custom != nil {
		return custom
	}
	return agg.Lookup(name)
}

func (c context) custom(call *sql.Call, f *expr.Custom) (*expr.Expr, error) {
	if call.Distinct || call.Filter != nil || len(call.OrderBy) > 0 || call.IgnoreNulls || len(call.Named) > 0 {
		return nil, sql.Errorf(call, "%s takes only plain arguments", call.Name)
	}
	args, err := c.exprs(call.Args)
	if err != nil {
		return nil, err
	}
	e, err := f.Bind(c.Env, args)
	return e, bindError(call, call.Args, err)
}
