package plan

import (
	"errors"
	"maps"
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
	return !errors.Is(err, expr.ErrUnknown) || f.Scalars[name] != nil || f.aggregateNamed(name) != nil || slices.Contains(specialNames(), name)
}

// specialNames are those of the functions that the binder handles itself.
func specialNames() []string {
	return append(analyticNames(), "lower_bound", "upper_bound", "sample_rate", "grouping", "grouping_id", "unnest", "row")
}

// unknown returns the error for a call of no function.
func (f Functions) unknown(call *sql.Call) error {
	if slices.Contains(analyticNames(), call.Name) {
		return sql.Errorf(call, "%s needs an OVER clause", call.Name).Hintf("OVER () takes the rows as they come")
	}
	if slices.ContainsFunc(patternFunctions(), func(b Builtin) bool { return b.Name == call.Name }) {
		return sql.Errorf(call, "%s stands only in the MEASURES or DEFINE of MATCH_RECOGNIZE", call.Name)
	}
	names := slices.Concat(specialNames(), []string{"prev", "next", "classifier", "match_number"},
		slices.Sorted(maps.Keys(f.Scalars)), slices.Sorted(maps.Keys(f.Aggregates)))
	for _, fn := range agg.Functions() {
		names = append(append(names, fn.Name), fn.Aliases...)
	}
	for _, fn := range expr.Functions() {
		names = append(append(names, fn.Name), fn.Aliases...)
	}
	err := sql.Errorf(call.NameSpan, "there is no function %s", call.Name)
	switch call.Name { // those of other systems
	case "tumble", "hop", "cumulate", "session", "tumble_start", "tumble_end", "hop_start", "hop_end":
		return err.Hintf(sql.WindowHint)
	case "match_rowtime":
		return err.Hintf("the time of a match is that of its last row, as in LAST(time)")
	case "proctime":
		return err.Hintf("every source has the column arrival_time")
	case "percentile", "percentile_cont", "percentile_disc", "approx_percentile":
		return err.Hintf("use quantile_cont(x, 0.95), quantile_disc or approx_quantile")
	case "to_char", "date_format":
		return err.Hintf("a time is formatted by strftime(t, '%%Y-%%m-%%d')")
	}
	return err.Suggest(call.Name, names)
}

// aggregateNamed returns the aggregate of a name, or nil.
func (f Functions) aggregateNamed(name string) *agg.Function {
	if custom := f.Aggregates[name]; custom != nil {
		return custom
	}
	return agg.Lookup(name)
}

func (c context) custom(call *sql.Call, f *expr.Custom) (*expr.Expr, error) {
	if !call.Plain() {
		return nil, sql.Errorf(call, "%s takes only plain arguments", call.Name)
	}
	args, err := c.exprs(call.Args)
	if err != nil {
		return nil, err
	}
	e, err := f.Bind(c.Env, args)
	return e, bindError(call, call.Args, err)
}
