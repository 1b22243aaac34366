package plan

import (
	"cmp"
	"math"
	"reflect"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/window"
)

// Bundle is aggregations by the same keys that differ in their calls, in their windows, or
// in a constant that rows are compared with. The rows are summarised once, by key, by stretch of
// time and by band between constants, and each member merges the summaries that it wants.
type Bundle struct {
	Fan
	// Cond, unless nil, must hold for any member to take a row.
	Cond *expr.Expr
	// Exprs gives the leading columns of Partial's input: the keys, and then what the calls read.
	Exprs []*expr.Expr
	// At, unless nil, is each row's time. No window has an edge between two multiples of Grain.
	At    *expr.Expr
	Grain int64
	// Operand, unless nil, is what the thresholds are for. Falling says that they are upper limits.
	Operand *expr.Expr
	Falling bool
	// Dispatch, unless nil, says that the constants are values for Operand to equal.
	Dispatch *Dispatch
	// Partial aggregates by the keys, the start of the stretch and the band, which are
	// the last two columns of its input. A row's band is how many thresholds it passes,
	// or else stands for its value.
	Partial *Node
	// Members with thresholds are in order: each takes all the rows that any after it does.
	Members []*Member
}

// Member is one aggregation of a Bundle.
type Member struct {
	Step *Step
	Link int // which of the fan's leads to it
	// Least is the least batch.Vector.Prefix of an Operand that it takes.
	Least uint64
	Calls []int // which of Partial's each of its own is
}

// strand is one way to see the aggregations that a link leads to as part of a bundle.
type strand struct {
	to    *Link
	steps []*Step
	shape []*expr.Expr // what must be the same: the time, the operand, the condition, the keys
	sense byte         // the first character of the comparison
	least uint64
	test  *expr.Expr // the comparison with its constant
}

func (s strand) link() *Link { return s.to }

func (s strand) alike(t strand) bool {
	return s.sense == t.sense && slices.EqualFunc(s.shape, t.shape, sameOrNil)
}

// Bundles returns those that there are among the links out of a step.
func (t *Step) Bundles() (all []*Bundle) {
	if flow := t.Node.Flow; len(t.Out) < fewestAlike || flow.Mode != Appends || flow.Domain != nil {
		return nil
	}
	rows := rowsOf(t)
	var candidates []strand
	for _, l := range t.Out {
		candidates = append(candidates, strandsOf(l, rows)...)
	}
	for {
		chosen := choose(&candidates, strand.alike)
		if chosen == nil {
			return all
		}
		all = append(all, newBundle(chosen, rows))
	}
}

func strandsOf(l *Link, rows *Node) (strands []strand) {
	conds, ends := conjunctsAt(l, rows), []*Link{l}
	if len(conds) > 0 {
		ends = pastComputes(l.To)
	}
	s := strand{to: l}
	for _, end := range ends {
		if end.To == nil || !bundles(end.To.Node) {
			return nil
		}
		g, shape := end.To.Node.Op.(*Aggregate), make([]*expr.Expr, 3)
		if g.Window != nil {
			shape[0] = restate(g.Window.At, end, l.From, rows)
		}
		for _, key := range g.Keys {
			shape = append(shape, restate(key, end, l.From, rows))
		}
		if s.shape != nil && !slices.EqualFunc(s.shape, shape, sameOrNil) {
			return nil
		}
		s.steps, s.shape = append(s.steps, end.To), shape
	}
	if len(conds) == 0 {
		return []strand{s}
	}
	for i, e := range conds {
		if !pins(e, i) && (!compares(e, "<", "<=", ">", ">=") || e.Args[0].Type.Kind.Layout() > batch.InFloats) {
			continue
		}
		s.shape, s.sense, s.test = slices.Clone(s.shape), e.Name[0], e
		if s.shape[1] = e.Args[0]; len(conds) > 1 {
			s.shape[2] = expr.And(slices.Concat(conds[:i], conds[i+1:])...)
		}
		if s.least = batch.VectorOf(e.Args[1].Type, e.Args[1].Value).Prefix(0, 0, s.sense == '<'); s.least == math.MaxUint64 {
			continue
		} else if len(e.Name) == 1 {
			s.least++
		}
		strands = append(strands, s)
	}
	return strands
}

// pastComputes returns the links that the rows of a step leave its computed layers by.
func pastComputes(step *Step) (ends []*Link) {
	for _, l := range step.Out {
		if l.To == nil {
			ends = append(ends, l)
		} else if _, ok := l.To.Node.Op.(*Compute); ok {
			ends = append(ends, pastComputes(l.To)...)
		} else {
			ends = append(ends, l)
		}
	}
	return ends
}

// bundles reports whether a node is an aggregation that can take summaries for its rows.
func bundles(n *Node) bool {
	g, ok := n.Op.(*Aggregate)
	return ok && !g.Signed && !g.Growing && (g.Window == nil || grainOf(g.Window) > 0) && !slices.ContainsFunc(g.Calls, func(c *Summary) bool {
		return !c.isSmall() || c.Ordered || c.Omission != nil
	})
}

// grainOf returns a length of time of which all the edges of a window are multiples, or 0.
func grainOf(w *Window) int64 {
	s, d := w.Shape, w.Domain
	every := s.Schedule.Every.Units
	if w.Gap > 0 || d.ByRows || d.Continuous || every == 0 || w.Time() != w.At || s.Gappy(window.Dawn) ||
		s.Size.Months > 0 || s.Size.Days > 0 && s.Kind != window.Sliding {
		return 0
	}
	return gcd(every, s.Size.Units+s.Size.Days*batch.Day)
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

func newBundle(strands []strand, rows *Node) *Bundle {
	slices.SortStableFunc(strands, func(a, b strand) int { return cmp.Compare(a.least, b.least) })
	first := strands[0]
	b := &Bundle{Fan: Fan{Rows: rows}, At: first.shape[0], Operand: first.shape[1], Cond: expr.And(first.shape[2], first.test), Falling: first.sense == '<'}
	if first.sense == '=' {
		b.Cond, b.Dispatch = first.shape[2], &Dispatch{Fan: b.Fan, Operand: b.Operand}
		for _, s := range strands {
			b.Dispatch.Values = append(b.Dispatch.Values, s.test.Args[1].Value)
		}
	}
	in, partial := &Node{}, &Aggregate{}
	add := func(t batch.Type) Col {
		in.Cols = append(in.Cols, expr.Column(len(in.Cols), "", t))
		return in.Cols[len(in.Cols)-1]
	}
	for _, key := range first.shape[3:] {
		b.Exprs, partial.Keys = append(b.Exprs, key), append(partial.Keys, add(key.Type))
	}
	for _, s := range strands {
		b.Links = append(b.Links, s.to)
		for _, step := range s.steps {
			g, m := step.Node.Op.(*Aggregate), &Member{Step: step, Link: len(b.Links) - 1, Least: s.least}
			if g.Window != nil {
				b.Grain = gcd(b.Grain, grainOf(g.Window))
			}
			for _, call := range g.Calls {
				m.Calls = append(m.Calls, partial.adopt(call, func(c Col) Col {
					e := restate(c, step.In[0], s.to.From, rows)
					if at := slices.IndexFunc(b.Exprs, func(other *expr.Expr) bool { return expr.Equal(e, other) }); at >= 0 {
						return in.Cols[at]
					}
					b.Exprs = append(b.Exprs, e)
					return add(e.Type)
				}))
			}
			b.Members = append(b.Members, m)
		}
	}
	partial.Keys = append(partial.Keys, add(batch.Timestamp.Type()), add(batch.Int.Type()))
	b.Partial = newNode(partial, in)
	return b
}

// adopt returns which of g's calls is like that of another aggregation, adding it if none
// is. own gives the column of g's input that stands for one of the other's.
func (g *Aggregate) adopt(call *Summary, own func(Col) Col) int {
	c := *call
	if c.Inputs = nil; c.Filter != nil {
		c.Filter = own(c.Filter)
	}
	for _, input := range call.Inputs {
		c.Inputs = append(c.Inputs, own(input))
	}
	at := slices.IndexFunc(g.Calls, func(d *Summary) bool {
		return c.function != nil && d.function != nil && c.function.Name == d.function.Name && reflect.DeepEqual(c.call, d.call) &&
			c.Filter == d.Filter && slices.Equal(c.Inputs, d.Inputs)
	})
	if at < 0 {
		at, g.Calls = len(g.Calls), append(g.Calls, &c)
	}
	return at
}
