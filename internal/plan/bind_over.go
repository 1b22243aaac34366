package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
)

// analyticFunction is a function that needs an OVER clause.
type analyticFunction struct {
	usage, doc  string
	least, most int // arguments
	kind        AnalyticKind
	// bind, unless nil, binds the arguments. It may replace the call's frame.
	bind func(c context, call *sql.Call, a *Analytic) error
}

func analyticFunctions() map[string]analyticFunction {
	return map[string]analyticFunction{
		"row_number":   {"row_number()", "The row's place, from 1.", 0, 0, Number, nil},
		"rank":         {"rank()", "The row's place, which rows that tie share.", 0, 0, Rank, nil},
		"dense_rank":   {"dense_rank()", "Like rank, but with no gaps.", 0, 0, DenseRank, nil},
		"rank_dense":   {"dense_rank()", "Another name for dense_rank.", 0, 0, DenseRank, nil},
		"percent_rank": {"percent_rank()", "(rank - 1) / (rows - 1).", 0, 0, PercentRank, nil},
		"cume_dist":    {"cume_dist()", "The share of the rows that are before this one or tie with it.", 0, 0, CumeDist, nil},
		"ntile":        {"ntile(buckets)", "Which of so many nearly equal buckets the row is in.", 1, 1, Ntile, context.ntile},
		"lag":          {"lag(x, offset, default)", "x in an earlier row, or else the default.", 1, 3, NthLast, context.shifted},
		"lead":         {"lead(x, offset, default)", "x in a later row, or else the default.", 1, 3, Nth, context.shifted},
		"first_value":  {"first_value(x)", "x in the first row of the frame.", 1, 1, Nth, context.nthValue},
		"last_value":   {"last_value(x)", "x in the last row of the frame.", 1, 1, NthLast, context.nthValue},
		"nth_value":    {"nth_value(x, n)", "x in the n'th row of the frame.", 2, 2, Nth, context.nthValue},
	}
}

// Builtin describes a function that the binder knows by itself, and that is in no table of expr or agg.
type Builtin struct{ Name, Kind, Usage, Doc string }

// Builtins returns all of those, in no order.
func Builtins() []Builtin {
	all := []Builtin{
		{"grouping", "scalar", "grouping(key, ...)", "A bit for each key, the last lowest, that is 1 where the row's grouping set leaves it out."},
		{"read", "table", "read('uri', option => value, ...)", "The rows of a file, a pipe, a broker or a generator."},
		{"unnest", "table", "unnest(array)", "A row for each element."},
	}
	for name, f := range analyticFunctions() {
		all = append(all, Builtin{name, "analytic", f.usage + " OVER (...)", f.doc})
	}
	return append(all, patternFunctions()...)
}

// analyticNames returns the functions that need an OVER clause.
func analyticNames() []string {
	names := slices.Sorted(maps.Keys(analyticFunctions()))
	for _, f := range agg.Learners() {
		names = append(names, f.Name)
	}
	return names
}

// analytic binds a call with an OVER clause.
func (c context) analytic(call *sql.Call) (*expr.Expr, error) {
	if err := c.allowAnalytic(call); err != nil {
		return nil, err
	}
	spec, err := c.block.specification(call.Over, len(c.block.syntax.Windows))
	if err != nil {
		return nil, err
	}
	keys, err := c.exprs(spec.PartitionBy)
	if err != nil {
		return nil, err
	}
	var by Ordering
	for _, key := range spec.OrderBy {
		if key.Expr == nil {
			return nil, sql.Errorf(key, "ORDER BY ALL is not allowed in OVER").Hintf("name the keys")
		}
		e, err := c.expr(key.Expr)
		if err != nil {
			return nil, err
		}
		by.Keys, by.Orders = append(by.Keys, e), append(by.Orders, orderOf(key))
	}
	a := &Analytic{}
	if a.Frame, err = c.frame(spec.Frame, by); err != nil {
		return nil, err
	}
	switch f := agg.LookupLearner(call.Name); {
	case f == nil:
		err = c.analyticArgs(call, a)
	case spec.Frame != nil:
		err = sql.Errorf(call, "%s learns from all the rows before, so it takes no frame", call.Name).
			Hintf("to learn from recent rows alone, use a window in brackets or an adaptive method")
	default:
		err = c.learner(call, f, keys, a)
	}
	if err != nil {
		return nil, err
	}
	if !a.Framed() {
		a.Frame = Frame{}
	}
	return c.enrol(call, by, keys, a), nil
}

// allowAnalytic fails unless this is the select list or a clause that follows it.
func (c context) allowAnalytic(at sql.Node) error {
	if c.block != nil && c.steps == &c.block.beforeQualify {
		return nil
	}
	where, hint := cmp.Or(c.clause, "HAVING"), "compute it in a subquery"
	if where == "WHERE" || where == "HAVING" {
		hint = "filter on it with QUALIFY"
	} else if c.block != nil && c.steps == &c.block.beforeGroups && where != "GROUP BY" {
		where = "the arguments of an aggregate"
	}
	return sql.Errorf(at, "a call with OVER is not allowed in %s", where).Hintf("%s", hint)
}

// analyticArgs binds a call's function and arguments.
func (c context) analyticArgs(call *sql.Call, a *Analytic) error {
	name := call.Name
	if !call.Modified() && (name == "first" || name == "last") {
		name += "_value"
	}
	f, ok := analyticFunctions()[name]
	switch {
	case !ok:
		return c.framedSummary(call, a)
	case len(call.Args) < f.least || len(call.Args) > f.most || len(call.Named) > 0:
		return sql.Errorf(call, "%s does not take these arguments", call.Name).Hintf("it is called as %s", f.usage)
	case call.Modified():
		return sql.Errorf(call, "%s is not an aggregate, so it takes no DISTINCT, ORDER BY or FILTER of its own", call.Name)
	case call.IgnoreNulls && f.kind < Nth:
		return sql.Errorf(call, "%s takes no IGNORE NULLS", call.Name)
	}
	if a.Kind, a.IgnoreNulls = f.kind, call.IgnoreNulls; f.bind == nil {
		return nil
	}
	return f.bind(c, call, a)
}

func (c context) framedSummary(call *sql.Call, a *Analytic) error {
	f := c.Functions.aggregateNamed(call.Name)
	if f == nil {
		names := analyticNames()
		for _, f := range agg.Functions() {
			names = append(append(names, f.Name), f.Aliases...)
		}
		return sql.Errorf(call.NameSpan, "there is no aggregate or analytic function %s", call.Name).Suggest(call.Name, names)
	}
	s, err := c.summary(call, f, nil)
	if err != nil {
		return err
	}
	if s.Expands() {
		return sql.Errorf(call, "%s gives rows, so it takes no OVER", call.Name).Hintf("use a window in brackets, and GROUP BY")
	}
	// A sketch, or a summary that holds its rows, is too costly to copy for each row, so rows are retracted from it.
	large := s.Unbounded || s.Approximate && agg.Retracts(f, s.call)
	if s.call.Signed = large && a.Frame.From.Kind != Unbounded; s.call.Signed {
		s.call.Queued = true
		if s.Aggregate, err = agg.Resolve(f, s.call); err != nil {
			return callError(call, err)
		}
		s.Unbounded = true
	}
	s.Inputs, s.Filter = s.args, s.filter
	a.Kind, a.Summary = Summarise, s.Summary
	return nil
}

func (c context) ntile(call *sql.Call, a *Analytic) (err error) {
	a.N, err = c.positive(call.Args[0], "the number of buckets")
	return err
}

func (c context) nthValue(call *sql.Call, a *Analytic) (err error) {
	if a.N = 1; len(call.Args) > 1 {
		if a.N, err = c.positive(call.Args[1], "the place in the frame"); err != nil {
			return err
		}
	}
	a.Value, err = c.expr(call.Args[0])
	return err
}

// shifted binds lag and lead, which count from the row through all those on one side of it.
func (c context) shifted(call *sql.Call, a *Analytic) (err error) {
	if a.Value, err = c.expr(call.Args[0]); err != nil {
		return err
	}
	if len(call.Args) > 2 {
		if a.Default, err = c.expr(call.Args[2]); err != nil {
			return err
		}
		pair, err := expr.Unify(c.Env, a.Value, a.Default)
		if err != nil {
			return sql.Errorf(call.Args[2], "%v", err)
		}
		a.Value, a.Default = pair[0], pair[1]
	}
	offset, known := int64(1), true
	if len(call.Args) > 1 {
		if offset, known, err = c.whole(call.Args[1], "the offset"); err != nil {
			return err
		}
	}
	if !known {
		a.Value, a.Default = expr.Const(a.Value.Type, nil), nil
	}
	if offset = max(min(offset, farthest), -farthest); a.Kind == NthLast {
		offset = -offset
	}
	switch {
	case offset < 0:
		a.Kind, a.N, a.Frame = NthLast, -offset, Frame{To: FrameEdge{Kind: ByRows, Rows: -1}}
	case offset > 0:
		a.Kind, a.N, a.Frame = Nth, offset, Frame{From: FrameEdge{Kind: ByRows, Rows: 1}}
	default:
		a.Kind, a.N, a.Frame, a.IgnoreNulls = Nth, 1, Frame{From: FrameEdge{Kind: ByRows}, To: FrameEdge{Kind: ByRows}}, false
	}
	return nil
}

func (b *binder) positive(e sql.Expr, what string) (int64, error) {
	n, _, err := b.whole(e, what)
	if err == nil && n < 1 {
		err = sql.Errorf(e, "%s must be a whole number, 1 or more", what)
	}
	return min(n, farthest), err
}

// boundOver is an Over whose inputs are not columns yet.
type boundOver struct {
	*Over
	known int // the columns made after this one are not there when its step runs
	texts map[*Analytic]string
}

// enrol adds a call to the block, unless an equal one is there, and returns its column.
func (c context) enrol(call *sql.Call, by Ordering, keys []*expr.Expr, a *Analytic) Col {
	k, reads := c.block, slices.Concat(keys, values(a.inputs()))
	follows := func(known int) bool {
		return slices.ContainsFunc(columnsOf(reads...), func(col Col) bool { return col.ID > known && !k.summarises(col) })
	}
	at := slices.IndexFunc(k.overs, func(o *boundOver) bool {
		return slices.Equal(o.Orders, by.Orders) && slices.EqualFunc(o.Keys, by.Keys, expr.Equal) && !follows(o.known)
	})
	if at < 0 {
		o, turn := &boundOver{Over: &Over{Ordering: by}, known: c.columns, texts: map[*Analytic]string{}}, len(*c.steps)
		if len(by.Keys) == 0 && !follows(k.known) { // before other steps disturb the order of arrival
			o.known, turn = k.known, 0
		}
		at, k.overs = len(k.overs), append(k.overs, o)
		*c.steps = slices.Insert(*c.steps, turn, func(in *Node, fit func(*expr.Expr) *expr.Expr) (*Node, error) {
			return c.over(call, o.Over, in, fit)
		})
	}
	o := k.overs[at]
	at = slices.IndexFunc(o.Parts, func(p *Partition) bool { return slices.EqualFunc(p.Keys, keys, expr.Equal) })
	if at < 0 {
		at, o.Parts = len(o.Parts), append(o.Parts, &Partition{Keys: keys})
	}
	p, bare := o.Parts[at], *call
	bare.Over = nil
	o.texts[a] = sql.Format(&bare)
	for _, other := range p.Calls {
		if o.texts[other] == o.texts[a] && other.Frame.sameRows(a.Frame) && slices.EqualFunc(values(other.inputs()), values(a.inputs()), sameOrNil) {
			return other.Result
		}
	}
	a.Result, p.Calls = c.column(sql.Format(call), a.resultType()), append(p.Calls, a)
	return a.Result
}

func sameOrNil(a, b *expr.Expr) bool { return a == b || a != nil && b != nil && expr.Equal(a, b) }

// sameRows reports whether two frames are alike but for the expressions in them.
func (f Frame) sameRows(g Frame) bool {
	return f.From.Kind == g.From.Kind && f.From.Rows == g.From.Rows && f.To.Kind == g.To.Kind && f.To.Rows == g.To.Rows
}

func (k *block) summarises(col Col) bool {
	return slices.ContainsFunc(k.summaries, func(s *boundSummary) bool { return slices.Contains(s.Results, col) })
}

func (c *Analytic) resultType() batch.Type {
	switch c.Kind {
	case PercentRank, CumeDist:
		return batch.Float.Type()
	case Nth, NthLast:
		return c.Value.Type
	case Summarise:
		return c.Summary.Type
	case Learn:
		return c.Learning.Type
	}
	return batch.Int.Type()
}

// over adds o to a plan, with a column for each of its inputs.
func (c context) over(at sql.Node, o *Over, in *Node, fit func(*expr.Expr) *expr.Expr) (*Node, error) {
	in, err := c.supply(at, o, o.inputs(), in, fit)
	if err != nil {
		return nil, err
	}
	return newNode(o, in), nil
}

// supply gives o its clock, and returns in with a column for what each of the places holds.
func (c context) supply(at sql.Node, o *Over, places []*Col, in *Node, fit func(*expr.Expr) *expr.Expr) (*Node, error) {
	if len(o.Keys) > 0 && o.Orders[0] == (batch.Order{}) {
		c.clock(o, in)
		places = append(places, &o.record)
	}
	exprs := values(places)
	for i, e := range exprs {
		if exprs[i] = fit(e); !in.provides(exprs[i]) {
			return nil, sql.Errorf(at, "a call with OVER cannot read unnest").Hintf("unnest in FROM, or in a subquery")
		}
	}
	in, cols := c.compute(in, exprs...)
	for i, col := range cols {
		*places[i] = col
	}
	if s := o.stamp; s != nil {
		var err error
		if s.Expr, err = expr.EventTime(c.Env, o.Keys[0], s.Unit); err != nil {
			return nil, bindError(at, nil, err)
		}
	}
	return in, nil
}

// firstOfEach returns the first row, in the given order, for each value of keys.
func (c context) firstOfEach(in *Node, keys []Col, by Ordering) *Node {
	// A key orders nothing among the rows that share it.
	by = by.without(keys)
	first := &Analytic{Kind: Number, Result: c.column("DISTINCT ON ("+list(keys)+")", batch.Int.Type())}
	return newNode(&Over{Ordering: by, Parts: []*Partition{{Keys: keys, Calls: []*Analytic{first}}}, most: 1}, in)
}
