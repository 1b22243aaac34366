package plan

import (
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/expr"
)

// Graph is the plans of some queries, with the work that they have in common done once.
//
// Two nodes are one Step if they have the same fingerprint: the same operation on
// the same rows and values. Columns that only pass through a scan, a filter or a
// clock do not count, nor do the computed ones or the calls of an aggregation: the
// step gives all that any of its users wants.
type Graph struct {
	Steps []*Step // each after the rows that it reads
	Roots []*Link // by query
	// Domains gives the name of each domain that is in use.
	Domains map[*Domain]string
	steps   map[*Node]*Step
}

// Step is one operation of a Graph.
type Step struct {
	// Node says what to do. The inputs of Node only describe what comes in.
	Node    *Node
	In, Out []*Link
	// Phase says when a step that starts a flow of rows does: the greatest is first.
	Phase int

	// Name is a digest of its fingerprint, and Columns has one for each column of Node.
	Name    string
	Columns []string

	values  []value // what each column of Node holds
	layers  []*Step // the columns computed from these rows: each layer reads the one before
	windows []*Window
}

// Link carries the columns at positions At of one step to input number Side of
// another or, if To is nil, to the result of query number Side.
type Link struct {
	From, To *Step
	Side     int
	At       []int
	values   []value
}

// Whole reports whether the link carries the columns just as they are.
func (e *Link) Whole() bool { return slices.Equal(e.values, e.From.values) }

// StepOf returns the step that gives the rows of a node of one of the queries.
func (g *Graph) StepOf(n *Node) *Step { return g.steps[n] }

// value stands for what a column holds, whichever plan it is in.
type value int

// view is where the rows and columns of a node are to be had.
type view struct {
	rows   *Step
	values []value
}

type sharer struct {
	*Graph
	phases  map[*Node]int
	views   map[*Node]view
	byName  map[string]*Step
	values  map[string]value
	columns []Col    // by value
	names   []string // by value
	links   []*Link
	source  func(connect.Source) string

	plan     Sharing             // the one being merged
	opaque   map[any]int         // see local
	domains  map[*Domain]*Domain // the one that each was merged into
	byParts  map[string]*Domain
	vars     map[*int64]*int64
	varNames map[*int64]string
}

// Share merges plans that were made under the same settings. They are used up.
func Share(roots ...*Node) (*Graph, error) {
	plans := make([]Sharing, len(roots))
	for i, root := range roots {
		plans[i] = Sharing{Root: root, Text: fmt.Sprint(i)}
	}
	return ShareAll(plans, func(s connect.Source) string { return fmt.Sprintf("%p", s) })
}

func (s *sharer) link(from view, to *Step, side int) *Link {
	e := &Link{From: from.rows, To: to, Side: side, values: slices.Clone(from.values)}
	s.links = append(s.links, e)
	return e
}

// value returns the value that a text describes. c is a column that holds it.
func (s *sharer) value(text string, c Col) value {
	v, known := s.values[text]
	if !known {
		v = value(len(s.columns))
		s.names = append(s.names, digest(text))
		s.values[text], s.columns = v, append(s.columns, expr.Column(-1-int(v), c.Name, c.Type))
	}
	return v
}

func (s *sharer) view(n *Node) view {
	if v, done := s.views[n]; done {
		return v
	}
	p := s.printer(n)
	if n.Flow.Domain != nil {
		n.Flow.Domain = s.domain(n.Flow.Domain)
	}
	var v view
	if c, ok := n.Op.(*Compute); ok {
		v = s.compute(p, c)
	} else {
		v.rows = s.step(p)
		v.values = s.widen(v.rows, p)
	}
	s.views[n], s.steps[n] = v, v.rows
	return v
}

// step finds or makes the step for a node.
func (s *sharer) step(p *printer) *Step {
	name := digest(s.Domains[p.node.Flow.Domain] + p.operation())
	step := s.byName[name]
	if step == nil {
		step = s.newStep(p, name)
	} else if shed, ok := p.node.Op.(*Shed); ok {
		shed.Gate = step.Node.Op.(*Shed).Gate
	}
	for i := 0; i < len(p.windows) && opensDomain(p.node); i++ {
		w, own := p.windows[i], step.windows[i]
		s.alias(&w.Bounds.Start, &own.Bounds.Start, fmt.Sprint(name, " start ", i))
		s.alias(&w.Bounds.End, &own.Bounds.End, fmt.Sprint(name, " end ", i))
	}
	return step
}

func (s *sharer) newStep(p *printer, name string) *Step {
	n := p.node
	step := &Step{Node: &Node{Op: n.Op, Flow: n.Flow}, Phase: s.phases[n], Name: name, windows: p.windows}
	for side, in := range n.In {
		described := *in
		described.Cols = slices.Clone(in.Cols)
		step.Node.In, step.In = append(step.Node.In, &described), append(step.In, s.link(p.in[side], step, side))
	}
	s.byName[name], s.Steps = step, append(s.Steps, step)
	return step
}

// widen makes a step give the columns of a node, and returns their values.
func (s *sharer) widen(step *Step, p *printer) []value {
	n, first := p.node, step.Node.Op == p.node.Op
	values := make([]value, len(n.Cols))
	for i, c := range n.Cols {
		switch op := n.Op.(type) {
		case *Scan:
			values[i] = s.value(fmt.Sprintf("%s field %d", step.Name, op.Fields[i]), c)
		case *Filter, *Stamp:
			if values[i] = p.input(c); values[i] < 0 {
				values[i] = s.value(fmt.Sprintf("%s own", step.Name), c)
			}
		default:
			values[i] = s.value(fmt.Sprintf("%s %s", step.Name, p.output(i)), c)
		}
		if first {
			step.give(c, values[i])
		} else if step.layerOf(values[i]) < 0 {
			s.add(step, p, i, values[i])
		}
	}
	return values
}

// add makes a step give the i'th column of a node that it stands for.
func (s *sharer) add(step *Step, p *printer, i int, v value) {
	c := s.columns[v]
	switch op := step.Node.Op.(type) {
	case *Scan:
		op.Cols, op.Fields = append(slices.Clip(op.Cols), c), append(op.Fields, p.node.Op.(*Scan).Fields[i])
	case *Aggregate:
		call := p.node.Op.(*Aggregate).Calls[i-len(op.Keys)]
		op.Calls, c = append(op.Calls, call), call.Results[0]
		for _, in := range columnsOf(append(slices.Clip(call.Inputs), call.Filter)...) {
			step.take(in, p.input(in))
		}
	default:
		if p.input(p.node.Cols[i]) >= 0 {
			step.take(c, v)
		} else {
			c = op.(*Stamp).Time
		}
	}
	step.give(c, v)
}

func (t *Step) give(c Col, v value) {
	t.Node.Cols, t.values = append(t.Node.Cols, c), append(t.values, v)
}

func (t *Step) take(c Col, v value) {
	t.Node.In[0].Cols, t.In[0].values = append(t.Node.In[0].Cols, c), append(t.In[0].values, v)
}

// layerOf returns how many layers it takes to have a value, or -1.
func (t *Step) layerOf(v value) int {
	if slices.Contains(t.values, v) {
		return 0
	}
	if at := slices.IndexFunc(t.layers, func(l *Step) bool { return slices.Contains(l.values, v) }); at >= 0 {
		return at + 1
	}
	return -1
}

// compute adds the columns of a Compute to the layers of the rows that it reads.
func (s *sharer) compute(p *printer, c *Compute) view {
	out := view{rows: p.in[0].rows}
	for _, col := range p.node.Cols {
		v := p.input(col)
		if v < 0 {
			v = s.value(p.print(c.Expr(col)), col)
		}
		if out.values = append(out.values, v); out.rows.layerOf(v) >= 0 {
			continue
		}
		depth := 0
		e := expr.Rewrite(c.Expr(col), func(e *expr.Expr) *expr.Expr {
			if e.Op != expr.OpColumn {
				return nil
			}
			depth = max(depth, out.rows.layerOf(p.input(e)))
			return s.columns[p.input(e)]
		})
		if depth == len(out.rows.layers) {
			layer := &Step{Node: &Node{Op: &Compute{}, Flow: out.rows.Node.Flow}}
			out.rows.layers, s.Steps = append(out.rows.layers, layer), append(s.Steps, layer)
		}
		layer := out.rows.layers[depth]
		defs := &layer.Node.Op.(*Compute).Defs
		*defs, layer.values = append(*defs, Def{s.columns[v], e}), append(layer.values, v)
	}
	return out
}

// join joins each link to the first layer that has all its values.
func (s *sharer) join() {
	for _, e := range s.links {
		depth := 0
		for _, v := range e.values {
			depth = max(depth, e.From.layerOf(v))
		}
		if depth > 0 {
			e.From = e.From.layers[depth-1]
		}
	}
	var between []*Link
	for _, below := range s.Steps {
		for _, layer := range below.layers {
			in := &Node{Op: below.Node.Op, In: below.Node.In, Flow: below.Node.Flow, Cols: s.columnsFor(below.values)}
			layer.In, layer.values = []*Link{{From: below, To: layer, values: below.values}}, slices.Concat(below.values, layer.values)
			layer.Node.In, layer.Node.Cols = []*Node{in}, s.columnsFor(layer.values)
			between, below = append(between, layer.In[0]), layer
		}
	}
	for _, e := range slices.Concat(between, s.links) {
		for _, v := range e.values {
			e.At = append(e.At, slices.Index(e.From.values, v))
		}
		e.From.Out = append(e.From.Out, e)
	}
}

func (s *sharer) columnsFor(values []value) []Col {
	cols := make([]Col, len(values))
	for i, v := range values {
		cols[i] = s.columns[v]
	}
	return cols
}

// opensDomain reports whether n is a window: where the refreshes of its domain start.
func opensDomain(n *Node) bool {
	return n.Flow.Domain != nil && !slices.ContainsFunc(n.In, func(in *Node) bool { return in.Flow.Domain != nil })
}

// domain returns the domain to use for d. When a domain refreshes depends on all
// its windows, so two are one only if they have the same windows.
func (s *sharer) domain(d *Domain) *Domain {
	if merged := s.domains[d]; merged != nil {
		return merged
	}
	var parts []string
	s.plan.Root.Walk(func(n *Node) {
		if n.Flow.Domain == d && opensDomain(n) {
			parts = append(parts, s.printer(n).operation())
		}
	})
	slices.Sort(parts)
	key := digest(s.printer(&Node{}).print(slices.Compact(parts)))
	if s.byParts[key] == nil {
		s.byParts[key] = d
	}
	merged := s.byParts[key]
	s.domains[d], s.Domains[merged] = merged, key
	s.alias(&d.Revision, &merged.Revision, key)
	return merged
}
