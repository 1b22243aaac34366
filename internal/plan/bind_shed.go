package plan

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"path/filepath"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/shed"
	"github.com/riffledb/riffle/internal/sql"
)

// sampling is how the rows of a scan may come to be a sample.
type sampling struct {
	rate    float64 // at which the user asks for one
	scale   float64 // 1 over the rate at which they were sampled before
	given   Col     // the weight that the source gives, or nil
	elastic bool
}

func (s *sampling) forced() bool { return s.given != nil || s.scale > 1 }

// shedding is what the binder knows of samples.
type shedding struct {
	sampled    map[*Scan]*sampling
	estimated  map[Col]Col // for each result of an aggregate on a sample, the column that bounds it
	unscalable string      // why the last aggregate that is not shed is not
}

// samplingOptions are sample and sampled_at; either may be nil. taken says that the
// rows at hand are already the sample.
type samplingOptions struct {
	sample, sampledAt *sql.Option
	taken             bool
}

// noteSampling records how the scan that r is may be sampled, if at all.
func (b *binder) noteSampling(r *relation, o samplingOptions) error {
	rate, err := b.sampleRate(o.sample)
	before, otherErr := b.sampleRate(o.sampledAt)
	if o.taken {
		rate, before = 1, before*rate
	}
	scan := r.node.Op.(*Scan)
	info := scan.Source.Info()
	s := &sampling{rate: rate, scale: 1 / before, elastic: scan.Live && (b.Shedding.Elastic || info.CannotWait)}
	if at := slices.IndexFunc(info.Fields, func(f batch.Field) bool { return f.Name == info.Weight }); at >= 0 && info.Weight != "" {
		s.given = scan.column(at)
	}
	if s.rate < 1 || s.elastic || s.forced() {
		if b.sampled == nil {
			b.sampled, b.estimated = map[*Scan]*sampling{}, map[Col]Col{}
		}
		b.sampled[scan] = s
	}
	return cmp.Or(err, otherErr)
}

// leastRate keeps weights, in the units in which summaries count them, far from overflow.
const leastRate = 1e-9

func (b *binder) sampleRate(option *sql.Option) (float64, error) {
	if option == nil {
		return 1, nil
	}
	p, err := b.param(option)
	if err != nil {
		return 1, err
	}
	if p.Exact != nil {
		if rate, _ := p.Exact.Float64(); leastRate <= rate && rate <= 1 {
			return rate, nil
		}
	}
	return 1, sql.Errorf(option.Value, "%s must be a share of the rows, above 0 and at most 1", option.Name.Name).
		Hintf("0.05 is one row in 20; the least is %g", leastRate)
}

// shedders returns those below n that no aggregate stands between. It first adds one,
// which keeps every row, for each sampled scan that has none and passes a test.
func (b *binder) shedders(n *Node, wants func(*sampling) bool) (found []*Shed) {
	scan, _ := n.Op.(*Scan)
	var w *Window
	switch op := n.Op.(type) {
	case *Shed:
		return []*Shed{op}
	case *Aggregate:
		return nil
	case *Stamp:
		scan, w = scanOfRows(n.In[0]), op.Window
	}
	if s := b.sampled[scan]; s != nil && wants(s) {
		return []*Shed{b.addShed(n, scan, w)}
	}
	for _, in := range n.In {
		found = append(found, b.shedders(in, wants)...)
	}
	n.Cols = n.Op.outputs(n.In)
	return found
}

// scanOfRows returns the scan of which n gives some rows, once each, or nil.
func scanOfRows(n *Node) *Scan {
	switch op := n.Op.(type) {
	case *Scan:
		return op
	case *Compute, *Filter:
		return scanOfRows(n.In[0])
	}
	return nil
}

// addShed makes n a Shed above what n was.
func (b *binder) addShed(n *Node, scan *Scan, w *Window) *Shed {
	how, name := b.sampled[scan], fnv.New64a()
	name.Write(fmt.Append(nil, filepath.Base(scan.Name), b.Shedding.Seed))
	s := &Shed{Source: scan.Name, Number: scan.column(RowNumber), Given: how.given, Weight: b.column("weight", batch.Float.Type()),
		Rate: 1, Scale: how.scale, Seed: name.Sum64(), Gate: new(shed.Gate)}
	if w != nil && w.takesRetractions() {
		s.Window = w
	}
	*n = *newNode(s, new(*n))
	return s
}

// sampleRateCall binds sample_rate().
func (c context) sampleRateCall(call *sql.Call) (*expr.Expr, error) {
	if len(call.Args) > 0 || !call.Plain() {
		return nil, sql.Errorf(call, "sample_rate takes no arguments")
	}
	if c.clause != "" || c.steps == nil {
		return nil, sql.Errorf(call, "sample_rate describes a result, so it stands where an aggregate may")
	}
	if c.outer != nil || c.global != nil || c.from.node == nil || !anyScan(c.from.node, func(s *Scan) bool { return c.sampled[s] != nil }) {
		return expr.Const(batch.Float.Type(), 1.0), nil
	}
	rate := c.column("sample_rate()", batch.Float.Type())
	*c.steps = append(*c.steps, func(in *Node, _ func(*expr.Expr) *expr.Expr) (*Node, error) {
		return newNode(&Gauge{Rate: rate}, in), nil
	})
	return rate, nil
}

// markSampled settles the sampling that no aggregate has taken in hand. It returns the
// query with the columns that keep a sampled result from passing for an exact one.
func (b *binder) markSampled(root *Node, items []item) (*Node, []item, error) {
	if len(b.sampled) == 0 || b.global != nil {
		return root, items, nil
	}
	var partial bool // some numbers are computed from rows that may be incomplete, and are not scaled
	if err := b.settleSampling(root, &partial, consumers{}); err != nil {
		return root, items, err
	}
	g := &Gauge{Rate: b.column("sample_rate", batch.Float.Type())}
	marked, shown := items, uses{}
	for _, it := range items {
		shown.add(root, it.expr, false)
	}
	if shown.hidesSampling(root) {
		marked = append(marked, item{name: "sample_rate", expr: g.Rate})
	}
	if partial {
		marked = append(marked, item{name: "partial", expr: b.call("<", g.Rate, expr.Const(g.Rate.Type, 1.0))})
	}
	if len(marked) > len(items) && b.Shedding.Unmarked {
		b.notice("the numbers that are stored may come from a sample; select sample_rate() too, to keep its rate")
		return root, items, nil
	} else if len(marked) > len(items) {
		root = newNode(g, root)
	}
	return root, marked, nil
}

// unsampled sees to it that no row of a cube or a global query is shed, and that their
// numbers do not pass for those of the whole, since their states have no weights. Rows
// that come with a weight are taken only by a query that names it.
func (b *binder) unsampled(what string, q *sql.Query, at sql.Node, trees ...*Node) (err error) {
	for _, tree := range trees {
		tree.Walk(func(n *Node) {
			scan, _ := n.Op.(*Scan)
			switch how := b.sampled[scan]; {
			case how == nil:
			case how.scale > 1 || how.rate < 1 && b.global == nil:
				err = sql.Errorf(at, "%s counts each row once, so it cannot read a source with sample or sampled_at", what).
					Hintf("leave the option out, and scale the results yourself")
			case how.given != nil && !names(q, how.given.Name):
				err = sql.Errorf(at, "%s counts each row once, but a row of %s may stand for many", what, scan.Name).
					Hintf("scale by its column %s yourself, as in sum(x * %[1]s), and sum(%[1]s) for a count", how.given.Name)
			case how.rate < 1:
				b.notice("no row of %s is shed, since %s cannot be scaled", scan.Name, what)
			}
			delete(b.sampled, scan)
		})
	}
	return err
}

// names reports whether a query has the name of a column anywhere.
func names(q *sql.Query, column string) (found bool) {
	sql.Visit(q, func(name *sql.Name) {
		found = found || strings.EqualFold(name.Parts[len(name.Parts)-1].Name, column)
	})
	return found
}

// consumers is what reads the rows of a node, up to the result.
type consumers struct {
	combines  string // one that needs all the rows, in words
	estimated bool   // the nearest aggregate has an Estimate
	gauged    bool
	nested    bool // one combines estimates
}

func (b *binder) settleSampling(n *Node, partial *bool, above consumers) error {
	scan, _ := n.Op.(*Scan)
	switch op := n.Op.(type) {
	case *Shed:
		*partial = *partial || op.forced() && !above.estimated
		if op.Elastic && above.nested {
			b.unshed[op.block] = "its estimates would be combined further"
			return errAgain
		}
		return nil
	case *Estimate:
		*partial = *partial || op.Partial
		above.estimated, above.nested, above.combines = true, above.combines != "", "an aggregate"
	case *Gauge:
		above.gauged = true
	case *Aggregate:
		above.combines = cmp.Or(b.unscalable, "DISTINCT or GROUP BY cannot be scaled")
	case *Join:
		above.combines = "a join cannot be scaled"
	case *Window:
		if !op.takesRetractions() {
			above.combines = "a session, or the last rows of each key, cannot be scaled"
		}
	case *Over, *Top:
		if !estimatesBelow(n) {
			above.combines = "a function with OVER cannot be scaled"
		}
	case *Match:
		above.combines = "a pattern needs every row"
	case *Sign:
		above.combines = "rows that can be retracted cannot be scaled"
	case *Stamp:
		if scan = scanOfRows(n.In[0]); estimatesBelow(n) {
			above.combines = "a window"
		}
	}
	if b.sampled[scan] != nil {
		b.settleScan(n, scan, partial, above)
		return nil
	}
	for _, in := range n.In {
		if err := b.settleSampling(in, partial, above); err != nil {
			return err
		}
	}
	n.Cols = n.Op.outputs(n.In)
	return nil
}

func estimatesBelow(n *Node) bool {
	_, estimates := n.Op.(*Estimate)
	return estimates || slices.ContainsFunc(n.In, estimatesBelow)
}

// settleScan deals with a sampled scan that has no Shed. n is where one would go.
func (b *binder) settleScan(n *Node, scan *Scan, partial *bool, above consumers) {
	how, rows := b.sampled[scan], above.combines == ""
	switch {
	case how.rate < 1 && rows:
		b.notice("the rows are a sample of %s, at a rate of %g", scan.Name, how.rate)
	case how.rate < 1 || how.elastic && b.Shedding.Elastic && !rows:
		b.notice("no row of %s is shed, since %s", scan.Name, above.combines)
	}
	if how.rate < 1 && rows || how.forced() && (!rows || above.gauged) {
		s := b.shedders(n, func(*sampling) bool { return true })[0]
		if *partial = *partial || !rows; rows {
			s.Rate = how.rate
		}
	}
}

// use is a column that a result is computed from: from its bounds, or else from its value.
type use struct {
	col   Col
	bound bool
}

// uses is a set of them.
type uses map[use]bool

// add adds those of e, which is over the columns of n.
func (u uses) add(n *Node, e *expr.Expr, bound bool) {
	if e == nil || u[use{e, bound}] {
		return
	}
	for _, arg := range e.Args {
		u.add(n, arg, bound || isCall(e, "field") && e.ID > 0 && arg.Type.Equal(expr.Estimated(e.Type)))
	}
	if e.Op != expr.OpColumn {
		return
	}
	u[use{e, bound}] = true
	n.Walk(func(n *Node) {
		switch op := n.Op.(type) {
		case *Union:
			if at := slices.Index(op.Cols, e); at >= 0 {
				u.add(n.In[0], op.Inputs[0][at], bound)
				u.add(n.In[1], op.Inputs[1][at], bound)
			}
		case *Compute:
			u.add(n.In[0], op.Expr(e), bound)
		}
	})
}

// hidesSampling reports whether a result with these uses could pass for exact. It cannot
// if each Estimate below n has its rate shown, or bounds for all of its numbers that are.
func (u uses) hidesSampling(n *Node) bool {
	switch op := n.Op.(type) {
	case *Gauge:
		if u[use{col: op.Rate}] {
			return false
		}
	case *Estimate:
		bounded := func(p Part) bool { return u[use{p.To, true}] }
		bare := func(p Part) bool { return p.Scaled && u[use{col: p.To}] && !bounded(p) }
		if op.scales() && !slices.ContainsFunc(op.Parts, bounded) || slices.ContainsFunc(op.Parts, bare) {
			return true
		}
	}
	return slices.ContainsFunc(n.In, u.hidesSampling)
}
