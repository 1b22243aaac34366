package plan

import (
	"slices"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/sql"
)

// Learning is one call of a learner.
type Learning struct {
	// Text is the call in full, from which the Learner and the Models follow.
	Text string
	// Inputs are the arguments, and then the values by which a key's model is found in Keys.
	Inputs       []Col
	*agg.Learner `print:"-"`
	// Models are the saved models that keys start from, by their ids in Keys. If that has no
	// columns, every key starts from the same.
	Models [][]byte    `print:"-"`
	Keys   *batch.Keys `print:"-"`
}

// Rows is the whole result of a query.
type Rows struct {
	Fields  []batch.Field
	Batches []*batch.Batch
	Objects []*Object // that it read
}

// learner binds a call of a learner, whose rows are partitioned by keys. Its frame says when
// it can answer: at the row or, if it must know whether that is the last, at the next.
func (c context) learner(call *sql.Call, f *agg.LearnerFunction, keys []*expr.Expr, a *Analytic) error {
	if call.Modified() || call.IgnoreNulls {
		return sql.Errorf(call, "%s takes no DISTINCT, ORDER BY, FILTER or IGNORE NULLS of its own", call.Name).
			Hintf("give the order in OVER, and make the argument NULL with CASE in the rows that it is not to learn from")
	}
	bare, l := *call, &Learning{}
	bare.Over, bare.Named = nil, nil
	var lookup []*expr.Expr
	var err error
	for _, option := range call.Named {
		if option.Name.Name != "model" {
			bare.Named = append(bare.Named, option)
		} else if l.Keys != nil {
			return sql.Errorf(option.Name, "model is given twice")
		} else if lookup, err = c.models(l, option.Value, keys); err != nil {
			return err
		}
	}
	bound := agg.Call{Params: map[string]agg.Param{}}
	columns, _, err := c.splitArgs(&bare, &f.Function, &bound)
	if err != nil {
		return err
	}
	if l.Inputs, err = c.exprs(columns); err != nil {
		return err
	}
	if at := f.Args - 1; takesRow(&f.Function) {
		l.Inputs[at] = asRow(columns[at], l.Inputs[at])
	}
	if f.Args > 1 {
		if err := c.hiddenLabel(call, l.Inputs[0], l.Inputs[1], keys); err != nil {
			return err
		}
	}
	bound.Args, l.Text = Types(l.Inputs), sql.Format(&bare)+l.Text
	if l.Learner, err = f.Resolve(bound, l.Models); err != nil {
		return callError(call, err)
	}
	for i, t := range l.Args {
		if l.Inputs[i], err = expr.Cast(c.Env, l.Inputs[i], t, false); err != nil {
			return bindError(columns[i], nil, err)
		}
	}
	l.Inputs = append(l.Inputs, lookup...)
	a.Kind, a.Learning, a.Frame = Learn, l, Frame{To: FrameEdge{Kind: ByRows}}
	if l.Saves && l.Every == 0 {
		a.Frame.To.Rows = 1
	}
	return nil
}

// models sets the models that a call starts from, and returns the values by which to find a key's.
// They are read when the query is planned: as a column, each would be copied for every row.
func (c context) models(l *Learning, from sql.Expr, keys []*expr.Expr) (lookup []*expr.Expr, err error) {
	rows, err := c.modelRows(l, from)
	if err != nil {
		return nil, err
	}
	width := len(rows.Fields) - 1
	if kind := rows.Fields[width].Type.Kind; width > 0 && width != len(keys) || kind != batch.Bytes && kind != batch.Text && kind != batch.Null {
		return nil, sql.Errorf(from, "model takes one column of models, after one for each key of PARTITION BY if each is to have its own")
	}
	types := batch.Types(rows.Fields[:width])
	for i, t := range types {
		key, err := expr.Cast(c.Env, keys[i], t, true)
		if err != nil {
			return nil, bindError(from, nil, err)
		}
		lookup = append(lookup, key)
	}
	l.Keys = batch.NewKeys(types)
	for _, b := range rows.Batches {
		if err := c.addModels(l, b); err != nil {
			return nil, sql.Errorf(from, "this is not a model: %v", err)
		}
	}
	if len(l.Models) == 0 {
		c.notices = append(c.notices, "model is given no model, so learning starts afresh")
	}
	return lookup, nil
}

// addModels adds rows of keys and a model. A later model replaces an earlier one, and NULL is none.
func (c context) addModels(l *Learning, b *batch.Batch) error {
	width := len(b.Cols) - 1
	var given []int32
	for i := range b.Len {
		if !b.Cols[width].IsNull(i) {
			given = append(given, int32(i))
		}
	}
	kept := batch.New(b.Types())
	kept.Gather(b, given)
	for i, id := range l.Keys.Insert(nil, kept.Cols[:width], batch.Hash(nil, kept.Cols[:width], kept.Len)) {
		model := kept.Cols[width]
		saved, err := expr.Cast(c.Env, expr.Const(model.Type, model.Value(i)), batch.Bytes.Type(), false)
		if err != nil {
			return err
		}
		text, _ := saved.Value.(string)
		l.Models = batch.Extend(l.Models, int(id)+1)
		l.Models[id] = []byte(text)
	}
	return nil
}

// modelRows returns the rows of a subquery, or a constant as one row, and adds what they follow from to the call's text.
func (c context) modelRows(l *Learning, from sql.Expr) (*Rows, error) {
	sub, ok := from.(*sql.Subquery)
	if !ok || sub.Kind != sql.Scalar {
		e, err := c.constant(from, "model")
		if err != nil {
			return nil, err
		}
		l.Text = sql.Format(from)
		return &Rows{Fields: []batch.Field{{Type: e.Type}}, Batches: []*batch.Batch{{Len: 1, Cols: []*batch.Vector{batch.VectorOf(e.Type, e.Value)}}}}, nil
	}
	q := sub.Query
	for named := c.ctes; named != nil; named = named.outer {
		q = &sql.Query{Span: q.Span, With: []*sql.CTE{named.CTE}, Body: q}
	}
	if l.Text = sql.Format(q); c.Evaluate == nil {
		return nil, sql.Errorf(from, "model must be a constant here")
	}
	rows, err := c.Evaluate(q)
	if err != nil {
		return nil, err
	}
	for _, o := range rows.Objects {
		if !slices.Contains(c.objects, o) {
			c.objects = append(c.objects, o)
		}
	}
	return rows, nil
}

// keepsSteps reports whether each step of n, which has been arranged, has the rows of that step of one scan.
func keepsSteps(n *Node) bool {
	for scanBelow(n) == nil {
		switch op := n.Op.(type) {
		case *Compute, *Filter:
		case *Over:
			if op.Feed != Arrived || !op.prompt() {
				return false
			}
		default:
			return false
		}
		n = n.In[0]
	}
	return true
}
