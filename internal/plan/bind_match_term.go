package plan

import (
	"slices"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
)

// termBinder binds the parts of a measure or a condition that read a match. Each becomes
// the column of a Term, so that what is left is an ordinary expression.
type termBinder struct {
	*boundMatch
	list     *[]*Term
	defining int // the variable whose condition this is, or -1 for a measure
	// within, unless nil, is the call whose argument is being bound. place is the row that
	// such a call reads; it is nil for an aggregate, whose arguments are over the input's columns.
	within *sql.Call
	place  *Place
}

// The limits on the offsets of PREV and NEXT, and on that of LAST in a condition.
const (
	maxShift  = 1 << 30
	maxRecall = 100
)

func patternFunctions() []Builtin {
	return []Builtin{
		{"prev", "pattern", "prev(x, offset)", "In MATCH_RECOGNIZE: x so many rows earlier in the partition."},
		{"next", "pattern", "next(x, offset)", "In MATCH_RECOGNIZE: x so many rows later in the partition."},
		{"classifier", "pattern", "classifier()", "In MATCH_RECOGNIZE: the name of the variable that the row is mapped to."},
		{"match_number", "pattern", "match_number()", "In MATCH_RECOGNIZE: the match's place in its partition, from 1."},
	}
}

// bind returns nil if e is like any other expression.
func (t *termBinder) bind(c context, e sql.Expr) (*expr.Expr, error) {
	if n, ok := e.(*sql.Name); ok {
		return t.name(c, n)
	}
	call, ok := e.(*sql.Call)
	if !ok || call.Over != nil {
		return nil, nil
	}
	f, moves := c.Functions.aggregateNamed(call.Name), isCallOf(call, "prev", "next", "first", "last")
	switch {
	case call.Scope != "" && f == nil:
		return nil, sql.Errorf(call, "RUNNING and FINAL go only before FIRST, LAST and aggregates")
	case call.Scope == "final" && t.defining >= 0:
		return nil, sql.Errorf(call, "FINAL is not allowed in DEFINE, where the match is not complete")
	case t.within != nil && (f != nil || moves || call.Name == "match_number"):
		return nil, sql.Errorf(call, "%s is not allowed inside %s", call.Name, t.within.Name).
			Hintf("only PREV and NEXT take another, as in PREV(LAST(a.x)); lag in a subquery makes a column of the row before")
	case isCallOf(call, "lag", "lead"):
		return nil, sql.Errorf(call, "%s does not stand in a pattern", call.Name).Hintf("the rows before and after are PREV(x) and NEXT(x)")
	case !moves && f != nil:
		return t.aggregate(c, call, f)
	case !moves && !isCallOf(call, "classifier", "match_number"):
		return nil, nil
	case call.Name == "classifier":
		return t.classifier(c, call)
	case moves:
		return t.navigate(c, call)
	case t.defining >= 0:
		return nil, sql.Errorf(call, "MATCH_NUMBER in DEFINE is not supported")
	}
	t.keep("MATCH_NUMBER counts its matches")
	return t.number(c), plainCall(call, 0, 0, "MATCH_NUMBER()")
}

func isCallOf(call *sql.Call, names ...string) bool { return slices.Contains(names, call.Name) }

// plainCall fails unless a call has so many arguments and nothing else.
func plainCall(call *sql.Call, least, most int, usage string) error {
	if len(call.Args) < least || len(call.Args) > most || !call.Plain() || call.Over != nil {
		return sql.Errorf(call, "%s does not take these arguments", call.Name).Hintf("in MATCH_RECOGNIZE it is called as %s", usage)
	}
	return nil
}

// keep notes a reason that an idle key cannot be forgotten.
func (m *boundMatch) keep(why string) {
	if m.keeps == "" {
		m.keeps = why
	}
}

// term returns the column of a term, which is added unless an equal one is there.
func (t *termBinder) term(c context, term Term, name string, typ batch.Type) Col {
	for _, other := range *t.list {
		if other.Kind == term.Kind && other.Place == term.Place && term.Summary == nil && sameOrNil(other.Of, term.Of) {
			return other.Result
		}
	}
	term.Result, *t.list = c.column(name, typ), append(*t.list, &term)
	return term.Result
}

// of returns the term whose column this is, or nil.
func (t *termBinder) of(col Col) *Term {
	if at := slices.IndexFunc(*t.list, func(term *Term) bool { return term.Result == col }); at >= 0 {
		return (*t.list)[at]
	}
	return nil
}

func (t *termBinder) number(c context) Col {
	return t.term(c, Term{Kind: TermNumber}, "match_number()", batch.Int.Type())
}

// value returns the term for an expression of the input in the row at a place.
func (t *termBinder) value(c context, of *expr.Expr, at Place, name string) Col {
	return t.term(c, Term{Place: at, Of: of}, name, of.Type)
}

// check fails if a whole measure or condition reads anything but terms.
func (t *termBinder) check(at sql.Expr, e *expr.Expr) error {
	if slices.ContainsFunc(columnsOf(e), func(col Col) bool { return t.of(col) == nil }) {
		return sql.Errorf(at, "* in MEASURES or DEFINE is not supported outside an aggregate").Hintf("name the columns")
	}
	if t.defining >= 0 {
		return noBounds(at, e)
	}
	return nil
}

func noBounds(at sql.Node, exprs ...*expr.Expr) error {
	if readsBounds(exprs...) {
		return sql.Errorf(at, "the bounds of a window are not supported in DEFINE, or in an aggregate of a match")
	}
	return nil
}

// last returns the place that a name such as a.x stands for by itself.
func (t *termBinder) last(among VariableSet) Place { return t.settle(Place{Among: among}) }

// settle gives a place the one form that it has, and notes if it can be outside the match.
func (t *termBinder) settle(p Place) Place {
	p.Final = p.Final && t.Rows != sql.OneRow
	from := p.Among
	if t.defining >= 0 && p.Among.Has(t.defining) && !p.First && p.Skip == 0 { // the row being tested counts as mapped
		p.Among, from = Everything, 1<<t.defining
	}
	if p.Shift > 0 {
		t.keep("NEXT waits for its next row")
	} else if -p.Shift > earliest(t.States, from) {
		t.keep("PREV can reach a row before the match")
	}
	return p
}

// qualifier returns the variables that a name starts with, and the rest of it.
func (t *termBinder) qualifier(n *sql.Name) (VariableSet, *sql.Name) {
	if at := t.named(n.Parts[0]); at >= 0 && len(n.Parts) > 1 {
		return t.sets[at], &sql.Name{Span: n.Span, Parts: n.Parts[1:]}
	}
	return Everything, n
}

func (t *termBinder) name(c context, n *sql.Name) (*expr.Expr, error) {
	among, rest := t.qualifier(n)
	e, err := c.name(rest)
	if err != nil || t.within != nil && t.place == nil {
		return e, err
	}
	at, text := t.last(among), sql.Format(n)
	if t.place != nil {
		at, text = *t.place, sql.Format(t.within)
	}
	return expr.Rewrite(e, func(e *expr.Expr) *expr.Expr {
		if e.Op != expr.OpColumn {
			return nil
		}
		return t.value(c, e, at, text)
	}), nil
}

// among returns the variables whose rows the arguments of a call read, which must be the same for all.
func (t *termBinder) among(call *sql.Call) (set VariableSet, err error) {
	sql.Walk(call, func(e sql.Expr) bool {
		found, enter := set, true
		switch e := e.(type) {
		case *sql.Name:
			found, _ = t.qualifier(e)
		case *sql.Star:
			if len(e.Qualifier) > 0 && err == nil {
				found, err = t.set(e.Qualifier[0])
			}
		case *sql.Call:
			if enter = e.Name != "classifier"; !enter && len(e.Args) > 0 && err == nil {
				found, err = t.classified(e)
			}
		}
		if err == nil && set != 0 && found != set {
			err = sql.Errorf(e, "the columns in one %s must all be of the same variable", call.Name)
		}
		set = found
		return enter
	})
	if set == 0 {
		set = Everything
	}
	return set, err
}

// classified returns the variables that a call of CLASSIFIER chooses among.
func (t *termBinder) classified(call *sql.Call) (VariableSet, error) {
	if err := plainCall(call, 0, 1, "CLASSIFIER() or CLASSIFIER(subset)"); err != nil || len(call.Args) == 0 {
		return Everything, err
	}
	n, ok := call.Args[0].(*sql.Name)
	if !ok || len(n.Parts) > 1 {
		return 0, sql.Errorf(call.Args[0], "CLASSIFIER takes the name of a SUBSET, or nothing")
	}
	return t.set(n.Parts[0])
}

func (t *termBinder) classifier(c context, call *sql.Call) (*expr.Expr, error) {
	among, err := t.classified(call)
	at, summed := t.last(among), t.within != nil && t.place == nil
	if t.place != nil {
		at = *t.place
	}
	switch {
	case err != nil:
		return nil, err
	case at.Shift != 0:
		return nil, sql.Errorf(call, "CLASSIFIER inside PREV or NEXT is not supported").Hintf("in MEASURES, LAST(CLASSIFIER(), 1) is that of the row before")
	case t.defining >= 0 && (summed || !at.Current()):
		return nil, sql.Errorf(call, "CLASSIFIER of an earlier row is not supported in DEFINE")
	case t.defining >= 0:
		return expr.Const(batch.Text.Type(), t.names[t.defining]), nil
	case summed:
		return t.Classifier, nil
	}
	return t.term(c, Term{Kind: TermClassifier, Place: at}, sql.Format(call), batch.Text.Type()), nil
}

// offset checks a call of PREV, NEXT, FIRST or LAST, and returns its offset.
func (c context) offset(call *sql.Call, otherwise int64) (int, error) {
	if err := plainCall(call, 1, 2, call.Name+"(x) or "+call.Name+"(x, offset)"); err != nil || len(call.Args) == 1 {
		return int(otherwise), err
	}
	n, err := c.count(call.Args[1], "the offset", -1)
	if err == nil && n < 0 {
		err = sql.Errorf(call.Args[1], "the offset cannot be NULL")
	}
	return int(min(n, maxShift)), err
}

// navigate binds FIRST or LAST, or PREV or NEXT perhaps around one of those.
func (t *termBinder) navigate(c context, call *sql.Call) (_ *expr.Expr, err error) {
	var at Place
	inner := call
	if isCallOf(call, "prev", "next") {
		if at.Shift, err = c.offset(call, 1); err != nil {
			return nil, err
		} else if call.Name == "prev" {
			at.Shift = -at.Shift
		}
		if nested, ok := call.Args[0].(*sql.Call); ok && isCallOf(nested, "first", "last") && (nested.Scope != "final" || t.defining < 0) {
			inner = nested
		}
	}
	if isCallOf(inner, "first", "last") {
		if at.Skip, err = c.offset(inner, 0); err != nil {
			return nil, err
		}
		if at.First, at.Final = inner.Name == "first", inner.Scope == "final"; t.defining >= 0 && !at.First && at.Skip > maxRecall {
			return nil, sql.Errorf(inner.Args[1], "LAST with an offset above %d is not supported in DEFINE", maxRecall)
		}
	}
	if at.Among, err = t.among(inner); err != nil {
		return nil, err
	}
	at = t.settle(at)
	c.terms = &termBinder{t.boundMatch, t.list, t.defining, call, &at}
	e, err := c.expr(inner.Args[0])
	if err != nil || t.of(e) != nil {
		return e, err
	}
	return c.only(t.value(c, boolean(true), at, "a row at "+sql.Format(call)), e), nil
}

func (t *termBinder) aggregate(c context, call *sql.Call, f *agg.Function) (*expr.Expr, error) {
	among, err := t.among(call)
	if err != nil {
		return nil, err
	}
	bare := *call
	if len(call.Args) == 1 {
		if star, ok := call.Args[0].(*sql.Star); ok && len(star.Qualifier) == 1 { // count(a.*)
			bare.Args = []sql.Expr{&sql.Star{Span: star.Span, Exclude: star.Exclude, Replace: star.Replace}}
		}
	}
	c.terms = &termBinder{t.boundMatch, t.list, t.defining, call, nil}
	s, err := c.summary(&bare, f, nil)
	if err != nil {
		return nil, err
	}
	at := Place{Among: among, Final: call.Scope == "final" && t.Rows != sql.OneRow}
	switch {
	case s.Expands():
		return nil, sql.Errorf(call, "%s gives rows, so it is not allowed in MATCH_RECOGNIZE", call.Name).Hintf("use ALL ROWS PER MATCH, and GROUP BY")
	case readsBounds(append(s.args, s.filter)...):
		return nil, noBounds(call, append(s.args, s.filter)...)
	case t.defining >= 0:
		return t.tally(c, call, s, at)
	}
	return t.term(c, Term{Kind: TermSummary, Place: at, Summary: s.Summary, Args: s.args, Filter: s.filter}, sql.Format(call), s.Type), nil
}

// tally binds an aggregate in a condition. It must be one that can be taken back when a row is.
func (t *termBinder) tally(c context, call *sql.Call, s *boundSummary, at Place) (*expr.Expr, error) {
	of := s.filter
	if len(s.args) > 0 || of != nil {
		if of = slices.Concat(s.args, []*expr.Expr{boolean(true)})[0]; s.filter != nil {
			of = c.only(s.filter, of)
		}
	}
	term := func(kind TermKind, typ batch.Type) Col {
		return t.term(c, Term{Kind: kind, Place: at, Of: of}, sql.Format(call), typ)
	}
	switch name := s.function.Name; {
	case call.Distinct || len(call.OrderBy) > 0:
		return nil, sql.Errorf(call, "an aggregate with DISTINCT or ORDER BY is not supported in DEFINE")
	case name == "count":
		return term(TermCount, s.Type), nil
	case name == "min":
		return term(TermMin, s.Type), nil
	case name == "max":
		return term(TermMax, s.Type), nil
	case name == "sum" && s.Type.Kind.Numeric():
		return term(TermSum, s.Type), nil
	case name == "avg" && of.Type.Kind.Numeric():
		return c.call("/", term(TermSum, of.Type), term(TermCount, batch.Int.Type())), nil
	}
	return nil, sql.Errorf(call, "%s is not supported in DEFINE", sql.Format(call)).Hintf("count, min and max are, and sum and avg of numbers")
}

// hoist makes a term of arithmetic on the values of one row, as in 1.1 * a.price, so that it
// is done once for a row and not each time that a match is tried.
func (t *termBinder) hoist(c context, e *expr.Expr) *expr.Expr {
	return expr.Rewrite(e, func(e *expr.Expr) *expr.Expr {
		cols := columnsOf(e)
		hoistable := e.Op == expr.OpCall && len(cols) > 0 && !expr.CanFail(e)
		expr.Walk(e, func(e *expr.Expr) { // these give NULL where there is no row, as a term does
			hoistable = hoistable && (e.Op != expr.OpCall || slices.Contains([]string{"+", "-", "*", "/", "cast"}, e.Name))
		})
		var inputs []*expr.Expr
		for _, col := range cols {
			term := t.of(col)
			inputs, hoistable = append(inputs, term.Of), hoistable && term.Kind == TermValue && term.Place == t.of(cols[0]).Place
		}
		if !hoistable {
			return nil
		}
		return t.value(c, replace(e, cols, inputs), t.of(cols[0]).Place, e.String())
	})
}
